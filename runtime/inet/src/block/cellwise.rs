//! The operators of numbers, applied to each cell of blocks in one interaction.

use aptc_base::element::Element;
use aptc_base::fault::Stop;
use aptc_base::scalar::{self, BinaryOp};

use super::{Block, Value, model};
use crate::{Number, Operator};

/// Evaluates `$body` with the operation `$function` on bits. For the common operations that is a constant, so the loops
/// in it become vector instructions.
macro_rules! with_operation {
    ($op:expr, $ty:expr, |$function:ident| $body:expr) => {
        with_operation!($op, $ty, $function, $body;
            Double Add, Double Sub, Double Mul, Double Div, Float Add, Float Sub, Float Mul, Float Div,
            Long Add, Long Sub, Long Mul, Int Add, Int Sub, Int Mul, Bool And, Bool Or)
    };
    ($op:expr, $ty:expr, $function:ident, $body:expr; $($element:ident $known:ident),*) => {
        match ($ty, $op) {
            $((Element::$element, BinaryOp::$known) => {
                let $function = |a, b| scalar::binary(BinaryOp::$known, Element::$element, a, b);
                $body
            })*
            (ty, op) => {
                let $function = |a, b| scalar::binary(op, ty, a, b);
                $body
            }
        }
    };
}

pub fn may_fault(op: BinaryOp, ty: Element) -> bool {
    !ty.is_real() && matches!(op, BinaryOp::Div | BinaryOp::Rem)
}

/// From the left, as a loop would.
pub(super) fn fold(op: BinaryOp, ty: Element, start: u64, cells: &[u64]) -> u64 {
    with_operation!(op, ty, |function| cells.iter().copied().fold(start, function))
}

#[inline(always)]
fn zip(a: &Value, b: &Value, function: impl Fn(u64, u64) -> u64) -> Vec<u64> {
    match (a, b) {
        (Value::Block(a), Value::Block(b)) => a.cells.iter().zip(&b.cells).map(|(&a, &b)| function(a, b)).collect(),
        (Value::Block(a), &Value::Number(b)) => a.cells.iter().map(|&a| function(a, b.bits)).collect(),
        (&Value::Number(a), Value::Block(b)) => b.cells.iter().map(|&b| function(a.bits, b)).collect(),
        _ => unreachable!("one is a block"),
    }
}

/// At least one operand is a block. `each` is the operator on numbers, and is called in the order of the cells.
pub fn apply(
    operator: Operator,
    operands: &[Value],
    mut each: impl FnMut(&[Number]) -> Result<Number, Stop>,
) -> Result<Value, Stop> {
    let model = model(operands).ok_or_else(|| Stop::fault("an operator cannot take blocks of different sizes"))?;
    let (element, cells) = match (operator, operands) {
        (Operator::Binary(op, ty), [a, b]) if a.element() == ty && b.element() == ty && !may_fault(op, ty) => {
            (if op.compares() { Element::Bool } else { ty }, with_operation!(op, ty, |function| zip(a, b, function)))
        }
        (Operator::Cast(from, to), [a]) if a.element() == from => {
            (to, model.cells.iter().map(|&bits| scalar::cast(from, to, bits)).collect())
        }
        _ => {
            let mut numbers: Vec<_> = operands.iter().map(|one| Number { ty: one.element(), bits: 0 }).collect();
            let (mut element, mut cells) = (model.element, Vec::with_capacity(model.cells.len()));
            for lane in 0..model.cells.len() {
                numbers.iter_mut().zip(operands).for_each(|(number, operand)| number.bits = operand.lane(lane));
                let Number { ty, bits } = each(&numbers)?;
                if lane > 0 && ty != element {
                    return Err(Stop::fault("the cells of a block have one type"));
                }
                element = ty;
                cells.push(bits);
            }
            (element, cells)
        }
    };
    Ok(Block::new(element, model.axes.clone(), cells).into())
}
