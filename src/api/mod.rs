//! The public Rust interface. Its types are its own, so that the compiler's are free to change.

mod options;
mod reports;

use std::path::Path;

use aptc_runtime::abi::Settings;
use aptc_runtime::gpu::DeviceKind;
use aptc_runtime::host::Recorder;

pub use self::options::{CompileOptions, RunOptions, Target};
pub use self::reports::{Diagnostic, Error, Location, Meta, Node, Output, Severity};
use crate::driver::{self, Compilation, Overlay, Roots, Runnable};
use crate::source::{BYTE_ORDER_MARK, Sources};
use crate::{apt, limits};

/// The caller's stack may be too small for a deeply nested program.
fn on_large_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::grow(limits::COMPILER_STACK, work)
}

/// A program that has passed all checks.
///
/// ```
/// let Err(aptc::Error::Rejected(errors)) = aptc::Program::from_text("p.apt", "p {\n seq main() : Int { return x }\n}")
/// else {
///     panic!("`x` is not declared")
/// };
/// assert_eq!((errors[0].location.line, errors[0].location.column), (2, 28));
/// ```
#[derive(Debug)]
pub struct Program {
    program: apt::Program,
    sources: Sources,
    warnings: Vec<Diagnostic>,
}

impl Program {
    /// Reads and checks an `.apt` or `.par` file, with all that it includes.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::check(path.as_ref(), &Overlay::new())
    }

    /// Checks `text` as if it were saved at `path`, which need not exist. Includes are read beside that path.
    pub fn from_text(path: impl AsRef<Path>, text: &str) -> Result<Self, Error> {
        let overlay = Overlay::from([(driver::identity(path.as_ref()), text.trim_start_matches(BYTE_ORDER_MARK))]);
        Self::check(path.as_ref(), &overlay)
    }

    fn check(path: &Path, overlay: &Overlay) -> Result<Self, Error> {
        on_large_stack(|| {
            let checked = driver::check_with(path, &Roots::Main, overlay).map_err(Error::Unreadable)?;
            let diagnostics = checked.diagnostics.iter().map(|one| Diagnostic::new(one, &checked.sources)).collect();
            match checked.program {
                Some(program) => Ok(Self { program, sources: checked.sources, warnings: diagnostics }),
                None => Err(Error::Rejected(diagnostics)),
            }
        })
    }

    /// What `aptc check` warns of.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The Abstract Pattern Tree, as `aptc dump --stage apt` shows it.
    ///
    /// ```
    /// let text = "p {
    ///     map twice([Int] x) : [Int] y { y[INDEX] = 2 * x[INDEX] }
    ///     seq main() : Void { var [Int] a = [1, 2]  a = twice<<<>>>(a)  print({a}) }
    /// }";
    /// let tree = aptc::Program::from_text("p.apt", text)?.apt();
    /// let maps: Vec<_> = tree.descendants().filter(|node| node.kind == "Map").collect();
    /// assert_eq!(maps.len(), 1);
    /// assert_eq!(maps[0].location.as_ref().unwrap().line, 2);
    /// # Ok::<(), aptc::Error>(())
    /// ```
    pub fn apt(&self) -> Node {
        on_large_stack(|| Node::new(apt::to_tree(&self.program), &self.sources))
    }

    /// Optimises the program and compiles it in memory.
    pub fn compile(&self, options: &CompileOptions) -> Result<Executable, Error> {
        self.program.main.ok_or(Error::NoMain)?;
        let &CompileOptions { target, optimise, strict_fp } = options;
        let (target, device) = match target {
            Target::Cpu => (driver::Target::Cpu, None),
            Target::Cuda => (driver::Target::Ptx, Some(DeviceKind::Cuda)),
            Target::GpuSimulator => (driver::Target::Ptx, Some(DeviceKind::Sim)),
            Target::Interpreter => (driver::Target::Interp, None),
        };
        let optimise = optimise && target != driver::Target::Interp;
        let options = driver::Options { optimise, strict_fp, ..driver::Options::optimised(target) };
        let prepare = || Compilation::new(self.program.clone(), self.sources.clone(), options)?.prepare();
        Ok(Executable { runnable: on_large_stack(prepare)?, device })
    }
}

/// A compiled program. It can be run any number of times, from several threads at once.
pub struct Executable {
    runnable: Runnable,
    device: Option<DeviceKind>,
}

impl Executable {
    /// The tree after the passes, as `aptc dump --stage opt` shows it.
    pub fn apt(&self) -> Node {
        on_large_stack(|| Node::new(apt::to_tree(&self.runnable.program), &self.runnable.sources))
    }

    /// Runs `main` and collects what it prints. Neither a fault nor `exit` ends this process.
    ///
    /// ```
    /// use aptc::{CompileOptions, Error, Program, RunOptions};
    ///
    /// let text = r#"p { seq main() : Int { print("before")  return 7 / arg_count() } }"#;
    /// let executable = Program::from_text("p.apt", text)?.compile(&CompileOptions::default())?;
    /// assert_eq!(executable.run(&RunOptions::with_arguments(["a", "b"]))?.status, 3);
    /// let Err(Error::Fault { message, printed, .. }) = executable.run(&RunOptions::default()) else { panic!() };
    /// assert!(message.starts_with("division by zero"));
    /// assert_eq!(printed, "before\n");
    /// # Ok::<(), aptc::Error>(())
    /// ```
    pub fn run(&self, options: &RunOptions) -> Result<Output, Error> {
        let (RunOptions { arguments, threads }, recorder) = (options.clone(), Recorder::default());
        let settings =
            Settings { arguments, threads, device: self.device, gpu: None, recorder: Some(recorder.clone()) };
        let status = on_large_stack(|| self.runnable.run(settings))?;
        let record = std::mem::take(&mut *recorder.record());
        let text = String::from_utf8_lossy(&record.output).into_owned();
        match record.fault {
            Some(fault) => Err(Error::Fault { message: fault.describe(), printed: text }),
            None => Ok(Output { status, text }),
        }
    }
}
