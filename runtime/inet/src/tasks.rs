//! The path for recursions: a thread cuts an old call out of its part of the net, and an idle one reduces it.
//!
//! The parts share no node, so each thread works as if it were alone. The calls below the one that left wait until it
//! is back, as they would have on one thread: a consumer that ran ahead of its data would build nodes for every step.
//! For the same reason, a task that misses an input from outside goes back as it is.

use std::num::NonZeroU64;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::barrier::Broken;
use super::board::{Board, News, Task};
use super::port::Port;
use super::worker::buffers::Buffers;
use super::worker::detach::Border;
use super::worker::{Phase, Worker, catch};
use aptc_base::fault::Stop;

/// Interactions between two looks at whether a thread is idle.
const SLICE: u64 = 1 << 11;
/// After a join the looks start closer together, or the next step of a loop would be half over before it is shared.
const FIRST_SLICE: u64 = 1 << 7;
/// A task has paid if it did this many interactions, and some more for each node that it was sent with.
const LEAST_WORK: u64 = 1 << 10;
const WORK_PER_NODE: u64 = 4;
/// The thread that gave it must have had a quarter as much work left, or this much. Otherwise the two only take turns.
const AMPLE_OVERLAP: u64 = 1 << 15;
/// The most interactions that a thread lets pass after a task that has not paid.
const MOST_PATIENCE: u64 = 1 << 22;
/// A thread that waits for a task takes others meanwhile, up to this many inside one another.
const DEEPEST: usize = 32;
/// With this many redexes in its buffers, a net is better off in stages.
pub const WIDE: usize = 256;

#[derive(Clone, Copy)]
pub struct Terms {
    pub each_has_a_core: bool,
    /// All parts are joined once a thread has done this many interactions, so that one that never ends cannot keep
    /// a fault or an exit from the others.
    pub lease: u64,
    /// See [`super::Settings::fixed_tasks`].
    pub fixed: Option<NonZeroU64>,
}

/// What a thread keeps of a task that it has offered.
struct Fork {
    id: u64,
    /// The thread's count of interactions at the offer.
    start: u64,
    border: Border,
    older_calls: Vec<Port>,
}

struct Team {
    terms: Terms,
    board: Board,
    /// Each task is to be handed back as it is.
    is_recalled: AtomicBool,
}

/// Reduces until nothing is left, or the parts have to be joined. Afterwards the first worker has all that is left.
pub fn reduce(workers: &mut [Worker], terms: Terms) -> Result<(), Stop> {
    let team = &Team { terms, board: Board::new(terms.each_has_a_core), is_recalled: false.into() };
    let mut members = workers.iter_mut().enumerate().map(|(thread, worker)| {
        worker.enter(Phase::Task, 0, thread);
        let end = worker.interactions.saturating_add(terms.lease);
        Member { team, worker, end, patience: 0, next_offer: 0, candidate: Vec::new() }
    });
    let mut first = members.next().expect("there is a thread");
    std::thread::scope(|scope| {
        let others = members.map(|member| std::thread::Builder::new().spawn_scoped(scope, move || member.serve()));
        let others = others.collect::<Result<Vec<_>, _>>();
        let others = others.map_err(|error| Stop::fault(format!("cannot start a thread: {error}")))?;
        // If the board was closed, the thread that closed it has the fault.
        let own = catch(move || _ = first.complete(0, false));
        let joined = others.into_iter().map(|other| other.join().unwrap_or_else(|bug| std::panic::resume_unwind(bug)));
        joined.fold(own, Result::and)
    })
}

struct Member<'t, 's, 'a> {
    team: &'t Team,
    worker: &'t mut Worker<'s, 'a>,
    /// The interaction counts at which its lease ends, and from which it may make an offer.
    end: u64,
    next_offer: u64,
    patience: u64,
    /// See [`Buffers::lasting_calls`].
    candidate: Vec<Port>,
}

/// However a thread ends, no other waits for it.
impl Drop for Member<'_, '_, '_> {
    fn drop(&mut self) {
        self.team.board.close();
    }
}

impl Member<'_, '_, '_> {
    fn serve(mut self) -> Result<(), Stop> {
        catch(|| _ = self.help_until(None, 0))
    }

    /// Reduces the part that the worker holds, with all that it has given away of it.
    fn complete(&mut self, depth: usize, has_open_input: bool) -> Result<(), Broken> {
        let (team, mut forks) = (self.team, Vec::new());
        loop {
            let mut slice = team.terms.fixed.map_or(FIRST_SLICE, NonZeroU64::get);
            self.worker.stops_at_pause = has_open_input;
            while !team.is_recalled.load(Relaxed) && !self.worker.is_stopped() && self.worker.reduce(slice) {
                slice = team.terms.fixed.map_or(SLICE.min(slice + slice / 2), NonZeroU64::get);
                let is_wide = depth == 0 && forks.is_empty() && self.worker.buffers.redexes() >= WIDE;
                if team.board.is_closed() {
                    return Err(Broken);
                } else if is_wide || self.worker.interactions >= self.end || self.worker.shared.foreign_wants_roots() {
                    team.is_recalled.store(true, Relaxed);
                } else if (team.terms.fixed.is_some() || team.board.has_demand()) && !self.worker.is_stopped() {
                    forks.extend(self.fork());
                }
                self.worker.return_hoarded_nodes();
            }
            let Some(fork) = forks.pop() else { return Ok(()) };
            let (own, meanwhile) = (std::mem::take(&mut self.worker.buffers), self.worker.interactions - fork.start);
            let task = self.help_until(Some(fork.id), depth)?;
            if task.interactions >= LEAST_WORK + WORK_PER_NODE * fork.border.nodes
                && meanwhile >= AMPLE_OVERLAP.min(task.interactions / 4)
            {
                self.patience = 0;
            } else {
                self.patience = MOST_PATIENCE.min(2 * self.patience + SLICE + WORK_PER_NODE * fork.border.nodes);
                self.next_offer = self.worker.interactions + self.patience;
            }
            self.worker.buffers = Buffers::of_calls(fork.older_calls);
            self.worker.buffers.append(task.buffers);
            self.worker.buffers.append(own);
            self.worker.reattach(fork.border);
        }
    }

    fn help_until(&mut self, awaited: Option<u64>, depth: usize) -> Result<Task, Broken> {
        loop {
            let start = Instant::now();
            let news = self.team.board.wait(awaited, depth < DEEPEST);
            self.worker.idle += start.elapsed();
            match news? {
                News::Returned(task) => return Ok(task),
                News::Offered(Task { id, buffers, has_open_input, .. }) => {
                    let before = self.worker.interactions;
                    (self.worker.buffers, self.worker.tasks) = (buffers, self.worker.tasks + 1);
                    self.complete(depth + 1, has_open_input)?;
                    self.worker.return_spare_nodes();
                    let buffers = std::mem::take(&mut self.worker.buffers);
                    let interactions = self.worker.interactions - before;
                    self.team.board.hand_back(Task { id, buffers, has_open_input, interactions });
                }
            }
        }
    }

    fn fork(&mut self) -> Option<Fork> {
        let (worker, adapts) = (&mut *self.worker, self.team.terms.fixed.is_none());
        if adapts && worker.interactions < self.next_offer {
            return None;
        }
        // Searching the calls and cutting out their trees are paid for in interactions, so neither can dominate a run.
        self.next_offer = worker.interactions + worker.buffers.search_cost();
        let spare =
            if adapts { worker.buffers.lasting_calls(&mut self.candidate) } else { worker.buffers.spare_calls() }?;
        let (first, end) = (spare[0].start, spare[spare.len() - 1].end);
        let mut older_calls = worker.buffers.take_oldest_calls(end);
        let given = older_calls.split_off(first);
        let arguments = spare.into_iter().map(|call| call.start - first..call.end - first - 1);
        let (task, border) = worker.detach(given, arguments);
        self.next_offer += border.nodes;
        let id = self.team.board.offer(task, border.has_open_input);
        Some(Fork { id, start: worker.interactions, border, older_calls })
    }
}
