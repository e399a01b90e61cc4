//! Turns the tree of a module into a `Program`, and places its variables in memory.

mod access;
mod arithmetic;
mod cas_loops;
mod control;
mod function;
mod layout;
mod opcode;
mod operands;

use std::collections::{BTreeSet, HashMap};

use super::lanes::WARP_SIZE;
use super::memory::{GlobalMemory, MAX_SHARED_VARIABLES, shared_address};
use super::program::{Program, Source};
use super::syntax::{self, Scalar, Variable, error_at};
use super::types::Space;
use aptc_gpu::{DeviceError, Result};

/// For all of a module's variables in constant space, as in ptxas.
const MAX_CONSTANT_BYTES: usize = 64 << 10;

/// Why an instruction did not decode.
enum Rejection {
    /// It may be valid PTX, so it is an error only if a thread reaches it.
    Unknown,
    /// No assembler would accept it.
    Invalid(String),
}

type Decoded<T> = std::result::Result<T, Rejection>;

/// Where a variable lives.
#[derive(Clone, Copy)]
enum Symbol {
    /// In global, constant or kernel parameter space.
    Address(u64),
    Shared(usize),
    Frame(super::program::Slot),
}

struct ModuleDecoder<'a> {
    module: &'a syntax::Module<'a>,
    program: Program,
    symbols: HashMap<&'a str, Symbol>,
    functions: HashMap<&'a str, usize>,
    constants: HashMap<u64, Source>,
}

/// What one function refers to directly.
#[derive(Default)]
struct References {
    functions: BTreeSet<usize>,
    shared_variables: BTreeSet<usize>,
}

pub fn decode(module: &syntax::Module, memory: &mut GlobalMemory) -> Result<Program> {
    let mut decoder = ModuleDecoder {
        module,
        program: Program { shared_variables: vec![("dynamic shared memory".into(), 0)], ..Program::default() },
        symbols: HashMap::new(),
        functions: HashMap::new(),
        constants: HashMap::new(),
    };
    // Makes `Source::ZERO` true.
    decoder.constant(0);
    for (index, function) in module.functions.iter().enumerate() {
        if decoder.functions.insert(function.name, index).is_some() {
            return Err(error_at(function.line, format!("`{}` is defined twice", function.name)));
        }
    }
    check_constant_space(&module.variables)?;
    for variable in &module.variables {
        let symbol = decoder.place(variable, memory)?;
        decoder.symbols.insert(variable.name, symbol);
    }
    for variable in module.variables.iter().filter(|variable| variable.space != Space::Shared) {
        decoder.initialize(variable, memory)?;
    }
    let references: Vec<_> =
        module.functions.iter().map(|function| function::decode(&mut decoder, function)).collect::<Result<_>>()?;
    for (index, function) in decoder.program.functions.iter_mut().enumerate() {
        function.shared_variables = reachable_shared_variables(&references, index);
    }
    Ok(decoder.program)
}

fn check_constant_space(variables: &[Variable]) -> Result<()> {
    let mut free = MAX_CONSTANT_BYTES;
    for variable in variables.iter().filter(|variable| variable.space == Space::Const) {
        let too_large = || error_at(variable.line, format!("`{}` does not fit in constant space", variable.name));
        free = free.checked_sub(variable.bytes).ok_or_else(too_large)?;
    }
    Ok(())
}

fn reachable_shared_variables(references: &[References], root: usize) -> Vec<usize> {
    let (mut pending, mut seen, mut variables) = (vec![root], BTreeSet::from([root]), BTreeSet::new());
    while let Some(function) = pending.pop() {
        variables.extend(&references[function].shared_variables);
        pending.extend(references[function].functions.iter().filter(|&&callee| seen.insert(callee)));
    }
    variables.into_iter().collect()
}

impl ModuleDecoder<'_> {
    fn constant(&mut self, value: u64) -> Source {
        *self.constants.entry(value).or_insert_with(|| {
            self.program.constants.push([value; WARP_SIZE]);
            Source::Constant(self.program.constants.len() as u32 - 1)
        })
    }

    fn place(&mut self, variable: &Variable, memory: &mut GlobalMemory) -> Result<Symbol> {
        let Variable { line, name, space, bytes, .. } = *variable;
        match space {
            Space::Shared => self.place_shared(variable),
            Space::Global | Space::Const => memory
                .allocate(bytes, space == Space::Const)
                .map(Symbol::Address)
                .ok_or(DeviceError::OutOfMemory { bytes }),
            _ => Err(error_at(line, format!("`{name}` must be declared inside a function"))),
        }
    }

    fn place_shared(&mut self, variable: &Variable) -> Result<Symbol> {
        let variables = &mut self.program.shared_variables;
        if variable.bytes == 0 {
            return Ok(Symbol::Shared(0));
        }
        if variables.len() == MAX_SHARED_VARIABLES {
            return Err(error_at(variable.line, "too many shared variables"));
        }
        variables.push((format!("shared variable `{}`", variable.name), variable.bytes));
        Ok(Symbol::Shared(variables.len() - 1))
    }

    /// What the initializer leaves out is zero.
    fn initialize(&self, variable: &Variable, memory: &mut GlobalMemory) -> Result<()> {
        let address_of = |name| match self.symbols.get(name) {
            Some(Symbol::Address(address)) => Ok(*address),
            Some(Symbol::Shared(index)) => Ok(shared_address(*index)),
            _ => Err(error_at(variable.line, format!("`{name}` is not a variable"))),
        };
        let mut bytes = Vec::new();
        for scalar in &variable.initializer {
            let value = match *scalar {
                Scalar::Literal(literal) => literal.bits(variable.element),
                Scalar::Name(name, offset) => address_of(name)?.wrapping_add(offset),
                Scalar::Not(_) => return Err(error_at(variable.line, "an initializer must be constant")),
            };
            bytes.extend_from_slice(&value.to_le_bytes()[..variable.element.bytes()]);
        }
        let address = address_of(variable.name)?;
        (memory.fill(address, &[0], variable.bytes).and_then(|()| memory.fill(address, &bytes, 1)))
            .map_err(|reason| error_at(variable.line, reason))
    }
}
