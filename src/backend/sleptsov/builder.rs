//! Writes code for the counter machine: blocks, variables and shared routines.

use std::collections::HashMap;

use aptc_sleptsov::interface::digits;

use super::code::*;
use super::sum::{Interval, Sum, Term, bit_length, ones};
use crate::apt::{BinaryOp, Element};
use crate::source::Span;

/// Names a routine that all uses of an operation share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Helper {
    /// With so many limbs.
    Multiply(u32),
    /// For any two numbers of a type.
    Divide(BinaryOp, Element),
    /// For natural numbers of so many bits.
    DivideNaturals(BinaryOp, u32),
    /// A natural number of so many bits by this constant.
    DivideBy(BinaryOp, u32, i128),
    Shift(BinaryOp, Element),
    Bitwise,
}

/// How the numbers of a range are cut into digits. For the range of a type this is the form that the interface uses.
#[derive(Clone, Debug)]
pub struct Layout {
    pub range: Interval,
    /// The lowest bit of each digit, and last the width. If there are negative numbers, the last digit is the sign.
    pub cuts: Vec<u32>,
}

impl Layout {
    pub fn of(range: Interval) -> Self {
        let magnitude = bit_length(range.1.max(!range.0).max(0));
        let cuts = (0..magnitude).step_by(digits::BITS as usize).chain([magnitude]);
        Self { range, cuts: cuts.chain((range.0 < 0).then_some(magnitude + 1)).collect() }
    }

    pub fn digits(&self) -> usize {
        self.cuts.len() - 1
    }

    pub fn width(&self) -> u32 {
        self.cuts[self.digits()]
    }

    pub fn is_sign(&self, digit: usize) -> bool {
        self.range.0 < 0 && digit + 1 == self.digits()
    }

    /// The number that has these digits.
    pub fn join(&self, digits: &[Sum]) -> Sum {
        let weighted = |(position, digit): (usize, &Sum)| {
            digit.times(if self.is_sign(position) { -1 } else { 1 } << self.cuts[position])
        };
        digits.iter().enumerate().map(weighted).collect::<Vec<_>>().iter().sum()
    }
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub registers: Vec<Register>,
    pub layout: Layout,
}

impl Variable {
    /// Takes as many of `registers` as the range needs.
    pub fn over(registers: impl IntoIterator<Item = Register>, range: Interval) -> Self {
        let layout = Layout::of(range);
        Self { registers: registers.into_iter().take(layout.digits()).collect(), layout }
    }

    pub fn value(&self) -> Sum {
        let widths = self.layout.cuts.windows(2).map(|cut| cut[1] - cut[0]);
        let digits = self.registers.iter().zip(widths).map(|(&digit, width)| Sum::register(digit, ones(width) as u64));
        self.layout.join(&digits.collect::<Vec<_>>()).within(self.layout.range)
    }
}

pub fn registers_of(variables: &[Variable]) -> Vec<Register> {
    variables.iter().flat_map(|variable| &variable.registers).copied().collect()
}

/// A routine with its parameters and results.
#[derive(Clone)]
pub struct Signature {
    pub routine: RoutineId,
    pub parameters: Vec<Variable>,
    pub results: Vec<Variable>,
}

#[derive(Default)]
pub struct Builder {
    pub code: Code,
    /// How many operations have been written.
    pub size: usize,
    /// `None` where control cannot be.
    current: Option<Label>,
    is_reached: Vec<bool>,
    helpers: HashMap<Helper, Signature>,
}

impl Builder {
    pub fn label(&mut self) -> Label {
        self.code.blocks.push(Block { ops: Vec::new(), end: End::Branch(Vec::new()) });
        self.is_reached.push(false);
        Label(self.code.blocks.len() - 1)
    }

    pub fn labels<const N: usize>(&mut self) -> [Label; N] {
        [(); N].map(|()| self.label())
    }

    pub fn is_reachable(&self) -> bool {
        self.current.is_some()
    }

    pub fn is_reached(&self, Label(label): Label) -> bool {
        self.is_reached[label]
    }

    /// Goes on at `label`, by a jump if control is still here. Tells whether anything has led to it.
    pub fn enter(&mut self, label: Label) -> bool {
        self.jump(label);
        self.current = self.is_reached[label.0].then_some(label);
        self.mark_source();
        self.is_reachable()
    }

    /// Attributes what is written next to `span`, if that is part of the user's files. Gives the span before.
    pub fn at(&mut self, span: Span) -> Span {
        let before = self.code.span;
        if span != before && span != Span::default() && !span.is_in_library() {
            self.code.span = span;
            self.mark_source();
        }
        before
    }

    fn mark_source(&mut self) {
        if let Some(Label(label)) = self.current {
            let ops = &mut self.code.blocks[label].ops;
            ops.pop_if(|op| matches!(op, Op::At(_)));
            ops.push(Op::At(self.code.span));
        }
    }

    pub fn end(&mut self, end: End) {
        if let Some(Label(label)) = self.current.take() {
            self.code.blocks[label].end = end;
            self.code.blocks[label].cases().iter().for_each(|case| self.is_reached[case.target.0] = true);
        }
    }

    pub fn jump(&mut self, target: Label) {
        self.end(End::Branch(vec![Case::otherwise(target)]));
    }

    /// Writes code at `label`, which ends it, and comes back to where it was.
    pub fn aside(&mut self, label: Label, write: impl FnOnce(&mut Self)) {
        let resumed = self.current.take();
        if self.enter(label) {
            write(self);
        }
        self.current = resumed;
    }

    pub fn emit(&mut self, op: Op) {
        self.size += 1;
        self.current.inspect(|label| self.code.blocks[label.0].ops.push(op));
    }

    pub fn emit_all(&mut self, ops: Vec<Op>) {
        ops.into_iter().for_each(|op| self.emit(op));
    }

    /// A new register, at zero.
    pub fn temporary(&mut self) -> Register {
        let register = self.code.register(Role::Temporary);
        self.emit(Op::Define(register));
        register
    }

    pub fn variable(&mut self, role: Role, range: Interval) -> Variable {
        Variable::over(self.code.registers(role, Layout::of(range).digits()), range)
    }

    pub fn variable_with(&mut self, role: Role, range: Interval, value: &Sum) -> Variable {
        let variable = self.variable(role, range);
        self.store(&variable, value);
        variable
    }

    /// Adds a plain sum to a register.
    pub fn add(&mut self, to: Register, sum: &Sum) {
        debug_assert!(sum.is_plain(), "{sum:?}");
        if sum.constant > 0 {
            self.emit(Op::Offset(to, sum.constant as i64));
        }
        for &Term { register, factor, .. } in &sum.within(sum.range).terms {
            self.emit(Op::add(register, vec![(to, factor as u64)]));
        }
    }

    /// A plain sum in a new register.
    pub fn gather(&mut self, sum: &Sum) -> Register {
        let register = self.temporary();
        self.add(register, sum);
        register
    }

    /// Sets registers to plain sums, all at once.
    pub fn assign(&mut self, registers: &[Register], mut sums: Vec<Sum>) {
        let mentions = |sum: &Sum| sum.terms.iter().any(|term| registers.contains(&term.register));
        let is_own = |term: &Term, own: Register| term.register == own && term.factor == 1;
        let clashes = |(sum, &own): (&Sum, &Register)| {
            sum.terms.iter().any(|term| registers.contains(&term.register) && !is_own(term, own))
        };
        if sums.iter().zip(registers).any(clashes) {
            for sum in sums.iter_mut().filter(|sum| mentions(sum)) {
                *sum = Sum::register(self.gather(sum), sum.range.1 as u64);
            }
        }
        for (&register, sum) in registers.iter().zip(sums) {
            let (own, others): (Vec<_>, _) = sum.terms.iter().partition(|term| is_own(term, register));
            if own.is_empty() {
                self.emit(Op::Define(register));
            }
            self.add(register, &Sum::new(others, sum.constant).at_most(sum.range.1));
        }
    }

    /// Stores the lowest bits of `value`, as many as the variable has.
    pub fn store(&mut self, variable: &Variable, value: &Sum) {
        if let ([lowest, higher @ ..], [Term { register, factor: 1, .. }]) = (&variable.registers[..], &value.terms[..])
            && register == lowest
            && value.lies_in((0, ones(variable.layout.cuts[1])))
        {
            self.emit_all(higher.iter().map(|&digit| Op::Define(digit)).collect());
            return self
                .emit_all(Vec::from_iter((value.constant != 0).then_some(Op::Offset(*lowest, value.constant as i64))));
        }
        let digits = self.fields(value, &variable.layout.cuts);
        self.assign(&variable.registers, digits);
    }

    /// Stores to pinned registers that are still empty, which spares their clearing.
    pub fn store_once(&mut self, registers: impl IntoIterator<Item = Register>, range: Interval, value: &Sum) {
        let digits = self.fields(value, &Layout::of(range).cuts);
        registers.into_iter().zip(digits).for_each(|(register, digit)| self.add(register, &digit));
    }

    /// The same number in registers that nothing else changes, and in no more than it needs.
    pub fn hold(&mut self, value: &Sum) -> Sum {
        let is_stable = |term: &Term| self.code.roles[term.register as usize] == Role::Temporary;
        if value.terms.iter().all(is_stable) && value.terms.len() <= Layout::of(value.range).digits() {
            return value.clone();
        }
        let bias = if value.terms.iter().all(|term| term.factor > 0) { value.constant.min(0) } else { 0 };
        let varying = value.offset(-bias);
        self.variable_with(Role::Temporary, varying.range, &varying).value().offset(bias)
    }

    /// Declares a routine, whose body [`Self::begin`] starts.
    pub fn signature(&mut self, parameters: &[Interval], results: &[Interval]) -> Signature {
        let mut variables =
            |ranges: &[Interval]| ranges.iter().map(|&range| self.variable(Role::Variable, range)).collect::<Vec<_>>();
        let (parameters, results) = (variables(parameters), variables(results));
        let entry = self.label();
        self.is_reached[entry.0] = true;
        let routine = self.code.routine(Some(entry), registers_of(&parameters), registers_of(&results));
        Signature { routine, parameters, results }
    }

    pub fn begin(&mut self, RoutineId(routine): RoutineId) {
        self.current = self.code.routines[routine].entry;
        self.mark_source();
    }

    pub fn call(&mut self, signature: &Signature, arguments: &[Sum], stack: Option<BankId>) -> Vec<Sum> {
        let Signature { routine, parameters, results } = signature;
        parameters.iter().zip(arguments).for_each(|(parameter, argument)| self.store(parameter, argument));
        self.emit(Op::Call(Call {
            routine: *routine,
            takes: registers_of(parameters),
            gives: registers_of(results),
            stack,
        }));
        results.iter().map(|result| self.hold(&result.value())).collect()
    }

    /// Calls the routine for `helper`, whose body is written at the first call. `body` gets parameters and results.
    pub fn shared(
        &mut self,
        helper: Helper,
        arguments: &[(&Sum, Interval)],
        results: &[Interval],
        body: impl FnOnce(&mut Self, &[Variable], &[Variable]),
    ) -> Vec<Sum> {
        let (arguments, ranges): (Vec<_>, Vec<_>) = arguments.iter().map(|&(sum, range)| (sum.clone(), range)).unzip();
        if !self.helpers.contains_key(&helper) {
            let (signature, resumed) = (self.signature(&ranges, results), self.current);
            self.code.routines[signature.routine.0].is_pure = true;
            self.begin(signature.routine);
            body(self, &signature.parameters, &signature.results);
            self.end(End::Return(signature.routine));
            self.current = resumed;
            self.helpers.insert(helper, signature);
        }
        self.call(&self.helpers[&helper].clone(), &arguments, None)
    }
}
