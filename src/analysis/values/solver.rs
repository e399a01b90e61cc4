//! Systems of linear inequalities over the integers, solved by Fourier-Motzkin elimination and by splitting cases.
//!
//! It may take an impossible system for a possible one, and give bounds that are too wide, but never the reverse.

use super::{Affine, Interval, Symbol};

/// Elimination and splitting both take exponential time at worst, so past these the solver forgets constraints.
const MOST_ROWS: usize = 64;
const MOST_CASES: usize = 8;
/// The rows that one question may look at, over all its eliminations.
const EFFORT: usize = 3000;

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
        self.interval(&Affine::default()).is_some()
    }

    /// The values that `form` can take, or `None` if the system is impossible.
    pub fn interval(&self, form: &Affine) -> Option<Interval> {
        Search { effort: EFFORT }.interval(self.clone().with(Fact::zero(form.clone() - GOAL)).rows, &self.choices)
    }

    /// Lower and upper bounds of `form` that have only symbols which pass `keep`. Each of them holds.
    pub fn bounds(&self, form: &Affine, keep: impl Fn(Symbol) -> bool) -> [Vec<Affine>; 2] {
        let rows = self.clone().with(Fact::zero(form.clone() - GOAL)).rows;
        let rows = Search { effort: EFFORT }.project(rows, |symbol| symbol == GOAL || keep(symbol)).unwrap_or_default();
        [1, -1].map(|side| {
            let bounding = rows.iter().filter(|row| row.factor(GOAL) == side);
            bounding.map(|row| row.filtered(|symbol| symbol != GOAL) * -side).collect()
        })
    }
}

struct Search {
    effort: usize,
}

impl Search {
    /// The values of the goal.
    fn interval(&mut self, rows: Vec<Affine>, choices: &[Fact]) -> Option<Interval> {
        // What no case names is eliminated once for all cases.
        let named: Vec<_> = choices.iter().flat_map(Fact::symbols).chain([GOAL]).collect();
        let rows = self.project(rows, |symbol| named.contains(&symbol))?;
        let found = Ranges::of(&self.project(rows.clone(), |symbol| symbol == GOAL)?).of_symbol(GOAL);
        let Some((choice, rest)) = choices.split_first().filter(|_| self.effort > 0) else { return Some(found) };
        let mut hull = None::<Interval>;
        for case in &choice.cases {
            let own = self.interval([&rows[..], case].concat(), rest);
            hull = own.map(|own| hull.map_or(own, |hull| hull.hull(own))).or(hull);
            if hull.is_some_and(|hull| hull.contains(found)) {
                break;
            }
        }
        hull.map(|hull| hull.intersection(found))
    }

    /// What `rows` say about the symbols that pass `keep`. `None` if they contradict one another.
    fn project(&mut self, rows: Vec<Affine>, keep: impl Fn(Symbol) -> bool) -> Option<Vec<Affine>> {
        let mut rows: Vec<_> = rows.into_iter().map(Affine::tightened).collect();
        loop {
            self.effort = self.effort.saturating_sub(rows.len());
            prune(&mut rows)?;
            let Some(symbol) = cheapest(&rows, &keep) else { return Some(rows) };
            let (mut lower, mut upper): (Vec<_>, Vec<_>) =
                rows.extract_if(.., |row| row.factor(symbol) != 0).partition(|row| row.factor(symbol) > 0);
            // An equality gives the symbol's value, and then it is enough to put that into the other rows.
            let equality = lower.iter().enumerate().find_map(|(at, low)| {
                let opposite = (low.factor(symbol) == 1).then(|| -low.clone())?;
                Some((at, upper.iter().position(|high| *high == opposite)?))
            });
            if let Some((low, high)) = equality {
                let (low, high) = (lower.swap_remove(low), upper.swap_remove(high));
                rows.extend(upper.iter().filter_map(|other| cancel(symbol, &low, other)));
                rows.extend(lower.iter().filter_map(|other| cancel(symbol, other, &high)));
            } else {
                let pairs = lower.iter().flat_map(|low| upper.iter().map(move |high| (low, high)));
                rows.extend(pairs.take(2 * MOST_ROWS).filter_map(|(low, high)| cancel(symbol, low, high)));
            }
        }
    }
}

/// What a lower and an upper bound of `symbol` say about the other symbols, unless the numbers get too large.
fn cancel(symbol: Symbol, low: &Affine, high: &Affine) -> Option<Affine> {
    let fits = |row: &Affine, by: i128| by == 1 || row.magnitude().checked_mul(by).is_some();
    let (a, b) = (low.factor(symbol), -high.factor(symbol));
    let [low, high] = [(low, b), (high, a)].map(|(row, by)| fits(row, by).then(|| row.clone() * by));
    let (low, high) = low.zip(high).filter(|(low, high)| low.magnitude().max(high.magnitude()) < 1 << 100)?;
    Some((low + high).tightened())
}

/// The bounds that rows of a single symbol give, from rows that have been pruned and so are in order.
struct Ranges(Vec<(Symbol, Interval)>);

impl Ranges {
    fn of(rows: &[Affine]) -> Self {
        let bound = |row: &Affine| match *row.terms() {
            [(symbol, 1)] => Some((symbol, Interval::from(-row.constant))),
            [(symbol, -1)] => Some((symbol, Interval::up_to(row.constant))),
            _ => None,
        };
        Self(rows.iter().filter_map(bound).collect())
    }

    fn of_symbol(&self, symbol: Symbol) -> Interval {
        let later = &self.0[self.0.partition_point(|&(own, _)| own < symbol)..];
        later.iter().take_while(|(own, _)| *own == symbol).fold(Interval::ALL, |all, &(_, own)| all.intersection(own))
    }
}

/// Drops the rows that others imply, and the longest if there are too many. `None` if one cannot hold.
fn prune(rows: &mut Vec<Affine>) -> Option<()> {
    // Of rows that differ only in the constant, the strictest comes first.
    rows.sort_unstable_by(|a, b| a.terms().len().cmp(&b.terms().len()).then_with(|| a.cmp(b)));
    rows.dedup_by(|later, earlier| later.terms() == earlier.terms());
    let (ranges, mut is_possible) = (Ranges::of(rows), true);
    rows.retain(|row| {
        let interval = row.interval(|symbol| ranges.of_symbol(symbol));
        is_possible &= interval.high >= 0 && interval.low <= interval.high;
        interval.low < 0 || row.terms().len() == 1
    });
    rows.truncate(ranges.0.len() + MOST_ROWS);
    is_possible.then_some(())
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
