//! Passes from APT to APT. Each has a name, and the verifier runs after each.

mod checks;
mod coalesce;
mod copies;
pub mod cpu;
mod dead_code;
mod expand;
pub mod extrema;
mod flatten;
mod fuse;
pub mod gpu;
mod inline;
mod loops;
mod narrow;
mod open_arrays;
mod parallelise;
mod pipelines;
mod propagate;
mod storage;
mod time_loops;

use aptc_runtime::data::Severity;

pub use self::parallelise::totalling_part;
use crate::analysis::Effects;
use crate::apt::*;
use crate::source::{Sources, Span};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub optimise: bool,
    pub strict_fp: bool,
    pub profile: bool,
    /// The width of the CPU's vector registers.
    pub vector_bytes: u32,
}

pub struct Context<'a> {
    pub options: Options,
    pub sources: &'a Sources,
}

#[derive(Clone, Copy)]
pub struct Pass {
    pub name: &'static str,
    pub run: Run,
    /// It runs at -O0 too, because back ends rely on it.
    pub required: bool,
}

#[derive(Clone, Copy)]
pub enum Run {
    Program(fn(&mut Program, &Context)),
    EachFunction(fn(&mut Block, &mut Unit)),
}

impl Pass {
    pub const fn required(name: &'static str, run: fn(&mut Block, &mut Unit)) -> Self {
        Self { name, run: Run::EachFunction(run), required: true }
    }

    pub const fn optional(name: &'static str, run: fn(&mut Block, &mut Unit)) -> Self {
        Self { name, run: Run::EachFunction(run), required: false }
    }

    pub const fn if_optimising(self) -> Self {
        Self { required: false, ..self }
    }

    pub const fn whole(name: &'static str, run: fn(&mut Program, &Context)) -> Self {
        Self { name, run: Run::Program(run), required: true }
    }
}

/// What a pass over one function's body may use besides.
pub struct Unit<'a> {
    pub function: &'a Function,
    pub data: &'a mut DataTable,
    pub effects: &'a Effects,
    pub options: Options,
    pub severity: Severity,
    pub sources: &'a Sources,
    remarks: &'a mut Vec<Remark>,
}

impl Unit<'_> {
    /// Tells `aptc explain` about each pattern call that `nest` stands for.
    pub fn remark(&mut self, nest: &Nest, text: impl Into<String>) {
        let text = text.into();
        nest.origins.iter().for_each(|origin| self.remark_at(origin.span, text.clone()));
    }

    pub fn remark_at(&mut self, span: Span, text: impl Into<String>) {
        self.remarks.push(Remark { span, text: text.into() });
    }

    /// `` `blur` (line 12) ``
    pub fn cite(&self, nest: &Nest) -> String {
        let cite = |origin: &Origin| format!("`{}` (line {})", origin.name, self.sources.line(origin.span));
        nest.origins.iter().map(cite).collect::<Vec<_>>().join(", ")
    }
}

pub const EXPAND: Pass = Pass::whole("expand", expand::run);
pub const INLINE: Pass = Pass::whole("inline", inline::run);
pub const COUNT_LOOPS: Pass = Pass::required("count-loops", loops::run);
pub const NARROW: Pass = Pass::optional("narrow", narrow::run);
pub const COALESCE: Pass = Pass::required("coalesce", coalesce::run);
pub const PARALLELISE: Pass = Pass::required("parallelise", parallelise::run);
pub const PROPAGATE: Pass = Pass::required("propagate", propagate::run);
pub const DEAD_CODE: Pass = Pass::optional("dead-code", dead_code::run);
pub const OPEN_ARRAYS: Pass = Pass::required("open-arrays", open_arrays::run);
pub const FLATTEN: Pass = Pass::optional("flatten", flatten::run);
pub const FUSE: Pass = Pass::optional("fuse", fuse::run);
pub const CONTRACT: Pass = Pass::optional("contract", storage::contract);
pub const DROP_FILLS: Pass = Pass::optional("drop-fills", storage::drop_fills);
pub const SINK: Pass = Pass::optional("sink", storage::sink);
pub const HOIST: Pass = Pass::optional("hoist", storage::hoist);

/// The passes that every compiled target begins with.
pub const SHARED: &[Pass] = &[
    EXPAND,
    INLINE,
    COUNT_LOOPS,
    PROPAGATE,
    // Limits that have turned out to be constants show that more counters cannot wrap.
    Pass::required("count-loops", loops::run_with_versions),
    PROPAGATE,
    NARROW,
    DEAD_CODE,
    COALESCE,
    PROPAGATE,
    DEAD_CODE,
    PARALLELISE,
    Pass::optional("find-copies", copies::recognise),
    FLATTEN,
    Pass::optional("elide-copies", copies::elide),
    OPEN_ARRAYS,
    PROPAGATE,
    DEAD_CODE,
    SINK,
    // A temporary that the first round shrinks to a row can go altogether in the second.
    FLATTEN,
    FUSE,
    CONTRACT,
    PROPAGATE.if_optimising(),
    DEAD_CODE,
    DROP_FILLS,
    OPEN_ARRAYS.if_optimising(),
    PROPAGATE.if_optimising(),
    FUSE,
    CONTRACT,
    DEAD_CODE,
    FLATTEN,
    HOIST,
    Pass::optional("time-loops", time_loops::run),
    OPEN_ARRAYS.if_optimising(),
    PROPAGATE.if_optimising(),
    Pass::optional("last-copies", copies::last_copies),
    DEAD_CODE,
];

/// A pass, or the front end, made an APT that breaks an invariant. That is a bug in aptc.
#[derive(Debug)]
pub struct Bug {
    pub after: &'static str,
    pub span: Span,
    pub broken: String,
}

pub fn verify_after(after: &'static str, program: &Program) -> Result<(), Bug> {
    verify(program).map_err(|(span, broken)| Bug { after, span, broken })
}

/// As [`run`], and names each pass that changed a function.
pub fn run_and_list(passes: &[Pass], program: &mut Program, context: &Context) -> Result<Vec<&'static str>, Bug> {
    let mut fired = Vec::new();
    for &pass in passes {
        let before = program.functions.clone();
        run(&[pass], program, context)?;
        if !before.iter().map(|old| &old.body).eq(program.functions.iter().map(|new| &new.body)) {
            fired.push(pass.name);
        }
    }
    Ok(fired)
}

pub fn run(passes: &[Pass], program: &mut Program, context: &Context) -> Result<(), Bug> {
    for pass in passes.iter().filter(|pass| pass.required || context.options.optimise) {
        match pass.run {
            Run::Program(run) => run(program, context),
            Run::EachFunction(run) => {
                let effects = &Effects::new(program);
                let Program { functions, data, remarks, severity, .. } = program;
                for function in functions {
                    let mut body = std::mem::take(&mut function.body);
                    let (options, sources, severity) = (context.options, context.sources, *severity);
                    run(&mut body, &mut Unit { function, data, effects, options, severity, sources, remarks });
                    visit::each_stmt(&body, &mut |stmt| data.forget_rewritten_extents(stmt));
                    function.body = body;
                }
            }
        }
        verify_after(pass.name, program)?;
    }
    Ok(())
}
