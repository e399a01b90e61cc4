//! One rank of a job under MPI. All ranks run the same code with the same scalars, and [`aptc_ranks`] plans which of
//! them holds which cells and runs which iterations. Here the plans are carried out.
//!
//! Whatever may go wrong on some ranks alone is followed by an agreement, in which all learn of the first fault.

mod arrays;
mod exchange;
mod files;
mod placement;
mod statements;
mod sweeps;

use std::collections::HashMap;
use std::sync::MutexGuard;
use std::time::{Duration, Instant};

use aptc_mpi::{Channel, World};
use aptc_ranks::{Job, Planner};

pub use self::statements::aptc_share;
use super::{Distribution, Run};
use crate::element::Element;
use crate::fault::{Fault, Stop};
use crate::host::{Host, Service};
use crate::stream::Stream;

/// In an agreement, a rank with a fault gives its number and, in the lowest byte, the exit status.
const ALL_WELL: u64 = u64::MAX;
/// After a fault of its machine, a rank waits this long for the others before it ends them by force.
const PATIENCE: Duration = Duration::from_secs(3);
/// How long a rank waits for the launcher to read what it has printed. A wrapper may read nothing until the rank ends.
const HANDOVER: Duration = Duration::from_secs(15);

pub(super) struct Ranks {
    world: World,
    planner: Planner,
    /// Of each array that the planner has, by its address.
    cells: HashMap<usize, arrays::Cells>,
    /// The fewest that a rank has.
    threads: usize,
    part: Option<statements::Progress>,
    sweep: Option<statements::Announcement>,
    /// What an agreement has found, if not [`ALL_WELL`].
    verdict: Option<u64>,
}

pub(super) fn current<'a>() -> MutexGuard<'a, Ranks> {
    Run::current().ranks().expect("only the code that all ranks run has split arrays")
}

impl Ranks {
    /// The error is the exit status.
    pub fn join(distribution: &Distribution) -> Result<Self, i32> {
        let world = World::join().map_err(|message| {
            let fault = Fault::new(message);
            if aptc_mpi::is_first_on_host() {
                Stream::ERROR.report(&format!("{fault}\n"));
            } else {
                // The launcher may end the job as soon as one process has failed, and the first may start late.
                std::thread::sleep(PATIENCE);
            }
            fault.exit_status()
        })?;
        crate::staging::expect_kill();
        let job = Job { rank: world.rank(), ranks: world.size(), columns: 0, splits_all: distribution.splits_all };
        let (cells, part, sweep, verdict) = Default::default();
        Ok(Self { world, planner: Planner::new(job), cells, threads: 1, part, sweep, verdict })
    }

    /// Once this rank has its threads and its GPU.
    pub fn start(&mut self) -> Result<(), Stop> {
        self.agree()?;
        self.threads = self.least(Run::current().pool.threads() as u64) as usize;
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.world.size()
    }

    pub fn threads(&self) -> usize {
        self.threads * self.count()
    }

    pub fn is_first(&self) -> bool {
        self.world.rank() == 0
    }

    fn least(&mut self, value: u64) -> u64 {
        self.world.least(value, Channel::Data).expect("only the last agreement has a deadline")
    }

    /// Comes before this rank waits for another. Each has to notice a fault of a kernel that all have run before any
    /// waits for cells, and what has been printed must not be lost if the job is ended.
    fn get_ready(&mut self) -> Result<(), Stop> {
        let run = Run::current();
        run.gpu().map_or(Ok(()), |mut gpu| gpu.queue.check())?;
        run.host_at_once().flush()
    }

    /// Ends the program if another rank has met a fault.
    pub fn agree(&mut self) -> Result<(), Stop> {
        self.get_ready()?;
        self.verdict = self.world.least(ALL_WELL, Channel::Agreement).filter(|&own| own != ALL_WELL);
        self.verdict.map_or(Ok(()), |verdict| Err(Stop::Exit((verdict as u8).into())))
    }

    /// Gives all ranks one answer, since the program may branch on it: the highest peak, or the first rank's time
    /// when all have got here.
    pub fn measure(&mut self, service: Service, own: impl FnOnce() -> Result<u64, Stop>) -> Result<u64, Stop> {
        Run::current().host().flush()?;
        self.least(0);
        let counts = service == Service::PeakMemory || self.is_first();
        Ok(!self.least(if counts { !own()? } else { u64::MAX }))
    }

    /// Has the first rank with a fault report it, and gives the exit status.
    pub fn conclude(mut self, host: &mut Host, outcome: Result<i32, Stop>) -> i32 {
        let (outcome, rank) = (host.concluded(outcome), self.world.rank() as u64);
        let own = outcome.as_ref().map_or_else(|fault| rank << 8 | fault.exit_status() as u64, |_| ALL_WELL);
        // Of several ranks that wait in vain, the first gives up first.
        let patience = PATIENCE + PATIENCE * rank as u32 / self.count() as u32;
        self.world.deadline = outcome.as_ref().is_err_and(|fault| fault.of_machine).then(|| Instant::now() + patience);
        let verdict = self.verdict.or_else(|| self.world.least(own, Channel::Agreement));
        self.world.deadline = None;
        let status = match (verdict, outcome) {
            (None, outcome) => self.abort(outcome.unwrap_or_else(|fault| host.report(&fault))),
            (Some(ALL_WELL), Ok(status)) => status,
            (Some(verdict), Err(fault)) if verdict == own => host.report(&fault),
            (Some(verdict), _) => (verdict as u8).into(),
        };
        let counted = if verdict == Some(ALL_WELL) { self.write_counts() } else { Ok(()) };
        let status = counted.map_or_else(|fault| host.report(&fault), |()| status);
        // The launcher ends the job as soon as one rank has left with a status.
        self.world.least(0, Channel::Agreement);
        self.world.leave();
        status
    }

    /// Ends all ranks by force. MPICH's launcher then drops what is still in their pipes, so this rank's are emptied first.
    fn abort(&mut self, status: i32) -> ! {
        let start = Instant::now();
        while [Stream::OUTPUT, Stream::ERROR].iter().any(Stream::has_unread_bytes) && start.elapsed() < HANDOVER {
            std::thread::sleep(Duration::from_millis(1));
        }
        self.world.abort(status)
    }

    /// To the file that `APTC_RANK_COUNTS` names on the first rank.
    fn write_counts(&mut self) -> Result<(), Fault> {
        let sent = self.world.counts;
        let ranks = self.world.gather_words([sent.messages, sent.bytes, crate::memory::peak_resident_kib()]);
        let Some(path) = std::env::var_os("APTC_RANK_COUNTS").filter(|_| self.is_first()) else { return Ok(()) };
        let entry = |own: [u64; 3]| serde_json::json!({"messages": own[0], "bytes": own[1], "peak_kib": own[2]});
        let text = format!("{}\n", serde_json::Value::from_iter(ranks.into_iter().map(entry)));
        std::fs::write(&path, text).map_err(|error| Fault::new(format!("cannot write {}: {error}", path.display())))
    }
}

fn out_of_memory(element: Element, shape: &[i64]) -> Stop {
    let Stop::Fault(whole) = Stop::out_of_memory(element, shape) else { unreachable!("that is a fault") };
    Stop::of_machine(format!("{}, which is one rank's part of an array", whole.message))
}
