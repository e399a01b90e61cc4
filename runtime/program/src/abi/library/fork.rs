//! Lets the child of a `fork` make calls, whatever the other threads of its parent were doing.

use std::cell::RefCell;
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering::SeqCst};
use std::sync::{LazyLock, MutexGuard};

use crate::memory::{self, Mappings};

static GENERATION: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static HELD: RefCell<Option<MutexGuard<'static, Mappings>>> = const { RefCell::new(None) };
}

/// Differs between a process and its child.
pub fn generation() -> usize {
    GENERATION.load(SeqCst)
}

/// Waits until no other thread is inside what the child will share with its parent, and keeps them out.
extern "C" fn before() {
    LazyLock::force(&memory::LIMITS);
    let _ = HELD.try_with(|held| _ = held.borrow_mut().get_or_insert_with(memory::mappings));
}

extern "C" fn in_parent() {
    let _ = HELD.try_with(RefCell::take);
}

extern "C" fn in_child() {
    in_parent();
    GENERATION.fetch_add(1, SeqCst);
}

pub fn install_handlers() {
    // Unlike the standard library's `Once`, this one starts again in a child that was forked while it ran.
    static ONCE: AtomicI32 = AtomicI32::new(libc::PTHREAD_ONCE_INIT);
    extern "C" fn install() {
        // SAFETY: the library is linked never to be unloaded, and the handlers may be installed twice.
        unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
    }
    // SAFETY: nothing else uses the control word.
    unsafe { libc::pthread_once(ONCE.as_ptr(), install) };
}
