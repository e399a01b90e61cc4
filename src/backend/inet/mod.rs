//! Lowers the APT to an interaction net. docs/inet-compiler.md describes the encoding.

mod arrays;
mod builder;
mod calls;
mod control;
mod costs;
mod draft;
mod ending;
mod expr;
mod io;
mod lanes;
mod maths;
mod order;
mod patterns;
mod scope;
mod sharing;
mod stmt;

use aptc_inet::host::Manifest;
use aptc_inet::{Book, DefinitionId};
use aptc_runtime::data::Severity;
use rustc_hash::FxHashMap;

use self::builder::{Builder, Value};
pub use self::costs::Costs;
use self::order::Progress;
use self::scope::Scope;
use crate::analysis::Effects;
use crate::apt::{FunctionId, Program};
use crate::source::{Sources, Span};

struct Lowering<'a> {
    program: &'a Program,
    effects: Effects,
    net: Builder,
    functions: Vec<DefinitionId>,
    /// The number of each place that a fault may be reported at.
    sites: FxHashMap<Span, usize>,
    scope: Scope,
    progress: Progress,
    /// How many tasks the patterns around this point make.
    tasks: i64,
    /// In the lanes of a loop, whether all checks so far have passed.
    lanes_pass: Option<Value>,
}

/// `program` has been through [`passes`].
pub fn compile(program: &Program, main: FunctionId, sources: &Sources) -> (Book, Costs) {
    let mut net = Builder::default();
    let functions = program.functions.iter().map(|function| net.declare(&spelling(&function.name))).collect();
    let (effects, sites, scope) = (Effects::new(program), FxHashMap::default(), Scope::default());
    let mut lowering = Lowering {
        program,
        effects,
        net,
        functions,
        sites,
        scope,
        progress: Progress::START,
        tasks: 1,
        lanes_pass: None,
    };
    lowering.start(main);
    program.function_ids().for_each(|id| lowering.function(id));
    let mut sites = vec![String::new(); lowering.sites.len()];
    lowering.sites.into_iter().for_each(|(span, number)| sites[number] = sources.quote(span));
    let strings = program.strings.iter().map(str::to_owned).collect();
    let manifest = Manifest { strings, sites, tolerant: program.severity == Severity::Tolerant };
    (Book { host: vec![manifest.to_line()], ..lowering.net.book }, lowering.net.costs)
}

/// A name that a definition may have.
fn spelling(name: &str) -> String {
    name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_")
}
