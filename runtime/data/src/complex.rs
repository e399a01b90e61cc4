//! Complex numbers as text, and what becomes of one in an array of reals.

use crate::element::Element;
use crate::error::Fault;

/// The real and the imaginary part of `1+2j`, `1+2i`, `(1+2j)` or `2j`.
pub(crate) fn split(text: &str) -> Option<[&str; 2]> {
    let text = text.strip_prefix('(').and_then(|inner| inner.strip_suffix(')')).map_or(text, str::trim);
    let parts = text.strip_suffix(['i', 'j'])?;
    let is_joint = |&at: &usize| at > 0 && !parts[..at].ends_with(['e', 'E']);
    let parts = match parts.match_indices(['+', '-']).map(|(at, _)| at).find(is_joint) {
        // A format such as `%g+%gj` gives `1+-2j`.
        Some(at) if parts[at..].starts_with("+-") => [&parts[..at], &parts[at + 1..]],
        Some(at) => [&parts[..at], &parts[at..]],
        // `Nani` is a name.
        None if text.ends_with('i') && parts.chars().all(char::is_alphabetic) => return None,
        None => ["0", parts],
    };
    parts.iter().all(|part| part.parse::<f64>().is_ok()).then_some(parts)
}

/// The fault of reading a value with an imaginary part into an array of `element`.
pub(crate) fn not_real(element: Element) -> Fault {
    Fault::new(format!("the value has an imaginary part, which {element} cannot hold"), "declare the array `Complex`")
}
