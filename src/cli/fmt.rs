//! `aptc fmt`

use std::fs::{self, File};
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use aptc_runtime::staging::Staging;

use super::{Failure, MessageFormat, refuse, show, unreadable};
use crate::source::{BYTE_ORDER_MARK, Dialect, Sources};
use crate::{driver, format, limits};

#[derive(clap::Args)]
pub struct Arguments {
    /// Change nothing; list the files that would change, and exit with 1 if there are any
    #[arg(long)]
    check: bool,
    /// The programs, each rewritten in place; `-` formats standard input to standard output
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

/// A file that fails does not keep the others from being formatted.
pub fn execute(arguments: Arguments) -> Result<i32, Failure> {
    let mut status = 0;
    for file in &arguments.files {
        if let Err(failure) = format_file(file, arguments.check) {
            if let Some(message) = failure.message {
                let _ = writeln!(io::stderr(), "error: {message}");
            }
            status = status.max(failure.status.into());
        }
    }
    Ok(status)
}

fn format_file(file: &Path, check: bool) -> Result<(), Failure> {
    let is_piped = file == "-";
    let written = match is_piped {
        true => driver::read_source(io::stdin(), limits::SOURCE_BYTES),
        false => File::open(file).and_then(|opened| driver::read_source(opened, limits::SOURCE_BYTES)),
    };
    let written = written.map_err(unreadable(file))?;
    let text = written.trim_start_matches(BYTE_ORDER_MARK);
    let formatted = format::format(text, Dialect::of(file)).map_err(|errors| {
        let mut sources = Sources::default();
        sources.add(file.display().to_string(), text.to_owned());
        refuse(&errors, &sources, MessageFormat::Human)
    })?;
    let formatted = written[..written.len() - text.len()].to_owned() + &formatted;
    match (check, is_piped) {
        (false, true) => show(&formatted).map(drop),
        _ if formatted == written => Ok(()),
        (true, _) => show(&format!("{}\n", file.display())).and(Err(Failure { status: 1, message: None })),
        (false, false) => rewrite(file, &formatted)
            .map_err(|error| Failure::surroundings(format!("cannot write {}: {error}", file.display()))),
    }
}

/// Replaces the file in one step. It keeps its permissions, and a link to it stays a link.
fn rewrite(file: &Path, text: &str) -> io::Result<()> {
    let metadata = fs::metadata(file)?;
    if !metadata.is_file() || metadata.permissions().readonly() {
        return Err(io::Error::other("it is read-only, or no plain file"));
    }
    let file = file.canonicalize()?;
    let mut staging = Staging::beside(&file)?;
    let staged = staging.file("formatted");
    fs::write(&staged, text)?;
    fs::set_permissions(&staged, metadata.permissions())?;
    staging.commit(&[(staged, &file)]).map_err(|(_, error)| error)
}
