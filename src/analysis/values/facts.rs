//! What is known at one point of a walk through a function, and what can be proved from it.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Affine, Fact, Interval, Meaning, Symbol, Symbols, System};
use crate::apt::*;

/// A proof draws on the facts about this many symbols, so that its time does not grow with the function.
const MOST_SYMBOLS: usize = 14;
/// Of the facts about one symbol it takes the first, which hold the range of an index, and the latest.
const OLDEST_FACTS: usize = 3;
const NEWEST_FACTS: usize = 8;

#[derive(Clone, Debug)]
pub struct Value {
    pub form: Affine,
    /// It may be narrower than the symbols alone would have it.
    pub interval: Interval,
}

impl Value {
    pub(super) fn within(self, interval: Interval) -> Self {
        Self { interval: self.interval.intersection(interval), ..self }
    }
}

impl From<i128> for Value {
    fn from(constant: i128) -> Self {
        Self { form: constant.into(), interval: Interval::only(constant) }
    }
}

#[derive(Clone)]
pub(super) enum Binding {
    Value(Value),
    /// It has been assigned something unknown, inside `level` loops.
    Version {
        version: u32,
        level: u32,
    },
}

#[derive(Clone)]
pub(super) enum Extents {
    Known(Vec<Value>),
    /// The array is made inside this many loops.
    Unknown(u32),
}

enum Undo {
    Binding(DataId, Option<Binding>),
    Interval(Symbol, Option<Interval>),
    Filed(Symbol),
}

/// A condition around a point, with the value that it has there.
#[derive(Debug)]
pub struct Guard {
    pub condition: Affine,
    pub holds: bool,
    pub outer: Option<Rc<Guard>>,
}

#[derive(Clone, Copy)]
pub struct Mark {
    conditions: usize,
    undo: usize,
    guards: usize,
    pending: usize,
    level: u32,
}

#[derive(Default)]
pub struct Facts {
    pub(in crate::analysis) symbols: Rc<RefCell<Symbols>>,
    /// How many loops stand around this point. A nest counts once for each axis.
    pub(in crate::analysis) level: u32,
    /// Whether the conditions of branches and loops count. Back ends evaluate cheap code outside of its guards.
    pub(super) uses_guards: bool,
    pub(super) bindings: FxHashMap<DataId, Binding>,
    pub(super) extents: FxHashMap<DataId, Extents>,
    intervals: FxHashMap<Symbol, Interval>,
    /// Each fact is filed under its innermost symbols: what holds of an index says nothing outside its loop.
    filed: FxHashMap<Symbol, Vec<Rc<Fact>>>,
    /// The symbols in the conditions around this point, and the indices of the loops.
    guards: Vec<Symbol>,
    /// Outermost first.
    pub(in crate::analysis) conditions: Vec<Rc<Guard>>,
    /// From the checks of the current statement. They hold once it is done.
    pub(super) pending: Vec<Fact>,
    undo: Vec<Undo>,
    versions: u32,
}

impl Facts {
    /// Learns from declarations, the ranges of loops and checks of sizes. What it proves also holds outside of guards.
    pub fn unguarded() -> Self {
        Self::default()
    }

    /// Learns from conditions too.
    pub fn guarded() -> Self {
        Self { uses_guards: true, ..Self::default() }
    }

    pub(in crate::analysis) fn mark(&self) -> Mark {
        let [conditions, undo, guards] = [self.conditions.len(), self.undo.len(), self.guards.len()];
        Mark { conditions, undo, guards, pending: self.pending.len(), level: self.level }
    }

    /// Forgets what was learnt since `mark`.
    pub(in crate::analysis) fn rewind(&mut self, mark: Mark) {
        self.level = mark.level;
        self.conditions.truncate(mark.conditions);
        self.guards.truncate(mark.guards);
        self.pending.truncate(mark.pending);
        for undo in self.undo.drain(mark.undo..).rev() {
            match undo {
                Undo::Binding(data, Some(before)) => drop(self.bindings.insert(data, before)),
                Undo::Binding(data, None) => drop(self.bindings.remove(&data)),
                Undo::Interval(symbol, Some(before)) => _ = self.intervals.insert(symbol, before),
                Undo::Interval(symbol, None) => _ = self.intervals.remove(&symbol),
                Undo::Filed(symbol) => drop(self.filed.get_mut(&symbol).and_then(Vec::pop)),
            }
        }
    }

    pub(super) fn bind(&mut self, data: DataId, binding: Binding) {
        self.undo.push(Undo::Binding(data, self.bindings.insert(data, binding)));
    }

    pub(super) fn new_version(&mut self) -> u32 {
        self.versions += 1;
        self.versions
    }

    /// From here on, these variables and arrays hold something unknown.
    pub(in crate::analysis) fn forget(&mut self, changed: impl IntoIterator<Item = DataId>) {
        let binding = Binding::Version { version: self.new_version(), level: self.level };
        changed.into_iter().for_each(|data| self.bind(data, binding.clone()));
    }

    /// Goes inside a loop over `index`, and gives its symbol.
    pub(super) fn enter_loop(&mut self, index: DataId, interval: Interval) -> Symbol {
        self.level += 1;
        let meaning = Meaning::Variable { data: index, ty: Element::Long, version: self.new_version() };
        let symbol = self.symbols.borrow_mut().intern(meaning, self.level);
        self.refine(symbol, interval);
        self.bind(index, Binding::Value(Value { form: symbol.into(), interval: Interval::ALL }));
        symbol
    }

    /// Goes inside a nest, and gives each index with its first and last value.
    pub(in crate::analysis) fn enter_nest(&mut self, axes: &[Axis], order: Order) -> Vec<(Symbol, [Affine; 2])> {
        // The domain of a pattern lies in an array, give or take an offset.
        let reach = if order == Order::Loop { Interval::ALL } else { Interval::new(-1 << 57, 1 << 57) };
        let bounds: Vec<_> = axes.iter().map(|axis| [self.value(&axis.start), self.value(&axis.end)]).collect();
        let enter = |(axis, [start, end]): (&Axis, [Value; 2])| {
            let interval = Interval::new(start.interval.low, end.interval.high - 1);
            let (index, last) = (self.enter_loop(axis.index, interval.intersection(reach)), end.form - 1);
            self.learn(Fact::not_negative(Affine::from(index) - &start.form));
            self.learn(Fact::not_negative(last.clone() - index));
            self.guards.extend(self.uses_guards.then_some(index));
            (index, [start.form, last])
        };
        axes.iter().zip(bounds).map(enter).collect()
    }

    pub(super) fn interval_of_symbol(&self, symbol: Symbol) -> Interval {
        self.intervals.get(&symbol).copied().unwrap_or_else(|| self.symbols.borrow().interval(symbol))
    }

    pub(super) fn interval_of(&self, form: &Affine) -> Interval {
        form.interval(|symbol| self.interval_of_symbol(symbol))
    }

    pub(super) fn refine(&mut self, symbol: Symbol, interval: Interval) {
        let known = self.interval_of_symbol(symbol);
        if !interval.contains(known) {
            self.undo.push(Undo::Interval(symbol, self.intervals.insert(symbol, known.intersection(interval))));
        }
    }

    /// `fact` without the cases and forms that the intervals decide, or `None` if they imply it.
    fn simplified(&self, mut fact: Fact) -> Option<Fact> {
        fact.cases.retain(|case| case.iter().all(|form| self.interval_of(form).high >= 0));
        fact.cases.iter_mut().for_each(|case| case.retain(|form| self.interval_of(form).low < 0));
        fact.cases.iter().all(|case| !case.is_empty()).then_some(fact)
    }

    pub(super) fn learn(&mut self, fact: Fact) {
        let Some(mut fact) = self.simplified(fact) else { return };
        if fact.cases.len() != 1 {
            return drop(self.file(fact));
        }
        for form in fact.cases.remove(0).into_iter().map(Affine::tightened) {
            let innermost = self.file(Fact::not_negative(form.clone()));
            for symbol in innermost {
                let rest = self.interval_of(&form.filtered(|other| other != symbol)).greatest();
                match (form.factor(symbol), rest) {
                    (1, Some(rest)) => self.refine(symbol, Interval::from(-rest)),
                    (-1, Some(rest)) => self.refine(symbol, Interval::up_to(rest)),
                    _ => {}
                }
            }
        }
    }

    /// Gives the innermost symbols of `fact`.
    fn file(&mut self, fact: Fact) -> Vec<Symbol> {
        let symbols = self.symbols.borrow();
        let level = fact.symbols().map(|symbol| symbols.level(symbol)).max();
        let mut innermost: Vec<_> = fact.symbols().filter(|&symbol| Some(symbols.level(symbol)) == level).collect();
        innermost.sort_unstable();
        innermost.dedup();
        // An interval can say all that one bound of one symbol does.
        if fact.symbols().nth(1).is_some() {
            let fact = Rc::new(fact);
            for &symbol in &innermost {
                self.filed.entry(symbol).or_default().push(fact.clone());
                self.undo.push(Undo::Filed(symbol));
            }
        }
        innermost
    }

    /// Learns that the `Bool` `condition` has the value `holds`.
    pub(super) fn assume(&mut self, condition: &Affine, holds: bool) {
        let (implied, outer) = (self.symbols.borrow().implied(condition, holds), self.conditions.last().cloned());
        self.conditions.push(Rc::new(Guard { condition: condition.clone(), holds, outer }));
        self.guards.extend(implied.iter().flat_map(Fact::symbols));
        implied.into_iter().for_each(|fact| self.learn(fact));
    }

    pub(super) fn has_facts_about(&self, form: &Affine) -> bool {
        form.symbols().any(|symbol| self.filed.get(&symbol).is_some_and(|facts| !facts.is_empty()))
    }

    /// What is known about these symbols, those that they are tied to, and those in the nearest guards.
    pub(in crate::analysis) fn about(&self, wanted: impl IntoIterator<Item = Symbol>) -> System {
        let (mut system, mut reached) = (System::default(), Vec::new());
        let reach = |reached: &mut Vec<Symbol>, symbol| reached.extend((!reached.contains(&symbol)).then_some(symbol));
        let guards = self.guards.iter().rev().take(NEWEST_FACTS).copied();
        wanted.into_iter().chain(guards).for_each(|symbol| reach(&mut reached, symbol));
        let mut next = 0;
        while let Some(&symbol) = reached.get(next) {
            system.confine(symbol.into(), self.interval_of_symbol(symbol));
            next += 1;
            if next > MOST_SYMBOLS {
                continue;
            }
            let filed = self.filed.get(&symbol).map_or(&[][..], Vec::as_slice);
            let (oldest, later) = filed.split_at(filed.len().min(OLDEST_FACTS));
            let filed = oldest.iter().chain(later.iter().rev().take(NEWEST_FACTS)).map(|fact| Fact::clone(fact));
            let axioms = self.symbols.borrow().axioms(symbol);
            for fact in axioms.into_iter().chain(filed).filter_map(|fact| self.simplified(fact)) {
                fact.symbols().for_each(|symbol| reach(&mut reached, symbol));
                system.add(fact);
            }
        }
        system
    }

    /// Whether `form` is sure not to be negative.
    pub(super) fn proves(&self, form: Affine) -> bool {
        let interval = self.interval_of(&form);
        let is_tied = || {
            let symbols = self.symbols.borrow();
            self.has_facts_about(&form) || form.symbols().any(|symbol| !symbols.axioms(symbol).is_empty())
        };
        interval.low >= 0
            || interval.high >= 0
                && (is_tied() || !self.guards.is_empty())
                && !self.about(form.symbols()).with(Fact::not_negative(-form - 1)).is_possible()
    }
}
