//! The arrays that each iteration declares for itself. Small ones are on its thread's stack or in its team's shared
//! memory, and each other one is a row of an array in device memory that has a row for every worker.

use super::builder::*;
use super::flat::Worker;
use crate::analysis::Facts;
use crate::apt::visit::{Access, EachPlace, MapExpr, Rewriter, Substitution, Uses, Visitor, each_stmt, replace_stmts};
use crate::apt::*;

/// The driver reserves a thread's stack for every thread that the device can hold.
pub const STACK_BYTES: i64 = 4 << 10;
/// For the arrays of all teams of a block.
const SHARED_BYTES: i64 = Grid::UNSIZED_SHARED_BYTES;
const WARP_BYTES: i64 = SHARED_BYTES / (THREADS / WARP);

pub struct Spilled {
    array: DataId,
    /// They can be evaluated before the nest, and are not negative.
    extents: Vec<Expr>,
    /// They are only bounds of those that an iteration asks for.
    is_enlarged: bool,
}

/// A `Long` that `extent` does not exceed in any iteration of `nest`, and that can be evaluated before them.
fn upper_bound(extent: &Expr, nest: &Nest, inside: &Uses) -> Option<Expr> {
    let bound = |own: &Expr| upper_bound(own, nest, inside);
    match (&extent.kind, extent.operands()) {
        _ if inside.is_invariant(extent) => Some(extent.clone().cast(Element::Long)),
        (ExprKind::Check(Check::Extent, _) | ExprKind::Narrow(_), [inner, ..]) => bound(inner),
        (ExprKind::Cast(_), [inner]) if inner.ty.is_integer() && value::widens(inner.ty, extent.ty) => bound(inner),
        (ExprKind::Binary(BinaryOp::Min, _), [first, second]) => bound(first).or_else(|| bound(second)),
        (ExprKind::Binary(BinaryOp::Max, _), [first, second]) => Some(bound(first)?.max(bound(second)?)),
        _ => {
            let Linear { constant, terms } = Linear::of(extent);
            let mut terms = terms.into_iter().map(|(atom, factor)| {
                let end = |axis: &Axis| if factor > 0 { axis.end.clone() - 1 } else { axis.start.clone() };
                let own = nest.axes.iter().find(|axis| atom.as_variable() == Some(axis.index)).map(end);
                let is_small = |own: &Expr| {
                    Facts::unguarded().range(own).0 > -1 << 61 && Facts::unguarded().range(own).1 < 1 << 61
                };
                own.or(inside.is_invariant(&atom).then_some(atom))
                    .filter(|own| factor.abs() == 1 && is_small(own))
                    .map(|own| Linear::of(&own) * factor)
            });
            let sum = terms.try_fold(Linear::from(constant), |sum, own| Some(sum + own?))?;
            (extent.ty == Element::Long && sum.terms.len() <= 3 && constant.abs() < 1 << 40)
                .then(|| sum.to_long(extent.span))
        }
    }
}

fn arrays<'a>(block: &'a [Stmt], data: &DataTable) -> Vec<(DataId, &'a Stmt)> {
    let mut found = Vec::new();
    each_stmt(block, &mut |stmt| found.extend(stmt.declared().filter(|&own| data[own].is_array()).zip(Some(stmt))));
    found
}

/// Those that a team declares, and not each of its threads in a pattern.
fn arrays_of_team<'a>(block: &'a Block, data: &DataTable) -> Vec<(DataId, &'a Stmt)> {
    let of_stmt = |stmt: &'a Stmt| match stmt.blocks() {
        _ if stmt.is_parallel() => Vec::new(),
        blocks if blocks.is_empty() => arrays(std::slice::from_ref(stmt), data),
        blocks => blocks.into_iter().flat_map(|inner| arrays_of_team(inner, data)).collect(),
    };
    block.iter().flat_map(of_stmt).collect()
}

/// Of the arrays that `block` declares, if all have known shapes.
pub fn total_bytes(block: &[Stmt], data: &DataTable) -> Option<i64> {
    arrays(block, data).into_iter().try_fold(0i64, |total, (array, _)| total.checked_add(data[array].bytes()?))
}

/// The arrays that do not fit beside a `worker`, or `None` if one of them cannot be planned for before the nest.
/// A warp gets only a nest for which [`fit_a_warp`] holds.
pub fn spilled(nest: &Nest, worker: Worker, data: &DataTable) -> Option<Vec<Spilled>> {
    let (declared, mut room) = match worker {
        Worker::Thread => (arrays(&nest.body, data), STACK_BYTES),
        Worker::Warp => (arrays_of_team(&nest.body, data), WARP_BYTES),
        Worker::Block => (arrays_of_team(&nest.body, data), SHARED_BYTES),
    };
    let mut spilled = Vec::new();
    for &(array, stmt) in &declared {
        match data[array].bytes().filter(|&bytes| bytes <= room) {
            Some(bytes) => room -= bytes,
            None if worker == Worker::Warp && declared.len() == 1 => {}
            None => spilled.push(Spilled::of(array, stmt, nest, data)?),
        }
    }
    Some(spilled)
}

/// Whether the arrays of a point fit into a warp's part of the shared memory.
pub fn fit_a_warp(nest: &Nest, data: &DataTable) -> Expr {
    let span = nest.axes[0].end.span;
    let bytes = |(array, stmt)| match data[array].bytes() {
        Some(bytes) => Expr::long(bytes.min(SHARED_BYTES), span),
        None => Spilled::of(array, stmt, nest, data)
            .map_or(Expr::long(SHARED_BYTES, span), |own| own.bytes(data).at_most(SHARED_BYTES)),
    };
    let total = arrays_of_team(&nest.body, data).into_iter().map(bytes).fold(Expr::long(0, span), |all, own| all + own);
    up_to(total, Expr::long(WARP_BYTES, span))
}

impl Spilled {
    fn of(array: DataId, stmt: &Stmt, nest: &Nest, data: &DataTable) -> Option<Self> {
        let StmtKind::Declare { init: Init::Array { extents, fill: None }, .. } = &stmt.kind else { return None };
        let inside = Uses::of_iteration(nest);
        let is_enlarged = !extents.iter().all(|extent| inside.is_invariant(extent.unchecked()));
        let fixed = |extent: &Expr| Some(upper_bound(extent.unchecked(), nest, &inside)?.at_least(0));
        let swaps = |stmt: &Stmt| match &stmt.kind {
            StmtKind::Swap(first, second) => [*first, *second].contains(&array),
            StmtKind::Sweep(sweep) => sweep.swaps.as_flattened().contains(&array),
            _ => false,
        };
        let extents = extents.iter().map(fixed).collect::<Option<_>>()?;
        let fits = !nest.body.iter().any(|stmt| stmt.any(&swaps))
            && (!is_enlarged || is_used_by_cells(array, &nest.body, data));
        fits.then_some(Self { array, extents, is_enlarged })
    }

    pub fn bytes(&self, data: &DataTable) -> Expr {
        let size = self.extents[0].like(data[self.array].element.size() as i64);
        self.extents.iter().fold(size, |bytes, extent| bytes.at_most(1 << 30) * extent.clone().at_most(1 << 30))
    }
}

/// Whether `block` uses `array` only cell by cell.
pub fn is_used_by_cells(array: DataId, block: &Block, data: &DataTable) -> bool {
    let mut by_cells = true;
    EachPlace(|place: &Place, _| by_cells &= place.data != array || data.shape_of(place).is_empty()).block(block);
    by_cells
}

/// Lets `block` know the `extents` of an array that is to become part of a larger one.
pub fn with_extents(array: DataId, extents: &[Expr], block: &mut Block) {
    let own = |expr: Expr| match expr.kind {
        ExprKind::Extent(data, dimension) if data == array => extents[dimension].clone(),
        _ => expr,
    };
    MapExpr(own).block(block);
}

/// Sends the accesses to an array to one of many whose cells are interleaved.
struct Interleave<'a> {
    array: DataId,
    all: DataId,
    own: &'a Expr,
}

impl Rewriter for Interleave<'_> {
    fn place(&mut self, place: &mut Place, access: Access) {
        let is_ours = place.data == self.array;
        self.walk_place(place, access);
        place.subscripts.extend(is_ours.then(|| self.own.clone()));
    }

    fn data(&mut self, data: &mut DataId, _: Option<Access>) {
        *data = if *data == self.array { self.all } else { *data };
    }
}

impl Builder<'_, '_> {
    /// Declares rows for so many `workers` in `out`, and makes `nest` use the row of `own`.
    pub fn spill(
        &mut self,
        spilled: Spilled,
        nest: &mut Nest,
        worker: Worker,
        [workers, own]: [&Expr; 2],
        out: &mut Block,
    ) {
        let (Spilled { array, extents, is_enlarged }, mut own_extents) = (spilled, Vec::new());
        let Data { name, element, .. } = self.unit.data[array].clone();
        replace_stmts(&mut nest.body, &mut |stmt, out| match stmt.kind {
            StmtKind::Declare { data, init: Init::Array { extents, .. } } if data == array => {
                own_extents.extend(extents.into_iter().map(|extent| self.bind("extent", extent, out)));
            }
            _ => out.push(stmt),
        });
        if is_enlarged {
            with_extents(array, &own_extents, &mut nest.body);
        }
        // The threads of a warp are then at neighbouring cells.
        if worker == Worker::Thread && is_used_by_cells(array, &nest.body, self.unit.data) {
            let all = self.array(&name, element, [extents, vec![workers.clone()]].concat(), None, out).data;
            return Interleave { array, all, own }.block(&mut nest.body);
        }
        let rows = self.array(&name, element, [vec![workers.clone()], extents].concat(), None, out);
        Substitution::renaming(array, rows.at([own.clone()])).block(&mut nest.body);
    }
}
