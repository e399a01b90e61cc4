//! A pattern that goes along the rows of one array and down the columns of another. A block reads a tile of the second
//! along its rows into shared memory, so that all accesses to device memory coalesce.

use super::builder::*;
use super::flat::Worker;
use super::planner;
use super::unroll::weight;
use crate::analysis::{Stride, Strides, cell_accesses};
use crate::apt::visit::{Access, MapExpr, Rewriter, Uses};
use crate::apt::*;
use crate::passes::contractions::check_subscripts;

impl Builder<'_, '_> {
    pub fn as_transpose(&mut self, nest: &Nest) -> Option<Block> {
        let (last, others) = nest.axes.split_last().filter(|_| weight(&nest.body).is_some() && !nest.combines())?;
        let (nest, data) = (&Nest { body: with_names_resolved(&nest.body), ..nest.clone() }, &*self.unit.data);
        let (body, along) = (Uses::of(&nest.body), Strides::along(last.index, &nest.body, data));
        let is_known = |subscript: &Expr| body.is_invariant(&without_checks(subscript.clone()));
        let mut loads = cell_accesses(&nest.body);
        loads.retain(|(place, access)| {
            *access == Access::Read
                && along.of(place) == Stride::Far
                && !body.written.contains(&place.data)
                && place.subscripts.iter().all(is_known)
        });
        let crossing = |axis: &Axis| {
            let strides = Strides::along(axis.index, &nest.body, data);
            Vec::from_iter(
                loads.iter().filter(|(place, _)| strides.of(place) == Stride::Near).map(|(place, _)| place.clone()),
            )
        };
        let (crossed, staged) = others.iter().map(crossing).enumerate().rfind(|(_, staged)| !staged.is_empty())?;
        let bytes = staged.iter().map(|place| data[place.data].element.size() as i64).sum();
        let plan = planner::transpose(bytes, &self.unit.gpu())?;
        let are_long = [&others[crossed], last].map(|axis| up_to(self.long(WARP / 2), axis.width()));
        let tiled = |b: &mut Self| b.transpose(nest, crossed, &staged, &plan);
        Some(self.choose_form(self.all(are_long), tiled, |b| b.flat(nest, Worker::Thread)))
    }

    fn transpose(&mut self, nest: &Nest, crossed: usize, staged: &[Place], plan: &Plan) -> Block {
        let (mut out, side, last) = (Vec::new(), plan.split[0], nest.axes.len() - 1);
        self.remark(format!("on the device, transposing tiles of {} in shared memory", show_size(&plan.split)));
        let sizes = Vec::from_iter((0..=last).map(|axis| if axis == crossed || axis == last { side } else { 1 }));
        let pieces = nest.axes.iter().zip(&sizes).map(|(axis, &size)| axis.width().pieces(size)).collect();
        let (tiles, square) = (self.number_box(pieces, &mut out), self.number_fixed(&plan.split));
        let launch = self.launch(tiles.count.clone(), THREADS, |b, tile| {
            let mut body = Vec::new();
            let tile = b.coordinates(&tiles, tile, &mut body);
            let corner = |axis: usize| nest.axes[axis].start.clone() + tile[axis].clone() * sizes[axis];
            let corner: Vec<_> = (0..=last).map(|axis| b.bind("corner", corner(axis), &mut body)).collect();
            // The spare column puts the cells of a column into different banks.
            let declare = |place: &Place| {
                b.array("tile", b.unit.data[place.data].element, vec![b.long(side), b.long(side + 1)], None, &mut body)
            };
            let copies: Vec<_> = staged.iter().map(declare).collect();
            let each_point = |b: &mut Self, is_crosswise: bool, work: &dyn Fn(&mut Self, [Expr; 2]) -> Block| {
                b.among(Team::Thread, square.count.clone(), |b, number| {
                    let (mut out, mut point) = (Vec::new(), corner.clone());
                    let own = b.coordinates(&square, number, &mut out);
                    let [down, across] = if is_crosswise { [1, 0] } else { [0, 1] }.map(|axis| own[axis].clone());
                    point[crossed] = corner[crossed].clone() + down.clone();
                    point[last] = corner[last].clone() + across.clone();
                    let is_inside = [crossed, last].map(|axis| below(point[axis].clone(), nest.axes[axis].end.clone()));
                    let body = work(b, [across, down]);
                    out.push(only_if(b.all(is_inside), b.point(&Nest { body, ..nest.clone() }, point)));
                    out
                })
            };
            body.push(each_point(b, true, &|b, cell| {
                let mut stores = Vec::new();
                for (place, copy) in staged.iter().zip(&copies) {
                    let mut load = b.load(place.clone());
                    check_subscripts(&mut load, b.unit.data);
                    let value = b.value_or_zero(None, load, &mut stores);
                    stores.push(Stmt::assign(copy.clone().at(cell.clone()), value));
                }
                stores
            }));
            body.push(each_point(b, false, &|b, cell| {
                let mut body = nest.body.clone();
                let from_tile = |load: Expr| match staged
                    .iter()
                    .position(|own| matches!(&load.kind, ExprKind::Load(place) if place == own))
                {
                    Some(number) => load.passes_checks().select(b.load(copies[number].clone().at(cell.clone())), load),
                    None => load,
                };
                MapExpr(from_tile).block(&mut body);
                body
            }));
            body
        });
        out.push(overwriting(planned(launch, plan), nest));
        out
    }
}

fn without_checks(mut expr: Expr) -> Expr {
    let is_subscript = |own: &Expr| matches!(own.kind, ExprKind::Check(Check::Index, _) | ExprKind::Guarded(_));
    MapExpr(|own: Expr| if is_subscript(&own) { own.unchecked().clone().cast(own.ty) } else { own }).expr(&mut expr);
    expr
}
