//! Decides which loops are unrolled. A cell with a constant subscript is a place, which one firing reads; any other
//! takes a dozen steps through its bank. So loops over cells are unrolled, and loops that only compute are not.
//!
//! The way to a cell takes about as many transitions as a short body does. A loop that passes once over an array is
//! therefore unrolled even if it is long: the net grows with its arrays either way.

use std::collections::BTreeSet;

use super::*;
use crate::apt::visit::{EachExpr, EachPlace, Uses, Visitor as _, each_stmt};

/// The nodes of the APT that any loop over cells may become, and the cells that any fill or copy may be written out
/// for. The first holds only until the net is large, with this many operations.
const FEW_NODES: i128 = 4000;
const FEW_CELLS: usize = 256;
const LARGE_NET: usize = 40_000;
/// The nodes that a longer loop may become for each cell of its array. With more, the way to the cell matters little.
const NODES_PER_CELL: i128 = 64;
/// The operations that long loops may add in all, for each place of an array, and at most.
const OPERATIONS_PER_PLACE: i128 = 64;
const HUGE_NET: i128 = 1 << 19;
/// What a node counts as if it brings branches of its own, and a statement that rules unrolling out.
const BRANCHING_NODE: i128 = 4;
const FORBIDDING: i128 = 1 << 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unrolling {
    Generous,
    /// Only short loops.
    Modest,
}

impl Lowerer<'_> {
    /// For the first of `axes`.
    pub(super) fn should_unroll(&self, axes: &[Axis], bounds: &[[Sum; 2]], body: &Block) -> bool {
        let rounds = |[start, end]: &[Sum; 2]| Some((end.as_constant()? - start.as_constant()?).max(0));
        match rounds(&bounds[0]) {
            None => false,
            Some(..=1) => true,
            Some(_) => {
                let nodes = bounds.iter().filter_map(rounds).fold(self.nodes(body).max(1), i128::saturating_mul);
                let mut own = Uses::of(body).declared;
                own.extend(axes.iter().map(|axis| axis.index));
                if nodes <= FEW_NODES && self.builder.size <= LARGE_NET {
                    return self.reached_cells(body, &own, &own).is_some();
                }
                // To unroll a loop around one that passes over the array would gain nothing.
                let mut moving = own.clone();
                let mut inner = |nest: &Nest| nest.axes.iter().for_each(|axis| _ = moving.remove(&axis.index));
                each_stmt(body, &mut |stmt| stmt.as_nest().into_iter().for_each(&mut inner));
                self.has_room_for(nodes)
                    && self.reached_cells(body, &own, &moving).is_some_and(|cells| nodes <= NODES_PER_CELL * cells)
            }
        }
    }

    /// For a fill or a copy.
    pub(super) fn should_unroll_cells(&self, cells: usize) -> bool {
        cells <= FEW_CELLS || self.has_room_for(4 * cells as i128)
    }

    fn has_room_for(&self, nodes: i128) -> bool {
        let room = LARGE_NET as i128 + OPERATIONS_PER_PLACE * i128::from(self.memory.places);
        self.unrolling == Unrolling::Generous && nodes <= room.min(HUGE_NET) - self.builder.size as i128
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
            StmtKind::Print { .. } | StmtKind::WhileLoop { .. } | StmtKind::ForLoop { .. } => FORBIDDING,
            StmtKind::Nest(nest) => {
                let rounds = |axis: &Axis| Some((self.constant(&axis.end)? - self.constant(&axis.start)?).max(1));
                nest.axes.iter().filter_map(rounds).fold(inner(stmt), i128::saturating_mul)
            }
            StmtKind::Branch(cases) => inner(stmt) + 2 * BRANCHING_NODE * cases.len() as i128,
            StmtKind::Inlined(_) => inner(stmt),
            _ => own_nodes(stmt) + self.written_out(stmt).map_or(0, |body| self.nodes(body)),
        };
        block.iter().map(|stmt| nodes(stmt).min(FORBIDDING)).sum()
    }

    fn written_out(&self, stmt: &Stmt) -> Option<&Block> {
        stmt.callee().filter(|&callee| self.should_inline(callee)).map(|callee| &self.program[callee].body)
    }

    /// If some cell has an address that varies with what is `moving` and would be constant, the cells of the largest such
    /// array. `own` is what the loop declares.
    fn reached_cells(&self, body: &Block, own: &BTreeSet<DataId>, moving: &BTreeSet<DataId>) -> Option<i128> {
        let is_own = |data| own.contains(&data);
        let is_fixed = |data: DataId| match self.values.get(&data) {
            _ if is_own(data) => self.program.data[data].is_array() || !self.assigned.contains(&data),
            Some(Value::Number(number)) => number.as_constant().is_some(),
            Some(Value::Array(view)) => self.places_of(view).is_some(),
            _ => false,
        };
        let varies = |subscript: &Expr| subscript.reads(&|data| self.program.data[data].is_array() || !is_fixed(data));
        let cells = |data: &DataId| match self.values.get(data) {
            Some(Value::Array(view)) if !is_own(*data) => {
                view.extents.iter().map(|extent| extent.constant).fold(1, i128::saturating_mul)
            }
            _ => 0,
        };
        let mut found = None;
        EachPlace(|Place { data, subscripts }: &Place, _| {
            let moves = subscripts.iter().any(|subscript| subscript.reads(&|data| moving.contains(&data)));
            found = found.max((moves && is_fixed(*data) && !subscripts.iter().any(varies)).then(|| cells(data)));
        })
        .block(body);
        each_stmt(body, &mut |stmt| {
            let takes_array =
                |callee| self.program[callee].parameters.iter().any(|&it| self.program.data[it].is_array());
            found =
                found.max((self.written_out(stmt).is_some() && stmt.callee().is_some_and(takes_array)).then_some(0));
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
