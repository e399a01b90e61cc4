//! The Matrix Market exchange format of NIST, in its `coordinate` and `array` forms.

use std::io::{self, Write};

use crate::element::Element;
use crate::error::{Fault, counted};
use crate::number::{Number, excerpt, load_cell, parse_cell, push_exact, store_cell};
use crate::values::Values;
use crate::{EXPANDED_LIMIT, Pick, Styled, ValueType, complex};

const ENTRY_COLUMNS: [&str; 3] = ["row", "column", "value"];

#[derive(Clone, Copy, PartialEq)]
enum Symmetry {
    General,
    Symmetric,
    Hermitian,
    Skew,
}

struct Banner {
    is_coordinate: bool,
    /// How many fields give a value: none in a `pattern` file, and two in a `complex` one.
    value_fields: usize,
    symmetry: Symmetry,
}

impl Banner {
    fn parse(line: &str) -> Option<Self> {
        let line = line.to_ascii_lowercase();
        let ["%%matrixmarket", "matrix", form, field, symmetry] = line.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let is_coordinate = match form {
            "coordinate" => true,
            "array" => false,
            _ => return None,
        };
        let value_fields = match field {
            "pattern" if is_coordinate => 0,
            "real" | "double" | "integer" | "unsigned-integer" => 1,
            "complex" => 2,
            _ => return None,
        };
        let symmetry = match symmetry {
            "general" => Symmetry::General,
            "symmetric" => Symmetry::Symmetric,
            "hermitian" => Symmetry::Hermitian,
            "skew-symmetric" => Symmetry::Skew,
            _ => return None,
        };
        Some(Self { is_coordinate, value_fields, symmetry })
    }

    /// The positions of an `array` file's values: column by column, and only the lower triangle of a symmetric matrix.
    fn positions(&self, [rows, columns]: [usize; 2]) -> impl Iterator<Item = [usize; 2]> {
        let first_row = |column: usize| match self.symmetry {
            Symmetry::General => 0,
            Symmetry::Symmetric | Symmetry::Hermitian => column,
            Symmetry::Skew => column + 1,
        };
        let columns = if rows == 0 { 0 } else { columns };
        (0..columns).flat_map(move |column| (first_row(column)..rows).map(move |row| [row, column]))
    }
}

/// A position, and the real and the imaginary part of its value.
type Entry = ([usize; 2], [u64; 2]);

/// The entries that a file lists, with their mirror images.
pub(crate) struct Matrix {
    shape: [usize; 2],
    ty: ValueType,
    /// In row-major order, each position once.
    entries: Vec<Entry>,
}

impl Matrix {
    pub fn parse(bytes: &[u8], ty: ValueType) -> Result<Self, Fault> {
        let text = encoding_rs::UTF_8.decode(bytes).0;
        let mut lines = crate::input::lines(&text).map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty());
        let banner = lines.next().and_then(|(line, _)| Banner::parse(line)).ok_or_else(|| {
            let fix = "start it with a line such as `%%MatrixMarket matrix coordinate real general`";
            Fault::new("this is not a Matrix Market file", fix).at_line(1)
        })?;
        let mut lines = lines.filter(|(line, _)| !line.starts_with('%'));
        let cut_short = |cause: String| Fault::new(cause, "it was cut short, so copy or save it again");
        let (sizes, sizes_line) = lines.next().ok_or_else(|| cut_short("the file gives no size".into()))?;
        let (shape, listed) = parse_sizes(sizes, &banner).map_err(|fault| fault.at_line(sizes_line))?;

        let mut matrix = Self { shape, ty, entries: Vec::new() };
        let (mut positions, mut count) = (banner.positions(shape), 0);
        for (line, number) in lines {
            count += 1;
            let position = if banner.is_coordinate { None } else { positions.next() };
            if listed.map_or(position.is_none(), |listed| count > listed) {
                let cause = format!("there are more entries than line {sizes_line} announces");
                return Err(Fault::new(cause, "correct the size").at_line(number));
            }
            matrix.add_line(line, position, &banner).map_err(|fault| fault.at_line(number))?;
        }
        if listed.map_or_else(|| positions.next().is_some(), |listed| count < listed) {
            return Err(cut_short(format!(
                "line {sizes_line} announces more than the {} below it",
                counted(count, "value")
            )));
        }
        matrix.sum_repeated()?;
        Ok(matrix)
    }

    /// A line of a `coordinate` file gives its own position.
    fn add_line(&mut self, line: &str, position: Option<[usize; 2]>, banner: &Banner) -> Result<(), Fault> {
        let fields: Vec<_> = line.split_whitespace().collect();
        let expected = banner.value_fields + if position.is_none() { 2 } else { 0 };
        if fields.len() != expected {
            let cause = format!("this line has {}, but the banner needs {expected}", counted(fields.len(), "field"));
            return Err(Fault::new(cause, "put one entry on each line"));
        }
        let index = |axis: usize| {
            let (field, extent) = (fields[axis], self.shape[axis]);
            field.parse::<usize>().ok().filter(|index| (1..=extent).contains(index)).map(|index| index - 1).ok_or_else(
                || {
                    let cause = format!("{} is not a {} from 1 to {extent}", excerpt(field), ENTRY_COLUMNS[axis]);
                    Fault::new(cause, "correct the entry or the size")
                },
            )
        };
        let [row, column] = match position {
            Some(position) => position,
            None => [index(0)?, index(1)?],
        };
        let element = self.ty.element;
        let [real, imaginary] = match fields[expected - banner.value_fields..] {
            [] => [Number::Integer(1).convert(element), 0],
            [real, imaginary] if self.ty.is_complex => [parse_cell(element, real)?, parse_cell(element, imaginary)?],
            [_, imaginary] if f64::from_bits(parse_cell(Element::Double, imaginary)?) != 0.0 => {
                return Err(complex::not_real(element));
            }
            [real, ..] => [parse_cell(element, real)?, 0],
        };
        self.entries.push(([row, column], [real, imaginary]));
        if row != column && banner.symmetry != Symmetry::General {
            let negated = |bits| match Number::of_cell(element, bits) {
                Number::Integer(value) => Number::Integer(-value).convert_checked(element),
                Number::Real(value) => Number::Real(-value).convert_checked(element),
            };
            let negates_imaginary = banner.value_fields == 2 && banner.symmetry != Symmetry::Symmetric;
            let real = if banner.symmetry == Symmetry::Skew { negated(real)? } else { real };
            let imaginary = if negates_imaginary { negated(imaginary)? } else { imaginary };
            self.entries.push(([column, row], [real, imaginary]));
        }
        Ok(())
    }

    /// Entries at one position add up, as in SciPy and MATLAB.
    fn sum_repeated(&mut self) -> Result<(), Fault> {
        self.entries.sort_by_key(|entry| entry.0);
        let add = |sum, next| match (sum, next) {
            (Number::Integer(sum), Number::Integer(next)) => Number::Integer(sum + next),
            _ => Number::Real(Number::to_f64(sum) + Number::to_f64(next)),
        };
        let element = self.ty.element;
        let sum = |repeated: &[Entry]| {
            let [row, column] = repeated[0].0;
            let [real, imaginary] = [0, 1].map(|part| {
                let value = |entry: &Entry| Number::of_cell(element, entry.1[part]);
                let sum = repeated[1..].iter().map(value).fold(value(&repeated[0]), add).convert_checked(element);
                sum.map_err(|error| Fault::from(error).at(format!("element [{row}][{column}]")))
            });
            Ok(([row, column], [real?, imaginary?]))
        };
        self.entries = self.entries.chunk_by(|a, b| a.0 == b.0).map(sum).collect::<Result<_, Fault>>()?;
        Ok(())
    }

    /// The shape of the dense array. Rank 1 takes one row or one column.
    pub fn dense_shape(&self, rank: usize) -> Result<Vec<usize>, Fault> {
        let [rows, columns] = self.shape;
        let count = rows.saturating_mul(columns);
        if count > self.entries.len() && count.saturating_mul(self.ty.size()) > EXPANDED_LIMIT {
            return Err(Fault::new(
                format!("the matrix has {rows} rows and {columns} columns, which would take more than 2 GiB"),
                r#"read its entries as a table, with `read(file, "row", "column", "value")`"#,
            ));
        }
        Ok(if rank == 1 && self.shape.contains(&1) { vec![count] } else { self.shape.to_vec() })
    }

    /// Stores as many cells of the dense array as `cells` has room for.
    pub fn fill(self, cells: &mut [u8]) {
        cells.fill(0);
        for ([row, column], value) in self.entries {
            let position = row * self.shape[1] + column;
            if position < cells.len() / self.ty.size() {
                for (part, &bits) in value[..self.ty.parts()].iter().enumerate() {
                    store_cell(self.ty.element, cells, position * self.ty.parts() + part, bits);
                }
            }
        }
    }
}

/// The picked columns of the table that has a row for each entry. Rows and columns count from 0.
pub(crate) fn read_entries(
    bytes: &[u8],
    picks: &[Pick],
    ty: ValueType,
    rank: usize,
) -> Result<(Vec<usize>, Values), Fault> {
    let column = |pick: &Pick| ENTRY_COLUMNS.iter().position(|&name| pick.name() == Some(name));
    let chosen: Vec<_> = picks.iter().map(column).collect::<Option<_>>().ok_or_else(|| {
        Fault::new("a matrix has no such column to pick", r#"its entries are `read(file, "row", "column", "value")`"#)
    })?;
    // Values that are not picked need not fit the array.
    let widest = ValueType { element: Element::Double, is_complex: true };
    let matrix = Matrix::parse(bytes, if chosen.contains(&2) { ty } else { widest })?;
    let mut values = Values::new(ty.element);
    for &(position, value) in &matrix.entries {
        for &column in &chosen {
            let value = match position.get(column) {
                Some(&index) => [exact_index(index, ty.element)?, 0],
                None => value,
            };
            value[..ty.parts()].iter().try_for_each(|&bits| values.push(bits))?;
        }
    }
    let height = matrix.entries.len();
    Ok((if rank == 1 && chosen.len() == 1 { vec![height] } else { vec![height, chosen.len()] }, values))
}

fn exact_index(index: usize, element: Element) -> Result<u64, Fault> {
    let bits = Number::Integer(index as i128).convert_checked(element)?;
    if Number::of_cell(element, bits).to_f64() as usize != index && element.is_real() {
        return Err(Fault::new(format!("{element} cannot hold the index {index}"), "read it into a `Long` array"));
    }
    Ok(bits)
}

/// The shape, and the number of entries in a `coordinate` file.
fn parse_sizes(line: &str, banner: &Banner) -> Result<([usize; 2], Option<usize>), Fault> {
    let sizes: Option<Vec<_>> =
        line.split_whitespace().map(|size| usize::try_from(size.parse::<isize>().ok()?).ok()).collect();
    let (shape, listed) = match (sizes.as_deref(), banner.is_coordinate) {
        (Some(&[rows, columns, listed]), true) => ([rows, columns], Some(listed)),
        (Some(&[rows, columns]), false) => ([rows, columns], None),
        (_, is_coordinate) => {
            let parts = if is_coordinate { "rows, columns and entries" } else { "rows and columns" };
            return Err(Fault::new(format!("{} is not a size", excerpt(line)), format!("give the numbers of {parts}")));
        }
    };
    if banner.symmetry != Symmetry::General && shape[0] != shape[1] {
        return Err(Fault::new("a symmetric matrix must be square", "correct the size or the banner"));
    }
    Ok((shape, listed))
}

/// The rows and columns that an array is written as. Rank 1 is one column.
pub(crate) fn written_shape(shape: &[usize]) -> Result<[usize; 2], Fault> {
    match *shape {
        [] => Ok([1, 1]),
        [rows] => Ok([rows, 1]),
        [rows, columns] => Ok([rows, columns]),
        _ => Err(Fault::new(format!("an array of shape {shape:?} is not a matrix"), "use a .npy file")),
    }
}

/// Writes the `array` form.
pub(crate) fn write(
    out: &mut dyn Write,
    Styled { array, style }: Styled,
    [rows, columns]: [usize; 2],
) -> io::Result<()> {
    let field = match array.element {
        _ if style.is_complex => "complex",
        Element::Float | Element::Double => "real",
        _ => "integer",
    };
    writeln!(out, "%%MatrixMarket matrix array {field} general\n{rows} {columns}")?;
    let mut line = String::new();
    (0..rows * columns).try_for_each(|index| {
        line.clear();
        let first = (index % rows * columns + index / rows) * style.parts();
        for part in 0..style.parts() {
            line.extend((part > 0).then_some(' '));
            push_exact(&mut line, array.element, load_cell(array.element, array.cells, first + part));
        }
        writeln!(out, "{line}")
    })
}
