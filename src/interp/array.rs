//! The interpreter's arrays.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use aptc_runtime::fault::Stop;
use aptc_runtime::memory::Buffer;
use aptc_runtime::number::load_cell;

use crate::apt::{Element, value};

/// An array or a sub-array. Clones share their cells.
#[derive(Clone)]
pub struct Array {
    pub element: Element,
    storage: Rc<Storage>,
    /// How many leading dimensions subscripts have taken away, and the first cell.
    depth: usize,
    first: usize,
}

struct Storage {
    shape: Vec<usize>,
    bytes: RefCell<Buffer>,
    /// Later arrays have higher numbers.
    serial: u64,
    /// While a dp's step runs, the cells that it has written, unless they are too many to be worth listing.
    journal: RefCell<Option<Vec<Range<usize>>>>,
}

static SERIAL: AtomicU64 = AtomicU64::new(0);

/// A number above that of every array so far.
pub fn next_serial() -> u64 {
    SERIAL.fetch_add(1, Ordering::Relaxed)
}

impl Array {
    pub fn filled(element: Element, shape: &[i64], bits: u64) -> Result<Self, Stop> {
        let bytes = RefCell::new(Buffer::filled(element, shape, bits)?);
        let shape = shape.iter().map(|&extent| extent as usize).collect();
        Ok(Self {
            element,
            storage: Rc::new(Storage { shape, bytes, serial: next_serial(), journal: RefCell::default() }),
            depth: 0,
            first: 0,
        })
    }

    pub fn shape(&self) -> &[usize] {
        &self.storage.shape[self.depth..]
    }

    pub fn serial(&self) -> u64 {
        self.storage.serial
    }

    /// Where some of its cells lie in the whole array.
    pub fn in_whole(&self, cells: Range<usize>) -> Range<usize> {
        self.first + cells.start..self.first + cells.end
    }

    fn note_write(&self, cells: Range<usize>) {
        const CELLS_PER_ENTRY: usize = 16;
        let journal = &mut *self.storage.journal.borrow_mut();
        journal.iter_mut().for_each(|journal| journal.push(self.in_whole(cells.clone())));
        journal.take_if(|journal| journal.len() > self.storage.shape.iter().product::<usize>() / CELLS_PER_ENTRY);
    }

    /// Runs `step`, and then makes `copy`, which equals this array if `was_equal`, equal to it again.
    pub fn mirror_after<T>(&self, copy: &Array, was_equal: bool, step: impl FnOnce() -> T) -> T {
        let outer = self.storage.journal.replace(Some(Vec::new()));
        let result = step();
        let written = self.storage.journal.take();
        match written.as_ref().filter(|_| was_equal) {
            Some(written) => {
                let cells = written.iter().cloned().flatten().map(|cell| cell - self.first);
                cells.for_each(|cell| copy.store(cell, self.load(cell)));
            }
            None => copy.copy_from(self),
        }
        self.storage.journal.replace(outer.zip(written).map(|(mut all, mut own)| {
            all.append(&mut own);
            all
        }));
        result
    }

    pub fn cells(&self) -> usize {
        if self.shape().contains(&0) { 0 } else { self.shape().iter().product() }
    }

    /// The sub-array that is `position`th in row-major order among those `depth` subscripts down.
    pub fn part(&self, depth: usize, position: usize) -> Self {
        let part = Self { depth: self.depth + depth, ..self.clone() };
        Self { first: self.first + position * part.cells(), ..part }
    }

    pub fn load(&self, cell: usize) -> u64 {
        value::normalise(self.element, load_cell(self.element, &self.storage.bytes.borrow(), self.first + cell))
    }

    pub fn store(&self, cell: usize, bits: u64) {
        let size = self.element.size();
        self.note_write(cell..cell + 1);
        self.storage.bytes.borrow_mut()[(self.first + cell) * size..][..size]
            .copy_from_slice(&bits.to_le_bytes()[..size]);
    }

    fn byte_range(&self, cells: usize) -> Range<usize> {
        self.first * self.element.size()..(self.first + cells) * self.element.size()
    }

    pub fn bytes(&self) -> std::cell::Ref<'_, [u8]> {
        std::cell::Ref::map(self.storage.bytes.borrow(), |bytes| &bytes[self.byte_range(self.cells())])
    }

    pub fn bytes_mut(&self) -> std::cell::RefMut<'_, [u8]> {
        self.note_write(0..self.cells());
        std::cell::RefMut::map(self.storage.bytes.borrow_mut(), |bytes| &mut bytes[self.byte_range(self.cells())])
    }

    pub fn shares_storage(&self, other: &Array) -> bool {
        Rc::ptr_eq(&self.storage, &other.storage)
    }

    /// Copies as many cells as the smaller array has.
    pub fn copy_from(&self, source: &Array) {
        let cells = self.cells().min(source.cells());
        self.note_write(0..cells);
        let (to, from) = (self.byte_range(cells), source.byte_range(cells));
        if self.shares_storage(source) {
            self.storage.bytes.borrow_mut().copy_within(from, to.start);
        } else {
            self.storage.bytes.borrow_mut()[to].copy_from_slice(&source.storage.bytes.borrow()[from]);
        }
    }

    pub fn snapshot(&self) -> Result<Self, Stop> {
        let copy =
            Self::filled(self.element, &self.shape().iter().map(|&extent| extent as i64).collect::<Vec<_>>(), 0)?;
        copy.copy_from(self);
        Ok(copy)
    }
}
