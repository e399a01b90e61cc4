//! Gives a thread several points, and puts all their loads first and all their stores last. The loads are then in
//! flight together, and LLVM merges neighbouring accesses into one of up to 16 bytes.

use super::builder::*;
use crate::analysis::{Footprint, Reference};
use crate::apt::visit::{self, EachExpr, Rewriter, Touches, Uses, Visitor};
use crate::apt::*;

/// For bodies of up to so many nodes, so many points.
const POINTS_BY_WEIGHT: [(usize, i64); 2] = [(80, 8), (240, 4)];
/// What an elementary function counts as.
const MATHS_WEIGHT: usize = 60;

#[derive(Clone, Copy)]
pub struct Unrolling {
    /// For each thread, in a full tile.
    pub points: i64,
    /// So many of them are neighbours.
    pub run: i64,
}

impl Unrolling {
    pub const NONE: Self = Self { points: 1, run: 1 };
}

/// The size of a body that has no loop, call or array of its own.
pub fn weight(body: &Block) -> Option<usize> {
    let is_plain = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Declare { init, .. } => matches!(init, Init::Scalar(_)),
        _ => !stmt.repeats() && !matches!(stmt.kind, StmtKind::Call(_) | StmtKind::Copy { .. }),
    };
    let mut weight = visit::size(body);
    EachExpr(|expr: &Expr| weight += MATHS_WEIGHT * usize::from(expr.is_costly_function())).block(body);
    (!body.iter().any(|stmt| stmt.any(&|stmt| !is_plain(stmt)))).then_some(weight)
}

impl Builder<'_, '_> {
    pub fn unrolling(&self, nest: &Nest, count: &Expr) -> Unrolling {
        let weight = weight(&nest.body).unwrap_or(usize::MAX);
        let fills_tiles = |points: i64| count.as_integer().is_none_or(|count| count >= 2 * points * THREADS);
        let suits = |&&(most, points): &&(usize, i64)| weight <= most && fills_tiles(points);
        let Some(&(_, points)) = POINTS_BY_WEIGHT.iter().find(suits) else { return Unrolling::NONE };
        let (footprint, last, data) = (Footprint::of(nest), nest.axes.len() - 1, &*self.unit.data);
        let moves = |own: &&Reference| own.subscripts.iter().flatten().any(|subscript| subscript.factors[last] != 0);
        let streams: Vec<_> = footprint.references.iter().filter(moves).collect();
        let narrowest = streams.iter().map(|own| data[own.data].element.size() as i64).min();
        let run = narrowest.map_or(1, |size| (self.unit.gpu().access_bytes / size).min(points));
        let divides = |number: Option<i64>| number.is_some_and(|number| number % run == 0);
        // A parameter may be a row of another array, and so start anywhere.
        let is_aligned = |own: &&Reference| {
            let (shape, offset) =
                (&data[own.data].shape, own.subscripts.last().and_then(|own| own.as_ref()?.offset_along(last)));
            divides(offset.zip(nest.axes[last].start.as_integer()).map(|(offset, start)| offset + start))
                && own.subscripts.len() == shape.len()
                && (shape.len() == 1 || divides(shape[shape.len() - 1]))
                && !self.unit.function.parameters.contains(&own.data)
        };
        let runs_stay_in_rows = last == 0 || divides(nest.axes[last].width().as_integer());
        Unrolling { points, run: if runs_stay_in_rows && streams.iter().all(is_aligned) { run } else { 1 } }
    }

    /// The body of the independent `nest` for each of `points`.
    pub fn loads_first(&mut self, nest: &Nest, points: Vec<Vec<Expr>>) -> Block {
        let (mut loads, mut work, mut stores) = (Vec::new(), Vec::new(), Vec::new());
        for indices in points {
            let body = self.point(nest, indices);
            let (uses, mut written) = (Uses::of(&body), Vec::new());
            for (position, mut stmt) in body.iter().cloned().enumerate() {
                let own = Uses::of_stmt(&stmt).written;
                if stmt.blocks().is_empty() {
                    EarlyLoads { data: self.unit.data, uses: &uses, written: &written, loads: &mut loads }
                        .stmt(&mut stmt);
                }
                written.extend(own);
                match stmt.kind {
                    StmtKind::Assign { place, value }
                        if is_fixed_cell(&place, &uses)
                            && Touches::of(&body[position + 1..]).count(place.data) == 0 =>
                    {
                        stores.push(Stmt::assign(place, self.bind("result", value, &mut work)));
                    }
                    _ => work.push(stmt),
                }
            }
        }
        [loads, work, stores].concat()
    }
}

/// Whether `place` is a cell whose address is known before the body runs.
fn is_fixed_cell(place: &Place, uses: &Uses) -> bool {
    !place.subscripts.is_empty() && place.subscripts.iter().all(|subscript| uses.is_invariant(subscript))
}

/// Moves out the loads that a statement is sure to make, of cells that its point has not yet `written`.
struct EarlyLoads<'a> {
    data: &'a mut DataTable,
    uses: &'a Uses,
    written: &'a [DataId],
    loads: &'a mut Block,
}

impl Rewriter for EarlyLoads<'_> {
    fn expr(&mut self, expr: &mut Expr) {
        match &mut expr.kind {
            ExprKind::Load(place) if is_fixed_cell(place, self.uses) && !self.written.contains(&place.data) => {
                *expr = self.data.bind("loaded", expr.take(), self.loads);
            }
            ExprKind::Select(operands) => self.expr(&mut operands[0]),
            _ => self.walk_expr(expr),
        }
    }
}
