//! The way from generated code to the [`crate::host::Host`].

use std::slice;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use super::*;
use crate::data::Selection;
use crate::host::{Host, Item, Service};
use crate::memory::Side;

/// By the calls of a library so far.
pub(super) static SEEDS_TAKEN: AtomicU64 = AtomicU64::new(0);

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
    if service == Service::TakeSeeds {
        return SEEDS_TAKEN.fetch_add(first, SeqCst);
    }
    if service == Service::Threads {
        return run.pool.threads() as u64;
    }
    if service == Service::Deliver {
        library::Delivery::announce();
        return 0;
    }
    let by_device = run.gpu().filter(|_| service == Service::Nanoseconds).and_then(|mut gpu| gpu.nanoseconds());
    let host = || if service.gives_string() { strings::host_for(site, Element::String) } else { run.host() };
    let served = by_device.unwrap_or_else(|| host().serve(service, element(ty), [first, second, third]));
    site.expect(served)
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_print(
    site: Site,
    to_file: u64,
    file: u64,
    count: usize,
    items: *const Descriptor,
) {
    // SAFETY: the module's contract.
    let arrays = unsafe { slice::from_raw_parts(items, count) };
    if site.expect(library::Delivery::capture(arrays)) {
        return;
    }
    let shapes: Vec<_> = arrays.iter().map(|array| array.shape()).collect();
    let items = arrays.iter().zip(&shapes).map(|(array, shape)| {
        // SAFETY: the module's contract.
        let cells = unsafe { slice::from_raw_parts(array.origin(), array.bytes()) };
        Item { element: array.element(), shape, cells }
    });
    let printed = Run::current().host().print((to_file != 0).then_some(file), &items.collect::<Vec<_>>());
    site.expect(printed)
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_read(site: Site, file: &FileArguments, target: Descriptor) {
    // SAFETY: the module's contract; nothing else uses the target during the call.
    let read = unsafe {
        let cells = slice::from_raw_parts_mut(target.origin(), target.bytes());
        let mut host = strings::host_for(site, target.element());
        let file = file.selection(&host);
        host.read_into(&file, target.element(), &target.shape(), cells)
    };
    site.expect(read)
}

/// Gives the origin of a new array with the file's contents, and stores its extents to `wanted`.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_open(site: Site, file: &FileArguments, wanted: Descriptor) -> *mut u8 {
    let element = wanted.element();
    let open = || {
        let mut host = strings::host_for(site, element);
        // SAFETY: the module's contract.
        let file = unsafe { file.selection(&host) };
        let source = host.open(&file, element, wanted.rank())?;
        let extents: Vec<_> = source.shape().iter().map(|&extent| extent as i64).collect();
        let (cells, _) = arrays::allocate(Side::Host, element, &extents, Some(0))?;
        let bytes = extents.iter().fold(element.size(), |bytes, &extent| bytes.wrapping_mul(extent as usize));
        wanted.set_extents(&extents);
        // SAFETY: `cells` is a new, filled buffer of at least `bytes`.
        source.fill(unsafe { slice::from_raw_parts_mut(cells, bytes) }, &mut host.strings)?;
        Ok((cells, bytes))
    };
    let (cells, bytes) = site.expect(open());
    if wanted.is_mirrored() {
        // SAFETY: the array is new, and generated code ends it with `aptc_release`.
        unsafe { gpu::gpu().adopt(cells as usize, bytes, element) };
    }
    cells
}
