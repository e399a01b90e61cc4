//! A footprint as a [`Formula`], which the ranks evaluate at run time for the iterations of each.

use aptc_ranks::{Cover, Formula, Subscript, Term};
use rustc_hash::FxHashMap;

use super::*;
use crate::analysis::values::{Interval, Meaning};

/// What the formulas of one statement have in common.
#[derive(Default)]
pub struct Formulas {
    /// `Long`s that can be evaluated before the statement.
    pub inputs: Vec<Expr>,
    pub operands: Vec<DataId>,
    /// The index of a sweep.
    pub time: Option<DataId>,
}

struct Translator<'a> {
    footprint: &'a Footprint,
    common: &'a mut Formulas,
    /// The variables whose values the ranks choose.
    roles: FxHashMap<DataId, Term>,
    ranges: FxHashMap<Symbol, &'a [Affine; 2]>,
    formula: Formula,
    numbers: FxHashMap<Term, usize>,
    symbols: FxHashMap<Symbol, usize>,
    following: FxHashMap<Symbol, bool>,
    span: Span,
}

fn position_in<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|own| *own == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

impl Formulas {
    pub fn operand(&mut self, array: DataId) -> usize {
        position_in(&mut self.operands, array)
    }

    /// What `body` does to the arrays that are `wanted`, for any box of these `indices`.
    pub fn describe(
        &mut self,
        indices: &[DataId],
        body: &[Stmt],
        wanted: impl Fn(DataId) -> bool,
        data: &mut DataTable,
    ) -> Formula {
        let span = body.first().map_or(Span::default(), |stmt| stmt.span);
        let mut roles = FxHashMap::from_iter(self.time.map(|time| (time, Term::Time)));
        let free_axis = |(axis, &index): (usize, &DataId)| {
            let [start, end] = [0, 1].map(|side| {
                let bound = data.scalar("bound", Element::Long, span);
                roles.insert(bound, Term::Bound { axis, side });
                data.load(bound, span)
            });
            Axis { index, start, end }
        };
        let footprint = &Footprint::over(&Vec::from_iter(indices.iter().enumerate().map(free_axis)), body);
        let ranges = footprint.axes.iter().chain(&footprint.inner_axes).map(|(index, range)| (*index, range)).collect();
        let (formula, numbers, symbols, following) = Default::default();
        let mut translator =
            Translator { footprint, common: self, roles, ranges, formula, numbers, symbols, following, span };
        for reference in footprint.references.iter().filter(|own| wanted(own.data)) {
            translator.add(reference, data[reference.data].shape.len());
        }
        translator.formula.simplified()
    }
}

impl Translator<'_> {
    fn number(&mut self, term: Term) -> usize {
        *self.numbers.entry(term).or_insert_with_key(|term| {
            self.formula.terms.push(term.clone());
            self.formula.terms.len() - 1
        })
    }

    fn form(&mut self, form: &Affine) -> usize {
        if let Some(symbol) = form.as_symbol() {
            return self.symbol(symbol);
        }
        let terms = form.terms().iter().map(|&(symbol, factor)| (self.symbol(symbol), factor)).collect();
        self.number(Term::Sum(form.constant, terms))
    }

    fn symbol(&mut self, symbol: Symbol) -> usize {
        if let Some(&known) = self.symbols.get(&symbol) {
            return known;
        }
        let term = self.term(symbol);
        let number = self.number(term);
        *self.symbols.entry(symbol).or_insert(number)
    }

    fn term(&mut self, symbol: Symbol) -> Term {
        let footprint = self.footprint;
        let (symbols, value) = (footprint.symbols.borrow(), footprint.express(&symbol.into(), self.span));
        let Interval { low, high } = symbols.interval(symbol);
        let is_fixed = |value: &Expr| !value.reads(&|own| self.roles.contains_key(&own));
        // Plans are found again by their inputs, and `t % 2` has fewer values than `t`.
        if let Some(value) = value.filter(is_fixed).filter(|_| i64::try_from(low).and(i64::try_from(high)).is_ok()) {
            return Term::Input(position_in(&mut self.common.inputs, value));
        }
        if let Some([first, last]) = self.ranges.get(&symbol).copied() {
            return Term::Index(self.form(first), self.form(last));
        }
        match symbols.meaning(symbol) {
            Meaning::Variable { data, version: 0, .. } if self.roles.contains_key(data) => self.roles[data].clone(),
            Meaning::Wrapped(_, form) => Term::Wrapped(self.form(form), low, high),
            Meaning::Checked(form, _) => Term::Sum(0, vec![(self.form(form), 1)]),
            Meaning::Product(factors) => {
                let first = self.symbol(factors[0]);
                let others = factors[2..].iter().fold(self.symbol(factors[1]), |product, &factor| {
                    let factor = self.symbol(factor);
                    self.number(Term::Product(product, factor))
                });
                Term::Product(first, others)
            }
            Meaning::Operation(op, a, b) => Term::Operation(*op, self.form(a), self.form(b)),
            Meaning::Choice(operands) => Term::Choice(operands.each_ref().map(|operand| self.form(operand))),
            _ => Term::Within(low, high),
        }
    }

    /// Only such a condition can tell the parts of ranks apart.
    fn follows_axes(&mut self, form: &Affine) -> bool {
        form.symbols().any(|symbol| self.symbol_follows_axes(symbol))
    }

    fn symbol_follows_axes(&mut self, symbol: Symbol) -> bool {
        if let Some(&known) = self.following.get(&symbol) {
            return known;
        }
        let meaning = self.footprint.symbols.borrow().meaning(symbol).clone();
        let follows = match (self.ranges.get(&symbol).copied(), &meaning) {
            (Some(range), _) => range.iter().any(|end| self.follows_axes(end)),
            (_, Meaning::Variable { data, .. }) => matches!(self.roles.get(data), Some(Term::Bound { .. })),
            (_, Meaning::Opaque { .. }) => false,
            _ => meaning.operands().into_iter().any(|operand| self.symbol_follows_axes(operand)),
        };
        *self.following.entry(symbol).or_insert(follows)
    }

    fn add(&mut self, reference: &Reference, rank: usize) {
        /// The outer ones seldom tell iterations apart.
        const MOST_GUARDS: usize = 16;
        let operand = self.common.operand(reference.data);
        let subscript = |form: &Affine| {
            let offset = i32::try_from(form.constant).map_or(0, i64::from);
            Subscript { term: self.form(&(form.clone() - i128::from(offset))), offsets: [offset; 2] }
        };
        let subscripts = reference.forms.iter().map(subscript).collect();
        let guards = std::iter::successors(reference.guard.as_deref(), |guard| guard.outer.as_deref());
        let guards = Vec::from_iter(guards.take(MOST_GUARDS).filter(|guard| self.follows_axes(&guard.condition)));
        let guards = guards.into_iter().map(|guard| (self.form(&guard.condition), guard.holds)).collect();
        let (reads, writes) = (reference.access != Access::Write, reference.writes());
        self.formula.accesses.push(aptc_ranks::Access { operand, reads, writes, guards, subscripts });
        if let Some(ranges) = reference.covers.as_ref().filter(|own| own.len() == rank) {
            let ranges = ranges.iter().map(|range| range.each_ref().map(|end| self.form(end))).collect();
            self.formula.covers.push(Cover { operand, ranges });
        }
    }
}
