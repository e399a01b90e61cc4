//! Threads that run the numbered chunks of one job after another.
//!
//! Each thread has a run of chunks of its own, so that it meets the same data in the next job, and takes from the
//! others' when it is done. The caller waits only for chunks that have been begun, never for a thread to turn up, so
//! more threads than cores cost little. Between jobs a thread spins, then yields, then sleeps.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::float_mode::DefaultFloatMode;
use crate::memory;

const SPINS: u32 = 300;
const STAY_AWAKE: Duration = Duration::from_millis(2);
/// The address space that the C library's allocator reserves for a thread.
const ARENA_BYTES: usize = 64 << 20;
/// Under a limit on the address space, the workers take at most this fraction of what is left.
const WORKERS_SHARE: usize = 4;

thread_local! {
    static IN_JOB: Cell<bool> = const { Cell::new(false) };
}

#[repr(align(128))]
struct Share {
    next: AtomicUsize,
    end: usize,
}

struct Job<'a> {
    work: &'a (dyn Fn(usize) + Sync),
    shares: Vec<Share>,
    /// Later chunks are skipped, and earlier ones finished, so the failure reported is always that of the first.
    first_failed: AtomicUsize,
    failure: Mutex<Option<Box<dyn Any + Send>>>,
}

#[derive(Default)]
struct Shared {
    job: AtomicPtr<Job<'static>>,
    jobs_posted: AtomicUsize,
    /// Threads that may be using `job`.
    visitors: AtomicUsize,
    sleepers: AtomicUsize,
    closed: AtomicBool,
}

pub struct Pool {
    threads: usize,
    stack_bytes: usize,
    shared: Arc<Shared>,
    /// Started by the first job that needs them.
    workers: OnceLock<Vec<Thread>>,
    /// Held by the thread whose job is posted.
    posting: Mutex<()>,
}

impl Job<'_> {
    fn take_part(&self, own: usize) {
        IN_JOB.set(true);
        for share in self.shares[own..].iter().chain(&self.shares[..own]) {
            while share.next.load(SeqCst) < share.end {
                let chunk = share.next.fetch_add(1, SeqCst);
                if chunk < share.end.min(self.first_failed.load(SeqCst))
                    && let Err(failure) = catch_unwind(AssertUnwindSafe(|| (self.work)(chunk)))
                {
                    let mut first = self.failure.lock().unwrap_or_else(PoisonError::into_inner);
                    if self.first_failed.fetch_min(chunk, SeqCst) > chunk {
                        *first = Some(failure);
                    }
                }
            }
        }
        IN_JOB.set(false);
    }
}

/// Waits without sleeping until `ready`, or gives up after `patience`.
fn poll(patience: Duration, ready: impl Fn() -> bool) -> bool {
    for _ in 0..SPINS {
        if ready() {
            return true;
        }
        std::hint::spin_loop();
    }
    let since = Instant::now();
    while !ready() && since.elapsed() < patience {
        thread::yield_now();
    }
    ready()
}

impl Shared {
    fn serve(&self, own: usize) {
        let (mut seen, _mode) = (0, DefaultFloatMode::enter());
        while !self.closed.load(SeqCst) {
            let has_news = || self.jobs_posted.load(SeqCst) != seen || self.closed.load(SeqCst);
            if !poll(STAY_AWAKE, has_news) {
                self.sleepers.fetch_add(1, SeqCst);
                while !has_news() {
                    thread::park();
                }
                self.sleepers.fetch_sub(1, SeqCst);
            }
            seen = self.jobs_posted.load(SeqCst);
            self.visitors.fetch_add(1, SeqCst);
            // SAFETY: `Pool::run` clears the pointer and then waits for all visitors before its job goes.
            if let Some(job) = unsafe { self.job.load(SeqCst).as_ref() } {
                job.take_part(own);
            }
            self.visitors.fetch_sub(1, SeqCst);
        }
    }
}

impl Pool {
    pub fn new(threads: usize, stack_bytes: usize) -> Self {
        Self { threads, stack_bytes, shared: Arc::default(), workers: OnceLock::new(), posting: Mutex::new(()) }
    }

    pub fn is_like(&self, other: &Self) -> bool {
        (self.threads, self.stack_bytes) == (other.threads, other.stack_bytes)
    }

    /// How many threads a job posted from here would get.
    pub fn threads(&self) -> usize {
        if IN_JOB.get() { 1 } else { self.threads }
    }

    /// A thread that cannot be started, or would take the room of arrays, is done without: the others take its chunks.
    fn workers(&self) -> &[Thread] {
        let start = |own| {
            let shared = self.shared.clone();
            let worker = thread::Builder::new().stack_size(self.stack_bytes).spawn(move || shared.serve(own));
            Some(worker.ok()?.thread().clone())
        };
        self.workers.get_or_init(|| {
            let room = memory::address_space_left().unwrap_or(usize::MAX) / WORKERS_SHARE;
            (1..self.threads).take(room / (self.stack_bytes + ARENA_BYTES)).map_while(start).collect()
        })
    }

    /// Calls `work` once with each number below `chunks`. If calls unwind, so does this, as the first of them did.
    pub fn run(&self, chunks: usize, work: &(dyn Fn(usize) + Sync)) {
        let Some(Ok(_posting)) = (chunks > 1 && self.threads() > 1).then(|| self.posting.try_lock()) else {
            return (0..chunks).for_each(work);
        };
        let edge = |thread: usize| (chunks * thread).div_ceil(self.threads);
        let shares = (0..self.threads).map(|own| Share { next: edge(own).into(), end: edge(own + 1) }).collect();
        let job = Job { work, shares, first_failed: usize::MAX.into(), failure: Mutex::new(None) };
        let (shared, workers) = (&self.shared, self.workers());
        shared.job.store(std::ptr::from_ref(&job).cast_mut().cast(), SeqCst);
        shared.jobs_posted.fetch_add(1, SeqCst);
        if shared.sleepers.load(SeqCst) > 0 {
            workers.iter().for_each(Thread::unpark);
        }
        job.take_part(0);
        shared.job.store(std::ptr::null_mut(), SeqCst);
        while !poll(STAY_AWAKE, || shared.visitors.load(SeqCst) == 0) {
            thread::sleep(Duration::from_micros(50));
        }
        drop(_posting);
        if let Some(failure) = job.failure.into_inner().unwrap_or_else(PoisonError::into_inner) {
            resume_unwind(failure);
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.shared.closed.store(true, SeqCst);
        self.workers.get().into_iter().flatten().for_each(Thread::unpark);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_chunk_runs_once_in_every_job() {
        let pool = Pool::new(7, 1 << 20);
        for chunks in (0..200).chain([1000]) {
            let runs: Vec<AtomicUsize> = (0..chunks).map(|_| 0.into()).collect();
            pool.run(chunks, &|chunk| pool.run(2, &|_| _ = runs[chunk].fetch_add(1, SeqCst)));
            assert!(runs.iter().all(|runs| runs.load(SeqCst) == 2));
        }
    }

    #[test]
    fn the_first_failing_chunk_is_reported() {
        let pool = Pool::new(4, 1 << 20);
        for _ in 0..100 {
            let fail = |chunk: usize| {
                if chunk % 10 == 7 {
                    resume_unwind(Box::new(chunk))
                }
            };
            let failure = catch_unwind(AssertUnwindSafe(|| pool.run(64, &fail))).unwrap_err();
            assert_eq!(failure.downcast_ref(), Some(&7usize));
        }
    }
}
