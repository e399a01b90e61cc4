//! The constructs that no net can express. They are looked for before the passes, which would hide some and move others.

use std::collections::BTreeMap;

use crate::apt::visit::Visitor;
use crate::apt::*;
use crate::backend::cannot_express;
use crate::diagnostic::Diagnostic;
use crate::source::{Sources, Span};

const REALS: &str = "real numbers";

struct Search<'a> {
    data: &'a DataTable,
    sources: &'a Sources,
    /// The first of each line.
    found: BTreeMap<(u32, usize), (Span, &'static str)>,
}

/// An error for each line with such a construct in a function that `root` needs.
pub fn refusals(program: &Program, root: FunctionId, sources: &Sources) -> Vec<Diagnostic> {
    let mut search = Search { data: &program.data, sources, found: BTreeMap::new() };
    for function in CallGraph::new(program).reachable(root) {
        program[function].parameters.iter().for_each(|parameter| search.declare(parameter));
        search.block(&program[function].body);
    }
    search.found.into_values().map(|(span, what)| cannot_express("mcc", what, span)).collect()
}

impl Search<'_> {
    fn note(&mut self, span: Span, what: &'static str) {
        self.found.entry((span.file, self.sources.line(span))).or_insert((span, what));
    }
}

impl Visitor for Search<'_> {
    fn stmt(&mut self, stmt: &Stmt) {
        use Service::{Microseconds, Nanoseconds, PeakMemory};
        match stmt.kind {
            StmtKind::Read { .. }
            | StmtKind::Print { file: Some(_), .. }
            | StmtKind::Declare { init: Init::File(_), .. } => self.note(stmt.span, "files"),
            StmtKind::Call(Call { callee: Callee::Service(Microseconds | Nanoseconds | PeakMemory), .. }) => {
                self.note(stmt.span, "a measurement of time or memory")
            }
            _ => self.walk_stmt(stmt),
        }
    }

    fn expr(&mut self, expr: &Expr) {
        if expr.ty.is_real() { self.note(expr.span, REALS) } else { self.walk_expr(expr) }
    }

    fn declare(&mut self, &data: &DataId) {
        if self.data[data].element.is_real() {
            self.note(self.data[data].span, REALS);
        }
    }
}
