//! Runs the text of a program. It shares no code with the search, so that it can check it.

mod atoms;
mod decode;
mod picture;

pub use picture::Picture;

use self::atoms::Atoms;
use self::decode::{Effect, Statement};
use super::tokens::Mistake;
use super::{Isa, Task};

/// What a register can hold.
trait Contents: Clone {
    /// The sum that `effect` describes, given the contents of its operands. `self` is any input.
    fn compute(&self, effect: &Effect, operands: &[&Self]) -> Result<Self, String>;
}

/// The name and the atoms of each register that is in use.
pub type Snapshot = Vec<(String, String)>;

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

    /// Gives each kernel's register at the end. `None` stands for contents that no one may rely on.
    fn run<C: Contents>(&self, channels: &[C], mut after_step: impl FnMut(&[Option<C>])) -> Result<Vec<C>, String> {
        let Task { isa, registers: names, filter, .. } = self.task;
        let empty = (*isa == Isa::Asp).then(|| channels[0].compute(&Effect::default(), &[])).transpose()?;
        let mut registers = vec![empty; names.len()];
        for input in &filter.inputs {
            registers[self.task.number_of(&input.register)] = Some(channels[input.channel].clone());
        }
        let undefined = |register: usize| format!("{} is unwritten, or was scratch", names[register]);
        for Statement { offset, effect, .. } in &self.program {
            let operands = effect.operands.iter().map(|it| registers[it.register].as_ref().ok_or(it.register));
            let operands = operands.collect::<Result<Vec<_>, _>>().map_err(undefined);
            let result = operands.and_then(|operands| channels[0].compute(effect, &operands));
            let result = result.map_err(|message| Mistake(*offset, message).locate(self.text))?;
            effect.spoilt.iter().for_each(|&register| registers[register] = None);
            effect.written.iter().for_each(|&register| registers[register] = Some(result.clone()));
            after_step(&registers);
        }
        let results = filter.kernels.iter().map(|kernel| self.task.number_of(&kernel.register));
        results.map(|it| registers[it].take().ok_or_else(|| format!("at the end, {}", undefined(it)))).collect()
    }

    /// Checks on the unbounded array that each result is exactly its kernel. Gives the trace, if it is wanted.
    pub fn check(&self, is_traced: bool) -> Result<Vec<Snapshot>, String> {
        let Task { registers: names, filter, .. } = self.task;
        let holder = |channel| filter.inputs.iter().find(|input| input.channel == channel).map(|it| &*it.register);
        let labels: Vec<_> = (0..filter.channels()).filter_map(holder).collect();
        let mut in_use = vec![false; names.len()];
        filter.inputs.iter().for_each(|input| in_use[self.task.number_of(&input.register)] = true);
        self.program.iter().flat_map(|statement| statement.effect.registers()).for_each(|it| in_use[it] = true);
        let mut trace = Vec::new();
        let results = self.run(&(0..filter.channels()).map(Atoms::input).collect::<Vec<_>>(), |registers| {
            let show = |it: usize| registers[it].as_ref().map_or("?".to_owned(), |atoms| atoms.show(&labels));
            let shown = (0..names.len()).filter(|&it| in_use[it]).map(|it| (names[it].clone(), show(it)));
            trace.extend(is_traced.then(|| shown.collect()));
        })?;
        for (kernel, found) in filter.kernels.iter().zip(results) {
            let wanted = Atoms::of(&kernel.weights);
            if found != wanted {
                let (register, found, wanted) = (&kernel.register, found.show(&labels), wanted.show(&labels));
                return Err(format!("at the end, {register} holds {found:.400} and not {wanted:.400}"));
            }
        }
        Ok(trace)
    }

    /// Runs on an array of the size of the pictures, one for each channel, and gives one for each kernel.
    pub fn filter(&self, pictures: &[Picture]) -> Result<Vec<Picture>, String> {
        self.run(pictures, |_| {})
    }
}
