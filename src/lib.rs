//! The aptc compiler as a library: check a program, look at its Abstract Pattern Tree, compile it and run it.
//!
//! ```
//! use aptc::{CompileOptions, Program, RunOptions};
//!
//! let text = r#"total {
//!     reduction add([Long] x) : Long sum { sum += x[INDEX] }
//!     seq main() : Void {
//!         var [Long] ones = init_List([Cast2Int(arg(0))], 1)
//!         var Long sum = 0
//!         sum = add<<<>>>(ones)
//!         print({sum})
//!     }
//! }"#;
//! let executable = Program::from_text("total.apt", text)?.compile(&CompileOptions::default())?;
//! assert_eq!(executable.run(&RunOptions::with_arguments(["1000"]))?.text, "1000\n");
//! # Ok::<(), aptc::Error>(())
//! ```
//!
//! What this page shows keeps working in later releases. All else is private.

#![warn(missing_docs)]

mod analysis;
mod api;
mod apt;
mod backend;
mod bindings;
mod cli;
mod diagnostic;
mod driver;
mod format;
#[doc(hidden)]
pub mod hosting;
mod interp;
mod limits;
mod lsp;
mod machine;
mod maths;
mod passes;
mod sema;
mod source;
mod syntax;
#[cfg(test)]
mod tests;
mod tree;

pub use api::{
    CompileOptions, Diagnostic, Error, Executable, Location, Meta, Node, Output, Program, RunOptions, Severity, Target,
};
#[doc(hidden)]
pub use backend::llvm::inet::NetCompiler;
#[doc(hidden)]
pub use cli::main;
