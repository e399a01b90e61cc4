//! Opening a file for reading, with its length known in advance.

use std::fs::File;
use std::io::{self, Cursor, Read};

use super::error::Fault;

/// A pipe or device has no length and may never end.
const STREAM_LIMIT: u64 = 1 << 30;

pub(super) struct Input {
    pub reader: Box<dyn Read + Send>,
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

    pub fn text(self) -> Result<String, Fault> {
        String::from_utf8(self.bytes()?).map_err(|error| {
            let line = line_at(error.as_bytes(), error.utf8_error().valid_up_to());
            Fault::new("the file is not UTF-8 text", "save it with the UTF-8 encoding").at_line(line)
        })
    }
}

pub(super) fn without_byte_order_mark(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// The line, counted from 1, of the byte at `offset`. Lines end in LF, CRLF or CR.
pub fn line_at(text: &[u8], offset: usize) -> usize {
    let ends_line = |&at: &usize| text[at] == b'\n' || (text[at] == b'\r' && text.get(at + 1) != Some(&b'\n'));
    1 + (0..offset).filter(ends_line).count()
}
