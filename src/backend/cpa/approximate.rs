//! Rounds weights to binary fractions, which are all that halving can make.

use super::filter::Weights;

pub const GREATEST_DEPTH: u32 = 20;
/// Unless a depth is chosen, weights with up to this many binary places are kept as they are.
const EXACT_DEPTH: u32 = 16;
const USUAL_DEPTH: u32 = 8;

#[derive(Clone, Copy, Default)]
pub struct Approximation {
    /// The weights are now multiples of `2^-depth`.
    pub depth: u32,
    /// The sum of the sizes of the changes.
    pub error: f64,
}

impl Approximation {
    /// What to tell the user, if any weight has changed.
    pub fn note(self) -> Option<String> {
        let (steps, error) = (1 << self.depth, self.error);
        let unit = if steps == 1 { "whole numbers".to_owned() } else { format!("multiples of 1/{steps}") };
        let error = if error < 1e-3 { format!("{error:.2e}") } else { format!("{error:.5}") };
        (self.error > 0.0).then(|| format!("the weights are rounded to {unit}, with a total error of {error}"))
    }
}

/// Halves go up.
fn round(weight: f64, depth: u32) -> f64 {
    let unit = f64::from(1 << depth);
    (weight * unit + 0.5).floor() / unit
}

/// Takes the least depth whose error is small enough, or else the greatest that is allowed.
pub fn approximate(kernels: &mut [&mut Weights], depth: Option<u32>, max_error: Option<f64>) -> Approximation {
    let at = |depth| {
        let errors =
            kernels.iter().flat_map(|weights| weights.values()).map(|&weight| (weight - round(weight, depth)).abs());
        Approximation { depth, error: errors.fold(0.0, |sum, error| sum + error) }
    };
    let deepest = depth.unwrap_or(if at(EXACT_DEPTH).error == 0.0 { EXACT_DEPTH } else { USUAL_DEPTH });
    let is_close = |it: &Approximation| it.error <= max_error.unwrap_or(0.0);
    let approximation = (0..deepest).map(at).find(is_close).unwrap_or(at(deepest));
    for weights in kernels {
        weights.values_mut().for_each(|weight| *weight = round(*weight, approximation.depth));
        weights.retain(|_, weight| *weight != 0.0);
    }
    approximation
}
