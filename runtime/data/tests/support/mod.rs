//! Reading and writing whole arrays, with faults as text.

// Each test crate uses a part.
#![allow(dead_code)]

use std::process::Command;

use aptc_base::element::Element;
use aptc_base::strings::Strings;
use aptc_data::{self as data, Array, Pick, Selection, Severity};
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use tempfile::TempDir;

pub type Read<T> = Result<(Vec<usize>, Vec<T>), String>;

/// `picks` are separated by commas: a name, or `@` and a position.
pub fn selection(path: &str, picks: &str) -> Selection {
    let pick =
        |pick: &str| pick.strip_prefix('@').map_or(Pick::Name(pick.into()), |at| Pick::Position(at.parse().unwrap()));
    Selection { picks: picks.split_terminator(',').map(pick).collect(), ..path.into() }
}

pub fn read_with<T: Pod>(file: &Selection, element: Element, rank: usize, strings: &mut Strings) -> Read<T> {
    let source = data::open(file, element, rank).map_err(|error| error.to_string())?;
    let shape = source.shape().to_vec();
    let mut cells = vec![T::zeroed(); shape.iter().product()];
    source.fill(cast_slice_mut(&mut cells), strings).map_err(|error| error.to_string())?;
    Ok((shape, cells))
}

pub fn read<T: Pod>(path: &str, element: Element, rank: usize) -> Read<T> {
    read_picked(path, "", element, rank)
}

pub fn read_picked<T: Pod>(path: &str, picks: &str, element: Element, rank: usize) -> Read<T> {
    read_with(&selection(path, picks), element, rank, &mut Strings::default())
}

pub fn try_write<T: Pod>(path: &str, element: Element, shape: &[usize], cells: &[T]) -> Result<(), data::DataError> {
    let array = Array { element, shape, cells: cast_slice(cells), strings: &Strings::default() };
    data::write(path, &[array], Severity::Strict)
}

pub fn write<T: Pod>(path: &str, element: Element, shape: &[usize], cells: &[T]) {
    try_write(path, element, shape, cells).unwrap();
}

pub fn with_file<T>(name: &str, content: impl AsRef<[u8]>, action: impl FnOnce(&str) -> T) -> T {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join(name);
    std::fs::write(&path, content).unwrap();
    action(path.to_str().unwrap())
}

/// Runs a script in `directory`.
pub fn python(directory: &TempDir, script: &str) {
    let interpreter = std::env::var_os("APTC_PYTHON").expect("APTC_PYTHON is not set");
    let script = format!("import numpy as np\nfrom PIL import Image\n{script}");
    assert!(Command::new(interpreter).args(["-c", &script]).current_dir(directory).status().unwrap().success());
}

pub fn path(directory: &TempDir, name: &str) -> String {
    directory.path().join(name).to_str().unwrap().into()
}

/// The shape and the values, as in `[1, 2] 1.5 NaN`, or the message.
pub fn shown(name: &str, content: impl AsRef<[u8]>, picks: &str, rank: usize) -> String {
    match with_file(name, content, |path| read_picked::<f64>(path, picks, Element::Double, rank)) {
        Ok((shape, values)) => values.iter().fold(format!("{shape:?}"), |text, value| format!("{text} {value}")),
        Err(message) => message,
    }
}
