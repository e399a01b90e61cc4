//! Splits reductions, histograms and scans into chunks that threads work on alone, and merges their results in order.
//! The chunks depend only on the sizes, so the result does not depend on the number of threads or ranks. They start at
//! multiples of a power of two, where the blocks of ranks can start too.

use aptc_runtime::parallel::WORK_PER_CHUNK;

use crate::analysis::{Accumulation, accumulations, running_value, totalling_part, work};
use crate::apt::visit::{Rewriter, Substitution};
use crate::apt::*;
use crate::passes::Unit;
use crate::passes::builder::ceiling;
use crate::source::Span;

/// One process takes this many chunks of a reduction at a time. Ranks take all at once.
const GROUP: i64 = 256;
/// A chunk has at most this many times the least work that is worth one, so that many ranks each get some.
const COARSEST: i64 = 16;
/// A chunk of a histogram does at least this many operations for each bin that it has to clear and merge.
const WORK_PER_BIN: i64 = 64;
const ALWAYS_PRIVATE_BYTES: i64 = 1 << 15;
/// A scan goes over a group of chunks twice, the second time in the cache.
const SCAN_CHUNK: i64 = 1 << 13;
const SCAN_GROUP: i64 = 32;

pub fn run(body: &mut Block, unit: &mut Unit) {
    split_in(body, unit.is_for_ranks(), unit.data);
}

fn split_in(block: &mut Block, is_for_ranks: bool, data: &mut DataTable) {
    for mut stmt in std::mem::take(block) {
        // Ranks divide nothing inside vector lanes, whose arrays need a known size.
        let is_in_lanes = stmt.as_nest().is_some_and(|nest| nest.schedule.lanes > 0);
        stmt.blocks_mut().into_iter().for_each(|inner| split_in(inner, is_for_ranks && !is_in_lanes, data));
        match stmt.kind {
            StmtKind::Nest(nest) if nest.schedule.threads != Threads::One => {
                let mut splitter = Splitter { data, span: stmt.span, is_for_ranks };
                match accumulations(&nest, splitter.data) {
                    shared if shared.is_empty() => block.push(Stmt::new(StmtKind::Nest(nest), stmt.span)),
                    _ if nest.order == Order::Scan => splitter.scan(*nest, block),
                    shared => splitter.reduce(*nest, &shared, block),
                }
            }
            _ => block.push(stmt),
        }
    }
}

struct Splitter<'a> {
    data: &'a mut DataTable,
    span: Span,
    is_for_ranks: bool,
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

    /// Declares an array with a row of these `extents` for each chunk.
    fn partials(&mut self, element: Element, chunks: Expr, extents: Vec<Expr>, out: &mut Block) -> Place {
        self.data.array("partials", element, [vec![chunks], extents].concat(), None, self.span, out).into()
    }

    /// Declares arrays that hold a tuple of `combiner` for each chunk.
    fn tuples(&mut self, combiner: &Combiner, chunks: &Expr, out: &mut Block) -> Vec<Place> {
        combiner.elements().map(|element| self.partials(element, chunks.clone(), Vec::new(), out)).collect()
    }

    fn load_tuple(&self, tuples: &[Place], chunk: &Expr) -> Vec<Expr> {
        tuples.iter().map(|own| self.data.load(own.clone().at([chunk.clone()]), self.span)).collect()
    }

    fn store_tuple(&self, tuples: &[Place], chunk: &Expr, variables: &[DataId]) -> Block {
        let store = |(own, &variable): (&Place, &DataId)| {
            Stmt::assign(own.clone().at([chunk.clone()]), self.data.load(variable, self.span))
        };
        tuples.iter().zip(variables).map(store).collect()
    }

    /// Declares variables in `out` that stand in for the targets of `own`.
    fn private(&mut self, own: &Accumulation, values: Vec<Expr>, out: &mut Block) -> Vec<DataId> {
        let declare =
            |(target, value): (&Place, Expr)| self.data.variable(&self.data[target.data].name.clone(), value, out);
        own.targets.iter().zip(values).map(declare).collect()
    }

    /// How many of so many `chunks` are taken at a time.
    fn group(&mut self, chunks: Expr, in_one_process: i64, out: &mut Block) -> Expr {
        match self.is_for_ranks {
            true => self.data.bind("group", chunks.at_least(1), out),
            false => Expr::long(in_one_process, self.span),
        }
    }

    /// Runs `round` for each of so many `groups`. Ranks have just one.
    fn each_group(&self, index: DataId, groups: Expr, mut round: Block, out: &mut Block) {
        if self.is_for_ranks {
            out.push(Stmt::declare(index, Expr::long(0, self.span)));
            out.append(&mut round);
        } else {
            out.push(Stmt::nest(self.up_to(index, groups, round), self.span));
        }
    }

    /// The greatest that is at most `value`, which is positive.
    fn power_of_two(&mut self, value: Expr, out: &mut Block) -> Expr {
        let shifted = |own: &Expr, by: i64| own.clone().binary(BinaryOp::Shr, own.like(by));
        let smear = |bits: Expr, by| self.data.bind("bits", shifted(&bits, by).binary(BinaryOp::Or, bits), out);
        shifted(&[1, 2, 4, 8, 16, 32].into_iter().fold(value, smear), 1) + 1
    }

    /// Where the first chunk would start if it were whole, the size of a chunk, and their number.
    fn chunks(&mut self, axis: &Axis, affordable: Expr, vector: i64, out: &mut Block) -> [Expr; 3] {
        let width = self.data.bind("width", axis.width().at_least(1), out);
        let wanted = self.data.bind("wanted", affordable.at_least(1), out);
        let [least, most] = [1, COARSEST].map(|factor| width.clone().at_most(1 << 57) * factor / wanted.clone());
        let coarse = (width.clone() / (GROUP / 2)).min(most).max(least).at_least(vector);
        let coarse = self.data.bind("coarse", coarse, out);
        let (round, is_one) = (self.power_of_two(coarse, out), wanted.binary(BinaryOp::Eq, width.like(1)));
        let size = self.data.bind("size", is_one.clone().select(width.clone(), round).at_least(1), out);
        let skipped = is_one.select(width.like(0), axis.start.clone().binary(BinaryOp::And, size.clone() - 1));
        let skipped = self.data.bind("skipped", skipped, out);
        let chunks = self.data.bind("chunks", (skipped.clone() + width + size.clone() - 1) / size.clone(), out);
        [axis.start.clone() - skipped, size, chunks]
    }

    fn reduce(&mut self, mut nest: Nest, accumulations: &[Accumulation], out: &mut Block) {
        let span = self.span;
        let bins =
            accumulations.iter().fold(Expr::long(0, span), |bins, own| bins + self.data.cells(&own.targets[0], span));
        let is_narrow = |axis: &Axis| axis.width().as_integer().is_some_and(|width| width < 16);
        let split = nest.axes.iter().position(|axis| !is_narrow(axis)).unwrap_or(0);
        let affordable = match nest.schedule.threads {
            Threads::ByPoint => nest.points(),
            _ => nest.points() * work(&nest, span) / (bins * WORK_PER_BIN).at_least(WORK_PER_CHUNK),
        };
        let vector = if split + 1 == nest.axes.len() { i64::from(nest.schedule.lanes.max(1)) } else { 1 };
        let [origin, size, chunks] = self.chunks(&nest.axes[split], affordable, vector, out);
        let group = self.group(chunks.clone(), GROUP, out);
        nest.schedule.threads = Threads::One;

        let is_large = |own: &Accumulation| {
            own.is_histogram && self.data[own.data()].bytes().is_none_or(|bytes| bytes > ALWAYS_PRIVATE_BYTES)
        };
        let unsplit = accumulations
            .iter()
            .any(is_large)
            .then(|| Substitution::renewing(self.data).copy_of(&[Stmt::nest(nest.clone(), span)]));
        let ((own_chunk, own), (merged_chunk, merged)) = (self.index("chunk"), self.index("chunk"));
        let ((group_index, done), mut round) = (self.index("group"), Vec::new());
        let done = self.data.bind("done", done * group.clone(), &mut round);
        let count = self.data.bind("chunks", (chunks.clone() - done.clone()).min(group.clone()), &mut round);
        let (first, axis) = (origin + (done + own.clone()) * size.clone(), &mut nest.axes[split]);
        (axis.start, axis.end) = (first.clone().max(axis.start.take()), (first + size).min(axis.end.take()));
        let (mut steps, mut before, mut after, mut merges) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for shared in accumulations {
            let mut neutral = shared.combiner.neutral(span);
            if shared.is_histogram {
                let (bins, neutral) = (&shared.targets[0], neutral.remove(0));
                let rows = chunks.clone().min(group.clone());
                let partials = self.partials(neutral.ty, rows, self.data.extents(bins, span), &mut steps);
                let private = self.data.array_like(bins, Some(neutral), span, &mut before);
                after.push(Stmt::new(
                    StmtKind::Copy { to: partials.clone().at([own.clone()]), from: private.into() },
                    span,
                ));
                let op = shared.combiner.as_operation().expect("a histogram has one operation");
                let merge = self.data.each_cell(bins, Order::Independent, span, |data, cell| {
                    let (partial, bin) = (partials.at([merged.clone()]).at(cell.clone()), bins.clone().at(cell));
                    Stmt::assign(bin.clone(), data.load(bin, span).binary(op, data.load(partial, span)))
                });
                merges.push(Stmt::nest(merge, span));
                Substitution::renaming(bins.data, private).block(&mut nest.body);
            } else {
                let partials = self.tuples(&shared.combiner, &group, &mut steps);
                let private = self.private(shared, neutral, &mut before);
                after.extend(self.store_tuple(&partials, &own, &private));
                let mut merge = shared.add(self.load_tuple(&partials, &merged));
                if merge.combiner.is_real_sum() && shared.is_in_variables() {
                    merge = Combine::operation(
                        merge.places.remove(0),
                        BinaryOp::Add,
                        merge.values.remove(0).cast(Element::Double),
                    );
                }
                merges.push(Stmt::combine(merge));
                shared.redirect(&mut nest.body, &private);
            }
        }
        round.push(self.on_threads(own_chunk, count.clone(), [before, vec![Stmt::nest(nest, span)], after].concat()));
        round.push(Stmt::nest(self.up_to(merged_chunk, count, merges), span));
        self.each_group(group_index, ceiling(chunks.clone(), group), round, &mut steps);
        match unsplit {
            Some(unsplit) => out.push(Stmt::branch(chunks.binary(BinaryOp::Eq, Expr::long(1, span)), unsplit, steps)),
            None => out.append(&mut steps),
        }
    }

    /// Finds the total of each chunk, then what comes before each, then scans each from there.
    fn scan(&mut self, mut nest: Nest, out: &mut Block) {
        let (span, (running, position)) =
            (self.span, running_value(&nest, self.data).expect("the verifier has checked"));
        nest.schedule.threads = Threads::One;
        let at_a_time = self.group(nest.axes[0].width().pieces(SCAN_CHUNK), SCAN_GROUP, out);
        let (totals, cells) = (self.tuples(&running.combiner, &at_a_time, out), at_a_time.clone() * SCAN_CHUNK);
        let ((group_index, group), mut body) = (self.index("group"), Vec::new());
        let start = self.data.bind("start", nest.axes[0].start.clone() + group * cells.clone(), &mut body);
        let chunks = self.data.bind(
            "chunks",
            (nest.axes[0].end.clone() - start.clone()).pieces(SCAN_CHUNK).min(at_a_time),
            &mut body,
        );
        let groups = ceiling(nest.axes[0].width(), cells);
        let pass = |splitter: &mut Self, mut nest: Nest, totalling: bool| {
            let ((index, chunk), mut body) = (splitter.index("chunk"), Vec::new());
            nest.axes[0].restrict(start.clone() + chunk.clone() * SCAN_CHUNK, Expr::long(SCAN_CHUNK, span));
            let initial = if totalling { running.combiner.neutral(span) } else { splitter.load_tuple(&totals, &chunk) };
            let private = splitter.private(&running, initial, &mut body);
            let places = running.targets.iter().zip(&private).map(|(target, &own)| (target.data, own.into())).collect();
            body.extend(
                Substitution { places, ..Substitution::renewing(splitter.data) }.copy_of(&[Stmt::nest(nest, span)]),
            );
            if totalling {
                body.extend(splitter.store_tuple(&totals, &chunk, &private));
            }
            splitter.on_threads(index, chunks.clone(), body)
        };
        body.push(pass(self, totalling_part(&nest, position), true));
        let ((index, chunk), mut carry) = (self.index("chunk"), Vec::new());
        let total =
            self.load_tuple(&totals, &chunk).into_iter().map(|own| self.data.bind("total", own, &mut carry)).collect();
        let variables: Vec<_> = running.targets.iter().map(|target| target.data).collect();
        carry.extend(self.store_tuple(&totals, &chunk, &variables));
        carry.push(Stmt::combine(running.add(total)));
        body.push(Stmt::nest(self.up_to(index, chunks.clone(), carry), span));
        body.push(pass(self, nest, false));
        self.each_group(group_index, groups, body, out);
    }
}
