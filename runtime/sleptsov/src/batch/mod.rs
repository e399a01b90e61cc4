//! One net on many initial markings. The runs are handed on in the order in which they are given.

mod file;

use std::io;
use std::num::NonZeroUsize;
use std::sync::mpsc::sync_channel;

pub use file::read;

use super::cpu::native::Compiler;
use super::cpu::{Engine, Machine};
use super::gpu::Fleet;
use super::{Assignments, End, Fault, Follower, Next, Report, Subject, Vm};
use aptc_gpu::Device;
use aptc_runtime::abi;

/// The most runs that a thread hands on at once, and how many such lots it may be ahead of the others.
const MOST_PER_LOT: usize = 32;
const LOTS_AHEAD: usize = 16;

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
    pub limit: u64,
    /// Takes what is wanted of a run while its marking is still there.
    pub digest: &'b (dyn Fn(Report) -> T + Sync),
}

impl<T: Send> Batch<'_, T> {
    fn run_one(&self, machine: &mut Machine, own: &Assignments) -> Result<T, Fault> {
        machine.restart();
        let (mut follower, mut assignments) = (Follower::new(self.subject), [&self.common[..], own].concat());
        loop {
            assignments.iter().for_each(|&(place, tokens)| machine.set(place, tokens));
            match follower.on_stop(Fault::of_device(machine.run(self.limit))?, machine.marking()) {
                Next::Set(more) => assignments = more,
                Next::End(end) => return Ok((self.digest)(follower.report(end, machine.steps(), machine.marking()))),
            }
        }
    }

    /// Each thread keeps one machine, so that its graph and its native code serve all its runs.
    pub fn on_threads(
        &self,
        threads: Option<NonZeroUsize>,
        engine: Engine,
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
                    let mut machine = Machine::with(self.subject.net(), engine, compiler);
                    let mut run = |lot: &[_]| lot.iter().map(|own| self.run_one(&mut machine, own)).collect();
                    lots.map(&mut run).try_for_each(|done: Result<Vec<_>, _>| sender.send(done).ok())
                };
                std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, work).map(|_| receiver)
            };
            let receivers = (0..threads).map(start).collect::<Result<Vec<_>, _>>().map_err(Error::Thread)?;
            // A thread hangs up early only if it has panicked, which the scope then passes on.
            for done in receivers.iter().cycle().take(lots.len()).map_while(|receiver| receiver.recv().ok()) {
                done?.into_iter().try_for_each(&mut *sink).map_err(Error::Output)?;
            }
            Ok(())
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
                wave.iter().map(|_| (Follower::new(self.subject), None)).collect();
            while followers.iter().any(|(_, end)| end.is_none()) {
                fleet.run(self.limit)?;
                for (run, (follower, end)) in followers.iter_mut().enumerate().filter(|(_, (_, end))| end.is_none()) {
                    match follower.on_stop(fleet.outcome(run), fleet.marking(run)) {
                        Next::Set(more) => more.into_iter().for_each(|(place, tokens)| fleet.set(run, place, tokens)),
                        Next::End(reached) => *end = Some(reached),
                    }
                }
            }
            for (run, (follower, end)) in followers.into_iter().enumerate() {
                let report = follower.report(end.expect("all have ended"), fleet.steps(run), fleet.marking(run));
                sink((self.digest)(report)).map_err(Error::Output)?;
            }
        }
        Ok(())
    }
}
