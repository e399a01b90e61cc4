//! Where threads offer tasks, hand them back, and wait for either.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicU64};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::barrier::Broken;
use super::worker::buffers::Buffers;

/// Long enough to see a busy thread make its next offer.
const SPIN: Duration = Duration::from_micros(200);

/// A closed part of the net, on its way to another thread or back.
pub struct Task {
    pub id: u64,
    pub buffers: Buffers,
    pub has_open_input: bool,
    pub interactions: u64,
}

pub enum News {
    Offered(Task),
    Returned(Task),
}

#[derive(Default)]
struct Notices {
    offered: Vec<Task>,
    returned: Vec<Task>,
    ids: u64,
    sleepers: usize,
}

#[derive(Default)]
pub struct Board {
    spins: bool,
    notices: Mutex<Notices>,
    bell: Condvar,
    changes: AtomicU64,
    /// The threads that would take a task, less the tasks on offer.
    demand: AtomicIsize,
    is_over: AtomicBool,
}

impl Board {
    pub fn new(each_has_a_core: bool) -> Self {
        Self { spins: each_has_a_core, ..Self::default() }
    }

    fn notices(&self) -> MutexGuard<'_, Notices> {
        self.notices.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn post<T>(&self, change: impl FnOnce(&mut Notices) -> T) -> T {
        let mut notices = self.notices();
        let result = change(&mut notices);
        self.changes.fetch_add(1, Relaxed);
        if notices.sleepers > 0 {
            self.bell.notify_all();
        }
        result
    }

    pub fn has_demand(&self) -> bool {
        self.demand.load(Relaxed) > 0
    }

    /// Gives the task's number.
    pub fn offer(&self, buffers: Buffers, has_open_input: bool) -> u64 {
        self.demand.fetch_sub(1, Relaxed);
        self.post(|notices| {
            notices.ids += 1;
            notices.offered.push(Task { id: notices.ids, buffers, has_open_input, interactions: 0 });
            notices.ids
        })
    }

    pub fn hand_back(&self, task: Task) {
        self.post(|notices| notices.returned.push(task));
    }

    /// Lets every thread that waits go, now and later.
    pub fn close(&self) {
        self.post(|_| self.is_over.store(true, Relaxed));
    }

    pub fn is_closed(&self) -> bool {
        self.is_over.load(Relaxed)
    }

    /// Waits for the task `awaited`, which comes back untouched if no one has taken it, or if it `helps` for any offer.
    pub fn wait(&self, awaited: Option<u64>, helps: bool) -> Result<News, Broken> {
        let own = |tasks: &mut Vec<Task>| {
            tasks.iter().position(|task| Some(task.id) == awaited).map(|position| tasks.remove(position))
        };
        self.demand.fetch_add(helps.into(), Relaxed);
        let (start, mut notices) = (Instant::now(), self.notices());
        while !self.is_closed() {
            if let Some(task) = own(&mut notices.returned) {
                self.demand.fetch_sub(helps.into(), Relaxed);
                return Ok(News::Returned(task));
            } else if let Some(task) = own(&mut notices.offered) {
                self.demand.fetch_add((!helps).into(), Relaxed);
                return Ok(News::Returned(task));
            } else if helps && !notices.offered.is_empty() {
                return Ok(News::Offered(notices.offered.remove(0)));
            } else if self.spins && start.elapsed() < SPIN {
                let seen = self.changes.load(Relaxed);
                drop(notices);
                while self.changes.load(Relaxed) == seen && start.elapsed() < SPIN {
                    std::hint::spin_loop();
                }
                notices = self.notices();
            } else {
                notices.sleepers += 1;
                notices = self.bell.wait(notices).unwrap_or_else(PoisonError::into_inner);
                notices.sleepers -= 1;
            }
        }
        Err(Broken)
    }
}
