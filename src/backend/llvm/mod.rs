//! Native code through LLVM. Only this module sees inkwell.

mod cpu;
mod emit;
mod extrema;
mod gpu;
pub mod inet;
mod ir;
pub mod jit;
mod loading;
mod machine;
pub mod sleptsov;
mod split;

use aptc_runtime::abi::Image;
use aptc_runtime::data::Severity;
use aptc_runtime::gpu::Kernels;
pub use cpu::insert_polls;
pub use gpu::GpuMachine;
use inkwell::context::Context;
use inkwell::targets::FileType;
pub use loading::{load, set_package_folder};
pub use machine::Machine;

use self::emit::Flags;
use self::ir::Ir;
use self::split::Share;
use crate::apt::{CallGraph, Program};
use crate::limits;
use crate::source::Sources;

/// The most threads that compile one program.
const MOST_SHARES: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub strict_fp: bool,
    pub unchecked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product<'a> {
    /// Optimised IR, as text.
    Ir,
    Assembly,
    /// Object files for [`jit::Loaded`].
    Object,
    /// The same, but for exports that Ctrl-C can end as it does those of a library.
    Hosted,
    /// Object files with a C `main`, to be linked with the runtime.
    Executable,
    /// Object files with the C functions of the library of this name, to be linked with the runtime.
    Library(&'a str),
}

/// The device code of a program that has been through the GPU's passes.
pub fn compile_kernels(program: &Program, sources: &Sources, machine: &GpuMachine, options: Options) -> Kernels {
    let flags = Flags { contract: !options.strict_fp, check_bounds: !options.unchecked, shift_neighbours: false };
    gpu::compile(program, sources, machine, flags)
}

/// The host's code. `program` has been through the CPU's passes, or through the GPU's to give `kernels`.
pub fn compile(
    program: &Program,
    sources: &Sources,
    machine: &Machine,
    options: Options,
    kernels: Option<Kernels>,
    product: Product,
) -> (Vec<Vec<u8>>, Image) {
    let graph = CallGraph::new(program);
    let image = Image {
        strings: program.strings.iter().map(str::to_owned).collect(),
        tolerant: program.severity == Severity::Tolerant,
        recursive: program.function_ids().any(|id| graph.is_recursive(id)),
        frame_bytes: cpu::frame_bytes(program),
        unchecked: options.unchecked,
        features: machine.features.clone(),
        kernels,
        exports: cpu::exports(program),
        distribution: program.distribution.clone(),
    };
    let flags = Flags {
        contract: !options.strict_fp && machine.has_fma(),
        check_bounds: !options.unchecked,
        shift_neighbours: i64::from(machine.vector_bytes()) >= crate::machine::Cpu::CACHE_LINE,
    };
    // Gives the code, and whether there are huge functions.
    let compile_share = |share: Share| {
        let machine = if share == Share::Huge { &machine.for_huge_functions() } else { machine };
        let (context, target) = (Context::create(), machine.target());
        let ir = Ir::new(&context, "program");
        machine::adopt(&target, &ir);
        cpu::emit(&ir, program, sources, flags, &image, product);
        machine::verify(&ir);
        machine::merge_functions(&target, &ir);
        let has_huge = split::keep(&ir, share);
        machine.optimise(&target, &ir);
        let code = match product {
            Product::Ir => ir.module.to_string().into_bytes(),
            Product::Assembly => machine::generate(&target, &ir, FileType::Assembly),
            _ => machine::generate(&target, &ir, FileType::Object),
        };
        (code, has_huge)
    };
    if matches!(product, Product::Ir | Product::Assembly) {
        return (vec![compile_share(Share::Whole).0], image);
    }
    let count = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_SHARES);
    let code = std::thread::scope(|scope| {
        let start = |number| {
            let work = move || compile_share(Share::Part { number, count }).0;
            std::thread::Builder::new()
                .stack_size(limits::COMPILER_STACK / 2)
                .spawn_scoped(scope, work)
                .map_err(|_| work)
        };
        let others: Vec<_> = (1..count).map(start).collect();
        let (first, has_huge) = compile_share(Share::Part { number: 0, count });
        let huge = has_huge.then(|| compile_share(Share::Huge).0);
        let others = others.into_iter().map(|other| match other {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(unstarted) => unstarted(),
        });
        [first].into_iter().chain(huge).chain(others).collect()
    });
    (code, image)
}
