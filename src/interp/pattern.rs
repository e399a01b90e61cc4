//! What the patterns mean.

use std::ops::Range;

use super::*;

type Domain = [(DataId, Range<i64>)];

impl Interpreter<'_> {
    fn domain(&self, axes: &[Axis]) -> Outcome<Vec<(DataId, Range<i64>)>> {
        axes.iter().map(|axis| Ok((axis.index, self.expr(&axis.start)? as i64..self.expr(&axis.end)? as i64))).collect()
    }

    /// Calls `round` at each point in row-major order, until it gives a flow.
    pub(super) fn each_point(
        &mut self,
        domain: &Domain,
        round: &mut dyn FnMut(&mut Self) -> Outcome<Option<Flow>>,
    ) -> Outcome<Flow> {
        let Some(((index, range), inner)) = domain.split_first() else { return Ok(round(self)?.unwrap_or(Flow::Next)) };
        for point in range.clone() {
            self.set(*index, Slot::Scalar(point as u64));
            if !inner.is_empty() {
                self.each_point(inner, round)?;
            } else if let Some(end) = round(self)? {
                return Ok(end);
            }
        }
        Ok(Flow::Next)
    }

    pub(super) fn nest(&mut self, nest: &Nest) -> Outcome<Flow> {
        self.each_point(&self.domain(&nest.axes)?, &mut |interpreter| interpreter.round(&nest.body))
    }

    pub(super) fn sweep(&mut self, sweep: &Sweep) -> Outcome<()> {
        self.each_point(&self.domain(std::slice::from_ref(&sweep.time))?, &mut |interpreter| {
            interpreter.block(&sweep.stages)?;
            sweep.swaps.iter().for_each(|&[first, second]| interpreter.swap(first, second));
            Ok(None)
        })?;
        Ok(())
    }

    pub(super) fn parallel_call(&mut self, call: &ParallelCall, span: Span) -> Outcome<()> {
        let function = &self.program[call.function];
        let (result, body) = (function.result.expect("a pattern has a result"), &function.body);
        let domain = self.domain(&call.axes(&function.indices))?;
        let mut arguments = self.arguments(&call.arguments)?;
        if function.kind == FunctionKind::Reduce {
            let position = self.position(&call.target)?;
            let before = self.load(call.target.data, position);
            let after = self.enter(call.function, arguments, |interpreter| {
                interpreter.set(result, Slot::Scalar(before));
                interpreter.each_point(&domain, &mut |interpreter| interpreter.round(body))?;
                Outcome::Ok(interpreter.load(result, 0))
            })?;
            self.store(call.target.data, position, after);
            return Ok(());
        }
        let target = self.array(&call.target)?;
        let is_dp = function.kind == FunctionKind::DynamicProgramming;
        for (position, argument) in arguments.iter_mut().enumerate() {
            if let Slot::Array(array) = argument
                && (array.shares_storage(&target) || is_dp && position == 0)
            {
                *array = self.located(array.snapshot(), span)?;
            }
        }
        let stepped = arguments.first().cloned();
        self.enter(call.function, arguments, |interpreter| match (function.kind, stepped) {
            (FunctionKind::Scan { seed }, _) => {
                interpreter.set(result, Slot::Scalar(seed));
                interpreter.each_point(&domain, &mut |interpreter| {
                    interpreter.block(body)?;
                    target.store(interpreter.load(domain[0].0, 0) as usize, interpreter.load(result, 0));
                    Ok(None)
                })
            }
            (FunctionKind::DynamicProgramming, Some(Slot::Array(stepped))) => {
                interpreter.set(result, Slot::Array(target.clone()));
                interpreter.each_point(&domain[..1], &mut |interpreter| {
                    interpreter.each_point(&domain[1..], &mut |interpreter| interpreter.round(body))?;
                    stepped.copy_from(&target);
                    Ok(None)
                })
            }
            _ => {
                interpreter.set(result, Slot::Array(target.clone()));
                interpreter.each_point(&domain, &mut |interpreter| interpreter.round(body))
            }
        })?;
        Ok(())
    }
}
