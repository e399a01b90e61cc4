//! Back ends. They see the APT, and never the AST or one another.

pub mod llvm;
