//! Interaction nets: their text, and a reducer that works in tasks and in stages.

mod barrier;
mod block;
mod board;
mod book;
mod code;
mod heap;
pub mod host;
mod io;
pub mod native;
mod operator;
mod port;
mod read_back;
mod schedule;
mod small;
mod stack;
mod stages;
mod tasks;
mod text;
mod validate;
mod worker;

use std::num::{NonZeroU64, NonZeroUsize};
use std::sync::Arc;
use std::time::Duration;

pub use block::BlockOp;
pub use book::{
    Book, Definition, DefinitionId, Kind, MOST_LABEL, MOST_OPERANDS, Net, Node, Number, Operator, Small, Tree,
};
pub use text::{MOST_DRAWN, SyntaxError, parse, parse_bytes};

use aptc_base::fault::Stop;

/// More threads than this are not started.
pub const MOST_THREADS: usize = 256;

/// Serves the operators that a net cannot compute itself, one call at a time.
pub trait Foreign: Send {
    fn call(&mut self, operator: u32, operands: &[Number]) -> Result<Number, Stop>;

    /// Whether it would like to free the strings that the net no longer holds.
    fn wants_roots(&self) -> bool {
        false
    }

    /// Is given every `str` and `i64` in the net, and perhaps some that have left it.
    fn collect(&mut self, _roots: &mut dyn Iterator<Item = u64>) {}
}

/// What becomes of a normal form that is a call of one of HVM2's IO functions.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Io {
    /// It is the result.
    #[default]
    Off,
    On,
    /// A reference that `@main` reduces to is also expanded, to see whether it gives a call.
    Eager,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// By default `APTC_THREADS`, `OMP_NUM_THREADS`, or one for each core.
    pub threads: Option<NonZeroUsize>,
    /// Bytes for nodes and waiting redexes. By default, three quarters of what the machine or the cgroup allows.
    pub max_memory: Option<u64>,
    pub max_interactions: Option<u64>,
    /// Instantiate every definition as a block, and compile none.
    pub blocks_only: bool,
    /// Work in stages however narrow the net is, with this many interactions for each thread in a round.
    pub fixed_rounds: Option<NonZeroU64>,
    /// Offer a task after this many interactions each time, whether or not that pays.
    pub fixed_tasks: Option<NonZeroU64>,
    /// Makes native code of hot procedures. If there is none, or it fails, the run stays in register code.
    pub compiler: Option<Arc<dyn native::Compiler>>,
    /// Compile what has run after this many interactions, whether or not that pays. With 0, the code is made from
    /// guesses. A failure is then a fault.
    pub fixed_native: Option<u64>,
    pub io: Io,
    /// Expand a reference that holds a duplicator when it meets one without a label. That may give a wrong result.
    pub clones_references: bool,
}

#[derive(Debug)]
pub struct Outcome {
    /// The tree at the root. A variable occurs once if its wire leads out of that tree.
    pub result: Net,
    /// Counted as HVM2 counts them, whatever the schedule.
    pub interactions: u64,
    /// How many rounds of stages there were.
    pub rounds: u64,
    /// How many barriers those rounds had.
    pub barriers: u64,
    /// How many parts of the net went to another thread.
    pub tasks: u64,
    /// How long threads waited for a task, summed over all.
    pub idle: Duration,
    /// Whether the run had native code at its end.
    pub is_native: bool,
    /// For each definition, how often it was copied as a block.
    pub copies: Vec<u64>,
    /// The size that the heap grew to.
    pub peak_nodes: u64,
    /// The nodes that are neither free nor part of the result.
    pub leaked_nodes: u64,
}

/// Reduces `@main` to its normal form.
pub fn run(book: &Book, settings: &Settings, foreign: Option<&mut dyn Foreign>) -> Result<Outcome, Stop> {
    let main = validate::validate(book).map_err(Stop::bad_input)?;
    let program = code::Program::new(book, main, settings.blocks_only)?;
    schedule::reduce(&program, settings, foreign)
}

/// The whole net, with its redexes, once `interactions` are done. A step that makes pairs vanish counts those too.
pub fn net_after(book: &Book, settings: &Settings, interactions: u64) -> Result<Net, Stop> {
    let main = validate::validate(book).map_err(Stop::bad_input)?;
    if interactions == 0 {
        return Ok(Net { root: Tree::Reference(main), ..Net::default() });
    }
    schedule::net_after(&code::Program::new(book, main, true)?, settings, interactions)
}
