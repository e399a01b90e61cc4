//! `aptc build --lib`

use std::path::{Path, PathBuf};

use super::{Build, Failure, check_replaceable, compilation_from, refuse};
use crate::bindings;
use crate::driver::{LibraryFiles, Roots, Target};

pub fn build(Build { compile, output, .. }: Build) -> Result<i32, Failure> {
    let (file, format) = (&compile.input.file, compile.input.message_format);
    let compilation = compilation_from(&compile, &Roots::Exports)?;
    if compilation.program.entries.is_empty() {
        let advice = "write `export` before each `seq` function that the library is to have";
        return Err(Failure::input(format!("{} exports nothing; {advice}", file.display())));
    }
    let (files, sources) = (files(output, file)?, &compilation.sources);
    let clashes = bindings::clashes(&files.name, &compilation.program);
    if !clashes.is_empty() {
        return Err(refuse(&clashes, sources, format));
    }
    let kernels = (compile.target == Target::Ptx).then(|| files.kernels());
    for path in [files.library(), files.header(), files.module()].into_iter().chain(kernels) {
        check_replaceable(&path, sources)?;
    }
    Ok(compilation.build_library(&files).map(|()| 0)?)
}

/// `-o` names a folder, the library, or the shared object.
fn files(output: Option<PathBuf>, program: &Path) -> Result<LibraryFiles, Failure> {
    let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let is_folder = |path: &Path| path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/");
    let (folder, name) = match output.unwrap_or(".".into()) {
        folder if is_folder(&folder) => (folder, stem(program).replace(['-', '.', ' '], "_")),
        path => {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let name = name.strip_prefix("lib").and_then(|rest| rest.strip_suffix(".so")).unwrap_or(&name);
            (path.with_file_name(""), name.to_owned())
        }
    };
    let is_name = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    if !is_name {
        return Err(Failure::usage(format!(
            "`{name}` cannot name a library in C and Python; write -o NAME or -o libNAME.so, where NAME has letters, \
             digits and `_`, and starts with a letter"
        )));
    }
    Ok(LibraryFiles { folder, name })
}
