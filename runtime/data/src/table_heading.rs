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

fn is_comment(row: &StringRecord) -> bool {
    row[0].starts_with("# ")
}

/// How many of the first rows are heading: titles, and then at most one header.
///
/// A title is narrower than the table, a comment, or one cell that a blank line sets apart from the header.
pub(super) fn length(rows: &[StringRecord], line: impl Fn(&StringRecord) -> usize) -> usize {
    let above_numbers = rows.iter().take_while(|row| !starts_with_number(row)).count();
    let table_width = rows.get(above_numbers).or(rows.last()).map_or(0, width);
    let is_header = |index: usize| index < above_numbers && width(&rows[index]) > 0 && has_only_labels(&rows[index]);
    let follows_gap = |index: usize| width(&rows[index - 1]) == 0 || line(&rows[index]) > line(&rows[index - 1]) + 1;
    let single_cells = rows[..above_numbers].iter().take_while(|row| width(row) <= 1).count();
    let set_apart = (1..=single_cells).find(|&index| is_header(index) && follows_gap(index)).unwrap_or(0);
    let is_title = |row: &&StringRecord| (1..table_width).contains(&width(row)) || is_comment(row);
    let titles = set_apart + rows[set_apart..above_numbers].iter().take_while(is_title).count();
    if is_header(titles) {
        return titles + 1;
    }
    // With no header below it, a title that holds a value could be a short data row.
    rows[..titles].iter().take_while(|row| has_only_labels(row) || is_comment(row)).count()
}

/// The number of columns, which the last row of the heading announces unless it is a title. `data` is not empty.
pub(super) fn columns(heading: &StringRecord, data: &[StringRecord], separator: u8) -> Result<usize, Fault> {
    let first = &data[0];
    if is_comment(heading) {
        return Ok(width(first));
    }
    if width(heading) > 1 {
        return Ok(width(heading));
    }
    let is_digits = |cell: &str| !cell.is_empty() && cell.bytes().all(|byte| byte.is_ascii_digit());
    let may_be_one_number = |row: &StringRecord| {
        row.len() <= 2 && is_digits(row[0].trim_start_matches('-')) && row.get(1).is_none_or(is_digits)
    };
    if separator == b',' && heading.len() == 1 && first.len() == 2 && data.iter().all(may_be_one_number) {
        let row = excerpt(&format!("{},{}", &first[0], &first[1]));
        let cause = format!("below the one name {}, {row} is two cells or has a decimal comma", excerpt(&heading[0]));
        return Err(Fault::new(cause, "name both columns, or use decimal points"));
    }
    Ok(width(first))
}
