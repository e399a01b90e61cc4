//! Estimates, in cycles, what an iteration costs in vector lanes and what it costs alone, to choose which of several
//! nested loops is vectorised. Only the ratios matter.

use std::collections::{HashMap, HashSet};

use crate::analysis::Facts;
use crate::apt::visit::{self, EachExpr, Visitor};
use crate::apt::*;

const SCALAR_OPERATION: f64 = 0.35;
const VECTOR_OPERATION: f64 = 0.5;
/// For each lane.
const GATHER: f64 = 0.9;
const SCATTER: f64 = 2.0;
/// In a long inner loop each lane writes a row of its own, which is more streams than the prefetcher follows.
const SCATTER_TO_ROWS: f64 = 5.0;
const LONG_ROW: f64 = 64.0;
/// Where the data says how long each lane's loop is, all wait for the longest, and each access tests its mask.
const RAGGED: f64 = 4.0;
/// A sum of reals in order waits for each addition, and a recurrence for each division too.
const CHAINED_SUM: f64 = 3.0;
const DIVISION: f64 = 13.0;
const ELEMENTARY_FUNCTION: f64 = 25.0;
/// LLVM steps a subscript from round to round, which leaves these operations: the step and the check.
const STEPPED_SUBSCRIPT: f64 = 2.0;
/// Setting up masks, and merging the lanes of each accumulator.
const VECTOR_ENTRY: f64 = 6.0;
const MERGE: f64 = 14.0;
/// The largest local array of which each lane gets its own.
const LANE_ARRAY_BYTES: i64 = 1024;

#[derive(Clone, Copy)]
pub struct Model<'a> {
    pub data: &'a DataTable,
    pub vector_bytes: u32,
    /// What a width that only the run knows is taken to be.
    pub unknown_width: i64,
}

/// How a value differs from lane to lane.
#[derive(Clone, Copy, PartialEq)]
enum Spread {
    Stride(i128),
    Irregular,
}

const UNIFORM: Spread = Spread::Stride(0);

impl Model<'_> {
    /// Why the nest cannot run in vector lanes, if so.
    pub fn obstacle(&self, nest: &Nest) -> Option<&'static str> {
        // Each takes LLVM some milliseconds under a mask.
        const MOST_BRANCHES: usize = 500;
        let (mut found, mut branches) = (None, 0);
        visit::each_stmt(&nest.body, &mut |stmt| {
            found = found.or(match &stmt.kind {
                StmtKind::Call(_) => Some("it calls a function that is recursive or too large to inline"),
                StmtKind::Copy { .. } | StmtKind::Swap(..) | StmtKind::Sweep(_) => Some("it works on whole arrays"),
                StmtKind::Declare { data, init } if self.data[*data].is_array() => {
                    let is_small = self.data[*data].bytes().is_some_and(|bytes| bytes <= LANE_ARRAY_BYTES);
                    (!is_small || matches!(init, Init::Array { fill: Some(_), .. }))
                        .then_some("each iteration has a large array")
                }
                _ => None,
            });
            branches += stmt.blocks().len();
        });
        visit::Visitor::block(&mut visit::EachExpr(|expr: &Expr| branches += usize::from(expr.is_check())), &nest.body);
        found.or((branches > MOST_BRANCHES).then_some("it has too many branches and checks to compile as vectors"))
    }

    fn width(&self, axis: &Axis) -> f64 {
        let is_clipped = |bound: &Expr| matches!(bound.kind, ExprKind::Binary(BinaryOp::Min | BinaryOp::Max, _));
        let typical = || match is_clipped(&axis.start) || is_clipped(&axis.end) {
            // A strip at a border is thin, whatever the sizes are.
            true => Facts::unguarded().range(&axis.width()).1.min(self.unknown_width.into()) as i64,
            false => self.unknown_width,
        };
        Linear::difference(&axis.end, &axis.start).unwrap_or_else(typical).max(1) as f64
    }

    fn points(&self, axes: &[Axis]) -> f64 {
        axes.iter().map(|axis| self.width(axis)).product()
    }

    pub fn prefers_lanes(&self, nest: &Nest) -> bool {
        self.obstacle(nest).is_none() && self.in_lanes(nest) < self.alone(nest)
    }

    /// The whole nest, with its last axis in lanes.
    fn in_lanes(&self, nest: &Nest) -> f64 {
        let (last, outer) = nest.axes.split_last().expect("a nest has an axis");
        let lanes = f64::from(lanes_in_register(nest, self.vector_bytes));
        let spreads = HashMap::from([(last.index, Spread::Stride(1))]);
        let mut walk = LaneWalk {
            model: *self,
            lanes,
            spreads,
            assigned: visit::assigned(&nest.body),
            own: HashSet::new(),
            rounds: 1.0,
            cost: 1.0,
        };
        walk.block(&nest.body);
        let merges = visit::Uses::of(&nest.body).written.iter().filter(|&&data| !self.data[data].is_array()).count();
        self.points(outer) * (VECTOR_ENTRY + (self.width(last) / lanes).ceil() * walk.cost) + MERGE * merges as f64
    }

    /// The whole nest one iteration at a time, with the best choices for the nests inside.
    fn alone(&self, nest: &Nest) -> f64 {
        self.points(&nest.axes) * (1.0 + self.block_alone(&nest.body))
    }

    fn block_alone(&self, block: &Block) -> f64 {
        let cost = |stmt: &Stmt| match &stmt.kind {
            StmtKind::Nest(nest) if nest.is_parallel() && self.obstacle(nest).is_none() => {
                self.alone(nest).min(self.in_lanes(nest))
            }
            StmtKind::Nest(nest) if nest.is_parallel() => self.alone(nest),
            StmtKind::Nest(nest) => self.alone(nest).max(self.points(&nest.axes) * recurrence_latency(nest)),
            _ if stmt.blocks().is_empty() => {
                let mut walk = ScalarWalk { operations: 1.0 };
                walk.stmt(stmt);
                let is_chained =
                    crate::analysis::as_combine(stmt).is_some_and(|combine| combine.values[0].ty.is_real());
                (walk.operations * SCALAR_OPERATION).max(if is_chained { CHAINED_SUM } else { 0.0 })
            }
            _ => {
                let rounds = if stmt.repeats() { self.unknown_width as f64 } else { 1.0 };
                rounds * (1.0 + stmt.blocks().into_iter().map(|inner| self.block_alone(inner)).sum::<f64>())
            }
        };
        block.iter().map(cost).sum()
    }
}

/// How long a round of a loop waits for the one before it: the longest chain of operations on reals that starts from
/// something which the loop writes.
fn recurrence_latency(nest: &Nest) -> f64 {
    fn latency(expr: &Expr, ready: &HashMap<DataId, f64>) -> Option<f64> {
        let own = match &expr.kind {
            ExprKind::Load(place) => return ready.get(&place.data).copied(),
            ExprKind::Binary(BinaryOp::Div, _) => DIVISION,
            _ if expr.ty.is_real() => CHAINED_SUM * weight(expr),
            _ => weight(expr),
        };
        expr.operands().iter().filter_map(|operand| latency(operand, ready)).reduce(f64::max).map(|last| last + own)
    }
    let mut ready: HashMap<_, _> = visit::Uses::of(&nest.body).written.into_iter().map(|own| (own, 0.0)).collect();
    let mut longest = 0.0;
    for stmt in &nest.body {
        match &stmt.kind {
            StmtKind::Declare { data, init: Init::Scalar(value) } => {
                ready.extend(latency(value, &ready).map(|own| (*data, own)))
            }
            StmtKind::Assign { value, .. } => longest = latency(value, &ready).unwrap_or(0.0).max(longest),
            _ => {}
        }
    }
    longest
}

/// How many lanes of the nest's widest type fill a register.
pub fn lanes_in_register(nest: &Nest, vector_bytes: u32) -> u32 {
    let mut widest = 4;
    EachExpr(|expr: &Expr| {
        let is_data = expr.ty.is_real() || matches!(&expr.kind, ExprKind::Load(place) if !place.subscripts.is_empty());
        widest = widest.max(if is_data { expr.ty.size() as u32 } else { 0 });
    })
    .block(&nest.body);
    vector_bytes / widest
}

fn weight(expr: &Expr) -> f64 {
    match &expr.kind {
        ExprKind::Const(_)
        | ExprKind::Extent(..)
        | ExprKind::IsOnGpu
        | ExprKind::Alignment(..)
        | ExprKind::Narrow(_)
        | ExprKind::Guarded(_) => 0.0,
        ExprKind::Load(place) if place.subscripts.is_empty() => 0.0,
        ExprKind::Maths(function, _) if !function.is_cheap() => ELEMENTARY_FUNCTION,
        _ => 1.0,
    }
}

/// Counts the operations of one iteration alone.
struct ScalarWalk {
    operations: f64,
}

impl Visitor for ScalarWalk {
    fn expr(&mut self, expr: &Expr) {
        self.operations += weight(expr);
        self.walk_expr(expr);
    }

    fn place(&mut self, place: &Place, _: visit::Access) {
        let reads_cell = |part: &Expr| matches!(&part.kind, ExprKind::Load(place) if !place.subscripts.is_empty());
        for subscript in &place.subscripts {
            let capped = self.operations + STEPPED_SUBSCRIPT;
            self.expr(subscript);
            if !subscript.any(&reads_cell) {
                self.operations = self.operations.min(capped);
            }
        }
    }
}

/// Adds up the cost of one vector of iterations.
struct LaneWalk<'a> {
    model: Model<'a>,
    lanes: f64,
    spreads: HashMap<DataId, Spread>,
    assigned: HashSet<DataId>,
    /// The arrays of which each lane has its own.
    own: HashSet<DataId>,
    rounds: f64,
    cost: f64,
}

impl LaneWalk<'_> {
    fn spread(&self, expr: &Expr) -> Spread {
        let of_variable = |atom: &Expr| atom.as_variable().and_then(|data| self.spreads.get(&data)).copied();
        let varies = |part: &Expr| match &part.kind {
            ExprKind::Load(place) if self.own.contains(&place.data) => true,
            _ => of_variable(part).is_some_and(|spread| spread != UNIFORM),
        };
        let form = Linear::expanding(expr, &|atom| atom.is_pinned().then(|| Linear::of(&atom.operands()[0])));
        form.terms.iter().fold(UNIFORM, |sum, (atom, factor)| match (sum, of_variable(atom)) {
            (Spread::Stride(sum), Some(Spread::Stride(stride))) => Spread::Stride(sum + stride * factor),
            _ if atom.any(&varies) => Spread::Irregular,
            _ => sum,
        })
    }

    /// The distance between the cells that neighbouring lanes touch.
    fn stride(&self, place: &Place) -> Spread {
        let dimensions = place.subscripts.iter().zip(&self.model.data[place.data].shape);
        dimensions.fold(UNIFORM, |outer, (subscript, extent)| match (outer, self.spread(subscript), extent) {
            (UNIFORM, own, _) => own,
            (Spread::Stride(outer), Spread::Stride(own), Some(extent)) => {
                Spread::Stride(outer.saturating_mul((*extent).into()).saturating_add(own))
            }
            _ => Spread::Irregular,
        })
    }
}

impl Visitor for LaneWalk<'_> {
    fn stmt(&mut self, stmt: &Stmt) {
        let outer = self.rounds;
        match &stmt.kind {
            StmtKind::Nest(nest) => {
                let is_ragged = |axis: &Axis| self.spread(&axis.width()) == Spread::Irregular;
                self.rounds *=
                    self.model.points(&nest.axes) * if nest.axes.iter().any(is_ragged) { RAGGED } else { 1.0 };
            }
            _ if stmt.repeats() => self.rounds *= self.model.unknown_width as f64,
            StmtKind::Declare { data, init: Init::Scalar(value) } => {
                self.spreads
                    .insert(*data, if self.assigned.contains(data) { Spread::Irregular } else { self.spread(value) });
            }
            StmtKind::Declare { data, .. } => _ = self.own.insert(*data),
            _ => {}
        }
        self.cost += self.rounds * VECTOR_OPERATION;
        self.walk_stmt(stmt);
        self.rounds = outer;
    }

    fn axis(&mut self, axis: &Axis) {
        let is_uniform = [&axis.start, &axis.end].into_iter().all(|bound| self.spread(bound) == UNIFORM);
        self.spreads.insert(axis.index, if is_uniform { UNIFORM } else { Spread::Irregular });
    }

    fn expr(&mut self, expr: &Expr) {
        self.cost += self.rounds * VECTOR_OPERATION * weight(expr);
        self.walk_expr(expr);
    }

    fn place(&mut self, place: &Place, access: visit::Access) {
        self.cost += self.rounds
            * match self.stride(place) {
                Spread::Stride(0)
                    if access != visit::Access::Read
                        && self.model.data[place.data].is_array()
                        && !self.own.contains(&place.data) =>
                {
                    self.lanes
                }
                Spread::Stride(0 | 1) => 0.0,
                Spread::Stride(stride @ (-1 | 2..=8)) => 2.0 * stride.abs() as f64,
                _ if access == visit::Access::Read => self.lanes * GATHER,
                _ if self.rounds >= LONG_ROW => self.lanes * SCATTER_TO_ROWS,
                _ => self.lanes * SCATTER,
            };
        self.walk_place(place, access);
    }
}
