//! From a formula to the cells that a box of iterations needs and writes.

use std::sync::Arc;

use aptc_base::interval::Interval;

use crate::formula::{Access, Cover, Formula};
use crate::grid::Grid;
use crate::holdings::Holdings;
use crate::operands::{Operands, View};
use crate::region::{Bounds, Cuboid, Region};
use crate::values::Values;

/// A stage of a statement, with all that its formula depends on but the iterations.
#[derive(Clone, Copy)]
pub struct Stage<'a> {
    pub formula: &'a Formula,
    pub inputs: &'a [i64],
    pub time: Interval,
    pub operands: &'a Operands,
    pub arrays: &'a [Arc<Holdings>],
}

/// A region for each array.
#[derive(Clone)]
pub struct Demand {
    /// The cells whose old values count: they may be read, or may be left as they are among others that are written.
    pub needed: Vec<Region>,
    pub written: Vec<Region>,
    /// What is sure to have been written.
    pub covered: Vec<Region>,
}

impl Demand {
    pub fn new(arrays: usize) -> Self {
        let none = vec![Region::default(); arrays];
        Self { needed: none.clone(), written: none.clone(), covered: none }
    }

    /// Completes `needed`, once all stages have been added.
    pub fn finished(mut self) -> Self {
        for ((needed, written), covered) in self.needed.iter_mut().zip(&self.written).zip(&self.covered) {
            let mut kept = written.clone();
            kept.remove_all(covered);
            needed.add_all(&kept);
        }
        self
    }

    pub fn touches(&self, array: usize, cells: &Cuboid) -> bool {
        self.needed[array].meets(cells) || self.written[array].meets(cells)
    }
}

fn clipped(Interval { low, high }: Interval, extent: i64) -> Bounds {
    [low, high + 1].map(|bound| bound.clamp(0, extent.into()) as i64)
}

impl Stage<'_> {
    pub fn view(&self, operand: usize) -> Option<(&View, &Grid)> {
        self.operands.views[operand].as_ref().map(|view| (view, &*self.arrays[view.array].grid))
    }

    pub fn evaluate(&self, iterations: &[Bounds]) -> Vec<Values> {
        self.formula.evaluate(self.inputs, iterations, self.time)
    }

    /// What lies outside of the array is left out: a check or a guard keeps the statement from it.
    pub fn cells(&self, access: &Access, values: &[Values]) -> Vec<Cuboid> {
        let happens = access.guards.iter().all(|&(term, holds)| values[term].may_be(holds));
        let Some((view, grid)) = self.view(access.operand).filter(|_| happens) else { return Vec::new() };
        let mut boxes = vec![view.cells(&grid.shape)];
        for (dimension, subscript) in (view.prefix.len()..).zip(&access.subscripts) {
            let offsets = Interval::new(subscript.offsets[0].into(), subscript.offsets[1].into());
            let ranges = values[subscript.term].intervals().map(|own| clipped(own + offsets, grid.shape[dimension]));
            let ranges = ranges.filter(|[start, end]| start < end);
            boxes = ranges.flat_map(|range| boxes.iter().map(move |own| own.with(dimension, range))).collect();
        }
        boxes
    }

    fn covered(&self, cover: &Cover, values: &[Values]) -> Option<(usize, Cuboid)> {
        let (view, grid) = self.view(cover.operand)?;
        let mut cells = view.cells(&grid.shape);
        for (dimension, &[first, last]) in (view.prefix.len()..).zip(&cover.ranges) {
            cells[dimension] =
                clipped(Interval::new(values[first].only()?, values[last].only()?), grid.shape[dimension]);
        }
        Some((view.array, cells))
    }

    /// Adds iterations that run after those that `demand` has.
    pub fn add_to(&self, demand: &mut Demand, iterations: &[Cuboid]) {
        let mut covered = Vec::new();
        for values in iterations.iter().filter(|own| own.has_points()).map(|own| self.evaluate(own)) {
            for access in &self.formula.accesses {
                let Some((&View { array, .. }, _)) = self.view(access.operand) else { continue };
                for cells in self.cells(access, &values) {
                    if access.writes {
                        demand.written[array].add(&cells);
                    }
                    if access.reads {
                        let mut old = Region::from(cells);
                        old.remove_all(&demand.covered[array]);
                        demand.needed[array].add_all(&old);
                    }
                }
            }
            covered.extend(self.formula.covers.iter().filter_map(|cover| self.covered(cover, &values)));
        }
        covered.into_iter().for_each(|(array, cells)| demand.covered[array].add(&cells));
    }

    pub fn demand(&self, iterations: &Cuboid) -> Demand {
        let mut demand = Demand::new(self.arrays.len());
        self.add_to(&mut demand, std::slice::from_ref(iterations));
        demand.finished()
    }
}
