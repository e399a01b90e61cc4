//! A program for a counter machine: the form between the APT and the net.
//!
//! A register is a place, and holds a natural number up to [`MOST`]. Each operation is what one or a few firings do.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::source::Span;

/// The most tokens that a place of the existing machines holds.
pub const MOST: u64 = i32::MAX as u64;

pub type Register = u32;
pub type Weights = Vec<(Register, u64)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RoutineId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BankId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Keeps its value for as long as anything that was computed from it is in use.
    Temporary,
    Variable,
    /// Read by other routines or after the run, so that it is never dead.
    Pinned,
}

/// Takes its inputs and gives its outputs, as many times as it can.
#[derive(Clone, Debug)]
pub struct Rule {
    pub inputs: Weights,
    pub outputs: Weights,
}

/// What each `unit` of a number adds to other registers.
#[derive(Clone, Debug)]
pub struct Part {
    pub unit: u64,
    pub to: Weights,
}

#[derive(Clone, Debug)]
pub enum Op {
    /// Starts a register afresh, at zero.
    Define(Register),
    /// Counts `from` out in ever smaller units, of which the last is 1. Without `keep` it is left empty.
    Add {
        from: Register,
        parts: Vec<Part>,
        keep: bool,
    },
    /// Adds a constant. The result is never negative.
    Offset(Register, i64),
    /// Applies the first rule that it can, until there is none.
    Rewrite(Vec<Rule>),
    Call(Call),
    /// Does nothing. What follows in its block comes from this part of the source.
    At(Span),
}

impl Op {
    pub fn add(from: Register, to: Weights) -> Self {
        Self::Add { from, parts: vec![Part { unit: 1, to }], keep: true }
    }

    pub fn clear(from: Register) -> Self {
        Self::Add { from, parts: vec![Part { unit: 1, to: Vec::new() }], keep: false }
    }

    /// Calls `action` on each register that the operation adds to. A call has none.
    pub fn each_target(&self, mut action: impl FnMut(Register)) {
        match self {
            Self::Add { parts, .. } => parts.iter().flat_map(|part| &part.to).for_each(|arc| action(arc.0)),
            Self::Rewrite(rules) => rules.iter().flat_map(|rule| &rule.outputs).for_each(|arc| action(arc.0)),
            Self::Offset(register, _) => action(*register),
            Self::Define(_) | Self::Call(_) | Self::At(_) => {}
        }
    }
}

#[derive(Clone, Debug)]
pub struct Call {
    pub routine: RoutineId,
    /// The registers that the routine empties, and those that it fills.
    pub takes: Vec<Register>,
    pub gives: Vec<Register>,
    /// Where the caller's registers wait, if the routine may lead back to the caller.
    pub stack: Option<BankId>,
}

#[derive(Clone, Debug)]
pub struct Case {
    pub at_least: Weights,
    /// The registers hold exactly that much, and the jump takes it.
    pub spends: bool,
    pub target: Label,
}

impl Case {
    pub fn when(at_least: Weights, target: Label) -> Self {
        Self { at_least, spends: false, target }
    }

    pub fn otherwise(target: Label) -> Self {
        Self::when(Vec::new(), target)
    }
}

#[derive(Clone, Debug)]
pub enum End {
    /// Goes to the first case that holds, and waits if none does.
    Branch(Vec<Case>),
    Return(RoutineId),
    /// Puts tokens in a register as the net's last step.
    Halt(Register, u64),
}

#[derive(Clone, Debug)]
pub struct Block {
    pub ops: Vec<Op>,
    pub end: End,
}

impl Block {
    pub fn cases(&self) -> &[Case] {
        match &self.end {
            End::Branch(cases) => cases,
            End::Return(_) | End::Halt(..) => &[],
        }
    }
}

/// A subnet that several places of the program share.
#[derive(Clone, Debug)]
pub struct Routine {
    /// That of a bank has none.
    pub entry: Option<Label>,
    pub takes: Vec<Register>,
    pub gives: Vec<Register>,
    /// Holds the number of the call to go back to.
    pub link: Register,
    /// It uses no pinned register.
    pub is_pure: bool,
    /// Its name, if it is a function of the program.
    pub function: Option<String>,
}

/// One digit's way into and out of a bank.
#[derive(Clone, Copy, Debug)]
pub struct Lane {
    pub incoming: Register,
    /// What the cell held before an exchange.
    pub outgoing: Register,
    /// What it holds, after a load.
    pub copy: Register,
}

/// What the cells of a bank are called.
#[derive(Clone, Debug, Default)]
pub struct Title {
    pub name: Option<String>,
    pub extents: Vec<usize>,
    /// For each digit of a cell. Any further ones are numbered.
    pub suffixes: Vec<&'static str>,
}

impl Title {
    pub fn plain(name: &str) -> Self {
        Self { name: Some(name.into()), extents: Vec::new(), suffixes: vec![""] }
    }

    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or("array")
    }

    pub fn suffix(&self, digit: usize) -> String {
        self.suffixes.get(digit).map_or_else(|| format!("_{digit}"), |&suffix| suffix.into())
    }
}

/// Cells of equally many registers, and the routine that reaches one by its number.
#[derive(Clone, Debug)]
pub struct Bank {
    pub cells: u32,
    /// Cell after cell. Those of a stack or a buffer are made once its size is known.
    pub registers: Range<Register>,
    pub lanes: Vec<Lane>,
    pub routine: RoutineId,
    pub address: Register,
    /// A token for each access to a bank that is ever read, and one more for an exchange.
    pub signals: Option<[Register; 2]>,
    /// The first free cell of a heap, a stack or a buffer.
    pub top: Register,
    pub title: Title,
    /// The routine that declares its one array.
    pub owner: Option<RoutineId>,
}

impl Bank {
    pub fn cell(&self, address: u32) -> Range<Register> {
        let first = self.registers.start + address * self.lanes.len() as u32;
        first..first + self.lanes.len() as u32
    }

    /// With `address` set, puts a cell's digits in the lanes' copies.
    pub fn load(&self) -> Vec<Op> {
        let reading = self.signals.map(|[reading, _]| reading);
        self.access(reading.as_slice(), &[], self.lanes.iter().map(|lane| lane.copy).collect())
    }

    /// With `address` set, exchanges a cell for what `filled` of the lanes bring.
    pub fn exchange(&self, filled: usize, emptied: usize) -> Vec<Op> {
        let gives = self.lanes[..emptied].iter().map(|lane| lane.outgoing).collect();
        self.access(self.signals.as_slice().as_flattened(), &self.lanes[..filled], gives)
    }

    fn access(&self, signals: &[Register], filled: &[Lane], gives: Vec<Register>) -> Vec<Op> {
        let mut ops: Vec<_> = signals.iter().flat_map(|&signal| [Op::Define(signal), Op::Offset(signal, 1)]).collect();
        let takes = filled.iter().map(|lane| lane.incoming).chain(signals.iter().copied()).chain([self.address]);
        ops.push(Op::Call(Call { routine: self.routine, takes: takes.collect(), gives, stack: None }));
        ops
    }
}

#[derive(Clone, Debug, Default)]
pub struct Code {
    pub roles: Vec<Role>,
    pub marking: Vec<u32>,
    pub blocks: Vec<Block>,
    /// The first is the program, which nothing calls.
    pub routines: Vec<Routine>,
    pub banks: Vec<Bank>,
    /// The part of the source that is being lowered, and for each register the one that has made it.
    pub span: Span,
    pub spans: Vec<Span>,
    pub names: FxHashMap<Register, String>,
    /// For each spare place, the register that waits in it.
    pub homes: FxHashMap<Register, Register>,
}

impl Code {
    pub fn registers(&mut self, role: Role, count: usize) -> Range<Register> {
        let first = self.roles.len();
        self.roles.resize(first + count, role);
        self.marking.resize(first + count, 0);
        self.spans.resize(first + count, self.span);
        first as Register..(first + count) as Register
    }

    pub fn register(&mut self, role: Role) -> Register {
        self.registers(role, 1).start
    }

    pub fn is_pinned(&self, register: Register) -> bool {
        self.roles[register as usize] == Role::Pinned
    }

    pub fn routine(&mut self, entry: Option<Label>, takes: Vec<Register>, gives: Vec<Register>) -> RoutineId {
        let link = self.register(Role::Variable);
        self.names.insert(link, "caller".into());
        self.routines.push(Routine { entry, takes, gives, link, is_pure: false, function: None });
        RoutineId(self.routines.len() - 1)
    }

    /// A bank without cells or lanes.
    pub fn bank(&mut self, is_read: bool, title: Title) -> BankId {
        let (routine, address) = (self.routine(None, Vec::new(), Vec::new()), self.register(Role::Variable));
        let signals = is_read.then(|| [(); 2].map(|()| self.register(Role::Variable)));
        let top = self.register(Role::Pinned);
        let (registers, lanes) = (0..0, Vec::new());
        self.banks.push(Bank { cells: 0, registers, lanes, routine, address, signals, top, title, owner: None });
        BankId(self.banks.len() - 1)
    }

    pub fn widen(&mut self, BankId(bank): BankId, lanes: usize) {
        while self.banks[bank].lanes.len() < lanes {
            let [incoming, outgoing, copy] = [(); 3].map(|()| self.register(Role::Variable));
            self.banks[bank].lanes.push(Lane { incoming, outgoing, copy });
        }
    }

    /// Gives a bank that has all its lanes its cells.
    pub fn furnish(&mut self, BankId(bank): BankId, cells: u32) {
        self.banks[bank].registers = self.registers(Role::Pinned, cells as usize * self.banks[bank].lanes.len());
        self.banks[bank].cells = cells;
    }
}
