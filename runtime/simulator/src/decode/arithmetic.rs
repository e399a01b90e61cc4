//! Decodes the instructions that only compute with registers.

use super::function::FunctionDecoder;
use super::opcode::Opcode;
use super::operands::{scalar, wrong_operands};
use super::{Decoded, Rejection};
use crate::alu::{LaneFunction, Relation, convert, copy, float, integer, quaternary, ternary, unary};
use crate::program::{Destination, Source};
use crate::syntax::Operand;
use crate::types::Type;

fn is_single(t: Type) -> bool {
    t.is_float() && t.bits == 32
}

impl<'a> FunctionDecoder<'_, 'a> {
    pub fn arithmetic(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Decoded<()> {
        let t = opcode.take_type()?;
        let flush = is_single(t) && opcode.take("ftz");
        let saturate = is_single(t) && opcode.take("sat");
        let modifiers = std::mem::take(&mut opcode.modifiers);
        let (function, types) = match opcode.name {
            "selp" if modifiers.is_empty() => {
                Some((ternary(|a, b, pick_a| if pick_a != 0 { a } else { b }), vec![t, t, Type::PREDICATE]))
            }
            name if t.is_float() => float::operation(name, &modifiers, t),
            name => integer::operation(name, &modifiers, t),
        }
        .ok_or(Rejection::Unknown)?;
        let (to, mut from) = self.destination_and_sources(operands, &types)?;
        if flush {
            self.flush_operands(&mut from);
        }
        self.emit_float_result(function, to, &from, flush, saturate.then_some(t));
        Ok(())
    }

    fn flush_operands(&mut self, operands: &mut [Source]) {
        for operand in operands {
            *operand = self.temporary(unary(float::flush_subnormal), Type::B32, &[*operand]);
        }
    }

    /// Computes a result, and then applies `.ftz` and `.sat` to it.
    fn emit_float_result(
        &mut self,
        function: LaneFunction,
        to: Destination,
        from: &[Source],
        flush: bool,
        saturate: Option<Type>,
    ) {
        self.emit_compute(function, to, from);
        if flush {
            self.emit_compute(unary(float::flush_subnormal), to, &[to.into()]);
        }
        if let Some(t) = saturate {
            self.emit_compute(float::saturate(t), to, &[to.into()]);
        }
    }

    pub fn convert(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Decoded<()> {
        let (to_type, from_type) = (opcode.take_type()?, opcode.take_type()?);
        let (flush, saturate) = (opcode.take("ftz"), opcode.take("sat"));
        let function = convert::conversion(to_type, from_type, opcode.modifiers.pop(), saturate);
        let function = function.ok_or(Rejection::Unknown)?;
        let (to, mut from) = self.destination_and_sources(operands, &[from_type])?;
        if flush && is_single(from_type) {
            self.flush_operands(&mut from);
        }
        let saturate = (saturate && to_type.is_float()).then_some(to_type);
        self.emit_float_result(function, to, &from, flush && is_single(to_type), saturate);
        Ok(())
    }

    pub fn mov(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Decoded<()> {
        let t = opcode.take_type()?;
        let part_of = |count: usize| match count {
            2 | 4 if t.bits >= 16 => Ok(Type::untyped(t.bits / count as u32)),
            _ => wrong_operands(),
        };
        match operands {
            [Operand::Vector(parts), whole] => {
                let (part, whole) = (part_of(parts.len())?, self.source(scalar(whole)?, t)?);
                for (index, name) in (0u32..).zip(parts) {
                    let to = self.destination(*name)?;
                    self.emit_compute(unary(move |a| a >> (index * part.bits) & part.mask()), to, &[whole]);
                }
            }
            [whole, Operand::Vector(parts)] => {
                let (part, to) = (part_of(parts.len())?, self.destination(scalar(whole)?)?);
                let from = parts.iter().map(|name| self.source(*name, part)).collect::<Decoded<Vec<_>>>()?;
                let bits = part.bits;
                self.emit_compute(quaternary(move |a, b, c, d| ((d << bits | c) << bits | b) << bits | a), to, &from);
            }
            _ => {
                let (to, from) = self.destination_and_sources(operands, &[t])?;
                self.moves.push((to.into(), from[0]));
                self.emit_compute(copy(), to, &from);
            }
        }
        Ok(())
    }

    /// `setp` and `set`.
    pub fn compare(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Decoded<()> {
        let result_type = if opcode.name == "set" { opcode.take_type()? } else { Type::PREDICATE };
        let t = opcode.take_type()?;
        let relation = opcode.take_with(Relation::from_name).ok_or(Rejection::Unknown)?;
        let comparison = if t.is_float() { float::compare(relation, t) } else { Some(integer::compare(relation, t)) };
        let comparison = comparison.ok_or(Rejection::Unknown)?;
        let connective = opcode.take_one_of(&["and", "or", "xor"]);
        let [to, from @ ..] = operands else { return wrong_operands() };
        let mut from = self.sources(from, &[t, t, Type::PREDICATE][..2 + usize::from(connective.is_some())])?;
        if is_single(t) && opcode.take("ftz") {
            self.flush_operands(&mut from[..2]);
        }
        if let (Operand::Scalar(to), None, Type::PREDICATE) = (to, connective, result_type) {
            let to = self.destination(*to)?;
            self.emit_compute(comparison, to, &from);
            return Ok(());
        }
        // The second destination takes the negated comparison. Both are computed before either is written.
        let holds = self.temporary(comparison, Type::PREDICATE, &from);
        let mut outcomes = [holds, self.temporary(unary(|a| !a), Type::PREDICATE, &[holds])];
        if let Some(connective) = connective {
            for outcome in &mut outcomes {
                let (connect, _) = integer::operation(connective, &[], Type::PREDICATE).ok_or(Rejection::Unknown)?;
                *outcome = self.temporary(connect, Type::PREDICATE, &[*outcome, from[2]]);
            }
        }
        let truth = if result_type.is_float() { 1f32.to_bits().into() } else { u64::MAX };
        for (to, outcome) in self.destination_pair(to)?.into_iter().zip(outcomes) {
            self.emit_compute(unary(move |a| if a != 0 { truth } else { 0 }), to, &[outcome]);
        }
        Ok(())
    }

    /// `add.cc`, `addc`, and the same forms of `sub` and `mad`.
    pub fn carry_chain(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Decoded<()> {
        let t = opcode.take_type()?;
        let multiplies = opcode.name.starts_with("mad");
        let (to, mut from) = self.destination_and_sources(operands, &[t; 3][..2 + usize::from(multiplies)])?;
        if multiplies {
            let half = opcode.take_one_of(&["lo", "hi"]).ok_or(Rejection::Unknown)?;
            let (multiply, _) = integer::operation("mul", &[half], t).ok_or(Rejection::Unknown)?;
            from = vec![self.temporary(multiply, t, &from), from[2]];
        }
        from.push(if opcode.name.ends_with('c') { self.carry.into() } else { Source::ZERO });
        let [result, carry] = integer::with_carry(opcode.name.starts_with("sub"), t);
        let result = self.temporary(result, t, &from);
        if opcode.take("cc") {
            self.emit_compute(carry, self.carry, &from);
        }
        self.emit_compute(copy(), to, &[result]);
        Ok(())
    }
}
