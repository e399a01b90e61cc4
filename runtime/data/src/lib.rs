//! Data files: `read` and `write`, in the format that the file's extension names.
//!
//! Cells are native-endian bytes in row-major order.

mod error;
pub mod input;
mod npy;
mod output;
mod picture;
pub mod staging;
mod table;
mod table_heading;
mod text;
mod values;

use std::path::Path;

use aptc_base::{element, number, strings};
pub use error::DataError;
use error::{Fault, counted};
use values::Values;

use crate::element::Element;
use crate::number::{Number, load_cell};
use crate::strings::Strings;

/// What a missing, short, long or non-numeric file leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// An error, as in `.apt` programs.
    Strict,
    /// Zeros and a notice, as in `.par` programs.
    Tolerant,
}

impl Severity {
    /// Converts a value of a binary file. Only a tolerant read may change its meaning.
    #[inline]
    fn convert(self, number: Number, element: Element) -> Result<u64, Fault> {
        match self {
            Self::Strict => Ok(number.convert_checked(element)?),
            Self::Tolerant => Ok(number.convert(element)),
        }
    }
}

#[derive(Clone, Copy)]
enum Format {
    Npy,
    Table { usual_separator: u8 },
    Picture(picture::Kind),
    Text,
}

impl Format {
    fn of(path: &str) -> Self {
        match Path::new(path).extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("npy") => Self::Npy,
            Some("csv") => Self::Table { usual_separator: b',' },
            Some("tsv") => Self::Table { usual_separator: b'\t' },
            Some("png") => Self::Picture(picture::Kind::Png),
            Some("pgm") => Self::Picture(picture::Kind::Pgm),
            Some("ppm") => Self::Picture(picture::Kind::Ppm),
            _ => Self::Text,
        }
    }

    fn check_holds(self, element: Element) -> Result<(), Fault> {
        if element == Element::String && matches!(self, Self::Npy | Self::Picture(_)) {
            return Err(Fault::new("this format is for numbers, and the array holds strings", "use a .csv file"));
        }
        Ok(())
    }
}

/// An opened file whose shape is known, so that the caller can allocate its cells.
pub struct Source {
    path: String,
    shape: Vec<usize>,
    content: Content,
}

enum Content {
    /// Still on disk, so that it can go straight into the cells.
    Npy(npy::Body),
    Parsed(Values),
}

impl Source {
    /// The shape has the given rank if the format can oblige.
    fn load(path: &str, element: Element, rank: usize, severity: Severity) -> Result<Self, Fault> {
        let format = Format::of(path);
        let file = input::Input::open(path)?;
        format.check_holds(element)?;
        let parsed = |(shape, values)| (shape, Content::Parsed(values));
        let (shape, content) = match (format, severity) {
            (Format::Npy, _) => npy::open(file, element, severity).map(|(shape, body)| (shape, Content::Npy(body)))?,
            (Format::Picture(kind), _) => parsed(picture::read(&file.bytes()?, kind, element, rank, severity)?),
            (_, Severity::Tolerant) => parsed(text::read_tolerantly(&file.bytes()?, element)?),
            (Format::Table { usual_separator }, _) => {
                parsed(table::read(&file.text()?, usual_separator, element, rank)?)
            }
            (Format::Text, _) => parsed(text::read(&file.text()?, element, rank)?),
        };
        Ok(Self { path: path.into(), shape, content })
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Stores the file's values, or as many as `cells` has room for.
    pub fn fill(self, cells: &mut [u8], strings: &mut Strings) -> Result<(), DataError> {
        match self.content {
            Content::Npy(body) => body.fill(&self.shape, cells).map_err(|fault| fault.reading(&self.path))?,
            Content::Parsed(values) => values.fill(cells, strings),
        }
        Ok(())
    }
}

/// `var [[Float]] a = read(path)`: the array takes the file's shape. Always strict.
pub fn open(path: &str, element: Element, rank: usize) -> Result<Source, DataError> {
    let source = Source::load(path, element, rank, Severity::Strict).map_err(|fault| fault.reading(path))?;
    let found = source.shape.len();
    if found != rank {
        let cause = format!("the file has shape {:?}, but the array has rank {rank}", source.shape);
        let fix = match found {
            0 => "save the value as an array".into(),
            _ => format!("declare it as `{}{element}{}`", "[".repeat(found), "]".repeat(found)),
        };
        return Err(Fault::new(cause, fix).reading(path));
    }
    Ok(source)
}

/// `a = read(path)`. Returns what PPL prints to standard output about a tolerated fault, which is usually nothing.
pub fn read_into(
    path: &str,
    element: Element,
    shape: &[usize],
    cells: &mut [u8],
    strings: &mut Strings,
    severity: Severity,
) -> Result<String, DataError> {
    if severity == Severity::Tolerant {
        return Ok(read_tolerantly(path, element, shape.len(), cells, strings));
    }
    // PPL's text has a count, but no shape.
    let flat = [cells.len() / element.size()];
    let is_text = matches!(Format::of(path), Format::Text);
    let wanted = if is_text { &flat } else { shape };
    let source = Source::load(path, element, wanted.len(), severity).map_err(|fault| fault.reading(path))?;
    if source.shape != wanted {
        let cause = if is_text {
            let held = counted(source.shape[0], "value");
            format!("the file has {held}, but the array of shape {shape:?} needs {}", flat[0])
        } else {
            format!("the file has shape {:?}, but the array has shape {shape:?}", source.shape)
        };
        let fix = "correct the file, or declare the array with `= read(..)` so that it takes the file's shape";
        return Err(Fault::new(cause, fix).reading(path));
    }
    source.fill(cells, strings).map(|()| String::new())
}

fn read_tolerantly(path: &str, element: Element, rank: usize, cells: &mut [u8], strings: &mut Strings) -> String {
    let expected = cells.len() / element.size();
    let outcome = Source::load(path, element, rank, Severity::Tolerant).map_err(|fault| fault.reading(path));
    let outcome = outcome.and_then(|source| {
        let provided: usize = source.shape.iter().product();
        source.fill(cells, strings).map(|()| provided)
    });
    let mut notice = String::new();
    if outcome.as_ref().is_err_and(DataError::could_not_open) {
        notice += "Unable to open file\n";
    }
    let provided = outcome.unwrap_or(0);
    cells[provided.min(expected) * element.size()..].fill(0);
    if provided != expected {
        notice += &format!("Array size mismatch\nExpected:{expected}\nProvided:{provided}\n");
    }
    notice
}

/// An array on its way to a file.
#[derive(Clone, Copy)]
struct Array<'a> {
    element: Element,
    shape: &'a [usize],
    cells: &'a [u8],
    strings: &'a Strings,
}

impl Array<'_> {
    fn cell_bits(self) -> impl Iterator<Item = u64> {
        (0..self.cells.len() / self.element.size()).map(move |index| load_cell(self.element, self.cells, index))
    }
}

/// `write(path, {a})`. The file is replaced as a whole or not at all.
pub fn write_array(
    path: &str,
    element: Element,
    shape: &[usize],
    cells: &[u8],
    strings: &Strings,
) -> Result<(), DataError> {
    let array = Array { element, shape, cells, strings };
    let format = Format::of(path);
    let written = format.check_holds(element).and_then(|()| match format {
        Format::Npy => output::replace(path, |out| npy::write(out, array)),
        Format::Table { usual_separator } => output::replace(path, |out| table::write(out, usual_separator, array)),
        Format::Picture(kind) => {
            picture::encode(kind, array).and_then(|bytes| output::replace(path, |out| out.write_all(&bytes)))
        }
        Format::Text => output::replace(path, |out| text::write(out, array)),
    });
    written.map_err(|fault| fault.writing(path))
}

/// `write` with any other items: the file holds exactly `text`, whatever its extension.
pub fn write_text(path: &str, text: &str) -> Result<(), DataError> {
    output::replace(path, |out| out.write_all(text.as_bytes())).map_err(|fault| fault.writing(path))
}
