//! Resolves operands to registers, constants and addresses.

use super::function::FunctionDecoder;
use super::{Decoded, Rejection, Symbol};
use crate::alu::unary;
use crate::lanes::WARP_SIZE;
use crate::memory::shared_address;
use crate::program::{Destination, Operation, Source, Special};
use crate::syntax::{Operand, Scalar};
use crate::types::Type;

pub fn invalid<T>(message: impl Into<String>) -> Decoded<T> {
    Err(Rejection::Invalid(message.into()))
}

pub fn wrong_operands<T>() -> Decoded<T> {
    invalid("the operands do not fit the instruction")
}

pub fn scalar<'a>(operand: &Operand<'a>) -> Decoded<Scalar<'a>> {
    if let Operand::Scalar(scalar) = operand { Ok(*scalar) } else { wrong_operands() }
}

/// The elements of a vector, or a scalar as the only one.
pub fn elements<'o, 'a>(operand: &'o Operand<'a>) -> Decoded<&'o [Scalar<'a>]> {
    match operand {
        Operand::Scalar(scalar) => Ok(std::slice::from_ref(scalar)),
        Operand::Vector(elements) => Ok(elements),
        _ => wrong_operands(),
    }
}

fn special_register(name: &str) -> Option<Special> {
    let (name, axis) = name.split_once('.').unwrap_or((name, ""));
    Some(match (name, ["x", "y", "z"].iter().position(|&candidate| candidate == axis)) {
        ("%tid", Some(axis)) => Special::ThreadIndex(axis),
        ("%ntid", Some(axis)) => Special::BlockExtent(axis),
        ("%ctaid", Some(axis)) => Special::BlockIndex(axis),
        ("%nctaid", Some(axis)) => Special::GridExtent(axis),
        ("%warpid", None) => Special::WarpIndex,
        ("%dynamic_smem_size", None) => Special::DynamicSharedBytes,
        ("%laneid", None) => Special::OfLane(|lane| lane),
        ("%lanemask_eq", None) => Special::OfLane(|lane| 1 << lane),
        ("%lanemask_lt", None) => Special::OfLane(|lane| !(u32::MAX << lane)),
        ("%lanemask_le", None) => Special::OfLane(|lane| u32::MAX >> (31 - lane)),
        ("%lanemask_ge", None) => Special::OfLane(|lane| u32::MAX << lane),
        ("%lanemask_gt", None) => Special::OfLane(|lane| !(u32::MAX >> (31 - lane))),
        ("WARP_SZ", None) => Special::OfLane(|_| WARP_SIZE as u32),
        _ => return None,
    })
}

impl<'a> FunctionDecoder<'_, 'a> {
    pub fn register(&mut self, name: &'a str) -> Decoded<Destination> {
        let stem = name.trim_end_matches(|character: char| character.is_ascii_digit());
        let number = name[stem.len()..].parse::<u64>().ok();
        for depth in (0..self.scopes.len()).rev() {
            let scope = &self.scopes[depth];
            if let Some(register) = scope.registers.get(name) {
                return Ok(*register);
            }
            let of = match (scope.declared_registers.get(name), scope.declared_registers.get(stem), number) {
                (Some(&(None, of)), ..) => of,
                (_, Some(&(Some(count), of)), Some(number)) if number < count => of,
                _ => continue,
            };
            let register = self.new_register(of);
            self.scopes[depth].registers.insert(name, register);
            return Ok(register);
        }
        invalid(format!("`{name}` is not declared, or is not a register that the simulator knows"))
    }

    pub fn symbol(&self, name: &str) -> Option<Symbol> {
        let local = self.scopes.iter().rev().find_map(|scope| scope.symbols.get(name));
        local.or_else(|| self.module.symbols.get(name)).copied()
    }

    pub fn destination(&mut self, scalar: Scalar<'a>) -> Decoded<Destination> {
        match scalar {
            Scalar::Name("_", 0) => Ok(self.new_register(Type::B64)),
            Scalar::Name(name, 0) => self.register(name),
            _ => invalid("the destination must be a register"),
        }
    }

    /// Takes `d|p`, or `d` alone, in which case the predicate goes nowhere.
    pub fn destination_pair(&mut self, operand: &Operand<'a>) -> Decoded<[Destination; 2]> {
        match operand {
            Operand::Pair(value, predicate) => Ok([self.destination(*value)?, self.destination(*predicate)?]),
            _ => Ok([self.destination(scalar(operand)?)?, self.new_register(Type::PREDICATE)]),
        }
    }

    fn special(&mut self, value: Special) -> Source {
        let to = self.new_register(Type::B64);
        self.emit(Operation::Special { value, to });
        to.into()
    }

    /// A variable stands for its address in its own space.
    pub fn source(&mut self, scalar: Scalar<'a>, of: Type) -> Decoded<Source> {
        let (name, offset) = match scalar {
            Scalar::Literal(literal) => return Ok(self.module.constant(literal.bits(of))),
            Scalar::Not(name) => {
                let predicate = self.register(name)?.into();
                return Ok(self.temporary(unary(|a| !a), Type::PREDICATE, &[predicate]));
            }
            Scalar::Name(name, offset) => (name, offset),
        };
        match self.symbol(name) {
            Some(Symbol::Address(address)) => Ok(self.module.constant(address.wrapping_add(offset))),
            Some(Symbol::Frame(slot)) => {
                Ok(self.special(Special::FrameAddress(offset.wrapping_add(slot.offset as u64))))
            }
            Some(Symbol::Shared(index)) => {
                self.references.shared_variables.insert(index);
                Ok(self.module.constant(shared_address(index).wrapping_add(offset)))
            }
            None if self.module.functions.contains_key(name) => Err(Rejection::Unknown),
            None if offset != 0 => invalid(format!("`{name}` is not a variable")),
            None => match special_register(name) {
                Some(value) => Ok(self.special(value)),
                None => Ok(self.register(name)?.into()),
            },
        }
    }

    pub fn sources(&mut self, operands: &[Operand<'a>], types: &[Type]) -> Decoded<Vec<Source>> {
        if operands.len() != types.len() {
            return wrong_operands();
        }
        operands.iter().zip(types).map(|(operand, &of)| self.source(scalar(operand)?, of)).collect()
    }

    /// The common shape: a destination, then sources.
    pub fn destination_and_sources(
        &mut self,
        operands: &[Operand<'a>],
        types: &[Type],
    ) -> Decoded<(Destination, Vec<Source>)> {
        let [to, from @ ..] = operands else { return wrong_operands() };
        Ok((self.destination(scalar(to)?)?, self.sources(from, types)?))
    }
}
