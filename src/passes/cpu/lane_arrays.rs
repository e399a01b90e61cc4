//! Array expansion. Iterations that each run recurrences through large arrays of their own can still share a vector,
//! if those arrays are interleaved. The lanes then hide the latency of one another's steps.

use crate::apt::visit::{Access, Rewriter, Uses};
use crate::apt::*;
use crate::passes::builder::{Builder, range_of};

/// A nest over strips of `lanes` iterations, whose last statement is a nest without large arrays over one strip.
pub fn expand(nest: &Nest, lanes: i64, builder: &mut Builder) -> Option<Nest> {
    let (inside, (last, outer)) = (Uses::of_iteration(nest), nest.axes.split_last()?);
    let varies =
        |part: &Expr| matches!(part.kind, ExprKind::Load(_) | ExprKind::Extent(..)) && !inside.is_invariant(part);
    let (mut arrays, mut rest) = (Vec::new(), Vec::new());
    for stmt in &nest.body {
        // The declarations go to the front, which must not change which fault comes first.
        let may_move = !visit::can_fault(stmt) || !rest.iter().copied().any(visit::can_fault);
        match &stmt.kind {
            StmtKind::Declare { init: Init::Array { extents, fill: None }, .. }
                if may_move && !extents.iter().any(|extent| extent.any(&varies)) =>
            {
                arrays.push(stmt)
            }
            _ => rest.push(stmt),
        }
    }
    let has_recurrence = |stmt: &&Stmt| stmt.as_nest().is_some_and(|inner| !inner.is_parallel());
    if nest.order != Order::Independent
        || arrays.is_empty()
        || !rest.iter().any(has_recurrence)
        || !(inside.is_invariant(&last.start) && inside.is_invariant(&last.end))
    {
        return None;
    }
    let mut body = Vec::new();
    let (strips, strip) = builder.pieces("strip", &range_of(last), builder.long(lanes), &mut body);
    let mut interleave = Interleave { lane: builder.load(last.index) - strip[0].clone(), arrays: Vec::new() };
    for stmt in arrays {
        let StmtKind::Declare { data, init: Init::Array { extents, .. } } = &stmt.kind else { continue };
        let (name, element) = (builder.data[*data].name.clone(), builder.data[*data].element);
        let expanded = builder.array(&name, element, [extents.clone(), vec![builder.long(lanes)]].concat(), &mut body);
        interleave.arrays.push((*data, expanded.data));
    }
    let mut rest = rest.into_iter().cloned().collect();
    interleave.block(&mut rest);
    body.push(builder.independent(last.index, strip, rest));
    let plan = Some(Plan { split: vec![lanes], vectorise: lanes, ..Plan::default() });
    Some(Nest { axes: [outer, &[strips]].concat(), body, plan, ..nest.clone() })
}

struct Interleave {
    lane: Expr,
    /// Each array, and the one that holds it for all lanes.
    arrays: Vec<(DataId, DataId)>,
}

impl Rewriter for Interleave {
    fn place(&mut self, place: &mut Place, access: Access) {
        let is_expanded = self.arrays.iter().any(|&(own, _)| own == place.data);
        self.walk_place(place, access);
        place.subscripts.extend(is_expanded.then(|| self.lane.clone()));
    }

    fn data(&mut self, data: &mut DataId, _: Option<Access>) {
        *data = self.arrays.iter().find(|(own, _)| own == data).map_or(*data, |&(_, expanded)| expanded);
    }
}
