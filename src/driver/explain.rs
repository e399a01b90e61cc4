//! What `aptc explain` prints: for each source line, the domains of its pattern calls and the passes' remarks.

use std::collections::BTreeMap;
use std::fmt::Write as _;

use crate::apt::visit::each_stmt;
use crate::apt::*;
use crate::source::Sources;

/// The domain of each pattern call, as remarks. `program` has been through no pass.
pub fn domains(program: &Program) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for function in &program.functions {
        each_stmt(&function.body, &mut |stmt| {
            let StmtKind::ParallelCall(call) = &stmt.kind else { return };
            let pattern = &program[call.function];
            let range = |axis: &Axis| {
                let last = crate::analysis::Linear::of(&(axis.end.clone() - 1)).to_long(stmt.span);
                format!("{} = {} to {}", program.data[axis.index].name, program.show(&axis.start), program.show(&last))
            };
            let ranges: Vec<_> = call.axes(&pattern.indices).iter().map(range).collect();
            let kind = pattern.kind.node_name();
            remarks.push(Remark {
                span: stmt.span,
                text: format!("{kind} `{}` over {}", pattern.name, ranges.join(", ")),
            });
        });
    }
    remarks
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
        for remark in &remarks {
            if !remarks.iter().any(|other| other.span == remark.span && is_outdated(&remark.text, &other.text)) {
                let _ = writeln!(text, "    {}", remark.text);
            }
        }
    }
    text
}
