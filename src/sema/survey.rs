//! What an editor can be told about a program, even one with errors.

use super::scope::Binding;
use super::*;

pub enum Meaning {
    Place(Place),
    Constant(Expr),
}

impl Meaning {
    pub(super) fn of(binding: &Binding) -> Option<Self> {
        match binding {
            Binding::Variable(variable) => Some(Self::Place(variable.place.clone())),
            Binding::Constant(value) => Some(Self::Constant(value.clone())),
            Binding::Pending(_) | Binding::Poison => None,
        }
    }
}

pub struct Survey {
    /// It has the uncalled functions too and lacks the statements with errors, so it can be read but not run.
    /// A pattern with an error has no indices.
    pub program: Program,
    /// What the name declared at each place stands for, once for each instance of its function.
    pub declarations: Vec<(Span, Meaning)>,
}

pub fn survey(modules: &[ast::Module], severity: Severity) -> Survey {
    let mut diagnostics = Diagnostics::default();
    let mut checker = lower(modules, &Roots::Main, severity, &mut diagnostics);
    for function in &mut checker.program.functions {
        if checker.diagnostics.has_error(Code::UnboundedDomain, function.span) {
            function.indices.clear();
        }
    }
    checker.infer_domains();
    Survey { program: checker.program, declarations: checker.declarations }
}
