//! The processor that code is made for: LLVM's optimiser and code generator, set up for it.

use inkwell::OptimizationLevel;
use inkwell::attributes::AttributeLoc;
use inkwell::module::Linkage;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine};

use super::extrema;
use super::ir::{Ir, Op, instructions};

#[derive(Clone)]
pub struct Machine {
    /// All that the code may use beyond the architecture's baseline, by LLVM's names. LLVM is told of no particular
    /// CPU, which would bring in features that a built program cannot check.
    pub features: Vec<String>,
    effort: Effort,
}

#[derive(Clone, Copy, PartialEq)]
enum Effort {
    None,
    /// Only what takes linear time.
    Linear,
    Full,
}

/// Patterns arrive vectorised, so this is the part of LLVM's -O2 that still pays, at about half its compile time.
/// The loop vectoriser is for the user's own sequential loops.
const EARLY_PASSES: &str = "function(lower-expect,sroa,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>),\
    cgscc(inline,function-attrs,function(sroa,early-cse<memssa>))";
const LOOP_PASSES: &str = "reassociate,loop-mssa(loop-rotate,licm,simple-loop-unswitch),simplifycfg,\
    instcombine<no-verify-fixpoint>,loop(indvars,loop-deletion,loop-unroll-full),sroa,gvn";
const VECTORISERS: &str = "loop-vectorize,slp-vectorizer";
const LATE_PASSES: &str = "loop-mssa(licm),instcombine<no-verify-fixpoint>,simplifycfg";
/// In instructions. LLVM's vectorisers take time quadratic in a function's loads and stores.
const LARGEST_VECTORISED: usize = 2000;

const BASELINE: &str = if cfg!(target_arch = "x86_64") { "x86-64" } else { "generic" };

/// Only for the order and choice of instructions. The generic x86 model is that of an old core, and leaves long formulas
/// waiting for their own results.
const TUNING: &str = if cfg!(target_arch = "x86_64") { "znver3" } else { "generic" };

const X86_LEVELS: [(&str, &[&str]); 4] = [
    ("x86-64", &[]),
    ("x86-64-v2", &["sse3", "ssse3", "sse4.1", "sse4.2", "popcnt"]),
    ("x86-64-v3", &["avx", "avx2", "fma", "f16c", "bmi", "bmi2", "lzcnt", "movbe"]),
    ("x86-64-v4", &["avx512f", "avx512cd", "avx512bw", "avx512dq", "avx512vl"]),
];

impl Machine {
    pub const LEAST_VECTOR_BYTES: u32 = 16;

    /// This machine's CPU, or with `arch` any of that level.
    pub fn host(arch: Option<&str>, optimise: bool) -> Result<Self, String> {
        super::load()?;
        #[cfg(target_arch = "x86_64")]
        Target::initialize_x86(&InitializationConfig::default());
        #[cfg(target_arch = "aarch64")]
        Target::initialize_aarch64(&InitializationConfig::default());
        let features = match arch.filter(|&arch| arch != "native") {
            None => aptc_runtime::cpu::features(),
            Some("generic") => Vec::new(),
            Some(arch) => {
                let level = X86_LEVELS.iter().position(|(name, _)| *name == arch && cfg!(target_arch = "x86_64"));
                let known = "native, generic, and on x86-64 the levels x86-64, x86-64-v2, x86-64-v3 and x86-64-v4";
                let level = level.ok_or_else(|| format!("`{arch}` is no CPU that aptc knows; there are {known}"))?;
                X86_LEVELS[..=level].iter().flat_map(|(_, new)| *new).map(|&name| name.to_owned()).collect()
            }
        };
        Ok(Self { features, effort: if optimise { Effort::Full } else { Effort::None } })
    }

    pub(super) fn for_huge_functions(&self) -> Self {
        Self { effort: if self.effort == Effort::Full { Effort::Linear } else { self.effort }, ..self.clone() }
    }

    /// For one thread.
    pub(super) fn target(&self) -> TargetMachine {
        let triple = TargetMachine::get_default_triple();
        let level = if self.effort == Effort::Full { OptimizationLevel::Less } else { OptimizationLevel::None };
        let features = self.features.iter().map(|name| format!("+{name}")).collect::<Vec<_>>().join(",");
        let target = Target::from_triple(&triple).ok().and_then(|target| {
            target.create_target_machine(&triple, BASELINE, &features, level, RelocMode::PIC, CodeModel::Small)
        });
        target.expect("`host` has set up the native target")
    }

    fn has(&self, feature: &str) -> bool {
        self.features.iter().any(|own| own == feature)
    }

    pub fn vector_bytes(&self) -> u32 {
        [("avx512f", 64), ("avx2", 32)]
            .into_iter()
            .find(|(feature, _)| self.has(feature))
            .map_or(Self::LEAST_VECTOR_BYTES, |(_, bytes)| bytes)
    }

    /// As `vector_bytes` of this machine, but without loading LLVM, which takes longer than most interpreted runs.
    pub fn host_vector_bytes() -> u32 {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            return if is_x86_feature_detected!("avx512f") { 64 } else { 32 };
        }
        Self::LEAST_VECTOR_BYTES
    }

    pub fn has_fma(&self) -> bool {
        self.has("fma") || cfg!(target_arch = "aarch64")
    }

    pub(super) fn optimise(&self, target: &TargetMachine, ir: &Ir) {
        const ASYNCHRONOUS: u64 = 2;
        let vector_bits = (8 * self.vector_bytes()).to_string();
        for function in ir.definitions() {
            let settings = [
                ("target-cpu", BASELINE),
                ("tune-cpu", TUNING),
                ("min-legal-vector-width", &vector_bits),
                ("probe-stack", "inline-asm"),
            ];
            let is_unset = |(key, _): &(&str, _)| function.get_string_attribute(AttributeLoc::Function, key).is_none();
            for (key, value) in settings.into_iter().filter(is_unset) {
                function.add_attribute(AttributeLoc::Function, ir.context.create_string_attribute(key, value));
            }
            // Faults unwind through generated code.
            function.add_attribute(AttributeLoc::Function, ir.attribute("uwtable", ASYNCHRONOUS));
        }
        run_passes(target, ir, "elim-avail-extern,globaldce");
        match self.effort {
            Effort::None => run_passes(target, ir, "function(mem2reg)"),
            Effort::Linear => run_passes(target, ir, "function(lower-expect,sroa,early-cse,simplifycfg)"),
            Effort::Full => {
                run_passes(target, ir, &format!("{EARLY_PASSES},globaldce,function({LOOP_PASSES})"));
                for function in ir.definitions().filter(|&function| instructions(function) <= LARGEST_VECTORISED) {
                    function.run_passes(VECTORISERS, target, PassBuilderOptions::create()).expect("LLVM knows them");
                }
                run_passes(target, ir, &format!("function({LATE_PASSES}),globaldce"));
                limit_scheduling_regions(ir);
            }
        }
        if cfg!(target_arch = "x86_64") { extrema::lower_for_x86(ir) } else { extrema::keep_choices(ir) }
    }
}

/// LLVM's instruction scheduler takes time at least quadratic in the stores of a block, unless barriers stand among them.
fn limit_scheduling_regions(ir: &Ir) {
    const STORES_BETWEEN_BARRIERS: usize = 100;
    for block in ir.definitions().flat_map(|function| function.get_basic_blocks()) {
        let stores = block.get_instructions().filter(|instruction| instruction.get_opcode() == Op::Store);
        for store in stores.step_by(STORES_BETWEEN_BARRIERS).skip(1) {
            ir.builder.position_before(&store);
            ir.scheduling_barrier();
        }
    }
}

pub(super) fn verify(ir: &Ir) {
    if let Err(error) = ir.module.verify() {
        panic!("aptc generated invalid LLVM IR: {}", error.to_string());
    }
}

/// Keeps one of each set of equal internal functions, as a pattern leaves behind that is called in many places.
pub(super) fn merge_functions(target: &TargetMachine, ir: &Ir) {
    for function in ir.definitions().filter(|function| function.get_linkage() == Linkage::Internal) {
        function.as_global_value().set_unnamed_addr(true);
    }
    run_passes(target, ir, "constmerge,mergefunc");
}

pub(super) fn run_passes(target: &TargetMachine, ir: &Ir, passes: &str) {
    ir.module.run_passes(passes, target, PassBuilderOptions::create()).expect("LLVM knows these passes");
}

pub(super) fn adopt(target: &TargetMachine, ir: &Ir) {
    ir.module.set_triple(&target.get_triple());
    ir.module.set_data_layout(&target.get_target_data().get_data_layout());
}

pub(super) fn generate(target: &TargetMachine, ir: &Ir, file_type: FileType) -> Vec<u8> {
    let code = target.write_to_memory_buffer(&ir.module, file_type).expect("LLVM generates code for a valid module");
    code.as_slice().strip_suffix(&[0]).filter(|_| file_type == FileType::Assembly).unwrap_or(code.as_slice()).to_vec()
}
