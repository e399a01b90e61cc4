//! What the text of one cell looks like.

use std::borrow::Cow;

use crate::complex;

/// How pandas, R, spreadsheets, databases and the UCI repository spell a missing value.
const MISSING: [&str; 11] = ["", "NA", "?", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "None", "\\N"];

/// Words that people type for a missing value. They are not taken for one, but neither for the name of a column.
const TYPED_MISSING: [&str; 5] = ["na", "n.a.", "none", "nil", "missing"];

#[derive(Clone)]
pub struct Cell<'a> {
    pub text: Cow<'a, str>,
    pub is_quoted: bool,
}

impl Cell<'_> {
    pub fn trimmed(&self) -> &str {
        self.text.trim()
    }

    pub fn is_blank(&self) -> bool {
        self.trimmed().is_empty()
    }

    pub fn is_missing(&self) -> bool {
        MISSING.contains(&self.trimmed())
    }

    /// With a decimal point or a decimal comma, a truth value, or a complex number.
    pub fn is_number(&self) -> bool {
        let text = self.trimmed();
        text.parse::<f64>().is_ok()
            || with_decimal_point(text).is_some()
            || truth_value(text).is_some()
            || complex::split(text).is_some()
    }

    /// Text that is no value, not even a misspelt one such as `$3`, `12 kg`, `-` or `#DIV/0!`.
    pub fn is_label(&self) -> bool {
        let text = self.trimmed();
        match text.chars().find(|c| c.is_alphanumeric()) {
            _ if TYPED_MISSING.contains(&text) => false,
            None => ["#", "%"].contains(&text) || text.contains(char::REPLACEMENT_CHARACTER),
            Some(first) => !(first.is_numeric() || self.is_number() || self.is_missing() || is_spreadsheet_error(text)),
        }
    }

    /// The value of a cell that holds only digits.
    pub fn natural(&self) -> Option<usize> {
        Some(self.trimmed()).filter(|text| is_digits(text))?.parse().ok()
    }
}

/// Spreadsheets spell truth values as words.
pub fn truth_value(text: &str) -> Option<bool> {
    [("true", true), ("false", false)].into_iter().find(|(word, _)| text.eq_ignore_ascii_case(word)).map(|pair| pair.1)
}

/// Such as `#N/A`, `#DIV/0!` and `#NAME?`, which other languages spell `#NV` or `#N/D`.
pub fn is_spreadsheet_error(text: &str) -> bool {
    let Some(name) = text.strip_prefix('#') else { return false };
    let is_upper_case = name.starts_with(char::is_uppercase) && !name.contains(char::is_lowercase);
    is_upper_case && (name.ends_with(['!', '?']) || name.starts_with("N/") || ["NV", "NA"].contains(&name))
}

/// The number that `text` spells with a decimal comma.
pub fn with_decimal_point(text: &str) -> Option<String> {
    let (whole, fraction) = text.split_once(',')?;
    let is_between_digits = is_digits(unsigned(whole)) && fraction.starts_with(|c: char| c.is_ascii_digit());
    is_between_digits.then(|| format!("{whole}.{fraction}")).filter(|number| number.parse::<f64>().is_ok())
}

/// Whether `text` could be a number with thousands separators, such as `1,234`, `1 234.5` or `1.234.567,8`.
pub fn is_grouped(text: &str) -> bool {
    let text = unsigned(text);
    let Some(mark) = text.chars().find(|c| !c.is_ascii_digit()) else { return false };
    let (whole, fraction) = text.split_once(|c| c != mark && ".,".contains(c)).unwrap_or((text, "0"));
    let mut groups = whole.split(mark);
    ",.' \u{a0}\u{202f}".contains(mark)
        && groups.next().is_some_and(|first| is_digits(first) && first.len() <= 3 && !first.starts_with('0'))
        && groups.all(|group| is_digits(group) && group.len() == 3)
        && is_digits(fraction)
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['-', '+']).unwrap_or(text)
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
