//! Making, copying and releasing arrays.

use std::ops::Range;

use aptc_ranks::{Contents, Layout};

use super::*;
use crate::memory::{self, Buffer, Side};

/// What one thread fills or copies at a time.
const PIECE_BYTES: usize = 1 << 20;

/// Calls `work` on all threads with the offset and length of each piece.
fn in_pieces(bytes: usize, work: impl Fn(usize, usize) + Sync) {
    let piece = |number: usize| work(number * PIECE_BYTES, PIECE_BYTES.min(bytes - number * PIECE_BYTES));
    Run::current().pool.run(bytes.div_ceil(PIECE_BYTES), &piece);
}

/// Sets each cell of these `addresses` to the low bytes of `bits`.
///
/// # Safety
/// They are whole cells of a live array that can be written, and that nothing else is using.
pub(super) unsafe fn fill_cells(addresses: Range<usize>, element: Element, bits: u64) {
    let Range { start, .. } = addresses;
    // SAFETY: the caller's promise. The pieces are disjoint, and start at multiples of the element's size.
    in_pieces(addresses.len(), |at, length| unsafe { memory::fill((start + at) as *mut u8, length, element, bits) });
}

/// Gives the cells, their size, and whether they are all zero.
pub(super) fn reserve(side: Side, element: Element, shape: &[i64]) -> Result<(*mut u8, usize, bool), Stop> {
    let (buffer, zeroed) = if Run::current().image.unchecked {
        Buffer::allocate(element, &[&[shape[0].saturating_add(1)], &shape[1..]].concat(), side)?
    } else {
        Buffer::allocate(element, shape, side)?
    };
    let (cells, bytes) = buffer.into_raw();
    run::own(cells);
    Ok((cells, bytes, zeroed))
}

/// Without bounds checks no cell is left unset.
fn first_value(fill: Option<u64>) -> Option<u64> {
    fill.or(Run::current().image.unchecked.then_some(0))
}

pub(super) fn allocate(
    side: Side,
    element: Element,
    shape: &[i64],
    fill: Option<u64>,
) -> Result<(*mut u8, usize), Stop> {
    let ((cells, bytes, zeroed), mut fill) = (reserve(side, element, shape)?, first_value(fill));
    if element == Element::String {
        fill = fill.or(Some(0));
        run::watch_strings(std::ptr::slice_from_raw_parts(cells.cast(), bytes / element.size()));
    }
    if let Some(bits) = fill.filter(|&bits| bits != 0 || !zeroed) {
        // SAFETY: the buffer is new.
        unsafe { fill_cells(cells as usize..cells as usize + bytes, element, bits) };
    }
    Ok((cells, bytes))
}

/// Gives the origin of a new array like `wanted`. A mirrored one is filled only on the side that first uses it.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_allocate(
    site: Site,
    wanted: Descriptor,
    filled: u64,
    bits: u64,
    layout: u64,
) -> *mut u8 {
    let (element, extents, fill) = (wanted.element(), wanted.extents(), (filled != 0).then_some(bits));
    let mut split = Layout::from_word(layout).map(|layout| (ranks::current(), layout));
    if let Some((ranks, layout)) = &mut split
        && !(wanted.is_mirrored() || layout.starts_whole)
        && ranks.splits(element, &extents)
    {
        return site.expect(ranks.allocate_blocks(element, &extents, *layout, first_value(fill)));
    }
    let (side, fill_now) = if wanted.is_mirrored() { (Side::Device, None) } else { (Side::Host, fill) };
    let (cells, bytes) = site.expect(allocate(side, element, &extents, fill_now));
    if wanted.is_mirrored() {
        // SAFETY: the array is new, and generated code ends it with `aptc_release`.
        gpu::with_gpu(|mirrors, _| unsafe { mirrors.add(cells as usize, bytes, element, first_value(fill)) });
    }
    split.into_iter().for_each(|(mut ranks, layout)| ranks.add(cells, element, &extents, layout, Contents::Whole));
    cells
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_release(array: Descriptor) {
    if library::Delivery::has_taken(array.origin()) {
        return;
    }
    if array.is_mirrored() {
        gpu::with_gpu(|mirrors, _| mirrors.remove(array.origin() as usize));
    }
    if array.element() == Element::String {
        run::unwatch_strings(array.origin());
    }
    Run::current().ranks().into_iter().for_each(|mut ranks| ranks.remove(array.origin()));
    run::disown(array.origin());
    // SAFETY: generated code releases what `aptc_allocate` or `aptc_open` gave, once.
    unsafe { memory::release(array.origin()) }
}

/// Copies as many cells as the smaller has. The two have one device, and are the same or do not overlap.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_copy(site: Site, target: Descriptor, source: Descriptor) {
    let (to, from, bytes) = (target.origin() as usize, source.origin() as usize, target.bytes().min(source.bytes()));
    if target.is_mirrored() {
        return site.expect(gpu::with_gpu(|mirrors, queue| mirrors.copy(to, from, bytes, queue)));
    }
    // SAFETY: the module's contract; each piece goes to its own part of the target.
    in_pieces(bytes, |offset, length| unsafe {
        std::ptr::copy((from + offset) as *const u8, (to + offset) as *mut u8, length)
    });
}
