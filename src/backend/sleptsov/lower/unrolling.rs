//! Decides which loops are unrolled. A cell with a constant subscript is a place, which one firing reads; any other
//! takes a dozen steps through its bank. So short loops over cells are unrolled, and loops that only compute are not.

use super::*;
use crate::apt::visit::{EachExpr, EachPlace, Uses, Visitor as _, each_stmt};

/// The most nodes of the APT that one loop may become.
const MOST_NODES: i128 = 4000;
/// No loop is unrolled in a net that has this many operations already.
const LARGE_NET: usize = 40_000;
/// What a node counts as if it brings branches of its own.
const BRANCHING_NODE: i128 = 4;

impl Lowerer<'_> {
    /// For the first of `axes`.
    pub(super) fn should_unroll(&self, axes: &[Axis], bounds: &[[Sum; 2]], body: &Block) -> bool {
        let rounds = |[start, end]: &[Sum; 2]| Some((end.as_constant()? - start.as_constant()?).max(0));
        match rounds(&bounds[0]) {
            None => false,
            Some(..=1) => true,
            Some(_) if self.builder.size > LARGE_NET => false,
            Some(_) => {
                let mut own = Uses::of(body).declared;
                own.extend(axes.iter().map(|axis| axis.index));
                let nodes = bounds.iter().filter_map(rounds).fold(self.nodes(body).max(1), i128::saturating_mul);
                nodes <= MOST_NODES && self.reaches_cells(body, &|data| own.contains(&data))
            }
        }
    }

    /// A guess at a bound of an inner loop.
    fn constant(&self, expr: &Expr) -> Option<i128> {
        match (&expr.kind, expr.operands()) {
            (ExprKind::Const(_), _) => expr.as_integer().map(i128::from),
            (ExprKind::Cast(_) | ExprKind::Narrow(_) | ExprKind::Check(..), [inner, ..]) => self.constant(inner),
            (ExprKind::Binary(BinaryOp::Add, _), [left, right]) => Some(self.constant(left)? + self.constant(right)?),
            (ExprKind::Binary(BinaryOp::Sub, _), [left, right]) => Some(self.constant(left)? - self.constant(right)?),
            (&ExprKind::Extent(array, dimension), _) => match self.values.get(&array)? {
                Value::Array(view) => view.extents[dimension].as_constant(),
                _ => None,
            },
            _ => match self.values.get(&expr.as_variable()?)? {
                Value::Number(number) => number.as_constant(),
                _ => None,
            },
        }
    }

    /// The size of a block with its inner loops unrolled. Output and loops without a count outweigh what that saves.
    fn nodes(&self, block: &Block) -> i128 {
        let inner = |stmt: &Stmt| stmt.blocks().into_iter().map(|block| self.nodes(block)).sum::<i128>();
        let nodes = |stmt: &Stmt| match &stmt.kind {
            StmtKind::Print { .. } | StmtKind::WhileLoop { .. } | StmtKind::ForLoop { .. } => MOST_NODES,
            StmtKind::Nest(nest) => {
                let rounds = |axis: &Axis| Some((self.constant(&axis.end)? - self.constant(&axis.start)?).max(1));
                nest.axes.iter().filter_map(rounds).fold(inner(stmt), i128::saturating_mul)
            }
            StmtKind::Branch(cases) => inner(stmt) + 2 * BRANCHING_NODE * cases.len() as i128,
            StmtKind::Inlined(_) => inner(stmt),
            _ => own_nodes(stmt) + self.written_out(stmt).map_or(0, |body| self.nodes(body)),
        };
        block.iter().map(|stmt| nodes(stmt).min(MOST_NODES)).sum()
    }

    fn written_out(&self, stmt: &Stmt) -> Option<&Block> {
        stmt.callee().filter(|&callee| self.should_inline(callee)).map(|callee| &self.program[callee].body)
    }

    /// Whether some cell has an address that varies now, and would be constant. `is_own` tells what the loop declares.
    fn reaches_cells(&self, body: &Block, is_own: &impl Fn(DataId) -> bool) -> bool {
        let is_fixed = |data: DataId| match self.values.get(&data) {
            _ if is_own(data) => self.program.data[data].is_array() || !self.assigned.contains(&data),
            Some(Value::Number(number)) => number.as_constant().is_some(),
            Some(Value::Array(view)) => self.places_of(view).is_some(),
            _ => false,
        };
        let varies = |subscript: &Expr| subscript.reads(&|data| self.program.data[data].is_array() || !is_fixed(data));
        let mut found = false;
        EachPlace(|Place { data, subscripts }: &Place, _| {
            found |= subscripts.iter().any(|subscript| subscript.reads(is_own))
                && is_fixed(*data)
                && !subscripts.iter().any(varies)
        })
        .block(body);
        each_stmt(body, &mut |stmt| {
            let takes_array =
                |callee| self.program[callee].parameters.iter().any(|&it| self.program.data[it].is_array());
            found |= self.written_out(stmt).is_some() && stmt.callee().is_some_and(takes_array);
        });
        found
    }
}

fn own_nodes(stmt: &Stmt) -> i128 {
    let mut nodes = 1;
    EachExpr(|expr: &Expr| {
        nodes += match expr.kind {
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, _) => 1,
            ExprKind::Binary(..) | ExprKind::Select(_) | ExprKind::Unary(UnaryOp::Abs, _) => BRANCHING_NODE,
            ExprKind::Const(_) | ExprKind::Cast(_) | ExprKind::Narrow(_) => 0,
            _ => 1,
        }
    })
    .stmt(stmt);
    nodes
}
