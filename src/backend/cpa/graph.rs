//! A program's pictures as a graph: weighted sums of pixels, with operations between them that need not be linear.

use super::filter::{MOST_PICTURES, Tap, Weights};

/// A tap with a channel from here on reads a node, and any other an input.
pub const FIRST_NODE: usize = MOST_PICTURES;

/// East and north.
pub type Offset = (i64, i64);

#[derive(Clone, Default, PartialEq)]
pub struct Sum {
    /// None is zero.
    pub weights: Weights,
    pub constant: f64,
    /// How far the value that is meant may lie from the sum, as after rounding.
    pub slack: f64,
}

impl Sum {
    pub fn constant(constant: f64) -> Self {
        Self { constant, ..Self::default() }
    }

    pub fn of(weights: Weights) -> Self {
        Self { weights, ..Self::default() }
    }

    pub fn pixel(channel: usize) -> Self {
        Self::of([(Tap { channel, x: 0, y: 0 }, 1.0)].into())
    }

    /// `change` is linear.
    pub fn mapped(&self, change: impl Fn(f64) -> f64) -> Self {
        let weights = self.weights.iter().map(|(&tap, &weight)| (tap, change(weight))).filter(|it| it.1 != 0.0);
        Self { weights: weights.collect(), constant: change(self.constant), slack: change(self.slack).abs() }
    }

    pub fn times(&self, factor: f64) -> Self {
        self.mapped(|it| it * factor)
    }

    /// `self + other * factor`
    pub fn plus(mut self, other: &Self, factor: f64) -> Self {
        for (&tap, weight) in &other.weights {
            let sum = self.weights.entry(tap).or_default();
            *sum += factor * weight;
            if *sum == 0.0 {
                self.weights.remove(&tap);
            }
        }
        self.constant += factor * other.constant;
        self.slack += factor.abs() * other.slack;
        self
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.clone().plus(other, -1.0)
    }

    pub fn shifted(&self, (x, y): Offset) -> Self {
        let moved = |(tap, &weight): (&Tap, _)| (Tap { x: tap.x + x, y: tap.y + y, ..*tap }, weight);
        Self { weights: self.weights.iter().map(moved).collect(), ..*self }
    }

    pub fn is_constant(&self) -> bool {
        self.weights.is_empty()
    }

    pub fn only_tap(&self) -> Option<(Tap, f64)> {
        self.weights.first_key_value().filter(|_| self.weights.len() == 1).map(|(&tap, &weight)| (tap, weight))
    }

    /// Where its first tap is. Sums that differ by a shift are equal once this is taken off.
    pub fn origin(&self) -> Option<Offset> {
        self.weights.keys().next().map(Tap::offset)
    }
}

impl Tap {
    pub fn offset(&self) -> Offset {
        (self.x, self.y)
    }

    pub fn node(&self) -> Option<usize> {
        self.channel.checked_sub(FIRST_NODE)
    }
}

#[derive(Clone, PartialEq)]
pub enum Test {
    Positive(Sum),
    /// Never of another `Not`.
    Not(Box<Test>),
    Either(Box<[Test; 2]>),
}

impl Test {
    /// With more comparisons, the digital registers might not suffice.
    pub const MOST_COMPARISONS: usize = 4;

    pub fn negated(self) -> Self {
        if let Self::Not(test) = self { *test } else { Self::Not(self.into()) }
    }

    pub fn sums(&self) -> Vec<&Sum> {
        match self {
            Self::Positive(sum) => vec![sum],
            Self::Not(test) => test.sums(),
            Self::Either(tests) => tests.iter().flat_map(Self::sums).collect(),
        }
    }

    pub fn mapped(&self, change: &mut impl FnMut(&Sum) -> Sum) -> Self {
        match self {
            Self::Positive(sum) => Self::Positive(change(sum)),
            Self::Not(test) => Self::Not(test.mapped(change).into()),
            Self::Either(tests) => Self::Either(tests.each_ref().map(|test| test.mapped(change)).into()),
        }
    }
}

#[derive(Clone, PartialEq)]
pub enum Node {
    /// A picture that the program stores. It has no constant and no slack.
    Stage(Sum),
    Abs(Sum),
    /// Only on the way to a `Length`. No finished graph has one.
    Square(Sum),
    /// The root of the sum of two squares.
    Length([Sum; 2]),
    Extreme {
        is_max: bool,
        operands: Vec<Sum>,
    },
    /// The first value where the test holds.
    Choice {
        test: Test,
        values: [Sum; 2],
    },
}

impl Node {
    pub fn is_stage(&self) -> bool {
        matches!(self, Self::Stage(_))
    }

    pub fn sums(&self) -> Vec<&Sum> {
        match self {
            Self::Stage(sum) | Self::Abs(sum) | Self::Square(sum) => vec![sum],
            Self::Length(sums) => sums.iter().collect(),
            Self::Extreme { operands, .. } => operands.iter().collect(),
            Self::Choice { test, values } => test.sums().into_iter().chain(values).collect(),
        }
    }

    pub fn mapped(&self, mut change: impl FnMut(&Sum) -> Sum) -> Self {
        match self {
            Self::Stage(sum) => Self::Stage(change(sum)),
            Self::Abs(sum) => Self::Abs(change(sum)),
            Self::Square(sum) => Self::Square(change(sum)),
            Self::Length(sums) => Self::Length(sums.each_ref().map(change)),
            Self::Extreme { is_max, operands } => {
                Self::Extreme { is_max: *is_max, operands: operands.iter().map(change).collect() }
            }
            Self::Choice { test, values } => {
                Self::Choice { test: test.mapped(&mut change), values: values.each_ref().map(change) }
            }
        }
    }

    pub fn shifted(&self, by: Offset) -> Self {
        self.mapped(|sum| sum.shifted(by))
    }
}

pub struct Outlet {
    pub value: Sum,
    /// After pooling, only every so many rows and columns of the array belong to the result.
    pub stride: [i64; 2],
}

/// A node reads only earlier ones, and each is needed for a result.
#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    /// One for each kernel.
    pub results: Vec<Outlet>,
}

impl Graph {
    pub fn is_linear(&self) -> bool {
        self.nodes.iter().all(Node::is_stage) && self.results.iter().all(|result| result.value.constant == 0.0)
    }

    /// Whether one stored picture is made from another.
    pub fn has_stages(&self) -> bool {
        self.nodes.iter().flat_map(Node::sums).any(|sum| sum.weights.keys().any(|tap| tap.node().is_some()))
    }

    /// For each node, the taps that read it.
    pub fn uses(&self) -> Vec<usize> {
        let sums = self.nodes.iter().flat_map(Node::sums).chain(self.results.iter().map(|result| &result.value));
        let mut uses = vec![0; self.nodes.len()];
        sums.flat_map(|sum| sum.weights.keys()).filter_map(Tap::node).for_each(|node| uses[node] += 1);
        uses
    }
}
