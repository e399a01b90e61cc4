//! What a compiler is given to turn register code into native code. The reducer itself links none.
//!
//! Native code is one function for all hot procedures. It does in line what the profile says an instruction has mostly
//! met. For anything else it has the worker do that one instruction, or leaves the rest of the procedure to it. So
//! the code is right for any run of its program, whatever the profile was.

mod listing;
mod profile;
mod tier;

use std::ffi::c_void;
use std::fmt::Debug;
use std::sync::atomic::AtomicU64;

pub use self::listing::{Listing, Procedure};
pub use self::profile::{Class, MOST_TESTED, Profile, Seen};
pub(crate) use self::tier::{SAMPLE, SAMPLE_INTERVAL, Tier};
pub use crate::code::{Instruction, List, Register};
pub use crate::stack::StackLayout;
pub use crate::worker::buffers::call_header;
pub use crate::worker::native::LAYOUT;

/// The encoding of ports.
pub mod port {
    pub use crate::port::*;
}

/// The kinds of 24-bit numbers.
pub mod small {
    pub use crate::small::{F24, I24, MOST, U24, operation};
}

/// In place of a position: no procedure is under way.
pub const ENDED: u64 = u64::MAX;

/// Takes a worker, its registers and the nodes. It runs the newest calls, and gives the position at which register
/// code is to go on, with the registers that this needs. A fault unwinds through it.
pub type Entry = unsafe extern "C-unwind" fn(*mut c_void, *mut u64, *const AtomicU64) -> u64;

/// The offsets of what native code uses of a worker.
pub struct Layout {
    /// Both are `u64`. No call is begun once the first has reached the second.
    pub interactions: usize,
    pub until: usize,
    /// A `u16` that is not 0 while redexes wait, which come before any call.
    pub pending: usize,
    /// The indices of free nodes, as `u32`.
    pub free: StackLayout,
    /// For each call its arguments, then its [`call_header`].
    pub calls: StackLayout,
    /// `fn(worker, registers, position) -> position` does one instruction.
    pub step: usize,
    /// `fn(worker, port, port)`
    pub link: usize,
    /// `fn(worker, port) -> port` picks up what has been left for the end of a wire.
    pub resolve: usize,
    /// `fn(worker)` does the waiting redexes, but for commutations.
    pub drain: usize,
}

/// Native code in memory.
///
/// # Safety
/// For as long as it lives, its entry does just what the register code of the listing that it was asked for does.
pub unsafe trait Code: Send + Sync {
    fn entry(&self) -> Entry;
}

pub trait Compiler: Debug + Send + Sync {
    /// For the procedures that [`Listing::hottest`] gives.
    fn compile(&self, listing: Listing, profile: &Profile) -> Result<Box<dyn Code>, String>;

    /// What was last compiled for an equal listing.
    fn recall(&self, listing: Listing) -> Option<(Box<dyn Code>, Profile)>;
}
