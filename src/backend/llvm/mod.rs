//! Native code through LLVM. Only this module sees inkwell.

mod cpu;
mod emit;
mod gpu;
mod ir;
pub mod jit;
mod machine;

use aptc_runtime::abi::Image;
use aptc_runtime::data::Severity;
use aptc_runtime::gpu::Kernels;
pub use gpu::GpuMachine;
use inkwell::context::Context;
use inkwell::targets::FileType;
pub use machine::Machine;

use self::emit::Flags;
use self::ir::Ir;
use crate::apt::{CallGraph, Program};
use crate::source::Sources;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub strict_fp: bool,
    pub unchecked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    /// Optimised IR, as text.
    Ir,
    Assembly,
    /// An object file for [`jit::run`].
    Object,
    /// An object file with a C `main`, to be linked with the runtime.
    Executable,
}

/// The device code of a program that has been through the GPU's passes.
pub fn compile_kernels(program: &Program, sources: &Sources, machine: &GpuMachine, options: Options) -> Kernels {
    gpu::compile(program, sources, machine, Flags { contract: !options.strict_fp, check_bounds: !options.unchecked })
}

/// The host's code. `program` has been through the CPU's passes, or through the GPU's to give `kernels`.
pub fn compile(
    program: &Program,
    sources: &Sources,
    machine: &Machine,
    options: Options,
    kernels: Option<Kernels>,
    product: Product,
) -> (Vec<u8>, Image) {
    let graph = CallGraph::new(program);
    let image = Image {
        strings: program.strings.iter().map(str::to_owned).collect(),
        tolerant: program.severity == Severity::Tolerant,
        recursive: program.function_ids().any(|id| graph.is_recursive(id)),
        unchecked: options.unchecked,
        features: machine.features.clone(),
        kernels,
    };
    let context = Context::create();
    let ir = Ir::new(&context, "program");
    machine.adopt(&ir);
    cpu::emit(
        &ir,
        program,
        sources,
        Flags { contract: !options.strict_fp && machine.has_fma(), check_bounds: !options.unchecked },
    );
    if product == Product::Executable {
        cpu::add_entry_point(&ir, &image);
    }
    machine.optimise(&ir);
    let code = match product {
        Product::Ir => ir.module.to_string().into_bytes(),
        Product::Assembly => machine.generate(&ir, FileType::Assembly),
        Product::Object | Product::Executable => machine.generate(&ir, FileType::Object),
    };
    (code, image)
}
