//! The barrier between phases. A waiter spins for a moment and then sleeps, so that a thread without a
//! core gets one.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// About what it costs to sleep and be woken.
const SPIN: Duration = Duration::from_micros(60);

pub struct Barrier {
    threads: usize,
    spin: Duration,
    /// Counts up for ever: meeting `n` is complete at `n * threads`.
    arrivals: AtomicUsize,
    broken: AtomicBool,
    sleepers: AtomicUsize,
    lock: Mutex<()>,
    bell: Condvar,
}

/// A thread has left, and will not arrive.
pub struct Broken;

impl Barrier {
    pub fn new(threads: usize, each_has_a_core: bool) -> Self {
        let (arrivals, broken, sleepers, lock, bell) = Default::default();
        Self {
            threads,
            spin: if each_has_a_core { SPIN } else { Duration::ZERO },
            arrivals,
            broken,
            sleepers,
            lock,
            bell,
        }
    }

    pub fn wait(&self) -> Result<(), Broken> {
        let arrivals = self.arrivals.fetch_add(1, SeqCst) + 1;
        let complete = arrivals.next_multiple_of(self.threads);
        if arrivals == complete {
            self.wake();
            return Ok(());
        }
        let is_complete = || self.arrivals.load(SeqCst) >= complete;
        let start = Instant::now();
        while !is_complete() {
            if start.elapsed() >= self.spin {
                let guard = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
                self.sleepers.fetch_add(1, SeqCst);
                drop(self.bell.wait_while(guard, |()| !is_complete() && !self.broken.load(SeqCst)));
                self.sleepers.fetch_sub(1, SeqCst);
                return if is_complete() { Ok(()) } else { Err(Broken) };
            }
            std::hint::spin_loop();
        }
        Ok(())
    }

    /// Lets every thread that waits for this one go, now and later.
    pub fn leave(&self) {
        self.broken.store(true, SeqCst);
        self.wake();
    }

    fn wake(&self) {
        if self.sleepers.load(SeqCst) > 0 {
            drop(self.lock.lock());
            self.bell.notify_all();
        }
    }
}
