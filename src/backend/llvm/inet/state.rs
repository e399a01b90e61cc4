//! What is known at a point of the code, and access to the worker. Addresses are plain 64-bit integers here.
//!
//! A register is read once, so its value stays in LLVM's hands until then. It is stored only before a test that may hand
//! over to register code.

use std::collections::BTreeMap;

use aptc_inet::native::{Class, LAYOUT, Register};
use inkwell::IntPredicate as Int;
use inkwell::basic_block::BasicBlock;

use super::flow::Emitter;
use crate::apt::Element;
use crate::backend::llvm::ir::{Op, Val};

/// The contents of a register.
#[derive(Clone, Copy, PartialEq)]
pub struct Held<'c> {
    pub port: Val<'c>,
    /// Here [`Class::Wire`] is any end of a wire, and [`Class::Other`] any principal port.
    pub class: Option<Class>,
    /// Of a number whose class is known: the payload of a small one, or a typed one in its own type.
    pub value: Option<Val<'c>>,
}

impl<'c> Held<'c> {
    pub fn unknown(port: Val<'c>) -> Self {
        Self { port, class: None, value: None }
    }

    pub fn of_class(port: Val<'c>, class: Class) -> Self {
        Self { port, class: Some(class), value: None }
    }
}

#[derive(Clone)]
pub struct State<'c> {
    /// Each with whether it has been stored. All others are in memory.
    pub registers: BTreeMap<Register, (Held<'c>, bool)>,
    /// The interactions that the worker has not been told of are the sum of these two.
    pub count: Val<'c>,
    pub done: u64,
    /// The tops of stacks by their offsets in the worker, which has them too.
    pub tops: BTreeMap<usize, Val<'c>>,
    /// Whether the worker has been called since its buffers were seen to be empty.
    pub may_have_redexes: bool,
}

impl<'c> State<'c> {
    pub fn new(count: Val<'c>) -> Self {
        Self { registers: BTreeMap::new(), count, done: 0, tops: BTreeMap::new(), may_have_redexes: false }
    }
}

impl<'c> Emitter<'_, 'c> {
    /// `value op constant`
    pub fn with(&self, value: Val<'c>, op: Op, constant: u64) -> Val<'c> {
        self.ir.op(op, value, self.ir.constant_like(value, constant as i64))
    }

    pub fn is(&self, value: Val<'c>, predicate: Int, constant: u64) -> Val<'c> {
        self.ir.compare(predicate, value, self.ir.constant_like(value, constant as i64))
    }

    pub fn address(&self, base: Val<'c>, offset: usize) -> Val<'c> {
        self.ir.cast(Op::IntToPtr, self.with(base, Op::Add, offset as u64), self.ir.pointer_ty())
    }

    pub fn word(&self, base: Val<'c>, offset: usize) -> Val<'c> {
        self.ir.load(self.ir.long_ty(), self.address(base, offset))
    }

    pub fn top(&mut self, offset: usize) -> Val<'c> {
        let top = self.state.tops.get(&offset).copied().unwrap_or_else(|| self.word(self.worker, offset));
        self.state.tops.insert(offset, top);
        top
    }

    pub fn set_top(&mut self, offset: usize, top: Val<'c>) {
        self.ir.store(self.address(self.worker, offset), top);
        self.state.tops.insert(offset, top);
    }

    pub fn interactions(&self) -> Val<'c> {
        self.with(self.state.count, Op::Add, self.state.done)
    }

    pub fn has_redexes(&self) -> Val<'c> {
        self.is(self.ir.load(self.ir.ty(Element::UInt16), self.address(self.worker, LAYOUT.pending)), Int::NE, 0)
    }

    /// Calls the worker's function at `offset`. The result of one that gives none is not to be used.
    pub fn ask(&mut self, offset: usize, arguments: &[Val<'c>]) -> Val<'c> {
        let (ir, arguments) = (self.ir, [&[self.worker], arguments].concat());
        let ty = ir.function_ty(Some(ir.long_ty()), arguments.iter().map(|_| ir.long_ty()));
        let function = ir.load(ir.pointer_ty(), self.address(self.worker, offset)).into_pointer_value();
        let arguments: Vec<_> = arguments.into_iter().map(Into::into).collect();
        let call = ir.builder.build_indirect_call(ty, function, &arguments, "").expect("the builder is positioned");
        self.state.tops.clear();
        self.state.may_have_redexes |= offset != LAYOUT.resolve;
        call.try_as_basic_value().unwrap_basic()
    }

    pub fn get(&mut self, register: Register) -> Held<'c> {
        if let Some(port) = self.listing.constant(register) {
            return self.constant(port);
        } else if let Some(&(held, _)) = self.state.registers.get(&register) {
            return held;
        }
        let held = Held::unknown(self.word(self.registers, 8 * usize::from(register)));
        self.state.registers.insert(register, (held, true));
        held
    }

    /// Comes after the last guard of an instruction.
    pub fn take(&mut self, register: Register) -> Held<'c> {
        let held = self.get(register);
        self.state.registers.remove(&register);
        held
    }

    pub fn set(&mut self, register: Register, held: Held<'c>) {
        self.state.registers.insert(register, (held, false));
    }

    pub fn store_registers(&mut self) {
        let mut registers = std::mem::take(&mut self.state.registers);
        for (&register, (held, is_stored)) in &mut registers {
            if !std::mem::replace(is_stored, true) {
                self.ir.store(self.address(self.registers, 8 * usize::from(register)), held.port);
            }
        }
        self.state.registers = registers;
    }

    /// Goes on in a new block if `condition` holds, as it nearly always does.
    pub fn expect(&self, condition: Val<'c>, otherwise: BasicBlock<'c>) {
        let (context, block) = (self.ir.context, self.ir.here());
        self.ir.proceed_if(condition, otherwise);
        let [often, seldom] = [2000, 1].map(|weight| context.i32_type().const_int(weight, false).into());
        let weights = context.metadata_node(&[context.metadata_string("branch_weights").into(), often, seldom]);
        let branch = block.get_terminator().expect("it was just built");
        branch.set_metadata(weights, context.get_kind_id("prof")).expect("it is a node");
    }

    /// Leaves this instruction to the worker unless `condition` holds. The instruction has had no effect yet.
    pub fn guard(&mut self, condition: Val<'c>) {
        if condition.into_int_value().get_zero_extended_constant() == Some(1) {
            return;
        }
        if self.miss.is_none() {
            self.store_registers();
        }
        let block = self.miss.get_or_insert_with(|| (self.ir.block(""), self.state.clone())).0;
        self.expect(condition, block);
    }
}
