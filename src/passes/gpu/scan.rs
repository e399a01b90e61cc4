//! A scan in two launches. Each block has a stretch of the points. The first launch finds the total of each stretch,
//! and in the second a block combines the totals before its own and scans its stretch from there, tile by tile.

use super::builder::*;
use super::sharing;
use crate::analysis::{Accumulation, running_value, totalling_part};
use crate::apt::*;

/// A thread scans this many neighbours in shared memory by itself, if there is room for them.
const LONGEST_RUN: i64 = 8;

struct Scan {
    nest: Nest,
    running: Accumulation,
    /// Of the `Combine` in the body.
    position: usize,
    run: i64,
}

impl Builder<'_, '_> {
    pub fn scan(&mut self, mut nest: Nest, out: &mut Block) {
        self.remark("on the device, in two passes, with warp shuffles inside each tile");
        sharing::make_plain(&mut nest.body, self.unit.data, |_| true);
        let (running, position) = running_value(&nest, self.unit.data).expect("the verifier has checked");
        let (gpu, bytes) = (self.unit.gpu(), running.combiner.elements().map(|ty| ty.size() as i64).sum::<i64>());
        // Beside its run, a thread has a spare cell and one for what comes before it.
        let room = gpu.shared_bytes / bytes / THREADS - 3;
        let scan = Scan { nest, running, position, run: LONGEST_RUN.min(1 << room.ilog2()) };
        let (Accumulation { combiner, targets, .. }, tile) = (&scan.running, scan.run * THREADS);
        let Axis { start, end, .. } = scan.nest.axes[0].clone();
        let width = self.bind("width", scan.nest.axes[0].width().at_least(0), out);
        let stretch = self.bind("stretch", width.clone().pieces(tile * gpu.filling_blocks).at_least(1) * tile, out);
        let blocks = self.bind("blocks", (width + stretch.clone() - 1) / stretch.clone(), out);
        let totals = self.tuples("totals", combiner, &[gpu.filling_blocks], out);
        let last: Vec<_> =
            self.load_tuple(targets, &[]).into_iter().map(|value| self.cell("last", value, out)).collect();

        // No block needs the total of the last stretch.
        out.push(self.launch(blocks.clone() - 1, THREADS, |b, block| {
            let mut body = Vec::new();
            let total = b.variables("total", combiner.neutral(b.span), &mut body);
            let mut part = totalling_part(&scan.nest, position);
            scan.running.redirect(&mut part.body, &total.iter().map(|own| own.data).collect::<Vec<_>>());
            let first = b.bind("first", start.clone() + block.clone() * stretch.clone(), &mut body);
            body.push(b.among(Team::Thread, stretch.clone(), |b, offset| b.point(&part, vec![first + offset])));
            [body, store_tuple(&totals, &[block], b.load_tuple(&total, &[]))].concat()
        }));
        let launch = self.launch(blocks.clone(), THREADS, |b, block| {
            let mut body = Vec::new();
            let carry = b.variables("carry", b.load_tuple(targets, &[]), &mut body);
            body.push(b.among(Team::Thread, block.clone(), |b, earlier| {
                vec![combine(combiner, &carry, b.load_tuple(&totals, &[earlier]))]
            }));
            let first = b.bind("first", start + block.clone() * stretch.clone(), &mut body);
            let own = b.bind("own", (end - first.clone()).min(stretch), &mut body);
            body.extend(b.repeat("tile", own.clone().pieces(tile), |b, number| {
                b.scan_tile(&scan, &carry, first + number.clone() * tile, (own - number * tile).at_most(tile))
            }));
            body.push(only_if(up_to(blocks, block + 1), store_tuple(&last, &[], b.load_tuple(&carry, &[]))));
            body
        });
        out.push(overwriting(launch, &scan.nest));
        out.extend(store_tuple(targets, &[], self.load_tuple(&last, &[])));
    }

    /// Runs `count` points from `first` on, and moves `carry` past them.
    fn scan_tile(&mut self, scan: &Scan, carry: &[Place], first: Expr, count: Expr) -> Block {
        let (&Scan { ref nest, running: Accumulation { ref combiner, ref targets, .. }, position, run }, mut out) =
            (scan, Vec::new());
        let (first, count) = (self.bind("first", first, &mut out), self.bind("count", count, &mut out));
        // The spare column puts the runs of a warp's threads into different banks.
        let runs = self.tuples("runs", combiner, &[THREADS, run + 1], &mut out);
        let before = self.tuples("before", combiner, &[THREADS + 1], &mut out);
        let cell = |offset: &Expr| [offset.clone() / run, offset.clone().binary(BinaryOp::Rem, offset.like(run))];

        out.extend(store_tuple(&before, &[self.long(0)], self.load_tuple(carry, &[])));
        out.push(self.among(Team::Thread, self.long(run * THREADS), |b, offset| {
            let mut part = totalling_part(nest, position);
            let Some(StmtKind::Combine(step)) = part.body.pop().map(|stmt| stmt.kind) else {
                unreachable!("it ends so")
            };
            part.body.extend(store_tuple(&runs, &cell(&offset), step.values));
            let value = b.point(&part, vec![first.clone() + offset.clone()]);
            let padding = store_tuple(&runs, &cell(&offset), combiner.neutral(b.span));
            vec![Stmt::branch(below(offset, count.clone()), value, padding)]
        }));
        let mut across = self.among(Team::Thread, self.long(THREADS), |b, thread| {
            let (mut body, own) = (Vec::new(), |column| [thread.clone(), thread.like(column)]);
            let variables = b.variables("total", b.load_tuple(&runs, &own(0)), &mut body);
            let mut total = b.load_tuple(&variables, &[]);
            for column in 1..run {
                total = combiner.merge(&total, &b.load_tuple(&runs, &own(column)), b.unit.data, &mut body);
                body.extend(store_tuple(&runs, &own(column), total.clone()));
            }
            body.push(combine(combiner, carry, total));
            [body, store_tuple(&before, &[thread + 1], b.load_tuple(carry, &[]))].concat()
        });
        if let StmtKind::Nest(across) = &mut across.kind {
            across.order = Order::Scan;
        }
        out.push(across);
        out.push(self.among(Team::Thread, count, |b, offset| {
            let (mut finish, mut step) = (nest.clone(), Vec::new());
            let (earlier, own) = (b.load_tuple(&before, &[offset.clone() / run]), b.load_tuple(&runs, &cell(&offset)));
            let values = combiner.merge(&earlier, &own, b.unit.data, &mut step);
            step.extend(targets.iter().zip(values).map(|(running, value)| Stmt::declare(running.data, value)));
            finish.body.splice(position..=position, step);
            b.point(&finish, vec![first + offset])
        }));
        out
    }
}
