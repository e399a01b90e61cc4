//! Replacing a file as a whole or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::error::Fault;
use crate::staging::Staging;

/// As many as Linux follows.
const LINK_LIMIT: usize = 40;

pub(super) fn replace(path: &str, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Fault> {
    match open(path)? {
        Output::Stream(stream) => send(stream, content),
        Output::Staged(staged) => send(&staged.file, content).and_then(|()| staged.commit()),
    }
}

pub(super) enum Output {
    /// A pipe or a device, which cannot be replaced.
    Stream(Box<dyn Write>),
    Staged(Staged),
}

/// A new file that is to take the place of `target`.
pub(super) struct Staged {
    pub file: File,
    pub path: PathBuf,
    target: PathBuf,
    staging: Staging,
}

impl Staged {
    pub fn commit(self) -> Result<(), Fault> {
        // Network file systems report a full disk only now.
        self.file.sync_data()?;
        Ok(self.staging.commit(&[(self.path, &self.target)]).map_err(|(_, error)| error)?)
    }
}

pub(super) fn open(path: &str) -> Result<Output, Fault> {
    let target = follow_links(path.into());
    if names_descriptor(&target) {
        // Opening a standard stream anew would give it a second position, from which it overwrites earlier output.
        return Ok(Output::Stream(match target.file_name().and_then(|name| name.to_str()) {
            Some("1") => Box::new(io::stdout().lock()),
            Some("2") => Box::new(io::stderr().lock()),
            _ => Box::new(OpenOptions::new().append(true).open(&target).map_err(Fault::opening)?),
        }));
    }
    // Opening also refuses a read-only file, which a rename would replace.
    let existing = match OpenOptions::new().write(true).open(&target) {
        Ok(file) if !file.metadata()?.is_file() => return Ok(Output::Stream(Box::new(file))),
        Ok(file) => Some(file.metadata()?),
        Err(error) if error.kind() == ErrorKind::NotFound && !path.is_empty() && !path.ends_with('/') => None,
        Err(error) => return Err(Fault::opening(error)),
    };
    let mut staging = Staging::beside(&target).map_err(|error| match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => error.into(),
        _ => Fault::opening(error),
    })?;
    let staged = staging.file("written");
    let file = File::create_new(&staged)?;
    if let Some(metadata) = existing {
        file.set_permissions(metadata.permissions())?;
    }
    Ok(Output::Staged(Staged { file, path: staged, target, staging }))
}

fn send(out: impl Write, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Fault> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    content(&mut out)?;
    Ok(out.flush()?)
}

/// Unlike `canonicalize`, this also follows a link whose target does not exist yet.
fn follow_links(mut path: PathBuf) -> PathBuf {
    for _ in 0..LINK_LIMIT {
        match fs::read_link(&path) {
            Ok(target) if !names_descriptor(&path) => path = directory_of(&path).join(target),
            _ => break,
        }
    }
    path
}

/// Whether this is `/dev/fd/N` under any name, which is where `/dev/stdout` leads.
fn names_descriptor(path: &Path) -> bool {
    fs::canonicalize("/dev/fd").is_ok_and(|descriptors| directory_of(path).canonicalize().ok() == Some(descriptors))
}

fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
