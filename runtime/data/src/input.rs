//! Opening a file for reading, with its length known in advance.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::sync::Arc;

use super::error::Fault;

/// A pipe or device has no length and may never end.
const STREAM_LIMIT: u64 = 1 << 30;

pub(crate) trait Seekable: Read + Seek + Send {}

impl<T: Read + Seek + Send> Seekable for T {}

pub(super) struct Input {
    pub reader: Box<dyn Seekable>,
    pub length: u64,
}

/// The contents of a file, or why it has none, for a process that may not see the file itself.
pub struct FileCopy(Result<Arc<[u8]>, Fault>);

impl FileCopy {
    pub fn of(path: &str) -> Self {
        Self(Input::open(path).and_then(Input::bytes).map(Arc::from))
    }

    /// From what [`Self::bytes`] has given in another process, which knows the cause if there are none.
    pub fn from_bytes(bytes: Option<&[u8]>) -> Self {
        Self(bytes.map(Arc::from).ok_or_else(|| Fault::opening(io::ErrorKind::NotFound.into())))
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        self.0.as_deref().ok()
    }

    pub(super) fn open(&self) -> Result<Input, Fault> {
        self.0.clone().map(|bytes| Input { length: bytes.len() as u64, reader: Box::new(Cursor::new(bytes)) })
    }
}

impl Input {
    pub fn open(path: &str) -> Result<Self, Fault> {
        let file = File::open(path).map_err(Fault::opening)?;
        let metadata = file.metadata()?;
        if metadata.is_dir() {
            return Err(Fault::opening(io::ErrorKind::IsADirectory.into()));
        }
        if metadata.is_file() {
            return Ok(Self { reader: Box::new(file), length: metadata.len() });
        }
        let mut bytes = Vec::new();
        let length = file.take(STREAM_LIMIT).read_to_end(&mut bytes)? as u64;
        if length == STREAM_LIMIT {
            return Err(Fault::new("the stream has not ended after 1 GiB", "save the data as a regular file"));
        }
        Ok(Self { reader: Box::new(Cursor::new(bytes)), length })
    }

    pub fn bytes(mut self) -> Result<Vec<u8>, Fault> {
        let mut bytes = Vec::new();
        self.reader.read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

/// Lines end in LF, CRLF or CR.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split('\r'))
}

/// The line, counted from 1, of the byte at `offset`. Lines end in LF, CRLF or CR.
pub fn line_at(text: &[u8], offset: usize) -> usize {
    let ends_line = |&at: &usize| text[at] == b'\n' || (text[at] == b'\r' && text.get(at + 1) != Some(&b'\n'));
    1 + (0..offset).filter(ends_line).count()
}
