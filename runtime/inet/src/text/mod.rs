//! `.hvm` and `.inet` text, and drawings.

mod dot;
mod lexer;
mod literal;
mod parser;
mod printer;

pub use dot::MOST_DRAWN;
pub use parser::{SyntaxError, parse, parse_bytes};

/// What follows `#inet` in the first line.
const VERSION: &str = "1";
