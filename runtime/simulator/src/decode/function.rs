//! Decodes one function: its declarations, scopes and labels.

use std::collections::HashMap;

use super::opcode::Opcode;
use super::{Decoded, ModuleDecoder, References, Rejection, Symbol, cas_loops, layout};
use crate::alu::LaneFunction;
use crate::program::{Destination, Function, Instruction, Operation, Slot, Source};
use crate::syntax::{self, Operand, Statement, Variable, error_at};
use crate::types::{Space, Type};
use aptc_gpu::Result;

/// Frames are stacked without padding, so their size keeps the alignment of the widest access.
const FRAME_ALIGNMENT: usize = 16;

#[derive(Default)]
pub struct Scope<'a> {
    pub declared_registers: HashMap<&'a str, (Option<u64>, Type)>,
    /// Registers get their numbers on first use, so unused ones take no room.
    pub registers: HashMap<&'a str, Destination>,
    pub symbols: HashMap<&'a str, Symbol>,
    /// The calls in sibling scopes reuse the same part of the frame for their parameters.
    frame_bytes_outside: usize,
}

pub struct FunctionDecoder<'m, 'a> {
    pub module: &'m mut ModuleDecoder<'a>,
    pub is_kernel: bool,
    pub scopes: Vec<Scope<'a>>,
    /// Until the end, branches hold indices into `label_positions`.
    pub labels: HashMap<&'a str, usize>,
    pub branch_tables: HashMap<&'a str, &'a [&'a str]>,
    pub references: References,
    /// The flag that `add.cc` and its kin pass on.
    pub carry: Destination,
    /// Pairs of the destination and the source of each `mov`.
    pub moves: Vec<(Source, Source)>,
    code: Vec<Instruction>,
    label_positions: Vec<usize>,
    registers: u32,
    frame_bytes: usize,
    peak_frame_bytes: usize,
    line: u32,
    guard: Option<(Source, bool)>,
}

/// Appends the function and its code to the program.
pub fn decode<'a>(module: &mut ModuleDecoder<'a>, function: &'a syntax::Function<'a>) -> Result<References> {
    let mut decoder = FunctionDecoder {
        module,
        is_kernel: function.is_kernel,
        scopes: vec![Scope::default()],
        labels: HashMap::new(),
        branch_tables: HashMap::new(),
        references: References::default(),
        carry: Destination { register: 0, width_mask: 1 },
        moves: Vec::new(),
        code: Vec::new(),
        label_positions: Vec::new(),
        registers: 1,
        frame_bytes: 0,
        peak_frame_bytes: 0,
        line: function.line,
        guard: None,
    };
    let parameters = if function.is_kernel {
        decoder.declare_kernel_parameters(&function.parameters)
    } else {
        function.parameters.iter().map(|parameter| decoder.declare_in_frame(parameter)).collect()
    };
    let results = function.results.iter().map(|result| decoder.declare_in_frame(result)).collect();
    decoder.collect_labels(&function.body)?;
    for (line, statement) in &function.body {
        decoder.line = *line;
        decoder.statement(statement)?;
    }
    decoder.guard = None;
    decoder.emit(Operation::Return);
    cas_loops::strengthen_loads_that_seed_cas(&mut decoder.code, &decoder.moves);

    let program = &mut decoder.module.program;
    let entry = program.code.len();
    program.code.extend(layout::arrange(decoder.code, &decoder.label_positions, entry));
    program.functions.push(Function {
        name: function.name.to_owned(),
        is_kernel: function.is_kernel,
        entry,
        registers: decoder.registers as usize,
        frame_bytes: decoder.peak_frame_bytes.next_multiple_of(FRAME_ALIGNMENT),
        parameters,
        results,
        max_threads: function.max_threads,
        required_block: function.required_block,
        shared_variables: Vec::new(),
    });
    Ok(decoder.references)
}

fn append_slot(end: &mut usize, variable: &Variable) -> Slot {
    let slot = Slot { offset: end.next_multiple_of(variable.alignment), bytes: variable.bytes };
    *end = slot.offset + slot.bytes;
    slot
}

impl<'a> FunctionDecoder<'_, 'a> {
    fn scope(&mut self) -> &mut Scope<'a> {
        self.scopes.last_mut().expect("the parser balances the braces")
    }

    fn declare_kernel_parameters(&mut self, parameters: &[Variable<'a>]) -> Vec<Slot> {
        let mut end = 0;
        let declare = |parameter: &Variable<'a>| {
            let slot = append_slot(&mut end, parameter);
            self.scope().symbols.insert(parameter.name, Symbol::Address(slot.offset as u64));
            slot
        };
        parameters.iter().map(declare).collect()
    }

    fn declare_in_frame(&mut self, variable: &Variable<'a>) -> Slot {
        let slot = append_slot(&mut self.frame_bytes, variable);
        self.peak_frame_bytes = self.peak_frame_bytes.max(self.frame_bytes);
        self.scope().symbols.insert(variable.name, Symbol::Frame(slot));
        slot
    }

    fn collect_labels(&mut self, body: &'a [(u32, Statement<'a>)]) -> Result<()> {
        for (line, statement) in body {
            match statement {
                Statement::Label(name) if self.labels.contains_key(name) => {
                    return Err(error_at(*line, format!("the label `{name}` is defined twice")));
                }
                Statement::Label(name) => _ = self.labels.insert(name, self.labels.len()),
                Statement::BranchTargets { name, labels } => _ = self.branch_tables.insert(name, labels),
                _ => {}
            }
        }
        Ok(())
    }

    fn statement(&mut self, statement: &Statement<'a>) -> Result<()> {
        match statement {
            Statement::OpenScope => {
                self.scopes.push(Scope { frame_bytes_outside: self.frame_bytes, ..Scope::default() })
            }
            Statement::CloseScope => {
                self.frame_bytes = self.scope().frame_bytes_outside;
                self.scopes.pop();
            }
            Statement::Registers { name, count, of } => _ = self.scope().declared_registers.insert(name, (*count, *of)),
            Statement::Variable(variable) => match variable.space {
                Space::Local | Space::Param => _ = self.declare_in_frame(variable),
                Space::Shared => {
                    let symbol = self.module.place_shared(variable)?;
                    self.scope().symbols.insert(variable.name, symbol);
                }
                _ => {
                    return Err(error_at(self.line, format!("`{}` must be declared outside functions", variable.name)));
                }
            },
            Statement::Label(_) => self.label_positions.push(self.code.len()),
            Statement::BranchTargets { .. } => {}
            Statement::Instruction(instruction) => {
                let start = self.code.len();
                match self.instruction(instruction) {
                    Ok(()) => {}
                    Err(Rejection::Invalid(message)) => return Err(error_at(self.line, message)),
                    Err(Rejection::Unknown) => {
                        self.code.truncate(start);
                        self.emit(Operation::Unknown(instruction.opcode.to_owned()));
                    }
                }
                if let Some(first) = self.code.get_mut(start) {
                    first.counted = true;
                }
            }
        }
        Ok(())
    }

    fn instruction(&mut self, instruction: &syntax::Instruction<'a>) -> Decoded<()> {
        self.guard = match instruction.guard {
            Some((predicate, wanted)) => Some((self.register(predicate)?.into(), wanted)),
            None => None,
        };
        let opcode = &mut Opcode::new(instruction.opcode);
        let operands: &[Operand] = &instruction.operands;
        match opcode.name {
            "ld" | "ldu" | "st" | "atom" | "red" => self.access(opcode, operands),
            "cvta" | "isspacep" => self.address_space(opcode, operands),
            "bra" | "brx" | "call" | "ret" | "exit" | "trap" => self.jump(opcode, operands),
            "bar" if opcode.modifiers.contains(&"warp") => self.collective(opcode, operands),
            "shfl" | "vote" | "match" => self.collective(opcode, operands),
            "bar" | "barrier" => self.barrier(opcode, operands),
            "membar" | "fence" => self.fence(opcode),
            "activemask" => self.active_mask(opcode, operands),
            "mov" => self.mov(opcode, operands),
            "cvt" => self.convert(opcode, operands),
            "setp" | "set" => self.compare(opcode, operands),
            "addc" | "subc" | "madc" => self.carry_chain(opcode, operands),
            "add" | "sub" | "mad" if opcode.modifiers.contains(&"cc") => self.carry_chain(opcode, operands),
            _ => self.arithmetic(opcode, operands),
        }?;
        if opcode.modifiers.is_empty() { Ok(()) } else { Err(Rejection::Unknown) }
    }

    pub fn emit(&mut self, operation: Operation) {
        let next = self.code.len() + 1;
        self.code.push(Instruction { operation, guard: self.guard, next, line: self.line, counted: false });
    }

    pub fn emit_compute(&mut self, function: LaneFunction, to: Destination, operands: &[Source]) {
        let from = std::array::from_fn(|index| operands.get(index).copied().unwrap_or(Source::ZERO));
        self.emit(Operation::Compute { function, to, from });
    }

    pub fn new_register(&mut self, of: Type) -> Destination {
        self.registers += 1;
        Destination { register: self.registers - 1, width_mask: of.mask() }
    }

    /// Computes an intermediate value into a register of its own.
    pub fn temporary(&mut self, function: LaneFunction, of: Type, operands: &[Source]) -> Source {
        let to = self.new_register(of);
        self.emit_compute(function, to, operands);
        to.into()
    }
}
