//! Native code for the hot procedures of an interaction net. [`aptc_inet::native`] has the contract.

mod flow;
mod nodes;
mod numbers;
mod state;

use aptc_inet::native::{Code, Compiler, Entry, Listing, Profile};
use inkwell::context::Context;
use inkwell::targets::FileType;

use super::ir::{Ir, instructions};
use super::jit::Jit;
use super::machine::{self, Machine};

const SYMBOL: &str = "run_calls";
const STACK_BYTES: usize = 32 << 20;
/// In LLVM's instructions. Its better register allocator takes time quadratic in the blocks of a function.
const LARGEST_OPTIMISED: usize = 6000;

/// Compiles each time that it is asked to.
#[derive(Debug)]
pub struct NetCompiler;

impl Compiler for NetCompiler {
    fn compile(&self, listing: Listing, profile: &Profile) -> Result<Box<dyn Code>, String> {
        load(&compile(listing, profile)?)
    }

    fn recall(&self, _: Listing) -> Option<(Box<dyn Code>, Profile)> {
        None
    }
}

struct Loaded {
    entry: Entry,
    /// Keeps the function mapped.
    _jit: Jit,
}

// SAFETY: `flow::emit` follows the listing, and `_jit` keeps the code.
unsafe impl Code for Loaded {
    fn entry(&self) -> Entry {
        self.entry
    }
}

/// Gives object files.
pub fn compile(listing: Listing, profile: &Profile) -> Result<Vec<Vec<u8>>, String> {
    // This is one of the reducer's threads, which have small stacks.
    stacker::grow(STACK_BYTES, || {
        let host = Machine::host(None, true)?;
        let target = host.target();
        let context = Context::create();
        let ir = Ir::new(&context, "net");
        machine::adopt(&target, &ir);
        flow::emit(&ir, SYMBOL, listing, profile);
        machine::verify(&ir);
        let is_huge = instructions(ir.function()) > LARGEST_OPTIMISED;
        let target = if is_huge { host.for_huge_functions().target() } else { target };
        // The values are in SSA form already, and the run is waiting, so no pass comes before the code generator.
        Ok(vec![machine::generate(&target, &ir, FileType::Object)])
    })
}

/// Takes what [`compile`] has given in this build of aptc.
pub fn load(objects: &[Vec<u8>]) -> Result<Box<dyn Code>, String> {
    let jit = Jit::load(objects)?;
    // SAFETY: `flow::emit` has defined the symbol with this type.
    let entry = unsafe { std::mem::transmute::<usize, Entry>(jit.address(SYMBOL)?) };
    Ok(Box::new(Loaded { entry, _jit: jit }))
}
