//! The value of a cell in an array of numbers.

use super::cell::{Cell, is_grouped, truth_value, with_decimal_point};
use super::rows::BLANKS;
use crate::complex;
use crate::element::Element;
use crate::error::Fault;
use crate::number::{Number, NumberError, excerpt, parse_cell};

/// The line, the column and the text of a cell.
type Example = Option<(usize, usize, String)>;

/// Converts cells, and keeps what tells a decimal comma from a thousands separator.
pub struct Numbers {
    element: Element,
    separator: u8,
    first_point: Example,
    first_comma: Example,
    /// Whether some comma cannot be a thousands separator.
    has_decimal_comma: bool,
}

impl Numbers {
    pub fn new(element: Element, separator: u8) -> Self {
        // Spreadsheets separate by semicolons where the comma is the decimal mark.
        let has_decimal_comma = separator == b';' && element.is_real();
        Self { element, separator, first_point: None, first_comma: None, has_decimal_comma }
    }

    #[inline]
    pub fn convert(&mut self, cell: &Cell, line: usize, column: usize) -> Result<u64, Fault> {
        match parse_cell(self.element, &cell.text) {
            Ok(bits) => {
                if self.first_point.is_none() && cell.text.contains('.') {
                    self.first_point = Some((line, column, cell.trimmed().into()));
                }
                Ok(bits)
            }
            Err(error) => self.convert_unusual(cell, error, line, column),
        }
    }

    /// The real and the imaginary part.
    pub fn convert_complex(&mut self, cell: &Cell, line: usize, column: usize) -> Result<[u64; 2], Fault> {
        match complex::split(cell.trimmed()) {
            Some([real, imaginary]) => Ok([parse_cell(self.element, real)?, parse_cell(self.element, imaginary)?]),
            None => Ok([self.convert(cell, line, column)?, 0]),
        }
    }

    fn convert_unusual(&mut self, cell: &Cell, error: NumberError, line: usize, column: usize) -> Result<u64, Fault> {
        let text = cell.trimmed();
        if cell.is_missing() {
            if self.element.is_real() {
                return Ok(Number::Real(f64::NAN).convert(self.element));
            }
            let cause =
                if text.is_empty() { "the cell is empty".into() } else { format!("`{text}` is a missing value") };
            return Err(Fault::new(cause, "fill it in, or read into a `Float` or `Double` array, where it is NaN"));
        }
        if let Some(truth) = truth_value(text) {
            return Ok(Number::Integer(truth.into()).convert(self.element));
        }
        if let Some([real, imaginary]) = complex::split(text) {
            let is_real = imaginary.parse() == Ok(0.0);
            return if is_real { Ok(parse_cell(self.element, real)?) } else { Err(complex::not_real(self.element)) };
        }
        if let Some(number) = with_decimal_point(text) {
            if self.separator == BLANKS && !cell.is_quoted {
                return Err(Fault::new(
                    format!("between blanks, {} is two values or has a decimal comma", excerpt(text)),
                    "use one kind of separator; decimal commas need semicolons or tabs",
                ));
            }
            self.first_comma.get_or_insert_with(|| (line, column, text.into()));
            let may_be_grouped = is_grouped(text);
            self.has_decimal_comma |= !may_be_grouped;
            return parse_cell(self.element, &number)
                .map_err(|error| if may_be_grouped { ambiguous_comma(text) } else { error.into() });
        }
        if is_grouped(text) {
            return Err(Fault::new(format!("{} has thousands separators", excerpt(text)), "write numbers as `1234.5`"));
        }
        let mut parts = text.split([',', ';', ' ', '\t']).filter(|part| !part.is_empty());
        if matches!(error, NumberError::NotANumber(_)) && parts.all(|part| part.parse::<f64>().is_ok()) {
            let fix = "use one kind of separator throughout, which in a .tsv file is a tab";
            return Err(Fault::new(format!("{} is not one number", excerpt(text)), fix));
        }
        if text.contains(|c: char| !c.is_ascii() && (c.is_numeric() || "−–".contains(c))) {
            return Err(Fault::new(error, "write its sign and digits in ASCII"));
        }
        Err(error.into())
    }

    /// After the last cell: whether the commas were decimal commas.
    pub fn confirm(self) -> Result<(), Fault> {
        let Some((line, column, comma)) = self.first_comma else { return Ok(()) };
        let fault = match self.first_point {
            Some((line, _, point)) => Fault::new(
                format!("{} has a comma, but {} on line {line} has a point", excerpt(&comma), excerpt(&point)),
                "use one decimal mark, and no thousands separators",
            ),
            None if self.has_decimal_comma => return Ok(()),
            None => ambiguous_comma(&comma),
        };
        Err(fault.at_cell(line, column))
    }
}

fn ambiguous_comma(text: &str) -> Fault {
    Fault::new(format!("{} has a decimal comma or a thousands separator", excerpt(text)), "write numbers as `1234.5`")
}
