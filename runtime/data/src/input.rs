//! Opening a file for reading, with its length known in advance.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};

use super::error::Fault;

/// A pipe or device has no length and may never end.
const STREAM_LIMIT: u64 = 1 << 30;

pub(crate) trait Seekable: Read + Seek + Send {}

impl<T: Read + Seek + Send> Seekable for T {}

pub(super) struct Input {
    pub reader: Box<dyn Seekable>,
    pub length: u64,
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
