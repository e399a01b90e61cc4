//! Gives a thread runs of neighbouring points, whose accesses LLVM merges into ones of up to 16 bytes.
//!
//! Those have to be aligned. Where only the run knows the address, as for a parameter or a row of odd length, the runs of
//! each row are shifted to where its cells are aligned, and the points before and after them are peeled off.

use super::builder::*;
use crate::analysis::{Footprint, Reference, accumulations_in, cell_accesses};
use crate::apt::visit::{Access, Rewriter, Substitution, Uses};
use crate::apt::*;
use crate::passes::builder::known_width;

/// In shorter rows, most runs would be cut by an end.
const SHORTEST_PEELED_ROW: i64 = 128;

#[derive(Clone)]
pub struct Runs {
    pub length: i64,
    /// The cells whose alignment is tested, each with the bytes that it needs. The first decides the shift.
    tested: Vec<(Place, u8)>,
    is_shifted: bool,
}

impl Runs {
    pub const NONE: Self = Self { length: 1, tested: Vec::new(), is_shifted: false };

    /// How many it takes to cover a row.
    pub fn count(&self, row: &Axis) -> Expr {
        let (width, lead) = (row.width(), if self.is_shifted { self.length - 1 } else { 0 });
        (width + lead).pieces(self.length)
    }

    pub fn are_peeled(&self) -> bool {
        self.is_shifted
    }

    /// `nest` for the first point of a whole run.
    pub fn marked(&self, nest: &Nest) -> Nest {
        let mut nest = nest.clone();
        Marker(&self.tested).block(&mut nest.body);
        nest
    }
}

struct Marker<'a>(&'a [(Place, u8)]);

impl Rewriter for Marker<'_> {
    fn place(&mut self, place: &mut Place, access: Access) {
        let Some(&(_, bytes)) = self.0.iter().find(|(own, _)| own == place) else {
            return self.walk_place(place, access);
        };
        let last = place.subscripts.last_mut().expect("a cell has a subscript");
        last.kind = ExprKind::Alignment(Alignment::Known(bytes), last.take().into());
    }
}

impl Builder<'_, '_> {
    /// For a thread that takes so many `points` at once.
    pub fn runs(&mut self, nest: &Nest, points: i64) -> Runs {
        let (footprint, last, data) = (Footprint::of(nest), nest.axes.len() - 1, &*self.unit.data);
        let moves = |own: &&Reference| own.subscripts.iter().flatten().any(|subscript| subscript.factors[last] != 0);
        let streams: Vec<_> = footprint.references.iter().filter(moves).collect();
        let narrowest = streams.iter().map(|own| data[own.data].element.size() as i64).min();
        let length = narrowest.map_or(1, |size| (self.unit.gpu().access_bytes / size).clamp(1, points));
        let divides = |number: Option<i64>| number.is_some_and(|number| number % length == 0);
        // A parameter may be a row of another array, and so start anywhere.
        let is_aligned = |own: &&Reference| {
            let (shape, offset) =
                (&data[own.data].shape, own.subscripts.last().and_then(|own| own.as_ref()?.offset_along(last)));
            divides(offset.zip(nest.axes[last].start.as_integer()).map(|(offset, start)| offset + start))
                && own.subscripts.len() == shape.len()
                && (shape.len() == 1 || divides(shape[shape.len() - 1]))
                && !self.unit.function.parameters.contains(&own.data)
        };
        if length == 1 || streams.iter().all(is_aligned) && (last == 0 || divides(known_width(&nest.axes[last]))) {
            return Runs { length, ..Runs::NONE };
        }
        self.tested_runs(nest, length).unwrap_or(Runs::NONE)
    }

    /// `None` unless the streams are likely to be aligned at the same points.
    fn tested_runs(&mut self, nest: &Nest, length: i64) -> Option<Runs> {
        let (data, row, body) = (&*self.unit.data, nest.axes.last()?, Uses::of(&nest.body));
        let follows_row = |subscript: &Expr| subscript.reads(&|own| own == row.index);
        let mut streams: Vec<_> = cell_accesses(&nest.body).into_iter().map(|(place, _)| place).collect();
        streams.retain(|place| place.subscripts.iter().any(follows_row));
        let is_plain = |place: &Place| {
            let (last, leading) = place.subscripts.split_last().expect("a cell has a subscript");
            let rest = Linear::of(last) - Linear::atom(&data.load(row.index, self.span));
            place.subscripts.iter().all(|own| body.is_invariant(own))
                && !leading.iter().chain(rest.terms.iter().map(|(atom, _)| atom)).any(follows_row)
        };
        if !streams.iter().all(is_plain) || known_width(row).is_some_and(|width| width < SHORTEST_PEELED_ROW) {
            return None;
        }
        // What is broadcast along the other axes is in the cache, and stays narrow.
        let rank = streams.iter().map(|own| own.subscripts.len()).max()?;
        streams.retain(|own| own.subscripts.len() == rank);
        streams.sort_by_key(|own| data[own.data].element.size());
        let lead = &streams[0];
        for other in &streams {
            let gap = Linear::difference(&other.subscripts[rank - 1], &lead.subscripts[rank - 1]);
            let mut inner = (1..rank).map(|axis| [lead, other].map(|own| data.extent(own.data, axis, self.span)));
            if gap.is_none_or(|gap| gap % length != 0)
                || other.subscripts[..rank - 1] != lead.subscripts[..rank - 1]
                || !inner.all(|[first, second]| self.facts.are_equal(&first, &second))
            {
                return None;
            }
        }
        // A shift regroups a sum, whose result must not depend on an address.
        let is_shifted =
            !accumulations_in(&nest.body, &nest.indices(), data).iter().any(|own| own.combiner.is_real_sum());
        let bytes = |place: &Place| (length * data[place.data].element.size() as i64).min(16) as u8;
        let tested = streams.iter().map(|place| (place.clone(), bytes(place))).collect();
        (is_shifted || rank == 1).then_some(Runs { length, tested, is_shifted })
    }

    /// By how many cells `place` misses a multiple of `bytes` at `point`.
    fn misalignment(&self, nest: &Nest, (place, bytes): &(Place, u8), point: &[Expr]) -> Expr {
        let (mut cell, values) = (self.load(place.clone()), nest.indices().into_iter().zip(point.to_vec()).collect());
        Substitution { values, ..Substitution::default() }.expr(&mut cell);
        let mask = self.long(i64::from(*bytes) / cell.ty.size() as i64 - 1);
        Expr { kind: ExprKind::Alignment(Alignment::Offset, cell.into()), ..mask.clone() }.binary(BinaryOp::And, mask)
    }

    /// The first point of a run, which may lie before its row. `run` has the run's number in place of the last index.
    pub fn start_of_run(&mut self, nest: &Nest, runs: &Runs, run: &[Expr], out: &mut Block) -> Vec<Expr> {
        let (number, outer) = run.split_last().expect("a nest has an axis");
        let start = nest.axes[outer.len()].start.clone();
        let row = [outer, std::slice::from_ref(&start)].concat();
        let shift = if runs.is_shifted { self.misalignment(nest, &runs.tested[0], &row) } else { self.long(0) };
        [outer, &[self.bind("index", start + number.clone() * runs.length - shift, out)]].concat()
    }

    /// Whether the run from `point` on lies in its row, and its cells are aligned.
    pub fn is_whole_run(&self, nest: &Nest, runs: &Runs, point: &[Expr]) -> Expr {
        let (row, first) = (&nest.axes[point.len() - 1], &point[point.len() - 1]);
        let mut tests = Vec::from_iter(runs.is_shifted.then(|| up_to(row.start.clone(), first.clone())));
        if runs.length > 1 && (runs.is_shifted || known_width(row).is_none_or(|width| width % runs.length != 0)) {
            tests.push(up_to(first.clone() + runs.length, row.end.clone()));
        }
        let is_aligned = |own| self.misalignment(nest, own, point).binary(BinaryOp::Eq, self.long(0));
        tests.extend(runs.tested.iter().skip(runs.is_shifted.into()).map(is_aligned));
        self.all(tests)
    }
}
