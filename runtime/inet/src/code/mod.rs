//! A book, made ready to run.
//!
//! A reference is expanded by a procedure: register code that does the interactions that the definition would bring
//! about, as far as its inputs have arrived, and builds nodes for the rest. There is one for each definition and each
//! number of arguments that it is called with, since the tuple `(a (b rest))` of a call is passed in registers.

pub mod block;
mod emit;
mod evaluate;
mod fork;
mod liveness;
mod plan;
mod references;

use rustc_hash::FxHashMap;

use self::block::Block;
use self::evaluate::Evaluator;
use self::plan::{Operators, Plan};
use super::book::{Book, DefinitionId, Operator};
use super::port::Port;
use aptc_base::element::Element;
use aptc_base::fault::Stop;
use aptc_base::scalar::BinaryOp;

pub type Register = u16;
/// Registers from here on hold the program's constants.
pub const FIRST_CONSTANT: usize = 1 << 15;
pub const REGISTERS: usize = 1 << 16;
/// As many as the label of a port can tell apart.
const MOST_OPERATORS: usize = 1 << 20;
/// Compiling recurses along trees, which have some thousand nodes at most.
const COMPILER_STACK: usize = 64 << 20;

/// A run of [`Program::lists`].
#[derive(Clone, Copy, Debug, Hash)]
pub struct List {
    pub start: u32,
    pub length: u16,
}

/// `to` is the first of the registers that are set. An instruction whose input is of another kind builds the
/// node that it stands for, and sets them to pointers to that node's cells.
#[derive(Clone, Copy, Debug, Hash)]
pub enum Instruction {
    /// `from ~ (to to+1)`. An input is worth waiting for, and then only registers below `to` need be kept.
    Split {
        from: Register,
        to: Register,
        is_input: bool,
    },
    /// `from ~ {to to+1}`
    Copy {
        from: Register,
        kind: Register,
        to: Register,
    },
    /// `left ~ $(right to)`, with the label of that node.
    Operate {
        left: Register,
        right: Register,
        label: u8,
        to: Register,
    },
    /// A fast path for the commonest case of the next instruction.
    Binary {
        op: BinaryOp,
        ty: Element,
        operator: u32,
        left: Register,
        right: Register,
        to: Register,
    },
    Apply {
        operator: u32,
        operands: List,
        to: Register,
    },
    /// The same for a `$verify` whose pair is taken apart at once.
    Verify {
        operator: u32,
        operands: List,
        to: Register,
    },
    /// Goes on if a typed number is 0. It consumes nothing, so one in a box counts as absent.
    Test {
        from: Register,
        otherwise: u32,
        absent: u32,
    },
    /// Goes on if the number is 0. Otherwise sets `to` to one less.
    Switch {
        from: Register,
        to: Register,
        otherwise: u32,
        absent: u32,
    },
    /// Goes on if an operand of a strict call has arrived.
    Await {
        from: Register,
        absent: u32,
    },
    /// Sets the principal port and pointers to both cells, and only then reads `cells`.
    Make {
        kind: Register,
        cells: [Register; 2],
        to: Register,
    },
    /// Sets both ends of a new wire.
    Wire {
        to: Register,
    },
    Box {
        ty: Element,
        bits: Register,
        to: Register,
    },
    /// Sets the root of a new copy of a block.
    Instantiate {
        block: u32,
        to: Register,
    },
    Link(Register, Register),
    Move {
        from: Register,
        to: Register,
    },
    /// Leaves a call in the buffer. Its target is the number of a procedure until all have their positions.
    Call {
        target: u32,
        arguments: List,
        /// An input is wired to a call that runs before it.
        depends: bool,
    },
    /// This and the next two count the interactions that were done in compiling.
    TailCall {
        target: u32,
        arguments: List,
        done: u16,
    },
    Jump {
        target: u32,
        done: u16,
    },
    Return {
        done: u16,
    },
}

#[derive(Clone, Copy, Hash)]
pub struct OperatorEntry {
    pub operator: Operator,
    pub operands: usize,
    /// What a strict call runs.
    pub procedure: u32,
}

pub struct Program<'a> {
    pub book: &'a Book,
    pub code: Vec<Instruction>,
    /// Where each procedure starts. Those that take no tuple apart have the numbers of their definitions.
    pub starts: Vec<u32>,
    /// The definition and the length of the tuple of each procedure.
    pub procedures: Vec<(u32, usize)>,
    pub has_amb: bool,
    pub lists: Vec<Register>,
    pub constants: Vec<Port>,
    pub blocks: Vec<Block>,
    pub operators: Vec<OperatorEntry>,
    /// For each definition, whether it neither holds a duplicator nor names a definition that does.
    pub safe: Vec<bool>,
    /// The block of `main`.
    pub main: u32,
}

impl<'a> Program<'a> {
    pub fn new(book: &'a Book, main: DefinitionId, blocks_only: bool) -> Result<Self, Stop> {
        let mut operators = Operators::default();
        let plans: Vec<_> = book.definitions.iter().map(|one| Plan::new(&one.net, &mut operators)).collect();
        if operators.list.len() > MOST_OPERATORS {
            return Err(Stop::bad_input(format!("a book has at most {MOST_OPERATORS} different operators")));
        }
        let compile = || Compiler::new(book, &plans, blocks_only).compile(main, &operators);
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(COMPILER_STACK).spawn_scoped(scope, compile);
            let thread = thread.map_err(|error| Stop::fault(format!("cannot start a thread: {error}")))?;
            Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }

    /// The definition whose code is at `position`.
    pub fn definition_at(&self, position: u32) -> DefinitionId {
        DefinitionId(self.procedures[self.procedure_at(position)].0)
    }

    pub fn procedure_at(&self, position: u32) -> usize {
        self.starts.partition_point(|&start| start <= position) - 1
    }

    #[inline(always)]
    pub fn list(&self, List { start, length }: List) -> &[Register] {
        &self.lists[start as usize..][..length as usize]
    }
}

struct Compiler<'a, 'p> {
    program: Program<'a>,
    plans: &'p [Plan],
    /// For each definition, its nodes with those of all that it names; none if it leads to a recursion.
    weights: Vec<Option<usize>>,
    arities: Vec<usize>,
    procedure_numbers: FxHashMap<(u32, usize), u32>,
    block_numbers: FxHashMap<u32, u32>,
    constant_registers: FxHashMap<Port, Register>,
    /// How many more nodes may be compiled, in all and in this procedure. It keeps compiling linear in the book.
    budget: usize,
    procedure_budget: usize,
    /// For each register that this procedure uses, whether it is an input: an argument but the last, or part of one.
    inputs: Vec<bool>,
}

impl<'a, 'p> Compiler<'a, 'p> {
    fn new(book: &'a Book, plans: &'p [Plan], blocks_only: bool) -> Self {
        let program = Program {
            book,
            code: Vec::new(),
            starts: Vec::new(),
            procedures: Vec::new(),
            has_amb: plans.iter().any(|plan| plan.has_amb),
            lists: Vec::new(),
            constants: Vec::new(),
            blocks: Vec::new(),
            operators: Vec::new(),
            safe: references::safe(book),
            main: 0,
        };
        let mut compiler = Self {
            program,
            plans,
            arities: references::arities(book),
            weights: references::weights(book, |id| evaluate::size(&plans[id])),
            procedure_numbers: FxHashMap::default(),
            block_numbers: FxHashMap::default(),
            constant_registers: FxHashMap::default(),
            budget: if blocks_only { 0 } else { 100_000 + 16 * plans.iter().map(evaluate::size).sum::<usize>() },
            procedure_budget: 0,
            inputs: Vec::new(),
        };
        compiler.constant(Port::CONSTRUCTOR);
        compiler
    }

    fn compile(mut self, main: DefinitionId, operators: &Operators) -> Program<'a> {
        self.program.main = self.block(main.0);
        for definition in 0..self.plans.len() {
            self.procedure(definition as u32, 0);
        }
        for &(operator, operands) in &operators.list {
            let procedure = operator.callee().map_or(0, |id| self.procedure(id.0, operands - operator.statuses()));
            self.program.operators.push(OperatorEntry { operator, operands, procedure });
        }
        while let Some(&(definition, length)) = self.program.procedures.get(self.program.starts.len()) {
            let start = self.program.code.len();
            self.program.starts.push(start as u32);
            Evaluator::procedure(&mut self, definition, length);
            self.shorten_endings(start);
        }
        for instruction in &mut self.program.code {
            if let Instruction::Call { target, .. } | Instruction::TailCall { target, .. } = instruction {
                *target = self.program.starts[*target as usize];
            }
        }
        self.program
    }

    fn procedure(&mut self, definition: u32, length: usize) -> u32 {
        *self.procedure_numbers.entry((definition, length)).or_insert_with(|| {
            self.program.procedures.push((definition, length));
            self.program.procedures.len() as u32 - 1
        })
    }

    fn block(&mut self, definition: u32) -> u32 {
        *self.block_numbers.entry(definition).or_insert_with(|| {
            self.program.blocks.push(Block::new(definition, &self.plans[definition as usize]));
            self.program.blocks.len() as u32 - 1
        })
    }

    fn constant(&mut self, port: Port) -> Register {
        *self.constant_registers.entry(port).or_insert_with(|| {
            self.program.constants.push(port);
            Register::try_from(FIRST_CONSTANT + self.program.constants.len() - 1).expect("the budget leaves room")
        })
    }

    fn registers(&mut self, count: usize) -> Register {
        let first = self.inputs.len();
        assert!(first + count <= FIRST_CONSTANT, "the budget leaves room");
        self.inputs.resize(first + count, false);
        first as Register
    }

    fn list(&mut self, registers: &[Register]) -> List {
        let start = self.program.lists.len() as u32;
        self.program.lists.extend(registers);
        List { start, length: registers.len() as u16 }
    }

    /// Gives the instruction's position.
    fn emit(&mut self, instruction: Instruction) -> usize {
        self.program.code.push(instruction);
        self.program.code.len() - 1
    }

    /// A jump to a return is a return, and a call before one is a tail call.
    fn shorten_endings(&mut self, start: usize) {
        let code = &mut self.program.code;
        for position in (start..code.len() - 1).rev() {
            match (code[position], code[position + 1]) {
                (Instruction::Jump { target, done }, _) => {
                    if let Instruction::Return { done: later } = code[target as usize] {
                        code[position] = Instruction::Return { done: done + later };
                    }
                }
                (Instruction::Call { target, arguments, .. }, Instruction::Return { done }) => {
                    code[position] = Instruction::TailCall { target, arguments, done };
                }
                _ => {}
            }
        }
    }
}
