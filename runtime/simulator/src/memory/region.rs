//! A stretch of memory that knows which of its bytes have been written.

use std::alloc::{Layout, alloc_zeroed};
use std::ops::Range;

use bytemuck::Pod;

/// `vec![0; length]`, except that it reports failure. The system maps large ones only as they are touched.
pub fn try_zeroed<T: Pod>(length: usize) -> Option<Vec<T>> {
    let layout = Layout::array::<T>(length).ok()?;
    if layout.size() == 0 {
        return Some(Vec::new());
    }
    // SAFETY: the layout is not empty.
    let start = unsafe { alloc_zeroed(layout) }.cast::<T>();
    // SAFETY: the global allocator gave room for exactly `length` values, and zeros are a valid `Pod` value.
    (!start.is_null()).then(|| unsafe { Vec::from_raw_parts(start, length, length) })
}

#[derive(Default)]
pub struct Region {
    pub bytes: Vec<u8>,
    /// One bit for each byte.
    written: Vec<u64>,
}

/// The words of a bit set that a range covers, with the bits of each.
#[inline(always)]
fn words(range: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    let mut start = range.start;
    std::iter::from_fn(move || {
        let count = (range.end - start).min(64 - start % 64);
        let word = (count > 0).then(|| (start / 64, u64::MAX >> (64 - count) << (start % 64)));
        start += count;
        word
    })
}

impl Region {
    pub fn try_new(size: usize) -> Option<Self> {
        Some(Self { bytes: try_zeroed(size)?, written: try_zeroed(size.div_ceil(64))? })
    }

    pub fn grow_to(&mut self, size: usize) {
        if size > self.bytes.len() {
            self.bytes.resize(size, 0);
            self.written.resize(size.div_ceil(64), 0);
        }
    }

    #[inline(always)]
    pub fn mark(&mut self, range: Range<usize>, written: bool) {
        for (word, bits) in words(range) {
            self.written[word] = if written { self.written[word] | bits } else { self.written[word] & !bits };
        }
    }

    #[inline(always)]
    pub fn first_unwritten(&self, range: Range<usize>) -> Option<usize> {
        words(range).find_map(|(word, bits)| {
            let missing = bits & !self.written[word];
            (missing != 0).then(|| word * 64 + missing.trailing_zeros() as usize)
        })
    }

    #[inline(always)]
    pub fn any_written(&self, range: Range<usize>) -> bool {
        words(range).any(|(word, bits)| self.written[word] & bits != 0)
    }

    /// The stretches of a range that have not been written, relative to its start.
    pub fn unwritten_runs(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let (mut runs, mut next) = (Vec::new(), range.start);
        while let Some(start) = self.first_unwritten(next..range.end) {
            next = (start..range.end).find(|&byte| self.any_written(byte..byte + 1)).unwrap_or(range.end);
            runs.push(start - range.start..next - range.start);
        }
        runs
    }

    #[inline(always)]
    pub fn load<const BYTES: usize>(&self, offset: usize) -> u128 {
        let mut value = [0; 16];
        value[..BYTES].copy_from_slice(&self.bytes[offset..offset + BYTES]);
        u128::from_le_bytes(value)
    }

    /// Leaves it to the caller to mark the bytes.
    #[inline(always)]
    pub fn store<const BYTES: usize>(&mut self, offset: usize, value: u128) {
        self.bytes[offset..offset + BYTES].copy_from_slice(&value.to_le_bytes()[..BYTES]);
    }
}
