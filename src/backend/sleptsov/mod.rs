//! Lowers the APT to a Sleptsov net. docs/sleptsov-compiler.md explains the design.
//!
//! `lower` writes `code` for a counter machine with the help of `builder` and `arithmetic`. `shrink` shortens
//! that, and `net` turns it into places and transitions.

mod arithmetic;
mod builder;
mod code;
mod lower;
mod net;
mod refusals;
mod shrink;
mod sum;

use aptc_sleptsov::Net;
use aptc_sleptsov::interface::Interface;
pub use refusals::refusals;

use crate::apt::{Element, FunctionId, Program};
use crate::diagnostic::Diagnostic;
use crate::source::Sources;

/// The most places that hold cells of arrays, stacks and the output buffer. Each brings up to five transitions.
pub const MOST_STORAGE: u32 = 1 << 21;

/// The room that a net has for what only its run knows.
#[derive(Clone, Debug)]
pub struct Capacity {
    /// Open calls of one recursion.
    pub depth: u32,
    /// For each element type, the cells of all arrays whose shape only the run knows, or that a recursion declares.
    pub memory: [u32; Element::ALL.len()],
    /// Words of output that wait to be read. Without a number, all if the program's loops show that they are few.
    pub buffer: Option<u32>,
    /// Command-line arguments.
    pub arguments: u32,
}

/// The net for `root` of a program that has no [`refusals`] and has been through the passes.
pub fn compile(
    program: &Program,
    root: FunctionId,
    sources: &Sources,
    capacity: &Capacity,
) -> Result<(Net, Interface), Box<Diagnostic>> {
    let (mut code, mut interface) = lower::lower(program, root, sources, capacity)?;
    shrink::finish(&mut code);
    Ok((net::assemble(code, &mut interface), interface))
}
