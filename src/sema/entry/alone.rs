//! The entry of a stencil that nothing calls.

use super::*;

impl<'a> Checker<'a> {
    pub(super) fn alone(&mut self, name: &str, module: Span) -> Option<FunctionId> {
        let function = self.function_to_start_at(name, module)?;
        if !function.generics.is_empty() || !matches!(function.kind, Kind::Seq | Kind::Stencil) {
            let error = Diagnostic::error(Code::BadEntry, function.name.span, "this function needs a call");
            return self.error(error.hint("call it from `main`, with arrays that are read from files"));
        }
        let signature = self.signature(function, Generics::new())?;
        self.entry(function, &signature, unsized_forms(&signature.parameters))
    }

    /// The targets start as zeros. A size that the header leaves open is that of the first argument which has it.
    pub(super) fn enter_stencil(
        &mut self,
        source: &'a ast::Function,
        signature: &Signature,
        given: Vec<Given>,
    ) -> Option<Value> {
        let (span, mut targets) = (source.name.span, Vec::new());
        let (given, mut header) = self.match_arguments(source, signature, given)?;
        let models: Vec<_> = given.iter().map(|own| self.extents_of_value(&own.value, span)).collect();
        for ((declared, name), &ty) in source.results().zip(&signature.results) {
            let (sizes, mut extents) = (self.in_header(&mut header, |checker| checker.result_sizes(declared))?, vec![]);
            for axis in 0..ty.rank {
                let like = || models.iter().find_map(|model| model.get(axis).cloned());
                let Some(size) = sizes.get(axis).cloned().flatten().or_else(like) else {
                    let error = Diagnostic::error(Code::BadEntry, declared.span, "nothing says which shape this has");
                    return self.error(error.hint("give it sizes that the parameters bind, or call the stencil"));
                };
                extents.push(self.checked_extent(Expr { span, ..size })?);
            }
            targets.push(self.new_view(&name?.text, ty, extents, Some(Expr::constant(ty.element, 0, span)), span));
        }
        let as_given = targets.iter().map(|target| Value::View(target.clone()).at(span)).collect();
        self.run_pattern(source, given, as_given, Extras::default(), span)?;
        Some(Value::of_members(targets.into_iter().map(|target| self.finish_view(target)).collect()))
    }
}
