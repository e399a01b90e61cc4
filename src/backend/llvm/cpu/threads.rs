//! Outlines nests into kernels that the runtime calls on its threads, each time for one box of iterations.

use super::*;
use crate::analysis::work_per_point;
use crate::apt::visit::Uses;
use crate::backend::llvm::emit::Reuse;

/// What a kernel uses of the function around it, as words.
struct Captured {
    variables: Vec<DataId>,
    /// In a sweep, the index of time, whose first value is the last word.
    time: Option<DataId>,
    rotations: Vec<Vec<DataId>>,
    /// Their words follow those of the variables. A sweep has none.
    constants: Vec<Expr>,
}

impl Captured {
    fn by<'n>(nests: impl Iterator<Item = &'n Nest>, sweep: Option<&Sweep>) -> Self {
        let (time, rotations) = (sweep.map(|sweep| sweep.time.index), sweep.map_or(Vec::new(), Sweep::rotations));
        let mut variables: std::collections::BTreeSet<_> = rotations.iter().flatten().copied().collect();
        for nest in nests {
            let indices = nest.indices();
            variables.extend(
                Uses::of(&nest.body).all.into_iter().filter(|data| !indices.contains(data) && Some(*data) != time),
            );
        }
        Self { variables: variables.into_iter().collect(), time, rotations, constants: Vec::new() }
    }
}

impl<'c> Emitter<'_, 'c, Cpu<'_, 'c>> {
    fn bounds(&mut self, nest: &Nest) -> Vec<Val<'c>> {
        nest.axes.iter().flat_map(|axis| [self.scalar(&axis.start), self.scalar(&axis.end)]).collect()
    }

    fn capture_all(&mut self, captured: &Captured) -> Vec<Val<'c>> {
        let mut words: Vec<_> = captured.variables.iter().flat_map(|&data| self.capture(data)).collect();
        words.extend(captured.constants.iter().map(|constant| self.scalar(constant)));
        words
    }

    pub(super) fn on_threads(&mut self, nest: &Nest, span: Span) {
        let (ir, constants) = (self.ir, self.lifting.constants(nest));
        let captured = Captured { constants, ..Captured::by([nest].into_iter(), None) };
        let (words, domain) = (ir.words(&self.capture_all(&captured)), ir.words(&self.bounds(nest)));
        let (kernel, work) = (self.kernel(nest, &captured), self.scalar(&work_per_point(nest, span)));
        self.runtime("aptc_parallel", &[kernel, words, ir.long(nest.axes.len() as i64), domain, work]);
    }

    pub(super) fn sweep(&mut self, sweep: &Sweep, span: Span) {
        let (ir, captured) = (self.ir, Captured::by(sweep.nests(), Some(sweep)));
        let words = [self.capture_all(&captured), vec![self.scalar(&sweep.time.start)]].concat();
        let kernels: Vec<_> = sweep.nests().map(|nest| self.kernel(nest, &captured)).collect();
        let domains: Vec<_> = sweep.nests().flat_map(|nest| self.bounds(nest)).collect();
        let reach: Vec<_> = sweep.packed_reach().into_iter().map(|reach| ir.long(reach)).collect();
        let lags: Vec<_> = sweep.nests().flat_map(|nest| &nest.lag).map(|&lag| ir.long(lag)).collect();
        let interior = match &sweep.interior {
            Some(bounds) => ir.words(&bounds.each_ref().map(|bound| self.scalar(bound))),
            None => ir.long(0),
        };
        let steps = self.scalar(&sweep.time.width().at_least(0));
        let mut work = sweep.nests().fold(Expr::long(0, span), |sum, nest| sum + work_per_point(nest, span));
        // A loop in a stage may grow with the time.
        let values = [(sweep.time.index, sweep.time.end.clone())].into();
        visit::Rewriter::expr(&mut visit::Substitution { values, ..Default::default() }, &mut work);
        let (work, data) = (self.scalar(&work), &self.program.data);
        let point_bytes = |array: DataId| {
            let inner = data.extents(&array.into(), span).into_iter().skip(reach.len());
            inner.fold(Expr::long(data[array].element.size() as i64, span), |bytes, extent| bytes * extent)
        };
        let rewritten = Uses::of(&sweep.stages).written;
        let spanning = captured.variables.iter().copied().filter(|&array| data[array].shape.len() >= reach.len());
        let (fields, tables): (Vec<_>, Vec<_>) =
            spanning.partition(|array| data[*array].shape.len() == reach.len() || rewritten.contains(array));
        let bytes = fields.into_iter().map(point_bytes).fold(Expr::long(0, span), |sum, bytes| sum + bytes);
        let reads_tables = ir.long((!tables.is_empty()).into());
        let counts = [kernels.len(), reach.len()].map(|count| ir.long(count as i64));
        let lists = [kernels, words, domains, lags, reach].map(|list| ir.words(&list));
        let (bytes, [tile, band]) = (self.scalar(&bytes), sweep.percentages.map(|own| ir.long(own)));
        let call = [&counts[..], &lists, &[interior, steps, bytes, work, reads_tables, tile, band]].concat();
        self.runtime("aptc_sweep", &[ir.words(&call)]);
        for rotation in &captured.rotations {
            let turns = ir.op(Op::URem, steps, ir.long(rotation.len() as i64));
            self.count([ir.long(0), turns], |emitter, _| {
                rotation.windows(2).for_each(|pair| emitter.swap(pair[0], pair[1]));
            });
        }
    }

    /// The function that the runtime calls. It unpacks the captured words and calls a second one with the loops, whose
    /// array parameters can be `noalias`.
    fn kernel(&mut self, nest: &Nest, captured: &Captured) -> Val<'c> {
        let (ir, long) = (self.ir, self.ir.long_ty());
        let parameters: Vec<_> = captured.variables.iter().copied().chain(captured.time).collect();
        let name = format!("apt.{}", nest.origins.first().map_or("chunk", |origin| &origin.name));
        let constant_types: Vec<_> = captured.constants.iter().map(|constant| ir.ty(constant.ty)).collect();
        let extra = [constant_types.clone(), vec![long; 2 * nest.axes.len()]].concat();
        let loops = self.add_function(&name, None, &parameters, &extra);
        ir.mark(loops, AttributeLoc::Function, "noinline");
        let outer_stack = std::mem::replace(&mut self.platform.stack_bytes, arrays::KERNEL_STACK);
        let outlines_loops = std::mem::replace(&mut self.platform.outlines_loops, outline::is_long(&nest.body));
        self.define(loops, &nest.body, |emitter| {
            let mut passed = loops.get_param_iter();
            parameters.iter().for_each(|&data| emitter.receive(data, &mut passed));
            emitter.receive_constants(&captured.constants, &mut passed);
            let bounds: Vec<_> = passed.map(Value::Uniform).collect();
            emitter.frame.reuse = if captured.time.is_some() { Reuse::AcrossSteps } else { Reuse::None };
            // The allocation of an array that is private to each iteration is hoisted out of the loops, if its size is
            // loop-invariant.
            let inside = Uses::of_iteration(nest);
            let is_scratch = |stmt: &Stmt| {
                nest.schedule.lanes == 0
                    && inside.has_fixed_size(stmt)
                    && matches!(stmt.kind, StmtKind::Declare { init: Init::Array { fill: None, .. }, .. })
            };
            let (scratch, body) = nest.body.iter().cloned().partition(is_scratch);
            emitter.scope_of(&scratch, |emitter| emitter.nest(&Nest { body, ..nest.clone() }, bounds.as_chunks().0));
            if emitter.frame.needs_store_fence {
                ir.fence_stores();
            }
            ir.finish(None);
        });
        (self.platform.stack_bytes, self.platform.outlines_loops) = (outer_stack, outlines_loops);

        let kernel = self.add_function(&format!("{name}.box"), None, &[], &[ir.pointer_ty(), ir.pointer_ty(), long]);
        self.define(kernel, &Vec::new(), |emitter| {
            let &[words, bounds, step] = &kernel.get_params()[..] else { unreachable!("it has three parameters") };
            let (mut passed, mut first_words) = (Vec::new(), HashMap::new());
            for &data in &parameters {
                first_words.insert(data, passed.len());
                emitter
                    .passed_types(data)
                    .into_iter()
                    .for_each(|ty| passed.push(ir.load(ty, ir.word(words, passed.len()))));
            }
            constant_types.iter().for_each(|&ty| passed.push(ir.load(ty, ir.word(words, passed.len()))));
            for rotation in &captured.rotations {
                let origins: Vec<_> = rotation.iter().map(|array| passed[first_words[array]]).collect();
                let turns = ir.op(Op::URem, step, ir.long(origins.len() as i64));
                for (position, array) in rotation.iter().enumerate() {
                    passed[first_words[array]] = (1..origins.len()).fold(origins[position], |origin, turn| {
                        let is_turn = ir.compare(inkwell::IntPredicate::EQ, turns, ir.long(turn as i64));
                        ir.select(is_turn, origins[(position + turn) % origins.len()], origin)
                    });
                }
            }
            if let Some(time) = captured.time.map(|time| first_words[&time]) {
                passed[time] = ir.op(Op::Add, passed[time], step);
            }
            passed.extend((0..2 * nest.axes.len()).map(|position| ir.load(long, ir.word(bounds, position))));
            ir.call(loops, &passed);
            ir.finish(None);
        });
        kernel.as_global_value().as_pointer_value().into()
    }
}
