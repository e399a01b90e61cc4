//! The open files of a net, by the numbers that it knows them by.

use std::ffi::OsStr;
use std::fs::{File, OpenOptions};
use std::io::{self, Error};
use std::os::fd::{AsFd as _, BorrowedFd};
use std::os::unix::ffi::OsStrExt as _;

/// The standard streams come first. Nothing is buffered, so output keeps its order and input can be sought in.
pub struct Files(Vec<Option<File>>);

impl Files {
    pub fn new() -> Self {
        let copy = |stream: BorrowedFd| stream.try_clone_to_owned().ok().map(File::from);
        Self(vec![copy(io::stdin().as_fd()), copy(io::stdout().as_fd()), copy(io::stderr().as_fd())])
    }

    /// `mode` is that of C's `fopen`.
    pub fn open(&mut self, name: &[u8], mode: &[u8]) -> io::Result<u32> {
        let (mut options, updates) = (OpenOptions::new(), mode.contains(&b'+'));
        match mode.first() {
            Some(b'r') => options.read(true).write(updates),
            Some(b'w') => {
                options.read(updates).write(true).create(true).truncate(true).create_new(mode.contains(&b'x'))
            }
            Some(b'a') => options.read(updates).append(true).create(true),
            _ => return Err(Error::from_raw_os_error(libc::EINVAL)),
        };
        let file = options.open(OsStr::from_bytes(name))?;
        let number = (3..self.0.len()).find(|&number| self.0[number].is_none()).unwrap_or(self.0.len());
        self.0.resize_with(self.0.len().max(number + 1), || None);
        self.0[number] = Some(file);
        Ok(number as u32)
    }

    pub fn get(&self, number: u32) -> io::Result<&File> {
        self.0.get(number as usize).and_then(Option::as_ref).ok_or(Error::from_raw_os_error(libc::EBADF))
    }

    pub fn close(&mut self, number: u32) -> io::Result<()> {
        self.get(number)?;
        self.0[number as usize] = None;
        Ok(())
    }
}
