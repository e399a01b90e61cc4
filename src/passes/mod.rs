//! Passes from APT to APT. Each has a name and says which stages it takes, and the verifier runs after each.

mod builder;
mod checks;
mod coalesce;
mod contractions;
mod copies;
mod cpu;
mod dead_code;
mod expand;
mod filters;
mod flatten;
mod frame;
mod fuse;
mod fuse_rows;
mod gpu;
mod guard_bounds;
mod guards;
mod inline;
mod interchange;
mod invariant_checks;
mod invariants;
mod loops;
mod narrow;
mod one_axis;
mod open_arrays;
mod ordering;
mod parallelise;
mod pipeline;
mod propagate;
mod ranks;
mod scalar_replacement;
mod specialise;
mod stencil_chains;
mod storage;
mod strips;
mod sums;
#[cfg(test)]
pub mod testing;
mod time_loops;
mod wavefront;

use aptc_runtime::data::Severity;

pub use self::copies::SWAPPED_FROM_BYTES;
pub use self::pipeline::pipeline;
use crate::analysis::Effects;
use crate::apt::*;
use crate::machine::{Choice, Choices, Cpu, Gpu, Machine, Parameter};
use crate::source::{Sources, Span};

/// How the remark on a loop that is not parallel begins.
const IN_ORDER: &str = "the loop runs in order, because ";

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub optimise: bool,
    pub strict_fp: bool,
    pub profile: bool,
    pub machine: Machine,
    pub splitting: Splitting,
}

/// What is divided among the ranks of a job under MPI.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Splitting {
    /// The program runs as one process.
    #[default]
    NoRanks,
    /// Each rank runs all of it.
    Nothing,
    WhatIsLarge,
    /// So that small tests exchange cells too.
    All,
}

pub struct Context<'a> {
    pub options: Options,
    pub sources: &'a Sources,
    pub choices: &'a Choices,
}

#[derive(Clone, Copy)]
pub struct Pass {
    pub name: &'static str,
    takes: &'static [Stage],
    /// `None` if the stage stays.
    gives: Option<Stage>,
    run: Run,
    /// It runs at -O0 too, because later passes or back ends rely on it.
    required: bool,
}

#[derive(Clone, Copy)]
enum Run {
    Program(fn(&mut Program, &Context)),
    EachFunction(fn(&mut Block, &mut Unit)),
}

impl Pass {
    const fn required(name: &'static str, takes: &'static [Stage], run: fn(&mut Block, &mut Unit)) -> Self {
        Self { name, takes, gives: None, run: Run::EachFunction(run), required: true }
    }

    const fn optional(name: &'static str, takes: &'static [Stage], run: fn(&mut Block, &mut Unit)) -> Self {
        Self::required(name, takes, run).if_optimising()
    }

    const fn whole(name: &'static str, takes: &'static [Stage], run: fn(&mut Program, &Context)) -> Self {
        Self { name, takes, gives: None, run: Run::Program(run), required: true }
    }

    const fn if_optimising(self) -> Self {
        Self { required: false, ..self }
    }

    const fn giving(self, stage: Stage) -> Self {
        Self { gives: Some(stage), ..self }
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
    choices: &'a Choices,
    remarks: &'a mut Vec<Remark>,
}

impl Unit<'_> {
    fn cpu(&self) -> Cpu {
        let Machine::Cpu(cpu) = self.options.machine else { unreachable!("the pass is in the CPU's pipeline") };
        cpu
    }

    fn is_for_gpu(&self) -> bool {
        matches!(self.options.machine, Machine::Gpu(_))
    }

    fn is_for_ranks(&self) -> bool {
        self.options.splitting != Splitting::NoRanks
    }

    fn gpu(&self) -> Gpu {
        let Machine::Gpu(gpu) = self.options.machine else { unreachable!("the pass is in the GPU's pipeline") };
        gpu
    }

    /// What `aptc tune` has found best for `nest`, or else `default`. Asking makes it a value that is tried.
    fn choose(&self, nest: &Nest, choice: Choice, default: i64) -> i64 {
        let (Machine::Cpu(_), Some(&Origin { span, .. })) = (self.options.machine, nest.origins.first()) else {
            return default;
        };
        self.choices.get(Parameter { file: span.file, line: self.sources.line(span), choice }, default)
    }

    /// Tells `aptc explain` about each pattern call that `nest` stands for.
    pub fn remark(&mut self, nest: &Nest, text: impl Into<String>) {
        let text = text.into();
        nest.origins.iter().for_each(|origin| self.remark_at(origin.span, text.clone()));
    }

    pub fn remark_at(&mut self, span: Span, text: impl Into<String>) {
        self.remarks.push(Remark { span, text: text.into() });
    }

    /// Gives another beginning to what an earlier pass has said about `span`.
    pub fn reword(&mut self, span: Span, old: &str, new: &str) {
        let outdated = self.remarks.iter_mut().filter(|remark| remark.span == span && remark.text.starts_with(old));
        outdated.for_each(|remark| remark.text.replace_range(..old.len(), new));
    }

    /// `` `blur` (line 12) ``
    pub fn cite(&self, nest: &Nest) -> String {
        let cite = |origin: &Origin| format!("`{}` (line {})", origin.name, self.sources.line(origin.span));
        nest.origins.iter().map(cite).collect::<Vec<_>>().join(", ")
    }
}

/// A copy of `nest` for a rare case. `explain` and `--profile` keep quiet about it.
fn fallback(nest: &Nest, span: Span, data: &mut DataTable) -> Block {
    let mut copy = visit::Substitution::renewing(data).copy_of(&[Stmt::nest(nest.clone(), span)]);
    forget_origins(&mut copy);
    copy
}

/// A [`fallback`] in which no nest is parallel.
fn in_order_fallback(nest: &Nest, span: Span, data: &mut DataTable) -> Block {
    let mut copy = fallback(nest, span, data);
    visit::each_stmt_mut(&mut copy, &mut |stmt| match &mut stmt.kind {
        StmtKind::Nest(nest) if nest.order != Order::Loop => nest.order = Order::Sequential(Obstacle::Fold),
        _ => {}
    });
    copy
}

fn forget_origins(block: &mut Block) {
    visit::each_stmt_mut(block, &mut |stmt| {
        if let StmtKind::Nest(nest) = &mut stmt.kind {
            nest.origins.clear();
        }
    });
}

/// A pass, or the front end, made an APT that breaks an invariant. That is a bug in aptc.
#[derive(Debug)]
pub struct Bug {
    pub after: &'static str,
    pub span: Span,
    pub broken: String,
}

pub fn verify_after(after: &'static str, program: &Program) -> Result<(), Bug> {
    verify(program).and_then(|()| invariants::verify(program)).map_err(|(span, broken)| Bug { after, span, broken })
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
        assert!(pass.takes.contains(&program.stage), "`{}` cannot take the stage {:?}", pass.name, program.stage);
        match pass.run {
            Run::Program(run) => run(program, context),
            Run::EachFunction(run) => {
                let effects = &Effects::new(program);
                let Program { functions, data, remarks, severity, .. } = program;
                for function in functions {
                    let mut body = std::mem::take(&mut function.body);
                    let (&Context { options, sources, choices }, severity) = (context, *severity);
                    let mut unit = Unit { function, data, effects, options, severity, sources, choices, remarks };
                    run(&mut body, &mut unit);
                    visit::each_stmt(&body, &mut |stmt| data.forget_rewritten_extents(stmt));
                    function.body = body;
                }
            }
        }
        program.stage = pass.gives.unwrap_or(program.stage);
        verify_after(pass.name, program)?;
    }
    Ok(())
}
