//! Native code for the control-flow graph that the CPU VM has found in a Sleptsov net.

mod piece;

use aptc_runtime::sleptsov::cpu::native::{Block, Code};
use inkwell::context::Context;
use inkwell::targets::FileType;

use super::ir::Ir;
use super::jit::Jit;
use super::machine::{self, Machine};

/// Takes an entry, the marking and the steps that it may make.
type Function = unsafe extern "C" fn(u32, *mut u64, *mut u64) -> u32;

struct Loaded {
    functions: Vec<Function>,
    /// One past the last place that the code names.
    places: usize,
    /// Keeps the functions mapped.
    _jit: Jit,
}

impl Code for Loaded {
    fn run(&self, piece: usize, arm: u32, marking: &mut [u64], allowed: &mut u64) -> u32 {
        assert!(marking.len() >= self.places);
        // SAFETY: the code touches only `allowed` and the first `places` cells, and returns at once from an arm that
        // is not one of its entries.
        unsafe { self.functions[piece](arm, marking.as_mut_ptr(), allowed) }
    }
}

pub fn compile(pieces: &[&[Block]]) -> Result<Box<dyn Code>, String> {
    let target = Machine::host(None, true)?.target();
    let context = Context::create();
    let ir = Ir::new(&context, "net");
    machine::adopt(&target, &ir);
    let name = |number| format!("piece{number}");
    pieces.iter().enumerate().for_each(|(number, blocks)| piece::emit(&ir, &name(number), blocks));
    // The graph has no loop that LLVM could see, since every cycle is an entry, so loop passes would only take time.
    machine::run_passes(&target, &ir, "function(lower-expect,mem2reg,early-cse,simplifycfg)");
    let jit = Jit::load(&[machine::generate(&target, &ir, FileType::Object)])?;
    let function = |number| {
        // SAFETY: `piece::emit` has defined the symbol with this type.
        jit.address(&name(number)).map(|address| unsafe { std::mem::transmute::<usize, Function>(address) })
    };
    let functions = (0..pieces.len()).map(function).collect::<Result<_, _>>()?;
    let actions = pieces.iter().copied().flatten().map(|block| block.action);
    let operands = actions.flat_map(|action| action.tests.iter().chain(action.changes));
    let places = operands.map(|operand| operand.place as usize + 1).max().unwrap_or(0);
    Ok(Box::new(Loaded { functions, places, _jit: jit }))
}
