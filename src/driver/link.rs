//! Links object files and the runtime, and puts finished files in place: whole, or not at all.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use aptc_runtime::staging::Staging;

use crate::bindings::{self, Library};

const RUNTIME: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/runtime.o"));
const WHAT_TO_INSTALL: &str = "install a C compiler and the C library's development files (on Debian and Ubuntu: \
                               apt-get install gcc libc6-dev), or name a compiler in CC";

fn unwritable(output: &Path) -> impl Fn(io::Error) -> String {
    move |error| format!("cannot write {}: {error}", output.display())
}

fn commit(staging: Staging, moves: &[(PathBuf, &Path)]) -> Result<(), String> {
    staging.commit(moves).map_err(|(output, error)| unwritable(output)(error))
}

fn stage(staging: &mut Staging, name: &str, contents: &[u8]) -> io::Result<PathBuf> {
    let path = staging.file(name);
    std::fs::write(&path, contents).map(|()| path)
}

pub fn replace(output: &Path, contents: &[u8]) -> Result<(), String> {
    let mut staging = Staging::beside(output).map_err(unwritable(output))?;
    let staged = stage(&mut staging, "written", contents).map_err(unwritable(output))?;
    commit(staging, &[(staged, output)])
}

/// What the linker is told, with the files that this names in `folder`.
fn arguments(folder: &mut Staging, objects: &[Vec<u8>], library: Option<&Library>) -> io::Result<Vec<OsString>> {
    let objects = objects.iter().enumerate().map(|(number, object)| (format!("{number}.o"), &object[..]));
    let files = objects.chain([("runtime.o".to_owned(), RUNTIME)]);
    let mut arguments: Vec<OsString> =
        files.map(|(name, contents)| stage(folder, &name, contents).map(Into::into)).collect::<Result<_, _>>()?;
    if let Some(library @ Library { name, stamp, .. }) = library {
        // The runtime stays hidden, so that each library in a process has its own.
        let shown = format!("{{ global: {}; {stamp}; local: *; }};\n", library.symbols().join("; "));
        let shown = stage(folder, "shown.map", shown.as_bytes())?;
        arguments.extend([
            "-shared".into(),
            "-Xlinker".into(),
            "--version-script".into(),
            "-Xlinker".into(),
            shown.into(),
        ]);
        // Its worker threads outlive a call, so `dlclose` must not unmap their code.
        let file = bindings::file_name(name);
        arguments.push(format!("-Wl,-soname,{file},--defsym,{stamp}=aptc_call,-z,nodelete,-z,defs").into());
    }
    arguments.extend(["-Wl,--gc-sections", "-s", "-lm", "-lpthread", "-ldl"].map(Into::into));
    Ok(arguments)
}

/// Writes an executable, or a shared `library`, and the `companions` that go into the same folder.
pub fn link(
    objects: &[Vec<u8>],
    library: Option<&Library>,
    output: &Path,
    companions: &[(PathBuf, String)],
) -> Result<(), String> {
    let (temporary, mut staging) = (std::env::temp_dir(), Staging::beside(output).map_err(unwritable(output))?);
    let mut inputs = Staging::inside(&temporary).map_err(unwritable(&temporary))?;
    let arguments = arguments(&mut inputs, objects, library).map_err(unwritable(&temporary))?;
    let (linker, linked) = (std::env::var_os("CC").unwrap_or("cc".into()), staging.file("linked"));
    let result = Command::new(&linker).args(arguments).arg("-o").arg(&linked).output();
    let result =
        result.map_err(|error| format!("cannot run the linker `{}`: {error}\n{WHAT_TO_INSTALL}", linker.display()))?;
    if !result.status.success() {
        let messages = String::from_utf8_lossy(&result.stderr);
        return Err(format!("the linker failed:\n{}\nif it lacks a part, {WHAT_TO_INSTALL}", messages.trim_end()));
    }
    let mut moves = Vec::new();
    for (number, (path, text)) in companions.iter().enumerate() {
        moves.push((stage(&mut staging, &number.to_string(), text.as_bytes()).map_err(unwritable(path))?, &**path));
    }
    moves.push((linked, output));
    commit(staging, &moves)
}
