//! Histograms in vector nests. Lanes may conflict on a cell, so their updates are serialised, lane by lane.

use inkwell::IntPredicate as Int;

use super::memory::Address;
use super::*;
use crate::apt::visit::Uses;
use crate::backend::llvm::ir::{Op, widen};

/// A value that can be read one lane at a time.
#[derive(Clone, Copy)]
enum Spilled<'c> {
    Even(Val<'c>, i64),
    Stack(Val<'c>, Element),
    /// Lanes of `Int`, two to a word, so that one move out of the register fetches both.
    Pairs(Val<'c>),
}

/// How many lanes of a `Combine` are written out, where all are active.
const UNROLLED_TURNS: u32 = 32;

impl<'c, P: Platform<'c>> Emitter<'_, 'c, P> {
    fn spill(&self, value: Value<'c>, ty: Element) -> Spilled<'c> {
        match value {
            Value::Varying(lanes) if ty == Element::Bool => {
                Spilled::Stack(self.ir.slot(self.ir.convert(lanes, ty, Element::UInt8)), ty)
            }
            Value::Varying(lanes) => Spilled::Stack(self.ir.slot(lanes), ty),
            Value::Affine(first, stride) => Spilled::Even(first, stride),
            Value::Uniform(scalar) => Spilled::Even(scalar, 0),
        }
    }

    fn in_lane(&self, spilled: Spilled<'c>, lane: Val<'c>) -> Val<'c> {
        let ir = self.ir;
        match spilled {
            Spilled::Even(scalar, 0) => scalar,
            Spilled::Even(first, stride) => {
                ir.op(Op::Add, first, ir.resize(ir.op(Op::Mul, lane, ir.long(stride)), first.get_type(), true))
            }
            // Volatile, or LLVM would take the lanes out of the register, which is slower than loading them.
            Spilled::Stack(slot, ty) => {
                let cell = ir.load_volatile(ir.cell_ty(ty), ir.offset(ir.cell_ty(ty), slot, lane));
                if ty == Element::Bool { ir.convert(cell, Element::UInt8, ty) } else { cell }
            }
            Spilled::Pairs(words) => {
                let word = ir.lane(words, ir.op(Op::LShr, lane, ir.long(1)));
                let shift = ir.op(Op::Mul, ir.op(Op::And, lane, ir.long(1)), ir.long(32));
                let half = ir.resize(ir.op(Op::LShr, word, shift), ir.ty(Element::Int), true);
                // Otherwise LLVM unpacks and scales some lanes with vector shifts, which is 5 times slower on Zen 4.
                ir.opaque(ir.resize(half, ir.long_ty(), true))
            }
        }
    }

    /// With all lanes active, `together` of them are written out in each round of the loop.
    fn each_active_lane(&mut self, together: u32, emit: impl Fn(&mut Self, Val<'c>)) {
        let ir = self.ir;
        let Some(mask) = self.mask() else {
            let (lanes, together) = (i64::from(self.lane_count()), i64::from(together.min(self.lane_count())));
            return self.count([ir.long(0), ir.long(lanes / together)], |emitter, round| {
                let first = ir.op(Op::Mul, round, ir.long(together));
                (0..together).for_each(|lane| emit(emitter, ir.op(Op::Add, first, ir.long(lane))));
            });
        };
        let (waiting, head, after) = (ir.slot(self.bits(mask)), ir.block("lanes"), ir.block(""));
        ir.fall_into(head);
        let bits = ir.load(ir.long_ty(), waiting);
        ir.proceed_if(ir.compare(Int::NE, bits, ir.long(0)), after);
        emit(self, self.lowest_bit(bits));
        ir.store(waiting, ir.op(Op::And, bits, ir.op(Op::Sub, bits, ir.long(1))));
        ir.jump(head);
        ir.enter(after);
    }

    pub(super) fn combine_in_turn(&mut self, array: DataId, op: BinaryOp, value: &Expr, address: Address<'c>) {
        let (ir, ty, values) = (self.ir, value.ty, self.expr(value));
        let (first, offsets) = self.offsets(address);
        let offsets = if offsets.get_type() != ir.ty_like(Element::Int, offsets) {
            self.spill(Value::Varying(offsets), Element::Long)
        } else if self.mask().is_none() && self.lane_count() <= UNROLLED_TURNS {
            Spilled::Pairs(ir.cast(Op::BitCast, offsets, widen(ir.long_ty(), Some(self.lane_count() / 2))))
        } else {
            self.spill(Value::Varying(offsets), Element::Int)
        };
        let values = self.spill(values, ty);
        let cell_ty = ir.cell_ty(self.program.data[array].element);
        self.each_active_lane(UNROLLED_TURNS, |emitter, lane| {
            let cell = Address::Strided(ir.offset(cell_ty, first, emitter.in_lane(offsets, lane)), 0);
            let (old, own) = (emitter.load_at(cell, ty).first(), emitter.in_lane(values, lane));
            emitter.store_at(cell, ty, Value::Uniform(ir.binary(op, ty, old, own)));
        });
    }

    /// Runs a whole loop lane after lane if it only combines into rows that the lanes choose, as when points are
    /// added to their clusters. That finds each row once, where serialising each `Combine` would find each cell.
    pub(super) fn loop_in_turn(&mut self, stmt: &Stmt) -> bool {
        let is_irregular = |data| match self.frame.variables.get(&data) {
            Some(Variable::Fixed(value)) => value.stride().is_none(),
            Some(Variable::Slot { ty, .. }) => ty.is_vector_type(),
            Some(Variable::Array { .. }) => true,
            None => false,
        };
        let chooses = |stmt: &Stmt| {
            stmt.as_combine().is_some_and(|own| own.places[0].subscripts.iter().any(|at| at.reads(&is_irregular)))
        };
        if self.frame.lanes.is_none() || !stmt.any(&chooses) || stmt.jumps_out() {
            return false;
        }
        let (uses, data) = (Uses::of_stmt(stmt), &self.program.data);
        let (arrays, scalars): (Vec<DataId>, Vec<_>) = uses.all.iter().partition(|&&used| data[used].is_array());
        if arrays.iter().any(|&array| self.array(array).per_lane)
            || scalars.iter().any(|scalar| uses.written.contains(scalar))
        {
            return false;
        }
        let spill = |scalar: DataId| {
            let value = self.load(&scalar.into());
            (scalar, self.spill(value, data[scalar].element), self.frame.variables[&scalar].clone())
        };
        let spilled: Vec<_> = scalars.into_iter().map(spill).collect();
        self.each_active_lane(1, |emitter, lane| {
            spilled
                .iter()
                .for_each(|&(scalar, value, _)| emitter.bind(scalar, Value::Uniform(emitter.in_lane(value, lane))));
            let lanes = emitter.frame.lanes.take();
            emitter.stmt(stmt);
            emitter.frame.lanes = lanes;
        });
        self.frame.variables.extend(spilled.into_iter().map(|(scalar, _, variable)| (scalar, variable)));
        true
    }
}
