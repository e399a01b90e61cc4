//! Whether two references can touch one cell, and from which iterations.
//!
//! The question becomes a system of inequalities, with the symbols that vary once for each of the two references.

use rustc_hash::FxHashMap;

use super::*;
use crate::analysis::values::{Fact, Interval};

/// Past this many different references, those that differ only by constants are taken as one that spans them. If too
/// many pairs remain even so, they are taken to meet.
const MOST_EXACT: usize = 32;
const MOST_PAIRS: usize = MOST_EXACT * MOST_EXACT;

/// References under the same premises, whose subscripts lie from `forms` to `forms + spreads`.
#[derive(Clone)]
struct Family<'a> {
    forms: Vec<Affine>,
    spreads: Vec<i128>,
    /// It stands for all in what does not depend on the constants.
    member: &'a Reference,
}

impl<'a> From<&'a Reference> for Family<'a> {
    fn from(member: &'a Reference) -> Self {
        Self { forms: member.forms.clone(), spreads: vec![0; member.forms.len()], member }
    }
}

fn families<'a>(references: impl Iterator<Item = &'a Reference> + Clone) -> Vec<Family<'a>> {
    let group = |ignores_constants: bool| {
        let (mut numbers, mut families) = (FxHashMap::default(), Vec::<Family>::new());
        for reference in references.clone() {
            let key = |form: &Affine| form.clone() - if ignores_constants { form.constant } else { 0 };
            let key = (reference.forms.iter().map(key).collect::<Vec<_>>(), &reference.premises);
            let number = *numbers.entry(key).or_insert(families.len());
            let Some(family) = families.get_mut(number) else {
                families.push(reference.into());
                continue;
            };
            for ((form, spread), own) in family.forms.iter_mut().zip(&mut family.spreads).zip(&reference.forms) {
                let highest = own.constant.max(form.constant + *spread);
                form.constant = form.constant.min(own.constant);
                *spread = highest - form.constant;
            }
        }
        families
    };
    Some(group(false)).filter(|exact| exact.len() <= MOST_EXACT).unwrap_or_else(|| group(true))
}

/// The name of a symbol where the second reference happens.
fn primed(symbol: Symbol) -> Symbol {
    Symbol(symbol.0 | 1 << 31)
}

impl Footprint {
    /// Whether different iterations may meet in a cell of `array` that one of them writes.
    pub fn is_carried(&self, array: DataId) -> bool {
        self.may_meet(self.to(array).filter(|own| own.writes()), self.to(array))
    }

    /// Whether the first `dimensions` subscripts of `array` say which iteration a cell belongs to, whatever the guards.
    pub fn is_partitioned_by(&self, array: DataId, dimensions: usize) -> bool {
        let is_single = |axis: usize| self.axes[axis].1[1].gap(&self.axes[axis].1[0]) == Some(0);
        let shown = self.common_axes(self.to(array));
        (0..self.axes.len()).all(|axis| is_single(axis) || shown.iter().take(dimensions).any(|&own| own == Some(axis)))
    }

    /// Whether one of `first` and one of `second` may touch the same cell from different iterations.
    pub fn may_meet<'a>(
        &self,
        first: impl Iterator<Item = &'a Reference> + Clone,
        second: impl Iterator<Item = &'a Reference> + Clone,
    ) -> bool {
        let shown = self.common_axes(first.clone().chain(second.clone()));
        if (0..self.axes.len()).all(|axis| shown.contains(&Some(axis))) {
            return false;
        }
        let (first, second) = (families(first), families(second));
        let meet = |a: &Family, b: &Family| {
            let Some(pinned) = self.pinned_distances(a, b) else { return false };
            let mut open = (0..self.axes.len()).filter(|&axis| pinned[axis] != Some(0)).peekable();
            open.peek().is_some() && {
                let system = self.meeting(a, b, self.level);
                let is_apart = |form: Affine| system.clone().with(Fact::not_negative(form - 1)).is_possible();
                open.any(|axis| is_apart(self.distance(axis)) || is_apart(-self.distance(axis)))
            }
        };
        first.len() * second.len() > MOST_PAIRS || first.iter().any(|a| second.iter().any(|b| meet(a, b)))
    }

    /// For each dimension in which all `references` have the same subscript, the one axis that it moves along.
    fn common_axes<'a>(&self, mut references: impl Iterator<Item = &'a Reference>) -> Vec<Option<usize>> {
        let Some(model) = references.next() else { return Vec::new() };
        let mut axes: Vec<_> = model.subscripts.iter().map(|own| Some(own.as_ref()?.axis()?.0)).collect();
        for reference in references {
            for (dimension, axis) in axes.iter_mut().enumerate() {
                axis.take_if(|_| reference.forms.get(dimension) != Some(&model.forms[dimension]));
            }
        }
        axes
    }

    /// For each axis, the least and the greatest distance from an iteration in which one of `first` touches a cell to
    /// one in which one of `second` touches it. `None` if they never touch the same cell.
    pub fn distances<'a>(
        &self,
        first: impl Iterator<Item = &'a Reference> + Clone,
        second: impl Iterator<Item = &'a Reference> + Clone,
    ) -> Option<Vec<[i128; 2]>> {
        let (first, second) = (families(first), families(second));
        let between = |(a, b): (&Family, &Family)| {
            let (pinned, system) =
                (self.pinned_distances(a, b)?, std::cell::LazyCell::new(|| self.meeting(a, b, self.level)));
            let along = |(axis, pinned): (usize, Option<i128>)| {
                pinned.map(Interval::only).or_else(|| system.interval(&self.distance(axis)))
            };
            pinned.into_iter().enumerate().map(along).collect::<Option<Vec<_>>>()
        };
        let hull = match first.len() * second.len() > MOST_PAIRS {
            true => vec![Interval::ALL; self.axes.len()],
            false => {
                let each = first.iter().flat_map(|a| second.iter().map(move |b| (a, b))).filter_map(between);
                each.reduce(|hull, own| hull.into_iter().zip(own).map(|(a, b)| a.hull(b)).collect())?
            }
        };
        Some(hull.into_iter().map(|Interval { low, high }| [low, high]).collect())
    }

    /// Whether, within one iteration, one of `reads` may see a cell after one of `writes` has changed it.
    pub fn may_read_after_write(&self, reads: &[&Reference], writes: &[&Reference]) -> bool {
        let level = self.level + self.axes.len().max(1) as u32;
        let Some(first_write) = writes.iter().map(|write| write.time).min() else { return false };
        let late: Vec<_> = reads.iter().copied().filter(|read| read.time >= first_write).collect();
        let overlap = |read: &Reference, write: &Reference| {
            read.time >= write.time && self.meeting(&read.into(), &write.into(), level).is_possible()
        };
        late.len() * writes.len() > MOST_PAIRS
            || late.iter().any(|read| writes.iter().any(|write| overlap(read, write)))
    }

    /// Whether two references are sure to meet from different iterations, if an axis of unknown width has `width`.
    pub fn surely_meet(&self, first: &Reference, second: &Reference, width: i128) -> bool {
        let move_alike = |pair: (&Option<Subscript>, &Option<Subscript>)| {
            let (Some(a), Some(b)) = pair else { return false };
            a.factors == b.factors && a.rest.gap(&b.rest).is_some() && (a.is_invariant() || a.axis().is_some())
        };
        let Some(pinned) = self.pinned_distances(&first.into(), &second.into()) else { return false };
        let widths = self.axes.iter().map(|(_, [first, last])| last.gap(first).map_or(width, |gap| gap + 1));
        let mut axes = pinned.into_iter().zip(widths);
        first.certain
            && second.certain
            && first.subscripts.iter().zip(&second.subscripts).all(move_alike)
            && axes.clone().all(|(distance, width)| distance.unwrap_or(0).abs() < width)
            && axes.any(|(distance, width)| distance.map_or(width > 1, |distance| distance != 0))
    }

    fn distance(&self, axis: usize) -> Affine {
        Affine::from(primed(self.axes[axis].0)) - self.axes[axis].0
    }

    /// The distances that subscripts which differ by a constant fix. `None` if those show that the two never meet.
    fn pinned_distances(&self, first: &Family, second: &Family) -> Option<Vec<Option<i128>>> {
        let mut pinned = vec![None; self.axes.len()];
        for dimension in 0..first.forms.len().min(second.forms.len()) {
            let gap = first.forms[dimension].gap(&second.forms[dimension]);
            let is_exact = first.spreads[dimension] == 0 && second.spreads[dimension] == 0;
            let (Some(gap), Some(subscript), true) = (gap, &first.member.subscripts[dimension], is_exact) else {
                continue;
            };
            match subscript.axis().map(|(axis, step)| (axis, i128::from(step))) {
                Some((axis, step)) if gap % step != 0 || *pinned[axis].get_or_insert(gap / step) != gap / step => {
                    return None;
                }
                None if gap != 0 && subscript.is_invariant() => return None,
                _ => {}
            }
        }
        Some(pinned)
    }

    /// Says that both touch one cell, while the symbols up to `level` are the same for both.
    fn meeting(&self, first: &Family, second: &Family, level: u32) -> System {
        let symbols = self.symbols.borrow();
        let rename = |symbol| if symbols.level(symbol) > level { primed(symbol) } else { symbol };
        let mut system = System::default();
        for dimension in 0..first.forms.len().min(second.forms.len()) {
            let gap = first.forms[dimension].clone() - second.forms[dimension].renamed(rename);
            system.confine(gap, Interval::new(-first.spreads[dimension], second.spreads[dimension]));
            let varying = [first, second].map(|own| own.forms[dimension].filtered(|own| symbols.level(own) > level));
            delinearise(&symbols, varying, level, &mut system);
        }
        // A loop may start at a multiple that its subscripts then do not show.
        let in_subscripts = |symbol| first.forms.iter().any(|form| form.factor(symbol) != 0);
        for bound in first.member.premises.symbols().filter(|&own| symbols.level(own) > level && !in_subscripts(own)) {
            delinearise(&symbols, [bound.into(), bound.into()], level, &mut system);
        }
        system.include(&first.member.premises, |symbol| symbol);
        system.include(&second.member.premises, rename);
        system
    }
}

/// Adds what linear reasoning lacks for subscripts such as `row * n + column`: two multiples of `n` are equal, or at
/// least `n` apart. `forms` are the varying terms of the two subscripts.
fn delinearise(symbols: &Symbols, forms: [Affine; 2], level: u32, system: &mut System) {
    let terms = || forms.iter().flat_map(Affine::symbols);
    let strides = terms().flat_map(|term| symbols.factors(term)).filter(|&factor| symbols.level(factor) <= level);
    // The stride that most terms share is the innermost.
    let shared_by = |&stride: &Symbol| terms().filter_map(|term| symbols.cofactor(term, stride)).count();
    let Some(stride) = strides.max_by_key(shared_by) else { return };
    let [(first, first_rows), (second, second_rows)] = forms.each_ref().map(|form| {
        let divided = form.terms().iter().filter_map(|&(term, by)| Some((term, symbols.cofactor(term, stride)?, by)));
        divided.fold((Affine::default(), Affine::default()), |(multiples, rows), (term, row, by)| {
            (multiples + Affine::from(term) * by, rows + Affine::from(row) * by)
        })
    });
    let (cells, rows) = (first - second.renamed(primed), first_rows.clone() - second_rows.renamed(primed));
    let apart = |sign: i128| vec![stride.into(), rows.clone() * sign - 1, cells.clone() * sign - stride];
    let same = vec![rows.clone(), -rows.clone(), cells.clone(), -cells.clone()];
    system.add(Fact { cases: vec![same, apart(1), apart(-1), vec![-Affine::from(stride) - 1]] });
    delinearise(symbols, [first_rows, second_rows], level, system);
}
