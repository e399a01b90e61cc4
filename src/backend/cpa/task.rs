//! A filter fitted to an array: its instruction set, its registers, and weights that it can make.

use super::Isa;
use super::approximate::{Approximation, approximate};
use super::filter::{Filter, Tap, Weights, register_name};
use super::levels::{Interval, LIMIT, Levels};
use super::search::polynomial::{Cell, PLACES, Polynomial, Term};
use super::search::problem::{Input, Output, Problem, Set};
use super::search::range::Range;
use crate::diagnostic::count;

/// As many as SCAMP-5 has.
const USUAL_REGISTERS: usize = 6;
/// No proof is long enough to fill more, and no search needs more.
pub const USEFUL_REGISTERS: usize = 128;

pub struct Task {
    pub isa: Isa,
    /// As the instruction set spells them, here and in `filter`.
    pub registers: Vec<String>,
    pub filter: Filter,
    pub approximation: Approximation,
    pub levels: Levels,
}

fn spelt(isa: Isa, name: &str) -> String {
    match isa {
        Isa::Asp if name.starts_with(char::is_uppercase) => name.to_lowercase(),
        Isa::Asp => name.to_owned(),
        _ if name.starts_with(char::is_numeric) => format!("R{name}"),
        _ => name.to_uppercase(),
    }
}

/// Those of the inputs and results, then the others that the filter names, then new ones.
fn choose_registers(filter: &Filter, isa: Isa, wanted: Option<usize>) -> Result<Vec<String>, String> {
    let inputs = filter.inputs.iter().map(|input| &input.register);
    let needed: Vec<_> = inputs.chain(filter.kernels.iter().map(|kernel| &kernel.register)).collect();
    let (mut chosen, mut least) = (Vec::<(&String, String)>::new(), 0);
    for (position, name) in needed.iter().copied().chain(filter.registers.iter().flatten()).enumerate() {
        let spelling = spelt(isa, name);
        match chosen.iter().find(|(_, other)| *other == spelling) {
            Some((other, _)) if *other != name => return Err(format!("`{other}` and `{name}` name one register")),
            None if spelling == "NEWS" => return Err("every macro overwrites NEWS, so it cannot be used".into()),
            None if chosen.len() < USEFUL_REGISTERS => chosen.push((name, spelling)),
            _ => {}
        }
        least = if position < needed.len() { chosen.len() } else { least };
    }
    let wanted = wanted.unwrap_or(if filter.registers.is_some() { chosen.len() } else { USUAL_REGISTERS });
    if wanted < least {
        let have = count(wanted, "register");
        return Err(format!("too few registers: the inputs and results take {least}, and the array has {have}"));
    }
    let named: Vec<_> = chosen.into_iter().map(|(_, spelling)| spelling).collect();
    let fresh = (0..).map(|number| spelt(isa, &register_name(number))).filter(|name| !named.contains(name));
    Ok(named.iter().cloned().chain(fresh).take(wanted.min(USEFUL_REGISTERS)).collect())
}

impl Task {
    pub fn new(mut filter: Filter, registers: Option<usize>, levels: Levels) -> Result<Self, String> {
        filter.check_limits()?;
        let isa = filter.isa.unwrap_or(Isa::Scamp5);
        let registers = choose_registers(&filter, isa, registers)?;
        filter.inputs.iter_mut().for_each(|input| input.register = spelt(isa, &input.register));
        filter.kernels.iter_mut().for_each(|kernel| kernel.register = spelt(isa, &kernel.register));
        let mut kernels: Vec<_> = filter.kernels.iter_mut().map(|kernel| &mut kernel.weights).collect();
        let approximation = approximate(&mut kernels, filter.depth, filter.max_error);
        if let Some((Tap { x, y, .. }, weight)) = filter.weights().find(|(_, weight)| weight.fract() != 0.0)
            && isa == Isa::Asp
        {
            return Err(format!(
                "the instruction set `asp` cannot halve, so it cannot make the weight {weight} at ({x},{y}); \
                 scale the filter to whole numbers, or use `--isa scamp5`"
            ));
        }
        let levels = Levels { is_limited: levels.is_limited && isa != Isa::Asp, ..levels };
        Ok(Self { isa, registers, filter, approximation, levels })
    }

    pub fn number_of(&self, register: &str) -> usize {
        self.registers.iter().position(|name| name == register).expect("the filter's registers were chosen")
    }

    pub fn set(&self) -> Set {
        match self.isa {
            Isa::Asp => Set::Asp,
            Isa::Scamp5Basic => Set::Basic,
            Isa::Scamp5 => Set::Full,
        }
    }

    /// Where a result does not fit a register, how far its stages would take it if each were compiled by itself.
    /// Holding them to less would make a chain longer than its stages. Otherwise zero.
    pub fn peak_by_stages(&self) -> f64 {
        let (input, graph) = (self.levels.loaded().with_zero(), &self.filter.graph);
        let range = |weights: &Weights, stages: &[Interval]| -> Interval {
            weights.iter().map(|(tap, &weight)| tap.node().map_or(input, |node| stages[node]).times(weight)).sum()
        };
        if self.filter.kernels.iter().all(|kernel| range(&kernel.weights, &[]).peak() <= LIMIT) {
            return 0.0;
        }
        let mut stages = Vec::new();
        for node in &graph.nodes {
            stages.push(range(&node.sums()[0].weights, &stages));
        }
        let peaks = graph.results.iter().map(|result| range(&result.value.weights, &stages).peak());
        peaks.filter(|_| graph.has_stages()).fold(0.0, f64::max)
    }

    /// A linear filter as one stage.
    pub fn problem(&self) -> Problem {
        let input = |it: &super::filter::Input| Input { register: self.number_of(&it.register), channel: it.channel };
        let kernels = self.filter.kernels.iter();
        let outputs: Vec<_> = kernels
            .map(|it| Output { register: self.number_of(&it.register), goal: polynomial(&it.weights) })
            .collect();
        let range = self.levels.is_limited.then(|| {
            let channels = vec![self.levels.loaded().with_zero().ends(); self.filter.channels()];
            let limit = LIMIT.max(self.peak_by_stages());
            Range { channels, sources: None, limit }.widened_for(outputs.iter().map(|output| &output.goal))
        });
        Problem {
            set: self.set(),
            registers: self.registers.len(),
            inputs: self.filter.inputs.iter().map(input).collect(),
            outputs,
            range,
            starts_empty: self.isa == Isa::Asp,
        }
    }
}

pub fn cell(tap: &Tap) -> Cell {
    Cell::new(tap.channel, tap.x as i32, tap.y as i32)
}

/// The weights have been rounded.
pub fn polynomial(weights: &Weights) -> Polynomial {
    weights
        .iter()
        .map(|(tap, weight)| Term { at: cell(tap), count: (weight * f64::from(1 << PLACES)) as i64 })
        .collect()
}
