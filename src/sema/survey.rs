//! What an editor can be told about a program, even one with errors.

use super::scope::Binding;
use super::*;

pub enum Meaning {
    /// The name of its element type, and its shape, which is empty for a scalar.
    Typed(String, Shape),
    Constant(Expr),
}

impl Checker<'_> {
    pub(super) fn meaning_of(&self, binding: &Binding) -> Option<Meaning> {
        let (ty, extents) = match binding {
            Binding::Constant(value) => return Some(Meaning::Constant(value.clone())),
            Binding::Value(Value::Scalar(value)) if value.as_const().is_some() => {
                return Some(Meaning::Constant(value.clone()));
            }
            Binding::Variable(own) => (self.type_of(&own.place), self.extents_of(&own.place, Span::default())),
            Binding::View { view, .. } => (view.ty(), view.extents()),
            Binding::Value(value) => (self.type_of_value(value)?, Vec::new()),
            Binding::Pending(_) | Binding::Poison => return None,
        };
        Some(Meaning::Typed(ty.element_name(), extents.iter().map(Expr::as_integer).collect()))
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
