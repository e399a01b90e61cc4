//! A whole run: one thread without phases while the net is narrow, and all threads in stages while it is wide.

use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::time::Instant;

use super::code::Program;
use super::heap::Heap;
use super::stages::{self, Pace, Progress};
use super::worker::{Phase, Shared, Worker, catch};
use super::{Foreign, MOST_THREADS, Outcome, Settings, read_back};
use aptc_base::fault::Stop;

/// Interactions between two checks of the limits and of the number of redexes.
const SLICE: u64 = 1 << 12;
/// Interactions on one thread before stages are tried. It grows each time that they turn out not to pay.
const LEAST_PATIENCE: u64 = 1 << 14;
const MOST_PATIENCE: u64 = 1 << 22;
/// Parallel stages are worth their cost if they last this many measuring intervals. Entering and leaving them moves nodes between caches.
const LASTING: u64 = 4;

pub fn reduce(program: &Program, settings: &Settings, foreign: Option<&mut dyn Foreign>) -> Result<Outcome, Stop> {
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let threads = aptc_runtime::abi::threads(settings.threads)?.min(MOST_THREADS);
    let each_has_a_core = threads <= cores;
    let (least, most) = match settings.fixed_rounds {
        Some(length) => (length.get(), length.get()),
        None if each_has_a_core => (1 << 12, 1 << 16),
        // Threads that take turns on a core need long phases to pay for being woken.
        None => (1 << 17, 1 << 17),
    };
    let pace = Pace { most, least, each_has_a_core, adapts: settings.fixed_rounds.is_none(), rate_alone: 0.0 };
    let shared = Shared {
        program,
        heap: Heap::new(settings.max_memory, threads)?,
        foreign: foreign.map(|foreign| Mutex::new(foreign as &mut dyn Foreign)),
        max_interactions: settings.max_interactions,
        interactions: AtomicU64::new(0),
        waits_in_vain: program.code.iter().map(|_| false.into()).collect(),
    };
    let mut run =
        Run { shared: &shared, workers: vec![Worker::new(&shared)], threads, pace, progress: Progress::default() };
    let root = catch(|| run.workers[0].start())?;
    run.finish()?;
    let (result, reached) = read_back::read(program, &shared.heap, root);
    let free: usize = run.workers.iter().map(|worker| worker.free.len()).sum();
    Ok(Outcome {
        result,
        interactions: run.workers.iter().map(|worker| worker.interactions).sum(),
        rounds: run.progress.rounds,
        peak_nodes: shared.heap.end() as u64,
        leaked_nodes: (shared.heap.handed_out() - free - reached) as u64,
    })
}

struct Run<'s, 'a> {
    shared: &'s Shared<'a>,
    workers: Vec<Worker<'s, 'a>>,
    threads: usize,
    pace: Pace,
    progress: Progress,
}

impl Run<'_, '_> {
    fn finish(&mut self) -> Result<(), Stop> {
        let mut patience = LEAST_PATIENCE;
        if !self.pace.adapts {
            self.in_stages()?;
        }
        while self.alone(patience)? {
            let before = self.progress.worthwhile_stretches;
            self.in_stages()?;
            let paid = self.progress.worthwhile_stretches >= before + LASTING;
            patience = if paid { LEAST_PATIENCE } else { MOST_PATIENCE.min(4 * patience) };
        }
        catch(|| self.workers.iter_mut().for_each(Worker::report))
    }

    /// Says whether the net has become wide; otherwise it is reduced.
    fn alone(&mut self, patience: u64) -> Result<bool, Stop> {
        let worker = &mut self.workers[0];
        let (before, start) = (worker.interactions, Instant::now());
        catch(|| {
            while worker.reduce(SLICE) {
                if self.shared.foreign_wants_roots() {
                    self.shared.collect_foreign(&worker.buffers);
                }
                let done = worker.interactions - before;
                if self.threads > 1 && done >= patience && worker.buffers.width() >= 2 {
                    self.pace.rate_alone = done as f64 / start.elapsed().as_secs_f64();
                    return true;
                }
            }
            false
        })
    }

    /// Afterwards the first thread has all that is left.
    fn in_stages(&mut self) -> Result<(), Stop> {
        self.workers.resize_with(self.threads, || Worker::new(self.shared));
        self.progress = stages::reduce(&mut self.workers, self.pace, self.progress)?;
        let (first, others) = self.workers.split_first_mut().expect("there is a thread");
        others.iter_mut().for_each(|other| first.buffers.append(std::mem::take(&mut other.buffers)));
        first.enter(Phase::Alone, 0, 0);
        Ok(())
    }
}
