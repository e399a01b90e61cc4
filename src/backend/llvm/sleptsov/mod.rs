//! Native code for the control-flow graph that the CPU VM has found in a Sleptsov net.

mod piece;

use aptc_sleptsov::cpu::native::{Block, Code};
use inkwell::context::Context;
use inkwell::targets::FileType;

use super::ir::Ir;
use super::jit::Jit;
use super::machine::{self, Machine};

/// Takes an entry, the marking and the steps that it may make.
type Function = unsafe extern "C" fn(u32, *mut u64, *mut u64) -> u32;

const SYMBOL: &str = "piece";

struct Loaded {
    function: Function,
    /// One past the last place that the code names.
    places: usize,
    /// Keeps the function mapped.
    _jit: Jit,
}

impl Code for Loaded {
    fn run(&self, arm: u32, marking: &mut [u64], allowed: &mut u64) -> u32 {
        assert!(marking.len() >= self.places);
        // SAFETY: the code touches only `allowed` and the first `places` cells, and returns at once from an arm that
        // is not one of its entries.
        unsafe { (self.function)(arm, marking.as_mut_ptr(), allowed) }
    }
}

pub fn compile(blocks: &[Block]) -> Result<Box<dyn Code>, String> {
    let target = Machine::host(None, true)?.target();
    let context = Context::create();
    let ir = Ir::new(&context, "net");
    machine::adopt(&target, &ir);
    piece::emit(&ir, SYMBOL, blocks);
    // The graph has no loop that LLVM could see, since every cycle is an entry, so loop passes would only take time.
    machine::verify(&ir);
    machine::run_passes(&target, &ir, "function(lower-expect,mem2reg,early-cse,simplifycfg)");
    let jit = Jit::load(&[machine::generate(&target, &ir, FileType::Object)])?;
    // SAFETY: `piece::emit` has defined the symbol with this type.
    let function = unsafe { std::mem::transmute::<usize, Function>(jit.address(SYMBOL)?) };
    let operands = blocks.iter().flat_map(|block| block.action.tests.iter().chain(block.action.changes));
    let places = operands.map(|operand| operand.place as usize + 1).max().unwrap_or(0);
    Ok(Box::new(Loaded { function, places, _jit: jit }))
}
