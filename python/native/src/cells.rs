//! The types of cells, as NumPy and the buffer protocol name them.

use std::ffi::c_int;

use aptc::hosting::Cell;
use aptc_runtime::element::Element;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

const fn real(element: Element) -> Cell {
    Cell { element, is_complex: false }
}

const fn complex(element: Element) -> Cell {
    Cell { element, is_complex: true }
}

pub const DOUBLE: Cell = real(Element::Double);

/// With NumPy's name and type number.
const CELLS: [(Cell, &str, c_int); 15] = [
    (DOUBLE, "float64", 12),
    (real(Element::Float), "float32", 11),
    (real(Element::Long), "int64", 7),
    (real(Element::Int), "int32", 5),
    (real(Element::Int16), "int16", 3),
    (real(Element::Int8), "int8", 1),
    (real(Element::Char), "int8", 1),
    (real(Element::UInt64), "uint64", 8),
    (real(Element::UInt32), "uint32", 6),
    (real(Element::UInt16), "uint16", 4),
    (real(Element::UInt8), "uint8", 2),
    (real(Element::Bool), "bool", 0),
    (complex(Element::Double), "complex128", 15),
    (complex(Element::Float), "complex64", 14),
    (real(Element::String), "str", 19),
];

fn row(cell: Cell) -> &'static (Cell, &'static str, c_int) {
    CELLS.iter().find(|row| row.0 == cell).expect("the table has every type")
}

pub fn name(cell: Cell) -> &'static str {
    row(cell).1
}

pub fn type_number(cell: Cell) -> c_int {
    row(cell).2
}

pub fn named(name: &str) -> PyResult<Cell> {
    let row = CELLS.iter().find(|row| row.1 == name);
    row.map(|row| row.0).ok_or_else(|| PyTypeError::new_err(format!("aptc has no type for {name}")))
}

/// The types that an array can have.
pub fn numbers() -> impl Iterator<Item = Cell> {
    CELLS.iter().map(|row| row.0).filter(|cell| cell.element != Element::String)
}

pub fn size(cell: Cell) -> usize {
    cell.element.size() << usize::from(cell.is_complex)
}

/// Whether an array of `found` can stand for one of `wanted`. NumPy has one type for `Char` and `Int8`.
pub fn fits(found: Cell, wanted: Cell) -> bool {
    found == wanted || name(found) == name(wanted)
}

/// For a format of the `struct` module. Gives `None` for the other byte order too.
pub fn in_buffer(format: &[u8], item_size: usize) -> Option<Cell> {
    let integers = |all: [Element; 4]| all.into_iter().find(|element| element.size() == item_size).map(real);
    let ([b'@' | b'=' | b'<', code @ ..] | code) = format;
    match code {
        b"d" => Some(DOUBLE),
        b"f" => Some(real(Element::Float)),
        b"?" => Some(real(Element::Bool)),
        b"Zd" => Some(complex(Element::Double)),
        b"Zf" => Some(complex(Element::Float)),
        b"b" | b"h" | b"i" | b"l" | b"q" => integers([Element::Int8, Element::Int16, Element::Int, Element::Long]),
        b"B" | b"H" | b"I" | b"L" | b"Q" => {
            integers([Element::UInt8, Element::UInt16, Element::UInt32, Element::UInt64])
        }
        _ => None,
    }
}
