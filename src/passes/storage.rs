//! Where and how large arrays are: temporaries shrink to what one iteration needs, fills that are overwritten go,
//! and allocations leave loops.

use std::collections::{HashMap, HashSet};

use super::Unit;
use crate::analysis::Footprint;
use crate::apt::visit::{Access, EachPlace, Rewriter, Touches, Uses, Visitor, each_block_mut, replace_stmts};
use crate::apt::*;

/// An allocation of up to this size is taken not to fail.
const ALWAYS_AVAILABLE_BYTES: i64 = 1 << 20;

/// An array that a block declares by its extents, and the statements after that which read or write it.
pub struct Lifetime {
    pub array: DataId,
    pub declared_at: usize,
    pub fill: Option<Expr>,
    pub users: Vec<usize>,
}

/// The arrays of `block` that have no fill or a constant one.
pub fn lifetimes(block: &Block) -> Vec<Lifetime> {
    let (mut lifetimes, mut numbers) = (Vec::<Lifetime>::new(), HashMap::<_, usize>::new());
    for (position, stmt) in block.iter().enumerate() {
        if !lifetimes.is_empty() {
            let uses = Uses::of_stmt(stmt);
            let touched = uses.read.union(&uses.written).filter_map(|array| numbers.get(array));
            touched.for_each(|&number| lifetimes[number].users.push(position));
        }
        if let StmtKind::Declare { data, init: Init::Array { fill, .. } } = &stmt.kind
            && fill.iter().all(|fill| fill.as_const().is_some())
        {
            numbers.insert(*data, lifetimes.len());
            lifetimes.push(Lifetime { array: *data, declared_at: position, fill: fill.clone(), users: Vec::new() });
        }
    }
    lifetimes
}

/// A temporary of which each iteration of one nest uses only its own cell or row becomes a local of the iteration.
pub fn contract(body: &mut Block, unit: &mut Unit) {
    each_block_mut(body, &mut |block| {
        for Lifetime { array, fill, users, .. } in lifetimes(block) {
            if let [user] = users[..]
                && let Stmt { kind: StmtKind::Nest(nest), span } = &mut block[user]
                && let Some(own) = own_part(nest, array)
            {
                let (mut declaration, zero) = (Vec::new(), Expr::constant(unit.data[array].element, 0, *span));
                let local = unit.data.array_like(&own, fill.clone(), *span, &mut declaration);
                let start = fill.unwrap_or(zero);
                if !unit.data[local].is_array() {
                    declaration = vec![Stmt::declare(local, start.clone())];
                }
                Shorten { own, local }.block(&mut nest.body);
                let parts = split_pair(local, start, &mut nest.body, unit.data);
                nest.body.splice(0..0, parts.unwrap_or(declaration));
            }
        }
    });
}

/// Makes variables of the two cells of `array`, as of a complex number, if `body` names each by a constant.
fn split_pair(array: DataId, start: Expr, body: &mut Block, data: &mut DataTable) -> Option<Block> {
    struct Split(DataId, [DataId; 2]);
    impl Rewriter for Split {
        fn place(&mut self, place: &mut Place, access: Access) {
            match place.subscripts.first().and_then(Expr::as_integer).filter(|_| place.data == self.0) {
                Some(part @ 0..2) => *place = self.1[part as usize].into(),
                _ => self.walk_place(place, access),
            }
        }
    }
    // One iteration of a parallel nest may store to a cell, but not to a variable.
    let is_nested = |stmt: &Stmt| stmt.any(&Stmt::repeats) && Uses::of_stmt(stmt).written.contains(&array);
    if data[array].shape != [Some(2)] || body.iter().any(is_nested) {
        return None;
    }
    let (mut out, name, mut split) = (Vec::new(), data[array].name.clone(), body.clone());
    Split(array, [(); 2].map(|()| data.variable(&name, start.clone(), &mut out))).block(&mut split);
    (!Uses::of(&split).all.contains(&array)).then(|| *body = split)?;
    Some(out)
}

/// The sub-array that all uses of `array` in an iteration lie in, if no other iteration touches it.
fn own_part(nest: &Nest, array: DataId) -> Option<Place> {
    let (rank, inside) = (nest.axes.len(), Uses::of(&nest.body));
    let mut prefixes = Vec::new();
    EachPlace(|place: &Place, _| {
        prefixes.extend((place.data == array).then(|| place.subscripts.get(..rank).map(<[Expr]>::to_vec)))
    })
    .block(&nest.body);
    let own = prefixes.first()?.clone().filter(|own| own.iter().all(|subscript| inside.is_invariant(subscript)))?;
    if prefixes.iter().any(|other| other.as_ref() != Some(&own)) {
        return None;
    }
    let footprint = Footprint::of(nest);
    let is_own = prefixes.len() == footprint.to(array).count() && footprint.is_partitioned_by(array, rank);
    is_own.then(|| Place::from(array).at(own))
}

struct Shorten {
    own: Place,
    local: DataId,
}

impl Rewriter for Shorten {
    fn place(&mut self, place: &mut Place, access: Access) {
        self.walk_place(place, access);
        if place.data == self.own.data {
            *place = Place { data: self.local, subscripts: place.subscripts.split_off(self.own.subscripts.len()) };
        }
    }
}

pub fn drop_fills(body: &mut Block, unit: &mut Unit) {
    each_block_mut(body, &mut |block| {
        for Lifetime { array, declared_at, users, .. } in lifetimes(block) {
            let is_overwritten = users.first().is_some_and(|&first| match &block[first].kind {
                StmtKind::Nest(nest) => Footprint::of(nest).overwrites(array, unit.data),
                StmtKind::Copy { to, from } => {
                    to.whole() == Some(array) && from.data != array && unit.data.same_shape(to, from)
                }
                _ => false,
            });
            if let (true, StmtKind::Declare { init: Init::Array { fill, .. }, .. }) =
                (is_overwritten, &mut block[declared_at].kind)
            {
                *fill = None;
            }
        }
    });
}

/// The body of a loop that runs its rounds one after another.
pub fn loop_body(stmt: &mut Stmt) -> Option<&mut Block> {
    match &mut stmt.kind {
        StmtKind::Nest(nest) if !nest.is_parallel() => Some(&mut nest.body),
        StmtKind::ForLoop { body, .. } | StmtKind::WhileLoop { body, .. } => Some(body),
        _ => None,
    }
}

/// Whether `stmt`, in a loop that has `uses`, stores to the same cells of `array` in every round and reads none.
pub fn writes_same_cells(stmt: &Stmt, array: DataId, uses: &Uses) -> bool {
    let footprint = match &stmt.kind {
        StmtKind::Nest(nest) if !nest.body.iter().any(Stmt::jumps_out) => Footprint::of(nest),
        StmtKind::Assign { .. } => Footprint::of_stmt(stmt),
        _ => return false,
    };
    footprint.writes_fixed_cells(array, |value| uses.is_invariant(value))
}

/// Whether a round of a loop sees the same in `array` as it would in a newly filled one.
fn keeps_no_history(array: DataId, body: &[Stmt], uses: &Uses) -> bool {
    let mut users = body.iter().map(|stmt| (stmt, Uses::of_stmt(stmt))).filter(|(_, uses)| uses.touches(array));
    users.next().is_some_and(|(first, _)| writes_same_cells(first, array, uses))
        && users.all(|(stmt, uses)| !uses.written.contains(&array) && !stmt.returns())
}

/// Moves a temporary into the one loop that uses it, where it can be fused away. [`hoist`] takes back what is not.
pub fn sink(block: &mut Block, unit: &mut Unit) {
    let (mut moved, touches) = (HashSet::new(), Touches::of(block));
    let mut writers = HashMap::<_, Vec<_>>::new();
    for (position, stmt) in block.iter().enumerate() {
        Uses::of_stmt(stmt).written.into_iter().for_each(|data| writers.entry(data).or_default().push(position));
    }
    for Lifetime { array, declared_at, users, .. } in lifetimes(block) {
        let [user] = users[..] else { continue };
        let (declaration, uses) = (block[declared_at].clone(), Uses::of_stmt(&block[user]));
        let changes = |data| writers.get(data).into_iter().flatten().any(|at| (declared_at..=user).contains(at));
        let extents = Uses::of_stmt(&declaration).read;
        let stays_alike = extents.iter().all(|data| !unit.data[*data].is_array() && !changes(data));
        let can_return = entry_test(&block[user]).is_some();
        if let Some(body) = loop_body(&mut block[user])
            && can_return
            && stays_alike
            && !visit::can_fault(&declaration)
            && Touches::of(body).count(array) == touches.count(array)
            && keeps_no_history(array, body, &uses)
        {
            body.insert(0, declaration);
            moved.insert(array);
        }
    }
    block.retain(|stmt| stmt.declared().is_none_or(|array| !moved.contains(&array)));
    block.iter_mut().flat_map(Stmt::blocks_mut).for_each(|inner| sink(inner, unit));
}

/// Whether a loop has a first round, if that can be asked before it, once its `init` has run.
pub fn entry_test(stmt: &Stmt) -> Option<Expr> {
    match &stmt.kind {
        StmtKind::Nest(nest) => {
            let is_safe = |axis: &Axis| !axis.start.can_fault() && !axis.end.can_fault();
            nest.axes.iter().all(is_safe).then(|| nest.runs())
        }
        StmtKind::ForLoop { condition, .. } | StmtKind::WhileLoop { condition, .. } => {
            condition.calls.is_empty().then(|| condition.value.clone())
        }
        _ => None,
    }
}

/// Allocates an array once for all rounds of a loop. An allocation that may fail happens only if the loop runs, and
/// passes nothing that could end the program first.
pub fn hoist(body: &mut Block, unit: &mut Unit) {
    replace_stmts(body, &mut |mut stmt, out| {
        let uses = if stmt.repeats() { Uses::of_stmt(&stmt) } else { Uses::default() };
        let (entry_test, mut guarded) = (entry_test(&stmt), Vec::new());
        if let Some(body) = loop_body(&mut stmt) {
            let is_harmless = |stmt: &&Stmt| unit.effects.is_pure(stmt) || reads_clock(stmt);
            let reached = entry_test.as_ref().map_or(0, |_| body.iter().take_while(is_harmless).count());
            for Lifetime { array, declared_at, fill, .. } in lifetimes(body).into_iter().rev() {
                let is_small = unit.data[array].bytes().is_some_and(|bytes| bytes <= ALWAYS_AVAILABLE_BYTES);
                if uses.has_fixed_size(&body[declared_at])
                    && (is_small || declared_at < reached)
                    && (fill.is_none() || keeps_no_history(array, body, &uses))
                {
                    let Data { name, span, .. } = &unit.data[array];
                    unit.remark_at(*span, format!("`{name}` is allocated once, outside its loop"));
                    if is_small { &mut *out } else { &mut guarded }.push(body.remove(declared_at));
                }
            }
        }
        guard_loop(guarded, stmt, entry_test, out);
    });
}

/// Appends a loop, and before it `hoisted`, which runs only if the loop has a first round.
pub fn guard_loop(mut hoisted: Block, mut stmt: Stmt, entry_test: Option<Expr>, out: &mut Block) {
    match entry_test.filter(|test| !hoisted.is_empty() && test.as_const() != Some(1)) {
        Some(test) => {
            if let StmtKind::ForLoop { init, .. } = &mut stmt.kind {
                out.append(init);
            }
            hoisted.push(stmt);
            out.push(Stmt::branch(test, hoisted, Vec::new()));
        }
        None => out.extend(hoisted.into_iter().chain([stmt])),
    }
}

fn reads_clock(stmt: &Stmt) -> bool {
    use Service::{Microseconds, Nanoseconds};
    matches!(stmt.kind, StmtKind::Call(Call { callee: Callee::Service(Microseconds | Nanoseconds), .. }))
}
