//! Calls exports whose code is linked into the compiler's own process, as a library's C functions would.

use super::*;
use crate::abi::io::SEEDS_TAKEN;
use crate::host::Recorder;

pub struct Linked(Library);

impl Linked {
    /// Of the settings, the threads and the device count.
    pub fn new(image: Image, settings: &Settings) -> Result<Self, Failure> {
        Ok(Self(Library::new(image, settings)?))
    }

    /// The surroundings of one call. They are made apart from it, since most calls of a library do without.
    pub fn host(&self, recorder: Recorder) -> Host {
        self.0.image.host(Settings { recorder: Some(recorder), ..Settings::default() })
    }

    /// Each call gets the same numbers from `rand()`.
    ///
    /// # Safety
    /// `entry` is the code of the export with this number. `words` are as for [`aptc_call`].
    pub unsafe fn call(&self, number: usize, entry: Entry, words: &[u64], host: Host) -> Result<(), Failure> {
        let _mode = DefaultFloatMode::enter();
        SEEDS_TAKEN.store(0, SeqCst);
        // SAFETY: the caller's promise.
        unsafe { self.0.call(number, entry, words.as_ptr(), Some(host)) }
    }
}
