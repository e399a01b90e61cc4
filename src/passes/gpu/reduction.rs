//! Each block of a reduction leaves a partial result, and a second launch of one block combines those.
//! The blocks depend only on the sizes, so the result is the same in every run and on every GPU.

use super::builder::*;
use crate::analysis::Accumulation;
use crate::apt::*;

pub struct Reduction {
    shared: Accumulation,
    /// What the nest combines into in the stead of the targets.
    totals: Vec<DataId>,
}

impl Reduction {
    fn places(&self) -> Vec<Place> {
        self.totals.iter().map(|&total| total.into()).collect()
    }
}

impl Builder<'_, '_> {
    /// Makes `nest` combine into new scalars for each of its reductions.
    pub fn take_reductions(&mut self, nest: &mut Nest, accumulations: &[Accumulation]) -> Vec<Reduction> {
        let take = |shared: &Accumulation| {
            let totals: Vec<_> =
                shared.combiner.elements().map(|ty| self.unit.data.scalar("total", ty, self.span)).collect();
            shared.redirect(&mut nest.body, &totals);
            Reduction { shared: shared.clone(), totals }
        };
        accumulations.iter().filter(|own| !own.is_histogram).map(take).collect()
    }

    pub fn start_totals(&self, reductions: &[Reduction]) -> Block {
        let starts = reductions.iter().flat_map(|own| own.totals.iter().zip(own.shared.combiner.neutral(self.span)));
        starts.map(|(&total, neutral)| Stmt::declare(total, neutral)).collect()
    }

    /// For a block that has seen all points.
    pub fn commit_totals(&mut self, reductions: &[Reduction]) -> Block {
        let mut out = Vec::new();
        for own in reductions {
            own.shared.add(self.load_tuple(&own.places(), &[])).append_assignments(self.unit.data, &mut out);
        }
        out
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
        let room = [self.unit.gpu().filling_blocks];
        let partials: Vec<_> =
            reductions.iter().map(|own| self.tuples("partials", &own.shared.combiner, &room, &mut out)).collect();
        let mut is_final = Expr::boolean(false, self.span);
        let launch = self.launch(blocks.clone(), threads, |b, block| {
            let body = body(b, block.clone());
            // The host may have to run a kernel again if it recurses, so such a kernel must leave its targets alone.
            if !body.iter().any(Stmt::calls) {
                is_final = up_to(blocks.clone(), b.long(1));
            }
            let keep = |b: &mut Self| {
                let keep = |(own, partials): (&Reduction, &Vec<Place>)| {
                    store_tuple(partials, std::slice::from_ref(&block), b.load_tuple(&own.places(), &[]))
                };
                reductions.iter().zip(&partials).flat_map(keep).collect()
            };
            [b.start_totals(reductions), body, b.choose(is_final.clone(), |b| b.commit_totals(reductions), keep)]
                .concat()
        });
        out.push(overwriting(launch, nest));
        if !reductions.is_empty() {
            let merge = |b: &mut Self| {
                vec![b.launch(blocks.clone().at_most(1), THREADS, |b, _| {
                    let gather = b.among(Team::Thread, blocks.clone(), |b, block| {
                        let add = |(own, partials): (&Reduction, &Vec<Place>)| {
                            combine(
                                &own.shared.combiner,
                                &own.places(),
                                b.load_tuple(partials, std::slice::from_ref(&block)),
                            )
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
