//! One function for a run of consecutive arms.

use aptc_sleptsov::MOST_TOKENS;
use aptc_sleptsov::cpu::native::{Action, Block, Operand};
use inkwell::IntPredicate as Int;
use inkwell::attributes::AttributeLoc;
use inkwell::basic_block::BasicBlock;
use rustc_hash::FxHashMap;

use crate::apt::Element;
use crate::backend::llvm::ir::{Ir, Op, Val};

struct Piece<'i, 'c> {
    ir: &'i Ir<'c>,
    marking: Val<'c>,
    /// Where the caller keeps the steps that may still be made, and the variable that holds them meanwhile.
    allowed: Val<'c>,
    left: Val<'c>,
    arms: FxHashMap<u32, BasicBlock<'c>>,
    exits: FxHashMap<u32, BasicBlock<'c>>,
}

pub fn emit(ir: &Ir, name: &str, blocks: &[Block]) {
    let number = ir.ty(Element::Int);
    let ty = ir.function_ty(Some(number), [number, ir.pointer_ty(), ir.pointer_ty()]);
    let function = ir.module.add_function(name, ty, None);
    ir.mark(function, AttributeLoc::Function, "nounwind");
    ir.mark(function, AttributeLoc::Param(1), "noalias");
    ir.enter(ir.context.append_basic_block(function, ""));
    let [entry, marking, allowed] = [0, 1, 2].map(|position| function.get_params()[position]);
    let left = ir.slot(ir.load(ir.long_ty(), allowed));
    let arms: FxHashMap<_, _> = blocks.iter().map(|block| (block.number, ir.block(""))).collect();
    let entries = blocks.iter().filter(|block| block.steps_needed.is_some());
    let case = |block: &Block| (block.number.into(), arms[&block.number]);
    let no_entry = ir.block("");
    let cases: Vec<_> = entries.map(case).collect();
    ir.switch(entry, &cases, no_entry);
    ir.enter(no_entry);
    ir.finish(Some(entry));
    let mut piece = Piece { ir, marking, allowed, left, arms, exits: FxHashMap::default() };
    blocks.iter().for_each(|block| piece.arm(block));
}

impl<'c> Piece<'_, 'c> {
    /// A block that returns `arm`.
    fn exit(&mut self, arm: u32) -> BasicBlock<'c> {
        let ir = self.ir;
        *self.exits.entry(arm).or_insert_with(|| {
            let (resumed, exit) = (ir.here(), ir.block(""));
            ir.enter(exit);
            ir.store(self.allowed, ir.load(ir.long_ty(), self.left));
            ir.finish(Some(ir.constant(ir.ty(Element::Int), arm.into())));
            ir.enter(resumed);
            exit
        })
    }

    fn way_to(&mut self, arm: u32) -> BasicBlock<'c> {
        self.arms.get(&arm).copied().unwrap_or_else(|| self.exit(arm))
    }

    fn leave_if(&mut self, condition: Val<'c>, arm: u32) {
        let (exit, onward) = (self.exit(arm), self.ir.block(""));
        self.ir.branch(self.ir.unlikely(condition), exit, onward);
        self.ir.enter(onward);
    }

    fn address(&self, operand: &Operand) -> Val<'c> {
        self.ir.word(self.marking, operand.place as usize)
    }

    fn tokens(&self, operand: &Operand) -> Val<'c> {
        self.ir.load(self.ir.long_ty(), self.address(operand))
    }

    fn arm(&mut self, &Block { number, action, next, steps_needed }: &Block) {
        let ir = self.ir;
        ir.enter(self.arms[&number]);
        if let Some(steps) = steps_needed {
            self.leave_if(ir.compare(Int::ULT, ir.load(ir.long_ty(), self.left), ir.long(steps as i64)), number);
        }
        for test in action.tests {
            let passes = match test.amount {
                ..0 => ir.compare(Int::EQ, self.tokens(test), ir.long(0)),
                weight => ir.compare(Int::UGE, self.tokens(test), ir.long(weight)),
            };
            ir.proceed_if(passes, self.way_to(number + 1));
        }
        let Some(next) = next else { return ir.jump(self.exit(number)) };
        self.fire(action, number);
        ir.store(self.left, ir.op(Op::Sub, ir.load(ir.long_ty(), self.left), ir.long(1)));
        ir.jump(self.way_to(next));
    }

    fn copies(&self, action: Action) -> Val<'c> {
        let ir = self.ir;
        let inputs = action.tests.iter().filter(|test| test.amount > 0 && action.most_copies > 1);
        let quotients = inputs.map(|test| ir.op(Op::UDiv, self.tokens(test), ir.long(test.amount)));
        quotients
            .reduce(|one, other| ir.apply("llvm.umin", &[one, other]))
            .unwrap_or(ir.long(action.most_copies as i64))
    }

    fn fire(&mut self, action: Action, number: u32) {
        let (ir, copies) = (self.ir, self.copies(action));
        let greatest = action.changes.iter().map(|change| change.amount).max().unwrap_or(0);
        if greatest > 1 && action.most_copies > MOST_TOKENS / greatest as u64 {
            self.leave_if(ir.compare(Int::UGT, copies, ir.long(MOST_TOKENS as i64 / greatest)), number);
        }
        let sum =
            |change: &Operand| ir.op(Op::Add, self.tokens(change), ir.op(Op::Mul, copies, ir.long(change.amount)));
        let sums: Vec<_> = action.changes.iter().map(|change| (change, sum(change))).collect();
        // Two numbers below 2^63 add up without a carry, so the top bit tells of an overflow.
        let grown = sums.iter().filter(|(change, _)| change.amount > 0).map(|&(_, sum)| sum);
        if let Some(bits) = grown.reduce(|one, other| ir.op(Op::Or, one, other)) {
            self.leave_if(ir.compare(Int::SLT, bits, ir.long(0)), number);
        }
        sums.iter().for_each(|&(change, sum)| ir.store(self.address(change), sum));
    }
}
