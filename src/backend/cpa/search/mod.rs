//! Finds short programs, and proves that there are no shorter ones. It knows nothing of the rest of aptc.

mod allocate;
mod beam;
mod construct;
mod exact;
mod factor;
mod meter;
mod noise;
mod plan;
pub mod polynomial;
pub mod problem;
pub mod range;
mod schedule;

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use self::meter::Meter;
use self::polynomial::PLACES;
use self::problem::{Instruction, Op, Problem, Set};
use self::schedule::Schedule;

#[derive(Clone, Copy)]
pub struct Limits<'a> {
    pub deadline: Option<Instant>,
    /// With a budget and no deadline, the result depends neither on the machine nor on the number of threads.
    pub nodes: Option<u64>,
    pub threads: usize,
    pub is_stopped: &'a AtomicBool,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Progress {
    pub length: Option<usize>,
    pub lower_bound: usize,
}

pub struct Solution {
    pub instructions: Vec<Instruction>,
    /// No program that keeps the range is shorter.
    pub lower_bound: usize,
    /// Whether no program as short is less noisy.
    pub is_least_noisy: bool,
    pub nodes: u64,
}

pub struct TooFewRegisters {
    /// Why there can be no program. Otherwise the search has merely found none.
    pub reason: Option<&'static str>,
    pub enough: usize,
}

pub fn solve(
    problem: &Problem,
    limits: &Limits,
    report: &(dyn Fn(Progress) + Sync),
) -> Result<Solution, TooFewRegisters> {
    // Zero is of no use as an operand of a SCAMP-5 macro, so it is best made last.
    let is_cleared = |output: &&problem::Output| problem.set != Set::Asp && output.goal.is_zero();
    let cleared: Vec<_> = problem.outputs.iter().filter(is_cleared).map(|output| output.register).collect();
    let clear = |registers: &[usize]| Instruction {
        op: Op::Zero,
        destination: registers[0],
        operands: Vec::new(),
        scratch: registers[1..].to_vec(),
    };
    let clearing: Vec<_> = cleared.chunks(if problem.set == Set::Full { 2 } else { 1 }).map(clear).collect();
    let outputs = problem.outputs.iter().filter(|output| !is_cleared(output)).cloned().collect();
    let problem = &Problem { outputs, ..problem.clone() };

    let too_few = |reason| TooFewRegisters { reason, enough: construct::enough_registers(problem) };
    if let Some(reason) = obstacle(problem) {
        return Err(too_few(Some(reason)));
    }
    let report = |schedule: &Schedule| {
        let length = schedule.length().map(|length| length + clearing.len());
        report(Progress { length, lower_bound: schedule.lower_bound + clearing.len() });
    };
    let schedule = Schedule::new(problem, construct::construct(problem));
    report(&schedule);
    let schedule = match limits.nodes {
        Some(budget) => run_in_batches(problem, schedule, budget, limits, report),
        None => run_freely(problem, schedule, limits, report),
    };
    let best = schedule.best.as_ref().ok_or_else(|| too_few(None))?;
    let instructions = best.instructions.iter().chain(&clearing).cloned().collect();
    let (lower_bound, is_least_noisy) = (schedule.lower_bound + clearing.len(), schedule.is_least_noisy);
    Ok(Solution { instructions, lower_bound, is_least_noisy, nodes: schedule.nodes() })
}

/// The lower bound that needs no search.
pub fn first_bound(problem: &Problem) -> usize {
    exact::bound::at_start(problem)
}

/// Whether there is a program without any search.
pub fn is_constructible(problem: &Problem) -> bool {
    obstacle(problem).is_none() && construct::construct(problem).is_some()
}

fn obstacle(problem: &Problem) -> Option<&'static str> {
    let halves = problem.goals().any(|goal| goal.valuation() < PLACES);
    let can_scale =
        |count: i64| count == 1 << PLACES || problem.set == Set::Asp && count > 0 && count.count_ones() == 1;
    let is_simple = |goal: &polynomial::Polynomial| match goal.terms() {
        [term] => can_scale(term.count),
        terms => terms.is_empty(),
    };
    match (problem.set, problem.registers) {
        (Set::Full, ..3) if halves => Some("halving takes three"),
        (Set::Basic, 1) if halves => Some("halving takes two"),
        (_, 1) if !problem.goals().all(is_simple) => Some("a sum or a difference takes two"),
        _ => None,
    }
}

fn is_late(limits: &Limits) -> bool {
    limits.is_stopped.load(Ordering::Relaxed) || limits.deadline.is_some_and(|deadline| Instant::now() >= deadline)
}

/// Runs `work` on this thread and on as many more as can be had.
fn on_threads(threads: usize, work: impl Fn() + Sync) {
    std::thread::scope(|scope| {
        (1..threads).for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, &work)));
        work();
    });
}

/// Each thread takes its next task as soon as it has finished the last.
fn run_freely<'a>(
    problem: &Problem,
    schedule: Schedule<'a>,
    limits: &Limits,
    report: impl Fn(&Schedule) + Sync,
) -> Schedule<'a> {
    let (is_over, schedule) = (AtomicBool::new(schedule.is_finished()), Mutex::new(schedule));
    let locked = || schedule.lock().expect("no thread panics");
    let must_stop = || is_over.load(Ordering::Relaxed) || is_late(limits);
    on_threads(limits.threads, || {
        while !must_stop() {
            let (mut task, allowance) = locked().next();
            let mut meter = Meter::new(allowance, &must_stop);
            let finding = task.run(problem, &mut meter);
            let mut schedule = locked();
            schedule.record(task, finding, meter.spent);
            is_over.fetch_or(schedule.is_finished(), Ordering::Relaxed);
            report(&schedule);
        }
    });
    schedule.into_inner().expect("no thread panics")
}

/// The tasks of a batch learn nothing from one another, so the order in which they finish does not matter.
fn run_in_batches<'a>(
    problem: &Problem,
    mut schedule: Schedule<'a>,
    budget: u64,
    limits: &Limits,
    report: impl Fn(&Schedule),
) -> Schedule<'a> {
    const BATCH: usize = 6;
    let must_stop = || is_late(limits);
    while !schedule.is_finished() && schedule.nodes() < budget && !is_late(limits) {
        let share = (budget - schedule.nodes()).div_ceil(BATCH as u64);
        let prepare = |(task, allowance): (_, u64)| (task, Meter::new(allowance.min(share), &must_stop), None);
        let mut batch: Vec<_> = std::iter::repeat_with(|| schedule.next()).take(BATCH).map(prepare).collect();
        let waiting = Mutex::new(batch.iter_mut());
        let next = || waiting.lock().expect("no thread panics").next();
        on_threads(limits.threads.min(BATCH), || {
            while let Some((task, meter, finding)) = next() {
                *finding = Some(schedule::Task::run(task, problem, meter));
            }
        });
        for (task, meter, finding) in batch {
            schedule.record(task, finding.expect("every task has run"), meter.spent);
        }
        report(&schedule);
    }
    schedule
}
