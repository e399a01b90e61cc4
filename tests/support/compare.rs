//! Compares printed output.

const LINES_SHOWN: usize = 8;

/// Without a tolerance the texts must be equal. With one they are compared word by word, and a finite number may
/// be off by `tolerance * max(1, |expected|)`.
pub fn output(expected: &str, actual: &str, tolerance: Option<f64>) -> Result<(), String> {
    let (expected, actual): (Vec<_>, Vec<_>) = (expected.split('\n').collect(), actual.split('\n').collect());
    let differences: Vec<_> = (0..expected.len().max(actual.len()))
        .map(|line| (line + 1, expected.get(line), actual.get(line)))
        .filter(|(_, expected, actual)| !expected.zip(*actual).is_some_and(|(a, b)| lines_agree(a, b, tolerance)))
        .take(LINES_SHOWN)
        .map(|(line, expected, actual)| {
            let [expected, actual] = [expected, actual].map(|text| *text.unwrap_or(&"(no line)"));
            format!("line {line}\n  expected: {expected:.400}\n  actual:   {actual:.400}")
        })
        .collect();
    if differences.is_empty() { Ok(()) } else { Err(differences.join("\n")) }
}

fn lines_agree(expected: &str, actual: &str, tolerance: Option<f64>) -> bool {
    let Some(tolerance) = tolerance else { return expected == actual };
    let (expected, actual): (Vec<_>, Vec<_>) = (expected.split(' ').collect(), actual.split(' ').collect());
    expected.len() == actual.len() && expected.iter().zip(&actual).all(|(a, b)| a == b || is_close(a, b, tolerance))
}

fn is_close(expected: &str, actual: &str, tolerance: f64) -> bool {
    let (Ok(expected), Ok(actual)) = (expected.parse::<f64>(), actual.parse::<f64>()) else { return false };
    expected.is_finite() && (expected - actual).abs() <= tolerance * expected.abs().max(1.0)
}
