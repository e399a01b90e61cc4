//! Calls of patterns. Those that are no filters, such as a sum over a window or a map that fills a table, are run
//! point by point.

use std::ops::Range;

use super::nest::stores_along;
use super::stencil::{Point, Target};
use super::*;

impl Machine<'_> {
    pub(super) fn range(&mut self, [start, end]: [&Expr; 2], what: &str) -> Outcome<Range<i64>> {
        Ok(self.constant(start, what)? as i64..self.constant(end, what)? as i64)
    }

    pub(super) fn each_point(
        &mut self,
        body: &Block,
        indices: &[DataId],
        domain: &[Range<i64>],
        span: Span,
    ) -> Outcome<()> {
        let Some((range, inner)) = domain.split_first() else { return self.block(body).map(drop) };
        for point in range.clone() {
            self.spend(1, span)?;
            self.frame.insert(indices[0], Slot::Scalar(Value::Known(point as u64)));
            self.each_point(body, &indices[1..], inner, span)?;
        }
        Ok(())
    }

    pub(super) fn parallel_call(&mut self, call: &ParallelCall, span: Span) -> Outcome<()> {
        let function = &self.program[call.function];
        if self.is_filter[call.function.0 as usize] && self.point.is_none() {
            return self.filter(function, call, span);
        }
        let result = function.result.expect("a pattern has a result");
        let before = match function.kind {
            FunctionKind::Reduce => Slot::Scalar(self.load(&call.target, span)?),
            FunctionKind::Map | FunctionKind::Stencil => Slot::Array(self.array(&call.target)?),
            _ => return refuse("a scan or a dynamic program here", span),
        };
        let domain =
            call.domain.iter().map(|range| self.range(range.each_ref(), "a domain")).collect::<Outcome<Vec<_>>>()?;
        let after = self.enter(function, &call.arguments, span, |machine| {
            machine.frame.insert(result, before);
            machine.each_point(&function.body, &function.indices, &domain, span)?;
            Ok(machine.frame[&result].clone())
        })?;
        match after {
            Slot::Scalar(value) => self.store(&call.target, value, span)?,
            Slot::Array(array) => self.write_back(&call.target, array),
        }
        Ok(())
    }

    /// The bounds of a stencil that may write only a part of a picture, because its target is a slice.
    fn domain_in_slice(&mut self, function: &Function, domain: &[[Expr; 2]], span: Span) -> Outcome<Vec<[Form; 2]>> {
        // The parameters that describe a slice have no place of their own in the source.
        let offsets = function.parameters.iter().filter(|&&own| self.program.data[own].span == function.span);
        let offsets = offsets.copied().filter(|&own| self.program.data[own].element == Element::Long);
        if !stores_along(&function.body, offsets.collect()) {
            return Ok(Vec::new());
        }
        let bounds: Option<_> = domain.iter().map(|range| self.bounds(range.each_ref())).collect();
        bounds.map_or_else(|| refuse("a filter on a part of a picture", span), Ok)
    }

    /// A dynamic program is a stencil that takes its own result, step after step.
    fn filter(&mut self, function: &Function, call: &ParallelCall, span: Span) -> Outcome<()> {
        let (data, is_stepped) = (&self.program.data, function.kind == FunctionKind::DynamicProgramming);
        let steps = if is_stepped { self.range(call.domain[0].each_ref(), "a number of steps")? } else { 0..1 };
        let (time, indices) = function.indices.split_at(is_stepped.into());
        let (result, first) = (function.result.expect("a pattern has a result"), self.array(&call.target)?);
        let Some(extents) = first.first_extents(indices.len()) else {
            return refuse("a stencil with more indices than its result has dimensions", span);
        };
        let domain = self.domain_in_slice(function, &call.domain[time.len()..], span)?;
        let mut targets = vec![Target { variable: result, name: &data[call.target.data].name }];
        for (&variable, argument) in function.parameters.iter().zip(&call.arguments) {
            if let Argument::Mutable(place) = argument {
                targets.push(Target { variable, name: &data[place.data].name });
            }
        }
        let first = self.enter(function, &call.arguments, span, |machine| {
            machine.frame.insert(result, Slot::Array(first));
            for step in steps {
                machine.frame.extend(time.iter().map(|&index| (index, Slot::Scalar(Value::Known(step as u64)))));
                let position = |(axis, &index)| (index, Slot::Scalar(Value::Varying(Form::index(axis))));
                machine.frame.extend(indices.iter().enumerate().map(position));
                let point = Point::new(indices.len(), machine.open_extents(&function.parameters, indices.len()));
                let point = point.over(extents.clone(), domain.clone());
                machine.run_point(point, &targets, span, |machine| machine.block(&function.body).map(drop))?;
                let next = machine.frame[&result].clone();
                machine.frame.extend(is_stepped.then(|| (function.parameters[0], next)));
            }
            Ok(machine.whole(result).clone())
        })?;
        self.write_back(&call.target, first);
        Ok(())
    }
}
