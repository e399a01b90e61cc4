//! Gives a thread several points, and puts all their loads first and all their stores last. The loads are then in
//! flight together, and LLVM merges neighbouring accesses into one of up to 16 bytes.

use super::builder::*;
use super::runs::Runs;
use crate::apt::visit::{self, EachExpr, MapExpr, Rewriter, Substitution, Touches, Uses, Visitor, replace_stmts};
use crate::apt::*;
use crate::passes::builder::known_width;

/// For bodies of up to so many nodes, a thread takes the planner's points divided by this.
const SHARES_BY_WEIGHT: [(usize, i64); 2] = [(80, 1), (240, 2)];
/// Of loops that are written out, in nodes.
const LARGEST_WRITTEN_OUT: i64 = 4000;
/// What an elementary function counts as.
const MATHS_WEIGHT: usize = 60;

pub struct Unrolling {
    /// For each thread, in a full tile.
    pub points: i64,
    pub runs: Runs,
}

impl Unrolling {
    pub const NONE: Self = Self { points: 1, runs: Runs::NONE };
}

/// Puts their iterations in the stead of the short loops and patterns in `body`.
pub fn write_out_short_loops(body: &mut Block, data: &mut DataTable) {
    replace_stmts(body, &mut |stmt, out| {
        let Some(nest) = stmt.as_nest().filter(|nest| !nest.body.iter().any(Stmt::jumps_out)) else {
            return out.push(stmt);
        };
        let (inside, size) = (Uses::of_stmt(&stmt), visit::size(&nest.body) as i64);
        let width = |axis: &Axis| known_width(axis).filter(|_| inside.has_fixed_bounds(axis)).map(|width| width.max(0));
        let widths = nest.axes.iter().map(width).collect::<Option<Vec<_>>>();
        let Some(widths) =
            widths.filter(|own| own.iter().fold(size + 1, |all, &own| all.saturating_mul(own)) <= LARGEST_WRITTEN_OUT)
        else {
            return out.push(stmt);
        };
        for number in 0..widths.iter().product() {
            let index = |(position, axis): (usize, &Axis)| {
                (
                    axis.index,
                    axis.start.clone() + number / widths[position + 1..].iter().product::<i64>() % widths[position],
                )
            };
            let values = nest.axes.iter().enumerate().map(index).collect();
            let mut round = Substitution { values, ..Substitution::renewing(data) }.copy_of(&nest.body);
            MapExpr(Expr::refold).block(&mut round);
            out.append(&mut round);
        }
    });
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
    pub fn unrolling(&mut self, nest: &Nest) -> Unrolling {
        let (weight, count) = (weight(&nest.body).unwrap_or(usize::MAX), nest.points().as_integer());
        let choices = SHARES_BY_WEIGHT.into_iter().filter(|&(most, _)| weight <= most);
        let mut choices = choices.map(|(_, share)| self.unit.gpu().points / share);
        match choices.find(|&points| points > 1 && count.is_none_or(|count| count >= 2 * points * THREADS)) {
            Some(points) => Unrolling { points, runs: self.runs(nest, points) },
            None => Unrolling::NONE,
        }
    }

    /// The `bodies` of independent points, one after another.
    pub fn stores_last(&mut self, bodies: Vec<Block>, loads_first: bool) -> Block {
        let (mut loads, mut work, mut stores) = (Vec::new(), Vec::new(), Vec::new());
        for body in bodies {
            let (uses, mut written) = (Uses::of(&body), Vec::new());
            for (position, mut stmt) in body.iter().cloned().enumerate() {
                let own = Uses::of_stmt(&stmt).written;
                if loads_first && stmt.blocks().is_empty() {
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
    let is_fixed = |subscript: &Expr| match &subscript.kind {
        ExprKind::Alignment(Alignment::Known(_), subscript) => uses.is_invariant(subscript),
        _ => uses.is_invariant(subscript),
    };
    !place.subscripts.is_empty() && place.subscripts.iter().all(is_fixed)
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
