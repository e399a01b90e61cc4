//! Lets the elementary functions of [`crate::maths`] write themselves out as instructions.

use inkwell::IntPredicate;
use inkwell::attributes::AttributeLoc;
use inkwell::module::Linkage;

use super::*;
use crate::backend::llvm::ir::{Op, is_real, lanes_of, widen};
use crate::maths::{self, Arithmetic, Kind, Op1, Op2};

/// Each takes a hundred instructions or more, so the further ones in a function are calls, which give the same bits.
const MOST_INLINED: usize = 24;

impl<'c, P: Platform<'c>> Emitter<'_, 'c, P> {
    pub(super) fn maths(&mut self, function: maths::Function, operands: &[Expr]) -> Value<'c> {
        let (ir, ty) = (self.ir, operands[0].ty);
        let values: Vec<_> = operands.iter().map(|operand| self.expr(operand)).collect();
        let lanes = values.iter().any(|value| value.stride().is_none()).then(|| self.lane_count());
        let argument = |&value: &Value<'c>| if lanes.is_some() { self.spread(value) } else { value.first() };
        let (arguments, mask): (Vec<_>, _) = (values.iter().map(argument).collect(), lanes.and(self.mask()));
        let result = if function.is_cheap() || self.frame.inlined_maths < MOST_INLINED {
            self.frame.inlined_maths += usize::from(!function.is_cheap());
            maths::apply(&Instructions { ir, lanes, mask }, function, value::maths_kind(ty), &arguments)
        } else {
            // What an inactive lane holds must not force a slow path.
            let one = ir.constant(arguments[0].get_type(), value::from_real(ty, 1.0));
            let tame = |&argument: &Val<'c>| mask.map_or(argument, |mask| ir.select(mask, argument, one));
            let routine = self.maths_routine(function, ty, lanes, arguments.len());
            ir.call(routine, &arguments.iter().map(tame).collect::<Vec<_>>()).try_as_basic_value().unwrap_basic()
        };
        if lanes.is_some() { Value::Varying(result) } else { Value::Uniform(result) }
    }

    fn maths_routine(
        &mut self,
        function: maths::Function,
        ty: Element,
        lanes: Option<u32>,
        arity: usize,
    ) -> FunctionValue<'c> {
        let (ir, name) = (self.ir, format!("maths${function:?}${ty}${}", lanes.unwrap_or(0)));
        ir.module.get_function(&name).unwrap_or_else(|| {
            let real = widen(ir.ty(ty), lanes);
            let routine =
                ir.module.add_function(&name, ir.function_ty(Some(real), vec![real; arity]), Some(Linkage::Internal));
            // `memory` with a value of 0 is `memory(none)`, which allows reading constant tables.
            for attribute in ["noinline", "memory", "nounwind", "willreturn"] {
                ir.mark(routine, AttributeLoc::Function, attribute);
            }
            self.define(routine, &Vec::new(), |_| {
                let arithmetic = Instructions { ir, lanes, mask: None };
                ir.finish(Some(maths::apply(&arithmetic, function, value::maths_kind(ty), &routine.get_params())));
            });
            routine
        })
    }
}

struct Instructions<'e, 'c> {
    ir: &'e Ir<'c>,
    lanes: Option<u32>,
    /// The lanes whose results matter, so that the others cannot force a slow path.
    mask: Option<Val<'c>>,
}

impl<'c> Arithmetic for Instructions<'_, 'c> {
    type Value = Val<'c>;

    fn constant(&self, kind: Kind, bits: u64) -> Val<'c> {
        self.ir.constant(widen(self.ir.ty(kind.element()), self.lanes), bits)
    }

    fn unary(&self, op: Op1, a: Val<'c>) -> Val<'c> {
        match op {
            Op1::Neg => self.ir.negate(a),
            Op1::Not => self.ir.not(a),
            Op1::Abs => self.ir.apply("llvm.fabs", &[a]),
            Op1::Trunc => self.ir.apply("llvm.trunc", &[a]),
            Op1::Sqrt => self.ir.apply("llvm.sqrt", &[a]),
        }
    }

    fn binary(&self, op: Op2, a: Val<'c>, b: Val<'c>) -> Val<'c> {
        match op {
            Op2::Shl => self.ir.op(Op::Shl, a, b),
            Op2::Shr => self.ir.op(Op::LShr, a, b),
            Op2::Sar => self.ir.op(Op::AShr, a, b),
            Op2::LtUnsigned => self.ir.compare(IntPredicate::ULT, a, b),
            // Only real or signed matters to the others, not the width.
            _ => self.ir.binary(op.in_language(), if is_real(a) { Element::Double } else { Element::Long }, a, b),
        }
    }

    fn fma(&self, a: Val<'c>, b: Val<'c>, c: Val<'c>) -> Val<'c> {
        self.ir.apply("llvm.fma", &[a, b, c])
    }

    fn select(&self, condition: Val<'c>, yes: Val<'c>, no: Val<'c>) -> Val<'c> {
        self.ir.select(condition, yes, no)
    }

    fn convert(&self, a: Val<'c>, to: Kind) -> Val<'c> {
        self.ir.convert(a, if is_real(a) { Element::Double } else { Element::Long }, to.element())
    }

    fn reinterpret(&self, a: Val<'c>, to: Kind) -> Val<'c> {
        self.ir.cast(Op::BitCast, a, self.ir.ty_like(to.element(), a))
    }

    fn lookup(&self, table: &'static [u64], index: Val<'c>) -> Val<'c> {
        let ir = self.ir;
        let table = ir.bytes(&table.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>(), 8);
        let addresses = ir.offset(ir.long_ty(), table, index);
        match lanes_of(index.get_type()) {
            None => ir.load(ir.long_ty(), addresses),
            Some(_) => ir.gather(index.get_type(), addresses, None, 8),
        }
    }

    fn rarely(&self, condition: Val<'c>, usual: Val<'c>, slow: &dyn Fn() -> Val<'c>) -> Val<'c> {
        let ir = self.ir;
        let needed = ir.any(self.mask.map_or(condition, |mask| ir.op(Op::And, mask, condition)));
        let (before, after) = (ir.here(), ir.block(""));
        ir.proceed_if(ir.unlikely(needed), after);
        let chosen = ir.select(condition, slow(), usual);
        let slow_end = ir.here();
        ir.fall_into(after);
        ir.merge(&[(usual, before), (chosen, slow_end)])
    }
}
