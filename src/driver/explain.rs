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
        remarks.iter().for_each(|remark| _ = writeln!(text, "    {}", remark.text));
    }
    text
}
