//! One thread of the reducer: its redexes, its free nodes, and the rules.

mod blocks;
pub mod buffers;
pub mod detach;
mod execute;
pub mod native;
mod operators;
mod pauses;
pub mod rules;
mod step;
mod wires;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use self::buffers::{Buffers, Rule, Rules};
use self::execute::Registers;
use self::native::Native;
use super::Foreign;
use super::block::{GROWTH, Value};
use super::book::{Number, Operator};
use super::code::Program;
use super::heap::{Cells, Heap};
use super::native::Tier;
use super::port::{self, LABEL_BITS, PRINCIPAL_BITS, Port, TAG_BITS};
use super::stack::Stack;
use aptc_base::element::Element;
use aptc_base::fault::Stop;

/// This many commutations at a time, newest first, keep the nodes that they make in the L1 cache.
const COMMUTE_BATCH: usize = 64;
/// Free nodes beyond twice this go back to the heap, so that one thread does not hoard while another grows it.
const FREE_KEPT: usize = 1 << 14;
/// After each round, this many of the nodes that a thread would use next are searched for those of other threads.
const FREE_SORTED: usize = 1 << 12;

/// What all threads see.
pub struct Shared<'a> {
    pub program: &'a Program<'a>,
    pub heap: Heap,
    pub foreign: Option<Mutex<&'a mut dyn Foreign>>,
    pub max_interactions: Option<u64>,
    pub clones_references: bool,
    /// As far as the threads have reported them.
    pub interactions: AtomicU64,
    /// For each instruction, whether a procedure has paused there for something that did not come.
    pub waits_in_vain: Vec<AtomicBool>,
    pub tier: Option<Tier<'a>>,
}

impl Shared<'_> {
    #[inline(always)]
    fn on_numbers(&self, operator: Operator, numbers: &[Number]) -> Result<Number, Stop> {
        match (operator, &self.foreign) {
            (Operator::Foreign(number), Some(foreign)) => {
                foreign.lock().unwrap_or_else(PoisonError::into_inner).call(number, numbers)
            }
            (Operator::Foreign(number), None) => {
                Err(Stop::fault(format!("nothing serves `$host.{number}`: the net has no `#host` line")))
            }
            _ => operator.evaluate(numbers).map_err(Stop::fault),
        }
    }

    pub fn foreign_wants_roots(&self) -> bool {
        self.foreign.as_ref().is_some_and(|foreign| foreign.lock().is_ok_and(|foreign| foreign.wants_roots()))
    }

    /// Lets the host free strings. No thread is at work, and `buffers` holds all redexes.
    pub fn collect_foreign(&self, buffers: &Buffers) {
        let Some(Ok(mut foreign)) = self.foreign.as_ref().map(Mutex::lock) else { return };
        // A new string comes from the host as an `i64`. Other ports count as 0, so that the host sees what a search costs.
        let handle = |port: Port| port.bits_of(Element::String).or(port.bits_of(Element::Long)).unwrap_or(0);
        let blocks = self.heap.nodes_with_blocks().map(|node| self.heap.cells().share_block(node));
        let strings = blocks.filter(|block| block.element == Element::String).flat_map(|block| block.cells.clone());
        foreign.collect(&mut self.heap.ports().chain(buffers.ports()).map(handle).chain(strings));
    }
}

/// What a thread may touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// No other thread runs, so any pointer is followed at once.
    Alone,
    /// The same within a closed part of the net, whose input may yet come from another.
    Task,
    /// The nodes of its own redexes, and those that it has made or consumed in this phase.
    Principal,
    /// The cells that pointers of one tag mean.
    Follow(Rule),
    /// Amb nodes, which have two principal pointers, and so one thread at a time.
    Amb,
}

#[repr(align(128))]
pub struct Worker<'s, 'a> {
    pub shared: &'s Shared<'a>,
    program: &'a Program<'a>,
    cells: Cells<'s>,
    pub buffers: Buffers,
    pub free: Stack<u32>,
    pub interactions: u64,
    /// As in [`super::Outcome`].
    pub tasks: u64,
    pub idle: Duration,
    pub copies: Vec<u64>,
    /// The interaction count at which reduction returns to the scheduler.
    until: u64,
    /// Whether reduction also returns there when a procedure pauses.
    pub stops_at_pause: bool,
    /// How often it has polled a paused procedure while idle.
    looks: u64,
    thread: usize,
    phase: Phase,
    /// The rules that are drained in this phase.
    drained: Rules,
    /// The label of the auxiliary pointers that are made now.
    stamp: u64,
    /// A mask and a value: a port may be followed in this phase if its masked bits equal the value.
    reach: u64,
    reach_mask: u64,
    registers: Option<Box<Registers>>,
    native: Native,
    reported_interactions: u64,
    reported_bytes: u64,
    /// Scratch space.
    numbers: Vec<Number>,
    values: Vec<Value>,
    places: Vec<u32>,
}

/// Ends the run. A fault unwinds to [`catch`], so that the rules need carry no status.
#[cold]
#[inline(never)]
fn fail(stop: Stop) -> ! {
    resume_unwind(Box::new(stop))
}

pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, Stop> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|cause| *cause.downcast().unwrap_or_else(|bug| resume_unwind(bug)))
}

impl<'s, 'a> Worker<'s, 'a> {
    pub fn new(shared: &'s Shared<'a>) -> Self {
        let mut worker = Self {
            shared,
            program: shared.program,
            cells: shared.heap.cells(),
            buffers: Buffers::default(),
            free: Stack::default(),
            interactions: 0,
            tasks: 0,
            idle: Duration::ZERO,
            copies: vec![0; shared.program.book.definitions.len()],
            until: 0,
            stops_at_pause: false,
            looks: 0,
            thread: 0,
            phase: Phase::Alone,
            drained: 0,
            stamp: 0,
            reach: 0,
            reach_mask: 0,
            registers: None,
            native: Native::default(),
            reported_interactions: 0,
            reported_bytes: 0,
            numbers: Vec::new(),
            values: Vec::new(),
            places: Vec::new(),
        };
        worker.enter(Phase::Alone, 0, 0);
        worker
    }

    /// Expands `main`, and gives the node whose left cell is the root.
    pub fn start(&mut self) -> u32 {
        let root = self.allocate([Port::IN, Port::EMPTY]);
        let main = self.instantiate(self.program.main);
        self.interactions += 1;
        self.link(main, self.pointer(port::LEFT_0, root));
        root
    }

    /// Phases are numbered from 1, alike on all threads. Nothing passes between threads within one, so a pointer that
    /// bears its number leads to a node that no other thread can reach.
    pub fn enter(&mut self, phase: Phase, number: u64, thread: usize) {
        (self.phase, self.thread, self.stops_at_pause) = (phase, thread, false);
        self.cells.enter((!matches!(phase, Phase::Alone | Phase::Task)).then_some((number, thread as u8)));
        // Once the numbers have outgrown the label, no pointer counts as new.
        self.stamp = Some(number << 4).filter(|&stamp| stamp <= LABEL_BITS).unwrap_or(0);
        let new = (if self.stamp == 0 { u64::MAX } else { self.stamp }, LABEL_BITS | PRINCIPAL_BITS);
        ((self.reach, self.reach_mask), self.drained) = match phase {
            Phase::Alone | Phase::Task => ((0, PRINCIPAL_BITS), Rule::Commute.bit() - 1),
            Phase::Principal => (new, Rule::SHRINKING),
            Phase::Follow(rule) => ((rule as u64, TAG_BITS), rule.bit()),
            Phase::Amb => (new, Rule::Amb.bit()),
        };
    }

    /// Does about `fuel` interactions, depth first, and says whether this phase has more to do.
    pub fn reduce(&mut self, fuel: u64) -> bool {
        self.until = self.interactions + fuel;
        let mut registers = self.take_registers();
        self.resume();
        let more = self.reduce_in_tier(&mut registers);
        self.registers = Some(registers);
        self.report();
        more
    }

    fn take_registers(&mut self) -> Box<Registers> {
        self.registers.take().unwrap_or_else(|| Registers::with(&self.program.constants))
    }

    /// `run_calls` does what [`Self::run_calls`] does.
    fn reduce_with(&mut self, mut run_calls: impl FnMut(&mut Self) -> bool) -> bool {
        loop {
            if self.buffers.pending & self.drained != 0 {
                self.drain();
            }
            if self.interactions >= self.until {
                break true;
            } else if self.buffers.pending & Rule::Commute.bit() != 0 {
                self.commute_batch();
            } else if !run_calls(self) && !self.resume_when_idle() {
                break false;
            }
        }
    }

    #[inline(never)]
    fn commute_batch(&mut self) {
        for _ in 0..COMMUTE_BATCH {
            let Some((a, b)) = self.buffers.pop(Rule::Commute) else { break };
            if b.tag() == port::OPERATOR { self.apply(a, b) } else { self.commute(a, b) }
        }
    }

    /// Empties the buffers of this phase, one kind at a time.
    #[inline(never)]
    pub fn drain(&mut self) {
        while self.buffers.pending & self.drained != 0 {
            self.drain_one(Rule::Erase, Self::erase);
            self.drain_one(Rule::Annihilate, Self::annihilate);
            self.drain_one(Rule::Operate, Self::operate);
            self.drain_one(Rule::Switch, Self::switch);
            self.drain_one(Rule::Apply, Self::apply);
            if self.buffers.pending & self.drained & !Rule::SHRINKING != 0 {
                self.drain_one(Rule::Amb, Self::amb);
                Rule::FOLLOWS.into_iter().for_each(|rule| self.drain_one(rule, Self::follow));
            }
        }
    }

    #[inline(always)]
    fn drain_one(&mut self, rule: Rule, interact: impl Fn(&mut Self, Port, Port)) {
        if self.buffers.pending & self.drained & rule.bit() != 0 {
            while let Some((a, b)) = self.buffers.pop(rule) {
                interact(self, a, b);
            }
        }
    }

    /// Ends the run if it has passed one of its limits.
    pub fn report(&mut self) {
        let bytes = (self.buffers.bytes() + self.free.capacity() * size_of::<u32>()) as u64;
        let growth = GROWTH.take();
        if bytes != self.reported_bytes || growth != 0 {
            let before = std::mem::replace(&mut self.reported_bytes, bytes) + growth.min(0).unsigned_abs();
            let bytes = bytes + growth.max(0) as u64;
            self.shared.heap.account(before, bytes).unwrap_or_else(|stop| fail(stop));
        }
        if let Some(most) = self.shared.max_interactions {
            let new = self.interactions - std::mem::replace(&mut self.reported_interactions, self.interactions);
            if self.shared.interactions.fetch_add(new, Relaxed) + new > most {
                fail(Stop::fault(format!("the net needs more than {most} interactions (see --max-interactions)")));
            }
        }
    }

    pub fn return_hoarded_nodes(&mut self) {
        if self.free.len() > 2 * FREE_KEPT {
            self.return_spare_nodes();
        }
    }

    /// Not within a phase of stages.
    pub fn return_spare_nodes(&mut self) {
        let first = self.free.len().saturating_sub(FREE_SORTED);
        self.free.edit(|free| self.shared.heap.take_back(self.thread, free, first, FREE_KEPT));
    }

    #[inline(always)]
    fn take_free(&mut self) -> u32 {
        match self.free.pop() {
            Some(node) => node,
            None => self.refill(),
        }
    }

    #[cold]
    #[inline(never)]
    fn refill(&mut self) -> u32 {
        self.free.edit(|free| self.shared.heap.supply(self.thread, free)).unwrap_or_else(|stop| fail(stop));
        self.free.pop().expect("the heap has just supplied some")
    }

    #[inline(always)]
    fn allocate(&mut self, cells: [Port; 2]) -> u32 {
        let node = self.take_free();
        self.cells.set_both(node, cells);
        node
    }

    #[inline(always)]
    pub fn make(&mut self, kind: Port, cells: [Port; 2]) -> Port {
        kind.at(self.allocate(cells))
    }
}
