//! The aptc compiler.
