//! What `aptc explain` prints: for each source line, the domains of its pattern calls and the passes' remarks.

use std::collections::{BTreeMap, HashSet};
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

pub fn array_names(program: &Program) -> HashSet<String> {
    let all = (0..program.data.count()).map(|number| &program.data[DataId(number as u32)]);
    all.filter(|data| data.is_array()).flat_map(|data| [data.name.clone(), format!("{}_copy", data.name)]).collect()
}

/// The temporaries and the copies that the passes have left. `in_source` are the [`array_names`] before the passes.
pub fn storage(program: &Program, in_source: &HashSet<String>) -> Vec<Remark> {
    let shape = |array: &Place| show_shape(program.data.shape_of(array));
    let copy = |to: &Place, from: &Place| {
        let [to, from] = [to, from].map(|own| &program.data[own.data].name);
        format!("a copy from `{from}` to `{to}` remains")
    };
    // A plan's own buffers have no declaration in the source, and come with remarks of their own.
    let is_staged = |to: &Place| !in_source.contains(&program.data[to.data].name);
    remarks_on(program, |stmt| match &stmt.kind {
        StmtKind::Declare { data, init: Init::Array { .. } } if program.data[*data].name == TEMPORARY => {
            Some(format!("a temporary of shape {} remains", shape(&(*data).into())))
        }
        StmtKind::Copy { to, from } => Some(copy(to, from)),
        StmtKind::Nest(nest) => match &nest.body[..] {
            [Stmt { kind: StmtKind::Assign { place, value: Expr { kind: ExprKind::Load(from), .. } }, .. }]
                if [place, from].iter().all(|own| !own.subscripts.is_empty())
                    && (program.data[from.data].name == TEMPORARY || nest.origins.is_empty() && !is_staged(place)) =>
            {
                Some(copy(place, from))
            }
            _ => None,
        },
        _ => None,
    })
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
