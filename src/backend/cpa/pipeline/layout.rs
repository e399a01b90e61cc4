//! Gives each signal a register. A linear stage may use all that hold nothing which it does not read.

use std::collections::BTreeMap;

use super::super::filter::{Tap, Weights, register_name};
use super::super::graph::Sum;
use super::super::levels::LIMIT;
use super::super::search;
use super::super::search::problem::{Input, Output, Problem};
use super::super::search::range::Range;
use super::super::task::{cell, polynomial};
use super::super::{Isa, Task};
use super::Accuracy;
use super::lower::Lowered;
use super::signals::{Op, SignalId, Update};

/// The digital registers from R5 to R11 have no other job on the chip.
const FIRST_BIT: usize = 5;

pub enum Piece {
    Macro(String),
    /// `registers` has the array's register for each of the problem's.
    Stage {
        problem: Problem,
        registers: Vec<usize>,
    },
}

pub struct Layout {
    pub pieces: Vec<Piece>,
    pub accuracy: Option<Accuracy>,
}

impl Layout {
    pub fn whole(task: &Task) -> Self {
        let stage = Piece::Stage { problem: task.problem(), registers: (0..task.registers.len()).collect() };
        Self { pieces: vec![stage], accuracy: None }
    }

    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.pieces
            .iter()
            .filter_map(|piece| if let Piece::Stage { problem, .. } = piece { Some(problem) } else { None })
    }

    pub fn is_constructible(&self) -> bool {
        self.problems().all(search::is_constructible)
    }
}

struct Allocator<'a> {
    task: &'a Task,
    lowered: &'a Lowered,
    /// What each register holds.
    holders: Vec<Option<SignalId>>,
    /// For each signal, the last operation that reads it.
    ends: BTreeMap<SignalId, usize>,
    /// The register in which a result is due, for that result and for the signals that become it in place.
    wishes: BTreeMap<SignalId, usize>,
    pieces: Vec<Piece>,
}

/// `None` if the signals alone take more registers.
pub fn of(task: &Task, lowered: &Lowered, registers: usize) -> Option<Layout> {
    let due: Vec<_> = task.filter.kernels.iter().map(|kernel| task.number_of(&kernel.register)).collect();
    let reads = lowered.ops.iter().enumerate().flat_map(|(at, op)| op.reads().into_iter().map(move |it| (it, at)));
    let ends: BTreeMap<_, _> = reads.chain(lowered.results.iter().map(|&result| (result, usize::MAX))).collect();
    let mut wishes: BTreeMap<_, _> = lowered.results.iter().copied().zip(due.iter().copied()).collect();
    for op in lowered.ops.iter().rev() {
        if let Op::Choose { result, base, .. } = op
            && let Some(&register) = wishes.get(result)
        {
            wishes.entry(*base).or_insert(register);
        }
    }
    let mut holders = vec![None; registers];
    for input in task.filter.inputs.iter().filter(|input| ends.contains_key(&input.channel)) {
        holders[task.number_of(&input.register)] = Some(input.channel);
    }
    let mut allocator = Allocator { task, lowered, holders, ends, wishes, pieces: Vec::new() };
    for (position, op) in lowered.ops.iter().enumerate() {
        allocator.place(op, position)?;
    }
    let results = || due.iter().copied().zip(lowered.results.iter().copied());
    if results().any(|(register, result)| allocator.holders[register] != Some(result)) {
        let goals: Vec<_> = results().map(|(register, result)| (register, Sum::pixel(result).weights)).collect();
        let reads: Vec<_> = allocator.holders.iter().flatten().copied().collect();
        allocator.stage(&reads, &goals);
    }
    // Exact stages give the task's exact kernels, unless those had to be rounded.
    let is_exact = task.approximation.error == 0.0 && lowered.accuracy.approximation.error == 0.0;
    let accuracy = (!task.filter.graph.is_linear() || !is_exact).then(|| lowered.accuracy.clone());
    Some(Layout { pieces: allocator.pieces, accuracy })
}

impl Allocator<'_> {
    fn register_of(&self, signal: SignalId) -> usize {
        self.holders.iter().position(|&holder| holder == Some(signal)).expect("the signal is still needed")
    }

    fn name(&self, register: usize) -> String {
        self.task.registers.get(register).cloned().unwrap_or_else(|| register_name(register))
    }

    fn names(&self, signals: &[SignalId]) -> String {
        signals.iter().map(|&signal| self.name(self.register_of(signal))).collect::<Vec<_>>().join(", ")
    }

    /// Results are due in the first registers, so other signals take the last.
    fn free_for(&self, signal: SignalId, is_free: impl Fn(usize) -> bool) -> Option<usize> {
        let wish = self.wishes.get(&signal).copied();
        wish.into_iter().chain((0..self.holders.len()).rev()).find(|&register| is_free(register))
    }

    fn take(&mut self, signal: SignalId) -> Option<String> {
        let register = self.free_for(signal, |register| self.holders[register].is_none())?;
        self.holders[register] = Some(signal);
        Some(self.name(register))
    }

    fn place(&mut self, op: &Op, position: usize) -> Option<()> {
        let bit = |bit: usize| format!("R{}", FIRST_BIT + bit);
        let macros = match *op {
            Op::Linear(ref goals) => return self.linear(&op.reads(), goals, position),
            Op::Constant { result, level: 0 } => vec![format!("res({})", self.take(result)?)],
            Op::Constant { result, level } => vec![format!("scamp5_in({}, {level})", self.take(result)?)],
            Op::Abs { result, operand } => vec![format!("abs({}, {})", self.take(result)?, self.names(&[operand]))],
            Op::Mark { bit: own, ref terms, is_negated } => {
                let copy = format!("{}({}, FLAG)", if is_negated { "NOT" } else { "MOV" }, bit(own));
                vec![format!("where({})", self.names(terms)), copy, "all()".into()]
            }
            Op::Gate { name, bit: own } => vec![format!("{name}({}, {}, {})", bit(own), bit(own + 1), bit(own + 2))],
            Op::Choose { result, base, ref terms, update: (update, operand) } => {
                let mask = if terms.is_empty() {
                    format!("WHERE({})", bit(0))
                } else {
                    format!("where({})", self.names(terms))
                };
                let (mut own, by, mut macros) = (self.names(&[base]), self.names(&[operand]), Vec::new());
                if self.ends[&base] == position && base != operand {
                    let register = self.register_of(base);
                    self.holders[register] = Some(result);
                } else {
                    let original = std::mem::replace(&mut own, self.take(result)?);
                    macros.push(format!("mov({own}, {original})"));
                }
                let update = match update {
                    Update::Replace => format!("mov({own}, {by})"),
                    Update::Add => format!("add({own}, {own}, {by})"),
                    Update::Subtract => format!("sub({own}, {own}, {by})"),
                };
                [macros, vec![mask, update, "all()".into()]].concat()
            }
        };
        self.pieces.extend(macros.into_iter().map(|text| Piece::Macro(text + ";")));
        self.release(position);
        Some(())
    }

    fn release(&mut self, position: usize) {
        self.holders.iter_mut().for_each(|holder| *holder = holder.filter(|signal| self.ends[signal] > position));
    }

    fn linear(&mut self, reads: &[SignalId], goals: &[(SignalId, Weights)], position: usize) -> Option<()> {
        let before = self.holders.clone();
        self.release(position);
        let kept = reads.iter().filter(|signal| self.ends[signal] > position);
        let mut outputs: Vec<_> = kept.map(|&signal| (self.register_of(signal), Sum::pixel(signal).weights)).collect();
        for (result, weights) in goals {
            // A result that replaces an operand can take one instruction more.
            let is_free = |register: usize| self.holders[register].is_none();
            let is_best = |register| {
                is_free(register) && (before[register].is_none() || self.wishes.get(result) == Some(&register))
            };
            let register = self.free_for(*result, is_best).or(self.free_for(*result, is_free))?;
            self.holders[register] = Some(*result);
            outputs.push((register, weights.clone()));
        }
        let after = std::mem::replace(&mut self.holders, before);
        self.stage(reads, &outputs);
        self.holders = after;
        Some(())
    }

    /// The problem numbers its registers in a fixed way, so that stages which are alike are searched once.
    fn stage(&mut self, reads: &[SignalId], goals: &[(usize, Weights)]) {
        let mut registers: Vec<_> = reads.iter().map(|&signal| self.register_of(signal)).collect();
        let free = (0..self.holders.len()).filter(|&register| self.holders[register].is_none());
        for register in goals.iter().map(|(register, _)| *register).chain(free) {
            registers.extend((!registers.contains(&register)).then_some(register));
        }
        let number = |among: &[usize], one| among.iter().position(|&it| it == one).expect("it is among them");
        let output = |(register, weights): &(usize, Weights)| {
            let own = |(tap, &weight): (&Tap, _)| (Tap { channel: number(reads, tap.channel), ..*tap }, weight);
            Output { register: number(&registers, *register), goal: polynomial(&weights.iter().map(own).collect()) }
        };
        let outputs: Vec<_> = goals.iter().map(output).collect();
        let (levels, signals) = (self.task.levels, || reads.iter().map(|&signal| &self.lowered.signals[signal]));
        let range = levels.is_limited.then(|| {
            let cells = |weights: &Weights| weights.iter().map(|(tap, &weight)| (cell(tap), weight)).collect();
            let sources: Option<_> = signals().map(|signal| signal.source.as_ref().map(cells)).collect();
            let is_derived = reads.iter().any(|&signal| signal >= self.task.filter.channels());
            let range = Range {
                channels: signals().map(|signal| signal.range.with_zero().ends()).collect(),
                sources: sources.filter(|_| is_derived).map(|sources| (levels.loaded().with_zero().ends(), sources)),
                limit: self.lowered.limit.max(LIMIT),
            };
            range.widened_for(outputs.iter().map(|output| &output.goal))
        });
        let problem = Problem {
            set: self.task.set(),
            registers: registers.len(),
            inputs: (0..reads.len()).map(|channel| Input { register: channel, channel }).collect(),
            outputs,
            range,
            starts_empty: self.task.isa == Isa::Asp
                && self.pieces.is_empty()
                && reads.len() == self.task.filter.inputs.len(),
        };
        self.pieces.push(Piece::Stage { problem, registers });
    }
}
