//! `--target inet`

use std::io::{self, Write as _};

use aptc_inet::{Book, host};
use aptc_runtime::abi::Settings;

use super::{
    Build, Compile, Failure, Roots, Run, check, compilation, executable, inet, output_path, show, untuned_compilation,
};
use crate::backend::inet::Costs;
use crate::driver::Compilation;
use crate::source::Sources;
use crate::{backend, driver};

fn compile(compile: &Compile, roots: &Roots) -> Result<(Book, Costs, Sources), Failure> {
    if compile.arch.is_some() {
        return Err(Failure::usage("--arch does not go with --target inet"));
    }
    let mut compilation = executable(compile, roots)?;
    compilation.optimise(None)?;
    let main = compilation.program.main.expect("an executable has one");
    let (book, costs) = backend::inet::compile(&compilation.program, main, &compilation.sources);
    Ok((book, costs, compilation.sources))
}

/// What the optimiser did, and for a program with a `main` what its lines cost.
pub fn explain(mut compile: Compile) -> Result<i32, Failure> {
    compile.profile = false;
    let mut compilation = compilation(check(&compile.input, false)?, &compile)?;
    let copy = untuned_compilation(compilation.program.clone(), compilation.sources.clone(), &compile)?;
    compilation.optimise(None)?;
    let Compilation { program, sources, .. } = &compilation;
    let costs = program.main.map(|main| backend::inet::compile(program, main, sources).1.explain(sources));
    show(&(copy.explain()? + &costs.unwrap_or_default()))
}

pub fn run(mut run: Run) -> Result<i32, Failure> {
    // The reducer counts interactions, so the passes are to add no clocks.
    let profiles = std::mem::take(&mut run.compile.profile);
    let (book, costs, sources) = compile(&run.compile, &run.roots())?;
    let surroundings = Settings { arguments: run.arguments, ..Settings::default() };
    let settings = aptc_inet::Settings { blocks_only: profiles, ..run.inet.settings(run.threads)? };
    host::run(&book, &settings, surroundings).map_or_else(inet::stopped, |ending| {
        if profiles {
            let profile = ending.outcome.map(|outcome| costs.profile(&sources, &outcome));
            let profile = profile.as_deref().unwrap_or("note: there is no profile after `exit` or a fault\n");
            let _ = io::stderr().write_all(profile.as_bytes());
        }
        Ok(ending.status)
    })
}

pub fn build(build: Build) -> Result<i32, Failure> {
    if build.compile.profile {
        return Err(Failure::usage("a built net has no profile; use `aptc run --target inet --profile`"));
    }
    let (book, _, sources) = compile(&build.compile, &Roots::Main)?;
    let output = output_path(build.output, &build.compile.input.file, ".inet", &sources)?;
    driver::replace(&output, book.to_string().as_bytes()).map(|()| 0).map_err(Failure::surroundings)
}
