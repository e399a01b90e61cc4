//! `--target inet`

use aptc_inet::{Book, host};
use aptc_runtime::abi::Settings;

use super::{Build, Compile, Failure, Roots, Run, executable, inet, output_path};
use crate::source::Sources;
use crate::{backend, driver};

fn compile(compile: &Compile, roots: &Roots) -> Result<(Book, Sources), Failure> {
    if compile.profile || compile.arch.is_some() {
        return Err(Failure::usage("--profile and --arch do not go with --target inet"));
    }
    let mut compilation = executable(compile, roots)?;
    compilation.optimise(None)?;
    let main = compilation.program.main.expect("an executable has one");
    Ok((backend::inet::compile(&compilation.program, main, &compilation.sources), compilation.sources))
}

pub fn run(run: Run) -> Result<i32, Failure> {
    let (book, _) = compile(&run.compile, &run.roots())?;
    let surroundings = Settings { arguments: run.arguments, ..Settings::default() };
    host::run(&book, &run.inet.settings(run.threads), surroundings)
        .map_or_else(inet::stopped, |ending| Ok(ending.status))
}

pub fn build(build: Build) -> Result<i32, Failure> {
    let (book, sources) = compile(&build.compile, &Roots::Main)?;
    let output = output_path(build.output, &build.compile.input.file, ".inet", &sources)?;
    driver::replace(&output, book.to_string().as_bytes()).map(|()| 0).map_err(Failure::surroundings)
}
