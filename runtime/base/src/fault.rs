//! What can go wrong while a program runs. Every target reports it in the same words.

use std::fmt;

use crate::element::Element;

/// A test of a value against a bound. The discriminants are part of the interface to generated code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Check {
    /// A subscript is below the extent and not negative.
    Index,
    /// An index or an extent is below 2^31, so that it can be used as an `Int`.
    FitsInt,
    /// The depth of a recursion is below its limit.
    Depth,
    /// The extent of a new array is not negative.
    Extent,
    /// The two sides of a copy have the same extent.
    SameExtent,
    /// A divisor is not zero.
    Divisor,
    /// Always fails: it stands at the end of a function that should have returned a value.
    Returned,
    /// The value is 0. Otherwise it and the bound are two shapes that do not fit, each as a [`PackedShape`].
    Shapes,
    /// A bound of a slice is not negative, and at most the extent.
    Bound,
    /// The value is not 0. The bound is a constant: the handle of the string that says what has failed.
    Assertion,
}

/// A shape in one `Long`, so that a fault can show it: equal fields for the extents, and the rank in the lowest bits.
pub struct PackedShape(pub i64);

impl PackedShape {
    pub const HIGHEST_RANK: usize = 5;
    /// What the extents are multiplied by to make room for the rank.
    pub const RANKS: i64 = 8;

    /// How many values the field of an extent has. Its greatest stands for all larger extents too.
    pub fn field(rank: usize) -> i64 {
        1 << (60 / rank)
    }
}

impl fmt::Display for PackedShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rank = (self.0.rem_euclid(Self::RANKS) as usize).max(1);
        let field = Self::field(rank);
        let show = |later: usize| match self.0 / Self::RANKS / field.pow(later as u32) % field {
            extent if extent == field - 1 => format!("({extent} or more)"),
            extent => extent.to_string(),
        };
        f.write_str(&(0..rank).rev().map(show).collect::<Vec<_>>().join("x"))
    }
}

impl Check {
    pub const ALL: [Check; 10] = [
        Self::Index,
        Self::FitsInt,
        Self::Depth,
        Self::Extent,
        Self::SameExtent,
        Self::Divisor,
        Self::Returned,
        Self::Shapes,
        Self::Bound,
        Self::Assertion,
    ];

    /// Says why `value`, of type `element`, failed. `text` looks up a string.
    pub fn describe(self, element: Element, value: u64, bound: i64, text: impl FnOnce(u64) -> String) -> String {
        let value = if element.is_signed() { i128::from(value as i64) } else { value.into() };
        match self {
            Self::Index => format!("index {value} is out of bounds for an extent of {bound}"),
            Self::FitsInt => format!("the index or extent {value} is too large to be used as an Int"),
            Self::Depth => format!("recursion is too deep: {value} calls are open"),
            Self::Extent => format!("an array cannot have an extent of {value}"),
            Self::SameExtent => format!("the shapes differ: an extent of {value} does not fit one of {bound}"),
            Self::Bound if value < 0 => format!("a slice has the bound {value}; only a literal counts from the end"),
            Self::Bound => format!("a slice reaches {value} cells into an extent of {bound}"),
            Self::Assertion => text(bound as u64),
            Self::Divisor => "division by zero".to_owned(),
            Self::Returned => "the function ended without returning a value".to_owned(),
            Self::Shapes => {
                format!("the shapes differ: {} does not fit {}", PackedShape(value as i64), PackedShape(bound))
            }
        }
    }
}

/// Why a program ends before `main` returns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The program called `exit`.
    Exit(i32),
    Fault(Fault),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub message: String,
    /// Where in the source, ready to print.
    pub location: Option<String>,
    /// The fault lies in an input file rather than in the program.
    pub bad_input: bool,
    /// The fault lies in the machine, so the other ranks of a job may not meet it.
    pub of_machine: bool,
}

impl Stop {
    pub fn fault(message: impl fmt::Display) -> Self {
        Self::Fault(Fault::new(message))
    }

    pub fn bad_input(message: impl fmt::Display) -> Self {
        Self::Fault(Fault { bad_input: true, ..Fault::new(message) })
    }

    pub fn of_machine(message: impl fmt::Display) -> Self {
        Self::Fault(Fault { of_machine: true, ..Fault::new(message) })
    }

    pub fn out_of_memory(element: Element, shape: &[i64]) -> Self {
        let bytes = shape.iter().fold(element.size() as f64, |bytes, &extent| bytes * extent as f64);
        let shape = shape.iter().map(i64::to_string).collect::<Vec<_>>().join("x");
        Self::of_machine(format!("out of memory: cannot allocate {shape} {element} ({:.1} GB)", bytes / 1e9))
    }

    /// Gives a fault a location, unless it has one.
    pub fn at(mut self, location: impl FnOnce() -> String) -> Self {
        if let Self::Fault(fault) = &mut self {
            fault.location.get_or_insert_with(location);
        }
        self
    }
}

impl Fault {
    pub fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), location: None, bad_input: false, of_machine: false }
    }

    /// The message, and under it the location.
    pub fn describe(&self) -> String {
        let location = self.location.as_ref().map_or(String::new(), |location| format!("\n  at {location}"));
        format!("{}{location}", self.message)
    }

    pub fn exit_status(&self) -> i32 {
        if self.bad_input { 1 } else { 3 }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "error: {}", self.describe())
    }
}
