//! A `.npy` file that several processes write together, each its own cells. It is replaced as a whole or not at all.

use std::fs::{File, OpenOptions};
use std::os::unix::fs::FileExt as _;
use std::path::{Path, PathBuf};

use crate::error::{DataError, Fault};
use crate::format::Format;
use crate::output::{self, Output, Staged};
use crate::{Styled, npy};

pub fn is_npy(path: &str) -> bool {
    Format::of(path) == Format::Npy
}

/// What comes before the cells of `item`, if a file of this name holds them as they are.
pub fn header_of(path: &str, item: Styled) -> Option<Vec<u8>> {
    let mut header = Vec::new();
    let is_plain = is_npy(path) && item.style.format.is_none();
    (is_plain && npy::write_header(&mut header, item).is_ok()).then_some(header)
}

pub struct PartedFile {
    name: String,
    file: File,
    header_length: u64,
    /// Only the process that has created it has this.
    staged: Option<Staged>,
}

impl PartedFile {
    /// `None` if `name` is no regular file or cannot be replaced. Writing it in one piece tells why.
    pub fn create(name: &str, header: &[u8]) -> Option<Self> {
        // Opening a pipe twice would end it for its reader.
        let is_regular = std::fs::metadata(name).map_or(true, |own| own.is_file());
        let Output::Staged(staged) = is_regular.then(|| output::open(name).ok())?? else { return None };
        staged.file.write_all_at(header, 0).ok()?;
        let (file, header_length) = (staged.file.try_clone().ok()?, header.len() as u64);
        Some(Self { name: name.into(), file, header_length, staged: Some(staged) })
    }

    /// Where the other processes find it.
    pub fn place(&self) -> Option<PathBuf> {
        std::path::absolute(&self.staged.as_ref()?.path).ok()
    }

    /// `None` if this process cannot reach the `place`.
    pub fn join(name: &str, header: &[u8], place: &Path) -> Option<Self> {
        let file = OpenOptions::new().write(true).open(place).ok()?;
        Some(Self { name: name.into(), file, header_length: header.len() as u64, staged: None })
    }

    /// Each part comes with its offset among the bytes of all cells.
    pub fn write<'a>(&self, mut parts: impl Iterator<Item = (usize, &'a [u8])>) -> Result<(), DataError> {
        let written = parts.try_for_each(|(at, part)| self.file.write_all_at(part, self.header_length + at as u64));
        written.and_then(|()| self.file.sync_data()).map_err(|error| Fault::from(error).writing(&self.name))
    }

    /// Once all have written their parts.
    pub fn commit(self) -> Result<(), DataError> {
        self.staged.map_or(Ok(()), Staged::commit).map_err(|fault| fault.writing(&self.name))
    }
}
