//! Whether two plans have given the same output. They may regroup sums of reals, and nothing else.

use aptc_runtime::element::Element;
use aptc_runtime::number::{Number, load_cell};
use aptc_runtime::rehearsal::Value;

/// `None` for the usual one of each type.
pub fn agree(expected: &[Value], found: &[Value], tolerance: Option<f64>) -> bool {
    expected.len() == found.len()
        && expected.iter().zip(found).all(|(first, second)| are_close(first, second, tolerance))
}

fn reals(Value { element, cells, .. }: &Value) -> impl Iterator<Item = f64> {
    (0..cells.len() / element.size()).map(|index| Number::of_cell(*element, load_cell(*element, cells, index)).to_f64())
}

/// The error of a sum follows the size of its terms, so a cell is held against the largest of its array.
fn are_close(first: &Value, second: &Value, tolerance: Option<f64>) -> bool {
    if !first.element.is_real() || (first.element, &first.shape) != (second.element, &second.shape) {
        return first == second;
    }
    let tolerance = tolerance.unwrap_or(if first.element == Element::Float { 1e-5 } else { 1e-10 });
    let allowed = tolerance * reals(first).filter(|own| own.is_finite()).map(f64::abs).fold(0.0, f64::max);
    reals(first).zip(reals(second)).all(|(a, b)| a == b || a.is_nan() && b.is_nan() || (a - b).abs() <= allowed)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn doubles(values: &[f64]) -> Value {
        let cells = values.iter().flat_map(|value| value.to_ne_bytes()).collect();
        Value { element: Element::Double, shape: vec![values.len()], cells }
    }

    #[test]
    fn only_reals_may_differ_and_only_by_rounding() {
        let agrees = |first: &[f64], second: &[f64], tolerance| agree(&[doubles(first)], &[doubles(second)], tolerance);
        assert!(agrees(&[1.0, 0.0, f64::NAN], &[1.0 + 1e-14, 1e-15, f64::NAN], None));
        assert!(!agrees(&[1.0], &[1.0 + 1e-14], Some(0.0)));
        assert!(!agrees(&[1.0, 0.0], &[1.0, 1e-6], None));
        assert!(!agrees(&[f64::INFINITY, 1.0], &[f64::INFINITY, 2.0], None));
        assert!(!agrees(&[1.0], &[f64::NAN], None) && !agrees(&[1.0], &[1.0, 1.0], None));
        let long = |value: f64| [Value { element: Element::Long, ..doubles(&[value]) }];
        assert!(!agree(&long(1.0), &long(1.0 + 1e-15), None) && !agree(&long(1.0), &[], None));
    }
}
