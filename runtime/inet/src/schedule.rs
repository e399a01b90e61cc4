//! A whole run: one thread while the net is narrow, tasks while it has calls to spare, and stages while it has many
//! other redexes.

use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::time::Instant;

use super::code::Program;
use super::heap::Heap;
use super::native::{Listing, Tier};
use super::stages::{self, Pace, Progress};
use super::tasks::{self, Terms};
use super::worker::{Phase, Shared, Worker, catch};
use super::{Foreign, Io, MOST_THREADS, Net, Outcome, Settings, io, read_back};
use aptc_base::fault::Stop;

/// Interactions between two checks of the limits and of the number of redexes.
const SLICE: u64 = 1 << 12;
/// Interactions on one thread before stages are tried. It grows each time that they turn out not to pay.
const LEAST_PATIENCE: u64 = 1 << 14;
const MOST_PATIENCE: u64 = 1 << 22;
/// Parallel stages are worth their cost if they last this many measuring intervals. Entering and leaving them moves nodes between caches.
const LASTING: u64 = 4;
/// The first of [`Terms::lease`]. Each is twice as long as the one before.
const FIRST_LEASE: u64 = 1 << 27;

fn share<'a>(
    program: &'a Program,
    settings: &'a Settings,
    threads: usize,
    foreign: Option<&'a mut dyn Foreign>,
) -> Result<Shared<'a>, Stop> {
    let compiler = settings.compiler.as_deref().filter(|_| !settings.blocks_only);
    Ok(Shared {
        tier: compiler.map(|compiler| Tier::new(Listing(program), compiler, settings.fixed_native, threads)),
        program,
        heap: Heap::new(settings.max_memory, threads)?,
        foreign: foreign.map(Mutex::new),
        max_interactions: settings.max_interactions,
        clones_references: settings.clones_references,
        interactions: AtomicU64::new(0),
        waits_in_vain: program.code.iter().map(|_| false.into()).collect(),
    })
}

pub fn net_after(program: &Program, settings: &Settings, interactions: u64) -> Result<Net, Stop> {
    let shared = share(program, settings, 1, None)?;
    let mut worker = Worker::new(&shared);
    let root = catch(|| worker.start())?;
    catch(|| worker.step_until(interactions))?;
    Ok(read_back::read(program, &shared.heap, root, Some(&worker.buffers)).0)
}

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
    let terms = Terms { each_has_a_core, lease: FIRST_LEASE, fixed: settings.fixed_tasks };
    let shared = share(program, settings, threads, foreign.map(|foreign| foreign as &mut dyn Foreign))?;
    let workers = vec![Worker::new(&shared)];
    let mut run = Run { shared: &shared, workers, threads, pace, terms, progress: Progress::default() };
    let root = catch(|| run.workers[0].start())?;
    run.finish()?;
    if settings.io != Io::Off {
        catch(|| io::serve(&mut run, root, settings.io == Io::Eager))??;
    }
    let (result, reached) = read_back::read(program, &shared.heap, root, None);
    let copies = |definition: usize| run.workers.iter().map(|worker| worker.copies[definition]).sum();
    let free: usize = run.workers.iter().map(|worker| worker.free.len()).sum();
    Ok(Outcome {
        result,
        interactions: run.workers.iter().map(|worker| worker.interactions).sum(),
        rounds: run.progress.rounds,
        barriers: run.progress.barriers,
        tasks: run.workers.iter().map(|worker| worker.tasks).sum(),
        idle: run.workers.iter().map(|worker| worker.idle).sum(),
        is_native: shared.tier.as_ref().and_then(Tier::entry).is_some(),
        copies: (0..program.book.definitions.len()).map(copies).collect(),
        peak_nodes: shared.heap.end() as u64,
        leaked_nodes: (shared.heap.handed_out() - free - reached) as u64,
    })
}

/// An amb has two principal ports, so no part of a net that holds one can be cut out.
fn suits_tasks(worker: &Worker) -> bool {
    !worker.shared.program.has_amb && worker.buffers.redexes() < tasks::WIDE
}

pub struct Run<'s, 'a> {
    pub shared: &'s Shared<'a>,
    workers: Vec<Worker<'s, 'a>>,
    threads: usize,
    pace: Pace,
    terms: Terms,
    progress: Progress,
}

impl<'s, 'a> Run<'s, 'a> {
    /// The one that has the net between two calls of [`Self::finish`].
    pub fn worker(&mut self) -> &mut Worker<'s, 'a> {
        &mut self.workers[0]
    }

    pub fn finish(&mut self) -> Result<(), Stop> {
        let mut patience = LEAST_PATIENCE;
        if !self.pace.adapts {
            self.in_stages()?;
        } else if self.terms.fixed.is_some() && !self.shared.program.has_amb {
            self.in_tasks()?;
        }
        while self.alone(patience)? {
            if suits_tasks(&self.workers[0]) {
                self.in_tasks()?;
                continue;
            }
            let before = self.progress.worthwhile_stretches;
            self.in_stages()?;
            let paid = self.progress.worthwhile_stretches >= before + LASTING;
            patience = if paid { LEAST_PATIENCE } else { MOST_PATIENCE.min(4 * patience) };
        }
        catch(|| self.workers.iter_mut().for_each(Worker::report))
    }

    /// Says whether the net has become wide; otherwise it is reduced.
    fn alone(&mut self, mut patience: u64) -> Result<bool, Stop> {
        let worker = &mut self.workers[0];
        let (before, start, mut candidate) = (worker.interactions, Instant::now(), Vec::new());
        catch(|| {
            while worker.reduce(SLICE) {
                if self.shared.foreign_wants_roots() {
                    self.shared.collect_foreign(&worker.buffers);
                }
                let done = worker.interactions - before;
                if self.threads > 1 && done >= patience && worker.buffers.width() >= 2 {
                    if !suits_tasks(worker) || worker.buffers.lasting_calls(&mut candidate).is_some() {
                        self.pace.rate_alone = done as f64 / start.elapsed().as_secs_f64();
                        return true;
                    }
                    patience = done + worker.buffers.search_cost();
                }
            }
            false
        })
    }

    fn in_tasks(&mut self) -> Result<(), Stop> {
        self.workers.resize_with(self.threads, || Worker::new(self.shared));
        let done = |workers: &[Worker]| workers.iter().map(|worker| worker.interactions).sum::<u64>();
        let before = done(&self.workers);
        tasks::reduce(&mut self.workers, self.terms)?;
        if done(&self.workers) - before >= self.terms.lease {
            self.terms.lease *= 2;
        }
        self.worker().enter(Phase::Alone, 0, 0);
        Ok(())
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
