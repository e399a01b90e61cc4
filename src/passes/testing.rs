//! For tests: a program from its text, after some of the CPU's passes.

use super::*;
use crate::diagnostic::Diagnostics;
use crate::{limits, sema, syntax};

/// Runs the passes up to the first that is named `last`, or all of them.
pub fn compiled(text: &str, last: Option<&str>) -> (Program, Sources) {
    let (diagnostics, mut tokens, mut sources) = (&mut Diagnostics::default(), limits::TOKENS, Sources::default());
    let file = sources.add("test.apt".to_owned(), text.to_owned());
    let module = syntax::parse(file, text, crate::source::Dialect::Apt, &mut tokens, diagnostics);
    let program = module.and_then(|module| sema::analyse(&[module], &sema::Roots::Main, Severity::Strict, diagnostics));
    let mut program = program.unwrap_or_else(|| panic!("this has errors:\n{text}"));
    let machine = Machine::Cpu(Cpu::with_vectors_of(32));
    let mut passes = pipeline(&machine);
    passes.truncate(passes.iter().position(|pass| Some(pass.name) == last).map_or(usize::MAX, |last| last + 1));
    let options =
        Options { optimise: true, strict_fp: false, profile: false, machine, splitting: super::Splitting::NoRanks };
    run(&passes, &mut program, &Context { options, sources: &sources, choices: &Choices::default() }).unwrap();
    (program, sources)
}
