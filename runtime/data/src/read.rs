//! `read`: opening a file in its format, and fitting it to an array.

use std::ops::Range;

use crate::element::Element;
use crate::error::{DataError, Fault};
use crate::format::Format;
use crate::input::{FileCopy, Input, Seekable};
use crate::strings::Strings;
use crate::table::Dialect;
use crate::values::Values;
use crate::{Selection, Severity, Target, ValueType, matrix_market, npy, npz, picture, ppl_text, table};

/// An opened file whose shape is known, so that the caller can allocate its cells.
pub struct Source {
    path: String,
    /// With the axis for the parts of a complex number.
    shape: Vec<usize>,
    is_complex: bool,
    content: Content,
}

enum Content {
    /// Still on disk, so that it can go straight into the cells.
    Npy(npy::Layout, Box<dyn Seekable>),
    Npz(npz::Member),
    Sparse(matrix_market::Matrix),
    Parsed(Values),
}

impl Source {
    /// The shape is the target's, or has its rank, if the format can oblige. A target has no axis for the parts.
    fn load(
        &Selection { ref path, ref picks, is_complex, ref copy }: &Selection,
        element: Element,
        target: Target,
        severity: Severity,
    ) -> Result<Self, Fault> {
        let (format, rank) = (Format::of(path), target.rank());
        let ty = ValueType { element, is_complex };
        if is_complex && !element.is_real() {
            return Err(Fault::new(format!("a complex number has no {element} parts"), "declare the array `Complex`"));
        }
        let mut file = copy.as_ref().map_or_else(|| Input::open(path), FileCopy::open)?;
        format.check_holds(element)?;
        let parsed = |(shape, values)| (shape, Content::Parsed(values));
        let (mut shape, content) = match format {
            Format::Npy | Format::Picture(_) if !picks.is_empty() => {
                return Err(Fault::new("this format has no columns to pick", "read all of it, with `read(file)`"));
            }
            Format::Npy => {
                let (shape, layout) = npy::Layout::read(&mut file.reader, file.length, ty, severity)?;
                (shape, Content::Npy(layout, file.reader))
            }
            Format::Npz => {
                let (shape, member) = npz::Member::open(file, picks, ty, severity)?;
                (shape, Content::Npz(member))
            }
            Format::MatrixMarket if picks.is_empty() => {
                let matrix = matrix_market::Matrix::parse(&file.bytes()?, ty)?;
                (matrix.dense_shape(rank)?, Content::Sparse(matrix))
            }
            Format::MatrixMarket => parsed(matrix_market::read_entries(&file.bytes()?, picks, ty, rank)?),
            Format::Picture(kind) => {
                let (shape, values) = picture::read(&file.bytes()?, kind, element, rank, severity)?;
                parsed((shape, if is_complex { values.into_complex()? } else { values }))
            }
            _ if severity == Severity::Tolerant => parsed(ppl_text::read(&file.bytes()?, element)?),
            Format::Table(dialect) => parsed(table::read(&file.bytes()?, dialect, picks, ty, target)?),
            Format::Foreign => parsed(table::read(&file.bytes()?, Dialect::Plain, picks, ty, target)?),
        };
        // A single number is an array of one element.
        if shape.is_empty() {
            shape = vec![1; rank];
        }
        shape.extend(is_complex.then_some(2));
        Ok(Self { path: path.clone(), shape, is_complex, content })
    }

    /// The shape as the program's author sees it.
    fn shape_of_values(&self) -> &[usize] {
        &self.shape[..self.shape.len() - usize::from(self.is_complex)]
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// `Some` if parts of it can be read by themselves. It then says whether the first axis is the fastest in the file.
    pub fn is_column_major(&self) -> Option<bool> {
        if let Content::Npy(layout, _) = &self.content { Some(layout.column_major) } else { None }
    }

    /// Stores the values at these positions in the file to their places among `cells`, which has room for all.
    pub fn fill_parts(self, cells: &mut [u8], mut parts: impl Iterator<Item = Range<usize>>) -> Result<(), DataError> {
        let Content::Npy(layout, mut reader) = self.content else { unreachable!("only a .npy file has parts") };
        parts.try_for_each(|part| layout.fill_part(&mut *reader, cells, part)).map_err(|own| own.reading(&self.path))
    }

    /// Stores the file's values, or as many as `cells` has room for.
    pub fn fill(self, cells: &mut [u8], strings: &mut Strings) -> Result<(), DataError> {
        match self.content {
            Content::Npy(layout, mut reader) => {
                layout.fill(&mut reader, cells).map_err(|fault| fault.reading(&self.path))?
            }
            Content::Npz(member) => member.fill(cells).map_err(|fault| fault.reading(&self.path))?,
            Content::Sparse(matrix) => matrix.fill(cells),
            Content::Parsed(values) => values.fill(cells, strings),
        }
        Ok(())
    }
}

/// `var [[Float]] a = read(file)`: the array takes the file's shape. Always strict.
pub fn open(file: &Selection, element: Element, rank: usize) -> Result<Source, DataError> {
    let rank = rank.saturating_sub(file.is_complex.into());
    let source =
        Source::load(file, element, Target::Rank(rank), Severity::Strict).map_err(|fault| fault.reading(&file.path))?;
    let found = source.shape_of_values().len();
    if found != rank {
        let cause = format!("the file has shape {:?}, but the array has rank {rank}", source.shape_of_values());
        let name = if file.is_complex { "Complex".into() } else { element.to_string() };
        let mut fix = format!("declare it as `{}{name}{}`", "[".repeat(found), "]".repeat(found));
        if rank == 1 && matches!(Format::of(&file.path), Format::Table(_)) {
            fix += ", or pick one column, as in `read(file, 0)`";
        }
        return Err(Fault::new(cause, fix).reading(&file.path));
    }
    Ok(source)
}

/// `a = read(file)`. Returns what PPL prints to standard output about a tolerated fault, which is usually nothing.
///
/// PPL has no picks and no complex numbers, so a read with them is always strict.
pub fn read_into(
    file: &Selection,
    element: Element,
    shape: &[usize],
    cells: &mut [u8],
    strings: &mut Strings,
    severity: Severity,
) -> Result<String, DataError> {
    if severity == Severity::Tolerant && file.picks.is_empty() && !file.is_complex {
        return Ok(read_tolerantly(file, element, shape.len(), cells, strings));
    }
    open_for(file, element, shape)?.fill(cells, strings).map(|()| String::new())
}

/// Opens a file that has to have this shape.
pub fn open_for(file: &Selection, element: Element, shape: &[usize]) -> Result<Source, DataError> {
    let shape = &shape[..shape.len().saturating_sub(file.is_complex.into())];
    let source = Source::load(file, element, Target::Shape(shape), Severity::Strict)
        .map_err(|fault| fault.reading(&file.path))?;
    if source.shape_of_values() != shape {
        let cause = format!("the file has shape {:?}, but the array has shape {shape:?}", source.shape_of_values());
        let fix = "correct the file, or declare the array with `= read(..)` so that it takes the file's shape";
        return Err(Fault::new(cause, fix).reading(&file.path));
    }
    Ok(source)
}

fn read_tolerantly(file: &Selection, element: Element, rank: usize, cells: &mut [u8], strings: &mut Strings) -> String {
    let expected = cells.len() / element.size();
    let outcome = Source::load(file, element, Target::Rank(rank), Severity::Tolerant);
    let outcome = outcome.map_err(|fault| fault.reading(&file.path)).and_then(|source| {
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
