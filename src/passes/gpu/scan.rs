//! A scan in two launches. Each block has a stretch of the points. The first launch finds the total of each stretch,
//! and in the second a block combines the totals before its own and scans its stretch from there, tile by tile.

use super::builder::*;
use super::lower::overwriting;
use super::reduction::MOST_BLOCKS;
use super::sharing;
use crate::apt::visit::{Rewriter, Substitution};
use crate::apt::*;
use crate::passes::parallelise::totalling_part;

/// A thread scans this many neighbours in shared memory by itself.
const RUN: i64 = 8;
const TILE: i64 = RUN * THREADS;

struct Scan {
    nest: Nest,
    running: DataId,
    op: BinaryOp,
    /// Of the `Combine` in the body.
    position: usize,
}

impl Builder<'_, '_> {
    pub fn scan(&mut self, mut nest: Nest, out: &mut Block) {
        self.remark("on the device, in two passes, with warp shuffles inside each tile");
        sharing::make_plain(&mut nest.body, |_| true);
        let (running, op) = nest.combiners().pop_first().expect("a scan combines into one scalar");
        let is_step = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Combine(own) if own.place.data == running);
        let position = nest.body.iter().position(is_step).expect("the `Combine` is directly in the body");
        let scan = Scan { nest, running, op, position };
        let (Axis { start, end, .. }, element) = (scan.nest.axes[0].clone(), self.unit.data[running].element);
        let width = self.bind("width", scan.nest.axes[0].width().at_least(0), out);
        let stretch = self.bind("stretch", width.clone().pieces(TILE * MOST_BLOCKS).at_least(1) * TILE, out);
        let blocks = self.bind("blocks", (width + stretch.clone() - 1) / stretch.clone(), out);
        let totals = self.array("totals", element, vec![self.long(MOST_BLOCKS)], None, out);
        let last = self.array("last", element, vec![self.long(1)], Some(self.load(running)), out).at([self.long(0)]);

        // No block needs the total of the last stretch.
        out.push(self.launch(blocks.clone() - 1, THREADS, |b, block| {
            let mut body = Vec::new();
            let total = b.variable("total", b.neutral(op, running), &mut body);
            let mut part = totalling_part(&scan.nest, running);
            Substitution::renaming(running, total).block(&mut part.body);
            let first = b.bind("first", start.clone() + block.clone() * stretch.clone(), &mut body);
            body.push(b.among(Team::Thread, stretch.clone(), |b, offset| b.point(&part, vec![first + offset])));
            body.push(Stmt::assign(totals.clone().at([block]), b.load(total)));
            body
        }));
        let launch = self.launch(blocks.clone(), THREADS, |b, block| {
            let mut body = Vec::new();
            let carry = b.variable("carry", b.load(running), &mut body);
            body.push(b.among(Team::Thread, block.clone(), |b, earlier| {
                vec![combine(carry, op, b.load(totals.at([earlier])))]
            }));
            let first = b.bind("first", start + block.clone() * stretch.clone(), &mut body);
            let own = b.bind("own", (end - first.clone()).min(stretch), &mut body);
            body.extend(b.repeat("tile", own.clone().pieces(TILE), |b, tile| {
                b.scan_tile(&scan, carry, first + tile.clone() * TILE, (own - tile * TILE).at_most(TILE))
            }));
            body.push(only_if(up_to(blocks, block + 1), vec![Stmt::assign(last.clone(), b.load(carry))]));
            body
        });
        out.extend([overwriting(launch, &scan.nest), Stmt::assign(running, self.load(last))]);
    }

    /// Runs `count` points from `first` on, and moves `carry` past them.
    fn scan_tile(&mut self, scan: &Scan, carry: DataId, first: Expr, count: Expr) -> Block {
        let (&Scan { ref nest, running, op, position }, mut out) = (scan, Vec::new());
        let (first, count) = (self.bind("first", first, &mut out), self.bind("count", count, &mut out));
        let neutral = self.neutral(op, running);
        // The spare column puts the runs of a warp's threads into different banks.
        let runs = self.array("runs", neutral.ty, vec![self.long(THREADS), self.long(RUN + 1)], None, &mut out);
        let before = self.array("before", neutral.ty, vec![self.long(THREADS + 1)], None, &mut out);
        let (run_of, column_of) =
            (|offset: Expr| offset / RUN, |offset: Expr| offset.clone().binary(BinaryOp::Rem, offset.like(RUN)));
        let cell = |offset: &Expr| runs.clone().at([run_of(offset.clone()), column_of(offset.clone())]);

        out.push(Stmt::assign(before.clone().at([self.long(0)]), self.load(carry)));
        out.push(self.among(Team::Thread, self.long(TILE), |b, offset| {
            let mut part = totalling_part(nest, running);
            let Some(StmtKind::Combine(step)) = part.body.pop().map(|stmt| stmt.kind) else {
                unreachable!("it ends so")
            };
            part.body.push(Stmt::assign(cell(&offset), step.value));
            let value = b.point(&part, vec![first.clone() + offset.clone()]);
            vec![Stmt::branch(below(offset.clone(), count.clone()), value, vec![Stmt::assign(cell(&offset), neutral)])]
        }));
        let mut across = self.among(Team::Thread, self.long(THREADS), |b, thread| {
            let (mut body, own) = (Vec::new(), |b: &Self, column| runs.clone().at([thread.clone(), b.long(column)]));
            let mut total = b.bind("total", b.load(own(b, 0)), &mut body);
            for column in 1..RUN {
                total = b.bind("total", total.binary(op, b.load(own(b, column))), &mut body);
                body.push(Stmt::assign(own(b, column), total.clone()));
            }
            body.extend([combine(carry, op, total), Stmt::assign(before.clone().at([thread + 1]), b.load(carry))]);
            body
        });
        if let StmtKind::Nest(across) = &mut across.kind {
            across.order = Order::Scan;
        }
        out.push(across);
        out.push(self.among(Team::Thread, count, |b, offset| {
            let mut finish = nest.clone();
            let value = b.load(before.at([run_of(offset.clone())])).binary(op, b.load(cell(&offset)));
            finish.body[position] = Stmt::declare(running, value);
            b.point(&finish, vec![first + offset])
        }));
        out
    }
}
