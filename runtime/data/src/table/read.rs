//! Reading the rows of a table into an array.

use super::Dialect;
use super::cell::Cell;
use super::heading::Heading;
use super::numbers::Numbers;
use super::picks::{Names, is_undecoded};
use super::rows::Row;
use super::sample::{Sample, holds_numbers, split_number};
use super::totals::Totals;
use crate::element::Element;
use crate::error::{Fault, counted};
use crate::number::{excerpt, parse_character};
use crate::values::Values;
use crate::{Pick, Target, ValueType};

/// The shape is the target's if the table can have it, and otherwise rows by columns.
pub fn read(
    bytes: &[u8],
    dialect: Dialect,
    picks: &[Pick],
    ty: ValueType,
    target: Target,
) -> Result<(Vec<usize>, Values), Fault> {
    let (text, _, has_undecoded) = encoding_rs::UTF_8.decode(bytes);
    let ValueType { element, is_complex } = ty;
    let is_text = dialect.holds_text(element);
    if !is_text && let Some(at) = text.find('\0') {
        let fault = Fault::new("the file is not text", "save it as UTF-8 text, or in a format such as .npy");
        return Err(fault.at_line(crate::input::line_at(text.as_bytes(), at)));
    }
    // Nothing tells a header or a comment from a row of strings. Picked columns have the same rows in any array.
    let takes_every_cell = is_text && picks.is_empty();
    let sample = Sample::of(&text, dialect, !takes_every_cell);
    let name = picks.iter().find_map(Pick::name);
    let heading =
        if takes_every_cell { Heading::default() } else { Heading::of(&sample, dialect, name.map(str::trim))? };
    let is_list = dialect == Dialect::Plain && picks.is_empty() && heading.header.is_none();
    let mut reader = Reader {
        data: &sample.rows[heading.length..],
        above: heading.length.checked_sub(1).map(|last| &sample.rows[last]),
        sample: &sample,
        heading: &heading,
        dialect,
        element,
        is_complex,
        takes_every_cell,
        has_undecoded,
        may_be_ragged: is_list && matches!(target, Target::Rank(1) | Target::Shape(_)),
        numbers: Numbers::new(element, sample.source.separator),
        values: Values::new(element),
    };
    if reader.may_be_ragged && !is_text && matches!(target, Target::Rank(_)) {
        reader.check_list()?;
    }
    let grid = reader.read(picks)?;
    reader.numbers.confirm()?;
    Ok((shape(grid, reader.values.len() / ty.parts(), is_list, target), reader.values))
}

/// `grid` is `None` if the rows differ in length. A list may be written on one line, or on as many as it takes.
fn shape(grid: Option<[usize; 2]>, count: usize, is_list: bool, target: Target) -> Vec<usize> {
    let is_flat = grid.is_none_or(|grid| grid.contains(&1) || count == 0);
    match (target, grid) {
        (Target::Shape(shape @ [.., last]), _)
            if count == shape.iter().product()
                && (count == 0 || (is_list && is_flat) || grid.is_some_and(|[_, columns]| columns == *last)) =>
        {
            shape.to_vec()
        }
        (Target::Rank(rank), Some([0, 0])) => vec![0; rank],
        (_, Some(grid)) if !(target.rank() == 1 && (is_flat || is_list)) => grid.to_vec(),
        _ => vec![count],
    }
}

fn no_data() -> Fault {
    Fault::new("there is text, but no row of data below it", "add the data")
}

struct Reader<'a> {
    sample: &'a Sample<'a>,
    heading: &'a Heading<'a>,
    /// The last row of the heading, and the sample's rows below it.
    above: Option<&'a Row<'a>>,
    data: &'a [Row<'a>],
    dialect: Dialect,
    element: Element,
    is_complex: bool,
    takes_every_cell: bool,
    has_undecoded: bool,
    may_be_ragged: bool,
    numbers: Numbers,
    values: Values,
}

impl<'a> Reader<'a> {
    /// Gives the numbers of rows and columns, unless the rows differ in length.
    fn read(&mut self, picks: &[Pick]) -> Result<Option<[usize; 2]>, Fault> {
        let Some(first) = self.data.first() else { return self.without_data().map(|()| Some([0, 0])) };
        let model = self.heading.header.as_ref().unwrap_or(first);
        let columns = self.columns(model)?;
        let comment = self.sample.comment.filter(|_| self.above.is_none()).map(|text| self.sample.source.split(text));
        let names = Names::new(self.heading.header.as_ref(), comment.as_ref(), columns);
        let chosen = names.resolve(picks)?;
        let starts_with_text = !holds_numbers(self.data, 0);
        // Each line of a list may end in a separator, as in C.
        let has_terminators = model.cells.len() > columns;
        let (mut height, mut is_ragged, mut follows_row) = (0, false, self.above.is_some());
        let (mut rows, mut row, mut totals) = (self.sample.source.clone(), Row::default(), Totals::default());
        while rows.next(&mut row)? {
            if self.is_heading(&row) {
                continue;
            }
            if let Some(comment) = row.comment {
                follows_row = false;
                if starts_with_text {
                    self.check_comment(comment, row.line, columns)?;
                }
                continue;
            }
            self.check_empty(&row, columns, follows_row)?;
            let width = self.width(&row).max(if has_terminators { 1 } else { row.cells.len().min(columns) });
            let fits = width <= columns && columns <= row.cells.len();
            if self.may_be_ragged && width != columns {
                is_ragged = true;
                self.push_row(&row, 0..width, &names, &chosen)?;
            } else if fits {
                self.push_row(&row, chosen.iter().copied(), &names, &chosen)?;
            } else {
                return Err(self.uneven(&row, if width > columns { width } else { row.cells.len() }, model, columns));
            }
            (height, follows_row) = (height + 1, true);
            if !self.takes_every_cell {
                totals.note(&row);
            }
        }
        totals.check()?;
        if self.heading.announced_rows.is_some_and(|announced| announced != height) {
            let title = &self.sample.rows[0];
            return Err(self.uneven(title, title.filled(), model, columns));
        }
        Ok((!is_ragged).then_some([height, chosen.len()]))
    }

    fn is_heading(&self, row: &Row) -> bool {
        self.above.is_some_and(|above| row.line <= above.line)
    }

    /// An empty cell at the end of a row is padding among numbers, but a value among a table's strings.
    fn width(&self, row: &Row) -> usize {
        let is_value = |cell: &Cell| cell.is_quoted || !cell.is_blank();
        match self.dialect {
            _ if !self.takes_every_cell => row.filled(),
            Dialect::Plain => row.cells.iter().rposition(is_value).map_or(0, |last| last + 1),
            Dialect::Csv | Dialect::Tsv => row.cells.len(),
        }
    }

    /// Empty cells at the end of the `model` row count as far as any row has a value below them.
    fn columns(&self, model: &Row) -> Result<usize, Fault> {
        let (mut columns, mut rows, mut row) = (self.width(model).max(1), self.sample.source.clone(), Row::default());
        while columns < model.cells.len() && rows.next(&mut row)? {
            if !self.is_heading(&row) {
                columns = columns.max(self.width(&row).min(model.cells.len()));
            }
        }
        Ok(columns)
    }

    /// A file with nothing but comments is an array with no elements.
    fn without_data(&self) -> Result<(), Fault> {
        let (mut rows, mut row) = (self.sample.source.clone(), Row::default());
        while rows.next(&mut row)? {
            if let Some(comment) = row.comment {
                self.check_comment(comment, row.line, 2)?;
            }
        }
        self.above.map_or(Ok(()), |last| Err(no_data().at_line(last.line)))
    }

    /// One number to a line, with a decimal comma, would pass for a list of twice as many.
    fn check_list(&self) -> Result<(), Fault> {
        let is_suspect = self.sample.source.separator == b',' && self.data.len() > 1;
        let Some((line, number)) = split_number(self.data, b',').filter(|_| is_suspect) else { return Ok(()) };
        let cause = format!("{} is several values, or has a decimal comma or a thousands separator", excerpt(&number));
        Err(Fault::new(cause, "separate values with blanks, and write numbers as `1234.5`").at_line(line))
    }

    /// Where the first column is text, `#7,2.5` could be a row.
    fn check_comment(&self, comment: &'a str, line: usize, columns: usize) -> Result<(), Fault> {
        let cells = self.sample.source.split(comment).cells;
        if !comment.starts_with([' ', '\t']) && cells.len() >= columns && cells.iter().skip(1).any(Cell::is_number) {
            let fix = "put the first cell of a row in quotes, and a blank after the `#` of a comment";
            return Err(Fault::new("this line could be a comment or a row", fix).at_line(line));
        }
        Ok(())
    }

    /// Spreadsheets write an empty row as pandas writes one of missing values, and an empty cell of a single column as
    /// a blank line.
    fn check_empty(&self, row: &Row, columns: usize, follows_row: bool) -> Result<(), Fault> {
        let line = match row.cells.len() {
            1 if row.follows_blank_line && follows_row && columns == 1 && self.dialect != Dialect::Plain => {
                row.line - 1
            }
            2.. if self.width(row) == 0 => row.line,
            _ => return Ok(()),
        };
        let missing = if self.element == Element::String { "`\"\"`" } else { "`nan`" };
        let fix = format!("remove the line, or write {missing} in each cell");
        Err(Fault::new("this is an empty row, or a row of missing values", fix).at_line(line))
    }

    fn uneven(&self, row: &Row, cells: usize, model: &Row, columns: usize) -> Fault {
        let cause = format!("this row has {}, but line {} has {columns}", counted(cells, "cell"), model.line);
        let mut fix = "give every row the same number of cells, and start any other line with `#`".to_owned();
        if self.sample.source.separator == b',' {
            fix += "; decimal commas need semicolons or tabs as separators";
        }
        Fault::new(cause, fix).at_line(row.line)
    }

    #[inline]
    fn push_row(
        &mut self,
        row: &Row,
        positions: impl Iterator<Item = usize>,
        names: &Names,
        chosen: &[usize],
    ) -> Result<(), Fault> {
        for position in positions {
            let cell = &row.cells[position];
            if let Err(fault) = self.push_cell(cell, row.line, position + 1) {
                let fault = self.misplaced_text(row, position, names, chosen).unwrap_or(fault);
                return Err(fault.at_cell(row.line, position + 1));
            }
        }
        Ok(())
    }

    /// Where a cell is no number because its whole column or row is text, the fault that says so.
    #[cold]
    fn misplaced_text(&self, row: &Row, position: usize, names: &Names, chosen: &[usize]) -> Option<Fault> {
        let cell = &row.cells[position];
        if matches!(self.element, Element::String | Element::Char) || cell.is_number() || cell.is_missing() {
            return None;
        }
        let is_row_of_text = !row.has_number() && row.cells.iter().any(Cell::is_label);
        if is_row_of_text && self.sample.rows.len() == 1 {
            return Some(no_data());
        }
        if holds_numbers(self.data, position) {
            let cause = format!("{} is not a number, and its row has none", excerpt(cell.trimmed()));
            return is_row_of_text.then(|| Fault::new(cause, "correct it, or start a line that is not data with `#`"));
        }
        (chosen.len() > 1 || cell.is_label()).then(|| names.text_column(position, cell.trimmed(), chosen, self.data))
    }

    #[inline]
    fn push_cell(&mut self, cell: &Cell, line: usize, column: usize) -> Result<(), Fault> {
        if self.has_undecoded && is_undecoded(&cell.text) {
            return Err(Fault::new("the cell is not UTF-8 text", "save the file with the UTF-8 encoding"));
        }
        let is_plain = self.dialect == Dialect::Plain;
        let text = || if is_plain && !cell.is_quoted { cell.text.trim_ascii() } else { &cell.text };
        match self.element {
            Element::String => self.values.push_string(text()),
            Element::Char if is_plain => self.values.push(parse_character(text()).ok_or_else(|| {
                Fault::new(format!("{} is not one character", excerpt(text())), "read into a `String` or `Int8` array")
            })?),
            _ if self.is_complex => self
                .numbers
                .convert_complex(cell, line, column)?
                .into_iter()
                .try_for_each(|part| self.values.push(part)),
            _ => self.values.push(self.numbers.convert(cell, line, column)?),
        }
    }
}
