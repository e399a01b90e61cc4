//! The last accesses to each cell of a region, allocated only where and as finely as needed.

use std::ops::Range;

use super::Stamp;

const PAGE_BYTES: usize = 4096;
const WORD_SHIFT: u32 = 2;

/// Which of a cell's accesses a stamp records.
#[derive(Clone, Copy)]
pub enum Plane {
    WeakWrite,
    StrongWrite,
    /// The oldest read that is not ordered before the later ones.
    FirstRead,
    LastRead,
}

#[derive(Default)]
pub struct Shadow {
    epoch: u64,
    pages: Vec<Option<Box<Page>>>,
}

pub struct Page {
    /// Cells are words until the page sees a narrower access, and then bytes.
    cell_shift: u32,
    /// Each is empty until it is first set, so memory that is only read or only written costs less.
    planes: [Vec<Stamp>; 4],
}

impl Shadow {
    pub fn enter_epoch(&mut self, epoch: u64) {
        if self.epoch != epoch {
            *self = Self { epoch, pages: Vec::new() };
        }
    }

    /// The page of an aligned access, its cells there, and the bytes in a cell.
    #[inline(always)]
    pub fn cells(&mut self, offset: usize, bytes: usize) -> (&mut Page, Range<usize>, usize) {
        let number = offset / PAGE_BYTES;
        if number >= self.pages.len() {
            self.pages.resize_with(number + 1, || None);
        }
        let page =
            self.pages[number].get_or_insert_with(|| Box::new(Page { cell_shift: WORD_SHIFT, planes: <_>::default() }));
        if bytes < 1 << WORD_SHIFT && page.cell_shift != 0 {
            page.split_into_bytes();
        }
        let (first, shift) = ((offset % PAGE_BYTES) >> page.cell_shift, page.cell_shift);
        (page, first..first + (bytes >> shift), 1 << shift)
    }
}

impl Page {
    #[inline(always)]
    pub fn get(&self, plane: Plane, cell: usize) -> Stamp {
        self.planes[plane as usize].get(cell).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn set(&mut self, plane: Plane, cell: usize, stamp: Stamp) {
        let stamps = &mut self.planes[plane as usize];
        if stamps.is_empty() {
            *stamps = vec![0; PAGE_BYTES >> self.cell_shift];
        }
        stamps[cell] = stamp;
    }

    #[cold]
    fn split_into_bytes(&mut self) {
        for stamps in &mut self.planes {
            *stamps = stamps.iter().flat_map(|&stamp| [stamp; 1 << WORD_SHIFT]).collect();
        }
        self.cell_shift = 0;
    }
}
