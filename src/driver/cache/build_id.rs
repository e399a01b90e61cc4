//! The linker's hash of the executable or library that this compiler is in. It is read from memory, since the file may
//! have been replaced by another build.

use std::ffi::{c_int, c_void};
use std::slice;

use object::LittleEndian;
use object::elf::{FileHeader64, NT_GNU_BUILD_ID};
use object::read::elf::NoteIterator;

type Found = Option<&'static [u8]>;

fn in_notes(notes: &'static [u8], alignment: u64) -> Found {
    let notes = NoteIterator::<FileHeader64<LittleEndian>>::new(LittleEndian, alignment, notes).ok()?;
    let mut notes = notes.map_while(Result::ok);
    notes.find(|note| note.name() == b"GNU" && note.n_type(LittleEndian) == NT_GNU_BUILD_ID).map(|note| note.desc())
}

unsafe extern "C" fn visit(module: *mut libc::dl_phdr_info, _: usize, found: *mut c_void) -> c_int {
    // SAFETY: the loader describes a module with that many segments.
    let (base, segments) =
        unsafe { ((*module).dlpi_addr, slice::from_raw_parts((*module).dlpi_phdr, (*module).dlpi_phnum.into())) };
    let of_type = |kind| segments.iter().filter(move |segment| segment.p_type == kind);
    let here = (visit as *const () as u64).wrapping_sub(base);
    if !of_type(libc::PT_LOAD).any(|segment| here.wrapping_sub(segment.p_vaddr) < segment.p_memsz) {
        return 0;
    }
    // SAFETY: this code is in the module, so its notes stay mapped. `found` is what `build_id` has passed.
    unsafe {
        *found.cast::<Found>() = of_type(libc::PT_NOTE).find_map(|notes| {
            in_notes(slice::from_raw_parts((base + notes.p_vaddr) as *const u8, notes.p_memsz as usize), notes.p_align)
        });
    }
    1
}

pub fn build_id() -> Found {
    let mut found: Found = None;
    // SAFETY: `visit` uses the pointer only during the call, and as what it is.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    found
}
