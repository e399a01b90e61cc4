//! The parameters and results of a function, as its body sees them.

use super::passing::Form;
use super::scope::Protection;
use super::signature::Signature;
use super::subscripts::Operand;
use super::*;
use crate::syntax::ast::FunctionKind as Kind;

impl<'a> Checker<'a> {
    /// The values of the parameters and of the results that have names.
    pub fn receive_all(
        &mut self,
        id: FunctionId,
        source: &ast::Function,
        signature: &Signature,
        forms: &[Form],
    ) -> Vec<Value> {
        let (mut values, mut forms) = (Vec::new(), forms.iter());
        for (position, ((_, name), form)) in source.parameters.iter().zip(&mut forms).enumerate() {
            values.push(self.receive(id, form, self.program[id].parameters[position], name.span));
        }
        let (result, span) = (self.program[id].result, source.result_type.span);
        let has_target = source.kind.iterates() && (source.kind != Kind::Reduction || signature.has_plain_result());
        let target = source.kind.iterates().then(|| forms.next()).flatten().filter(|_| has_target);
        for (position, (_, name)) in source.results().enumerate().take(signature.results.len()) {
            let own = match (result, target) {
                (Some(result), Some(form)) if position == 0 && self.program.data[result].is_array() => {
                    Some(self.receive(id, form, result, span))
                }
                (Some(result), Some(_)) if position == 0 => {
                    self.mutable.insert(result);
                    Some(Value::View(self.view_of(result.into(), false, span)))
                }
                (Some(result), None) if source.kind == Kind::Recursion => {
                    let Data { name, element, span, .. } = self.program.data[result].clone();
                    let variable = self.new_variable(&name, Expr::constant(element, 0, span).into());
                    self.mutable.extend(variable.base());
                    Some(Value::View(variable))
                }
                _ if signature.returned == Some(position) => None,
                _ => forms.next().map(|form| {
                    let name = name.map_or("result", |name| &name.text);
                    let parameter = self.program.data.add(name, form.element, form.shape.clone(), source.name.span);
                    self.program[id].parameters.push(parameter);
                    self.receive(id, form, parameter, span)
                }),
            };
            let output = own.clone().filter(|_| name.is_none()).and_then(|own| self.as_view(own.at(span)));
            self.frame.outputs.push(output);
            values.extend(own.filter(|_| name.is_some()));
        }
        values
    }

    /// Gives names to `values` and to their sizes, which the call has checked. `results` are the types of all results.
    pub fn define_operands(
        &mut self,
        source: &'a ast::Function,
        values: Vec<Value>,
        results: &[Type],
        instance: Option<FunctionId>,
    ) -> Option<()> {
        let (mut changed, mut is_intact) = (Vec::new(), true);
        for (position, ((ty, name), mut value)) in source.operands().zip(values).enumerate() {
            let is_result = position >= source.parameters.len();
            let mut extents = self.extents_of_value(&value, name.span);
            if let Some(running) =
                instance.and_then(|id| self.program[id].result).filter(|_| is_result && source.kind == Kind::Scan)
            {
                extents = vec![Expr { kind: ExprKind::Extent(running, 0), ty: Element::Long, span: name.span }];
            }
            let required = self.name_sizes(source, ty, &extents, is_result);
            is_intact &= required.is_some();
            if let Some(required) = required.filter(|all| instance.is_some() && !all.is_empty()) {
                self.adopt_sizes(&mut value, &required, name.span);
                let known = extents.iter_mut().zip(required).filter_map(|(own, size)| Some((own, size?)));
                known.filter(|(_, size)| self.is_known_at_call(size)).for_each(|(own, size)| *own = size);
            }
            self.frame.subscripts.operands.push(Operand { name: name.text.clone(), extents });
            if source.kind == Kind::Seq && ty.rank == 0 && self.frame.assigned.contains(name.text.as_str()) {
                changed.extend(value.as_number().map(|number| (name, number)));
            }
            let protection = if is_result || ty.is_inout { Protection::Writable } else { Protection::Parameter };
            let binding = self.binding_of(value, protection, ty.rank, source.kind.iterates().then_some(position));
            self.define(name, binding);
        }
        for ((declared, _), &ty) in source.results().zip(results).filter(|_| !source.kind.iterates()) {
            let sizes = self.result_sizes(declared);
            is_intact &= sizes.is_some();
            self.frame.results.push((ty, sizes.unwrap_or_default()));
        }
        // The sizes come first, since they mean the values that were passed.
        for (name, value) in changed {
            let copy = self.scalar_variable(name, value, true);
            self.frame.bindings.insert(name.span, copy);
        }
        is_intact.then_some(())
    }
}
