//! Keeps the threads of a pool that uses every CPU on different ones.
//!
//! Linux can leave a woken thread on its waker's CPU for many milliseconds, which halves the speed of a short job.
//! Only workers are bound, and they follow the thread that posts jobs, so sequential code stays free to move.

use std::os::unix::thread::JoinHandleExt as _;
use std::thread::JoinHandle;

pub struct Placement {
    allowed: Vec<usize>,
    poster: Option<usize>,
}

impl Placement {
    pub fn new() -> Self {
        // SAFETY: a `cpu_set_t` is plain bits, for which zero is valid, and the calls stay within its size.
        let allowed = unsafe {
            let mut set: libc::cpu_set_t = std::mem::zeroed();
            libc::sched_getaffinity(0, size_of_val(&set), &mut set);
            (0..libc::CPU_SETSIZE as usize).filter(|&cpu| libc::CPU_ISSET(cpu, &set)).collect()
        };
        Self { allowed, poster: None }
    }

    /// Binds each worker to one of the CPUs that the calling thread is not on.
    pub fn make_room(&mut self, workers: &[JoinHandle<()>]) {
        // SAFETY: it has no preconditions.
        let here = usize::try_from(unsafe { libc::sched_getcpu() }).ok();
        if workers.len() + 1 != self.allowed.len() || std::mem::replace(&mut self.poster, here) == here {
            return;
        }
        for (worker, &cpu) in workers.iter().zip(self.allowed.iter().filter(|&&cpu| Some(cpu) != here)) {
            // SAFETY: as in `new`; the handle keeps the thread's id valid. If the call fails, the thread stays unbound.
            unsafe {
                let mut set: libc::cpu_set_t = std::mem::zeroed();
                libc::CPU_SET(cpu, &mut set);
                libc::pthread_setaffinity_np(worker.as_pthread_t(), size_of_val(&set), &set);
            }
        }
    }
}
