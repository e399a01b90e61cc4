//! The way from generated code to the [`crate::host::Host`].

use std::slice;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use aptc_ranks::{Contents, Layout};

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
        return run.ranks().map_or(run.pool.threads(), |ranks| ranks.threads()) as u64;
    }
    if service == Service::Ranks {
        return run.ranks().map_or(1, |ranks| ranks.count()) as u64;
    }
    if let Service::NextPart | Service::PartBound = service {
        let mut ranks = run.ranks_in_part().expect("only the code that all ranks run divides statements");
        return match service {
            Service::NextPart => site.expect(ranks.next_part()).into(),
            _ => ranks.part_bound(first as usize) as u64,
        };
    }
    if service == Service::Deliver {
        library::Delivery::announce();
        return 0;
    }
    let serve = || {
        let by_device = run.gpu().filter(|_| service == Service::Nanoseconds).and_then(|mut gpu| gpu.nanoseconds());
        let host = || if service.gives_string() { strings::host_for(site, Element::String) } else { run.host() };
        by_device.unwrap_or_else(|| host().serve(service, element(ty), [first, second, third]))
    };
    let measures = matches!(service, Service::Microseconds | Service::Nanoseconds | Service::PeakMemory);
    site.expect(match measures.then(|| run.ranks()).flatten() {
        Some(mut ranks) => ranks.measure(service, serve),
        None => serve(),
    })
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
    let (run, file, items) = (Run::current(), (to_file != 0).then_some(file), items.collect::<Vec<_>>());
    let printed = match run.ranks() {
        Some(mut ranks) => ranks.print(file, arrays, &items),
        None => run.host().print(file, &items),
    };
    site.expect(printed)
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_read(site: Site, file: &FileArguments, target: Descriptor) {
    // SAFETY: the module's contract.
    let (mut file, mut ranks) = (unsafe { file.selection(&Run::current().host()) }, Run::current().ranks());
    let mut read = || {
        if let Some(ranks) = &mut ranks
            && ranks.prepare_read(&mut file, target)?
        {
            return ranks.agree();
        }
        // SAFETY: the module's contract; nothing else uses the target during the call.
        let cells = unsafe { slice::from_raw_parts_mut(target.origin(), target.bytes()) };
        strings::host_for(site, target.element()).read_into(&file, target.element(), &target.shape(), cells)?;
        ranks.as_mut().map_or(Ok(()), |ranks| ranks.agree())
    };
    site.expect(read())
}

/// Gives the origin of a new array with the file's contents, and stores its extents to `wanted`.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_open(
    site: Site,
    file: &FileArguments,
    wanted: Descriptor,
    layout: u64,
) -> *mut u8 {
    let (run, element, layout) = (Run::current(), wanted.element(), Layout::from_word(layout));
    // SAFETY: the module's contract.
    let (mut file, mut ranks) = (unsafe { file.selection(&run.host()) }, run.ranks());
    let mut open = || {
        ranks.iter_mut().try_for_each(|ranks| ranks.share_file(&mut file))?;
        let source = run.host().open(&file, element, wanted.rank())?;
        let extents: Vec<_> = source.shape().iter().map(|&extent| extent as i64).collect();
        let bytes = extents.iter().fold(element.size(), |bytes, &extent| bytes.wrapping_mul(extent as usize));
        wanted.set_extents(&extents);
        let mut split = ranks.as_deref_mut().zip(layout);
        if let Some((ranks, layout)) = &mut split
            && ranks.can_read_blocks(&source, file.is_complex, element, &extents, *layout)
        {
            return Ok((ranks.open_blocks(source, file.is_complex, wanted, *layout)?, bytes));
        }
        let mut host = strings::host_for(site, element);
        let (cells, _) = arrays::allocate(Side::Host, element, &extents, Some(0))?;
        // SAFETY: `cells` is a new, filled buffer of at least `bytes`.
        source.fill(unsafe { slice::from_raw_parts_mut(cells, bytes) }, &mut host.strings)?;
        split.into_iter().for_each(|(ranks, layout)| ranks.add(cells, element, &extents, layout, Contents::Whole));
        Ok((cells, bytes))
    };
    let (cells, bytes) = site.expect(open());
    site.expect(ranks.map_or(Ok(()), |mut ranks| ranks.agree()));
    if wanted.is_mirrored() {
        // SAFETY: the array is new, and generated code ends it with `aptc_release`.
        unsafe { gpu::gpu().adopt(cells as usize, bytes, element) };
    }
    cells
}
