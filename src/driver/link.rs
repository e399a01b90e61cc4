//! Links object files and the runtime into an executable.

use std::io;
use std::path::Path;
use std::process::Command;

const RUNTIME: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libaptc_runtime.a"));

/// The folder for a file that replaces `output` by renaming, so that a failure leaves the old one whole.
fn beside(output: &Path) -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new()
        .prefix(".aptc")
        .tempdir_in(output.parent().filter(|parent| parent != &"").unwrap_or(".".as_ref()))
}

fn unwritable(output: &Path) -> impl Fn(io::Error) -> String {
    move |error| format!("cannot write {}: {}", output.display(), error.kind())
}

pub fn replace(output: &Path, contents: &[u8]) -> Result<(), String> {
    let write = |staging: tempfile::TempDir| {
        let staged = staging.path().join("written");
        std::fs::write(&staged, contents).and_then(|()| std::fs::rename(staged, output))
    };
    beside(output).and_then(write).map_err(unwritable(output))
}

pub fn link(objects: &[Vec<u8>], output: &Path) -> Result<(), String> {
    let (inputs, staging) =
        (tempfile::tempdir().map_err(unwritable(&std::env::temp_dir()))?, beside(output).map_err(unwritable(output))?);
    let objects = objects.iter().enumerate().map(|(number, object)| (format!("{number}.o"), &object[..]));
    let write = |(name, contents)| {
        let path = inputs.path().join(name);
        std::fs::write(&path, contents).map_err(unwritable(&path))?;
        Ok(path)
    };
    let files = objects.chain([("runtime.a".to_owned(), RUNTIME)]).map(write).collect::<Result<Vec<_>, String>>()?;
    let (linker, linked) = (std::env::var_os("CC").unwrap_or("cc".into()), staging.path().join("linked"));
    let mut command = Command::new(&linker);
    command.args(files).args(["-Wl,--gc-sections", "-s", "-lm", "-lpthread", "-ldl", "-o"]).arg(&linked);
    let result = command.output().map_err(|error| {
        format!(
            "cannot run the linker `{}`: {error}\ninstall a C compiler (apt-get install gcc), or name one in CC",
            linker.display()
        )
    })?;
    if !result.status.success() {
        return Err(format!("the linker failed:\n{}", String::from_utf8_lossy(&result.stderr).trim_end()));
    }
    std::fs::rename(linked, output).map_err(unwritable(output))
}
