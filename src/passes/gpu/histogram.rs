//! Copies of a histogram's bins: one in shared memory for each block, or one in device memory for each thread.

use super::builder::*;
use super::sharing::Sharing;
use crate::analysis::Accumulation;
use crate::apt::visit::{Rewriter, Substitution};
use crate::apt::*;

/// For the bins of all of a kernel's histograms. Beside them, its rows have up to 16 KiB.
const SHARED_BYTES: i64 = 2 * Grid::UNSIZED_SHARED_BYTES - 1024;
/// For the copies of one histogram that threads have to themselves. With more bins, too few threads would get one.
const PRIVATE_BYTES: i64 = 32 << 20;
const MOST_PRIVATE_BINS: i64 = 1 << 14;

/// How many threads can have bins of their own, without spending more on the bins than on the points.
pub fn most_copies(b: &Builder, bins: DataId, points: &Expr) -> Expr {
    (b.long(PRIVATE_BYTES) / b.bytes(bins).at_least(1)).min(points.clone() / b.cells(bins).at_least(1))
}

impl Builder<'_, '_> {
    /// Chooses between the host and the two kernels that `kernel` gives: with atomic bins in shared memory or not.
    pub fn by_size_of_bins(
        &mut self,
        nest: &Nest,
        accumulations: &[Accumulation],
        kernel: impl Fn(&mut Self, bool) -> Block,
    ) -> Block {
        let of = |sharing: Sharing| {
            accumulations.iter().filter(move |own| Sharing::of(own) == sharing).map(|own| own.data())
        };
        let room = |bins: DataId| self.unit.data[bins].bytes().unwrap_or(Grid::UNSIZED_SHARED_BYTES);
        let may_fit = (1..=SHARED_BYTES).contains(&of(Sharing::Atomic).map(room).fold(0, i64::saturating_add));
        let fits = of(Sharing::Atomic).fold(Expr::boolean(may_fit, self.span), |fits, bins| {
            fits.and(up_to(self.bytes(bins), self.long(room(bins))))
        });
        let are_few = of(Sharing::Private).fold(Expr::boolean(true, self.span), |few, bins| {
            few.and(up_to(self.cells(bins), self.long(MOST_PRIVATE_BINS)))
        });
        let on_host = |b: &mut Self| {
            b.remark(format!(
                "on the host with over {MOST_PRIVATE_BINS} bins, because no atomic keeps their order fixed"
            ));
            b.on_host(nest)
        };
        self.choose_form(are_few, |b| b.choose_form(fits, |b| kernel(b, true), |b| kernel(b, false)), on_host)
    }

    pub fn on_host(&mut self, nest: &Nest) -> Block {
        self.renewed(&[Stmt::nest(Nest { overwritten: Vec::new(), ..nest.clone() }, self.span)])
    }

    /// Makes `nest` use copies of its atomic histograms, and gives what a block does before and after it.
    pub fn bins_for_each_block(&mut self, accumulations: &[Accumulation], nest: &mut Nest) -> [Block; 2] {
        let (mut before, mut after, span) = (Vec::new(), Vec::new(), self.span);
        for own in accumulations.iter().filter(|own| Sharing::of(own) == Sharing::Atomic) {
            let (bins, neutral) = (Place::from(own.data()), own.combiner.neutral(self.span).remove(0));
            let copy = Place::from(self.unit.data.array_like(&bins, None, span, &mut before));
            let clear = |_: &DataTable, cell| Stmt::assign(copy.clone().at(cell), neutral.clone());
            let clear = self.unit.data.each_cell(&bins, Order::Independent, span, clear);
            self.spread(clear, &mut before);
            let flush = self.unit.data.each_cell(&bins, Order::Independent, span, |data, cell| {
                let count = data.load(copy.clone().at(cell.clone()), span);
                only_if(
                    count.clone().binary(BinaryOp::Ne, neutral),
                    vec![combine(&own.combiner, &[bins.clone().at(cell)], vec![count])],
                )
            });
            self.spread(flush, &mut after);
            Substitution::renaming(own.data(), copy).block(&mut nest.body);
        }
        [before, after]
    }

    /// Declares a copy for so many `threads` in `out`, and makes `nest` use that of `thread`.
    /// Gives the nest that merges them.
    pub fn bins_for_each_thread(
        &mut self,
        own: &Accumulation,
        nest: &mut Nest,
        threads: &Expr,
        thread: &Expr,
        out: &mut Block,
    ) -> Nest {
        let (bins, neutral, span) = (Place::from(own.data()), own.combiner.neutral(self.span).remove(0), self.span);
        let extents = [vec![threads.clone()], self.unit.data.extents(&bins, span)].concat();
        let ty = neutral.ty;
        let copies = self.array("copies", ty, extents, Some(neutral), out);
        Substitution::renaming(own.data(), copies.clone().at([thread.clone()])).block(&mut nest.body);
        let [total, index] =
            [("total", ty), ("copy", Element::Long)].map(|(name, ty)| self.unit.data.scalar(name, ty, span));
        self.unit.data.each_cell(&bins, Order::Independent, span, |data, cell| {
            let add = combine(
                &own.combiner,
                &[total.into()],
                vec![data.load(copies.at([data.load(index, span)]).at(cell.clone()), span)],
            );
            let each_copy = Nest::counted(index, Expr::long(0, span), threads.clone(), vec![add]);
            let bin = bins.clone().at(cell);
            let steps = vec![
                Stmt::declare(total, data.load(bin.clone(), span)),
                Stmt::nest(Nest { order: Order::Independent, ..each_copy }, span),
                Stmt::assign(bin, data.load(total, span)),
            ];
            Stmt::new(StmtKind::Inlined(steps), span)
        })
    }
}
