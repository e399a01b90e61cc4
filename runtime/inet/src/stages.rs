//! The path for wide nets: all threads go through rounds of phases together.
//!
//! A round is: share work, the principal phase, the four follows, and the ambs. At each barrier every thread reads
//! what all have waiting, so all skip the same empty phases and all see the end at once.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::barrier::{Barrier, Broken};
use super::worker::buffers::{Buffers, Rule, Rules};
use super::worker::{Phase, Worker, catch};
use aptc_base::fault::Stop;

/// Interactions between two checks of whether the principal phase is closing.
const SLICE: u64 = 1 << 10;
/// Stages are measured over intervals of at least this time and this many rounds.
const STRETCH: Duration = Duration::from_micros(500);
const STRETCH_ROUNDS: u64 = 8;
/// They go on while at least this many threads are at work on average.
const WORTHWHILE: f64 = 1.15;
/// After this many rounds in which all procedures wait, one thread finds out what for.
const MOST_IDLE_ROUNDS: u32 = 2;

#[derive(Clone, Copy)]
pub struct Pace {
    /// A principal phase closes when one thread has done this many interactions or has none left,
    pub most: u64,
    /// but each does this many if it can.
    pub least: u64,
    pub each_has_a_core: bool,
    /// Whether to stop when stages turn out not to pay.
    pub adapts: bool,
    /// The interactions a second of one thread without phases, which stages have to beat.
    pub rate_alone: f64,
}

/// What has happened in stages so far.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    pub phases: u64,
    pub rounds: u64,
    pub barriers: u64,
    pub worthwhile_stretches: u64,
}

/// What a thread tells the others at a barrier.
#[derive(Clone, Copy, Default)]
struct Report {
    rules: Rules,
    awaited: Rules,
    width: u64,
    interactions: u64,
    /// The time spent in principal phases, and in all, in nanoseconds.
    busy: u64,
    elapsed: u64,
    /// The host wants to free strings, for which the threads have to stop.
    wants_roots: bool,
}

/// Of all threads at a barrier. Each thread sees the same, and so all decide alike.
struct Totals {
    rounds: u64,
    interactions: u64,
    busy: Duration,
    elapsed: Duration,
}

#[derive(Default)]
#[repr(align(128))]
struct Desk {
    /// Barriers use the two in turn, so a quick thread does not overwrite what a slow one still reads.
    reports: [[AtomicU64; 7]; 2],
    gift: Mutex<Option<Buffers>>,
}

#[repr(align(128))]
struct Closing(AtomicU64);

struct Team {
    pace: Pace,
    barrier: Barrier,
    desks: Vec<Desk>,
    /// The number of the principal phase that is to end.
    closing: Closing,
    start: Instant,
}

/// Reduces until nothing is left, or stages no longer pay.
pub fn reduce(workers: &mut [Worker], pace: Pace, progress: Progress) -> Result<Progress, Stop> {
    let team = &Team {
        pace,
        barrier: Barrier::new(workers.len(), pace.each_has_a_core),
        desks: workers.iter().map(|_| Desk::default()).collect(),
        closing: Closing(AtomicU64::new(0)),
        start: Instant::now(),
    };
    let mut members = workers.iter_mut().enumerate().map(|(thread, worker)| {
        let reports = vec![Report::default(); team.desks.len()];
        Member { team, worker, thread, progress, meetings: 0, busy: Duration::ZERO, reports }
    });
    let first = members.next().expect("there is a thread");
    std::thread::scope(|scope| {
        let others = members.map(|member| std::thread::Builder::new().spawn_scoped(scope, move || member.work()));
        let others: Vec<_> = match others.collect() {
            Ok(others) => others,
            Err(error) => {
                team.barrier.leave();
                return Err(Stop::fault(format!("cannot start a thread: {error}")));
            }
        };
        let progress = first.work();
        let joined = others.into_iter().map(|other| other.join().unwrap_or_else(|bug| std::panic::resume_unwind(bug)));
        joined.fold(progress, |progress, other| progress.and_then(|progress| other.map(|_| progress)))
    })
}

struct Member<'t, 's, 'a> {
    team: &'t Team,
    worker: &'t mut Worker<'s, 'a>,
    thread: usize,
    progress: Progress,
    meetings: usize,
    busy: Duration,
    /// Those of the last barrier.
    reports: Vec<Report>,
}

/// However a thread ends, no other waits for it.
impl Drop for Member<'_, '_, '_> {
    fn drop(&mut self) {
        self.team.barrier.leave();
    }
}

impl Member<'_, '_, '_> {
    fn work(mut self) -> Result<Progress, Stop> {
        // If the barrier broke, the thread that broke it has the fault.
        catch(|| self.rounds()).map(|_| self.progress)
    }

    fn rounds(&mut self) -> Result<(), Broken> {
        self.meet()?;
        let mut start = self.totals();
        let mut idle_rounds = 0;
        while self.reports.iter().any(|report| report.rules | report.awaited != 0) {
            idle_rounds = if self.reports.iter().any(|report| report.rules != 0) { 0 } else { idle_rounds + 1 };
            if idle_rounds > MOST_IDLE_ROUNDS || self.reports[0].wants_roots {
                break;
            }
            self.round()?;
            let now = self.totals();
            let time = now.elapsed - start.elapsed;
            if now.rounds - start.rounds >= STRETCH_ROUNDS && time >= STRETCH {
                let is_wide = (now.busy - start.busy).div_duration_f64(time) >= WORTHWHILE;
                let rate = (now.interactions - start.interactions) as f64 / time.as_secs_f64();
                if self.team.pace.adapts && !(is_wide && rate >= self.team.pace.rate_alone) {
                    break;
                }
                self.progress.worthwhile_stretches += 1;
                start = now;
            }
        }
        Ok(())
    }

    fn totals(&self) -> Totals {
        Totals {
            rounds: self.progress.rounds,
            interactions: self.reports.iter().map(|report| report.interactions).sum(),
            busy: Duration::from_nanos(self.reports.iter().map(|report| report.busy).sum()),
            elapsed: Duration::from_nanos(self.reports[0].elapsed),
        }
    }

    fn round(&mut self) -> Result<(), Broken> {
        self.progress.rounds += 1;
        self.share()?;
        self.enter(Phase::Principal);
        self.principal();
        self.meet()?;
        self.worker.return_spare_nodes();
        for rule in Rule::FOLLOWS {
            if self.reports.iter().any(|report| (report.rules | report.awaited) & rule.bit() != 0) {
                self.enter(Phase::Follow(rule));
                self.worker.drain();
                self.worker.resume();
                self.meet()?;
            }
        }
        for turn in 0..self.reports.len() {
            if self.reports[turn].rules & Rule::Amb.bit() != 0 {
                self.enter(Phase::Amb);
                if turn == self.thread {
                    self.worker.drain();
                }
                self.meet()?;
            }
        }
        Ok(())
    }

    fn enter(&mut self, phase: Phase) {
        self.progress.phases += 1;
        self.worker.enter(phase, self.progress.phases, self.thread);
    }

    fn principal(&mut self) {
        let (Team { pace, closing, .. }, start, before) = (self.team, Instant::now(), self.worker.interactions);
        while self.worker.reduce(SLICE.min(pace.least)) {
            let done = self.worker.interactions - before;
            if done >= pace.most || done >= pace.least && closing.0.load(Relaxed) == self.progress.phases {
                break;
            }
        }
        closing.0.store(self.progress.phases, Relaxed);
        self.busy += start.elapsed();
    }

    /// Each idle thread gets half of the work of one of the busiest.
    fn share(&mut self) -> Result<(), Broken> {
        let width = |thread: usize| self.reports[thread].width;
        let idle = (0..self.reports.len()).filter(|&thread| width(thread) == 0);
        if idle.clone().next().is_none() || (0..self.reports.len()).all(|thread| width(thread) < 2) {
            return Ok(());
        }
        let mut donors: Vec<_> = (0..self.reports.len()).filter(|&thread| width(thread) >= 2).collect();
        donors.sort_by_key(|&thread| std::cmp::Reverse(width(thread)));
        let gift = |thread: usize| self.team.desks[thread].gift.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((receiver, _)) = idle.zip(donors).find(|&(_, donor)| donor == self.thread) {
            *gift(receiver) = Some(self.worker.buffers.split_off());
        }
        self.progress.barriers += 1;
        self.team.barrier.wait()?;
        if let Some(gift) = gift(self.thread).take() {
            self.worker.buffers.append(gift);
        }
        Ok(())
    }

    fn meet(&mut self) -> Result<(), Broken> {
        self.meetings += 1;
        self.progress.barriers += 1;
        let (team, buffers, turn) = (self.team, &self.worker.buffers, self.meetings % 2);
        let [busy, elapsed] = [self.busy, team.start.elapsed()].map(|time| time.as_nanos() as u64);
        let (rules, awaited, width) = (buffers.rules().into(), buffers.awaited().into(), buffers.width() as u64);
        let wants_roots = self.thread == 0 && self.worker.shared.foreign_wants_roots();
        let own = [rules, awaited, width, self.worker.interactions, busy, elapsed, wants_roots.into()];
        team.desks[self.thread].reports[turn].iter().zip(own).for_each(|(slot, value)| slot.store(value, Relaxed));
        team.barrier.wait()?;
        for (report, desk) in self.reports.iter_mut().zip(&team.desks) {
            let [rules, awaited, width, interactions, busy, elapsed, wants_roots] =
                desk.reports[turn].each_ref().map(|slot| slot.load(Relaxed));
            let (rules, awaited, wants_roots) = (rules as Rules, awaited as Rules, wants_roots != 0);
            *report = Report { rules, awaited, width, interactions, busy, elapsed, wants_roots };
        }
        Ok(())
    }
}
