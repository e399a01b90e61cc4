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

use std::collections::BTreeMap;

use aptc_sleptsov::Net;
use aptc_sleptsov::formats::Model;
use aptc_sleptsov::interface::Interface;
pub use refusals::refusals;

use self::code::Code;
use crate::apt::{Element, FunctionId, Program};
use crate::diagnostic::Diagnostic;
use crate::source::Sources;

/// The most places that hold cells of arrays, stacks and the output buffer. Each brings up to five transitions.
pub const MOST_STORAGE: u32 = 1 << 21;

/// The room that a net has for what only its run knows.
#[derive(Clone, Debug, PartialEq)]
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

/// What a net is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// One run, for which unrolling a long loop would take more time than it saves.
    Run,
    /// A file, whose steps count.
    File,
    /// The same, with a subnet for each function, even if that is called from only one place.
    Hierarchy,
}

/// A program that only has to be laid out as a net.
#[derive(Clone)]
pub struct Compiled {
    code: Code,
    /// With registers for places.
    pub interface: Interface,
    /// No more words go to the output buffer, or else `u64::MAX`.
    pub most_words: u64,
}

/// For `root` of a program that has no [`refusals`] and has been through the passes.
pub fn compile(
    program: &Program,
    root: FunctionId,
    sources: &Sources,
    capacity: &Capacity,
    purpose: Purpose,
) -> Result<Compiled, Box<Diagnostic>> {
    let mut compiled = lower::lower(program, root, sources, capacity, purpose)?;
    shrink::finish(&mut compiled.code);
    Ok(compiled)
}

impl Compiled {
    pub fn into_net(mut self) -> (Net, Interface) {
        (net::assemble(&mut self.code, &mut self.interface).net, self.interface)
    }

    /// The same net, with names.
    pub fn into_model(mut self, sources: &Sources) -> Model {
        let model = net::assemble(&mut self.code, &mut self.interface).into_model(&self.code, sources);
        Model { interface: Some(self.interface), ..model }
    }

    /// A net with a subnet for each function, and the files of those, whose names start with `stem`.
    pub fn into_hierarchy(self, sources: &Sources, stem: &str) -> (Model, Vec<(String, Model)>) {
        net::subnets::assemble(self.code, self.interface, sources, stem)
    }

    /// For each file and line, its places and its transitions.
    pub fn sizes(mut self, sources: &Sources) -> BTreeMap<(u32, usize), [usize; 2]> {
        let (net, mut sizes) = (net::assemble(&mut self.code, &mut self.interface), BTreeMap::<_, [usize; 2]>::new());
        for (kind, spans) in [net.place_spans, net.transition_spans].into_iter().enumerate() {
            spans.into_iter().for_each(|span| sizes.entry((span.file, sources.line(span))).or_default()[kind] += 1);
        }
        sizes
    }
}
