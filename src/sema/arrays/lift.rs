//! A function of scalars takes arrays too, and then works on them cell by cell.

use super::*;
use crate::apt::visit::Uses;
use crate::sema::signature::plain_type;

impl Checker<'_> {
    /// Runs `call` on the arguments, or on each of their cells.
    pub fn lift(
        &mut self,
        function: &ast::Function,
        mut given: Vec<Given>,
        span: Span,
        call: impl FnOnce(&mut Self, Vec<Given>) -> Option<Value>,
    ) -> Option<Value> {
        let is_generic = |ty: &ast::Type| function.generics.iter().any(|name| name.text == ty.element.text);
        let is_scalar = |ty: &ast::Type| ty.rank == 0 && (plain_type(ty).is_some() || is_generic(ty));
        let scalars: Vec<_> = (0..given.len()).filter(|&at| is_scalar(&function.parameters[at].0)).collect();
        let is_lifted = scalars.iter().any(|&at| given[at].value.is_array() && self.is_cellwise(&given[at].value))
            && function.results().all(|(ty, _)| is_scalar(ty))
            && function.parameters.iter().all(|(ty, _)| !ty.is_inout);
        if !is_lifted {
            return call(self, given);
        }
        let mut operands = Vec::new();
        for (at, own) in given.iter_mut().enumerate() {
            let taken = Given { value: std::mem::replace(&mut own.value, Value::Void), ..*own };
            match scalars.contains(&at) {
                true => operands.push(taken),
                false if function.span.is_in_library() => *own = taken,
                false => *own = self.strided(taken),
            }
        }
        self.adapt_literals(&mut operands);
        let (dimensions, views) = self.broadcast(operands, span)?;
        let (block, results) = self.capture(|checker| {
            for (&at, view) in scalars.iter().zip(views) {
                checker.frame.out.extend(view.block);
                given[at].value = view.cell.map(|part| checker.bind(part)).into();
            }
            let results = call(checker, given)?.into_members();
            results.into_iter().map(|own| checker.as_number(own.at(span))).collect::<Option<Vec<_>>>()
        });
        let mut results = results?;
        let is_recipe = Uses::of(&block).written.is_empty() && !block.iter().any(|stmt| self.has_effects(stmt));
        if let (true, 1) = (is_recipe, results.len()) {
            return Some(Value::View(View::new(dimensions, block, results.remove(0), Storage::Computed)));
        }
        let (extents, mut body) = (Vec::from_iter(dimensions.into_iter().map(|own| own.extent)), block);
        let mut arrays = Vec::new();
        for cell in results {
            let array = self.new_view(TEMPORARY, cell.ty(), extents.clone(), None, span);
            body.extend(self.stores(&array, cell, span));
            arrays.push(Value::View(array));
        }
        self.each_position(&function.name.text, extents, body, span);
        Some(Value::of_members(arrays))
    }
}
