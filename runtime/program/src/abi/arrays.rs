//! Making, copying and releasing arrays.

use super::*;
use crate::memory::{self, Buffer};

/// What one thread fills or copies at a time.
const PIECE_BYTES: usize = 1 << 20;

/// Calls `work` on all threads with the offset and length of each piece.
fn in_pieces(bytes: usize, work: impl Fn(usize, usize) + Sync) {
    let piece = |number: usize| work(number * PIECE_BYTES, PIECE_BYTES.min(bytes - number * PIECE_BYTES));
    Run::current().pool.run(bytes.div_ceil(PIECE_BYTES), &piece);
}

pub(super) fn allocate(element: Element, shape: &[i64], mut fill: Option<u64>) -> Result<(*mut u8, usize), Stop> {
    let (buffer, zeroed) = if Run::current().image.unchecked {
        fill = fill.or(Some(0));
        Buffer::allocate(element, &[&[shape[0].saturating_add(1)], &shape[1..]].concat())?
    } else {
        Buffer::allocate(element, shape)?
    };
    let (cells, bytes) = buffer.into_raw();
    run::own(cells);
    if let Some(bits) = fill.filter(|&bits| bits != 0 || !zeroed) {
        let start = cells as usize;
        // SAFETY: the pieces are disjoint parts of the new buffer, and start at multiples of the element's size.
        in_pieces(bytes, |offset, length| unsafe { memory::fill((start + offset) as *mut u8, length, element, bits) });
    }
    Ok((cells, bytes))
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_allocate(
    site: Site,
    ty: u64,
    rank: usize,
    shape: *const i64,
    filled: u64,
    bits: u64,
) -> *mut u8 {
    // SAFETY: the module's contract.
    let shape = unsafe { std::slice::from_raw_parts(shape, rank) };
    site.expect(allocate(element(ty), shape, (filled != 0).then_some(bits))).0
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_release(cells: *mut u8) {
    run::disown(cells);
    // SAFETY: generated code releases what `aptc_allocate` or `aptc_open` gave, once.
    unsafe { memory::release(cells) }
}

/// The two ranges are the same or do not overlap.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_copy(to: *mut u8, from: *const u8, bytes: usize) {
    let (to, from) = (to as usize, from as usize);
    // SAFETY: the module's contract; each piece goes to its own part of the target.
    in_pieces(bytes, |offset, length| unsafe {
        std::ptr::copy((from + offset) as *const u8, (to + offset) as *mut u8, length)
    });
}
