//! An exact remainder of reals. NVPTX computes `frem` as `x - trunc(x / y) * y`, which rounds twice.

use inkwell::FloatPredicate as Real;
use inkwell::module::Linkage;
use inkwell::values::FunctionValue;

use crate::apt::Element;
use crate::backend::llvm::ir::{Ir, Op, Val, operand};

pub fn make_exact(ir: &Ir) {
    let mut routine = None;
    ir.rewrite(|inexact| {
        let operands = (inexact.get_opcode() == Op::FRem).then(|| [0, 1].map(|position| operand(inexact, position)))?;
        let routine = *routine.get_or_insert_with(|| define(ir));
        ir.builder.position_before(&inexact);
        // A `Double` holds each `Float`, and the remainder of two is again one.
        let wide = ir.call(routine, &operands.map(|operand| ir.cast(Op::FPExt, operand, ir.ty(Element::Double))));
        Some(ir.cast(Op::FPTrunc, wide.try_as_basic_value().unwrap_basic(), operands[0].get_type()))
    });
}

/// Long division in base two. Each step subtracts a number that is more than half of the rest, which is exact.
fn define<'c>(ir: &Ir<'c>) -> FunctionValue<'c> {
    let double = ir.ty(Element::Double);
    let function =
        ir.module.add_function("remainder", ir.function_ty(Some(double), [double; 2]), Some(Linkage::Internal));
    ir.enter(ir.context.append_basic_block(function, "entry"));
    let real = |value: f64| ir.constant(double, value.to_bits());
    let &[x, y] = &function.get_params()[..] else { unreachable!("it has two parameters") };
    let [dividend, divisor] = [x, y].map(|value| ir.apply("llvm.fabs", &[value]));
    let finish_if = |condition: Val<'c>, result: Val<'c>| {
        let otherwise = ir.block("");
        ir.proceed_if(condition, otherwise);
        ir.finish(Some(result));
        ir.enter(otherwise);
    };
    finish_if(ir.compare_reals(Real::UEQ, dividend, real(f64::INFINITY)), real(f64::NAN));
    finish_if(ir.compare_reals(Real::UEQ, divisor, real(0.0)), real(f64::NAN));
    finish_if(ir.compare_reals(Real::OLT, dividend, divisor), x);

    let (rest, multiple) = (ir.slot(dividend), ir.slot(divisor));
    let [raise, lower] = ["raise", "lower"].map(|name| ir.block(name));
    ir.fall_into(raise);
    let doubled = ir.op(Op::FMul, ir.load(double, multiple), real(2.0));
    ir.proceed_if(ir.compare_reals(Real::OLE, doubled, dividend), lower);
    ir.store(multiple, doubled);
    ir.jump(raise);

    ir.enter(lower);
    let (left, step) = (ir.load(double, rest), ir.load(double, multiple));
    finish_if(ir.compare_reals(Real::OLT, left, divisor), ir.apply("llvm.copysign", &[left, x]));
    ir.store(rest, ir.select(ir.compare_reals(Real::OGE, left, step), ir.op(Op::FSub, left, step), left));
    ir.store(multiple, ir.op(Op::FMul, step, real(0.5)));
    ir.jump(lower);
    function
}
