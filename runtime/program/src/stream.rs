//! Standard output and standard error without the standard library's locks, which the child of a `fork` may inherit
//! from a thread that it does not have.

use std::io::{self, Write};
use std::os::fd::RawFd;
use std::sync::OnceLock;

type Writer = fn(&[u8]) -> io::Result<()>;

static OUTPUT_WRITER: OnceLock<Writer> = OnceLock::new();

/// From now on `writer` takes the place of standard output, as a process such as Python has its own.
pub fn redirect_output(writer: Writer) {
    OUTPUT_WRITER.get_or_init(|| writer);
}

/// It is not buffered.
pub struct Stream(RawFd);

impl Stream {
    pub const OUTPUT: Self = Self(libc::STDOUT_FILENO);
    pub const ERROR: Self = Self(libc::STDERR_FILENO);

    pub fn is_terminal(&self) -> bool {
        // SAFETY: the call takes any number.
        unsafe { libc::isatty(self.0) == 1 }
    }

    /// Whether this is a pipe that holds bytes which its reader has not taken yet.
    pub fn has_unread_bytes(&self) -> bool {
        let mut count: libc::c_int = 0;
        // SAFETY: both calls take any number, and the second writes one `int`. Only a pipe has a pipe's size.
        let is_pipe = unsafe {
            libc::fcntl(self.0, libc::F_GETPIPE_SZ) > 0 && libc::ioctl(self.0, libc::FIONREAD, &mut count) == 0
        };
        is_pipe && count > 0
    }

    /// For messages, which have nowhere else to go if this fails.
    pub fn report(mut self, text: &str) {
        let _ = self.write_all(text.as_bytes());
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(writer) = OUTPUT_WRITER.get().filter(|_| self.0 == libc::STDOUT_FILENO) {
            return writer(bytes).map(|()| bytes.len());
        }
        // SAFETY: the call only reads the slice.
        let written = unsafe { libc::write(self.0, bytes.as_ptr().cast(), bytes.len()) };
        match usize::try_from(written).map_err(|_| io::Error::last_os_error()) {
            // A process that has closed the stream wants no output.
            Err(error) if error.raw_os_error() == Some(libc::EBADF) => Ok(bytes.len()),
            outcome => outcome,
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
