//! The extents that one index runs over may differ only by what its offsets and scales explain.

use super::range::{Site, both, either};
use super::subscripts::Triple;
use super::*;

/// A dimension with more guarded subscripts than this is compared as if it had no guards.
const MOST_GUARDS: usize = 256;

/// One dimension of an operand, with all its subscripts of one index and scale.
struct Dimension<'a> {
    first: &'a Triple,
    extent: Expr,
    lowest: i64,
    highest: i64,
    /// It has other subscripts of the index too, as `x[INDEX + half]`, which may reach any further.
    is_open: bool,
    /// Whether guards keep all its subscripts in bounds, however far the index runs.
    is_guarded: Expr,
}

impl Dimension<'_> {
    fn is_like(&self, other: &Self) -> bool {
        let form = |it: &Self| (it.first.scale, it.lowest, it.highest);
        let is_plain = |it: &Self| !it.is_open && it.is_guarded.as_const() == Some(0);
        form(self) == form(other) && is_plain(self) && is_plain(other)
    }

    /// An array may be longer than another by how much further its subscripts reach, plus the distance between the
    /// first ones: a border that is left out at the start may be left out at the end too. Between different scales
    /// this is counted in steps of the index, and a part of a step is free.
    fn is_not_too_long_for(&self, other: &Self) -> Expr {
        let span = self.extent.span;
        let [own, others] =
            [self, other].map(|it| if self.first.scale == other.first.scale { 1 } else { it.first.scale });
        let gap = |own_offset: i64, other_offset: i64| own_offset.div_euclid(own) - other_offset.div_euclid(others);
        let explained = gap(self.highest, other.highest) + gap(self.lowest, other.lowest).abs();
        let excess = self.extent.clone() / own - other.extent.clone().pieces(others);
        either(Expr::boolean(self.is_open, span), excess.binary(BinaryOp::Le, Expr::long(explained.max(0), span)))
    }

    /// Whether the extents need not be equal.
    fn fits(&self, other: &Self) -> Expr {
        if self.is_like(other) {
            return Expr::boolean(false, self.extent.span);
        }
        let mut is_explained = both(self.is_not_too_long_for(other), other.is_not_too_long_for(self));
        if self.first.scale != other.first.scale {
            // Equal extents pass the check anyway, but said like this the passes can see it.
            let difference = self.extent.clone() - other.extent.clone();
            is_explained = either(difference.binary(BinaryOp::Eq, self.extent.like(0)), is_explained);
        }
        either(either(self.is_guarded.clone(), other.is_guarded.clone()), is_explained)
    }
}

/// Two extents that are known not to fit, or a check of two that only the run knows.
pub enum Verdict {
    Misfit(Diagnostic),
    Check(Expr),
}

/// `triples` are all those of one index, sorted.
pub fn compare(site: &Site, triples: &[&Triple], is_open: impl Fn(&Triple) -> bool) -> Vec<Verdict> {
    let same_dimension = |a: &&Triple, b: &&Triple| (a.operand, a.dimension) == (b.operand, b.dimension);
    let (mut distinct, mut verdicts) = (Vec::<Dimension>::new(), Vec::new());
    for all_scales in triples.chunk_by(same_dimension) {
        // The subscripts with the greatest scale reach furthest.
        let Some(own) = all_scales.chunk_by(|a, b| a.scale == b.scale).next_back() else { continue };
        let has_bound = |triple: &&Triple| triple.above.iter().any(|fact| fact.is_bound);
        let guard = |triple: &&Triple| site.overrun(triple).1;
        let can_be_guarded = own.iter().all(has_bound) && own.len() <= MOST_GUARDS;
        let dimension = Dimension {
            first: own[0],
            extent: site.extent(own[0]),
            lowest: own[0].offset,
            highest: own[own.len() - 1].offset,
            is_open: is_open(own[0]),
            is_guarded: own.iter().map(guard).fold(Expr::boolean(can_be_guarded, site.span), both),
        };
        match distinct.iter().find(|earlier| earlier.is_like(&dimension)) {
            Some(earlier) => verdicts.extend(verdict(site, earlier, &dimension)),
            None => {
                verdicts.extend(distinct.iter().filter_map(|earlier| verdict(site, earlier, &dimension)));
                distinct.push(dimension);
            }
        }
    }
    verdicts
}

fn verdict(site: &Site, first: &Dimension, second: &Dimension) -> Option<Verdict> {
    let bound = first.fits(second).select(first.extent.clone(), second.extent.clone());
    let checked = first.extent.clone().check(Check::SameExtent, bound.clone(), Element::Long, site.span);
    if first.extent == second.extent || !checked.is_check() {
        return None;
    }
    if checked.operands().iter().all(|operand| operand.as_const().is_some()) {
        return Some(Verdict::Misfit(misfit(site, first, second)));
    }
    let [own, other] = [first, second].map(|it| site.extents(it.first.operand));
    check_extents(vec![[first.extent.clone(), bound]], [&own, &other], site.span).pop().map(Verdict::Check)
}

fn misfit(site: &Site, first: &Dimension, second: &Dimension) -> Diagnostic {
    let function = site.function;
    let index = &site.data[first.first.index].name;
    let name = |it: &Dimension| &site.operands[it.first.operand].name;
    let shape = |it: &Dimension| arrays::show_extents(&site.extents(it.first.operand));
    let label = |it: &Dimension| format!("`{index}` runs over an extent of {}", it.extent.as_integer().unwrap_or(0));
    let message = format!(
        "the shapes do not fit `{}`: `{}` has shape {}, and `{}` has shape {}",
        function.name,
        name(first),
        shape(first),
        name(second),
        shape(second)
    );
    let shorter = if first.extent.as_integer() < second.extent.as_integer() { first } else { second };
    let guard = format!("if {index} < #{}{} {{ .. }}", name(shorter), "[0]".repeat(shorter.first.dimension));
    Diagnostic::error(Code::ExtentMismatch, site.span, message)
        .related(first.first.span, label(first))
        .related(second.first.span, label(second))
        .hint(format!("if only a part of the longer one is meant, pass a slice, or guard the subscripts: `{guard}`"))
}
