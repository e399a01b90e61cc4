//! What a block does with its tile.

use super::*;
use crate::passes::gpu::window::Windows;

pub struct Tile<'a> {
    pub tiling: &'a TimeTiles,
    /// For each field that is carried from period to period, where it is read from and where it goes.
    pub storage: &'a BTreeMap<DataId, [DataId; 2]>,
    /// The arrays that are read after the loop.
    pub later: &'a BTreeSet<DataId>,
    pub corner: Vec<Expr>,
    /// The first step of the launch, and the periods that are left from there.
    pub first: Expr,
    pub left: Expr,
}

/// The cells of a tile that one piece of work is for.
struct Part {
    bounds: Vec<[Expr; 2]>,
    /// How far they lie from the sides at least.
    margins: Vec<Expr>,
    /// In three dimensions, their plane of the tile.
    plane: Option<Expr>,
}

impl Builder<'_, '_> {
    pub(super) fn time_tile(&mut self, tile: &Tile) -> Block {
        let (tiling, mut out, mut windows) = (tile.tiling, Vec::new(), Windows::default());
        for &field in tiling.fields.keys() {
            match &tiling.rings {
                Some(rings) => {
                    windows.declare_ring(self, field, &tile.corner, &tiling.plan.split, rings.planes(field), &mut out)
                }
                None => windows.declare(self, field, &tile.corner, &tiling.plan.split, &mut out),
            }
        }
        match &tiling.rings {
            None => out.extend(self.take_steps(tile, &mut windows, None)),
            Some(rings) => {
                let lag = rings.fields.values().map(|ring| ring.finished).max().unwrap_or(0);
                let fronts = self.long(tiling.plan.split[0] - tiling.halo(0) + lag);
                out.extend(
                    self.repeat("front", fronts, |b, front| b.take_steps(tile, &mut windows, Some((rings, front)))),
                );
            }
        }
        out
    }

    /// For the whole tile, or for the planes behind a `front`.
    fn take_steps(&mut self, tile: &Tile, windows: &mut Windows, front: Option<(&Rings, Expr)>) -> Block {
        let (tiling, mut out) = (tile.tiling, Vec::new());
        let behind = |lag: &dyn Fn(&Rings) -> Expr| front.as_ref().map(|(rings, front)| front.clone() - lag(rings));
        let margins = |periods: Expr| Vec::from_iter(tiling.shrink.iter().map(|&shrink| periods.clone() * shrink));
        let whole = |b: &Self, field: DataId| -> Vec<_> {
            b.unit.data.extents(&field.into(), b.span).into_iter().map(|extent| [b.long(0), extent]).collect()
        };
        let bounds = |axes: &[Axis]| Vec::from_iter(axes.iter().map(|axis| [axis.start.clone(), axis.end.clone()]));
        // A launch of fewer periods starts further in, so that all end on the interior.
        let skipped = self.bind("skipped", (self.long(tiling.periods) - tile.left.clone()).at_least(0), &mut out);
        for (&field, renewed) in &tiling.fields {
            let plane = behind(&|rings| self.long(rings.fields[&field].front));
            let (part, source) = (
                Part { bounds: whole(self, field), margins: margins(skipped.clone()), plane },
                tile.storage.get(&field),
            );
            out.extend(self.in_part(tile, part, |b, cell| {
                let source = Place::from(source.map_or(field, |[own, _]| *own)).at(cell.clone());
                let is_needed = renewed.as_ref().map(|written| is_within(written, &cell).unary(UnaryOp::Not));
                vec![only_if(b.all(is_needed), vec![Stmt::assign(windows.cell(field, &cell), b.load(source))])]
            }));
        }
        let mut take_period = |b: &mut Self, period: Expr| {
            let (mut body, number) = (Vec::new(), period.clone() - skipped.clone());
            let mut margins = margins(period.clone());
            for (position, stage) in tiling.stages.iter().enumerate() {
                margins.iter_mut().enumerate().for_each(|(axis, margin)| *margin = margin.take() + stage.radius(axis));
                let time = b.bind(
                    "step",
                    tile.first.clone() + number.clone() * tiling.steps_in_period + stage.step,
                    &mut body,
                );
                let plane = behind(&|rings| period.clone() * rings.period + rings.lags[position]);
                body.extend(b.in_part(
                    tile,
                    Part { bounds: bounds(&stage.nest.axes), margins: margins.clone(), plane },
                    |b, cell| {
                        let mut body = b.point(&stage.nest, cell);
                        Substitution { values: [(tiling.time.index, time.clone())].into(), ..Substitution::default() }
                            .block(&mut body);
                        crate::passes::gpu::sharing::make_plain(&mut body, b.unit.data, |_| true);
                        windows.block(&mut body);
                        body
                    },
                ));
            }
            body
        };
        if front.is_some() {
            for period in 0..tiling.periods {
                out.push(only_if(up_to(skipped.clone(), self.long(period)), take_period(self, self.long(period))));
            }
        } else {
            let count = self.long(tiling.periods) - skipped.clone();
            out.extend(self.repeat("period", count, |b, number| take_period(b, number + skipped.clone())));
        }
        for (&field, renewed) in
            tiling.fields.iter().filter(|(field, renewed)| renewed.is_none() || tile.later.contains(field))
        {
            let plane = behind(&|rings| self.long(rings.fields[&field].finished));
            let bounds = renewed.as_ref().map_or(whole(self, field), |written| bounds(written));
            // No block loads the cells that are renewed, so the last launch can store them where they are.
            let target = Place::from(tile.storage.get(&field).map_or(field, |[_, spare]| *spare));
            let stores =
                self.in_part(tile, Part { bounds, margins: margins(self.long(tiling.periods)), plane }, |b, cell| {
                    vec![Stmt::assign(target.clone().at(cell.clone()), b.load(windows.cell(field, &cell)))]
                });
            out.push(only_if(
                self.all(renewed.is_some().then(|| up_to(tile.left.clone(), self.long(tiling.periods)))),
                stores,
            ));
        }
        out
    }

    /// Deals the cells of a part to the threads.
    fn in_part(
        &mut self,
        tile: &Tile,
        Part { bounds, margins, plane }: Part,
        mut body: impl FnMut(&mut Self, Vec<Expr>) -> Block,
    ) -> Block {
        let (mut out, mut limits, split) = (Vec::new(), Vec::new(), &tile.tiling.plan.split);
        for (axis, ([start, end], margin)) in bounds.into_iter().zip(margins).enumerate() {
            let low = (start - tile.corner[axis].clone()).max(margin.clone()).at_most(split[axis]);
            let high = (end - tile.corner[axis].clone()).min(self.long(split[axis]) - margin).at_least(0);
            limits.push([low, high].map(|limit| self.bind("limit", limit.narrow(Element::Int), &mut out)));
        }
        let is_within = |(at, [low, high]): (&Expr, &[Expr; 2])| {
            let at = at.clone().narrow(Element::Int);
            up_to(low.clone(), at.clone()).and(below(at, high.clone()))
        };
        let fixed = Vec::from_iter(plane);
        let cells = self.number_fixed(&split[fixed.len()..]);
        let mut at_cell = |b: &mut Self, number: Expr, is_in_plane: Expr| {
            let mut work = Vec::new();
            let own = b.coordinates(&cells, number, &mut work);
            let is_inside = b.all(own.iter().zip(&limits[fixed.len()..]).map(is_within).chain([is_in_plane]));
            let cell =
                fixed.iter().chain(&own).zip(&tile.corner).map(|(at, corner)| corner.clone() + at.clone()).collect();
            work.push(only_if(is_inside, body(b, cell)));
            work
        };
        let count: i64 = split[fixed.len()..].iter().product();
        let work = match fixed.is_empty() {
            true => self.among(Team::Thread, cells.count.clone(), |b, number| at_cell(b, number, b.all([]))),
            // A thread has the same few cells in each plane. Written out, their addresses are found only once.
            false => self.among(Team::Thread, self.long(THREADS), |b, thread| {
                let each = |first: i64| {
                    let is_in_plane =
                        b.all((first + THREADS > count).then(|| below(thread.clone(), b.long(count - first))));
                    at_cell(b, thread.clone() + first, is_in_plane)
                };
                (0..count).step_by(THREADS as usize).flat_map(each).collect()
            }),
        };
        out.push(only_if(self.all(fixed.iter().zip(&limits).map(is_within)), vec![work]));
        out
    }
}
