//! What an editor can be told about a program, even one with errors.

use super::scope::Binding;
use super::*;

/// What a name stands for in one instance of its function.
pub struct Meaning {
    /// The name of its element type.
    pub element: String,
    /// Empty for a scalar.
    pub shape: Shape,
    /// Each extent as a type would give it: `8`, `n + 1` or `_`.
    pub sizes: Vec<String>,
    /// If it is a constant.
    pub value: Option<Expr>,
    instance: Option<FunctionId>,
}

impl Checker<'_> {
    pub(super) fn meaning_of(&self, binding: &Binding) -> Option<Meaning> {
        let (ty, extents) = match binding {
            Binding::Constant(value) => (Type::scalar(value.ty), Vec::new()),
            Binding::Variable(own) => (self.type_of(&own.place), self.extents_of(&own.place, Span::default())),
            Binding::View { view, .. } => (view.ty(), view.extents()),
            Binding::Value(value) => (self.type_of_value(value)?, Vec::new()),
            Binding::Pending(_) | Binding::Poison => return None,
        };
        let value = match binding {
            Binding::Constant(value) | Binding::Value(Value::Scalar(value)) => value.as_const().map(|_| value.clone()),
            _ => None,
        };
        Some(Meaning {
            element: ty.element_name(),
            shape: extents.iter().map(Expr::as_integer).collect(),
            sizes: extents.iter().map(|extent| self.spell_extent(extent)).collect(),
            value,
            instance: self.frame.owner,
        })
    }

    fn spell_extent(&self, extent: &Expr) -> String {
        if let Some(known) = extent.as_integer() {
            return known.to_string();
        }
        let operands = self.frame.function.into_iter().flat_map(|(_, function)| function.operands());
        let offsets = operands.flat_map(|(ty, _)| &ty.sizes).filter_map(|size| {
            let Binding::Value(Value::Scalar(bound)) = self.frame.bindings.get(&size.span)? else { return None };
            Some((size.as_name()?, Linear::difference(extent, bound)?))
        });
        match offsets.min_by_key(|(_, offset)| offset.unsigned_abs()) {
            None => "_".to_owned(),
            Some((name, 0)) => name.to_owned(),
            Some((name, offset)) => format!("{name} {} {}", if offset < 0 { '-' } else { '+' }, offset.unsigned_abs()),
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
    // A generic function that nothing calls was tried with an arbitrary type, and that instance is gone.
    let instances = checker.program.functions.len();
    checker.declarations.retain(|(_, meaning)| meaning.instance.is_none_or(|id| (id.0 as usize) < instances));
    Survey { program: checker.program, declarations: checker.declarations }
}
