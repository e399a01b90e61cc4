//! Ctrl-C during a call of a library.
//!
//! A process such as Python only notes the signal, and acts on it when the call has returned. So the call ends early
//! by the rule for a system call: if the process handles SIGINT, and has not asked for `SA_RESTART`.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{mem, ptr};

/// A call is short until it has passed one of these.
const SHORT_POLLS: usize = 64;
const SHORT_TIME: Duration = Duration::from_micros(100);

/// SIGINT may have come during the main thread's call. Generated code tests this, and then calls `aptc_poll`.
#[unsafe(export_name = "aptc_interrupted")]
pub static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// The process's own handler, and whether it takes three arguments.
static HANDLER: AtomicUsize = AtomicUsize::new(0);
static TAKES_INFO: AtomicBool = AtomicBool::new(false);

type WithInfo = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

extern "C" fn note_and_pass_on(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    INTERRUPTED.store(true, SeqCst);
    let handler = HANDLER.load(SeqCst) as *const ();
    // SAFETY: `intercept` stored a handler and its kind before it installed this one.
    unsafe {
        match TAKES_INFO.load(SeqCst) {
            true => mem::transmute::<*const (), WithInfo>(handler)(signal, info, context),
            false => mem::transmute::<*const (), extern "C" fn(c_int)>(handler)(signal),
        }
    }
}

fn own_handler() -> libc::sighandler_t {
    note_and_pass_on as WithInfo as libc::sighandler_t
}

/// Gives the action that SIGINT had.
fn exchange(new: Option<&libc::sigaction>) -> libc::sigaction {
    // SAFETY: a `sigaction` is plain data, and a new one has the process's handler or `note_and_pass_on`.
    unsafe {
        let mut old = mem::zeroed();
        libc::sigaction(libc::SIGINT, new.map_or(ptr::null(), ptr::from_ref), &mut old);
        old
    }
}

/// Puts `note_and_pass_on` before the process's handler, and gives the action that SIGINT had.
fn intercept() -> Option<libc::sigaction> {
    INTERRUPTED.store(false, SeqCst);
    let earlier = exchange(None);
    if [libc::SIG_DFL, libc::SIG_IGN].contains(&earlier.sa_sigaction) || earlier.sa_flags & libc::SA_RESTART != 0 {
        return None;
    }
    // The child of a `fork` may have inherited the watch.
    if earlier.sa_sigaction != own_handler() {
        HANDLER.store(earlier.sa_sigaction, SeqCst);
        TAKES_INFO.store(earlier.sa_flags & libc::SA_SIGINFO != 0, SeqCst);
    }
    let mut watching = earlier;
    (watching.sa_sigaction, watching.sa_flags) = (own_handler(), earlier.sa_flags | libc::SA_SIGINFO);
    exchange(Some(&watching));
    Some(earlier)
}

/// While this lives, SIGINT sets [`INTERRUPTED`] on its way to the process's handler. Only the main thread makes one.
pub struct Watch {
    /// What [`intercept`] gave.
    earlier: OnceLock<Option<libc::sigaction>>,
    since: Instant,
    polls: AtomicUsize,
}

impl Watch {
    pub fn start() -> Self {
        Self { earlier: intercept().into(), since: Instant::now(), polls: AtomicUsize::new(0) }
    }

    /// Starts only once the call turns out not to be short, since the system calls take longer than a short one.
    /// Until then the flag is set, so that every poll comes here.
    pub fn deferred() -> Self {
        INTERRUPTED.store(true, SeqCst);
        Self { earlier: OnceLock::new(), since: Instant::now(), polls: AtomicUsize::new(0) }
    }

    pub fn has_seen_signal(&self) -> bool {
        let is_short = || self.polls.fetch_add(1, SeqCst) < SHORT_POLLS && self.since.elapsed() < SHORT_TIME;
        if self.earlier.get().is_none() && is_short() {
            return false;
        }
        self.earlier.get_or_init(intercept).is_some() && INTERRUPTED.load(SeqCst)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        if let Some(Some(earlier)) = self.earlier.get() {
            let found = exchange(Some(earlier));
            // The process has chosen another action in the meantime.
            if found.sa_sigaction != own_handler() {
                exchange(Some(&found));
            }
        }
        INTERRUPTED.store(false, SeqCst);
    }
}
