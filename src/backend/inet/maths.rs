//! Lets the elementary functions of [`crate::maths`] write themselves out as definitions.

use std::cell::RefCell;

use aptc_inet::{BlockOp, Operator};

use super::builder::{Builder, Value};
use crate::apt::{BinaryOp, Element, UnaryOp, value};
use crate::maths::{self, Arithmetic, Kind, Op1, Op2};

impl Builder {
    pub fn elementary(&mut self, function: maths::Function, ty: Element, arguments: &[Value]) -> Value {
        if function.is_cheap() {
            let arguments: Vec<_> = arguments.iter().map(|&argument| (argument, ty)).collect();
            return maths::apply(&Nodes(RefCell::new(self)), function, value::maths_kind(ty), &arguments).0;
        }
        let name = format!("{function:?}_{ty}").to_lowercase();
        let routine = self.routine(&name, arguments.len(), |net, _, parameters| {
            let parameters: Vec<_> = parameters.iter().map(|&parameter| (parameter, ty)).collect();
            maths::apply(&Nodes(RefCell::new(net)), function, value::maths_kind(ty), &parameters).0
        });
        self.call(routine, arguments)
    }
}

struct Nodes<'a>(RefCell<&'a mut Builder>);

type Typed = (Value, Element);

impl Nodes<'_> {
    fn one(&self, op: UnaryOp, (a, ty): Typed) -> Typed {
        (self.0.borrow_mut().operate(Operator::Unary(op, ty), &[a]), ty)
    }

    fn two(&self, op: BinaryOp, (a, ty): Typed, (b, _): Typed) -> Typed {
        (self.0.borrow_mut().binary(op, ty, a, b), if op.compares() { Element::Bool } else { ty })
    }

    fn cast(&self, (a, from): Typed, to: Element) -> Typed {
        (self.0.borrow_mut().cast(from, to, a), to)
    }

    fn unsigned(&self, a: Typed) -> Typed {
        self.cast(a, if a.1 == Element::Int { Element::UInt32 } else { Element::UInt64 })
    }
}

impl Arithmetic for Nodes<'_> {
    type Value = Typed;

    fn constant(&self, kind: Kind, bits: u64) -> Typed {
        (Value::number(kind.element(), value::normalise(kind.element(), bits)), kind.element())
    }

    fn unary(&self, op: Op1, a: Typed) -> Typed {
        match op {
            Op1::Neg => self.one(UnaryOp::Neg, a),
            Op1::Abs => self.one(UnaryOp::Abs, a),
            Op1::Sqrt => self.one(UnaryOp::Sqrt, a),
            Op1::Not => self.one(UnaryOp::Not, a),
            Op1::Trunc => {
                let is_negative = self.two(BinaryOp::Lt, a, (Value::number(a.1, 0), a.1));
                self.select(is_negative, self.one(UnaryOp::Ceil, a), self.one(UnaryOp::Floor, a))
            }
        }
    }

    fn binary(&self, op: Op2, a: Typed, b: Typed) -> Typed {
        match op {
            Op2::Shr => self.cast(self.two(BinaryOp::Shr, self.unsigned(a), self.unsigned(b)), a.1),
            Op2::LtUnsigned => self.two(BinaryOp::Lt, self.unsigned(a), self.unsigned(b)),
            _ => self.two(op.in_language(), a, b),
        }
    }

    fn fma(&self, (a, ty): Typed, (b, _): Typed, (c, _): Typed) -> Typed {
        (self.0.borrow_mut().operate(Operator::MultiplyAdd(ty), &[a, b, c]), ty)
    }

    fn select(&self, (condition, _): Typed, (yes, ty): Typed, (no, _): Typed) -> Typed {
        (self.0.borrow_mut().select(condition, yes, no), ty)
    }

    fn convert(&self, a: Typed, to: Kind) -> Typed {
        self.cast(a, to.element())
    }

    fn reinterpret(&self, (a, from): Typed, to: Kind) -> Typed {
        (self.0.borrow_mut().operate(Operator::Bits(from, to.element()), &[a]), to.element())
    }

    fn lookup(&self, table: &'static [u64], (index, _): Typed) -> Typed {
        let words: Vec<_> = table.iter().map(|&word| Value::long(word as i64)).collect();
        let mut net = self.0.borrow_mut();
        let table = net.literal(Element::Long, &[words.len()], &words);
        (net.fetch(table, &[index])[1], Element::Long)
    }

    fn rarely(&self, (condition, _): Typed, (usual, ty): Typed, slow: &dyn Fn() -> Typed) -> Typed {
        // The operands may be lanes, of which only some need the slow way.
        let any = self.0.borrow_mut().block(BlockOp::Fold(BinaryOp::Or), &[Value::number(Element::Bool, 0), condition]);
        let switch = self.0.borrow_mut().open_switch();
        self.0.borrow_mut().enter(&switch, 0);
        let (slow, _) = slow();
        let slow = self.0.borrow_mut().select(condition, slow, usual);
        (self.0.borrow_mut().close_switch(switch, any, [slow, usual]), ty)
    }
}
