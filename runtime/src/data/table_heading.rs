//! Telling the title lines and the header row of a table from its data. A row that might be data is never skipped.

use csv::StringRecord;

use super::error::Fault;
use crate::number::excerpt;

/// The number of cells up to the last one that is not blank, since spreadsheets pad rows with separators.
pub(super) fn width(row: &StringRecord) -> usize {
    row.len() - row.iter().rev().take_while(|cell| cell.trim().is_empty()).count()
}

/// Spreadsheets spell truth values as words.
pub(super) fn truth_value(cell: &str) -> Option<bool> {
    [("true", true), ("false", false)].into_iter().find(|(word, _)| cell.eq_ignore_ascii_case(word)).map(|pair| pair.1)
}

fn is_number(cell: &str) -> bool {
    cell.parse::<f64>().is_ok() || truth_value(cell).is_some()
}

/// Includes misspelled and missing values such as `1,5`, `$3`, `12 kg`, `-` and `#N/A`.
fn resembles_value(cell: &str) -> bool {
    const MISSING: [&str; 8] = ["na", "n/a", "n.a.", "null", "none", "nil", "missing", "<na>"];
    let is_spreadsheet_error = cell.starts_with('#') && (cell.ends_with(['!', '?']) || cell == "#N/A");
    match cell.chars().find(|c| c.is_alphanumeric()) {
        None => !["", "#", "%"].contains(&cell),
        Some(first) => {
            first.is_numeric()
                || is_number(cell)
                || is_spreadsheet_error
                || MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word))
        }
    }
}

fn has_only_labels(row: &StringRecord) -> bool {
    !row.iter().map(str::trim).any(resembles_value)
}

fn starts_with_number(row: &StringRecord) -> bool {
    row.iter().map(str::trim).find(|cell| !cell.is_empty()).is_some_and(is_number)
}

/// How many of the first rows are heading: titles, which are narrower than the table, and then at most one header.
pub(super) fn length(rows: &[StringRecord]) -> usize {
    let above_numbers = rows.iter().take_while(|row| !starts_with_number(row)).count();
    let table_width = rows.get(above_numbers).or(rows.last()).map_or(0, width);
    let titles = rows[..above_numbers].iter().take_while(|row| width(row) < table_width).count();
    if titles < above_numbers && has_only_labels(&rows[titles]) {
        return titles + 1;
    }
    // With no header below it, a title that holds a value could be a short data row.
    rows[..titles].iter().take_while(|row| has_only_labels(row)).count()
}

/// The number of columns, which the last row of the heading announces unless it is a title.
pub(super) fn columns(heading: &StringRecord, first_row: &StringRecord, separator: u8) -> Result<usize, Fault> {
    if width(heading) > 1 {
        return Ok(width(heading));
    }
    let is_one_word = heading.len() == 1 && !heading[0].trim().contains(' ');
    let is_digits = |cell: &str| !cell.is_empty() && cell.bytes().all(|byte| byte.is_ascii_digit());
    let is_split_number =
        first_row.len() == 2 && is_digits(first_row[0].trim_start_matches('-')) && is_digits(&first_row[1]);
    if separator == b',' && is_one_word && is_split_number {
        let row = excerpt(&format!("{},{}", &first_row[0], &first_row[1]));
        let cause = format!("below the one name {}, {row} is two cells or has a decimal comma", excerpt(&heading[0]));
        return Err(Fault::new(cause, "name both columns, or use decimal points"));
    }
    Ok(width(first_row))
}
