//! What the patterns mean.

use std::ops::Range;
use std::sync::Mutex;

use aptc_runtime::parallel::{self, Pool, Tiling};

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
        self.part_of_nest(nest, &self.domain(&nest.axes)?)
    }

    fn part_of_nest(&mut self, nest: &Nest, domain: &Domain) -> Outcome<Flow> {
        if self.observer.is_none() || nest.order == Order::Loop {
            return self.each_point(domain, &mut |interpreter| interpreter.round(&nest.body));
        }
        self.observe(|observer| observer.enter(nest, array::next_serial()));
        let flow = self.each_point(domain, &mut |interpreter| {
            let point: Vec<_> = domain.iter().map(|&(index, _)| interpreter.load(index, 0) as i64).collect();
            interpreter.observe(|observer| observer.start_iteration(&point));
            interpreter.round(&nest.body)
        });
        self.observe(|observer| observer.leave());
        flow
    }

    /// Runs the boxes that the CPU's runtime makes of a sweep, with tiles so small that any domain has several.
    fn sweep_by_tiles(&mut self, sweep: &Sweep) -> Outcome<()> {
        let (_, steps) = self.domain(std::slice::from_ref(&sweep.time))?.remove(0);
        let stages: Vec<_> = sweep.nests().collect();
        let domains = stages.iter().map(|stage| self.domain(&stage.axes)).collect::<Outcome<Vec<_>>>()?.concat();
        let domains: Vec<_> = domains.into_iter().map(|(_, range)| [range.start, range.end]).collect();
        let count = steps.end.saturating_sub(steps.start).max(0) as u64;
        let interior = match &sweep.interior {
            Some([start, end]) => Some([self.expr(start)? as i64, self.expr(end)? as i64]),
            None => None,
        };
        let tiled = parallel::Sweep {
            steps: count,
            domains: &domains,
            lags: &stages.iter().flat_map(|stage| stage.lag.clone()).collect::<Vec<_>>(),
            reach: &sweep.packed_reach(),
            interior,
            bytes_per_point: 1,
            work_per_point: parallel::WORK_PER_CHUNK,
            reads_tables: false,
        };
        let tiling = tiled.tiling(2, sweep.percentages);
        let (tiling, boxes) =
            (Tiling { depth: tiling.depth.min(5), tile: [7, 11, 13], ..tiling }, Mutex::new(Vec::new()));
        let record =
            |stage, step, part: &[_]| boxes.lock().expect("there is one thread").push((stage, step, part.to_vec()));
        tiled.run(&Pool::new(1, 0), tiling, &record);
        let (rotations, mut current) = (sweep.rotations(), 0);
        let mut swap_until = |interpreter: &mut Self, step: u64| {
            let ahead = step.wrapping_sub(std::mem::replace(&mut current, step)) as i64;
            for rotation in &rotations {
                for _ in 0..ahead.rem_euclid(rotation.len() as i64) {
                    rotation.windows(2).for_each(|pair| interpreter.swap(pair[0], pair[1]));
                }
            }
        };
        for (stage, step, part) in boxes.into_inner().expect("there is one thread") {
            swap_until(self, step);
            self.set(sweep.time.index, Slot::Scalar((steps.start + step as i64) as u64));
            let part = stages[stage].indices().into_iter().zip(part).map(|(index, [start, end])| (index, start..end));
            self.part_of_nest(stages[stage], &part.collect::<Vec<_>>())?;
        }
        swap_until(self, count);
        Ok(())
    }

    pub(super) fn sweep(&mut self, sweep: &Sweep) -> Outcome<()> {
        if self.observer.is_some() {
            return self.sweep_by_tiles(sweep);
        }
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
                let mut was_equal = false;
                interpreter.each_point(&domain[..1], &mut |interpreter| {
                    let step = || interpreter.each_point(&domain[1..], &mut |interpreter| interpreter.round(body));
                    target.mirror_after(&stepped, std::mem::replace(&mut was_equal, true), step)?;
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
