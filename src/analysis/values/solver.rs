//! Systems of linear inequalities over the integers, solved by Fourier-Motzkin elimination and by splitting cases.
//!
//! It may take an impossible system for a possible one, and give bounds that are too wide, but never the reverse.

use super::{Affine, Interval, Symbol};

/// Elimination and splitting both take exponential time at worst, so past these the solver forgets constraints.
const MOST_NEW_ROWS: usize = 128;
const MOST_SPLITS: usize = 96;
const MOST_CASES: usize = 8;

/// In at least one of the cases, no form is negative.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fact {
    pub cases: Vec<Vec<Affine>>,
}

impl Fact {
    pub fn not_negative(form: Affine) -> Self {
        Self { cases: vec![vec![form]] }
    }

    pub fn zero(form: Affine) -> Self {
        Self { cases: vec![vec![-form.clone(), form]] }
    }

    pub fn impossible() -> Self {
        Self { cases: Vec::new() }
    }

    /// What follows if all of `first` or all of `second` hold.
    pub fn either(first: Vec<Self>, second: Vec<Self>) -> Vec<Self> {
        let is_impossible = |facts: &[Self]| facts.iter().any(|fact| fact.cases.is_empty());
        match (is_impossible(&first), is_impossible(&second)) {
            (true, _) => second,
            (_, true) => first,
            _ => {
                let cases = [Self::all(first).cases, Self::all(second).cases].concat();
                Vec::from_iter((cases.len() <= MOST_CASES).then_some(Self { cases }))
            }
        }
    }

    fn all(facts: Vec<Self>) -> Self {
        let cases = facts.into_iter().fold(vec![Vec::new()], |cases: Vec<Vec<Affine>>, fact| {
            if cases.len() * fact.cases.len() > MOST_CASES {
                return cases;
            }
            cases.iter().flat_map(|own| fact.cases.iter().map(move |other| [&own[..], other].concat())).collect()
        });
        Self { cases }
    }

    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.cases.iter().flatten().flat_map(Affine::symbols)
    }

    fn renamed(&self, rename: &impl Fn(Symbol) -> Symbol) -> Self {
        Self { cases: self.cases.iter().map(|case| case.iter().map(|form| form.renamed(rename)).collect()).collect() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct System {
    /// None of them is negative.
    rows: Vec<Affine>,
    /// The facts that have several cases, the most telling first.
    choices: Vec<Fact>,
}

/// Stands for the form whose bounds are wanted.
const GOAL: Symbol = Symbol(u32::MAX);

impl System {
    pub fn add(&mut self, mut fact: Fact) {
        match fact.cases.len() {
            0 => self.rows.push((-1).into()),
            1 => self.rows.append(&mut fact.cases[0]),
            _ if self.choices.contains(&fact) => {}
            _ => self.choices.push(fact),
        }
    }

    pub fn with(mut self, fact: Fact) -> Self {
        self.add(fact);
        self
    }

    pub fn confine(&mut self, form: Affine, interval: Interval) {
        self.rows.extend(interval.least().map(|least| form.clone() - least));
        self.rows.extend(interval.greatest().map(|greatest| -form + greatest));
    }

    /// Adds all that `other` says, of symbols that may have other names here.
    pub fn include(&mut self, other: &Self, rename: impl Fn(Symbol) -> Symbol) {
        self.rows.extend(other.rows.iter().map(|row| row.renamed(&rename)));
        other.choices.iter().for_each(|choice| self.add(choice.renamed(&rename)));
    }

    /// Some of them come several times.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.rows.iter().flat_map(Affine::symbols)
    }

    pub fn is_possible(&self) -> bool {
        fn search(rows: &[Affine], choices: &[Fact], splits: &mut usize) -> bool {
            if project(rows.to_vec(), |_| false).is_none() {
                return false;
            }
            let Some((choice, rest)) = choices.split_first().filter(|_| *splits < MOST_SPLITS) else { return true };
            *splits += 1;
            choice.cases.iter().any(|case| search(&[rows, case].concat(), rest, splits))
        }
        search(&self.rows, &self.choices, &mut 0)
    }

    /// The values that `form` can take, or `None` if the system is impossible.
    pub fn interval(&self, form: &Affine) -> Option<Interval> {
        fn search(rows: &[Affine], choices: &[Fact], splits: &mut usize) -> Option<Interval> {
            let bound = |row: &Affine| match row.factor(GOAL) {
                1 => Interval::from(-row.constant),
                _ => Interval::up_to(row.constant),
            };
            let projected = project(rows.to_vec(), |symbol| symbol == GOAL)?;
            let found = projected.iter().map(bound).fold(Interval::ALL, Interval::intersection);
            match choices.split_first() {
                Some((choice, rest)) if found.low < found.high && *splits < MOST_SPLITS => {
                    *splits += 1;
                    let each = choice.cases.iter().filter_map(|case| search(&[rows, case].concat(), rest, splits));
                    each.reduce(Interval::hull).map(|hull| hull.intersection(found))
                }
                _ => (found.low <= found.high).then_some(found),
            }
        }
        search(&self.clone().with(Fact::zero(form.clone() - GOAL)).rows, &self.choices, &mut 0)
    }

    /// Lower and upper bounds of `form` that have only symbols which pass `keep`. Each of them holds.
    pub fn bounds(&self, form: &Affine, keep: impl Fn(Symbol) -> bool) -> [Vec<Affine>; 2] {
        let rows = self.clone().with(Fact::zero(form.clone() - GOAL)).rows;
        let rows = project(rows, |symbol| symbol == GOAL || keep(symbol)).unwrap_or_default();
        [1, -1].map(|side| {
            let bounding = rows.iter().filter(|row| row.factor(GOAL) == side);
            bounding.map(|row| row.filtered(|symbol| symbol != GOAL) * -side).collect()
        })
    }
}

/// What `rows` say about the symbols that pass `keep`. `None` if they contradict one another.
fn project(mut rows: Vec<Affine>, keep: impl Fn(Symbol) -> bool) -> Option<Vec<Affine>> {
    rows = rows.into_iter().map(Affine::tightened).collect();
    loop {
        if rows.iter().any(|row| row.as_constant().is_some_and(|constant| constant < 0)) {
            return None;
        }
        rows.retain(|row| row.as_constant().is_none());
        // Of rows that differ only in the constant, the strictest comes first.
        rows.sort_unstable();
        rows.dedup_by(|later, earlier| later.terms() == earlier.terms());
        let Some(symbol) = cheapest(&rows, &keep) else { return Some(rows) };
        let (lower, upper): (Vec<_>, Vec<_>) =
            rows.extract_if(.., |row| row.factor(symbol) != 0).partition(|row| row.factor(symbol) > 0);
        let pairs = lower.iter().flat_map(|low| upper.iter().map(move |high| (low, high)));
        rows.extend(pairs.take(MOST_NEW_ROWS).filter_map(|(low, high)| {
            let fits = |row: &Affine, by: i128| row.magnitude().checked_mul(by).is_some_and(|size| size < 1 << 120);
            let (a, b) = (low.factor(symbol), -high.factor(symbol));
            (fits(low, b) && fits(high, a)).then(|| (low.clone() * b + high.clone() * a).tightened())
        }));
    }
}

/// The symbol to eliminate next: one that loses nothing about integers, if there is one, and adds the fewest rows.
fn cheapest(rows: &[Affine], keep: impl Fn(Symbol) -> bool) -> Option<Symbol> {
    #[derive(Clone, Copy, Default)]
    struct Side {
        rows: isize,
        is_scaled: bool,
    }
    let mut uses: Vec<(Symbol, [Side; 2])> = Vec::new();
    for &(symbol, factor) in rows.iter().flat_map(Affine::terms).filter(|&&(symbol, _)| !keep(symbol)) {
        let position = uses.iter().position(|&(own, _)| own == symbol).unwrap_or_else(|| {
            uses.push((symbol, Default::default()));
            uses.len() - 1
        });
        let side = &mut uses[position].1[usize::from(factor < 0)];
        *side = Side { rows: side.rows + 1, is_scaled: side.is_scaled || factor.abs() > 1 };
    }
    let cost =
        |[a, b]: [Side; 2]| (a.is_scaled || b.is_scaled, a.is_scaled && b.is_scaled, a.rows * b.rows - a.rows - b.rows);
    uses.into_iter().min_by_key(|&(_, sides)| cost(sides)).map(|(symbol, _)| symbol)
}
