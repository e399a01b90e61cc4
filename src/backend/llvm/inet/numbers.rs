//! Instructions in line: arithmetic. An operand or a result that is not in its port, a NaN and a fault are left to the
//! worker.

use aptc_inet::native::port::{self, Port, REAL_BIAS, TAG_BITS};
use aptc_inet::native::small::{self, F24, I24, U24};
use aptc_inet::native::{Class, MOST_TESTED, Register};
use aptc_inet::{Operator, Small};
use inkwell::{FloatPredicate as Real, IntPredicate as Int};

use super::flow::Emitter;
use super::state::Held;
use crate::apt::BinaryOp::{self, *};
use crate::apt::{Check, Element, UnaryOp};
use crate::backend::llvm::ir::{Op, Val};

/// Where the payload of a small number begins in its port.
const PAYLOAD_SHIFT: u64 = 37;

/// The port of a typed number whose bits are all 0.
fn zero(ty: Element) -> u64 {
    Port::new(port::WIDE, ty as u32, 0).0
}

/// The type and the value of a typed number.
fn typed(held: Held<'_>) -> Option<(Element, Val<'_>)> {
    let Class::Number(ty) = held.class? else { return None };
    Some((Element::ALL[usize::from(ty)], held.value?))
}

impl<'c> Emitter<'_, 'c> {
    pub fn constant(&self, port: Port) -> Held<'c> {
        let value = match Class::of(port) {
            Class::Small(_) | Class::Symbol(_) => Some(self.ir.long(Small(port.index()).payload().into())),
            Class::Number(_) => {
                port.bits_of(port.element()).map(|bits| self.ir.constant(self.ir.ty(port.element()), bits))
            }
            _ => None,
        };
        Held { port: self.ir.long(port.0 as i64), class: Some(Class::of(port)), value }
    }

    /// What the register is known to hold, or else a number of the class `expected`, which is guarded.
    pub fn number(&mut self, register: Register, expected: Class) -> Option<Held<'c>> {
        let (ir, held @ Held { port, .. }) = (self.ir, self.get(register));
        let (holds, value) = match expected {
            _ if held.class.is_some() => return held.value.map(|_| held),
            Class::Symbol(kind) => (self.is(port, Int::EQ, Port::small(Small::symbol(kind)).0), ir.long(kind.into())),
            Class::Small(kind) => {
                let head = self.with(port, Op::And, (1 << PAYLOAD_SHIFT) - 1);
                (self.is(head, Int::EQ, Port::small(Small::new(kind, 0)).0), self.with(port, Op::LShr, PAYLOAD_SHIFT))
            }
            Class::Number(ty) if ty == Element::Double as u8 => {
                let is_real = self.is(self.with(port, Op::And, TAG_BITS), Int::EQ, port::REAL.into());
                let rotated = self.with(self.with(port, Op::LShr, 4), Op::Add, REAL_BIAS);
                let bits = ir.select(is_real, ir.apply("llvm.fshr", &[rotated, rotated, ir.long(1)]), ir.long(0));
                let is_zero = self.is(port, Int::EQ, zero(Element::Double));
                (ir.op(Op::Or, is_real, is_zero), ir.of_bits(bits, Element::Double))
            }
            Class::Number(ty) => {
                let ty = Element::ALL[usize::from(ty)];
                let holds = self.is(self.with(port, Op::And, 0xFF), Int::EQ, zero(ty));
                (holds, ir.of_bits(self.with(port, Op::AShr, 8), ty))
            }
            _ => return None,
        };
        self.guard(holds);
        let number = Held { port, class: Some(expected), value: Some(value) };
        self.state.registers.entry(register).and_modify(|(held, _)| *held = number);
        Some(number)
    }

    /// Keeps the low 24 bits of an integer.
    fn small(&self, kind: u32, integer: Val<'c>) -> Held<'c> {
        let payload = self.with(self.ir.resize(integer, self.ir.long_ty(), false), Op::And, small::MOST.into());
        let port = self.with(self.with(payload, Op::Shl, PAYLOAD_SHIFT), Op::Or, Port::small(Small::new(kind, 0)).0);
        Held { port, class: Some(Class::Small(kind)), value: Some(payload) }
    }

    fn immediate(&mut self, ty: Element, value: Val<'c>) -> Held<'c> {
        let (ir, bits) = (self.ir, self.ir.to_bits(value, ty));
        let port = if ty == Element::Double {
            let biased = self.with(ir.apply("llvm.fshl", &[bits, bits, ir.long(1)]), Op::Sub, REAL_BIAS);
            let fits = self.is(biased, Int::ULT, 1 << 60);
            self.guard(ir.op(Op::Or, fits, self.is(bits, Int::EQ, 0)));
            let real = self.with(self.with(biased, Op::Shl, 4), Op::Or, port::REAL.into());
            ir.select(fits, real, ir.long(zero(ty) as i64))
        } else {
            let shifted = self.with(bits, Op::Shl, 8);
            if ty == Element::Float {
                self.guard(ir.compare_reals(Real::ORD, value, value));
            } else if ty.bits() == 64 {
                self.guard(ir.compare(Int::EQ, self.with(shifted, Op::AShr, 8), bits));
            }
            self.with(shifted, Op::Or, zero(ty))
        };
        Held { port, class: Some(Class::Number(ty as u8)), value: Some(value) }
    }

    /// For a number with the tag [`port::WIDE`].
    pub fn is_zero(&mut self, register: Register, expected: Class) -> Option<Val<'c>> {
        let (ty, value) = typed(self.number(register, expected)?).filter(|(ty, _)| !ty.is_real())?;
        Some(self.is(self.ir.to_bits(value, ty), Int::EQ, 0))
    }

    /// Whether a small number is 0, and the one before it.
    pub fn predecessor(&mut self, register: Register, expected: Class) -> Option<(Val<'c>, Held<'c>)> {
        let payload = self.number(register, expected).filter(|&number| typed(number).is_none())?.value?;
        Some((self.is(payload, Int::EQ, 0), self.small(U24, self.with(payload, Op::Sub, 1))))
    }

    fn binary(&mut self, op: BinaryOp, ty: Element, left: Val<'c>, right: Val<'c>) -> Val<'c> {
        if matches!(op, Div | Rem) && !ty.is_real() {
            self.guard(self.is(right, Int::NE, 0));
        }
        self.ir.binary(op, ty, left, right)
    }

    /// `$( )` on two numbers, in either order.
    pub fn operate(&mut self, [a, b]: [Held<'c>; 2]) -> Option<Held<'c>> {
        let operation = |held: Held| match held.class? {
            Class::Small(kind) | Class::Symbol(kind) => small::operation(kind),
            _ => None,
        };
        let (first, second) =
            if operation(a).is_none() || matches!(b.class?, Class::Symbol(_)) { (b, a) } else { (a, b) };
        let (ir, (op, is_flipped), Class::Small(kind)) = (self.ir, operation(first)?, second.class?) else {
            return None;
        };
        if let Class::Symbol(kind) = first.class? {
            return Some(self.small(kind, second.value?));
        }
        let ty = match (kind, op) {
            (U24, _) => Element::UInt32,
            (_, Shl | Shr) | (F24, And | Or | Xor) => return None,
            (I24, _) => Element::Int,
            (F24, _) => Element::Float,
            _ => return None,
        };
        let payloads = if is_flipped { [second.value?, first.value?] } else { [first.value?, second.value?] };
        let [left, right] = payloads.map(|payload| match kind {
            U24 => ir.of_bits(payload, ty),
            I24 => self.with(ir.of_bits(self.with(payload, Op::Shl, 8), ty), Op::AShr, 8),
            _ => ir.of_bits(self.with(payload, Op::Shl, 8), ty),
        });
        let right = if matches!(op, Shl | Shr) { self.with(right, Op::And, 31) } else { right };
        let result = self.binary(op, ty, left, right);
        if op.compares() || kind != F24 {
            return Some(self.small(if op.compares() { U24 } else { kind }, result));
        }
        self.guard(ir.compare_reals(Real::ORD, result, result));
        // To the nearest, and a tie to the even one.
        let bits = ir.as_integers(result);
        let odd = self.with(self.with(bits, Op::LShr, 8), Op::And, 1);
        Some(self.small(F24, self.with(ir.op(Op::Add, self.with(bits, Op::Add, 0x7F), odd), Op::LShr, 8)))
    }

    fn numbers(&mut self, operands: &[Register], classes: [Class; MOST_TESTED]) -> Option<Vec<Held<'c>>> {
        operands.iter().zip(classes).map(|(&register, class)| self.number(register, class)).collect()
    }

    fn passes(&self, check: Check, value: Held<'c>, bound: Held<'c>) -> Option<Val<'c>> {
        let long = |held| typed(held).filter(|(ty, _)| ty.is_integer()).map(|(ty, value)| self.ir.to_bits(value, ty));
        let (ir, value, bound) = (self.ir, long(value)?, long(bound)?);
        let within = |predicate| ir.op(Op::And, self.is(value, Int::SGE, 0), ir.compare(predicate, value, bound));
        match check {
            Check::Index | Check::FitsInt | Check::Depth => Some(within(Int::SLT)),
            Check::Bound => Some(within(Int::SLE)),
            Check::Divisor | Check::Assertion => Some(self.is(value, Int::NE, 0)),
            _ => None,
        }
    }

    pub fn verify(
        &mut self,
        number: u32,
        operands: &[Register],
        classes: [Class; MOST_TESTED],
        to: Register,
    ) -> Option<()> {
        let Operator::Verify(check) = self.listing.operator(number) else { return None };
        let &[value, bound, site] = &self.numbers(operands, classes)?[..] else { return None };
        typed(site)?;
        self.guard(self.passes(check, value, bound)?);
        self.give(operands, to, &[self.constant(Port::ZERO), value], 2);
        Some(())
    }

    /// A typed operator.
    pub fn apply(
        &mut self,
        number: u32,
        operands: &[Register],
        classes: [Class; MOST_TESTED],
        to: Register,
    ) -> Option<()> {
        let result = match self.listing.operator(number) {
            Operator::First | Operator::After => {
                let is_zero = self.is_zero(operands[0], classes[0])?;
                self.guard(is_zero);
                self.get(operands[1])
            }
            Operator::Block(_) | Operator::Foreign(_) | Operator::Verify(_) => return None,
            operator => {
                let numbers = self.numbers(operands, classes)?;
                self.evaluate(operator, &numbers)?
            }
        };
        self.give(operands, to, &[result], 1);
        Some(())
    }

    fn evaluate(&mut self, operator: Operator, operands: &[Held<'c>]) -> Option<Held<'c>> {
        let (types, values): (Vec<_>, Vec<_>) =
            operands.iter().map(|&operand| typed(operand)).collect::<Option<_>>()?;
        let (ir, all) = (self.ir, |ty| ty != Element::String && types.iter().all(|&own| own == ty));
        let (ty, value) = match (operator, &values[..]) {
            (Operator::Unary(op, ty), &[a]) if all(ty) => {
                (ty.is_real() || matches!(op, UnaryOp::Neg | UnaryOp::Not | UnaryOp::Abs)).then_some(())?;
                (if op == UnaryOp::IsIrregular { Element::Bool } else { ty }, ir.unary(op, ty, a))
            }
            (Operator::Binary(op, ty), &[a, b]) if all(ty) => {
                (ty != Element::Bool || op.compares() || matches!(op, And | Or | Xor)).then_some(())?;
                (if op.compares() { Element::Bool } else { ty }, self.binary(op, ty, a, b))
            }
            (Operator::Choose(comparison, ty), &[a, b]) if all(ty) => {
                (ty, ir.select(ir.binary(comparison, ty, a, b), a, b))
            }
            (Operator::Cast(from, to), &[a]) if all(from) && to != Element::String => (to, ir.convert(a, from, to)),
            (Operator::Bits(from, to), &[a]) if all(from) => (to, ir.of_bits(ir.to_bits(a, from), to)),
            (Operator::MultiplyAdd(ty), _) if all(ty) => (ty, ir.apply("llvm.fma", &values)),
            (Operator::Select, &[condition, a, b]) if types[0].is_integer() && types[1] == types[2] => {
                (types[1], ir.select(self.is(condition, Int::NE, 0), a, b))
            }
            (Operator::Check(check), _) => (Element::Bool, self.passes(check, operands[0], operands[1])?),
            _ => return None,
        };
        Some(self.immediate(ty, value))
    }
}
