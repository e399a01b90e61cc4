//! Removes copies of whole arrays, or turns them into swaps.

use std::collections::HashSet;

use aptc_runtime::data::Severity;

use super::Unit;
use super::storage::{Lifetime, lifetimes};
use crate::analysis::Footprint;
use crate::apt::visit::{MapExpr, Rewriter, Substitution, Uses, each_block_mut, each_stmt_mut};
use crate::apt::*;

/// Smaller arrays are copied, so that they can stay on the stack.
pub const SWAPPED_FROM_BYTES: i64 = 1 << 10;
/// How many statements before a copy its source's fill is looked for.
const FILL_WINDOW: usize = 8;

/// Finds the patterns that do nothing but copy an array.
pub fn recognise(body: &mut Block, unit: &mut Unit) {
    fill_directly(body, unit);
    for stmt in body {
        match stmt.as_nest().filter(|nest| nest.is_parallel()).map(|nest| (nest, as_copy(nest, unit.data))) {
            Some((nest, Some(copy))) => {
                unit.remark(nest, "is a plain copy");
                stmt.kind = copy;
            }
            Some(_) => {}
            None => stmt.blocks_mut().into_iter().for_each(|inner| recognise(inner, unit)),
        }
    }
}

/// Fills a row in the stead of copying it from an array that was filled for the purpose.
fn fill_directly(block: &mut Block, unit: &mut Unit) {
    let copied = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Copy { to, from } if to.whole().is_none() && to.subscripts.iter().all(is_plain) => {
            from.whole().filter(|_| have_one_shape(to, from, unit)).map(|from| (to.clone(), from))
        }
        _ => None,
    };
    let copies: Vec<_> = block.iter().enumerate().filter_map(|(at, stmt)| Some((at, copied(stmt)?))).collect();
    let mut fills = Vec::new();
    for (position, (to, from)) in copies {
        let mut earlier = (0..position).rev().take(FILL_WINDOW);
        let Some(declared_at) = earlier.find(|&at| block[at].declared() == Some(from)) else { continue };
        let (span, is_changed) = (block[position].span, Uses::of(&block[declared_at + 1..position]).touches(from));
        if let StmtKind::Declare { init: Init::Array { fill: Some(fill), .. }, .. } = &mut block[declared_at].kind
            && !is_changed
            && fill.ty != Element::String
            && !fill.can_fault()
        {
            let mut declaration = Vec::new();
            let value = unit.data.bind("fill", fill.clone(), &mut declaration);
            let store = |_: &DataTable, cell| Stmt::assign(to.clone().at(cell), value);
            block[position] = Stmt::nest(unit.data.each_cell(&to, Order::Independent, span, store), span);
            fills.push((declared_at + 1, declaration));
        }
    }
    fills.sort_by_key(|&(position, _)| std::cmp::Reverse(position));
    fills.into_iter().for_each(|(position, declaration)| drop(block.splice(position..position, declaration)));
}

/// Whether a subscript can be evaluated for each cell as well as once.
fn is_plain(subscript: &Expr) -> bool {
    Uses::default().is_invariant(subscript)
}

fn as_copy(nest: &Nest, data: &DataTable) -> Option<StmtKind> {
    let [Stmt { kind: StmtKind::Assign { place, value: Expr { kind: ExprKind::Load(source), .. } }, .. }] =
        &nest.body[..]
    else {
        return None;
    };
    let (to, from) = (Place::from(place.data), Place::from(source.data));
    let is_copy = place.subscripts == source.subscripts
        && data.same_shape(&to, &from)
        && Footprint::of(nest).overwrites(to.data, data);
    is_copy.then_some(StmtKind::Copy { to, from })
}

/// Reads the original in the stead of a copy that is only read, for as long as the two cannot differ.
pub fn elide(body: &mut Block, unit: &mut Unit) {
    each_block_mut(body, &mut |block| {
        update_from_originals(block, unit);
        // An array that has taken over another's uses has more users than its lifetime says.
        let (mut elided, mut renamed) = (Vec::new(), HashSet::new());
        for Lifetime { array, users, .. } in lifetimes(block).into_iter().rev() {
            let ([copied_at, .., last], false) = (&users[..], renamed.contains(&array)) else { continue };
            let (copied_at, last) = (*copied_at, *last);
            let StmtKind::Copy { to, from } = block[copied_at].kind.clone() else { continue };
            let lifetime = &block[copied_at + 1..=last];
            let uses = Uses::of(lifetime);
            let is_alias = to.whole() == Some(array)
                && unit.data.same_shape(&to, &from)
                && from.subscripts.iter().all(|subscript| uses.is_invariant(subscript))
                && !uses.written.contains(&array)
                && !lifetime.iter().any(Stmt::returns);
            let is_overwritten = uses.written.contains(&from.data);
            let overwriter = block[last].as_nest().filter(|nest| {
                is_alias
                    && is_overwritten
                    && !Uses::of(&block[copied_at + 1..last]).written.contains(&from.data)
                    && works_in_place(nest, array, &from)
            });
            if is_alias && (!is_overwritten || overwriter.is_some()) {
                overwriter.inspect(|nest| unit.remark(nest, "works in place"));
                block[copied_at + 1..=last]
                    .iter_mut()
                    .for_each(|stmt| Substitution::renaming(array, from.clone()).stmt(stmt));
                elided.push(copied_at);
                renamed.insert(from.data);
            }
        }
        let mut positions = 0..;
        block.retain(|_| positions.next().is_some_and(|position| !elided.contains(&position)));
    });
}

/// `a = b` and then `a *= 3` become `a = b * 3`.
fn update_from_originals(block: &mut Block, unit: &Unit) {
    for next in (1..block.len()).rev() {
        let (StmtKind::Copy { to, from }, Some(nest)) = (&block[next - 1].kind, block[next].as_nest()) else {
            continue;
        };
        let (Some(copy), Some(original)) = (to.whole(), from.whole()) else { continue };
        let footprint = Footprint::of(nest);
        let (writes, reads): (Vec<_>, Vec<_>) = footprint.to(copy).partition(|own| own.writes());
        if nest.order != Order::Independent
            || !have_one_shape(to, from, unit)
            || nest.body.iter().any(Stmt::calls)
            || footprint.uses.written.contains(&original)
            || footprint.may_read_after_write(&reads, &writes)
        {
            continue;
        }
        let (mut direct, span) = (nest.clone(), block[next].span);
        MapExpr(|mut expr: Expr| {
            if let ExprKind::Load(Place { data, .. }) = &mut expr.kind {
                *data = if *data == copy { original } else { *data };
            }
            expr
        })
        .block(&mut direct.body);
        let direct = Stmt::nest(direct, span);
        let overwrites = |nest: &Nest| Footprint::of(nest).overwrites(copy, unit.data);
        if direct.as_nest().is_some_and(overwrites) && !Uses::of_stmt(&direct).read.contains(&copy) {
            block.splice(next - 1..=next, [direct]);
        }
    }
}

/// Whether no cell is read from `copy` after the nest may have written it in `original`.
fn works_in_place(nest: &Nest, copy: DataId, original: &Place) -> bool {
    let mut in_place = nest.clone();
    Substitution::renaming(copy, original.clone()).block(&mut in_place.body);
    let (before, after) = (Footprint::of(nest), Footprint::of(&in_place));
    let names = before.references.iter().map(|own| own.data).filter(|&own| own == copy || own == original.data);
    let reads: Vec<_> =
        after.to(original.data).zip(names).filter(|&(_, was)| was == copy).map(|(own, _)| own).collect();
    let writes: Vec<_> = after.to(original.data).filter(|own| own.writes()).collect();
    // A callee must not see one array under two names, and a scan's first pass must not see what its body stores.
    nest.is_parallel()
        && !nest.body.iter().any(Stmt::calls)
        && (nest.order == Order::Independent || writes.len() == 1)
        && writes.iter().all(|own| !own.combines)
        && !after.may_meet(reads.iter().copied(), writes.iter().copied())
        && !after.may_read_after_write(&reads, &writes)
}

/// Whether the two sides of a copy have the same extents. Unless it is tolerant, the program has checked that.
pub fn have_one_shape(to: &Place, from: &Place, unit: &Unit) -> bool {
    let has_one_rank = unit.data.shape_of(to).len() == unit.data.shape_of(from).len();
    unit.severity == Severity::Strict && has_one_rank || unit.data.same_shape(to, from)
}

/// Whether the two sides of a copy are whole arrays that could exchange their storage, and large enough to gain by it.
pub fn is_worth_a_swap(to: &Place, from: &Place, unit: &Unit) -> bool {
    let is_large = |place: &Place| unit.data[place.data].bytes().is_none_or(|bytes| bytes >= SWAPPED_FROM_BYTES);
    [to, from].iter().all(|own| own.whole().is_some() && is_large(own))
        && to.data != from.data
        && have_one_shape(to, from, unit)
}

/// Whether the function may exchange the storage of the two sides of a copy.
fn swappable(to: &Place, from: &Place, unit: &Unit) -> Option<[DataId; 2]> {
    let pair = [to.data, from.data];
    let is_owned = pair.iter().all(|array| !unit.function.parameters.contains(array));
    (is_owned && is_worth_a_swap(to, from, unit)).then_some(pair)
}

/// Drops a copy whose target is not used again, and swaps in the stead of one whose source is not.
pub fn last_copies(body: &mut Block, unit: &mut Unit) {
    finish(body, HashSet::new(), unit);
    each_stmt_mut(body, &mut |stmt| {
        if let Some(body) = super::storage::loop_body(stmt) {
            finish(body, HashSet::new(), unit);
        }
    });
}

/// `dead` holds the arrays from outside that nothing uses after the block.
fn finish(block: &mut Block, mut dead: HashSet<DataId>, unit: &mut Unit) {
    dead.extend(block.iter().filter_map(Stmt::declared));
    for mut stmt in std::mem::take(block).into_iter().rev() {
        let can_fault = matches!(stmt.kind, StmtKind::Copy { .. }) && visit::can_fault(&stmt);
        match &mut stmt.kind {
            StmtKind::Copy { to, .. } if dead.contains(&to.data) && !can_fault => continue,
            StmtKind::Copy { to, from } if dead.contains(&from.data) => {
                if let Some([first, second]) = swappable(to, from, unit) {
                    unit.remark_at(
                        stmt.span,
                        format!("`{}` is handed over rather than copied", unit.data[second].name),
                    );
                    stmt.kind = StmtKind::Swap(first, second);
                }
            }
            StmtKind::Branch(cases) => cases.iter_mut().for_each(|case| finish(&mut case.body, dead.clone(), unit)),
            _ => {}
        }
        let uses = Uses::of_stmt(&stmt);
        uses.read.iter().for_each(|read| _ = dead.remove(read));
        block.push(stmt);
    }
    block.reverse();
}
