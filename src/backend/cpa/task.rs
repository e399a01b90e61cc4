//! A filter fitted to an array: its instruction set, its registers, and weights that it can make.

use super::Isa;
use super::approximate::{Approximation, approximate};
use super::filter::{Filter, Tap, register_name};
use super::search::polynomial::{Cell, PLACES, Term};
use super::search::problem::{Input, Output, Problem, Set};
use crate::diagnostic::count;

/// As many as SCAMP-5 has.
const USUAL_REGISTERS: usize = 6;
/// No proof is long enough to fill more, and no search needs more.
const USEFUL_REGISTERS: usize = 128;

pub struct Task {
    pub isa: Isa,
    /// As the instruction set spells them, here and in `filter`.
    pub registers: Vec<String>,
    pub filter: Filter,
    pub approximation: Approximation,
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
    pub fn new(mut filter: Filter, registers: Option<usize>) -> Result<Self, String> {
        filter.check_limits()?;
        let isa = filter.isa.unwrap_or(Isa::Scamp5);
        let registers = choose_registers(&filter, isa, registers)?;
        filter.inputs.iter_mut().for_each(|input| input.register = spelt(isa, &input.register));
        filter.kernels.iter_mut().for_each(|kernel| kernel.register = spelt(isa, &kernel.register));
        let approximation = approximate(&mut filter);
        if let Some((Tap { x, y, .. }, weight)) = filter.weights().find(|(_, weight)| weight.fract() != 0.0)
            && isa == Isa::Asp
        {
            return Err(format!(
                "the instruction set `asp` cannot halve, so it cannot make the weight {weight} at ({x},{y}); \
                 scale the filter to whole numbers, or use `--isa scamp5`"
            ));
        }
        Ok(Self { isa, registers, filter, approximation })
    }

    pub fn number_of(&self, register: &str) -> usize {
        self.registers.iter().position(|name| name == register).expect("the filter's registers were chosen")
    }

    pub fn problem(&self) -> Problem {
        let term = |(tap, weight): (&Tap, &f64)| Term {
            at: Cell::new(tap.channel, tap.x as i32, tap.y as i32),
            count: (weight * f64::from(1 << PLACES)) as i64,
        };
        let (inputs, kernels) = (self.filter.inputs.iter(), self.filter.kernels.iter());
        Problem {
            set: match self.isa {
                Isa::Asp => Set::Asp,
                Isa::Scamp5Basic => Set::Basic,
                Isa::Scamp5 => Set::Full,
            },
            registers: self.registers.len(),
            inputs: inputs.map(|it| Input { register: self.number_of(&it.register), channel: it.channel }).collect(),
            outputs: kernels
                .map(|it| Output {
                    register: self.number_of(&it.register),
                    goal: it.weights.iter().map(term).collect(),
                })
                .collect(),
        }
    }
}
