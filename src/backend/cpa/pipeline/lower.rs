//! From the graph to operations on signals, each made when it is first needed.

use std::collections::BTreeSet;

use super::super::filter::{GREATEST_WEIGHT, Tap};
use super::super::graph::{Node, Offset, Sum};
use super::super::{Isa, Task};
use super::Accuracy;
use super::signals::{Op, Signal, SignalId, Signals, Term};

#[derive(Clone, Copy)]
pub struct Style {
    /// Whether each picture that the program stores is made, rather than folded into what reads it.
    pub keeps_stages: bool,
    /// Whether constants are rounded to whole levels, which takes fewer registers.
    pub has_whole_constants: bool,
}

#[derive(Clone)]
pub struct Lowered {
    pub signals: Vec<Signal>,
    pub ops: Vec<Op>,
    pub results: Vec<SignalId>,
    pub limit: f64,
    pub accuracy: Accuracy,
}

pub struct Lowering<'a> {
    task: &'a Task,
    style: Style,
    uses: Vec<usize>,
    /// For each node that has been made, its value at some offset.
    made: Vec<Option<(Term, Offset)>>,
    pub signals: Signals<'a>,
    pub accuracy: Accuracy,
}

/// `None` if the instruction set cannot make some stage.
pub fn lower(task: &Task, style: Style) -> Option<Lowered> {
    let (graph, signals) = (&task.filter.graph, Signals::new(task, style.has_whole_constants));
    let made = vec![None; graph.nodes.len()];
    let mut lowering = Lowering { task, style, uses: graph.uses(), made, signals, accuracy: Accuracy::default() };
    let mut results = Vec::new();
    for result in &graph.results {
        let term = lowering.sum(&result.value);
        let exponent = match graph.is_linear() || term.sum == Sum::default() {
            true => task.levels.exponent(),
            false => lowering.signals.exponent(&term.sum),
        };
        let (signal, term) = lowering.signals.hold_at(&term, exponent);
        lowering.accuracy.exponents.push(exponent);
        lowering.accuracy.errors.push(lowering.signals.absolute(&term).slack);
        results.push(signal);
    }
    let Signals { list, ops, limit, approximation, .. } = lowering.signals;
    let ops = without_dead(ops, &results);
    let can_make = |weight: &f64| weight.abs() <= GREATEST_WEIGHT && (task.isa != Isa::Asp || weight.fract() == 0.0);
    let is_possible = |op: &Op| match op {
        Op::Linear(goals) => goals.iter().flat_map(|(_, weights)| weights.values()).all(can_make),
        _ => !graph.is_linear(),
    };
    let accuracy = Accuracy { approximation, ..lowering.accuracy };
    ops.iter().all(is_possible).then_some(Lowered { signals: list, ops, results, limit, accuracy })
}

fn without_dead(mut ops: Vec<Op>, results: &[SignalId]) -> Vec<Op> {
    let (mut needed, mut needs_bits) = (BTreeSet::from_iter(results.iter().copied()), false);
    ops.reverse();
    ops.retain(|op| {
        let is_digital = matches!(op, Op::Mark { .. } | Op::Gate { .. });
        let is_needed = is_digital && needs_bits || op.results().iter().any(|result| needed.contains(result));
        if let Op::Choose { terms, .. } = op {
            needs_bits = is_needed && terms.is_empty();
        }
        needed.extend(op.reads().into_iter().filter(|_| is_needed));
        is_needed
    });
    ops.reverse();
    ops
}

impl Lowered {
    /// With the stages that read the same signals as one, so that they can share terms.
    pub fn grouped(&self) -> Self {
        let is_filter = |op: &Op| matches!(op, Op::Linear(goals) if goals[0].1.len() > 1);
        let mut ops: Vec<Op> = Vec::new();
        for op in &self.ops {
            let reads = op.reads();
            let is_sibling = |it: &&mut Op| is_filter(op) && is_filter(it) && it.reads() == reads;
            match (ops.iter_mut().find(is_sibling), op) {
                (Some(Op::Linear(goals)), Op::Linear(more)) => goals.extend(more.iter().cloned()),
                _ => ops.push(op.clone()),
            }
        }
        Self { ops, ..self.clone() }
    }
}

impl Lowering<'_> {
    pub fn sum(&mut self, sum: &Sum) -> Term {
        if let Some((tap, weight)) = sum.only_tap().filter(|_| sum.constant == 0.0) {
            let term = self.read(tap, true, true);
            let slack = Sum { slack: sum.slack * (1.0 + term.relative), ..Sum::default() };
            return term.with(slack.plus(&term.sum, weight));
        }
        let (mut total, taps) = (Sum::default(), Vec::from_iter(sum.weights.clone()));
        for same in taps.chunk_by(|first, second| first.0.channel == second.0.channel) {
            // A long sum is added up as it goes, since each of its terms takes a register.
            let signals: BTreeSet<_> = total.weights.keys().map(|tap| tap.channel).collect();
            let is_crowded = signals.range(self.task.filter.channels()..).count() > 1;
            if is_crowded && same[0].0.node().is_some_and(|node| self.made[node].is_none()) {
                total = self.signals.hold(&Term::of(total)).sum;
            }
            for &(tap, weight) in same {
                let term = self.read(tap, same.len() == 1, taps.len() == 1);
                total = total.plus(&self.signals.absolute(&term), weight);
            }
        }
        Term::of(total.plus(&Sum { weights: Default::default(), ..*sum }, 1.0))
    }

    /// The tap may be the only one of its sum that reads that node, or the only one of all.
    fn read(&mut self, tap: Tap, is_only_of_node: bool, is_only: bool) -> Term {
        let Some(number) = tap.node() else {
            let input = Term::held(tap.channel, self.task.levels.exponent(), 0.0, 0.0);
            return Term::of(input.sum.shifted(tap.offset()));
        };
        let (term, (x, y)) = self.made[number].clone().unwrap_or_else(|| {
            let node = &self.task.filter.graph.nodes[number];
            let is_folded = is_only && self.uses[number] == 1;
            // Making a node where it is read saves a move.
            let offset = if is_folded || is_only_of_node && !node.is_stage() { tap.offset() } else { (0, 0) };
            (self.node(&node.shifted(offset), is_folded), offset)
        });
        let moved = term.with(term.sum.shifted((tap.x - x, tap.y - y)));
        self.made[number] = Some((term, (x, y)));
        moved
    }

    fn node(&mut self, node: &Node, is_folded: bool) -> Term {
        match node {
            Node::Stage(sum) => {
                let term = self.sum(sum);
                if self.style.keeps_stages && !is_folded { self.signals.hold(&term) } else { term }
            }
            Node::Abs(sum) => {
                let term = self.sum(sum);
                self.abs(&term)
            }
            Node::Length(sides) => {
                let sides = sides.each_ref().map(|side| self.sum(side));
                self.length(sides)
            }
            Node::Extreme { is_max, operands } => self.extreme_of_all(*is_max, operands),
            Node::Choice { test, values } => self.choice(test, values),
            Node::Square(_) => unreachable!("no finished graph has one"),
        }
    }
}
