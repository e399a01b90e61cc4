//! NumPy's `.npz` format: a ZIP archive of `.npy` files.

use std::io::{self, Write};

use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::element::Element;
use crate::error::{Fault, counted, listed};
use crate::input::{Input, Seekable};
use crate::number::{excerpt, load_cell};
use crate::table::{call, quoted};
use crate::{Pick, Severity, Styled, ValueType, npy};

/// Deflate expands at most this many times.
const MOST_EXPANSION: u64 = 1032;

/// An array in an archive, whose values have not been read.
pub(crate) struct Member {
    archive: ZipArchive<Box<dyn Seekable>>,
    index: usize,
    layout: npy::Layout,
}

fn damaged(error: impl ToString) -> Fault {
    let cause = format!("the archive is damaged or of another format ({})", error.to_string());
    Fault::new(cause, "save it again with `numpy.savez`")
}

impl Member {
    pub fn open(file: Input, picks: &[Pick], ty: ValueType, severity: Severity) -> Result<(Vec<usize>, Self), Fault> {
        let mut archive = ZipArchive::new(file.reader).map_err(damaged)?;
        let names: Vec<_> = archive.file_names().map(|name| name.strip_suffix(".npy").unwrap_or(name)).collect();
        let index = choose(&names, picks)?;
        let mut member = archive.by_index(index).map_err(damaged)?;
        // The archive's own sizes may lie.
        let expansion = if member.compression() == CompressionMethod::Stored { 1 } else { MOST_EXPANSION };
        let length = member.size().min(member.compressed_size().min(file.length).saturating_mul(expansion));
        let (shape, layout) = npy::Layout::read(&mut member, length, ty, severity)?;
        drop(member);
        Ok((shape, Self { archive, index, layout }))
    }

    pub fn fill(mut self, cells: &mut [u8]) -> Result<(), Fault> {
        let mut member = self.archive.by_index(self.index).map_err(damaged)?;
        self.layout.skip_header(&mut member)?;
        self.layout.fill(&mut member, cells)?;
        // The checksum is compared at the end.
        io::copy(&mut member, &mut io::sink()).map(drop).map_err(damaged)
    }
}

fn choose(names: &[&str], picks: &[Pick]) -> Result<usize, Fault> {
    let all = || listed(names.iter().map(|name| excerpt(name)));
    match (names, picks) {
        ([], _) => Err(Fault::new("the archive holds no array", "save one with `numpy.savez`")),
        ([_], []) => Ok(0),
        (_, [Pick::Name(name)]) => names.iter().position(|own| own == name).ok_or_else(|| {
            Fault::new(format!("no array is named {}", excerpt(name)), format!("the names are {}", all()))
        }),
        ([first, ..], _) => Err(Fault::new(
            format!("the archive holds {}: {}", counted(names.len(), "array"), all()),
            format!("pick one by its name, as in {}", call(&[quoted(first)])),
        )),
    }
}

/// A string names the item after it. Items without a name are `arr_0`, `arr_1` and so on, as in NumPy.
pub(crate) fn name_items<'a>(items: &[Styled<'a>]) -> Result<Vec<(String, Styled<'a>)>, Fault> {
    let misuse = |cause| Fault::new(cause, r#"name arrays of numbers, as in `write("data.npz", "x" {x} "y" {y})`"#);
    let (mut members, mut unnamed) = (Vec::<(String, Styled)>::new(), 0..);
    let mut items = items.iter().copied();
    while let Some(item) = items.next() {
        let (name, array) = match (item.array.element, item.array.shape) {
            (Element::String, []) => {
                (item.array.strings.get(load_cell(Element::String, item.array.cells, 0)).into(), items.next())
            }
            _ => (format!("arr_{}", unnamed.next().unwrap_or_default()), Some(item)),
        };
        let array = array.filter(|item| item.array.element != Element::String);
        let array = array.ok_or_else(|| misuse("this format is for numbers, and the items hold text".into()))?;
        if members.iter().any(|member| member.0 == name) {
            return Err(misuse(format!("two arrays are named {}", excerpt(&name))));
        }
        members.push((name, array));
    }
    Ok(members)
}

/// Without compression, as `numpy.savez` does.
pub(crate) fn write(out: &mut dyn Write, members: &[(String, Styled)]) -> io::Result<()> {
    // Keeps the kind of an I/O error, which the fix in the message depends on.
    let underlying = |error| if let ZipError::Io(error) = error { error } else { io::Error::other(error) };
    let mut archive = ZipWriter::new_stream(out);
    for (name, item) in members {
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        let options = options.large_file(item.array.cells.len() > i32::MAX as usize);
        archive.start_file(format!("{name}.npy"), options).map_err(underlying)?;
        npy::write(&mut archive, *item)?;
    }
    archive.finish().map(drop).map_err(underlying)
}
