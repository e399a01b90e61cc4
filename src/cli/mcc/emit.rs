//! Writes a compiled net to files, in the format that their name asks for.

use std::path::{Path, PathBuf};

use aptc_sleptsov::formats::{Format, Model, lsn};

use super::room::make_room;
use super::{BuildOptions, Prepared};
use crate::backend::sleptsov::Purpose;
use crate::bindings::MARK;
use crate::cli::output::{check_replaceable, output_path};
use crate::cli::{Compile, Failure, show, sn};
use crate::driver;

/// A name that says no other format means MCC. So does `.txt`, although a net of that name is read as LSN.
fn format_of(path: &Path) -> Result<Format, Failure> {
    let is_text = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("txt"));
    sn::writable(Format::of(path).filter(|_| !is_text).unwrap_or(Format::Mcc))
}

/// To standard output, or to a file, which has a default name.
pub fn write(compile: &Compile, file: Option<Option<PathBuf>>, options: &BuildOptions) -> Result<i32, Failure> {
    let format = file.iter().flatten().next().map_or(Ok(Format::Mcc), |path| format_of(path))?;
    let purpose = if format == Format::Hsn { Purpose::Hierarchy } else { Purpose::File };
    let prepared = Prepared::new(compile, &options.roots(), purpose)?;
    let sources = &prepared.compilation.sources;
    let path = file.map(|named| output_path(named, &compile.input.file, ".mcc", sources)).transpose()?;
    let compiled = make_room(&prepared, options)?;
    let (mut model, subnets) = match path.as_ref().and_then(|path| path.file_stem()).filter(|_| format == Format::Hsn) {
        Some(stem) => compiled.into_hierarchy(sources, &lsn::as_word(&stem.to_string_lossy())),
        None => (compiled.into_model(sources), Vec::new()),
    };
    let interface = model.interface.as_ref().expect("the net is compiled");
    for (place, tokens) in sn::assignments(&options.set, |name, value| interface.assign(name, value))? {
        model.net.marking[place as usize] = tokens;
    }
    let text = |model: &Model| format.write(model).map(|text| format.with_remark(text, MARK)).map_err(Failure::input);
    let Some(path) = path else { return show(&text(&model)?) };
    let mut files = Vec::new();
    for (name, subnet) in &subnets {
        let path = path.with_file_name(name);
        check_replaceable(&path, sources)?;
        files.push((path, text(subnet)?));
    }
    files.push((path, text(&model)?));
    let written = files.iter().try_for_each(|(path, text)| driver::replace(path, text.as_bytes()));
    written.map(|()| 0).map_err(Failure::surroundings)
}
