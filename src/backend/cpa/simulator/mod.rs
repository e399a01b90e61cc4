//! Runs the text of a program. It shares no code with the search, so that it can check it.

mod atoms;
mod decode;
mod noise;
mod picture;
mod trial;

pub use picture::{Conditions, Picture};

use self::atoms::{Atoms, Symbols};
use self::decode::{Action, BITS, Effect, FLAG, Statement};
use self::picture::Array;
use super::levels::{LIMIT, power_of_two};
use super::tokens::Mistake;
use super::{Isa, Task};

/// What analogue and digital registers can hold, and the arithmetic on it.
trait Model {
    type Value: Clone;
    type Bit: Clone;

    /// The sum that `effect` describes, given the contents of its operands.
    fn compute(&mut self, effect: &Effect, operands: &[&Self::Value]) -> Result<Self::Value, String>;
    fn is_positive(&mut self, effect: &Effect, operands: &[&Self::Value]) -> Result<Self::Bit, String>;
    fn any(&mut self, bits: &[Self::Bit], is_negated: bool) -> Self::Bit;
    /// `new` where the flag is set, and `old` elsewhere.
    fn merge(&mut self, flag: &Self::Bit, new: &Self::Value, old: Option<&Self::Value>) -> Self::Value;
    /// The value goes into a register.
    fn store(&mut self, value: &mut Self::Value, statement: usize);
}

/// `None` stands for contents that no one may rely on.
struct Registers<M: Model> {
    analogue: Vec<Option<M::Value>>,
    /// The flag is `None` while it is set everywhere.
    digital: Vec<Option<M::Bit>>,
}

/// The name and the atoms of each register that is in use.
pub type Snapshot = Vec<(String, String)>;

/// What holds for all pictures in the input range.
pub struct Analysis {
    /// If it is wanted, the registers after each instruction.
    pub trace: Vec<Snapshot>,
    /// How far from zero a register may get, and how much of that the results of a linear filter account for.
    pub peak: f64,
    pub peak_of_results: f64,
    /// The first instruction that may saturate a register although the results would not make it.
    pub overflow: Option<String>,
}

pub struct Simulator<'a> {
    task: &'a Task,
    text: &'a str,
    program: Vec<Statement>,
}

impl<'a> Simulator<'a> {
    /// Fails unless every instruction is in the set and keeps its rules.
    pub fn new(task: &'a Task, text: &'a str) -> Result<Self, String> {
        let program = decode::program(text, task.isa, &task.registers).map_err(|mistake| mistake.locate(text))?;
        Ok(Self { task, text, program })
    }

    pub fn instructions(&self) -> Vec<String> {
        self.program.iter().map(|statement| statement.text.clone()).collect()
    }

    fn undefined(&self, register: usize) -> String {
        format!("{} is unwritten, or was scratch", self.task.registers[register])
    }

    fn step<M: Model>(&self, model: &mut M, registers: &mut Registers<M>, number: usize) -> Result<(), String> {
        let Registers { analogue, digital } = registers;
        let operands = |effect: &Effect| {
            let operands = effect.operands.iter().map(|it| analogue[it.register].as_ref().ok_or(it.register));
            operands.collect::<Result<Vec<_>, _>>().map_err(|register| self.undefined(register))
        };
        match &self.program[number].action {
            Action::Write(effect) => {
                if digital[FLAG].is_some() && effect.needs_all_pixels {
                    return Err("this macro works only while all pixels are active; call `all()` first".into());
                }
                let result = model.compute(effect, &operands(effect)?)?;
                effect.spoilt.iter().for_each(|&register| analogue[register] = None);
                for &register in &effect.written {
                    let merged =
                        digital[FLAG].as_ref().map(|flag| model.merge(flag, &result, analogue[register].as_ref()));
                    model.store(analogue[register].insert(merged.unwrap_or_else(|| result.clone())), number);
                }
            }
            Action::Where(effect) => digital[FLAG] = Some(model.is_positive(effect, &operands(effect)?)?),
            Action::All => digital[FLAG] = None,
            Action::Gate(gate) => {
                let mut bits = Vec::new();
                for &source in &gate.sources {
                    let bit = digital[source].clone().or_else(|| (source == FLAG).then(|| model.any(&[], true)));
                    let bit = bit.ok_or_else(|| format!("R{source} is unwritten, or was scratch"))?;
                    bits.push(if gate.negates_sources { model.any(&[bit], true) } else { bit });
                }
                let result = model.any(&bits, gate.is_negated);
                gate.spoilt.iter().for_each(|&bit| digital[bit] = None);
                gate.written.iter().for_each(|&bit| digital[bit] = Some(result.clone()));
            }
        }
        Ok(())
    }

    /// Gives each kernel's register at the end.
    fn run<M: Model>(
        &self,
        model: &mut M,
        channels: &[M::Value],
        mut after_step: impl FnMut(&M, &[Option<M::Value>]),
    ) -> Result<Vec<M::Value>, String> {
        let Task { isa, registers: names, filter, .. } = self.task;
        let empty = (*isa == Isa::Asp).then(|| model.compute(&Effect::default(), &[])).transpose()?;
        let mut registers = Registers::<M> { analogue: vec![empty; names.len()], digital: vec![None; BITS] };
        for input in &filter.inputs {
            registers.analogue[self.task.number_of(&input.register)] = Some(channels[input.channel].clone());
        }
        for number in 0..self.program.len() {
            self.step(model, &mut registers, number).map_err(|message| self.locate(number, message))?;
            after_step(model, &registers.analogue);
        }
        let results = filter.kernels.iter().map(|kernel| self.task.number_of(&kernel.register));
        results
            .map(|it| registers.analogue[it].take().ok_or_else(|| format!("at the end, {}", self.undefined(it))))
            .collect()
    }

    fn locate(&self, statement: usize, message: String) -> String {
        Mistake(self.program[statement].offset, message).locate(self.text)
    }

    /// Runs on symbols, on the unbounded array. If `is_exact`, each result must be exactly its kernel.
    pub fn analyse(&self, is_exact: bool, is_traced: bool) -> Result<Analysis, String> {
        let Task { registers: names, filter, levels, .. } = self.task;
        let holder =
            |channel| filter.inputs.iter().find(|input| input.channel == channel).map(|it| it.register.clone());
        let mut symbols = Symbols::new((0..filter.channels()).filter_map(holder).collect(), levels.loaded(), is_exact);
        let mut in_use = vec![false; names.len()];
        filter.inputs.iter().for_each(|input| in_use[self.task.number_of(&input.register)] = true);
        self.program.iter().flat_map(Statement::registers).for_each(|it| in_use[it] = true);
        let (mut trace, inputs) = (Vec::new(), Vec::from_iter((0..filter.channels()).map(Atoms::input)));
        let results = self.run(&mut symbols, &inputs, |symbols, registers| {
            let show = |it: usize| registers[it].as_ref().map_or("?".to_owned(), |atoms| symbols.show(atoms));
            let shown = (0..names.len()).filter(|&it| in_use[it]).map(|it| (names[it].clone(), show(it)));
            trace.extend(is_traced.then(|| shown.collect()));
        })?;
        for (kernel, found) in filter.kernels.iter().zip(&results).filter(|_| is_exact) {
            let wanted = Atoms::of(&kernel.weights);
            if *found != wanted {
                let (register, found, wanted) = (&kernel.register, symbols.show(found), symbols.show(&wanted));
                return Err(format!("at the end, {register} holds {found:.400} and not {wanted:.400}"));
            }
        }
        let own = results.iter().filter(|_| filter.graph.is_linear());
        let peak_of_results = own.map(|result| symbols.peak(result)).fold(self.task.peak_by_stages(), f64::max);
        let allowed = LIMIT.max(peak_of_results) * (1.0 + 1e-8);
        let overflow =
            symbols.peaks.iter().find(|(_, peak)| levels.is_limited && *peak > allowed).map(|&(at, peak)| {
                let text = self.program[at].text.trim_end_matches(';');
                self.locate(at, format!("`{text}` may reach {peak:.1}, and a register saturates at ±{LIMIT}"))
            });
        let peak = symbols.peaks.iter().map(|(_, peak)| *peak).fold(levels.loaded().peak(), f64::max);
        Ok(Analysis { trace, peak, peak_of_results: peak_of_results.min(peak), overflow })
    }

    /// Runs on an array of the size of the pictures, one for each channel, which are loaded times two to the power
    /// `exponent`. Gives the register of each kernel, and where a pixel first saturated.
    pub fn filter(
        &self,
        pictures: &[Picture],
        exponent: i32,
        conditions: Conditions,
    ) -> Result<(Vec<Picture>, Option<String>), String> {
        let mut array = Array::new(&pictures[0], conditions);
        let loaded: Vec<_> = pictures.iter().map(|picture| picture.times(power_of_two(exponent))).collect();
        let results = self.run(&mut array, &loaded, |_, _| {})?;
        let saturation = array.first_saturation.map(|(at, pixels)| {
            let pixels = crate::diagnostic::count(pixels, "pixel");
            self.locate(at, format!("`{}` saturates at {pixels}", self.program[at].text.trim_end_matches(';')))
        });
        Ok((results, saturation))
    }
}
