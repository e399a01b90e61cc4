//! Making, copying and releasing arrays.

use super::*;
use crate::memory::{self, Buffer, Side};

/// What one thread fills or copies at a time.
const PIECE_BYTES: usize = 1 << 20;

/// Calls `work` on all threads with the offset and length of each piece.
fn in_pieces(bytes: usize, work: impl Fn(usize, usize) + Sync) {
    let piece = |number: usize| work(number * PIECE_BYTES, PIECE_BYTES.min(bytes - number * PIECE_BYTES));
    Run::current().pool.run(bytes.div_ceil(PIECE_BYTES), &piece);
}

pub(super) fn allocate(
    side: Side,
    element: Element,
    shape: &[i64],
    mut fill: Option<u64>,
) -> Result<(*mut u8, usize), Stop> {
    let (buffer, zeroed) = if Run::current().image.unchecked {
        fill = fill.or(Some(0));
        Buffer::allocate(element, &[&[shape[0].saturating_add(1)], &shape[1..]].concat(), side)?
    } else {
        Buffer::allocate(element, shape, side)?
    };
    let (cells, bytes) = buffer.into_raw();
    run::own(cells);
    if element == Element::String {
        fill = fill.or(Some(0));
        run::watch_strings(std::ptr::slice_from_raw_parts(cells.cast(), bytes / element.size()));
    }
    if let Some(bits) = fill.filter(|&bits| bits != 0 || !zeroed) {
        let start = cells as usize;
        // SAFETY: the pieces are disjoint parts of the new buffer, and start at multiples of the element's size.
        in_pieces(bytes, |offset, length| unsafe { memory::fill((start + offset) as *mut u8, length, element, bits) });
    }
    Ok((cells, bytes))
}

/// Gives the origin of a new array like `wanted`. A mirrored one is filled only on the side that first uses it.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_allocate(site: Site, wanted: Descriptor, filled: u64, bits: u64) -> *mut u8 {
    let (element, fill) = (wanted.element(), (filled != 0).then_some(bits));
    let (side, fill_now) = if wanted.is_mirrored() { (Side::Device, None) } else { (Side::Host, fill) };
    let (cells, bytes) = site.expect(allocate(side, element, &wanted.extents(), fill_now));
    if wanted.is_mirrored() {
        let fill = fill.or(Run::current().image.unchecked.then_some(0));
        // SAFETY: the array is new, and generated code ends it with `aptc_release`.
        gpu::with_gpu(|mirrors, _| unsafe { mirrors.add(cells as usize, bytes, element, fill) });
    }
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
