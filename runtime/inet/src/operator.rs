//! The typed operators: their names, and what they give.

use super::BlockOp;
use super::book::{Number, Operator};
use aptc_base::element::Element;
use aptc_base::fault::Check;
use aptc_base::scalar::{self, BinaryOp, UnaryOp};

const TYPES: [&str; 13] = ["bool", "char", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64", "str"];
const CHECKS: [&str; Check::ALL.len()] =
    ["index", "fits_int", "depth", "extent", "same_extent", "divisor", "returned", "shapes", "bound", "assertion"];

const UNARY: [(&str, UnaryOp); 8] = [
    ("neg", UnaryOp::Neg),
    ("not", UnaryOp::Not),
    ("abs", UnaryOp::Abs),
    ("sqrt", UnaryOp::Sqrt),
    ("floor", UnaryOp::Floor),
    ("ceil", UnaryOp::Ceil),
    ("round", UnaryOp::Round),
    ("irregular", UnaryOp::IsIrregular),
];

const BINARY: [(&str, BinaryOp); 18] = [
    ("add", BinaryOp::Add),
    ("sub", BinaryOp::Sub),
    ("mul", BinaryOp::Mul),
    ("div", BinaryOp::Div),
    ("rem", BinaryOp::Rem),
    ("shl", BinaryOp::Shl),
    ("shr", BinaryOp::Shr),
    ("and", BinaryOp::And),
    ("or", BinaryOp::Or),
    ("xor", BinaryOp::Xor),
    ("min", BinaryOp::Min),
    ("max", BinaryOp::Max),
    ("lt", BinaryOp::Lt),
    ("le", BinaryOp::Le),
    ("gt", BinaryOp::Gt),
    ("ge", BinaryOp::Ge),
    ("eq", BinaryOp::Eq),
    ("ne", BinaryOp::Ne),
];

const BLOCKS: [(&str, BlockOp); 9] = [
    ("fill", BlockOp::Fill),
    ("like", BlockOp::Like),
    ("range", BlockOp::Range),
    ("get", BlockOp::Get),
    ("set", BlockOp::Set),
    ("cells", BlockOp::Cells),
    ("part", BlockOp::Part),
    ("join", BlockOp::Join),
    ("count", BlockOp::Count),
];

/// On reals, `min` and `max` name a plain choice between the operands, so IEEE's operations have their own names.
const REAL_EXTREMA: [(&str, BinaryOp); 2] = [("minimum", BinaryOp::Min), ("maximum", BinaryOp::Max)];
const CHOICES: [(&str, BinaryOp); 2] = [("min", BinaryOp::Lt), ("max", BinaryOp::Gt)];

pub fn type_name(ty: Element) -> &'static str {
    TYPES[ty as usize]
}

pub fn type_named(name: &str) -> Option<Element> {
    TYPES.iter().position(|&known| known == name).map(|index| Element::ALL[index])
}

fn name_in<T: PartialEq>(table: &[(&'static str, T)], op: T) -> &'static str {
    table.iter().find(|entry| entry.1 == op).expect("every operation has a name").0
}

fn named_in<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
}

impl Operator {
    /// What follows the `$`. A call's name goes on with that of its definition.
    pub(super) fn name(self) -> String {
        match self {
            Self::Unary(op, ty) => format!("{}.{}", name_in(&UNARY, op), type_name(ty)),
            Self::Binary(op @ (BinaryOp::Min | BinaryOp::Max), ty) if ty.is_real() => {
                format!("{}.{}", name_in(&REAL_EXTREMA, op), type_name(ty))
            }
            Self::Choose(comparison, ty) => format!("{}.{}", name_in(&CHOICES, comparison), type_name(ty)),
            Self::Binary(op, ty) => format!("{}.{}", name_in(&BINARY, op), type_name(ty)),
            Self::Cast(from, to) => format!("cast.{}.{}", type_name(from), type_name(to)),
            Self::Bits(from, to) => format!("bits.{}.{}", type_name(from), type_name(to)),
            Self::MultiplyAdd(ty) => format!("fma.{}", type_name(ty)),
            Self::Select => "select".to_owned(),
            Self::Check(check) => format!("check.{}", CHECKS[check as usize]),
            Self::Verify(check) => format!("verify.{}", CHECKS[check as usize]),
            Self::First => "first".to_owned(),
            Self::After => "after".to_owned(),
            Self::If => "if".to_owned(),
            Self::Block(BlockOp::Fold(op)) => format!("block.fold.{}", name_in(&BINARY, op)),
            Self::Block(op) => format!("block.{}", name_in(&BLOCKS, op)),
            Self::Foreign(number) => format!("host.{number}"),
            Self::Call(_) => "@".to_owned(),
            Self::Try(_) => "try@".to_owned(),
        }
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        let operator = match *name.split('.').collect::<Vec<_>>() {
            ["select"] => Self::Select,
            ["cast", from, to] => Self::Cast(type_named(from)?, type_named(to)?),
            ["bits", from, to] => Self::Bits(type_named(from)?, type_named(to)?),
            ["fma", ty] => Self::MultiplyAdd(type_named(ty)?),
            ["check", check] => Self::Check(Check::ALL[CHECKS.iter().position(|&known| known == check)?]),
            ["verify", check] => Self::Verify(Check::ALL[CHECKS.iter().position(|&known| known == check)?]),
            ["first"] => Self::First,
            ["after"] => Self::After,
            ["if"] => Self::If,
            ["block", "fold", op] => Self::Block(BlockOp::Fold(named_in(&BINARY, op)?)),
            ["block", op] => Self::Block(named_in(&BLOCKS, op)?),
            ["host", number] => Self::Foreign(number.parse().ok()?),
            [op @ ("min" | "max"), ty @ ("f32" | "f64")] => Self::Choose(named_in(&CHOICES, op)?, type_named(ty)?),
            [op @ ("minimum" | "maximum"), ty @ ("f32" | "f64")] => {
                Self::Binary(named_in(&REAL_EXTREMA, op)?, type_named(ty)?)
            }
            [op, ty] => match named_in(&UNARY, op) {
                Some(op) => Self::Unary(op, type_named(ty)?),
                None => Self::Binary(named_in(&BINARY, op)?, type_named(ty)?),
            },
            _ => return None,
        };
        operator.has_meaning().then_some(operator)
    }

    pub(super) fn has_meaning(self) -> bool {
        use BinaryOp::{And, Or, Shl, Shr, Xor};
        match self {
            Self::Unary(UnaryOp::Not, ty) | Self::Binary(Shl | Shr | And | Or | Xor, ty) => !ty.is_real(),
            Self::Unary(UnaryOp::IsIrregular, ty) | Self::MultiplyAdd(ty) => ty.is_real(),
            Self::Choose(comparison, ty) => ty.is_real() && matches!(comparison, BinaryOp::Lt | BinaryOp::Gt),
            _ => true,
        }
    }

    /// For all but foreign operators and calls.
    pub(super) fn evaluate(self, operands: &[Number]) -> Result<Number, String> {
        let all = |ty| operands.iter().all(|operand| operand.ty == ty);
        let (ty, bits) = match (self, operands) {
            (Self::Unary(op, ty), [a]) if all(ty) => {
                (if op == UnaryOp::IsIrregular { Element::Bool } else { ty }, scalar::unary(op, ty, a.bits))
            }
            (Self::Binary(op @ (BinaryOp::Shl | BinaryOp::Shr), ty), [a, b]) if a.ty == ty && b.ty.is_integer() => {
                (ty, scalar::binary(op, ty, a.bits, b.bits))
            }
            (Self::Binary(op, ty), [a, b]) if all(ty) => {
                return binary(op, ty, a.bits, b.bits).ok_or_else(|| "division by zero".to_owned());
            }
            (Self::Choose(comparison, ty), &[a, b]) if all(ty) => {
                return Ok(if scalar::binary(comparison, ty, a.bits, b.bits) != 0 { a } else { b });
            }
            (Self::Cast(from, to), [a]) if all(from) => (to, scalar::cast(from, to, a.bits)),
            (Self::Bits(from, to), [a]) if all(from) => (to, scalar::normalise(to, a.bits)),
            (Self::MultiplyAdd(ty), [a, b, c]) if all(ty) => (ty, multiply_add(ty, [a.bits, b.bits, c.bits])),
            (Self::Select, &[condition, a, b]) if condition.ty.is_integer() => {
                return Ok(if condition.bits != 0 { a } else { b });
            }
            (Self::Check(check), [value, bound]) if value.ty.is_integer() && bound.ty.is_integer() => {
                (Element::Bool, scalar::passes(check, value.bits as i64, bound.bits as i64).into())
            }
            _ => {
                let types: Vec<_> = operands.iter().map(|operand| type_name(operand.ty)).collect();
                return Err(format!("the operator `${}` cannot take {}", self.name(), types.join(" and ")));
            }
        };
        Ok(Number { ty, bits })
    }
}

/// `None` for a division of integers by zero.
#[inline(always)]
pub fn binary(op: BinaryOp, ty: Element, left: u64, right: u64) -> Option<Number> {
    if right == 0 && !ty.is_real() && matches!(op, BinaryOp::Div | BinaryOp::Rem) {
        return None;
    }
    Some(Number { ty: if op.compares() { Element::Bool } else { ty }, bits: scalar::binary(op, ty, left, right) })
}

fn multiply_add(ty: Element, operands: [u64; 3]) -> u64 {
    if ty == Element::Float {
        let [a, b, c] = operands.map(|bits| f32::from_bits(bits as u32));
        return a.mul_add(b, c).to_bits().into();
    }
    let [a, b, c] = operands.map(f64::from_bits);
    a.mul_add(b, c).to_bits()
}
