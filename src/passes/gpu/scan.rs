//! A scan in one pass. Each block scans a tile in shared memory, publishes its total, and combines those of the tiles
//! before it. To keep that short, tiles come in groups, and the last of each publishes all that comes before the next.
//!
//! A block always waits for the same totals and combines them in the same way, so every run gives the same bits.

use super::builder::*;
use super::sharing;
use crate::analysis::{Accumulation, running_value, totalling_part};
use crate::apt::*;

/// A thread scans this many neighbours in shared memory by itself, if there is room for them.
const LONGEST_RUN: i64 = 8;
/// In tiles. A thread waits for one total at most.
const GROUP: i64 = THREADS - 1;

struct Scan {
    nest: Nest,
    running: Accumulation,
    /// Of the `Combine` in the body.
    position: usize,
    run: i64,
}

struct Published {
    totals: Vec<Place>,
    /// Which of them are there.
    flags: Place,
}

impl Builder<'_, '_> {
    pub fn scan(&mut self, mut nest: Nest, out: &mut Block) {
        self.remark("on the device, in one pass, with warp shuffles inside each tile");
        sharing::make_plain(&mut nest.body, self.unit.data, |_| true);
        let (running, position) = running_value(&nest, self.unit.data).expect("the verifier has checked");
        let (gpu, bytes) = (self.unit.gpu(), running.combiner.elements().map(|ty| ty.size() as i64).sum::<i64>());
        // Beside its run, a thread has a spare cell and one for what comes before it.
        let room = gpu.shared_bytes / bytes / THREADS - 4;
        let scan = Scan { nest, running, position, run: LONGEST_RUN.min(1 << room.ilog2()) };
        let (Accumulation { combiner, targets, .. }, tile) = (&scan.running, scan.run * THREADS);
        let Axis { start, end, .. } = scan.nest.axes[0].clone();
        let tiles = self.bind("tiles", scan.nest.axes[0].width().at_least(0).pieces(tile), out);
        let is_chained = tiles.as_integer().is_none_or(|tiles| tiles > 1);
        // A group's slots have what comes before it, and then the total of each tile.
        let slots = tiles.clone() + tiles.clone() / GROUP + 2;
        let published = is_chained.then(|| {
            let totals =
                combiner.elements().map(|ty| self.array("totals", ty, vec![slots.clone()], None, out)).collect();
            Published {
                totals,
                flags: self.array("ready", Element::Int, vec![slots], Some(self.long(0).cast(Element::Int)), out),
            }
        });
        let last: Vec<_> =
            self.load_tuple(targets, &[]).into_iter().map(|value| self.cell("last", value, out)).collect();
        let launch = self.launch(tiles.clone(), THREADS, |b, number| {
            let mut body = Vec::new();
            let first = b.bind("first", start + number.clone() * tile, &mut body);
            let count = b.bind("count", (end - first.clone()).at_most(tile), &mut body);
            let carry = b.variables("carry", combiner.neutral(b.span), &mut body);
            let before_tile = |b: &mut Self, out: &mut Block| {
                let total = b.load_tuple(&carry, &[]);
                let before = match &published {
                    Some(published) => b.look_back(&scan, published, &number, &total, out),
                    None => b.load_tuple(targets, &[]),
                };
                let after = combiner.merge(&before, &total, b.unit.data, out);
                out.push(only_if(up_to(tiles, number.clone() + 1), store_tuple(&last, &[], after)));
                before
            };
            [body, b.scan_tile(&scan, &carry, first, count, before_tile)].concat()
        });
        out.push(overwriting(of_kind(launch, if is_chained { Launch::Chained } else { Launch::Plain }), &scan.nest));
        out.extend(store_tuple(targets, &[], self.load_tuple(&last, &[])));
    }

    /// For a scan inside a point that a block runs. Each thread takes a point of a tile.
    pub fn scan_in_block(&mut self, mut nest: Nest, out: &mut Block) {
        nest.fix_bounds(self.unit.data, out);
        let (running, position) = running_value(&nest, self.unit.data).expect("the verifier has checked");
        let Axis { start, end, .. } = nest.axes[0].clone();
        out.extend(self.repeat("tile", nest.axes[0].width().pieces(THREADS), |b, tile| {
            let mut across = b.among(Team::Thread, b.long(THREADS), |b, thread| {
                let mut body = Vec::new();
                let index = b.bind("index", start + tile * THREADS + thread, &mut body);
                let own = b.variables("term", running.combiner.neutral(b.span), &mut body);
                let (mut part, mut rest) = (totalling_part(&nest, position), nest.clone());
                let Some(StmtKind::Combine(step)) = part.body.pop().map(|stmt| stmt.kind) else {
                    unreachable!("it ends so")
                };
                part.body.extend(store_tuple(&own, &[], step.values));
                rest.body.remove(position);
                let [part, rest] = [part, rest]
                    .map(|own| only_if(below(index.clone(), end.clone()), b.point(&own, vec![index.clone()])));
                [body, vec![part, Stmt::combine(running.add(b.load_tuple(&own, &[]))), rest]].concat()
            });
            if let StmtKind::Nest(across) = &mut across.kind {
                across.order = Order::Scan;
            }
            vec![across]
        }));
    }

    /// Publishes the `total` of the tile of this `number`, and gives the running value before it.
    fn look_back(
        &mut self,
        scan: &Scan,
        published: &Published,
        number: &Expr,
        total: &[Expr],
        out: &mut Block,
    ) -> Vec<Expr> {
        let (Accumulation { combiner, targets, .. }, Published { totals, flags }) = (&scan.running, published);
        let (zero, span) = (self.long(0).cast(Element::Int), self.span);
        let publish = |slot: Expr, values: Vec<Expr>| {
            let ready = Combine::operation(flags.clone().at([slot.clone()]), BinaryOp::Or, zero.like(1));
            [store_tuple(totals, &[slot], values), vec![Stmt::combine(ready)]].concat()
        };
        let base = self.bind("base", number.clone() / GROUP * (GROUP + 1), out);
        let own = self.bind("own", number.clone().binary(BinaryOp::Rem, self.long(GROUP)) + 1, out);
        out.extend(publish(base.clone() + own.clone(), total.to_vec()));
        let is_first_group = below(number.clone(), self.long(GROUP));
        let starts = self.load_tuple(targets, &[]).into_iter().zip(combiner.neutral(span));
        let before = self.variables(
            "before",
            starts.map(|(start, none)| is_first_group.clone().select(start, none)).collect(),
            out,
        );
        out.push(self.among(Team::Thread, own.clone(), |b, earlier| {
            let slot = base.clone() + earlier;
            let value = b.load(flags.clone().at([slot.clone()])).binary(BinaryOp::Eq, zero.clone());
            let wait = StmtKind::WhileLoop { condition: Condition { calls: Vec::new(), value }, body: Vec::new() };
            let add = combine(combiner, &before, b.load_tuple(totals, std::slice::from_ref(&slot)));
            vec![only_if(below(b.long(0), slot), vec![Stmt::new(wait, span), add])]
        }));
        let (before, mut hand_on) = (self.load_tuple(&before, &[]), Vec::new());
        let after = combiner.merge(&before, total, self.unit.data, &mut hand_on);
        out.push(only_if(up_to(self.long(GROUP), own), [hand_on, publish(base + (GROUP + 1), after)].concat()));
        before
    }

    /// Runs `count` points from `first` on. Once `carry` has their total, `before_tile` gives the running value before them.
    fn scan_tile(
        &mut self,
        scan: &Scan,
        carry: &[Place],
        first: Expr,
        count: Expr,
        before_tile: impl FnOnce(&mut Self, &mut Block) -> Vec<Expr>,
    ) -> Block {
        let (&Scan { ref nest, running: Accumulation { ref combiner, ref targets, .. }, position, run }, mut out) =
            (scan, Vec::new());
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
        let before_tile = before_tile(self, &mut out);
        out.push(self.among(Team::Thread, count, |b, offset| {
            let (mut finish, mut step) = (nest.clone(), Vec::new());
            let (earlier, own) = (b.load_tuple(&before, &[offset.clone() / run]), b.load_tuple(&runs, &cell(&offset)));
            let in_tile = combiner.merge(&earlier, &own, b.unit.data, &mut step);
            let values = combiner.merge(&before_tile, &in_tile, b.unit.data, &mut step);
            step.extend(targets.iter().zip(values).map(|(running, value)| Stmt::declare(running.data, value)));
            finish.body.splice(position..=position, step);
            b.point(&finish, vec![first + offset])
        }));
        out
    }
}
