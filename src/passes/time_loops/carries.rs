//! Turns the copies that carry arrays from one round of a loop to the next into swaps.
//!
//! A swap in the stead of `to = from` leaves the old cells of `to` in `from`. That does no harm to those which the loop
//! overwrites before it reads them. The others are copied back, which is called a patch. Cells that the loop never
//! writes are soon equal in all the arrays that take turns, and need a patch only in the first rounds.

use std::collections::{BTreeMap, BTreeSet};

use super::Rename;
use super::contents::Contents;
use crate::analysis::{Bounds, Facts, Footprint};
use crate::apt::visit::{Access, Rewriter, Uses};
use crate::apt::*;
use crate::passes::Unit;
use crate::passes::copies::is_worth_a_swap;
use crate::passes::frame::Frame;
use crate::passes::storage::writes_same_cells;
use crate::source::Span;

/// More single cells than this are patched as a frame.
const MOST_CELLS: usize = 4;
const LONGEST_WARM_UP: usize = 16;
const MOST_COPIES: usize = 32;

/// A copy in a loop's body that becomes a swap.
struct Carry {
    position: usize,
    to: DataId,
    from: DataId,
    span: Span,
    /// The statements that next overwrite cells of `from`, the same ones in every round.
    renewers: Vec<usize>,
    /// They overwrite all cells.
    is_renewed_whole: bool,
    /// They overwrite all cells inside of this.
    frame: Option<Frame>,
    /// The loop may end between the swap and the renewers, and `from` may be read afterwards.
    needs_restoring: bool,
    /// In how many rounds it needs the whole patch.
    warm_up: usize,
    /// What it needs after those.
    patch: Patch,
}

enum Patch {
    Cells(Vec<Vec<Expr>>),
    Frame,
}

/// What is known about a loop from outside its body.
pub struct Surroundings<'a> {
    /// Of the whole loop.
    pub uses: &'a Uses,
    /// The arrays that its test and its update use.
    pub tested: &'a BTreeSet<DataId>,
    /// The arrays that nothing else reads or writes.
    pub private: &'a BTreeSet<DataId>,
    pub before: &'a Contents,
    /// Whether patches in every round, and copies of parameters, are cheap. In a net they are not.
    pub may_patch: bool,
}

/// The body of a loop, and those of its copies that become swaps.
pub struct Carries {
    body: Block,
    carries: Vec<Carry>,
}

pub fn copy(to: DataId, from: DataId, span: Span) -> Stmt {
    Stmt::new(StmtKind::Copy { to: to.into(), from: from.into() }, span)
}

pub fn as_copy(stmt: &Stmt, unit: &Unit) -> Option<[DataId; 2]> {
    let StmtKind::Copy { to, from } = &stmt.kind else { return None };
    is_worth_a_swap(to, from, unit).then_some([to.data, from.data])
}

fn continues(stmt: &Stmt) -> bool {
    stmt.jumps_out() && stmt.any(&|stmt| stmt.kind == StmtKind::Continue)
}

impl Carries {
    pub fn of(original: &Block, around: &Surroundings, facts: &mut Facts, unit: &Unit) -> Self {
        let (mut body, mut carries) = (original.clone(), Vec::new());
        let copies = (0..body.len()).filter(|&at| as_copy(&body[at], unit).is_some());
        let copies: Vec<_> = copies.take(MOST_COPIES).filter(|_| !body.iter().any(Stmt::returns)).collect();
        if !copies.is_empty() {
            copies.iter().for_each(|&at| read_the_copy(&mut body[at..], unit));
            let each: Vec<_> = body.iter().map(Uses::of_stmt).collect();
            carries.extend(copies.iter().filter_map(|&at| Carry::at(at, &body, &each, around, facts, unit)));
            // A copy that stays is a write like any other, which may change the patches of the rest.
            while let Some(unfit) = plan_patches(&mut carries, &body, &each, around, facts, unit) {
                carries.remove(unfit);
            }
        }
        Self { body: if carries.is_empty() { original.clone() } else { body }, carries }
    }

    pub fn is_empty(&self) -> bool {
        self.carries.is_empty()
    }

    /// After so many rounds, all have the same body.
    pub fn warm_up(&self) -> usize {
        self.carries.iter().map(|carry| carry.warm_up).max().unwrap_or(0)
    }

    /// The parameters among the arrays that take turns. Their storage is the caller's, so the loop needs its own.
    pub fn parameters(&self, unit: &Unit) -> BTreeSet<DataId> {
        let arrays = self.carries.iter().flat_map(|carry| [carry.to, carry.from]);
        arrays.filter(|array| unit.function.parameters.contains(array)).collect()
    }

    pub fn remark(&self, unit: &mut Unit) {
        for carry in &self.carries {
            let but = match &carry.patch {
                Patch::Cells(cells) if cells.is_empty() => "",
                Patch::Cells(_) => ", and a copy of the single cells that the loop writes",
                Patch::Frame => ", and a copy of the border",
            };
            unit.remark_at(carry.span, format!("the copy after each step is a swap of buffers{but}"));
        }
    }

    /// The body for the first rounds, or for those after them.
    pub fn round(&self, is_warm: bool, data: &mut DataTable) -> Block {
        let swapped = |(position, stmt): (usize, &Stmt)| match self.carries.iter().find(|own| own.position == position)
        {
            Some(carry) => carry.swap(is_warm || carry.warm_up == 0, data),
            None => vec![stmt.clone()],
        };
        self.body.iter().enumerate().flat_map(swapped).collect()
    }

    /// What has to follow a loop that has run at least one round and has no jumps.
    pub fn restore(&self) -> impl Iterator<Item = Stmt> {
        self.carries.iter().filter(|carry| carry.needs_restoring).map(|carry| copy(carry.from, carry.to, carry.span))
    }

    /// What goes before any loop, its body for all rounds, and what goes after it.
    pub fn into_loop(self, data: &mut DataTable) -> [Block; 3] {
        let (mut before, mut after) = (Vec::new(), Vec::new());
        let mut body: Vec<_> = self.body.into_iter().map(|stmt| vec![stmt]).collect();
        let mut renewed = Vec::new();
        for carry in self.carries {
            let (span, mut swap) = (carry.span, carry.swap(true, data));
            if carry.warm_up > 0 {
                let left = data.variable("cold_rounds", Expr::long(carry.warm_up as i64, span), &mut before);
                let mut cold = carry.swap(false, data);
                cold.push(Stmt::assign(left, data.load(left, span) - 1));
                swap = vec![Stmt::branch(data.load(left, span).binary(BinaryOp::Eq, Expr::long(0, span)), swap, cold)];
            }
            if carry.needs_restoring {
                let is_stale = data.variable("is_stale", Expr::boolean(false, span), &mut before);
                swap.push(Stmt::assign(is_stale, Expr::boolean(true, span)));
                renewed.push((carry.renewers[0], Stmt::assign(is_stale, Expr::boolean(false, span))));
                after.push(Stmt::branch(data.load(is_stale, span), vec![copy(carry.from, carry.to, span)], Vec::new()));
            }
            body[carry.position] = swap;
        }
        renewed.into_iter().for_each(|(position, stmt)| body[position].push(stmt));
        [before, body.concat(), after]
    }
}

/// `stmts` start with a copy. While the two are equal, lets the rest read the copy and not the original.
fn read_the_copy(stmts: &mut [Stmt], unit: &Unit) {
    struct Reads(Rename);
    impl Rewriter for Reads {
        fn place(&mut self, place: &mut Place, access: Access) {
            self.walk_place(place, access);
            if access == Access::Read {
                self.0.data(&mut place.data, Some(access));
            }
        }
    }
    let Some([to, from]) = as_copy(&stmts[0], unit) else { return };
    let reads_old_cells = |nest: &Nest| {
        let footprint = Footprint::of(nest);
        let (writes, reads): (Vec<_>, Vec<_>) = footprint.to(from).partition(|own| own.writes());
        nest.order == Order::Independent && !footprint.may_read_after_write(&reads, &writes)
    };
    for stmt in &mut stmts[1..] {
        let uses = Uses::of_stmt(stmt);
        let is_last = uses.written.contains(&from);
        if uses.written.contains(&to) {
            return;
        }
        if uses.read.contains(&from) && (!is_last || stmt.as_nest().is_some_and(reads_old_cells)) {
            Reads(Rename([(from, to)].into())).stmt(stmt);
        }
        if is_last {
            return;
        }
    }
}

impl Carry {
    fn at(
        position: usize,
        body: &Block,
        each: &[Uses],
        around: &Surroundings,
        facts: &mut Facts,
        unit: &Unit,
    ) -> Option<Self> {
        let (uses, [to, from]) = (around.uses, as_copy(&body[position], unit)?);
        let is_free =
            |array| !around.tested.contains(array) && (around.may_patch || !unit.function.parameters.contains(array));
        if uses.declared.contains(&from) || ![to, from].iter().all(is_free) {
            return None;
        }
        let later = || (position + 1..body.len()).chain(0..position);
        let first = later().find(|&at| each[at].touches(from))?;
        let (window, wraps) = (|| later().take_while(|&at| at != first), first < position);
        let is_copy = as_copy(&body[first], unit).is_some_and(|[target, _]| target == from);
        let renews = |at: usize| writes_same_cells(&body[at], from, uses);
        if !(is_copy || renews(first)) || !wraps && window().any(|at| continues(&body[at])) {
            return None;
        }
        let rest = (first + 1..if wraps { position } else { body.len() }).take_while(|&at| !body[at].jumps_out());
        let rest = rest.filter(|&at| each[at].touches(from)).take_while(|&at| !is_copy && renews(at));
        let renewers: Vec<_> = [first].into_iter().chain(rest).collect();
        let frame = renewers.iter().find_map(|&at| Frame::around_writes(&body[at], from, uses, facts, unit.data));
        let is_renewed_whole = is_copy || frame.as_ref().is_some_and(Frame::is_empty);
        let frame = frame.filter(|_| around.may_patch && unit.data[from].element != Element::String);

        // The last place before the renewers at which the loop may end.
        let last_exit = window().filter(|&at| body[at].jumps_out()).last();
        let last_exit = if wraps { last_exit.filter(|&at| at < position).or(Some(body.len() - 1)) } else { last_exit };
        let needs_restoring = last_exit.is_some() && !(wraps && around.private.contains(&from));
        if needs_restoring {
            let steps = |at: usize| (at + body.len() - position) % body.len();
            let is_changed =
                window().any(|at| steps(at) <= last_exit.map_or(0, steps) && each[at].written.contains(&to));
            if is_changed || uses.declared.contains(&to) {
                return None;
            }
        }
        let (span, patch) = (body[position].span, Patch::Cells(Vec::new()));
        Some(Self { position, to, from, span, renewers, is_renewed_whole, frame, needs_restoring, warm_up: 0, patch })
    }

    /// What stands for the copy.
    fn swap(&self, is_warm: bool, data: &mut DataTable) -> Block {
        let Self { to, from, span, .. } = *self;
        let boxes = match (&self.patch, &self.frame) {
            (Patch::Cells(cells), _) if is_warm => cells.iter().map(|cell| cell_box(cell, from, data)).collect(),
            (_, Some(frame)) => frame.boxes(span),
            _ => return vec![copy(to, from, span)],
        };
        let store = |data: &DataTable, cell: Vec<Expr>| {
            Stmt::assign(Place::from(from).at(cell.clone()), data.load(Place::from(to).at(cell), span))
        };
        let patch = |ranges| Stmt::nest(data.each_cell_in(ranges, Order::Independent, span, store), span);
        [Stmt::new(StmtKind::Swap(to, from), span)].into_iter().chain(boxes.into_iter().map(patch)).collect()
    }
}

/// A box of one cell, which is empty if that is not in `array`.
fn cell_box(cell: &[Expr], array: DataId, data: &DataTable) -> Vec<[Expr; 2]> {
    let (zero, extents) = (cell[0].like(0), data.extents(&array.into(), cell[0].span));
    let fits = |(at, extent): (&Expr, Expr)| {
        at.clone().binary(BinaryOp::Ge, zero.clone()).and(at.clone().binary(BinaryOp::Lt, extent))
    };
    let fits = cell.iter().zip(extents).map(fits).reduce(Expr::and).expect("an array has a dimension");
    let mut ranges: Vec<_> = cell.iter().map(|at| [at.clone(), at.clone() + 1]).collect();
    ranges[0][1] = fits.select(ranges[0][1].take(), cell[0].clone());
    ranges
}

/// Says what each carry has to patch, or gives one that had better stay a copy.
fn plan_patches(
    carries: &mut [Carry],
    body: &Block,
    each: &[Uses],
    around: &Surroundings,
    facts: &mut Facts,
    unit: &Unit,
) -> Option<usize> {
    // A round that skips some of the swaps brings the arrays out of their order.
    let is_regular = carries.len() == 1 || !body.iter().any(continues);
    let warm_ups = warm_ups(carries, around.before).filter(|_| is_regular);
    for number in 0..carries.len() {
        let (carry, group) = (&carries[number], group(carries, number));
        let is_swap = |at: usize| carries.iter().any(|own| own.position == at);
        let writes = (0..body.len()).filter(|&at| !is_swap(at)).flat_map(|at| {
            let is_renewal = move |array: DataId| array == carry.from && carry.renewers.contains(&at);
            each[at].written.intersection(&group).filter(move |&&array| !is_renewal(array)).map(move |&own| (at, own))
        });
        let patch = match &warm_ups {
            _ if carry.is_renewed_whole => Patch::Cells(Vec::new()),
            Some(_) if around.uses.declared.is_disjoint(&group) => {
                let writes = writes.map(|(at, array)| written_box(&body[at], array, around.uses, unit.data));
                cells_to_patch(writes, carry.frame.as_ref(), facts).map_or(Patch::Frame, Patch::Cells)
            }
            _ => Patch::Frame,
        };
        let is_stale_at_the_end =
            |own: &Carry| own.from == carry.to && (own.renewers[0] < own.position || own.needs_restoring);
        let is_unfit = match &patch {
            Patch::Cells(cells) => !cells.is_empty() && !around.may_patch,
            Patch::Frame => carry.frame.is_none(),
        };
        if is_unfit || carry.needs_restoring && carries.iter().any(is_stale_at_the_end) {
            return Some(number);
        }
        let warm_up = warm_ups.as_ref().filter(|_| matches!(patch, Patch::Cells(_))).map_or(0, |own| own[number]);
        (carries[number].patch, carries[number].warm_up) = (patch, warm_up);
    }
    None
}

/// The arrays that take turns with those of one carry.
fn group(carries: &[Carry], number: usize) -> BTreeSet<DataId> {
    let mut group = BTreeSet::from([carries[number].from]);
    for pair in carries.iter().flat_map(|_| carries).map(|carry| [carry.to, carry.from]) {
        if pair.iter().any(|array| group.contains(array)) {
            group.extend(pair);
        }
    }
    group
}

/// For each carry, after how many rounds its two arrays always agree in the cells that the loop does not write.
fn warm_ups(carries: &[Carry], before: &Contents) -> Option<Vec<usize>> {
    let arrays = carries.iter().flat_map(|carry| [carry.to, carry.from]);
    let mut labels: BTreeMap<_, _> = arrays.map(|array| (array, before.label(array))).collect();
    let (mut rounds, mut earlier) = (vec![0; carries.len()], Vec::new());
    while earlier.len() < LONGEST_WARM_UP {
        if let Some(repeated) = earlier.iter().position(|own| *own == labels) {
            return rounds.iter().all(|&rounds| rounds <= repeated).then_some(rounds);
        }
        earlier.push(labels.clone());
        for (carry, rounds) in carries.iter().zip(&mut rounds) {
            let (old, new) = (labels[&carry.to], labels[&carry.from]);
            labels.insert(carry.to, new);
            if carry.is_renewed_whole {
                labels.insert(carry.from, old);
            } else if old != new {
                *rounds = earlier.len();
            }
        }
    }
    None
}

/// The first and last subscripts of a box that holds what `stmt` writes of `array`, in any round.
fn written_box(stmt: &Stmt, array: DataId, uses: &Uses, data: &DataTable) -> Option<Vec<[Expr; 2]>> {
    let footprint = Footprint::of_stmt(stmt);
    let bounds = footprint.may_touch(footprint.to(array).filter(|own| own.writes()), stmt.span);
    let fixed =
        |Bounds { first, last }| Some([first?, last?]).filter(|ends| ends.iter().all(|end| uses.is_invariant(end)));
    (bounds.len() == data[array].shape.len()).then(|| bounds.into_iter().map(fixed).collect())?
}

/// The few cells that `boxes` may have in `frame`.
fn cells_to_patch(
    boxes: impl Iterator<Item = Option<Vec<[Expr; 2]>>>,
    frame: Option<&Frame>,
    facts: &mut Facts,
) -> Option<Vec<Vec<Expr>>> {
    let mut cells = Vec::new();
    for written in boxes {
        let written = written?;
        if !frame.is_some_and(|frame| frame.surrounds(&written, facts)) {
            let cell =
                written.into_iter().map(|[first, last]| (first == last).then_some(first)).collect::<Option<_>>()?;
            if !cells.contains(&cell) {
                cells.push(cell);
            }
        }
    }
    (cells.len() <= MOST_CELLS).then_some(cells)
}
