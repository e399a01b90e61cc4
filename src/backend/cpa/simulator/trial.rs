//! Tries a program on made-up pictures, beside the graph that it is meant to compute.

use super::super::graph::{Node, Sum, Test};
use super::super::levels::{NOISE, power_of_two};
use super::super::pipeline::Accuracy;
use super::{Conditions, Picture, Simulator};

const SIZE: usize = 48;
/// The pictures consist of flat squares of these sizes, so that a blurred one still covers the range.
const SQUARES: [usize; 3] = [1, 3, 12];
/// What the rounding of doubles may add, relative to the range.
const ROUNDING: f64 = 1e-9;

/// The graph's own values on an array whose edges are joined. A pixel that a close comparison decides is not a number.
struct Reference<'a> {
    inputs: &'a [Picture],
    nodes: Vec<Picture>,
    margin: f64,
}

impl Reference<'_> {
    fn sum(&self, sum: &Sum) -> Vec<f64> {
        let mut total = self.inputs[0].filled(sum.constant);
        for (tap, &weight) in &sum.weights {
            total.add(
                tap.node().map_or_else(|| &self.inputs[tap.channel], |it| &self.nodes[it]),
                tap.offset(),
                weight,
                true,
            );
        }
        total.pixels
    }

    fn test(&self, test: &Test) -> Vec<Option<bool>> {
        match test {
            Test::Positive(sum) => {
                self.sum(sum).iter().map(|it| (it.abs() > self.margin).then_some(*it > 0.0)).collect()
            }
            Test::Not(test) => self.test(test).iter().map(|holds| holds.map(|holds| !holds)).collect(),
            Test::Either(tests) => {
                self.test(&tests[0]).iter().zip(self.test(&tests[1])).map(|(&one, other)| Some(one? | other?)).collect()
            }
        }
    }

    fn node(&self, node: &Node) -> Vec<f64> {
        let sums: Vec<_> = node.sums().into_iter().map(|sum| self.sum(sum)).collect();
        let holds = if let Node::Choice { test, .. } = node { self.test(test) } else { Vec::new() };
        let pixel = |at: usize| match node {
            Node::Stage(_) => sums[0][at],
            Node::Abs(_) => sums[0][at].abs(),
            Node::Square(_) => sums[0][at].powi(2),
            Node::Length(_) => sums[0][at].hypot(sums[1][at]),
            Node::Extreme { .. } if sums.iter().any(|sum| sum[at].is_nan()) => f64::NAN,
            Node::Extreme { is_max, .. } => {
                sums.iter().map(|sum| sum[at]).fold(f64::NAN, if *is_max { f64::max } else { f64::min })
            }
            Node::Choice { .. } => holds[at].map_or(f64::NAN, |holds| sums[sums.len() - 1 - usize::from(holds)][at]),
        };
        (0..SIZE * SIZE).map(pixel).collect()
    }
}

impl Simulator<'_> {
    /// Sets of inputs, with half of their squares at the ends of the range.
    fn samples(&self) -> Vec<Vec<Picture>> {
        let (range, mut random) = (self.task.levels.input, fastrand::Rng::with_seed(0));
        let mut picture = |square: usize| {
            let level = |_| range.low + (range.high - range.low) * (2.0 * random.f64() - 0.5).clamp(0.0, 1.0);
            let levels: Vec<_> = (0..SIZE * SIZE).map(level).collect();
            let pixels = (0..SIZE * SIZE).map(|at| levels[at / SIZE / square * SIZE + at % SIZE / square]).collect();
            Picture { height: SIZE, width: SIZE, pixels }
        };
        SQUARES.map(|square| (0..self.task.filter.channels()).map(|_| picture(square)).collect()).into()
    }

    fn results(&self, inputs: &[Picture], noise: f64) -> Result<Vec<Picture>, String> {
        Ok(self.filter(inputs, self.task.levels.exponent(), Conditions { clips: false, noise, wraps: true })?.0)
    }

    /// Fails unless the results are as close to the graph's as `accuracy` says.
    pub fn try_out(&self, accuracy: &Accuracy) -> Result<(), String> {
        let (filter, rounding) = (&self.task.filter, ROUNDING * self.task.levels.input.peak());
        for inputs in self.samples() {
            let mut reference = Reference { inputs: &inputs, nodes: Vec::new(), margin: accuracy.margin + rounding };
            for node in &filter.graph.nodes {
                reference.nodes.push(Picture { height: SIZE, width: SIZE, pixels: reference.node(node) });
            }
            for (number, found) in self.results(&inputs, 0.0)?.iter().enumerate() {
                let (scale, error) = (power_of_two(-accuracy.exponents[number]), accuracy.errors[number]);
                let is_right = |found: f64, wanted: f64| {
                    wanted.is_nan() || (found - wanted).abs() <= error + rounding + ROUNDING * scale
                };
                let mut pairs =
                    found.times(scale).pixels.into_iter().zip(reference.sum(&filter.graph.results[number].value));
                if let Some((found, wanted)) = pairs.find(|&(found, wanted)| !is_right(found, wanted)) {
                    let register = &filter.kernels[number].register;
                    return Err(format!(
                        "on a test picture, {register} gives {found:.3} for {wanted:.3}, and may be off by {error:.3}"
                    ));
                }
            }
        }
        Ok(())
    }

    /// For each result, the root mean square of what noise changes, in levels. Beyond linear programs it is measured.
    pub fn noise(&self) -> Result<Vec<f64>, String> {
        let registers = self.task.filter.kernels.iter().map(|kernel| self.task.number_of(&kernel.register));
        if let Some(exact) = registers.map(|register| Some(NOISE * self.variance(register)?.sqrt())).collect() {
            return Ok(exact);
        }
        let mut squares = vec![0.0; self.task.filter.kernels.len()];
        for inputs in self.samples() {
            for ((sum, clean), noisy) in
                squares.iter_mut().zip(self.results(&inputs, 0.0)?).zip(self.results(&inputs, NOISE)?)
            {
                *sum +=
                    clean.pixels.iter().zip(noisy.pixels).map(|(clean, noisy)| (noisy - clean).powi(2)).sum::<f64>();
            }
        }
        Ok(squares.iter().map(|sum| (sum / (SQUARES.len() * SIZE * SIZE) as f64).sqrt()).collect())
    }
}
