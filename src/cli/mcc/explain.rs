//! `aptc explain --target mcc`

use std::fmt::Write as _;

use super::room::make_room;
use super::{BuildOptions, Prepared};
use crate::backend::sleptsov::{self, Purpose};
use crate::cli::{Compile, Failure, compilation_from, show};

/// The optimiser's remarks, and then the places and transitions of each line.
pub fn explain(compile: &Compile, options: &BuildOptions) -> Result<i32, Failure> {
    let roots = options.roots();
    let compilation = compilation_from(compile, &roots)?;
    let (program, sources) = (&compilation.program, &compilation.sources);
    let obstacle = match super::root_of(program, &roots) {
        Some(root) => sleptsov::refusals(program, root, sources).pop().map(|_| "`aptc emit-mcc` tells why"),
        None => Some("there is no `seq main()`, so name a function with --entry"),
    };
    let copy = crate::cli::untuned_compilation(program.clone(), sources.clone(), compile)?;
    show(&copy.explain()?)?;
    if let Some(obstacle) = obstacle {
        return show(&format!("There is no net: {obstacle}.\n"));
    }
    let prepared = Prepared::of(compilation, compile, &roots, Purpose::File)?;
    let sources = &prepared.compilation.sources;
    let (mut table, mut all) = (String::from("\n  places  transitions\n"), [0; 2]);
    for ((file, line), [places, transitions]) in make_room(&prepared, options)?.sizes(sources) {
        let (name, text) = (sources.name(file), sources.line_text(sources.line_start(file, line)));
        let _ = writeln!(table, "{places:8} {transitions:12}  {name}:{line}: {text:.80}");
        all = [all[0] + places, all[1] + transitions];
    }
    show(&format!("{table}{:8} {:12}  in all\n", all[0], all[1]))
}
