//! Expressions and places.

use super::*;

impl Interpreter<'_> {
    pub(super) fn expr(&self, expr: &Expr) -> Outcome<u64> {
        Ok(match &expr.kind {
            ExprKind::Const(bits) => *bits,
            ExprKind::Load(place) => {
                let position = self.position(place)?;
                self.touch_cell(place.data, position, Access::Read, expr.span)?;
                self.load(place.data, position)
            }
            ExprKind::Extent(array, dimension) => self.whole(*array).shape()[*dimension] as u64,
            ExprKind::IsOnGpu => 0,
            ExprKind::Alignment(..) => unreachable!("only kernels have it"),
            ExprKind::Cast(operand) | ExprKind::Narrow(operand) | ExprKind::Guarded(operand) => {
                value::cast(operand.ty, expr.ty, self.expr(operand)?)
            }
            ExprKind::Unary(op, operand) => value::unary(*op, operand.ty, self.expr(operand)?),
            ExprKind::Binary(op, operands) => {
                value::binary(*op, operands[0].ty, self.expr(&operands[0])?, self.expr(&operands[1])?)
            }
            ExprKind::Select(operands) => self.expr(&operands[if self.expr(&operands[0])? != 0 { 1 } else { 2 }])?,
            ExprKind::Maths(function, operands) => {
                let mut arguments = [0; crate::maths::Function::MAX_ARITY];
                for (argument, operand) in arguments.iter_mut().zip(operands) {
                    *argument = self.expr(operand)?;
                }
                value::maths(*function, expr.ty, &arguments[..operands.len()])
            }
            ExprKind::Check(check, operands) => {
                let (checked, bound) = (self.expr(&operands[0])?, self.expr(&operands[1])? as i64);
                if !value::passes(*check, checked as i64, bound) {
                    let text = |literal| self.program.strings.get(literal).to_owned();
                    let fault = Stop::fault(check.describe(operands[0].ty, checked, bound, text));
                    return self.located(Err(fault), expr.span);
                }
                value::cast(operands[0].ty, expr.ty, checked)
            }
        })
    }

    fn whole(&self, array: DataId) -> &Array {
        match self.slot(array) {
            Slot::Array(array) => array,
            Slot::Scalar(_) => unreachable!("a scalar is used as an array"),
        }
    }

    /// The row-major position of a cell or sub-array among its like.
    pub(super) fn position(&self, place: &Place) -> Outcome<usize> {
        let mut position = 0;
        for (dimension, subscript) in place.subscripts.iter().enumerate() {
            let (index, extent) = (self.expr(subscript)? as usize, self.whole(place.data).shape()[dimension]);
            assert!(
                index < extent,
                "a subscript without a check is out of bounds at {}",
                self.sources.locate(subscript.span)
            );
            position = position * extent + index;
        }
        Ok(position)
    }

    pub(super) fn array(&self, place: &Place) -> Outcome<Array> {
        Ok(self.whole(place.data).part(place.subscripts.len(), self.position(place)?))
    }

    pub(super) fn load(&self, data: DataId, position: usize) -> u64 {
        match self.slot(data) {
            Slot::Scalar(bits) => *bits,
            Slot::Array(array) => array.load(position),
        }
    }

    pub(super) fn store(&mut self, data: DataId, position: usize, bits: u64) {
        match self.slot(data) {
            Slot::Scalar(_) => self.set(data, Slot::Scalar(bits)),
            Slot::Array(array) => array.store(position, bits),
        }
    }

    pub(super) fn arguments(&self, arguments: &[Argument]) -> Outcome<Vec<Slot>> {
        let slot = |argument: &Argument| match argument {
            Argument::Scalar(value) => self.expr(value).map(Slot::Scalar),
            Argument::Array(place) | Argument::Mutable(place) => self.array(place).map(Slot::Array),
        };
        arguments.iter().map(slot).collect()
    }

    pub(super) fn combine(&mut self, Combine { combiner, places, values }: &Combine, span: Span) -> Outcome<()> {
        let positions = places.iter().map(|place| self.position(place)).collect::<Outcome<Vec<_>>>()?;
        let later = values.iter().map(|value| self.expr(value)).collect::<Outcome<Vec<_>>>()?;
        let (data, cells) = (&self.program.data, places.iter().zip(positions).zip(combiner.elements()));
        let load = |((place, position), ty): ((&Place, _), _)| {
            value::cast(data[place.data].element, ty, self.load(place.data, position))
        };
        let merged = combiner.apply(&cells.clone().map(load).collect::<Vec<_>>(), &later, |step| match step {
            Step::Binary(op, ty, left, right) => value::binary(op, ty, left, right),
            Step::Select(_, condition, yes, no) => [no, yes][usize::from(condition != 0)],
        });
        for (((place, position), ty), bits) in cells.zip(merged) {
            self.touch_cell(place.data, position, Access::Update, span)?;
            self.store(place.data, position, value::cast(ty, data[place.data].element, bits));
        }
        Ok(())
    }
}
