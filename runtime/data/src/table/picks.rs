//! The columns that `read` picks, and messages that show such a call.

use super::rows::Row;
use super::sample::holds_numbers;
use crate::Pick;
use crate::error::{Fault, counted, listed};
use crate::number::excerpt;

/// What a table calls its columns.
pub struct Names {
    /// Empty if there is no header. A column without a name has an empty one.
    names: Vec<String>,
    columns: usize,
    /// How many columns at the left are an index without a name, as pandas and R write it.
    index_columns: usize,
}

impl Names {
    /// A comment above the data names the columns if it has a cell for each.
    pub fn new(header: Option<&Row>, comment: Option<&Row>, columns: usize) -> Self {
        let row = header.or(comment.filter(|comment| comment.filled() == columns));
        let cells = row.iter().flat_map(|row| &row.cells).take(columns);
        let names: Vec<_> = cells.map(|cell| cell.trimmed().to_owned()).collect();
        let unnamed = names.iter().take_while(|name| name.is_empty()).count();
        let is_index = header.is_some() && unnamed < columns && !names[unnamed..].iter().any(String::is_empty);
        Self { names, columns, index_columns: if is_index { unnamed } else { 0 } }
    }

    /// The position of each column to read.
    pub fn resolve(&self, picks: &[Pick]) -> Result<Vec<usize>, Fault> {
        if picks.is_empty() {
            return Ok((self.index_columns..self.columns).collect());
        }
        let position = |pick: &Pick| match pick {
            Pick::Name(name) => self.position_of(name),
            Pick::Position(position) => {
                usize::try_from(*position).ok().filter(|&at| at < self.columns).ok_or_else(|| {
                    let cause =
                        format!("there is no column {position}: the table has {}", counted(self.columns, "column"));
                    Fault::new(cause, "positions count from 0")
                })
            }
        };
        picks.iter().map(position).collect()
    }

    fn position_of(&self, name: &str) -> Result<usize, Fault> {
        let mut positions = (0..self.names.len()).filter(|&at| self.names[at] == name.trim());
        let name = excerpt(name);
        match (positions.next(), positions.next()) {
            (Some(only), None) => Ok(only),
            (Some(first), Some(second)) => Err(Fault::new(
                format!("more than one column is named {name}"),
                format!("pick by position, as in `read(file, {first})` or `read(file, {second})`"),
            )),
            _ if self.names.is_empty() => Err(Fault::new(
                format!("no header names a column {name}"),
                "pick by position, as in `read(file, 0)`, or add a header",
            )),
            _ if self.names.iter().any(|name| is_undecoded(name)) => Err(Fault::new(
                format!("no column is named {name}, and the header is not UTF-8 text"),
                "save it with the UTF-8 encoding, or pick by position",
            )),
            _ => Err(Fault::new(
                format!("no column is named {name}"),
                format!("the names are {}", listed(self.names.iter().map(|name| excerpt(name)))),
            )),
        }
    }

    /// The fault of reading numbers from a column of text, such as `example`. It shows how to leave the column out.
    pub fn text_column(&self, position: usize, example: &str, chosen: &[usize], data: &[Row]) -> Fault {
        let name = self.names.get(position).filter(|name| !name.is_empty());
        let column = name.map_or("this column".into(), |name| format!("the column {}", excerpt(name)));
        let cause = format!("{column} holds text, such as {}", excerpt(example));
        let all_numbers = |&at: &usize| {
            let mut cells = data.iter().filter_map(|row| row.cells.get(at));
            cells.all(|cell| cell.is_number() || cell.is_missing())
        };
        let mut numeric: Vec<_> = chosen.iter().copied().filter(all_numbers).collect();
        if numeric.is_empty() && chosen.iter().any(|&at| holds_numbers(data, at)) {
            numeric = chosen.iter().copied().filter(|&at| holds_numbers(data, at)).collect();
        }
        if numeric.is_empty() {
            return Fault::new(cause, "read it into a `String` array, or write numbers as `-1234.5`");
        }
        let mut sorted: Vec<_> = self.names.iter().collect();
        sorted.sort_unstable();
        let is_usable = |name: &&String| {
            let occurrences = sorted.partition_point(|own| own <= name) - sorted.partition_point(|own| own < name);
            occurrences == 1 && !name.is_empty() && !is_undecoded(name)
        };
        let by_name: Option<Vec<_>> =
            numeric.iter().map(|&at| self.names.get(at).filter(is_usable).map(|name| quoted(name))).collect();
        let arguments = by_name.unwrap_or_else(|| numeric.iter().map(usize::to_string).collect());
        Fault::new(cause, format!("pick the columns of numbers with {}", call(&arguments)))
    }
}

/// Whether the file had bytes here that are not UTF-8.
pub fn is_undecoded(text: &str) -> bool {
    text.contains(char::REPLACEMENT_CHARACTER)
}

/// A string literal of the language.
pub fn quoted(name: &str) -> String {
    let mut literal = String::from('"');
    for character in name.chars() {
        match character {
            '"' | '\\' => literal.extend(['\\', character]),
            _ if character.is_control() => literal.extend(character.escape_debug()),
            _ => literal.push(character),
        }
    }
    literal + "\""
}

pub fn call(arguments: &[String]) -> String {
    format!("`read(file, {})`", listed(arguments.iter().cloned()))
}
