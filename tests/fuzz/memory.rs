//! An allocator that ends the process when a reader asks for too much.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write as _;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static HELD: AtomicUsize = AtomicUsize::new(0);
static LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// From now on, this much more than is held now.
pub fn allow(bytes: usize) {
    LIMIT.store(HELD.load(Relaxed) + bytes, Relaxed);
}

/// Writes past the test harness, which would keep the message to itself.
pub fn abort(message: std::fmt::Arguments) -> ! {
    LIMIT.store(usize::MAX, Relaxed);
    let _ = writeln!(std::io::stderr(), "{message}\n{}", std::backtrace::Backtrace::capture());
    std::process::abort()
}

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if HELD.fetch_add(layout.size(), Relaxed).saturating_add(layout.size()) > LIMIT.load(Relaxed) {
            abort(format_args!("a reader takes too much memory; its input is in {}", env!("CARGO_TARGET_TMPDIR")));
        }
        // SAFETY: the caller has promised what this needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD.fetch_sub(layout.size(), Relaxed);
        // SAFETY: `alloc` got the pointer from the system's allocator, with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}
