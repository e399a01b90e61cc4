//! `reduce` and `accumulate` with a function of the user's. It is associative, so chunks can be combined side by side.

use super::cellwise::Side;
use super::*;

/// The same for every number of threads, so the result is too.
const CHUNK: i64 = 1024;

struct Combination {
    function: ast::Name,
    /// Of the running values.
    types: Vec<Type>,
    span: Span,
}

impl Checker<'_> {
    /// With `keeps_all`, gives each running value rather than the last.
    pub fn combine_all(
        &mut self,
        function: ast::Name,
        [zero, arrays]: [Given; 2],
        keeps_all: bool,
        span: Span,
    ) -> Option<Value> {
        let (zero_at, arrays_at) = (zero.span, arrays.span);
        let (zeros, arrays) = (zero.value.into_members(), arrays.value.into_members());
        if zeros.len() != arrays.len() {
            return self.mismatch(zero_at, "one start for each array", "another number of them");
        }
        let zeros: Vec<_> = zeros.into_iter().map(|own| self.as_number(own.at(zero_at))).collect::<Option<_>>()?;
        let mut sources: Vec<View> = Vec::new();
        for array in arrays {
            let view = self.as_array_view(array.at(arrays_at))?;
            if let Some(first) = sources.first() {
                self.joint_dimensions([&Side::of(first, arrays_at), &Side::of(&view, arrays_at)], span)?;
            }
            if view.rank() > 1 {
                return self.mismatch(arrays_at, "an array of one dimension, as `ravel` gives", &view.ty().to_string());
            }
            sources.push(self.hold_if_heavy(view, span));
        }
        let types =
            zeros.iter().zip(&sources).map(|(zero, own)| complex::shared_type(zero.ty(), own.cell.ty())).collect();
        let mut combination = Combination { function, types, span };
        let samples: Vec<_> = combination.types.iter().map(|&ty| Number::zero(ty, span)).collect();
        let (_, trial) = self.capture(|checker| checker.combined(&combination, [samples.clone(), samples].concat()));
        combination.types = trial?.iter().map(Number::ty).collect();
        self.combine_by_chunks(&combination, zeros, &sources, keeps_all)
    }

    fn combine_by_chunks(
        &mut self,
        how: &Combination,
        zeros: Vec<Number>,
        sources: &[View],
        keeps_all: bool,
    ) -> Option<Value> {
        let (span, length) = (how.span, sources[0].dimensions[0].extent.clone());
        let (zero, chunks) = (Expr::long(0, span), self.as_extent(length.clone().pieces(CHUNK)));
        let arrays = |checker: &mut Self, extent: &Expr| -> Vec<View> {
            how.types.iter().map(|&ty| checker.new_view(TEMPORARY, ty, vec![extent.clone()], None, span)).collect()
        };
        let end_of = |chunk: &Expr| (chunk.clone() * CHUNK + CHUNK).min(length.clone());
        let partials = arrays(self, &chunks);
        self.counted(true, [zero.clone(), chunks.clone()], span, |checker, chunk| {
            let first = checker.cells(sources, chunk.clone() * CHUNK)?;
            let running = checker.running(how, first)?;
            checker.counted(false, [chunk.clone() * CHUNK + 1, end_of(&chunk)], span, |checker, at| {
                let later = checker.cells(sources, at)?;
                checker.advance(how, &running, later)
            })?;
            checker.keep(&running, &partials, chunk)
        })?;
        let totals = self.running(how, zeros)?;
        self.counted(false, [zero.clone(), chunks.clone()], span, |checker, chunk| {
            let later = checker.cells(&partials, chunk.clone())?;
            let later = later.into_iter().map(|own| checker.settle_number(own)).collect();
            if keeps_all {
                checker.keep(&totals, &partials, chunk)?;
            }
            checker.advance(how, &totals, later)
        })?;
        if !keeps_all {
            return Some(Value::of_members(totals.into_iter().map(|total| total.cell.into()).collect()));
        }
        let results = arrays(self, &length);
        self.counted(true, [zero, chunks], span, |checker, chunk| {
            let before = checker.cells(&partials, chunk.clone())?;
            let running = checker.running(how, before)?;
            checker.counted(false, [chunk.clone() * CHUNK, end_of(&chunk)], span, |checker, at| {
                let later = checker.cells(sources, at.clone())?;
                checker.advance(how, &running, later)?;
                checker.keep(&running, &results, at)
            })
        })?;
        Some(Value::of_members(results.into_iter().map(Value::View).collect()))
    }

    fn counted(
        &mut self,
        is_pattern: bool,
        [start, end]: [Expr; 2],
        span: Span,
        body: impl FnOnce(&mut Self, Expr) -> Option<()>,
    ) -> Option<()> {
        let index = self.new_indices(1, span)[0];
        let (block, done) = self.capture(|checker| body(checker, checker.program.data.load(index, span)));
        self.frame.out.push(match is_pattern {
            true => self.pattern(FunctionKind::Map, "reduce", vec![Axis { index, start, end }], block, span),
            false => Stmt::nest(Nest::counted(index, start, end, block), span),
        });
        done
    }

    fn cells(&mut self, arrays: &[View], at: Expr) -> Option<Vec<Number>> {
        let cell = |array| self.renewed(array, at.span).map(|copy| self.cell_at(copy, vec![at.clone()]));
        arrays.iter().map(cell).collect()
    }

    fn running(&mut self, how: &Combination, starts: Vec<Number>) -> Option<Vec<View>> {
        let variable =
            |(start, &ty)| self.convert_number(start, ty, how.span).map(|start| self.new_variable("running", start));
        starts.into_iter().zip(&how.types).map(variable).collect()
    }

    fn keep(&mut self, running: &[View], arrays: &[View], at: Expr) -> Option<()> {
        let cells = self.cells(arrays, at.clone())?;
        for (variable, cell) in running.iter().zip(cells) {
            let target = View::new(Vec::new(), Vec::new(), cell, Storage::Strided);
            self.update(&target, variable.cell.clone(), false, at.span);
        }
        Some(())
    }

    fn advance(&mut self, how: &Combination, running: &[View], later: Vec<Number>) -> Option<()> {
        let earlier = running.iter().map(|variable| variable.cell.clone());
        let later = later.into_iter().zip(&how.types).map(|(own, &ty)| self.convert_number(own, ty, how.span));
        let operands = earlier.map(Some).chain(later).collect::<Option<_>>()?;
        let next = self.combined(how, operands)?;
        let next: Vec<_> = next.into_iter().map(|own| own.map(|part| self.bind(part))).collect();
        running
            .iter()
            .zip(next)
            .for_each(|(variable, next)| self.update(variable, next.cast(variable.ty()), false, how.span));
        Some(())
    }

    fn combined(&mut self, how: &Combination, operands: Vec<Number>) -> Option<Vec<Number>> {
        let (count, span) = (operands.len() / 2, how.function.span);
        let given = operands.into_iter().map(|own| Value::from(own).at(span)).collect();
        let results = self.call_named(&how.function, given, span)?.into_members();
        if results.len() != count {
            return self.mismatch(span, "a function with one result for each array", "one with another number");
        }
        results.into_iter().map(|own| self.as_number(own.at(span))).collect()
    }
}
