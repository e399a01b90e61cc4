//! The sizes past which a program is refused. docs/language.md lists them for users.

/// Bytes of source in a program, all included files together.
pub const SOURCE_BYTES: usize = 8 << 20;
/// Words and signs in a program. The parser needs up to 600 bytes for each.
pub const TOKENS: usize = 500_000;
/// Characters of a name or number.
pub const WORD: usize = 1024;
/// Errors that one run reports.
pub const ERRORS: usize = 100;
/// Brackets of any kind inside one another.
pub const NESTING: usize = 256;
/// Operators on one path through an expression, and cases of nested `if`s. Every walk of a tree recurses this deep.
pub const OPERATORS: usize = 4096;
/// Files that include one another in a chain.
pub const INCLUDE_DEPTH: usize = 64;
pub const RANK: usize = 16;
/// Copies of functions made for different argument shapes.
pub const INSTANCES: usize = 20_000;
/// Functions or globals that need one another in a chain.
pub const DEPENDENCY_DEPTH: usize = 1000;
/// Expressions, statements and variables in all instances together.
pub const NODES: usize = 1_000_000;
/// Calls of a recursion that are open at once.
pub const RECURSION_DEPTH: i64 = 100_000;
/// The stack on which the limits above are safe.
pub const COMPILER_STACK: usize = 256 << 20;
