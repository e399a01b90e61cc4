//! Lays the sections of object files out in memory, and resolves the references among them and to the runtime.

use std::collections::HashMap;
use std::error::Error;
use std::ops::Range;
use std::sync::LazyLock;

use aptc_runtime::abi;
use libloading::os::unix::Library;
use object::read::elf::{ElfFile64, ElfSection64, ElfSymbol64, SectionHeader as _};
use object::{LittleEndian, Object as _, ObjectSection as _, ObjectSymbol as _, RelocationFlags, RelocationTarget};
use object::{SectionIndex, elf};

use super::pages::{PAGE_BYTES, Pages};
use super::relocation::{Addresses, NATIVE};

type File<'a> = ElfFile64<'a, LittleEndian>;
type Outcome<T> = Result<T, Box<dyn Error>>;

/// A jump, and the address that it leads to. That word also serves as the symbol's entry in a global offset table.
const STUB_BYTES: usize = 16;
const UNWIND_TABLE: &str = ".eh_frame";
/// The unwinder reads a table up to a length of zero.
const TERMINATOR_BYTES: usize = 4;

// Faults unwind through generated code, so the unwinder has to know of its tables.
unsafe extern "C" {
    fn __register_frame(table: usize);
    fn __deregister_frame(table: usize);
}

/// Code in memory. It goes when this is dropped.
pub struct Jit {
    symbols: HashMap<String, usize>,
    unwind_tables: Vec<usize>,
    _pages: Pages,
}

#[derive(Clone, Copy, PartialEq)]
enum Segment {
    Code,
    Constants,
    Variables,
}

/// Where everything goes, as offsets into the pages.
#[derive(Default)]
struct Layout<'a> {
    /// By file and section.
    sections: HashMap<(usize, SectionIndex), usize>,
    stubs: HashMap<&'a str, usize>,
    segments: Vec<Range<usize>>,
}

fn segment_of(section: &ElfSection64<LittleEndian>) -> Option<Segment> {
    let has = |flag: u32| section.elf_section_header().sh_flags(LittleEndian) & u64::from(flag) != 0;
    has(elf::SHF_ALLOC).then(|| match (has(elf::SHF_EXECINSTR), has(elf::SHF_WRITE)) {
        (true, _) => Segment::Code,
        (_, true) => Segment::Variables,
        _ => Segment::Constants,
    })
}

/// A function of the runtime, or one of the system's that LLVM calls for an operation, such as `memcpy` or `fmod`.
fn import(name: &str) -> Outcome<usize> {
    static RUNTIME: LazyLock<HashMap<&str, usize>> = LazyLock::new(|| abi::symbols().into_iter().collect());
    // SAFETY: these are the system's own libraries, whose initialisers have no preconditions.
    static SYSTEM: LazyLock<Vec<Library>> = LazyLock::new(|| unsafe {
        ["libm.so.6", "libgcc_s.so.1"].into_iter().flat_map(|file| Library::new(file)).collect()
    });
    // SAFETY: only the address is taken.
    let in_system = || SYSTEM.iter().find_map(|library| Some(*unsafe { library.get::<*mut ()>(name) }.ok()? as usize));
    Ok(RUNTIME.get(name).copied().or_else(in_system).ok_or_else(|| format!("nothing defines `{name}`"))?)
}

impl<'a> Layout<'a> {
    fn of(files: &[File<'a>]) -> Outcome<Self> {
        let (mut layout, mut end) = (Self::default(), 0);
        for symbol in files.iter().flat_map(|file| file.symbols()).filter(|symbol| symbol.is_global()) {
            layout.stubs.entry(symbol.name()?).or_insert_with(|| (end, end += STUB_BYTES).0);
        }
        for segment in [Segment::Code, Segment::Constants, Segment::Variables] {
            for (number, file) in files.iter().enumerate() {
                for section in file.sections().filter(|section| segment_of(section) == Some(segment)) {
                    let start = end.next_multiple_of(section.align().max(1) as usize);
                    layout.sections.insert((number, section.index()), start);
                    end = start + section.size() as usize;
                    end += if section.name()? == UNWIND_TABLE { TERMINATOR_BYTES } else { 0 };
                }
            }
            end = (end + 1).next_multiple_of(PAGE_BYTES);
            layout.segments.push(layout.segments.last().map_or(0, |before| before.end)..end);
        }
        Ok(layout)
    }

    /// For a symbol that the file with this number defines.
    fn offset_of(&self, number: usize, symbol: &ElfSymbol64<LittleEndian>) -> Option<usize> {
        Some(self.sections.get(&(number, symbol.section_index()?))? + symbol.address() as usize)
    }
}

struct Linker<'a> {
    layout: Layout<'a>,
    pages: Pages,
    /// The addresses of the global symbols that the files define.
    symbols: HashMap<String, usize>,
    imports: HashMap<&'a str, usize>,
}

impl<'a> Linker<'a> {
    /// The address of a global symbol, which is also put into its stub.
    fn resolve(&mut self, name: &'a str) -> Outcome<usize> {
        let address = match self.symbols.get(name).or(self.imports.get(name)) {
            Some(&known) => known,
            None => *self.imports.entry(name).or_insert(import(name)?),
        };
        let stub = [NATIVE.jump, (address as u64).to_le_bytes()];
        self.pages.contents()[self.layout.stubs[name]..][..STUB_BYTES].copy_from_slice(stub.as_flattened());
        Ok(address)
    }

    fn place(&mut self, (number, file): (usize, &File<'a>), section: &ElfSection64<LittleEndian>) -> Outcome<()> {
        let (base, start) = (self.pages.start, self.layout.sections[&(number, section.index())]);
        let contents = section.data()?;
        self.pages.contents()[start..][..contents.len()].copy_from_slice(contents);
        for (offset, relocation) in section.relocations() {
            let (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type }) =
                (relocation.target(), relocation.flags())
            else {
                return Err(format!("{relocation:?} has no symbol").into());
            };
            let (symbol, at) = (file.symbol_by_index(symbol)?, start + offset as usize);
            let name = symbol.name()?;
            let (address, stub) = match symbol.is_global() {
                true => (self.resolve(name)?, Some(base + self.layout.stubs[name])),
                false => (base + self.layout.offset_of(number, &symbol).ok_or("a symbol is in no section")?, None),
            };
            let addresses = Addresses {
                place: (base + at) as i64,
                symbol: address as i64,
                slot: stub.map(|stub| (stub + NATIVE.jump.len()) as i64),
                callee: stub.filter(|_| self.imports.contains_key(name)).unwrap_or(address) as i64,
                addend: relocation.addend(),
            };
            (NATIVE.apply)(r_type, addresses, &mut self.pages.contents()[at..])
                .ok_or_else(|| format!("a relocation of type {r_type} to `{name}` cannot be applied"))?;
        }
        Ok(())
    }
}

impl Jit {
    pub fn load(objects: &[Vec<u8>]) -> Result<Self, String> {
        Self::link(objects).map_err(|error| format!("cannot load the compiled program: {error}"))
    }

    fn link(objects: &[Vec<u8>]) -> Outcome<Self> {
        let files = objects.iter().map(|object| File::parse(&object[..])).collect::<Result<Vec<_>, _>>()?;
        let layout = Layout::of(&files)?;
        let (pages, mut symbols) = (Pages::new(layout.segments[Segment::Variables as usize].end)?, HashMap::new());
        for (number, file) in files.iter().enumerate() {
            for symbol in file.symbols().filter(|symbol| symbol.is_global()) {
                let name = symbol.name()?;
                symbols.extend(layout.offset_of(number, &symbol).map(|at| (name.to_owned(), pages.start + at)));
            }
        }
        let (mut linker, mut unwind_tables) = (Linker { layout, pages, symbols, imports: HashMap::new() }, Vec::new());
        for (number, file) in files.iter().enumerate() {
            for section in file.sections().filter(|section| segment_of(section).is_some()) {
                linker.place((number, file), &section)?;
                if section.name()? == UNWIND_TABLE {
                    unwind_tables.push(linker.pages.start + linker.layout.sections[&(number, section.index())]);
                }
            }
        }
        let Linker { layout: Layout { segments, .. }, mut pages, symbols, .. } = linker;
        pages.seal(segments[Segment::Code as usize].clone(), segments[Segment::Constants as usize].clone())?;
        // SAFETY: each is a whole table with a terminator, and stays mapped until it is deregistered.
        unwind_tables.iter().for_each(|&table| unsafe { __register_frame(table) });
        Ok(Self { symbols, unwind_tables, _pages: pages })
    }

    /// It holds for as long as this lives.
    pub fn address(&self, symbol: &str) -> Result<usize, String> {
        self.symbols.get(symbol).copied().ok_or_else(|| format!("the compiled program has no `{symbol}`"))
    }
}

impl Drop for Jit {
    fn drop(&mut self) {
        // SAFETY: each was registered once, and none of the code runs any more.
        self.unwind_tables.iter().for_each(|&table| unsafe { __deregister_frame(table) });
    }
}
