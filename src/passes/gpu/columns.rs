//! Reductions down the columns of a table. A thread for each column would leave most of a GPU idle, and a warp for each
//! would read a cell from each of 32 rows at once. So the rows are dealt out in turn to several threads for each
//! column, whose neighbours read neighbouring cells, and a second launch combines their results.

use super::builder::*;
use super::flat::Worker;
use crate::analysis::{Accumulation, accumulations, walks_columns};
use crate::apt::visit::Uses;
use crate::apt::*;

/// A thread takes at least so many rows, or their results would be a large part of the traffic.
const FEWEST_ROWS: i64 = 32;

impl Builder<'_, '_> {
    pub fn as_columns(&mut self, nest: &Nest) -> Option<Block> {
        let position =
            nest.body.iter().position(|stmt| !matches!(stmt.kind, StmtKind::Declare { init: Init::Scalar(_), .. }))?;
        let (names, data) = (&nest.body[..position], &*self.unit.data);
        let inner = nest.body[position].as_nest().filter(|inner| inner.order == Order::Independent)?;
        let (inside, mut reductions) = (Uses::of_iteration(nest), accumulations(inner, data));
        reductions.retain(Accumulation::is_in_variables);
        if reductions.is_empty()
            || !walks_columns(nest, inner, data)
            || !inner.axes.iter().all(|axis| inside.has_fixed_bounds(axis))
            || !Uses::of(names).read.is_disjoint(&Uses::of(&inner.body).written)
            || nest.body.iter().any(Stmt::calls)
        {
            return None;
        }
        let (mut out, rows, room) = (Vec::new(), inner.axes[0].width(), self.unit.gpu().filling_blocks * THREADS);
        // From a warp's worth on, the second launch reads the results of a column with a stride.
        let affordable = (rows.clone() / FEWEST_ROWS).at_most(WARP - 1).max(rows / (4 * FEWEST_ROWS));
        let parts = self.bind("parts", affordable.min(self.long(room) / nest.points().at_least(1)), &mut out);
        let in_parts = |b: &mut Self| b.columns_in_parts(nest, position, &reductions, &parts, room);
        out.extend(self.choose_form(below(self.long(1), parts.clone()), in_parts, |b| b.flat(nest, Worker::Thread)));
        Some(out)
    }

    fn columns_in_parts(
        &mut self,
        nest: &Nest,
        position: usize,
        reductions: &[Accumulation],
        parts: &Expr,
        room: i64,
    ) -> Block {
        self.remark("on the device, with the rows of each column dealt out to several threads");
        let (mut out, span) = (Vec::new(), self.span);
        let partials: Vec<_> =
            reductions.iter().map(|own| self.tuples("partials", &own.combiner, &[room], &mut out)).collect();
        let [part, turn] = ["part", "turn"].map(|name| self.unit.data.scalar(name, Element::Long, span));
        let column = nest.iteration_number(self.unit.data, span).cast(Element::Long);
        let cell = [self.load(part) * nest.points() + column];

        let (mut body, mut stores) = (nest.body[..position].to_vec(), Vec::new());
        let mut inner = nest.body[position].as_nest().expect("it is the reduction").clone();
        for (own, partials) in reductions.iter().zip(&partials) {
            let totals = self.variables("total", own.combiner.neutral(span), &mut body);
            own.redirect(&mut inner.body, &Vec::from_iter(totals.iter().map(|total| total.data)));
            stores.extend(store_tuple(partials, &cell, self.load_tuple(&totals, &[])));
        }
        let rows = inner.axes[0].clone();
        let turns = (rows.width() - self.load(part) - 1) / parts.clone().at_least(1) + 1;
        inner.axes[0] = Axis { index: turn, start: self.long(0), end: turns };
        inner.body.insert(0, Stmt::declare(rows.index, rows.start + self.load(part) + self.load(turn) * parts.clone()));
        body.extend([Stmt::nest(inner, span)].into_iter().chain(stores));
        let each_part = Axis { index: part, start: self.long(0), end: parts.clone() };
        let first =
            Nest::new([vec![each_part.clone()], nest.axes.clone()].concat(), body, nest.order, nest.origins.clone());
        out.extend(self.flat(&first, Worker::Thread));

        let add =
            |(own, partials): (&Accumulation, &Vec<Place>)| Stmt::combine(own.add(self.load_tuple(partials, &cell)));
        let gather =
            Nest::new(vec![each_part], reductions.iter().zip(&partials).map(add).collect(), nest.order, Vec::new());
        let mut second = Nest { overwritten: Vec::new(), ..nest.clone() };
        second.body[position] = Stmt::nest(gather, span);
        out.extend(self.by_rows(&second));
        out
    }
}
