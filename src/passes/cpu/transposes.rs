//! Tiles a pattern that goes along the rows of one array and down the columns of another, so that it uses each cache
//! line in full while it has it.

use crate::analysis::{Stride, Strides, cell_accesses};
use crate::apt::visit::Uses;
use crate::apt::*;
use crate::passes::Unit;
use crate::passes::builder::{Builder, known_width, range_of};

/// Along the axis of the columns' cache lines, and along the last.
const TILE: [i64; 2] = [32, 64];

pub fn run(block: &mut Block, unit: &mut Unit) {
    for stmt in block {
        match stmt.as_nest() {
            Some(nest) if nest.plan.is_some() => {}
            Some(nest) if nest.is_parallel() => {
                if let Some(axis) = crossed_axis(nest, unit.data) {
                    unit.remark(nest, format!("tiled by {}, since it transposes", show_size(&TILE)));
                    *stmt = tiled(nest, axis, &mut Builder { data: unit.data, span: stmt.span });
                }
            }
            _ if matches!(stmt.kind, StmtKind::Sweep(_)) => {}
            _ => stmt.blocks_mut().into_iter().for_each(|inner| run(inner, unit)),
        }
    }
}

/// An earlier axis along which an access stays in its cache line, although it leaves it along the last.
fn crossed_axis(nest: &Nest, data: &DataTable) -> Option<usize> {
    let (last, others) = nest.axes.split_last()?;
    let is_long = |axis: &Axis| known_width(axis).is_none_or(|width| width > TILE[1]);
    if nest.order != Order::Independent || others.is_empty() || nest.body.iter().any(|stmt| stmt.any(&Stmt::repeats)) {
        return None;
    }
    let (inside, along) = (Uses::of_iteration(nest), Strides::along(last.index, &nest.body, data));
    let is_fixed = |axis: &Axis| inside.has_fixed_bounds(axis);
    let mut accesses = cell_accesses(&nest.body);
    accesses.retain(|(place, _)| along.of(place) == Stride::Far);
    let is_crossed = |axis: &Axis| {
        let strides = Strides::along(axis.index, &nest.body, data);
        is_long(axis) && accesses.iter().any(|(place, _)| strides.of(place) == Stride::Near)
    };
    others.iter().rposition(is_crossed).filter(|_| is_long(last) && nest.axes.iter().all(is_fixed))
}

fn tiled(nest: &Nest, crossed: usize, builder: &mut Builder) -> Stmt {
    let (mut outer, mut inner, mut body) = (nest.axes.clone(), Vec::new(), Vec::new());
    for (position, size) in [crossed, nest.axes.len() - 1].into_iter().zip(TILE) {
        let (tiles, [start, end]) = builder.pieces("tile", &range_of(&outer[position]), builder.long(size), &mut body);
        inner.push(Axis { index: std::mem::replace(&mut outer[position], tiles).index, start, end });
    }
    body.push(Stmt::nest(Nest::new(inner, nest.body.clone(), Order::Independent, Vec::new()), builder.span));
    let plan = Some(Plan { split: TILE.to_vec(), ..Plan::default() });
    Stmt::nest(Nest { plan, ..Nest::new(outer, body, Order::Independent, nest.origins.clone()) }, builder.span)
}
