//! Decodes branches, calls and the instructions that synchronise threads.

use super::function::FunctionDecoder;
use super::opcode::Opcode;
use super::operands::{invalid, wrong_operands};
use super::{Decoded, Rejection, Symbol};
use crate::program::{Barrier, BarrierReduction, Call, Collective, CollectiveKind, Operation, Slot, Source, Special};
use crate::syntax::{Operand, Scalar, Variable};
use crate::types::Type;

impl<'a> FunctionDecoder<'_, 'a> {
    pub fn jump(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Decoded<()> {
        opcode.take("uni");
        let operation = match (opcode.name, operands) {
            ("bra", [Operand::Scalar(Scalar::Name(label, 0))]) => Operation::Branch(self.label(label)?),
            ("brx", [Operand::Scalar(index), Operand::Scalar(Scalar::Name(table, 0))]) if opcode.take("idx") => {
                let Some(labels) = self.branch_tables.get(table) else {
                    return invalid(format!("there is no list of branch targets `{table}`"));
                };
                let targets = labels.iter().map(|label| self.label(label)).collect::<Decoded<_>>()?;
                Operation::BranchTable { index: self.source(*index, Type::B32)?, targets }
            }
            ("call", [Operand::List(results), rest @ ..]) => self.call(results, rest)?,
            ("call", _) => self.call(&[], operands)?,
            ("ret", []) => Operation::Return,
            ("exit", []) => Operation::Exit,
            ("trap", []) => Operation::Trap,
            _ => return wrong_operands(),
        };
        self.emit(operation);
        Ok(())
    }

    fn label(&self, name: &str) -> Decoded<usize> {
        self.labels.get(name).map_or_else(|| invalid(format!("there is no label `{name}`")), |&label| Ok(label))
    }

    fn call(&mut self, results: &[Scalar], operands: &[Operand]) -> Decoded<Operation> {
        let (name, arguments) = match operands {
            [Operand::Scalar(Scalar::Name(name, 0))] => (name, &[][..]),
            [Operand::Scalar(Scalar::Name(name, 0)), Operand::List(arguments)] => (name, &arguments[..]),
            _ => return Err(Rejection::Unknown),
        };
        let module = self.module.module;
        let Some(&function) = self.module.functions.get(name).filter(|&&index| !module.functions[index].is_kernel)
        else {
            return invalid(format!("`{name}` is not a device function that this module defines"));
        };
        self.references.functions.insert(function);
        let arguments = self.call_slots(arguments, &module.functions[function].parameters)?;
        let results = self.call_slots(results, &module.functions[function].results)?;
        Ok(Operation::Call(Box::new(Call { function, arguments, results })))
    }

    fn call_slots(&self, actual: &[Scalar], formal: &[Variable]) -> Decoded<Vec<Slot>> {
        if actual.len() != formal.len() {
            return wrong_operands();
        }
        let slot = |(actual, formal): (&Scalar, &Variable)| {
            let Scalar::Name(name, 0) = actual else { return Err(Rejection::Unknown) };
            match self.symbol(name) {
                Some(Symbol::Frame(slot)) if slot.bytes == formal.bytes => Ok(slot),
                Some(_) => invalid(format!("`{name}` does not fit `{}`", formal.name)),
                None => Err(Rejection::Unknown),
            }
        };
        actual.iter().zip(formal).map(slot).collect()
    }

    /// A barrier for only some of the block's threads, which has one more operand, is unknown.
    pub fn barrier(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Decoded<()> {
        let aligned = opcode.take("aligned") || opcode.name == "bar";
        opcode.take("cta");
        let kind = match std::mem::take(&mut opcode.modifiers)[..] {
            ["sync"] => None,
            ["red", "popc", "u32"] => Some(BarrierReduction::Count),
            ["red", "and", "pred"] => Some(BarrierReduction::All),
            ["red", "or", "pred"] => Some(BarrierReduction::Any),
            _ => return Err(Rejection::Unknown),
        };
        let (id, reduction) = match (kind, operands.len()) {
            (None, 1) => (self.sources(operands, &[Type::B32])?[0], None),
            (Some(kind), 3) => {
                let (to, from) = self.destination_and_sources(operands, &[Type::B32, Type::PREDICATE])?;
                (from[0], Some((kind, to, from[1])))
            }
            _ => return Err(Rejection::Unknown),
        };
        self.emit(Operation::Barrier(Barrier { id, aligned, reduction }));
        Ok(())
    }

    pub fn collective(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Decoded<()> {
        use CollectiveKind::*;
        if !opcode.take("sync") {
            return Err(Rejection::Unknown);
        }
        let (shuffled, voted) = (&[Type::B32; 3][..], &[Type::PREDICATE][..]);
        let (kind, types) = match (opcode.name, &std::mem::take(&mut opcode.modifiers)[..]) {
            ("bar", ["warp"]) => (Sync, &[][..]),
            ("shfl", ["up", "b32"]) => (ShuffleUp, shuffled),
            ("shfl", ["down", "b32"]) => (ShuffleDown, shuffled),
            ("shfl", ["bfly", "b32"]) => (ShuffleButterfly, shuffled),
            ("shfl", ["idx", "b32"]) => (ShuffleIndex, shuffled),
            ("vote", ["all", "pred"]) => (VoteAll, voted),
            ("vote", ["any", "pred"]) => (VoteAny, voted),
            ("vote", ["uni", "pred"]) => (VoteUniform, voted),
            ("vote", ["ballot", "b32"]) => (Ballot, voted),
            ("match", ["any", "b32" | "b64"]) => (MatchAny, &[Type::B64][..]),
            ("match", ["all", "b32" | "b64"]) => (MatchAll, &[Type::B64][..]),
            _ => return Err(Rejection::Unknown),
        };
        let (to, from, members) = match operands {
            [Operand::Scalar(members)] if kind == Sync => ([self.new_register(Type::B32); 2], Vec::new(), members),
            [to, from @ .., Operand::Scalar(members)] => {
                (self.destination_pair(to)?, self.sources(from, types)?, members)
            }
            _ => return wrong_operands(),
        };
        let members = self.source(*members, Type::B32)?;
        let from = std::array::from_fn(|index| from.get(index).copied().unwrap_or(Source::ZERO));
        self.emit(Operation::Collective(Box::new(Collective { kind, members, from, to })));
        Ok(())
    }

    pub fn fence(&mut self, opcode: &mut Opcode) -> Decoded<()> {
        opcode.take_one_of(&["sc", "acq_rel"]);
        self.emit(Operation::Fence { device_wide: opcode.take_device_scope() });
        Ok(())
    }

    pub fn active_mask(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Decoded<()> {
        opcode.take("b32");
        let (to, _) = self.destination_and_sources(operands, &[])?;
        self.emit(Operation::Special { value: Special::ActiveMask, to });
        Ok(())
    }
}
