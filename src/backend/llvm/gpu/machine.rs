//! The GPU that PTX is made for.

use aptc_runtime::gpu::Entry;
use inkwell::OptimizationLevel;
use inkwell::attributes::AttributeLoc;
use inkwell::module::Linkage;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine, TargetTriple};

use crate::backend::llvm::extrema;
use crate::backend::llvm::ir::{Ir, instructions};
use crate::backend::llvm::machine::merge_functions;

/// Each architecture with the first version of PTX that knows it, since a driver refuses a version newer than itself.
const ARCHITECTURES: [(&str, u32); 8] = [
    ("sm_75", 63),
    ("sm_80", 70),
    ("sm_86", 71),
    ("sm_87", 74),
    ("sm_89", 78),
    ("sm_90", 78),
    ("sm_100", 86),
    ("sm_120", 87),
];

/// In instructions. The code generator's strength reduction takes quadratic time, and `ptxas` optimises anyway.
const LARGEST_STRENGTH_REDUCED: usize = 4000;

pub struct GpuMachine(TargetMachine);

impl GpuMachine {
    /// The default is the oldest architecture, whose PTX the driver compiles for any later GPU.
    pub fn new(arch: Option<&str>) -> Result<Self, String> {
        let arch = arch.unwrap_or(ARCHITECTURES[0].0);
        let Some((_, version)) = ARCHITECTURES.iter().find(|(name, _)| *name == arch) else {
            let known = ARCHITECTURES.map(|(name, _)| name).join(", ");
            return Err(format!("`{arch}` is no GPU that aptc knows; there are {known}"));
        };
        crate::backend::llvm::load()?;
        Target::initialize_nvptx(&InitializationConfig::default());
        let (triple, features) = (TargetTriple::create("nvptx64-nvidia-cuda"), format!("+ptx{version}"));
        let target = Target::from_triple(&triple).map_err(|error| error.to_string())?;
        let level = OptimizationLevel::Default;
        let machine =
            target.create_target_machine(&triple, arch, &features, level, RelocMode::Default, CodeModel::Default);
        Ok(Self(machine.ok_or("LLVM cannot generate PTX")?))
    }

    pub(super) fn adopt(&self, ir: &Ir) {
        ir.module.set_triple(&self.0.get_triple());
        ir.module.set_data_layout(&self.0.get_target_data().get_data_layout());
    }

    /// Keeps one of each set of equal kernels, and names it in the entries of the others.
    pub(super) fn merge_kernels(&self, ir: &Ir, entries: &mut [Entry]) {
        // LLVM merges only internal functions without a trace, and then points their users to the one that it keeps.
        let refer = |entry: &Entry| {
            let kernel = ir.module.get_function(&entry.name).expect("an entry names its kernel");
            let reference = ir.module.add_global(ir.pointer_ty(), None, "reference");
            kernel.set_linkage(Linkage::Internal);
            reference.set_initializer(&kernel.as_global_value());
            reference
        };
        let references: Vec<_> = entries.iter().map(refer).collect();
        merge_functions(&self.0, ir);
        for (entry, reference) in entries.iter_mut().zip(references) {
            let kept = reference.get_initializer().expect("it was just set");
            entry.name = kept.get_name().to_string_lossy().into_owned();
            ir.module.get_function(&entry.name).expect("it is a kernel").set_linkage(Linkage::External);
            // SAFETY: nothing uses the global, and this is the only handle to it.
            unsafe { reference.delete() };
        }
    }

    pub(super) fn generate(&self, ir: &Ir) -> String {
        let options = PassBuilderOptions::create();
        options.set_loop_vectorization(false);
        options.set_loop_slp_vectorization(false);
        ir.module.run_passes("default<O2>", &self.0, options).expect("LLVM knows these passes");
        extrema::lower_for_ptx(ir, self.0.get_cpu().to_bytes() != b"sm_75");
        extrema::keep_choices(ir);
        for function in ir.definitions().filter(|&function| instructions(function) > LARGEST_STRENGTH_REDUCED) {
            for name in ["optnone", "noinline"] {
                function.add_attribute(AttributeLoc::Function, ir.attribute(name, 0));
            }
        }
        let text = self.0.write_to_memory_buffer(&ir.module, FileType::Assembly).expect("LLVM generates PTX");
        String::from_utf8_lossy(text.as_slice()).trim_end_matches('\0').to_owned()
    }
}
