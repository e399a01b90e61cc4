//! Decodes loads, stores, atomics and conversions of addresses.

use super::function::FunctionDecoder;
use super::opcode::Opcode;
use super::operands::{elements, wrong_operands};
use super::{Decoded, Rejection, Symbol};
use crate::alu::{atomic, unary};
use crate::memory::{space_of_generic, window_of};
use crate::program::{Access, AccessKind, Consistency, Operation, Source};
use crate::syntax::{Operand, Scalar};
use crate::types::{Space, Type};

const CACHE_HINTS: &[&str] = &["ca", "cg", "cs", "lu", "cv", "wb", "wt"];
const MAX_ACCESS_BYTES: usize = 16;

impl<'a> FunctionDecoder<'_, 'a> {
    pub fn access(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Decoded<()> {
        let (element, space) = (opcode.take_type()?, opcode.take_space());
        let length = opcode.take_one_of(&["v2", "v4"]).map_or(1, |vector| if vector == "v2" { 2 } else { 4 });
        let ordering = opcode.take_one_of(&["volatile", "relaxed", "acquire", "release", "acq_rel"]);
        let device_wide = opcode.take_device_scope();
        opcode.take("weak");
        opcode.take_one_of(CACHE_HINTS);
        let (kind, to, address, from) = match (opcode.name, operands) {
            ("ld" | "ldu", [to, address]) => (AccessKind::Load, elements(to)?, address, Vec::new()),
            ("st", [address, from]) if elements(from)?.len() == length => {
                let from = elements(from)?.iter().map(|value| self.source(*value, element)).collect::<Decoded<_>>()?;
                (AccessKind::Store, &[][..], address, from)
            }
            ("atom", [to, address, from @ ..]) => {
                let (kind, from) = self.atomic(opcode, element, from)?;
                (kind, elements(to)?, address, from)
            }
            ("red", [address, from @ ..]) => {
                let (kind, from) = self.atomic(opcode, element, from)?;
                (kind, &[][..], address, from)
            }
            _ => return wrong_operands(),
        };
        let (bytes, is_atomic) = (element.bytes() * length, matches!(kind, AccessKind::Atomic(_)));
        if bytes > MAX_ACCESS_BYTES || is_atomic && length > 1 {
            return Err(Rejection::Unknown);
        }
        if !matches!(opcode.name, "st" | "red") && to.len() != length {
            return wrong_operands();
        }
        let consistency = if is_atomic || ordering.is_some() {
            Consistency::Strong
        } else if opcode.name == "ldu" || opcode.name == "ld" && opcode.take("nc") {
            Consistency::NonCoherent
        } else {
            Consistency::Weak
        };
        let to = to.iter().map(|name| self.destination(*name)).collect::<Decoded<_>>()?;
        let (space, base, offset) = self.address(address, space)?;
        if matches!(ordering, Some("release" | "acq_rel")) {
            self.emit(Operation::Fence { device_wide });
        }
        let access = Access { kind, space, base, offset, element, bytes, consistency, to, from };
        self.emit(Operation::Access(Box::new(access)));
        Ok(())
    }

    fn atomic(&mut self, opcode: &mut Opcode, t: Type, operands: &[Operand<'a>]) -> Decoded<(AccessKind, Vec<Source>)> {
        let count = if opcode.modifiers.contains(&"cas") { 2 } else { 1 };
        let combine = opcode.take_with(|name| atomic::operation(name, t)).ok_or(Rejection::Unknown)?;
        Ok((AccessKind::Atomic(combine), self.sources(operands, &[t; 2][..count])?))
    }

    /// Afterwards `Space::Param` means the kernel's parameters only: all others are in the frame.
    fn address(&mut self, operand: &Operand<'a>, space: Space) -> Decoded<(Space, Source, u64)> {
        let (base, offset, symbol) = match *operand {
            Operand::Address(Scalar::Name(name, offset)) => (Scalar::Name(name, 0), offset, self.symbol(name)),
            Operand::Address(literal) => (literal, 0, None),
            _ => return wrong_operands(),
        };
        let space = match (space, symbol) {
            (Space::Param | Space::Generic, Some(Symbol::Frame(_))) => Space::Local,
            (Space::Param, _) if !self.is_kernel => Space::Local,
            (Space::Generic, Some(Symbol::Shared(_))) => Space::Shared,
            _ => space,
        };
        Ok((space, self.source(base, Type::B64)?, offset))
    }

    /// `cvta` and `isspacep`.
    pub fn address_space(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Decoded<()> {
        let space = opcode.take_space();
        let function = if opcode.name == "isspacep" && space != Space::Const {
            unary(move |address| u64::from(space_of_generic(address) == space))
        } else if opcode.take("u64") {
            let window = window_of(space).ok_or(Rejection::Unknown)?;
            let step = if opcode.take("to") { window.wrapping_neg() } else { window };
            unary(move |address| address.wrapping_add(step))
        } else {
            return Err(Rejection::Unknown);
        };
        let (to, from) = self.destination_and_sources(operands, &[Type::B64])?;
        self.emit_compute(function, to, &from);
        Ok(())
    }
}
