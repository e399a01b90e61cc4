//! Arrays that may be split. Each has all its addresses on every rank, but memory only behind the cells that the rank
//! holds, so generated code addresses it as it does any other.

use aptc_ranks::{Contents, Cuboid, Layout};

use super::*;
use crate::abi::arrays::{fill_cells, reserve};
use crate::memory::{self, Side};

#[derive(Clone, Copy)]
pub struct Cells {
    element: Element,
    /// What a cell holds until it is written.
    fill: Option<u64>,
}

impl Ranks {
    /// Whether a new array starts out in blocks.
    pub fn splits(&self, element: Element, shape: &[i64]) -> bool {
        memory::size_of_array(element, shape).is_some_and(|bytes| self.planner.splits(bytes as i64))
    }

    pub fn add(&mut self, cells: *mut u8, element: Element, shape: &[i64], layout: Layout, contents: Contents) {
        if !shape.contains(&0) {
            self.planner.add(cells as usize, shape, element.size() as i64, layout, contents);
            self.cells.insert(cells as usize, Cells { element, fill: None });
        }
    }

    pub fn remove(&mut self, cells: *mut u8) {
        self.planner.remove(cells as usize);
        self.cells.remove(&(cells as usize));
    }

    pub fn allocate_blocks(
        &mut self,
        element: Element,
        shape: &[i64],
        layout: Layout,
        fill: Option<u64>,
    ) -> Result<*mut u8, Stop> {
        let (cells, _, is_zeroed) = reserve(Side::Ranks, element, shape)?;
        self.add(cells, element, shape, layout, Contents::Blank);
        self.cells.insert(cells as usize, Cells { element, fill });
        let home = self.hold_home(cells as usize)?;
        if fill != Some(0) || !is_zeroed {
            self.make(cells as usize, &home);
        }
        Ok(cells)
    }

    pub(super) fn hold_home(&self, array: usize) -> Result<Cuboid, Stop> {
        let home = self.planner.grid(array).home(self.world.rank());
        self.hold(array, &home).map(|()| home)
    }

    /// Puts memory behind these cells.
    pub(super) fn hold(&self, array: usize, cells: &Cuboid) -> Result<(), Stop> {
        if !cells.has_points() {
            return Ok(());
        }
        let grid = self.planner.grid(array);
        let (span, used) = (grid.in_bytes(cells.span(&grid.shape)), cells.points() * grid.cell_bytes);
        let widths = || Vec::from_iter((0..cells.len()).map(|axis| cells.width(axis)));
        // SAFETY: the planner has only live arrays, and gives only cells that they have.
        let held = unsafe { memory::hold(array, span, used as usize) };
        held.ok_or_else(|| out_of_memory(self.cells[&array].element, &widths()))
    }

    /// Gives cells that are held the value that the array began with.
    pub(super) fn make(&self, array: usize, cells: &Cuboid) {
        let (Cells { element, fill: Some(bits) }, grid) = (self.cells[&array], self.planner.grid(array)) else {
            return;
        };
        for run in cells.runs(&grid.shape).map(|run| grid.in_bytes(run)) {
            // SAFETY: the cells are held, and no generated code is running.
            unsafe { fill_cells(array + run.start..array + run.end, element, bits) };
        }
    }
}
