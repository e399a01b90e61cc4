//! Which cells a piece of code reads and writes: its references to arrays, the [`region`]s that those cover, and the
//! [`dependence`]s between its iterations.

mod collect;
mod dependence;
mod formula;
mod region;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

pub use self::formula::Formulas;
pub use self::region::{Bounds, Section};
use super::values::{Affine, Guard, Symbol, Symbols, System};
use crate::apt::visit::{Access, Uses};
use crate::apt::*;
use crate::source::Span;

/// `factors[0] * first index + .. + rest`, where `rest` is the same in all iterations.
#[derive(Clone, Debug)]
pub struct Subscript {
    pub factors: Vec<i64>,
    pub rest: Affine,
}

impl Subscript {
    /// The one axis that it moves along, and by how much a step.
    pub fn axis(&self) -> Option<(usize, i64)> {
        let mut moving = self.factors.iter().copied().enumerate().filter(|&(_, factor)| factor != 0);
        moving.next().filter(|_| moving.next().is_none())
    }

    pub fn is_invariant(&self) -> bool {
        self.factors.iter().all(|&factor| factor == 0)
    }

    /// `c`, if the subscript is the index of `axis` plus `c`.
    pub fn offset_along(&self, axis: usize) -> Option<i64> {
        self.rest.as_constant().filter(|_| self.axis() == Some((axis, 1)))?.try_into().ok()
    }
}

/// One use of an array from outside the code.
#[derive(Clone, Debug)]
pub struct Reference {
    pub data: DataId,
    /// `None` where it depends on data or on an inner loop, or may wrap. A sub-array has fewer than the rank.
    pub subscripts: Vec<Option<Subscript>>,
    pub access: Access,
    /// It is the place of a `Combine`.
    pub combines: bool,
    /// It happens in every iteration.
    pub certain: bool,
    /// The position in the body of the statement that holds it.
    pub statement: usize,
    pub span: Span,
    /// That of the load, or else of the statement.
    pub own_span: Span,
    forms: Vec<Affine>,
    /// What holds where it happens: the ranges of the loops around it, and its guards.
    premises: Rc<System>,
    /// The innermost of those guards.
    guard: Option<Rc<Guard>>,
    /// Its place among all references. Those of one inner loop or one call may happen in any order, and share it.
    time: usize,
    /// The first and last subscripts of a box that it is sure to write all of.
    covers: Option<Vec<[Affine; 2]>>,
}

impl Reference {
    pub fn writes(&self) -> bool {
        self.access != Access::Read
    }

    /// The constants, if the first `rank` subscripts are the indices in their order, each plus a constant.
    pub fn offsets(&self, rank: usize) -> Option<Vec<i64>> {
        (0..rank).map(|axis| self.subscripts.get(axis)?.as_ref()?.offset_along(axis)).collect()
    }
}

/// A check in the code, by what it tests.
struct Test {
    what: (Check, Affine, Affine),
    certain: bool,
    statement: usize,
}

/// The references of a body to the arrays around it, for all points of a box of indices.
pub struct Footprint {
    /// In the order in which they happen.
    pub references: Vec<Reference>,
    pub uses: Uses,
    by_array: BTreeMap<DataId, Vec<usize>>,
    tests: Vec<Test>,
    /// Each index, with its first and last value.
    axes: Vec<(Symbol, [Affine; 2])>,
    /// The same for the loops inside.
    inner_axes: Vec<(Symbol, [Affine; 2])>,
    symbols: Rc<RefCell<Symbols>>,
    /// Symbols up to this level are the same in all iterations.
    level: u32,
}

impl Footprint {
    pub fn to(&self, data: DataId) -> impl Iterator<Item = &Reference> + Clone {
        self.by_array.get(&data).into_iter().flatten().map(|&position| &self.references[position])
    }

    /// The arrays that it reads or writes.
    pub fn arrays(&self) -> impl Iterator<Item = DataId> {
        self.by_array.keys().copied()
    }

    /// Whether running the body again without its `Combine`s would store the same.
    pub fn is_repeatable(&self) -> bool {
        self.arrays().filter(|array| self.uses.written.contains(array)).all(|array| {
            self.to(array).all(|own| own.combines) || self.to(array).all(|own| own.access == Access::Write)
        })
    }

    /// Whether the statements from `position` on make a check that those before them are not sure to have made.
    pub fn has_new_checks_from(&self, position: usize) -> bool {
        let (earlier, later): (Vec<_>, Vec<_>) = self.tests.iter().partition(|test| test.statement < position);
        let passed: rustc_hash::FxHashSet<_> =
            earlier.iter().filter(|test| test.certain).map(|test| &test.what).collect();
        later.iter().any(|test| !passed.contains(&test.what))
    }

    /// A form that is the same in all iterations, as a `Long` that can be evaluated before them.
    pub fn express(&self, form: &Affine, span: Span) -> Option<Expr> {
        self.symbols.borrow().express(form, span)
    }

    fn is_invariant(&self, symbol: Symbol) -> bool {
        self.symbols.borrow().level(symbol) <= self.level
    }
}
