//! What `aptc explain` prints: for each source line, the domains of its pattern calls and the passes' remarks.

mod ranks;
mod schedules;
mod storage;
mod walk;

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write as _;

use self::schedules::Schedules;
use self::storage::Storage;
use super::{Compilation, Error};
use crate::apt::visit::each_stmt;
use crate::apt::*;
use crate::machine::{Machine, Parameter};
use crate::source::{Sources, Span};

/// What a pattern call runs over.
pub struct Domain {
    pub call: Span,
    pub pattern: FunctionId,
    /// Such as `INDEX0 = 1 to 62`, for each index.
    pub ranges: Vec<String>,
}

impl Domain {
    /// `program` has been through no pass.
    pub fn all(program: &Program) -> Vec<Self> {
        let mut domains = Vec::new();
        for function in &program.functions {
            each_stmt(&function.body, &mut |stmt| {
                let StmtKind::ParallelCall(call) = &stmt.kind else { return };
                let ranges = ranges(program, &call.axes(&program[call.function].indices));
                domains.push(Self { call: stmt.span, pattern: call.function, ranges });
            });
        }
        domains
    }
}

fn ranges(program: &Program, axes: &[Axis]) -> Vec<String> {
    let range = |Axis { index, start, end }: &Axis| {
        let last = Linear::of(&(end.clone() - 1)).to_long(end.span);
        format!("{} = {} to {}", program.data[*index].name, program.show(start), program.show(&last))
    };
    axes.iter().map(range).collect()
}

fn remarks_on(program: &Program, text: impl Fn(&Stmt) -> Option<String>) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for function in &program.functions {
        each_stmt(&function.body, &mut |stmt| remarks.extend(text(stmt).map(|text| Remark { span: stmt.span, text })));
    }
    remarks
}

/// The domain of each pattern call and array expression, as remarks.
pub fn domains(program: &Program) -> Vec<Remark> {
    let remark = |Domain { call, pattern, ranges }| {
        let Function { kind, name, .. } = &program[pattern];
        Remark { span: call, text: format!("{} `{name}` over {}", kind.node_name(), ranges.join(", ")) }
    };
    let expressions = remarks_on(program, |stmt| {
        let (Origin { name, kind, .. }, axes) =
            stmt.as_nest().and_then(|nest| Some((nest.origins.first()?, &nest.axes)))?;
        axes.iter()
            .all(|axis| axis.end.as_const() != Some(0))
            .then(|| format!("{} `{name}` over {}", kind.node_name(), ranges(program, axes).join(", ")))
    });
    Domain::all(program).into_iter().map(remark).chain(expressions).collect()
}

/// Whether `other`, about the same piece of source, tells of a later pass that has made `remark` untrue or idle.
fn is_outdated(remark: &str, other: &str) -> bool {
    let refused = remark.strip_prefix("not ").and_then(|refusal| refusal.split_once(", because"));
    refused.is_some_and(|(refused, _)| {
        refused.starts_with("fused")
            && (other == refused || other.starts_with("fused by tiles") || other.starts_with("tiled in time"))
    })
}

impl Compilation {
    /// Runs the passes, and says what has become of each piece of source. The passes give the reasons, but what is said
    /// of arrays, copies, threads and lanes is read off the final tree or held against it.
    pub fn remarks(&mut self) -> Result<Vec<Remark>, Error> {
        let arrays = storage::array_names(&self.program);
        self.optimise(None)?;
        let (program, sources) = (&self.program, &self.sources);
        let storage = Storage::of(program, sources, &arrays, self.options.optimise);
        let revise = |remark: &Remark| Some(Remark { text: storage.revise(remark)?, ..*remark });
        let mut remarks: Vec<_> = program.remarks.iter().filter_map(revise).collect();
        if let Some(Machine::Cpu(_)) = self.description() {
            let schedules = Schedules::of(program);
            remarks.retain(|remark| schedules.bear_out(remark));
            schedules.complete(&mut remarks, sources);
        }
        let mut by_span: BTreeMap<Span, Vec<String>> = BTreeMap::new();
        remarks.iter().for_each(|remark| by_span.entry(remark.span).or_default().push(remark.text.clone()));
        remarks.retain(|remark| !by_span[&remark.span].iter().any(|other| is_outdated(&remark.text, other)));
        remarks.extend(storage.remarks());
        remarks.extend(self.choices.in_effect().map(|(Parameter { file, line, choice }, value, default)| Remark {
            span: sources.line_start(file, line),
            text: format!("tuned: the plan in {}.plan has {} {value}, not {default}", sources.name(0), choice.name()),
        }));
        Ok(remarks)
    }

    pub fn explain(mut self) -> Result<String, Error> {
        let domains = domains(&self.program);
        Ok(render(&domains, &self.remarks()?, &self.sources))
    }

    /// The same for a program for MPI, with what so many ranks exchange when it is given these `arguments`.
    pub fn explain_with_ranks(mut self, ranks: usize, arguments: Vec<String>) -> Result<String, Error> {
        let (domains, mut remarks) = (domains(&self.program), self.remarks()?);
        let (exchanges, assumed) = ranks::remarks(&self.program, ranks, arguments);
        remarks.extend(exchanges);
        let assumed = assumed
            .map(|size| format!("Sizes that only a run knows are taken as {size}. Arguments can follow `--`.\n"));
        Ok(assumed.unwrap_or_default() + &render(&domains, &remarks, &self.sources))
    }
}

/// On a line with several patterns, each has its own remarks under it.
fn render(domains: &[Remark], remarks: &[Remark], sources: &Sources) -> String {
    let mut lines: BTreeMap<_, [Vec<&Remark>; 2]> = BTreeMap::new();
    for (kind, list) in [domains, remarks].into_iter().enumerate() {
        list.iter().for_each(|own| lines.entry((own.span.file, sources.line(own.span))).or_default()[kind].push(own));
    }
    let mut text = String::new();
    for ((file, line), [domains, mut remarks]) in lines {
        let _ =
            writeln!(text, "{}:{line}: {:.100}", sources.name(file), sources.line_text(sources.line_start(file, line)));
        let mut list = |remarks: &[&Remark], indent: usize| {
            let mut seen = HashSet::new();
            for remark in remarks.iter().filter(|remark| seen.insert(&remark.text)) {
                let _ = writeln!(text, "{:indent$}{}", "", remark.text);
            }
        };
        let mut seen = HashSet::new();
        let patterns: Vec<_> = domains.iter().map(|domain| domain.span).filter(|&span| seen.insert(span)).collect();
        for &span in &patterns {
            list(&domains.iter().copied().filter(|domain| domain.span == span).collect::<Vec<_>>(), 4);
            if patterns.len() > 1 {
                list(&remarks.extract_if(.., |remark| remark.span == span).collect::<Vec<_>>(), 8);
            }
        }
        list(&remarks, 4);
    }
    text
}
