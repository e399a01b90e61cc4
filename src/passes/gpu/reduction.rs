//! Each block of a reduction leaves a partial result, and a second launch of one block combines those.
//! The blocks depend only on the sizes, so the result is the same in every run and on every GPU.

use super::builder::*;
use super::lower::overwriting;
use super::sharing::{Accumulator, Sharing};
use crate::apt::visit::each_stmt_mut;
use crate::apt::*;

/// Enough to fill the largest GPUs.
pub const MOST_BLOCKS: i64 = 1024;

pub struct Reduction {
    target: Place,
    op: BinaryOp,
    /// What the nest combines into in its stead.
    total: DataId,
}

impl Builder<'_, '_> {
    /// Makes `nest` combine into a new scalar for each of its reductions.
    pub fn take_reductions(&mut self, nest: &mut Nest, accumulators: &[Accumulator]) -> Vec<Reduction> {
        let mut reductions = Vec::new();
        for Accumulator { data, op, sharing } in accumulators {
            let Sharing::Reduction(target) = sharing else { continue };
            let total = self.unit.data.scalar("total", self.unit.data[*data].element, self.span);
            each_stmt_mut(&mut nest.body, &mut |stmt| match &mut stmt.kind {
                StmtKind::Combine(combine) if combine.place == *target => combine.place = total.into(),
                _ => {}
            });
            reductions.push(Reduction { target: target.clone(), op: *op, total });
        }
        reductions
    }

    pub fn start_totals(&self, reductions: &[Reduction]) -> Block {
        reductions.iter().map(|own| Stmt::declare(own.total, self.neutral(own.op, own.total))).collect()
    }

    /// For a block that has seen all points.
    pub fn commit_totals(&self, reductions: &[Reduction]) -> Block {
        reductions.iter().map(|own| update(own.target.clone(), own.op, self.load(own.total))).collect()
    }

    /// Launches blocks that run `body` for `nest`, and finishes the reductions.
    pub fn launch_reducing(
        &mut self,
        nest: &Nest,
        reductions: &[Reduction],
        blocks: &Expr,
        threads: i64,
        body: impl FnOnce(&mut Self, Expr) -> Block,
    ) -> Block {
        let mut out = Vec::new();
        let room = vec![self.long(MOST_BLOCKS)];
        let partials: Vec<_> = reductions
            .iter()
            .map(|own| self.array("partials", self.unit.data[own.total].element, room.clone(), None, &mut out))
            .collect();
        let mut is_final = Expr::boolean(false, self.span);
        let launch = self.launch(blocks.clone(), threads, |b, block| {
            let body = body(b, block.clone());
            // The host may have to run a kernel again if it recurses, so such a kernel must leave its targets alone.
            if !body.iter().any(|stmt| stmt.any(&|stmt| stmt.callee().is_some())) {
                is_final = up_to(blocks.clone(), b.long(1));
            }
            let keep = |b: &mut Self| {
                let keep = |(own, partials): (&Reduction, &Place)| {
                    Stmt::assign(partials.clone().at([block.clone()]), b.load(own.total))
                };
                reductions.iter().zip(&partials).map(keep).collect()
            };
            [b.start_totals(reductions), body, b.choose(is_final.clone(), |b| b.commit_totals(reductions), keep)]
                .concat()
        });
        out.push(overwriting(launch, nest));
        if !reductions.is_empty() {
            let merge = |b: &mut Self| {
                vec![b.launch(blocks.clone().at_most(1), THREADS, |b, _| {
                    let gather = b.among(Team::Thread, blocks.clone(), |b, block| {
                        let add = |(own, partials): (&Reduction, &Place)| {
                            combine(own.total, own.op, b.load(partials.clone().at([block.clone()])))
                        };
                        reductions.iter().zip(&partials).map(add).collect()
                    });
                    [b.start_totals(reductions), vec![gather], b.commit_totals(reductions)].concat()
                })]
            };
            out.extend(self.choose(is_final, |_| Vec::new(), merge));
        }
        out
    }
}
