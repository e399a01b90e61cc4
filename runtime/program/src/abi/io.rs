//! The way from generated code to the [`crate::host::Host`].

use std::slice;

use super::*;
use crate::data::Selection;
use crate::host::{Host, Item, Service};

/// An array, or with rank 0 a scalar.
#[repr(C)]
pub struct View {
    ty: u64,
    rank: usize,
    shape: *const usize,
    cells: *mut u8,
}

impl View {
    unsafe fn parts<'a>(&self) -> (Element, &'a [usize], *mut u8, usize) {
        // SAFETY: the module's contract.
        let shape = unsafe { slice::from_raw_parts(self.shape, self.rank) };
        let bytes = shape.iter().fold(element(self.ty).size(), |bytes, &extent| bytes.wrapping_mul(extent));
        (element(self.ty), shape, self.cells, bytes)
    }
}

/// The arguments of `read`.
#[repr(C)]
pub struct FileArguments {
    path: u64,
    count: usize,
    /// The type and the value of each.
    picks: *const [u64; 2],
}

impl FileArguments {
    unsafe fn selection(&self, host: &Host) -> Selection {
        // SAFETY: the module's contract.
        let picks = unsafe { slice::from_raw_parts(self.picks, self.count) };
        host.selection(self.path, picks.iter().map(|&[ty, bits]| (element(ty), bits)))
    }
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn aptc_serve(site: Site, service: u64, ty: u64, first: u64, second: u64, third: u64) -> u64 {
    let (run, service) = (Run::current(), Service::ALL[service as usize]);
    let by_device = run.gpu().filter(|_| service == Service::Nanoseconds).and_then(|mut gpu| gpu.nanoseconds());
    let served = by_device.unwrap_or_else(|| run.host().serve(service, element(ty), [first, second, third]));
    site.expect(served)
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_print(site: Site, to_file: u64, file: u64, count: usize, items: *const View) {
    // SAFETY: the module's contract.
    let items: Vec<_> = unsafe {
        let item = |view: &View| {
            let (element, shape, cells, bytes) = view.parts();
            Item { element, shape, cells: slice::from_raw_parts(cells, bytes) }
        };
        slice::from_raw_parts(items, count).iter().map(item).collect()
    };
    let printed = Run::current().host().print((to_file != 0).then_some(file), &items);
    site.expect(printed)
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_read(site: Site, file: &FileArguments, target: &View) {
    // SAFETY: the module's contract; nothing else uses the target during the call.
    let read = unsafe {
        let (element, shape, cells, bytes) = target.parts();
        let mut host = Run::current().host();
        let file = file.selection(&host);
        host.read_into(&file, element, shape, slice::from_raw_parts_mut(cells, bytes))
    };
    site.expect(read)
}

/// Gives a new array with the file's contents, and stores its extents to `shape`.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_open(
    site: Site,
    file: &FileArguments,
    ty: u64,
    rank: usize,
    shape: *mut i64,
) -> *mut u8 {
    let open = || {
        let mut host = Run::current().host();
        // SAFETY: the module's contract.
        let file = unsafe { file.selection(&host) };
        let source = host.open(&file, element(ty), rank)?;
        let extents: Vec<_> = source.shape().iter().map(|&extent| extent as i64).collect();
        let (cells, _) = arrays::allocate(element(ty), &extents, Some(0))?;
        let bytes = extents.iter().fold(element(ty).size(), |bytes, &extent| bytes.wrapping_mul(extent as usize));
        // SAFETY: `shape` has room for `rank` extents, and `cells` is a new, filled buffer of at least `bytes`.
        unsafe {
            shape.copy_from(extents.as_ptr(), rank);
            source.fill(slice::from_raw_parts_mut(cells, bytes), &mut host.strings)?;
        }
        Ok(cells)
    };
    site.expect(open())
}
