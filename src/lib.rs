//! The aptc compiler. Its interface is the `aptc` command; docs/architecture.md maps the modules.

mod analysis;
mod apt;
mod backend;
mod bindings;
mod cli;
mod diagnostic;
mod driver;
mod format;
mod interp;
mod limits;
mod lsp;
mod maths;
mod passes;
mod sema;
mod source;
mod syntax;
mod tree;

#[doc(hidden)]
pub use cli::main;
