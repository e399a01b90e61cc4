//! The operators, and how tightly they bind. The precedences are those of C.

use super::ast::Operator;

pub const CONDITIONAL: u8 = 1;
pub const PREFIX: u8 = 12;
pub const LENGTH: u8 = 14;

/// An operator and how tightly it binds.
pub fn binary(symbol: &str) -> Option<(Operator, u8)> {
    Some(match symbol {
        "||" | "or" => (Operator::Or, 2),
        "&&" | "and" => (Operator::And, 3),
        "|" => (Operator::BitOr, 4),
        "^" => (Operator::BitXor, 5),
        "&" => (Operator::BitAnd, 6),
        "==" => (Operator::Eq, 7),
        "!=" => (Operator::Ne, 7),
        "<" => (Operator::Lt, 8),
        "<=" => (Operator::Le, 8),
        ">" => (Operator::Gt, 8),
        ">=" => (Operator::Ge, 8),
        "<<" => (Operator::Shl, 9),
        ">>" => (Operator::Shr, 9),
        "+" => (Operator::Add, 10),
        "-" => (Operator::Sub, 10),
        "*" => (Operator::Mul, 11),
        "/" => (Operator::Div, 11),
        "%" | "mod" => (Operator::Rem, 11),
        "@" => (Operator::MatMul, 11),
        "**" => (Operator::Pow, 13),
        "in" => (Operator::In, 13),
        _ => return None,
    })
}

pub fn operator(symbol: &str) -> (Operator, u8) {
    binary(symbol).expect("the grammar has no other operators")
}

/// How tightly a sign between two operands binds.
pub fn precedence(symbol: &str) -> Option<u8> {
    if matches!(symbol, "?" | ":") { Some(CONDITIONAL) } else { binary(symbol).map(|(_, binds)| binds) }
}
