//! Data files: `read` and `write`.
#![allow(unused_variables)]

use crate::element::Element;
use crate::strings::Strings;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Strict,
    Tolerant,
}
#[derive(Debug, thiserror::Error)]
#[error("data files are not supported yet")]
pub struct DataError;
impl DataError {
    pub fn could_not_open(&self) -> bool {
        false
    }
}
pub struct Source;
impl Source {
    pub fn shape(&self) -> &[usize] {
        &[]
    }
    pub fn fill(self, cells: &mut [u8], strings: &mut Strings) -> Result<(), DataError> {
        Err(DataError)
    }
}
pub fn open(path: &str, element: Element, rank: usize) -> Result<Source, DataError> {
    Err(DataError)
}
pub fn read_into(
    path: &str,
    element: Element,
    shape: &[usize],
    cells: &mut [u8],
    strings: &mut Strings,
    severity: Severity,
) -> Result<String, DataError> {
    Err(DataError)
}
pub fn write_array(
    path: &str,
    element: Element,
    shape: &[usize],
    cells: &[u8],
    strings: &Strings,
) -> Result<(), DataError> {
    Err(DataError)
}
pub fn write_text(path: &str, text: &str) -> Result<(), DataError> {
    Err(DataError)
}
