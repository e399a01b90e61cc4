//! The GPU that PTX is made for.

use inkwell::OptimizationLevel;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine, TargetTriple};

use crate::backend::llvm::extrema;
use crate::backend::llvm::ir::Ir;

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

    pub(super) fn generate(&self, ir: &Ir) -> String {
        if let Err(error) = ir.module.verify() {
            panic!("aptc generated invalid LLVM IR: {}", error.to_string());
        }
        let options = PassBuilderOptions::create();
        options.set_loop_vectorization(false);
        options.set_loop_slp_vectorization(false);
        ir.module.run_passes("default<O2>", &self.0, options).expect("LLVM knows these passes");
        extrema::lower_for_ptx(ir, self.0.get_cpu().to_bytes() != b"sm_75");
        extrema::keep_choices(ir);
        let text = self.0.write_to_memory_buffer(&ir.module, FileType::Assembly).expect("LLVM generates PTX");
        String::from_utf8_lossy(text.as_slice()).trim_end_matches('\0').to_owned()
    }
}
