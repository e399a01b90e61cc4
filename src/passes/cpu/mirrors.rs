//! A loop that fills a matrix while its reductions read it down the columns, as a dp over intervals or a factorisation
//! does, keeps a transposed copy up to date and reads that along the rows.

use std::collections::BTreeMap;

use crate::apt::visit::{MapExpr, Rewriter, Uses, Visitor, replace_stmts};
use crate::apt::*;
use crate::passes::Unit;

/// A loop of fewer rounds does not count as a level.
const FEWEST_ROUNDS: i64 = 32;
/// The copy costs two levels of loops, so the reads have to lie deeper.
const LEAST_DEPTH: usize = 3;

pub fn run(block: &mut Block, unit: &mut Unit) {
    for mut stmt in std::mem::take(block) {
        let is_loop = stmt.as_nest().is_some_and(|nest| nest.order == Order::Loop);
        if is_loop && !unit.effects.is_visible(&stmt) && !stmt.any(&Stmt::jumps_out) {
            let mut survey = Survey::default();
            survey.stmt(&stmt);
            let written = Uses::of_stmt(&stmt).written;
            for (array, Usage { columns, deepest_store }) in survey.arrays {
                let is_worthwhile = columns.iter().any(|&(_, depth)| depth > deepest_store);
                if is_worthwhile && written.contains(&array) && unit.data[array].shape.len() == 2 {
                    mirror(&mut stmt, array, &Vec::from_iter(columns.into_iter().map(|own| own.0)), unit, block);
                }
            }
        }
        if !stmt.is_parallel() {
            stmt.blocks_mut().into_iter().for_each(|inner| run(inner, unit));
        }
        block.push(stmt);
    }
}

#[derive(Default)]
struct Usage {
    /// The loads that go down a column, with the number of loops around each.
    columns: Vec<(Place, usize)>,
    /// The greatest value if something other than a store to a cell changes the array.
    deepest_store: usize,
}

#[derive(Default)]
struct Survey {
    /// The long loops around this point, each with whether it is parallel.
    around: Vec<(Axis, bool)>,
    arrays: BTreeMap<DataId, Usage>,
}

impl Survey {
    /// Whether each run of the innermost loop reads a new column, and the loop around it has no use for the rows.
    fn reads_column(&self, place: &Place) -> bool {
        let ([.., (outer, is_parallel), (inner, true)], [row, column]) = (&self.around[..], &place.subscripts[..])
        else {
            return false;
        };
        let follows = |value: &Expr, axis: &Axis| value.reads(&|data| data == axis.index);
        let step =
            Linear::of(row.unchecked()).terms.into_iter().find(|(atom, _)| atom.as_variable() == Some(inner.index));
        let is_skewed = [row, &inner.start, &inner.end].into_iter().any(|own| follows(own, outer));
        self.around.len() >= LEAST_DEPTH
            && step.is_some_and(|(_, step)| step.abs() == 1)
            && !follows(column, inner)
            && follows(column, outer)
            && (is_skewed || !is_parallel)
            // The copy has its subscripts in the other order, and so would have their faults.
            && !place.subscripts.iter().all(Expr::can_fault)
    }
}

impl Visitor for Survey {
    fn stmt(&mut self, stmt: &Stmt) {
        let depth = self.around.len();
        match &stmt.kind {
            StmtKind::Nest(nest) if nest.plan.is_none() => {
                nest.axes.iter().for_each(|axis| self.axis(axis));
                let is_long = |axis: &&Axis| axis.width().as_integer().is_none_or(|width| width >= FEWEST_ROUNDS);
                self.around.extend(nest.axes.iter().filter(is_long).map(|axis| (axis.clone(), nest.is_parallel())));
                self.block(&nest.body);
                self.around.truncate(depth);
            }
            StmtKind::Branch(_) | StmtKind::Inlined(_) => self.walk_stmt(stmt),
            StmtKind::Assign { place, .. } => {
                let usage = self.arrays.entry(place.data).or_default();
                usage.deepest_store = usage.deepest_store.max(depth);
                self.walk_stmt(stmt);
            }
            _ => {
                for array in Uses::of_stmt(stmt).written {
                    self.arrays.entry(array).or_default().deepest_store = usize::MAX;
                }
                if stmt.blocks().is_empty() {
                    self.walk_stmt(stmt);
                }
            }
        }
    }

    fn expr(&mut self, expr: &Expr) {
        if let ExprKind::Load(place) = &expr.kind
            && self.reads_column(place)
        {
            self.arrays.entry(place.data).or_default().columns.push((place.clone(), self.around.len()));
        }
        self.walk_expr(expr);
    }
}

/// Appends the copy to `out`.
fn mirror(stmt: &mut Stmt, array: DataId, columns: &[Place], unit: &mut Unit, out: &mut Block) {
    let (span, data) = (stmt.span, &mut *unit.data);
    let (name, extents) = (data[array].name.clone(), data.extents(&array.into(), span).into_iter().rev().collect());
    let copy = data.array(&format!("{name}_transposed"), data[array].element, extents, None, span, out);
    let transposed = |subscripts: &[Expr]| Place::from(copy).at(subscripts.iter().rev().cloned());
    let fill = data.each_cell(&copy.into(), Order::Independent, span, |data, cell| {
        let original = Place::from(array).at(cell.iter().rev().cloned());
        Stmt::assign(Place::from(copy).at(cell), data.load(original, span))
    });
    out.push(Stmt::nest(fill, span));
    let body = stmt.blocks_mut().remove(0);
    MapExpr(|expr: Expr| match &expr.kind {
        ExprKind::Load(place) if columns.contains(place) => data.load(transposed(&place.subscripts), expr.span),
        _ => expr,
    })
    .block(body);
    replace_stmts(body, &mut |mut stmt, out| {
        let mut twin = None;
        if let StmtKind::Assign { place, value } = &mut stmt.kind
            && place.data == array
        {
            // Each part is evaluated once, and in its turn.
            *value = data.bind(&name, value.take(), out);
            for subscript in place.subscripts.iter_mut().filter(|own| own.can_fault() || own.reads(&|own| own == array))
            {
                *subscript = data.bind("subscript", subscript.take(), out).guarded();
            }
            twin = Some(Stmt::assign(transposed(&place.subscripts), value.clone()));
        }
        out.extend([stmt].into_iter().chain(twin));
    });
    unit.remark_at(span, format!("keeps a transposed copy of `{name}`, to read its columns as rows"));
}
