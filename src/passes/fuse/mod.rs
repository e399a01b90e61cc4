//! Joins nests over one domain, so that a value goes from its producer to its consumer in a register.

mod overlaps;

use std::collections::{HashMap, HashSet};

use self::overlaps::Overlap;
use super::Unit;
use crate::analysis::{
    Facts, Failures, FlowRewriter, Footprint, accumulations, prerequisites, running_value, walks_columns,
};
use crate::apt::visit::{self, EachExpr, MapExpr, Rewriter, Substitution, Uses, Visitor};
use crate::apt::*;

/// How many statements back a partner is looked for.
const WINDOW: usize = 48;
/// And how many ahead, for a better one.
const LOOK_AHEAD: usize = 12;
/// Nests that share no data are joined only up to this many arrays, which the prefetcher can still follow.
const MOST_STREAMS: usize = 8;
/// In nodes. What comes before a scan's `Combine` is computed twice.
const LARGEST_BODY: usize = 1500;
const LARGEST_BEFORE_SCAN: usize = 120;

const DOMAINS_DIFFER: &str = "their domains differ";

struct Fuser<'a, 'u> {
    unit: &'a mut Unit<'u>,
    /// They show that two domains are equal.
    facts: Facts,
    assigned: HashSet<DataId>,
    /// Whether it joins nests whose domains differ at the borders, and no others.
    peels: bool,
}

pub fn run(body: &mut Block, unit: &mut Unit) {
    Fuser { unit, facts: Facts::unguarded(), assigned: visit::assigned(body), peels: false }.block(body);
}

/// This comes after the passes that need each nest in one piece.
pub fn overlapping(body: &mut Block, unit: &mut Unit) {
    Fuser { unit, facts: Facts::unguarded(), assigned: visit::assigned(body), peels: true }.block(body);
}

impl FlowRewriter for Fuser<'_, '_> {
    fn facts(&mut self) -> &mut Facts {
        &mut self.facts
    }
}

impl Rewriter for Fuser<'_, '_> {
    fn block(&mut self, block: &mut Block) {
        let mut run: Vec<(Stmt, Uses)> = Vec::new();
        let mut rest = std::mem::take(block).into_iter();
        while let Some(mut stmt) = rest.next() {
            if self.peels && stmt.is_parallel() {
                self.facts.skip(&stmt)
            } else {
                self.flow_stmt(&mut stmt)
            }
            if let StmtKind::Nest(nest) = &mut stmt.kind
                && nest.order == Order::Independent
                && !self.peels
                && reloads(&nest.body)
            {
                forward_stores(&mut nest.body, 0, self.unit.data);
            }
            if self.unit.effects.is_visible(&stmt) || stmt.jumps_out() {
                block.extend(run.drain(..).map(|(stmt, _)| stmt).chain([stmt]));
                continue;
            }
            let uses = Uses::of_stmt(&stmt);
            run.push((stmt, uses));
            if run[run.len() - 1].0.as_nest().is_some_and(Nest::is_parallel) {
                let mut partners = (run.len().saturating_sub(WINDOW)..run.len() - 1).rev();
                partners.any(|first| self.fuse_with_last(&mut run, first, rest.as_slice()).is_some());
            }
        }
        block.extend(run.into_iter().map(|(stmt, _)| stmt));
    }

    fn expr(&mut self, expr: &mut Expr) {
        self.flow_expr(expr);
    }
}

impl Fuser<'_, '_> {
    /// Whether a nest with these uses had better join one of the `rest`, which shares an array with it and comes after
    /// a reduction, than the `other` nest, which shares none. So conjugate gradients read their direction once less.
    fn has_later_partner(&self, own: &Uses, other: &Uses, rest: &[Stmt]) -> bool {
        let reduces = |uses: &Uses| uses.written.iter().any(|&own| !self.unit.data[own].is_array());
        let mut is_behind_reduction = reduces(other);
        for stmt in rest.iter().take(LOOK_AHEAD).take_while(|stmt| !self.unit.effects.is_visible(stmt)) {
            let uses = Uses::of_stmt(stmt);
            if stmt.is_parallel() && is_behind_reduction && own.arrays(self.unit.data).any(|own| uses.touches(own)) {
                return !reduces(own);
            } else if own.precedes(&uses) {
                break;
            }
            is_behind_reduction |= stmt.is_parallel() && reduces(&uses);
        }
        false
    }

    fn fuse_with_last(&mut self, run: &mut Vec<(Stmt, Uses)>, position: usize, rest: &[Stmt]) -> Option<()> {
        let ((first_stmt, first_uses), (second_stmt, second_uses)) = (&run[position], &run[run.len() - 1]);
        let (first, second) = (first_stmt.as_nest().filter(|nest| nest.is_parallel())?, second_stmt.as_nest()?);
        let is_consumer = !first_uses.written.is_disjoint(&second_uses.read);
        let [first_arrays, second_arrays] =
            [first_uses, second_uses].map(|uses| Vec::from_iter(uses.arrays(self.unit.data)));
        if first_arrays.iter().all(|array| !second_arrays.contains(array))
            && (first_arrays.len() + second_arrays.len() > MOST_STREAMS
                || self.has_later_partner(first_uses, second_uses, rest)
                || self.has_later_partner(second_uses, first_uses, rest))
        {
            return None;
        }
        if self.peels && (!is_consumer || self.is_same_domain(first, second, true)) {
            return None;
        }
        let overlap = match self.peels {
            true => Some(Overlap::of([first, second], [first_stmt.span, second_stmt.span], self.unit.data)?),
            false => None,
        };
        let has_same_domain = self.peels || self.is_same_domain(first, second, is_consumer);
        // The facts are those after the second nest.
        let is_steady = |own: &DataId| self.unit.data[*own].is_array() || !self.assigned.contains(own);
        let have_same_facts = position + 2 == run.len() && first_uses.all.union(&second_uses.all).all(is_steady);
        let (unit, facts) = (&mut *self.unit, have_same_facts.then_some(&mut self.facts));
        let stuck = |stuck: usize| match unit.sources.line(run[position + stuck].0.span) {
            line if line == unit.sources.line(second_stmt.span) => "its arguments need the finished result".to_owned(),
            line => format!("line {line} has to run between them"),
        };
        let outcome = match has_same_domain.then(|| prerequisites(&run[position..], unit.effects).map_err(stuck)) {
            None => Err(DOMAINS_DIFFER.to_owned()),
            Some(needed) => needed.and_then(|needed| {
                let failures = [first_stmt, second_stmt].map(|stmt| unit.effects.failures(stmt));
                let nests = overlap.as_ref().map_or([first, second], |overlap| overlap.common.each_ref());
                Ok((join(nests, [first_uses, second_uses], failures, facts, unit.data)?, needed))
            }),
        };
        let (fused, needed) = match outcome {
            Ok(fusion) => fusion,
            Err(reason) => {
                if is_consumer && !first.origins.is_empty() {
                    if overlap.is_some() {
                        let refusal = format!("not fused with {}, because ", unit.cite(first));
                        let [old, new] = [DOMAINS_DIFFER, &reason].map(|own| format!("{refusal}{own}"));
                        second.origins.iter().for_each(|origin| unit.reword(origin.span, &old, &new));
                    }
                    unit.remark(second, format!("not fused with {}, because {reason}", unit.cite(first)));
                }
                return None;
            }
        };
        if !first.origins.is_empty() {
            unit.remark(second, format!("fused with {}", unit.cite(first)));
        }
        if overlap.is_some() {
            unit.remark(second, "what only one of the fused patterns covers runs apart");
        }
        let fused = Stmt::nest(fused, first_stmt.span);
        let between = run.drain(position..).enumerate().skip(1).rev().skip(1).rev();
        let (before, after): (Vec<_>, Vec<_>) = between.partition(|(offset, _)| needed.contains(offset));
        let [leading, trailing] = overlap.map_or([None, None], |overlap| overlap.strips);
        run.extend(before.into_iter().map(|(_, entry)| entry));
        for stmt in [leading, Some(fused), trailing].into_iter().flatten() {
            let uses = Uses::of_stmt(&stmt);
            run.push((stmt, uses));
        }
        run.extend(after.into_iter().map(|(_, entry)| entry));
        Some(())
    }

    /// With `may_shift`, the two may lie a constant apart, as the slices `a[:-1]` and `b[1:]` do.
    fn is_same_domain(&mut self, first: &Nest, second: &Nest, may_shift: bool) -> bool {
        let mut are_equal = |a: &Expr, b: &Expr| {
            let may_change = |bound: &Expr| bound.reads(&|data| self.assigned.contains(&data));
            Linear::difference(a, b)
                .map_or_else(|| !may_change(a) && !may_change(b) && self.facts.are_equal(a, b), |gap| gap == 0)
        };
        let mut matches = |(a, b): (&Axis, &Axis)| match shift(a, b) {
            0 => are_equal(&a.start, &b.start) && are_equal(&a.end, &b.end),
            shift => may_shift && are_equal(&(a.end.clone() + shift), &b.end),
        };
        first.axes.len() == second.axes.len() && first.axes.iter().zip(&second.axes).all(&mut matches)
    }
}

/// How much later the second axis starts, if that is a modest constant.
fn shift(first: &Axis, second: &Axis) -> i64 {
    Linear::difference(&second.start, &first.start).filter(|shift| shift.unsigned_abs() < 1 << 30).unwrap_or(0)
}

fn join(
    nests: [&Nest; 2],
    uses: [&Uses; 2],
    failures: [Failures; 2],
    facts: Option<&mut Facts>,
    data: &mut DataTable,
) -> Result<Nest, String> {
    let [first, second] = nests;
    let calls = |nest: &Nest| nest.body.iter().any(Stmt::calls);
    if visit::size(&first.body) + visit::size(&second.body) > LARGEST_BODY || calls(first) != calls(second) {
        return Err("together they would be too large to run well".to_owned());
    }
    let walks =
        |nest: &Nest| nest.body.iter().filter_map(Stmt::as_nest).map(|inner| walks_columns(nest, inner, data)).max();
    if walks(first).zip(walks(second)).is_some_and(|(first, second)| first != second) {
        return Err("one goes along rows and the other down columns".to_owned());
    }
    let changed_by = |own: usize| uses[own].written.iter().copied().filter(move |&data| uses[1 - own].touches(data));
    let shared: Vec<_> = changed_by(0).chain(changed_by(1)).collect();
    let accumulated = nests.into_iter().flat_map(|nest| accumulations(nest, data)).flat_map(|own| own.targets);
    if let Some(unfinished) = accumulated.into_iter().find(|target| shared.contains(&target.data)) {
        return Err(format!("it needs the finished `{}`", data[unfinished.data].name));
    }

    let mut fused = first.clone();
    let index = |(from, to): (&Axis, &Axis)| (from.index, data.load(to.index, to.end.span) + shift(to, from));
    let values = second.axes.iter().zip(&first.axes).map(index).collect();
    let mut later = Substitution { values, ..Default::default() }.copy_of(&second.body);
    if second.axes.iter().zip(&first.axes).any(|(from, to)| shift(to, from) != 0) {
        // Equal cells have to look alike, for the stores to be forwarded.
        let simplify = |sum: Expr| if sum.ty == Element::Long { sum.as_long(&Linear::of(&sum)) } else { sum };
        [&mut fused.body, &mut later].into_iter().for_each(|body| MapExpr(simplify).block(body));
    }
    fused.body.extend(later);
    fused.origins.extend(second.origins.iter().cloned());
    if !shared.is_empty() {
        let entangled = |footprint: Footprint| {
            shared.iter().copied().find(|&array| {
                let of =
                    |later: bool| footprint.to(array).filter(move |own| (own.statement >= first.body.len()) == later);
                let meet = |later: bool| footprint.may_meet(of(later).filter(|own| own.writes()), of(!later));
                let mut bounds = second.axes.iter().flat_map(|axis| [&axis.start, &axis.end]);
                bounds.any(|bound| bound.reads(&|data| data == array)) || meet(false) || meet(true)
            })
        };
        // A second look with the facts shows that slices of one array lie apart.
        let confirmed = |array| facts.map_or(Some(array), |facts| entangled(Footprint::within(facts, &fused)));
        if let Some(array) = entangled(Footprint::of(&fused)).and_then(confirmed) {
            return Err(format!("an iteration uses cells of `{}` that belong to others", data[array].name));
        }
    }
    let seam = forward_stores(&mut fused.body, first.body.len(), data);
    let are_only_checks = failures.iter().all(|own| !own.may_hang) && !calls(second);
    if failures[0].conflict_with(failures[1]) && (!are_only_checks || Footprint::of(&fused).has_new_checks_from(seam)) {
        return Err("either may fail, and the first has to fail first".to_owned());
    }
    if first.order == Order::Scan || second.order == Order::Scan {
        fused.order = Order::Scan;
        let is_light = first.order == Order::Scan
            || visit::size(&first.body) <= LARGEST_BEFORE_SCAN && !first.body.iter().any(Stmt::repeats);
        if !is_light || running_value(&fused, data).is_none() {
            return Err("a scan goes over its input twice".to_owned());
        }
    }
    Ok(fused)
}

/// Whether a statement loads the cell that the one before it has stored.
fn reloads(body: &Block) -> bool {
    body.windows(2).any(|pair| {
        let (StmtKind::Assign { place, .. }, mut found) = (&pair[0].kind, false) else { return false };
        EachExpr(|expr: &Expr| found |= matches!(&expr.kind, ExprKind::Load(own) if own == place)).stmt(&pair[1]);
        found && !place.subscripts.is_empty() && pair[1].blocks().is_empty()
    })
}

/// After a cell is stored, takes its value from a variable instead of loading it again. Gives the new position of the
/// statement at `seam`.
fn forward_stores(body: &mut Block, seam: usize, data: &mut DataTable) -> usize {
    let (inside, mut moved_seam) = (Uses::of(body), seam);
    let mut stored = HashMap::<DataId, (Place, Expr)>::new();
    for (position, mut stmt) in std::mem::take(body).into_iter().enumerate() {
        let written = Uses::of_stmt(&stmt).written;
        if !stmt.blocks().is_empty() {
            written.iter().for_each(|array| drop(stored.remove(array)));
        }
        MapExpr(|expr: Expr| match &expr.kind {
            ExprKind::Load(loaded) => {
                stored.get(&loaded.data).filter(|(place, _)| place == loaded).map_or(expr, |(_, value)| value.clone())
            }
            _ => expr,
        })
        .stmt(&mut stmt);
        written.iter().for_each(|array| drop(stored.remove(array)));
        if let StmtKind::Assign { place, value } = &mut stmt.kind
            && !place.subscripts.is_empty()
            && place.subscripts.iter().all(|subscript| inside.is_invariant(subscript))
        {
            *value = data.bind(&data[place.data].name.clone(), value.take(), body);
            stored.insert(place.data, (place.clone(), value.clone()));
            moved_seam += usize::from(position < seam);
        }
        body.push(stmt);
    }
    moved_seam
}
