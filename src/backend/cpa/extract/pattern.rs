//! Calls of patterns. Those that are no filters, such as a sum over a window or a map that fills a table, are run
//! point by point.

use std::ops::Range;

use super::*;

impl Machine<'_> {
    fn range(&mut self, [start, end]: &[Expr; 2], what: &str) -> Outcome<Range<i64>> {
        Ok(self.constant(start, what)? as i64..self.constant(end, what)? as i64)
    }

    fn each_point(&mut self, body: &Block, indices: &[DataId], domain: &[Range<i64>], span: Span) -> Outcome<()> {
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
        let domain = call.domain.iter().map(|range| self.range(range, "a domain")).collect::<Outcome<Vec<_>>>()?;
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

    /// A dynamic program is a stencil that takes its own result, step after step.
    fn filter(&mut self, function: &Function, call: &ParallelCall, span: Span) -> Outcome<()> {
        let is_stepped = function.kind == FunctionKind::DynamicProgramming;
        let steps = if is_stepped { self.range(&call.domain[0], "a number of steps")? } else { 0..1 };
        let (time, indices) = function.indices.split_at(is_stepped.into());
        let (mut target, name) = (self.array(&call.target)?, &self.program.data[call.target.data].name);
        let target = self.enter(function, &call.arguments, span, |machine| {
            for step in steps {
                machine.frame.extend(time.iter().map(|&index| (index, Slot::Scalar(Value::Known(step as u64)))));
                target = machine.run_stencil(function, indices, target, name, span)?;
                machine.frame.extend(time.iter().map(|_| (function.parameters[0], Slot::Array(target.clone()))));
            }
            Ok(target)
        })?;
        self.write_back(&call.target, target);
        Ok(())
    }
}
