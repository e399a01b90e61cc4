//! One net on many initial markings. The runs are handed on in the order in which they are given.

mod file;

use std::io;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::sync_channel;

pub use file::read;
use num_bigint::BigInt;
use num_traits::ToPrimitive;

use super::cpu::native::Compiler;
use super::cpu::{Engine, Machine};
use super::gpu::Fleet;
use super::{Acceleration, Assignments, End, Fault, Follower, Next, Report, Runner, Subject};
use aptc_gpu::Device;
use aptc_runtime::abi;

/// The most runs that a thread hands on at once, and how many such lots it may be ahead of the others.
const MOST_PER_LOT: usize = 32;
const LOTS_AHEAD: usize = 16;
/// The steps between two looks at whether the batch is interrupted.
const SLICE: u64 = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Fault(#[from] Fault),
    #[error("cannot start a thread: {0}")]
    Thread(io::Error),
    #[error("cannot write to standard output: {0}")]
    Output(io::Error),
}

pub struct Batch<'b, T> {
    pub subject: &'b Subject,
    /// Holds for every run, before its own.
    pub common: &'b Assignments,
    pub runs: &'b [Assignments],
    pub limit: Option<&'b BigInt>,
    /// On the CPU, ends the batch before its first run that is not done.
    pub is_interrupted: &'b AtomicBool,
    /// Takes what is wanted of a run while its marking is still there.
    pub digest: &'b (dyn Fn(Report) -> T + Sync),
}

impl<T: Send> Batch<'_, T> {
    /// `None` if it is interrupted.
    fn run_one(&self, runner: &mut Runner, own: &Assignments) -> Option<T> {
        runner.restart();
        let (mut follower, mut assignments) = (Follower::new(self.subject, None), [&self.common[..], own].concat());
        while !self.is_interrupted.load(Ordering::Relaxed) {
            assignments.drain(..).for_each(|(place, tokens)| runner.set(place, tokens));
            let Some(outcome) = runner.advance(self.limit, SLICE).transpose() else { continue };
            let end = match follower.on_stop(outcome.map(Some), runner.marking().clipped) {
                Next::Set(more) => {
                    assignments = more;
                    continue;
                }
                Next::End(end) => end,
            };
            let mut report = follower.report(end, Some(runner.steps()), runner.marking());
            // When the proof succeeds depends on the thread's earlier runs, so its steps and marking are left out.
            if report.is_endless {
                (report.end, report.steps) = (End::Fault("the net never halts".into()), None);
            }
            return Some((self.digest)(report));
        }
        None
    }

    /// Each thread keeps one machine, so that its graph, its native code and its proofs serve all its runs.
    pub fn on_threads(
        &self,
        threads: Option<NonZeroUsize>,
        (engine, acceleration): (Engine, Acceleration),
        compiler: Option<Compiler>,
        sink: &mut dyn FnMut(T) -> io::Result<()>,
    ) -> Result<(), Error> {
        let threads = abi::threads(threads).map_err(Fault::from)?;
        let lots = self.runs.chunks((self.runs.len() / (threads * LOTS_AHEAD)).clamp(1, MOST_PER_LOT));
        let threads = threads.min(lots.len());
        std::thread::scope(|scope| {
            let start = |thread| {
                let ((sender, receiver), lots) = (sync_channel(LOTS_AHEAD), lots.clone().skip(thread).step_by(threads));
                let work = move || {
                    let net = self.subject.net();
                    let mut runner = Runner::new(net, Box::new(Machine::with(net, engine, compiler)), acceleration);
                    let mut run = |lot: &[_]| lot.iter().map(|own| self.run_one(&mut runner, own)).collect();
                    lots.map(&mut run).try_for_each(|done: Vec<_>| sender.send(done).ok())
                };
                std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, work).map(|_| receiver)
            };
            let receivers = (0..threads).map(start).collect::<Result<Vec<_>, _>>().map_err(Error::Thread)?;
            // A thread hangs up early only if it has panicked, which the scope then passes on.
            let done = receivers.iter().cycle().take(lots.len()).map_while(|receiver| receiver.recv().ok());
            done.flatten().map_while(|run| run).try_for_each(sink).map_err(Error::Output)
        })
    }

    /// In as few waves as the device's memory allows.
    pub fn on_device(&self, device: Box<dyn Device>, sink: &mut dyn FnMut(T) -> io::Result<()>) -> Result<(), Error> {
        let mut fleet = Fleet::new(self.subject.net(), device, self.runs.len())?;
        for wave in self.runs.chunks(fleet.capacity()) {
            fleet.restart(wave.len());
            for (run, own) in wave.iter().enumerate() {
                self.common.iter().chain(own).for_each(|&(place, tokens)| fleet.set(run, place, tokens));
            }
            let mut followers: Vec<(_, Option<End>)> =
                wave.iter().map(|_| (Follower::new(self.subject, None), None)).collect();
            while followers.iter().any(|(_, end)| end.is_none()) {
                fleet.run(self.limit.and_then(BigInt::to_u64).unwrap_or(u64::MAX))?;
                for (run, (follower, end)) in followers.iter_mut().enumerate().filter(|(_, (_, end))| end.is_none()) {
                    match follower.on_stop(fleet.outcome(run).map(Some).map_err(Fault::from), fleet.marking(run)) {
                        Next::Set(more) => more.into_iter().for_each(|(place, tokens)| fleet.set(run, place, tokens)),
                        Next::End(reached) => *end = Some(reached),
                    }
                }
            }
            for (run, (follower, end)) in followers.into_iter().enumerate() {
                let report = follower.report(
                    end.expect("all have ended"),
                    Some(fleet.steps(run).into()),
                    fleet.marking(run).into(),
                );
                sink((self.digest)(report)).map_err(Error::Output)?;
            }
        }
        Ok(())
    }
}
