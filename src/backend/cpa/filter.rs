//! A filter as its author gave it: real weights, and registers with names.

use std::collections::BTreeMap;

use super::Isa;
use super::graph::Graph;

/// How far a weight may lie from the pixel, along each axis.
pub const REACH: i64 = 64;
/// Weights other than zero, in all kernels together.
pub const MOST_WEIGHTS: usize = 1100;
pub const GREATEST_WEIGHT: f64 = 65536.0;
/// Of inputs, and of kernels.
pub const MOST_PICTURES: usize = 32;

/// A pixel of an input, seen from another. x grows to the east and y to the north.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tap {
    pub channel: usize,
    pub y: i64,
    pub x: i64,
}

pub type Weights = BTreeMap<Tap, f64>;

pub struct Input {
    pub register: String,
    /// Inputs of one channel hold the same picture.
    pub channel: usize,
    /// The array of a program that it stands for.
    pub array: Option<String>,
}

pub struct Kernel {
    pub register: String,
    /// Empty unless the whole filter is linear.
    pub weights: Weights,
    pub array: Option<String>,
}

/// What a file leaves open is `None`.
#[derive(Default)]
pub struct Filter {
    pub inputs: Vec<Input>,
    pub kernels: Vec<Kernel>,
    /// How a program makes the kernels. It is empty for a filter that is given as weights.
    pub graph: Graph,
    pub registers: Option<Vec<String>>,
    pub isa: Option<Isa>,
    pub depth: Option<u32>,
    pub max_error: Option<f64>,
    /// The length that the author hopes not to exceed.
    pub most_instructions: Option<usize>,
}

/// `A` to `Z`, and then `R26` and so on.
pub fn register_name(number: usize) -> String {
    if number < 26 { char::from(b'A' + number as u8).into() } else { format!("R{number}") }
}

impl Filter {
    pub fn weights(&self) -> impl Iterator<Item = (&Tap, &f64)> {
        self.kernels.iter().flat_map(|kernel| &kernel.weights)
    }

    pub fn divide(&mut self, divisor: f64) {
        self.kernels.iter_mut().flat_map(|kernel| kernel.weights.values_mut()).for_each(|weight| *weight /= divisor);
        self.graph.results.iter_mut().for_each(|result| result.value = result.value.mapped(|it| it / divisor));
    }

    /// The rows and columns from one pixel of a kernel's result to the next.
    pub fn stride(&self, kernel: usize) -> [i64; 2] {
        self.graph.results.get(kernel).map_or([1, 1], |result| result.stride)
    }

    pub fn channels(&self) -> usize {
        self.inputs.iter().map(|input| input.channel + 1).max().unwrap_or(0)
    }

    pub fn check_limits(&self) -> Result<(), String> {
        if self.inputs.len().max(self.kernels.len()) > MOST_PICTURES {
            return Err(format!("a filter may have at most {MOST_PICTURES} inputs and {MOST_PICTURES} kernels"));
        }
        if self.weights().count() > MOST_WEIGHTS {
            return Err(format!("a filter may have at most {MOST_WEIGHTS} weights other than zero"));
        }
        for (Tap { x, y, .. }, weight) in self.weights() {
            if x.abs().max(y.abs()) > REACH {
                return Err(format!("there is a weight at ({x},{y}), but a filter may reach only {REACH} pixels"));
            }
            if weight.is_nan() || weight.abs() > GREATEST_WEIGHT {
                return Err(format!("the weight at ({x},{y}) is {weight:?}, but must lie within ±{GREATEST_WEIGHT}"));
            }
        }
        Ok(())
    }
}
