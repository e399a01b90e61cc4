//! Splits reductions, histograms and scans into chunks that threads work on alone, and merges their results in order.
//! The chunks depend only on the sizes, so the result does not depend on the number of threads.

use aptc_runtime::parallel::WORK_PER_CHUNK;

use crate::analysis::{Footprint, work};
use crate::apt::visit::{Rewriter, Substitution, each_stmt, replace_stmts};
use crate::apt::*;
use crate::passes::Unit;
use crate::passes::parallelise::totalling_part;
use crate::source::Span;

const MOST_CHUNKS: i64 = 256;
/// A chunk of a histogram does at least this many operations for each bin that it has to clear and merge.
const WORK_PER_BIN: i64 = 64;
const ALWAYS_PRIVATE_BYTES: i64 = 1 << 15;
/// A scan goes over a group of chunks twice, the second time in the cache.
const SCAN_CHUNK: i64 = 1 << 13;
const SCAN_GROUP: i64 = 32;

pub fn run(body: &mut Block, unit: &mut Unit) {
    replace_stmts(body, &mut |stmt, out| match stmt.kind {
        StmtKind::Nest(nest) if nest.schedule.threads != Threads::One => {
            let mut splitter = Splitter { data: unit.data, span: stmt.span };
            match (nest.order, accumulators(&nest)) {
                (_, accumulators) if accumulators.is_empty() => out.push(Stmt::new(StmtKind::Nest(nest), stmt.span)),
                (Order::Scan, accumulators) => splitter.scan(*nest, &accumulators[0], out),
                (_, accumulators) => splitter.reduce(*nest, &accumulators, out),
            }
        }
        _ => out.push(stmt),
    });
}

struct Accumulator {
    data: DataId,
    op: BinaryOp,
}

fn accumulators(nest: &Nest) -> Vec<Accumulator> {
    let (mut shared, mut found) = (Footprint::of(nest).accumulators(&nest.axes), Vec::new());
    each_stmt(&nest.body, &mut |stmt| match &stmt.kind {
        StmtKind::Combine(Combine { place, op, .. }) if shared.remove(&place.data) => {
            found.push(Accumulator { data: place.data, op: *op })
        }
        _ => {}
    });
    found
}

struct Splitter<'a> {
    data: &'a mut DataTable,
    span: Span,
}

impl Splitter<'_> {
    fn index(&mut self, name: &str) -> (DataId, Expr) {
        let index = self.data.scalar(name, Element::Long, self.span);
        (index, self.data.load(index, self.span))
    }

    fn up_to(&self, index: DataId, end: Expr, body: Block) -> Nest {
        Nest::counted(index, Expr::long(0, self.span), end, body)
    }

    fn on_threads(&self, index: DataId, chunks: Expr, body: Block) -> Stmt {
        let schedule = Schedule { threads: Threads::ByPoint, lanes: 0 };
        Stmt::nest(Nest { order: Order::Independent, schedule, ..self.up_to(index, chunks, body) }, self.span)
    }

    fn neutral(&self, accumulator: &Accumulator) -> Expr {
        let element = self.data[accumulator.data].element;
        Expr::constant(element, value::neutral(accumulator.op, element), self.span)
    }

    fn combine(&self, place: Place, op: BinaryOp, value: Expr) -> Stmt {
        Stmt::new(StmtKind::Combine(Combine { place, op, value, value_first: false }), self.span)
    }

    /// Declares an array with a row like `accumulator` for each chunk.
    fn partials(&mut self, accumulator: DataId, chunks: Expr, out: &mut Block) -> Place {
        let extents: Vec<_> = [chunks].into_iter().chain(self.data.extents(&accumulator.into(), self.span)).collect();
        let shape = extents.iter().map(Expr::as_integer).collect();
        let data = self.data.add("partials", self.data[accumulator].element, shape, self.span);
        out.push(Stmt::new(StmtKind::Declare { data, init: Init::Array { extents, fill: None } }, self.span));
        data.into()
    }

    /// Limits `axis` to the `size` values from `first` on.
    fn restrict(axis: &mut Axis, first: Expr, size: Expr) {
        axis.end = (first.clone() + size).min(axis.end.take());
        axis.start = first;
    }

    fn reduce(&mut self, mut nest: Nest, accumulators: &[Accumulator], out: &mut Block) {
        let span = self.span;
        let cells = |data: DataId| {
            self.data.extents(&data.into(), span).into_iter().fold(Expr::long(1, span), |cells, extent| cells * extent)
        };
        let bins = accumulators.iter().fold(Expr::long(0, span), |bins, own| bins + cells(own.data));
        let is_narrow = |axis: &Axis| axis.width().as_integer().is_some_and(|width| width < 16);
        let split = nest.axes.iter().position(|axis| !is_narrow(axis)).unwrap_or(0);
        let width = self.data.bind("width", nest.axes[split].width().at_least(1), out);
        let affordable = match nest.schedule.threads {
            Threads::ByPoint => nest.points(),
            _ => nest.points() * work(&nest, span) / (bins * WORK_PER_BIN).at_least(WORK_PER_CHUNK),
        };
        let wanted = self.data.bind("wanted", affordable.at_most(MOST_CHUNKS).at_least(1), out);
        let vector = if split + 1 == nest.axes.len() { i64::from(nest.schedule.lanes.max(1)) } else { 1 };
        let size = self.data.bind("size", ((width.clone() + wanted.clone() - 1) / wanted).pieces(vector) * vector, out);
        let chunks = self.data.bind("chunks", (width + size.clone() - 1) / size.clone(), out);
        nest.schedule.threads = Threads::One;

        let is_large = |own: &Accumulator| self.data[own.data].bytes().is_none_or(|bytes| bytes > ALWAYS_PRIVATE_BYTES);
        let unsplit = accumulators
            .iter()
            .any(is_large)
            .then(|| Substitution::renewing(self.data).copy_of(&[Stmt::nest(nest.clone(), span)]));
        let ((own_chunk, own), (merged_chunk, merged)) = (self.index("chunk"), self.index("chunk"));
        let first = nest.axes[split].start.clone() + own.clone() * size.clone();
        Self::restrict(&mut nest.axes[split], first, size);
        let (mut steps, mut before, mut after, mut merges) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for accumulator in accumulators {
            let (shared, neutral) = (Place::from(accumulator.data), self.neutral(accumulator));
            let private = if self.data[shared.data].is_array() {
                let partials = self.partials(shared.data, chunks.clone(), &mut steps);
                let private = self.data.array_like(&shared, Some(neutral), span, &mut before);
                after.push(Stmt::new(
                    StmtKind::Copy { to: partials.clone().at([own.clone()]), from: private.into() },
                    span,
                ));
                let merge = self.data.each_cell(&shared, Order::Independent, span, |data, cell| {
                    let partial = data.load(partials.at([merged.clone()]).at(cell.clone()), span);
                    Stmt::assign(
                        shared.clone().at(cell.clone()),
                        data.load(shared.clone().at(cell), span).binary(accumulator.op, partial),
                    )
                });
                merges.push(Stmt::nest(merge, span));
                private
            } else {
                let partials = self.partials(shared.data, Expr::long(MOST_CHUNKS, span), &mut steps);
                let private = self.data.duplicate(shared.data);
                before.push(Stmt::declare(private, neutral));
                after.push(Stmt::assign(partials.clone().at([own.clone()]), self.data.load(private, span)));
                merges.push(self.combine(shared, accumulator.op, self.data.load(partials.at([merged.clone()]), span)));
                private
            };
            Substitution::renaming(accumulator.data, private).block(&mut nest.body);
        }
        steps.push(self.on_threads(own_chunk, chunks.clone(), [before, vec![Stmt::nest(nest, span)], after].concat()));
        steps.push(Stmt::nest(self.up_to(merged_chunk, chunks.clone(), merges), span));
        match unsplit {
            Some(unsplit) => out.push(Stmt::branch(chunks.binary(BinaryOp::Eq, Expr::long(1, span)), unsplit, steps)),
            None => out.append(&mut steps),
        }
    }

    /// Finds the total of each chunk, then what comes before each, then scans each from there.
    fn scan(&mut self, mut nest: Nest, running: &Accumulator, out: &mut Block) {
        let span = self.span;
        nest.schedule.threads = Threads::One;
        let totals = self.partials(running.data, Expr::long(SCAN_GROUP, span), out);
        let ((group_index, group), mut body) = (self.index("group"), Vec::new());
        let start = self.data.bind("start", nest.axes[0].start.clone() + group * (SCAN_CHUNK * SCAN_GROUP), &mut body);
        let chunks = self.data.bind(
            "chunks",
            (nest.axes[0].end.clone() - start.clone()).pieces(SCAN_CHUNK).at_most(SCAN_GROUP),
            &mut body,
        );
        let groups = nest.axes[0].width().pieces(SCAN_CHUNK * SCAN_GROUP);
        let pass = |splitter: &mut Self, mut nest: Nest, totalling: bool| {
            let ((index, chunk), private) = (splitter.index("chunk"), splitter.data.duplicate(running.data));
            Self::restrict(&mut nest.axes[0], start.clone() + chunk.clone() * SCAN_CHUNK, Expr::long(SCAN_CHUNK, span));
            let total = totals.clone().at([chunk]);
            let initial = if totalling { splitter.neutral(running) } else { splitter.data.load(total.clone(), span) };
            let mut substitution =
                Substitution { table: Some(&mut *splitter.data), ..Substitution::renaming(running.data, private) };
            let mut body =
                [vec![Stmt::declare(private, initial)], substitution.copy_of(&[Stmt::nest(nest, span)])].concat();
            body.extend(totalling.then(|| Stmt::assign(total, splitter.data.load(private, span))));
            splitter.on_threads(index, chunks.clone(), body)
        };
        body.push(pass(self, totalling_part(&nest, running.data), true));
        let ((index, chunk), mut carry) = (self.index("chunk"), Vec::new());
        let total = self.data.bind("total", self.data.load(totals.clone().at([chunk.clone()]), span), &mut carry);
        carry.push(Stmt::assign(totals.clone().at([chunk]), self.data.load(running.data, span)));
        carry.push(self.combine(running.data.into(), running.op, total));
        body.push(Stmt::nest(self.up_to(index, chunks.clone(), carry), span));
        body.push(pass(self, nest, false));
        out.push(Stmt::nest(self.up_to(group_index, groups, body), span));
    }
}
