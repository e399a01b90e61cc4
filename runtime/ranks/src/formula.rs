//! What the compiler says of a statement: which cells it touches, as formulas in the bounds of its iterations.

use aptc_base::interval::Interval;
use aptc_base::scalar::BinaryOp;
use serde::{Deserialize, Serialize};

use crate::region::Bounds;
use crate::values::Values;

/// An input with this value may have any.
pub const UNKNOWN: i64 = i64::MIN;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// Every rank has to run it.
    Replicated,
    /// Any rank may run any of its iterations. Without axes it has one.
    Divisible,
    /// A time loop of divisible stages.
    Sweep,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Statement {
    pub kind: Kind,
    /// Only a sweep has several.
    pub stages: Vec<Formula>,
    /// After a step of a sweep, each operand of a rotation has the storage that the next one had.
    pub rotations: Vec<Vec<usize>>,
    /// It may fault or never end, so no rank goes on before all have got through it.
    pub may_fail: bool,
}

/// A term names earlier ones by their positions.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Term {
    Input(usize),
    /// The start, or with 1 the end, of an axis of the iterations.
    Bound {
        axis: usize,
        side: usize,
    },
    /// The index of a sweep's steps.
    Time,
    /// Any value from the first to the second.
    Within(i128, i128),
    /// A constant, and terms with their factors.
    Sum(i128, Vec<(usize, i128)>),
    /// The index of a loop, from its first value to its last.
    Index(usize, usize),
    /// A term, wrapped into the range of a type.
    Wrapped(usize, i128, i128),
    Product(usize, usize),
    Operation(BinaryOp, usize, usize),
    /// `condition ? yes : no`
    Choice([usize; 3]),
}

/// A term, plus any offset from the first to the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Subscript {
    pub term: usize,
    pub offsets: [i64; 2],
}

/// Cells that may be read or written. The dimensions after the subscripts are taken whole.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Access {
    pub operand: usize,
    pub reads: bool,
    pub writes: bool,
    /// It happens only where these terms have these truth values.
    pub guards: Vec<(usize, bool)>,
    pub subscripts: Vec<Subscript>,
}

/// Cells that are sure to be written: the terms for the first and the last subscript in each dimension.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cover {
    pub operand: usize,
    pub ranges: Vec<[usize; 2]>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Formula {
    pub terms: Vec<Term>,
    pub accesses: Vec<Access>,
    pub covers: Vec<Cover>,
}

impl Term {
    fn operands(&self) -> Vec<usize> {
        match *self {
            Self::Input(_) | Self::Bound { .. } | Self::Time | Self::Within(..) => Vec::new(),
            Self::Sum(_, ref terms) => terms.iter().map(|&(term, _)| term).collect(),
            Self::Wrapped(term, ..) => vec![term],
            Self::Index(a, b) | Self::Product(a, b) | Self::Operation(_, a, b) => vec![a, b],
            Self::Choice(terms) => terms.into(),
        }
    }
}

impl Formula {
    /// For each term, whether `test` holds for it or for one that it is made of.
    pub fn reaching(&self, test: impl Fn(&Term) -> bool) -> Vec<bool> {
        let mut found = Vec::<bool>::new();
        for term in &self.terms {
            found.push(test(term) || term.operands().into_iter().any(|operand| found[operand]));
        }
        found
    }

    /// The values of each term over these `iterations`.
    pub(crate) fn evaluate(&self, inputs: &[i64], iterations: &[Bounds], time: Interval) -> Vec<Values> {
        let mut values = Vec::<Values>::with_capacity(self.terms.len());
        for term in &self.terms {
            values.push(match *term {
                Term::Input(number) if inputs[number] == UNKNOWN => {
                    Interval::new(UNKNOWN.into(), i64::MAX.into()).into()
                }
                Term::Input(number) => Interval::only(inputs[number].into()).into(),
                Term::Bound { axis, side } => Interval::only(iterations[axis][side].into()).into(),
                Term::Time => time.into(),
                Term::Within(low, high) => Interval::new(low, high).into(),
                Term::Sum(constant, ref terms) => {
                    terms.iter().fold(Interval::only(constant).into(), |sum: Values, &(term, factor)| {
                        sum.pairwise(
                            &values[term],
                            |a, b| if factor == 1 { a + b } else { a + b * Interval::only(factor) },
                        )
                    })
                }
                Term::Index(first, last) => values[first].pairwise(&values[last], |a, b| Interval::new(a.low, b.high)),
                Term::Wrapped(term, low, high) => {
                    let range = Interval::new(low, high);
                    values[term].intervals().map(|own| if range.contains(own) { own } else { range }).collect()
                }
                Term::Product(a, b) => values[a].pairwise(&values[b], |a, b| a * b),
                Term::Operation(op, a, b) => values[a].operation(op, &values[b]),
                Term::Choice([condition, yes, no]) => {
                    let arms = [(yes, true), (no, false)].into_iter().filter(|arm| values[condition].may_be(arm.1));
                    arms.flat_map(|(arm, _)| values[arm].intervals()).collect()
                }
            });
        }
        values
    }
}
