//! Runs programs in the GPU simulator, beside the interpreter.

use std::fs;
use std::path::{Path, PathBuf};

use aptc_runtime::gpu::{KernelStatistics, SECTOR_BYTES, Statistics};

use super::process::{self, Outcome};
use super::{compare, copy_files, repository};

/// A source file in a directory of its own.
pub struct Program {
    pub directory: tempfile::TempDir,
    pub path: PathBuf,
}

impl Program {
    /// `text` may include `check`, the library of the test programs.
    pub fn new(text: &str) -> Self {
        let directory = tempfile::tempdir().unwrap();
        copy_files(&repository().join("tests/programs/lib"), directory.path());
        let path = directory.path().join("program.apt");
        fs::write(&path, text).unwrap();
        Self { directory, path }
    }

    /// A benchmark with other values for some constants. It runs once.
    pub fn benchmark(name: &str, constants: &[(&str, u64)]) -> Self {
        let with = |path: &Path, constants: &[(&str, u64)]| -> String {
            let replace = |line: &str| {
                let constant = constants.iter().find(|(name, _)| line.trim().starts_with(&format!("const {name} = ")));
                constant.map_or_else(|| format!("{line}\n"), |(name, value)| format!("const {name} = {value}\n"))
            };
            fs::read_to_string(path).unwrap().lines().map(replace).collect()
        };
        let sources = repository().join("benches/programs");
        let program = Self::new(&with(&sources.join(name).with_extension("apt"), constants));
        let support = program.directory.path().join("support");
        copy_files(&sources.join("support"), &support);
        fs::write(support.join("report.apt"), with(&support.join("report.apt"), &[("REPEATS", 0)])).unwrap();
        program
    }

    /// A map over a recursion that keeps so many values across its call, and then one that reads its result on the device.
    pub fn wide_recursion(values: usize, depth: usize) -> Self {
        let declarations: String = (0..values).map(|at| format!("var Double v{at} = {at}.5 / (x + d)\n")).collect();
        let uses: String = (0..values).map(|at| format!("r = v{at} / (r + 1)\n")).collect();
        Self::new(&format!(
            "wide {{
                seq descend(Double x, Int d) : Double {{
                    if d == 0 {{ return x }}
                    {declarations}
                    var Double r = descend(x + 1, d - 1)
                    {uses}
                    return r
                }}
                map each(Int depth) : [Double] o {{ o[INDEX] = descend(INDEX, depth) }}
                map twice([Double] x) : [Double] o {{ o[INDEX] = 2 * x[INDEX] }}
                seq main() : Void {{
                    var [Double] o = init_List([64])
                    o = each<<<>>>({depth} + arg_count())
                    print({{o[0]}})
                    o = twice<<<>>>(o)
                    print({{o}})
                }}
            }}"
        ))
    }

    /// A map that takes 110 arrays with four run-time extents each, which are 550 words, and a scalar after them.
    pub fn many_parameters() -> Self {
        let list = |item: &dyn Fn(usize) -> String| (0..110).map(item).collect::<String>();
        let declarations = list(&|at| format!("var [[[[Int]]]] a{at} = init_List([n, n, n, n], {at})\n"));
        let (parameters, arguments) = (list(&|at| format!("[[[[Int]]]] a{at}, ")), list(&|at| format!("a{at}, ")));
        let steps = list(&|at| format!("h = h * 31 + a{at}[k][0][0][0]\n"));
        Self::new(&format!(
            "many {{
                map mix({parameters}Int k) : [Int] o {{
                    var Int h = INDEX
                    {steps}
                    o[INDEX] = h
                }}
                seq main() : Void {{
                    var Int n = arg_count() + 2
                    {declarations}
                    var [Int] o = init_List([64])
                    o = mix<<<>>>({arguments}n - 1)
                    print({{o}})
                }}
            }}"
        ))
    }

    /// `aptc VERB program.apt FLAGS`
    pub fn aptc(&self, verb: &str, flags: &str, environment: &[(&str, &str)]) -> Outcome {
        let mut command = process::aptc(self.directory.path());
        command.arg(verb).arg(&self.path).args(flags.split_whitespace()).envs(environment.iter().copied());
        process::run(&mut command).unwrap()
    }

    pub fn ptx(&self) -> String {
        self.aptc("dump", "--stage ptx", &[]).success().unwrap()
    }

    pub fn explanation(&self) -> String {
        self.aptc("explain", "--target ptx", &[]).success().unwrap()
    }

    /// Looks for races, in the order of warps that `seed` chooses.
    pub fn simulate(&self, flags: &str, seed: u32) -> (Outcome, Statistics) {
        let environment = [("APTC_SIM_RACES", &*seed.to_string()), ("APTC_DEVICE_COUNTS", "counts.json")];
        let outcome = self.aptc("run", &format!("--target ptx --device sim {flags}"), &environment);
        let counts = self.directory.path().join("counts.json");
        assert!(counts.exists(), "{}", outcome.stderr);
        (outcome, super::counts(&counts))
    }

    /// The counts of a run that prints what the interpreter does, apart from a benchmark's time.
    pub fn checked_counts(&self, tolerance: Option<f64>) -> Statistics {
        let without_time = |text: String| -> String {
            let cut = |line: &str| format!("{}\n", line.split_once(" checksum ").map_or(line, |(_, rest)| rest));
            text.lines().map(cut).collect()
        };
        let (outcome, counts) = self.simulate("", 1);
        let expected = self.aptc("run", "--target interp", &[]).success().unwrap();
        compare::output(&without_time(expected), &without_time(outcome.success().unwrap()), tolerance).unwrap();
        counts
    }
}

/// The kernels that are named after one of these patterns.
pub fn kernels_of<'a>(counts: &'a Statistics, patterns: &[&str]) -> Vec<&'a KernelStatistics> {
    let is_wanted = |name: &str| name.split_once('_').is_some_and(|(_, pattern)| patterns.contains(&pattern));
    let kernels: Vec<_> = counts.kernels.iter().filter(|(name, _)| is_wanted(name)).map(|(_, own)| own).collect();
    assert!(!kernels.is_empty(), "no kernel of {patterns:?} among {:?}", counts.kernels.keys());
    kernels
}

/// What these kernels move between their blocks and device memory.
pub fn bytes_moved(kernels: &[&KernelStatistics]) -> u64 {
    let sectors =
        |own: &&KernelStatistics| own.global_loads.moved + own.global_stores.moved + own.global_atomic_sectors;
    kernels.iter().map(sectors).sum::<u64>() * SECTOR_BYTES
}
