//! Builds LLVM instructions on values that may be scalars or vectors alike.

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::basic_block::BasicBlock;
use inkwell::builder::{Builder, BuilderError};
use inkwell::context::Context;
use inkwell::intrinsics::Intrinsic;
use inkwell::llvm_sys::core as raw;
use inkwell::module::{Linkage, Module};
use inkwell::types::{AsTypeRef, BasicType, BasicTypeEnum, FunctionType, VectorType};
use inkwell::values::{
    AsValueRef, BasicValue, BasicValueEnum, CallSiteValue, FunctionValue, InstructionOpcode, InstructionValue,
};
use inkwell::{AddressSpace, FloatPredicate, IntPredicate};

use crate::apt::Element;

pub type Val<'c> = BasicValueEnum<'c>;
pub type Ty<'c> = BasicTypeEnum<'c>;
pub type Op = InstructionOpcode;

pub struct Ir<'c> {
    pub context: &'c Context,
    pub module: Module<'c>,
    pub builder: Builder<'c>,
}

fn built<T>(result: Result<T, BuilderError>) -> T {
    result.expect("the builder is positioned, and the verified APT gives operands that fit")
}

pub fn lanes_of(ty: Ty) -> Option<u32> {
    ty.is_vector_type().then(|| ty.into_vector_type().get_size())
}

/// `scalar`, or a vector of it.
pub fn widen(scalar: Ty, lanes: Option<u32>) -> Ty {
    match (scalar, lanes) {
        (_, None) => scalar,
        (Ty::FloatType(real), Some(lanes)) => real.vec_type(lanes).into(),
        (_, Some(lanes)) => scalar.into_int_type().vec_type(lanes).into(),
    }
}

fn scalar_of(ty: Ty) -> Ty {
    if ty.is_vector_type() { ty.into_vector_type().get_element_type() } else { ty }
}

pub fn is_real(value: Val) -> bool {
    scalar_of(value.get_type()).is_float_type()
}

pub fn instructions(function: FunctionValue) -> usize {
    function.get_basic_block_iter().map(|block| block.get_instructions().count()).sum()
}

pub fn known_integer(value: Val) -> Option<i64> {
    value.into_int_value().get_sign_extended_constant()
}

pub fn operand(instruction: InstructionValue<'_>, position: u32) -> Val<'_> {
    instruction.get_operand(position).expect("the instruction has this operand").unwrap_value()
}

impl<'c> Ir<'c> {
    pub fn new(context: &'c Context, name: &str) -> Self {
        Self { context, module: context.create_module(name), builder: context.create_builder() }
    }

    /// In a register. A `Bool` is one bit there, and a byte in an array.
    pub fn ty(&self, element: Element) -> Ty<'c> {
        match (element, element.size()) {
            (Element::Bool, _) => self.context.bool_type().into(),
            (Element::Float, _) => self.context.f32_type().into(),
            (Element::Double, _) => self.context.f64_type().into(),
            (_, 1) => self.context.i8_type().into(),
            (_, 2) => self.context.i16_type().into(),
            (_, 4) => self.context.i32_type().into(),
            _ => self.context.i64_type().into(),
        }
    }

    pub fn cell_ty(&self, element: Element) -> Ty<'c> {
        self.ty(if element == Element::Bool { Element::UInt8 } else { element })
    }

    /// `element` with as many lanes as `model` has.
    pub fn ty_like(&self, element: Element, model: Val<'c>) -> Ty<'c> {
        widen(self.ty(element), lanes_of(model.get_type()))
    }

    pub fn long_ty(&self) -> Ty<'c> {
        self.ty(Element::Long)
    }

    pub fn pointer_ty(&self) -> Ty<'c> {
        self.context.ptr_type(AddressSpace::default()).into()
    }

    /// `bits` in every lane of `ty`.
    pub fn constant(&self, ty: Ty<'c>, bits: u64) -> Val<'c> {
        let integer =
            |ty: inkwell::types::IntType<'c>| ty.const_int(bits & (u64::MAX >> (64 - ty.get_bit_width())), false);
        match ty {
            Ty::IntType(ty) => integer(ty).into(),
            Ty::FloatType(real) if real == self.context.f32_type() => {
                self.cast(Op::BitCast, integer(self.context.i32_type()).into(), ty)
            }
            Ty::FloatType(_) => self.cast(Op::BitCast, integer(self.context.i64_type()).into(), ty),
            _ => VectorType::const_vector(&vec![
                self.constant(scalar_of(ty), bits);
                ty.into_vector_type().get_size() as usize
            ])
            .into(),
        }
    }

    pub fn constant_like(&self, model: Val<'c>, bits: i64) -> Val<'c> {
        self.constant(model.get_type(), bits as u64)
    }

    pub fn long(&self, value: i64) -> Val<'c> {
        self.constant(self.long_ty(), value as u64)
    }

    pub fn vector(&self, scalar: Ty<'c>, lanes: impl Iterator<Item = i64>) -> Val<'c> {
        VectorType::const_vector(&lanes.map(|lane| self.constant(scalar, lane as u64)).collect::<Vec<_>>()).into()
    }

    /// A read-only global that holds `bytes`.
    pub fn bytes(&self, bytes: &[u8], alignment: u32) -> Val<'c> {
        let contents = self.context.const_string(bytes, true);
        let global = self.module.add_global(contents.get_type(), None, "constant");
        global.set_initializer(&contents);
        global.set_constant(true);
        global.set_linkage(Linkage::Private);
        global.set_unnamed_addr(true);
        global.set_alignment(alignment);
        global.as_pointer_value().into()
    }

    pub fn op(&self, op: Op, left: Val<'c>, right: Val<'c>) -> Val<'c> {
        built(self.builder.build_binop(op, left, right, ""))
    }

    pub fn not(&self, value: Val<'c>) -> Val<'c> {
        self.op(Op::Xor, value, self.constant_like(value, -1))
    }

    pub fn negate(&self, value: Val<'c>) -> Val<'c> {
        match value {
            Val::FloatValue(real) => built(self.builder.build_float_neg(real, "")).into(),
            Val::VectorValue(reals) if is_real(value) => built(self.builder.build_float_neg(reals, "")).into(),
            _ => self.op(Op::Sub, self.constant_like(value, 0), value),
        }
    }

    pub fn cast(&self, op: Op, value: Val<'c>, to: Ty<'c>) -> Val<'c> {
        built(self.builder.build_cast(op, value, to, ""))
    }

    /// The bits of reals, as integers of the same width.
    pub fn as_integers(&self, reals: Val<'c>) -> Val<'c> {
        let is_single = scalar_of(reals.get_type()) == self.ty(Element::Float);
        self.cast(Op::BitCast, reals, self.ty_like(if is_single { Element::Int } else { Element::Long }, reals))
    }

    /// Between integers of any widths.
    pub fn resize(&self, value: Val<'c>, to: Ty<'c>, signed: bool) -> Val<'c> {
        let bits = |ty: Ty<'c>| scalar_of(ty).into_int_type().get_bit_width();
        let op = if bits(to) < bits(value.get_type()) {
            Op::Trunc
        } else if signed {
            Op::SExt
        } else {
            Op::ZExt
        };
        self.cast(op, value, to)
    }

    pub fn compare(&self, predicate: IntPredicate, left: Val<'c>, right: Val<'c>) -> Val<'c> {
        match (left, right) {
            (Val::VectorValue(left), Val::VectorValue(right)) => {
                built(self.builder.build_int_compare(predicate, left, right, "")).into()
            }
            _ => built(self.builder.build_int_compare(predicate, left.into_int_value(), right.into_int_value(), ""))
                .into(),
        }
    }

    pub fn compare_reals(&self, predicate: FloatPredicate, left: Val<'c>, right: Val<'c>) -> Val<'c> {
        match (left, right) {
            (Val::VectorValue(left), Val::VectorValue(right)) => {
                built(self.builder.build_float_compare(predicate, left, right, "")).into()
            }
            _ => built(self.builder.build_float_compare(
                predicate,
                left.into_float_value(),
                right.into_float_value(),
                "",
            ))
            .into(),
        }
    }

    pub fn select(&self, condition: Val<'c>, yes: Val<'c>, no: Val<'c>) -> Val<'c> {
        match condition {
            Val::VectorValue(conditions) => built(self.builder.build_select(conditions, yes, no, "")),
            _ => built(self.builder.build_select(condition.into_int_value(), yes, no, "")),
        }
    }

    pub fn splat(&self, scalar: Val<'c>, lanes: u32) -> Val<'c> {
        let empty = widen(scalar.get_type(), Some(1)).into_vector_type().get_poison();
        let single =
            built(self.builder.build_insert_element(empty, scalar, self.context.i32_type().const_zero(), "")).into();
        self.shuffle(single, single, (0..lanes).map(|_| 0))
    }

    pub fn vector_of(&self, lanes: &[Val<'c>]) -> Val<'c> {
        let empty = widen(lanes[0].get_type(), Some(lanes.len() as u32)).into_vector_type().get_poison();
        let insert = |vector, (&own, lane)| {
            built(self.builder.build_insert_element(vector, own, self.long(lane).into_int_value(), ""))
        };
        lanes.iter().zip(0..).fold(empty, insert).into()
    }

    /// The lanes of `first` are numbered before those of `second`.
    pub fn shuffle(&self, first: Val<'c>, second: Val<'c>, lanes: impl Iterator<Item = u32>) -> Val<'c> {
        let order = self.vector(self.ty(Element::Int), lanes.map(i64::from)).into_vector_value();
        built(self.builder.build_shuffle_vector(first.into_vector_value(), second.into_vector_value(), order, ""))
            .into()
    }

    pub fn lane(&self, vector: Val<'c>, lane: Val<'c>) -> Val<'c> {
        built(self.builder.build_extract_element(vector.into_vector_value(), lane.into_int_value(), ""))
    }

    /// Whether a condition holds in some lane.
    pub fn any(&self, condition: Val<'c>) -> Val<'c> {
        match condition {
            Val::VectorValue(_) => self.intrinsic("llvm.vector.reduce.or", &[condition.get_type()], &[condition]),
            _ => condition,
        }
    }

    pub fn call(&self, function: FunctionValue<'c>, arguments: &[Val<'c>]) -> CallSiteValue<'c> {
        built(self.builder.build_call(
            function,
            &arguments.iter().map(|&argument| argument.into()).collect::<Vec<_>>(),
            "",
        ))
    }

    pub fn call_intrinsic(&self, name: &str, overloads: &[Ty<'c>], arguments: &[Val<'c>]) -> CallSiteValue<'c> {
        let function = Intrinsic::find(name).and_then(|intrinsic| intrinsic.get_declaration(&self.module, overloads));
        self.call(function.unwrap_or_else(|| panic!("LLVM has no {name}")), arguments)
    }

    pub fn intrinsic(&self, name: &str, overloads: &[Ty<'c>], arguments: &[Val<'c>]) -> Val<'c> {
        self.call_intrinsic(name, overloads, arguments).try_as_basic_value().unwrap_basic()
    }

    /// An intrinsic whose result has the type of its first argument.
    pub fn apply(&self, name: &str, arguments: &[Val<'c>]) -> Val<'c> {
        self.intrinsic(name, &[arguments[0].get_type()], arguments)
    }

    pub fn function_ty(
        &self,
        result: Option<Ty<'c>>,
        parameters: impl IntoIterator<Item = Ty<'c>>,
    ) -> FunctionType<'c> {
        let parameters: Vec<_> = parameters.into_iter().map(Into::into).collect();
        result.map_or_else(
            || self.context.void_type().fn_type(&parameters, false),
            |result| result.fn_type(&parameters, false),
        )
    }

    pub fn attribute(&self, name: &str, value: u64) -> Attribute {
        self.context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), value)
    }

    pub fn mark(&self, function: FunctionValue<'c>, place: AttributeLoc, name: &str) {
        function.add_attribute(place, self.attribute(name, 0));
    }

    pub fn has_mark(&self, function: FunctionValue<'c>, name: &str) -> bool {
        function.get_enum_attribute(AttributeLoc::Function, Attribute::get_named_enum_kind_id(name)).is_some()
    }

    /// The functions that have a body.
    pub fn definitions(&self) -> impl Iterator<Item = FunctionValue<'c>> {
        self.module.get_functions().filter(|function| function.get_first_basic_block().is_some())
    }

    /// The address `index` cells on from `pointer`. A vector of indices gives a vector of addresses.
    pub fn offset(&self, cell: Ty<'c>, pointer: Val<'c>, index: Val<'c>) -> Val<'c> {
        let (builder, mut indices) = (self.builder.as_mut_ptr(), [index.as_value_ref()]);
        // SAFETY: one integer index into a sized type is a valid `getelementptr`, and its result is a basic value.
        // inkwell has no safe form that takes a vector.
        unsafe {
            Val::new(raw::LLVMBuildGEP2(
                builder,
                cell.as_type_ref(),
                pointer.as_value_ref(),
                indices.as_mut_ptr(),
                1,
                c"".as_ptr(),
            ))
        }
    }

    pub fn load(&self, ty: Ty<'c>, pointer: Val<'c>) -> Val<'c> {
        built(self.builder.build_load(ty, pointer.into_pointer_value(), ""))
    }

    pub fn store(&self, pointer: Val<'c>, value: Val<'c>) {
        built(self.builder.build_store(pointer.into_pointer_value(), value));
    }

    pub fn load_aligned(&self, ty: Ty<'c>, pointer: Val<'c>, alignment: u32) -> Val<'c> {
        let value = self.load(ty, pointer);
        value
            .as_instruction_value()
            .and_then(|load| load.set_alignment(alignment).ok())
            .expect("a load has an alignment");
        value
    }

    pub fn store_aligned(&self, pointer: Val<'c>, value: Val<'c>, alignment: u32) {
        let store = built(self.builder.build_store(pointer.into_pointer_value(), value));
        store.set_alignment(alignment).expect("a store has an alignment");
    }

    pub fn load_volatile(&self, ty: Ty<'c>, pointer: Val<'c>) -> Val<'c> {
        let value = self.load(ty, pointer);
        value.as_instruction_value().and_then(|load| load.set_volatile(true).ok()).expect("a load can be volatile");
        value
    }

    /// The same integer, in a scalar register and with its origin hidden from LLVM.
    pub fn opaque(&self, value: Val<'c>) -> Val<'c> {
        let ty = value.get_type().fn_type(&[value.get_type().into()], false);
        let nothing = self.context.create_inline_asm(ty, String::new(), "=r,0".into(), false, false, None, false);
        let call = built(self.builder.build_indirect_call(ty, nothing, &[value.into()], ""));
        // A value of 0 is `memory(none)`.
        for name in ["memory", "nounwind", "willreturn"] {
            call.add_attribute(AttributeLoc::Function, self.attribute(name, 0));
        }
        call.try_as_basic_value().unwrap_basic()
    }

    /// No code, but the code generator moves no load or store across it.
    pub fn scheduling_barrier(&self) {
        let ty = self.function_ty(None, []);
        let nothing = self.context.create_inline_asm(ty, String::new(), String::new(), true, false, None, false);
        built(self.builder.build_indirect_call(ty, nothing, &[], ""));
    }

    /// A store that does not bring its cache lines into the cache.
    pub fn store_non_temporal(&self, pointer: Val<'c>, value: Val<'c>, alignment: u32) {
        self.store_aligned(pointer, value, alignment);
        let store = self.here().get_last_instruction().expect("it was just built");
        let one = self.context.metadata_node(&[self.context.i32_type().const_int(1, false).into()]);
        store.set_metadata(one, self.context.get_kind_id("nontemporal")).expect("it is a node");
        // Keeps LLVM from merging it with a plain store in another branch, which would drop the metadata.
        self.call_intrinsic("llvm.sideeffect", &[], &[]);
    }

    /// Orders non-temporal stores before all later stores.
    pub fn fence_stores(&self) {
        if cfg!(target_arch = "x86_64") {
            self.call_intrinsic("llvm.x86.sse.sfence", &[], &[]);
        }
    }

    /// Room on the stack for `count` values, reserved once on entry to the function.
    pub fn reserve(&self, ty: Ty<'c>, count: u32, alignment: u32) -> Val<'c> {
        let builder = self.context.create_builder();
        let entry = self.function().get_first_basic_block().expect("the function has a block");
        match entry.get_first_instruction() {
            Some(first) => builder.position_before(&first),
            None => builder.position_at_end(entry),
        }
        let slot = built(builder.build_alloca(if count == 1 { ty } else { ty.array_type(count).into() }, ""));
        let instruction = slot.as_instruction().expect("an alloca is an instruction");
        if instruction.get_alignment().is_ok_and(|natural| natural < alignment) {
            instruction.set_alignment(alignment).expect("an alloca has an alignment");
        }
        slot.into()
    }

    /// A variable on the stack that holds `value`.
    pub fn slot(&self, value: Val<'c>) -> Val<'c> {
        let slot = self.reserve(value.get_type(), 1, 1);
        self.store(slot, value);
        slot
    }

    /// An array on the stack with each value in a word of 8 bytes.
    pub fn words(&self, values: &[Val<'c>]) -> Val<'c> {
        let words = self.reserve(self.long_ty(), values.len().max(1) as u32, 8);
        values.iter().zip(0..).for_each(|(&value, position)| self.store(self.word(words, position), value));
        words
    }

    pub fn word(&self, words: Val<'c>, position: usize) -> Val<'c> {
        self.offset(self.long_ty(), words, self.long(position as i64))
    }

    pub fn here(&self) -> BasicBlock<'c> {
        self.builder.get_insert_block().expect("the builder is positioned")
    }

    pub fn function(&self) -> FunctionValue<'c> {
        self.here().get_parent().expect("a block is in a function")
    }

    pub fn block(&self, name: &str) -> BasicBlock<'c> {
        self.context.append_basic_block(self.function(), name)
    }

    pub fn enter(&self, block: BasicBlock<'c>) {
        self.builder.position_at_end(block);
    }

    pub fn jump(&self, to: BasicBlock<'c>) {
        built(self.builder.build_unconditional_branch(to));
    }

    /// Ends the current block in `next`, and goes on there.
    pub fn fall_into(&self, next: BasicBlock<'c>) {
        self.jump(next);
        self.enter(next);
    }

    pub fn branch(&self, condition: Val<'c>, yes: BasicBlock<'c>, no: BasicBlock<'c>) {
        built(self.builder.build_conditional_branch(condition.into_int_value(), yes, no));
    }

    pub fn switch(&self, value: Val<'c>, cases: &[(u64, BasicBlock<'c>)], otherwise: BasicBlock<'c>) {
        let case = |&(bits, block): &(u64, _)| (self.constant(value.get_type(), bits).into_int_value(), block);
        built(self.builder.build_switch(value.into_int_value(), otherwise, &Vec::from_iter(cases.iter().map(case))));
    }

    /// Goes on in a new block if `condition` holds, and otherwise to `no`.
    pub fn proceed_if(&self, condition: Val<'c>, no: BasicBlock<'c>) {
        let yes = self.block("");
        self.branch(condition, yes, no);
        self.enter(yes);
    }

    pub fn unlikely(&self, condition: Val<'c>) -> Val<'c> {
        self.apply("llvm.expect", &[condition, self.constant_like(condition, 0)])
    }

    pub fn finish(&self, result: Option<Val<'c>>) {
        built(self.builder.build_return(result.as_ref().map(|result| result as &dyn BasicValue)));
    }

    pub fn unreachable(&self) {
        built(self.builder.build_unreachable());
    }

    pub fn merge(&self, incoming: &[(Val<'c>, BasicBlock<'c>)]) -> Val<'c> {
        let phi = built(self.builder.build_phi(incoming[0].0.get_type(), ""));
        incoming.iter().for_each(|(value, block)| phi.add_incoming(&[(value, *block)]));
        phi.as_basic_value()
    }

    /// Replaces each instruction of the module for which `replacement` builds a value, in front of it.
    pub fn rewrite(&self, mut replacement: impl FnMut(InstructionValue<'c>) -> Option<Val<'c>>) {
        let blocks = self.module.get_functions().flat_map(|function| function.get_basic_blocks());
        for old in blocks.flat_map(|block| block.get_instructions()).collect::<Vec<_>>() {
            self.builder.position_before(&old);
            if let Some(new) = replacement(old) {
                // SAFETY: both values are alive and of this context. inkwell's form takes no constant.
                unsafe { raw::LLVMReplaceAllUsesWith(old.as_value_ref(), new.as_value_ref()) };
                old.erase_from_basic_block();
            }
        }
    }

    /// Keeps LLVM from unrolling or vectorising the loop that the current block has just closed, which would only
    /// cost compile time.
    pub fn disable_loop_transforms(&self) {
        let hint = |name| self.context.metadata_node(&[self.context.metadata_string(name).into()]);
        let done = [
            self.context.metadata_string("llvm.loop.isvectorized").into(),
            self.context.i32_type().const_int(1, false).into(),
        ];
        let hints = [hint("llvm.loop.unroll.disable"), self.context.metadata_node(&done)];
        let back_edge = self.here().get_terminator().expect("the loop is closed");
        // SAFETY: all values are of this context. A loop's node names itself first, which takes a temporary node.
        unsafe {
            use inkwell::llvm_sys::debuginfo::{LLVMMetadataReplaceAllUsesWith, LLVMTemporaryMDNode};
            let context = self.context.raw();
            let itself = LLVMTemporaryMDNode(context, std::ptr::null_mut(), 0);
            let [first, second] = hints.map(|hint| raw::LLVMValueAsMetadata(hint.as_value_ref()));
            let node = raw::LLVMMDNodeInContext2(context, [itself, first, second].as_mut_ptr(), 3);
            let tracked = raw::LLVMMetadataAsValue(context, node);
            LLVMMetadataReplaceAllUsesWith(itself, node);
            raw::LLVMSetMetadata(back_edge.as_value_ref(), self.context.get_kind_id("llvm.loop"), tracked);
        }
    }
}
