//! What `aptc explain` prints: for each source line, the domains of its pattern calls and the passes' remarks.

use std::collections::BTreeMap;
use std::fmt::Write as _;

use crate::apt::visit::each_stmt;
use crate::apt::*;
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
                let range = |axis: &Axis| {
                    let last = Linear::of(&(axis.end.clone() - 1)).to_long(stmt.span);
                    format!(
                        "{} = {} to {}",
                        program.data[axis.index].name,
                        program.show(&axis.start),
                        program.show(&last)
                    )
                };
                let ranges = call.axes(&program[call.function].indices).iter().map(range).collect();
                domains.push(Self { call: stmt.span, pattern: call.function, ranges });
            });
        }
        domains
    }
}

/// The domain of each pattern call, as remarks.
pub fn domains(program: &Program) -> Vec<Remark> {
    let remark = |Domain { call, pattern, ranges }| {
        let Function { kind, name, .. } = &program[pattern];
        Remark { span: call, text: format!("{} `{name}` over {}", kind.node_name(), ranges.join(", ")) }
    };
    Domain::all(program).into_iter().map(remark).collect()
}

/// Whether `other`, about the same piece of source, tells of a later pass that has made `remark` untrue or idle.
fn is_outdated(remark: &str, other: &str) -> bool {
    match remark.strip_prefix("not ").and_then(|refusal| refusal.split_once(", because")) {
        Some((refused, _)) if refused.starts_with("fused") => {
            other == refused || other.starts_with("fused by tiles") || other.starts_with("tiled in time")
        }
        _ => remark.contains("is allocated once") && other.ends_with("is never allocated"),
    }
}

/// Those of `remarks` that still hold after the last pass.
pub fn current<'a>(remarks: &'a [&Remark]) -> impl Iterator<Item = &'a Remark> {
    let is_overtaken = |remark: &Remark| {
        remarks.iter().any(|other| other.span == remark.span && is_outdated(&remark.text, &other.text))
    };
    remarks.iter().copied().filter(move |remark| !is_overtaken(remark))
}

pub fn render(remarks: &[Remark], sources: &Sources) -> String {
    let mut lines: BTreeMap<_, Vec<&Remark>> = BTreeMap::new();
    for remark in remarks {
        let line = lines.entry((remark.span.file, sources.line(remark.span))).or_default();
        if line.iter().all(|other| other.text != remark.text) {
            line.push(remark);
        }
    }
    let mut text = String::new();
    for ((file, line), remarks) in lines {
        let _ = writeln!(text, "{}:{line}: {:.100}", sources.name(file), sources.line_text(remarks[0].span));
        for remark in current(&remarks) {
            let _ = writeln!(text, "    {}", remark.text);
        }
    }
    text
}
