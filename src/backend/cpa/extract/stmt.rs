//! Statements and calls.

use super::expr::Decision;
use super::*;

const DEEPEST: usize = 1000;

pub enum Flow {
    Next,
    Break,
    Continue,
    Return(Option<Slot>),
}

impl Machine<'_> {
    pub(super) fn run_root(&mut self, root: &Function) -> Outcome<()> {
        for &parameter in &root.parameters {
            self.declare_unknown(parameter, self.program.data[parameter].span);
        }
        if let Flow::Return(Some(Slot::Array(result))) = self.block(&root.body)? {
            self.observe(&result);
        }
        // The caller sees what an `inout` parameter holds.
        for parameter in &root.parameters {
            if let Some(Slot::Array(array)) = self.frame.get(parameter).cloned() {
                self.observe(&array);
            }
        }
        Ok(())
    }

    pub(super) fn block(&mut self, mut block: &[Stmt]) -> Outcome<Flow> {
        while let Some(stmt) = block.split_off_first() {
            let is_around = self.point.is_none() && !self.is_attempt && !self.leads_to_filter(stmt);
            match if is_around { self.attempt(stmt)? } else { self.stmt(stmt, &mut block)? } {
                Flow::Next => {}
                jump => return Ok(jump),
            }
        }
        Ok(Flow::Next)
    }

    fn leads_to_filter(&self, stmt: &Stmt) -> bool {
        stmt.any(&|inner| {
            inner.callee().is_some_and(|callee| self.leads_to_filter[callee.0 as usize])
                || inner.as_nest().is_some_and(|nest| self.candidates.contains(&nest.axes[0].index))
        })
    }

    /// Runs a statement that calls no stencil, or else forgets what it writes.
    pub(super) fn attempt(&mut self, stmt: &Stmt) -> Outcome<Flow> {
        // Most of what is left stays for the stencils.
        let kept = self.fuel - FUEL_OF_AN_ATTEMPT.min(self.fuel / 8);
        (self.fuel, self.is_attempt) = (self.fuel - kept, true);
        let outcome = self.stmt(stmt, &mut &[][..]);
        (self.fuel, self.is_attempt) = (self.fuel + kept, false);
        // A way out of the whole program, as after a wrong argument, is taken not to be used.
        if outcome.is_ok() || self.depth > 0 && stmt.jumps_out() {
            return outcome;
        }
        self.forget(stmt)?;
        self.spend(1, stmt.span).map(|()| Flow::Next)
    }

    fn declare_unknown(&mut self, data: DataId, span: Span) {
        let slot = match self.program.data[data].is_array() {
            true => Slot::Array(self.unknown_array(data, span)),
            false => Slot::Scalar(self.unknown(span)),
        };
        self.frame.insert(data, slot);
    }

    fn forget(&mut self, stmt: &Stmt) -> Outcome<()> {
        let (mut uses, mut altered_at, is_edge_work) = (Uses::of_stmt(stmt), None, self.is_edge_work(stmt));
        let overwritten = if let StmtKind::Read { target, .. } = &stmt.kind { target.whole() } else { None };
        let arrays =
            || uses.written.iter().copied().chain(stmt.declared()).filter(|&it| self.program.data[it].is_array());
        let writes_array = arrays().next().is_some();
        // A store under a mask first lists the mask's positions, which nothing then reads.
        let is_idle = writes_array && stmt.as_nest().is_some() && arrays().all(|it| !self.read.contains(&it));
        for data in uses.read.union(&uses.written).filter(|&&data| Some(data) != overwritten) {
            let Some(Slot::Array(array)) = self.frame.get(data).cloned() else { continue };
            altered_at = altered_at.or(array.comes_from_stencil().then_some(stmt.span));
            if is_edge_work || is_idle {
                continue;
            }
            // A stencil is asked for by name, but nothing says that the filter ends at an array expression.
            if writes_array && array.contents.products.iter().any(|&(_, product)| self.products[product].is_from_nest) {
                return refuse("other work on the result of an array expression", stmt.span);
            }
            self.observe(&array);
        }
        if is_edge_work {
            let is_result = |slot: &Slot| matches!(slot, Slot::Array(array) if !array.contents.products.is_empty());
            uses.written.retain(|data| !self.frame.get(data).is_some_and(is_result));
        }
        stmt.declared().into_iter().for_each(|data| self.declare_unknown(data, stmt.span));
        for data in uses.written.iter().copied().chain(stmt.declared()) {
            let slot = match self.frame.remove(&data) {
                Some(Slot::Array(old)) => {
                    let mut contents = self.new_array(data, old.contents.shape.clone(), None, None).contents;
                    Rc::make_mut(&mut contents).altered_at = altered_at;
                    Slot::Array(Array { contents, ..old })
                }
                _ => Slot::Scalar(self.unknown(stmt.span)),
            };
            self.frame.insert(data, slot);
        }
        Ok(())
    }

    /// Runs `work` inside one more loop or call.
    pub(super) fn deeper<T>(&mut self, span: Span, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        const STACK_PER_CALL: usize = 16 << 20;
        if self.depth == DEEPEST {
            return refuse(&format!("more than {DEEPEST} calls and loops inside one another"), span);
        }
        self.depth += 1;
        let outcome = stacker::maybe_grow(STACK_PER_CALL, 4 * STACK_PER_CALL, || work(self));
        self.depth -= 1;
        outcome
    }

    /// Runs `work` in a new frame of `function`.
    pub(super) fn enter<T>(
        &mut self,
        function: &Function,
        arguments: &[Argument],
        span: Span,
        work: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<T> {
        let mut frame = HashMap::new();
        for (&parameter, argument) in function.parameters.iter().zip(arguments) {
            frame.insert(parameter, self.argument(argument)?);
        }
        let caller = std::mem::replace(&mut self.frame, frame);
        let callers_result = std::mem::replace(&mut self.result, function.result);
        let outcome = self.deeper(span, work);
        self.result = callers_result;
        let mut callee = std::mem::replace(&mut self.frame, caller);
        for (parameter, argument) in function.parameters.iter().zip(arguments) {
            if let (Argument::Mutable(place), Some(Slot::Array(array))) = (argument, callee.remove(parameter)) {
                self.write_back(place, array);
            }
        }
        outcome
    }

    /// `array` started as `place`.
    pub(super) fn write_back(&mut self, place: &Place, array: Array) {
        let variable = self.whole(place.data);
        variable.contents = array.contents;
        variable.subscripts = array.subscripts[..array.subscripts.len() - place.subscripts.len()].to_vec();
    }

    fn argument(&mut self, argument: &Argument) -> Outcome<Slot> {
        match argument {
            Argument::Scalar(value) => self.expr(value).map(Slot::Scalar),
            Argument::Array(place) | Argument::Mutable(place) => self.array(place).map(Slot::Array),
        }
    }

    /// Runs rounds while `prepare`, which is given their number so far, agrees.
    pub(super) fn repeat(
        &mut self,
        body: &Block,
        span: Span,
        mut prepare: impl FnMut(&mut Self, u64) -> Outcome<bool>,
    ) -> Outcome<Flow> {
        self.deeper(span, |machine| {
            for round in 0.. {
                machine.spend(1, span)?;
                match prepare(machine, round)?.then(|| machine.block(body)).transpose()? {
                    Some(Flow::Next | Flow::Continue) => {}
                    None | Some(Flow::Break) => break,
                    Some(leaves @ Flow::Return(_)) => return Ok(leaves),
                }
            }
            Ok(Flow::Next)
        })
    }

    fn holds(&mut self, condition: &Condition) -> Outcome<bool> {
        self.block(&condition.calls)?;
        self.test(&condition.value)
    }

    pub(super) fn branch(&mut self, cases: &[BranchCase], rest: &mut &[Stmt]) -> Outcome<Flow> {
        for (position, case) in cases.iter().enumerate() {
            let Some(condition) = &case.condition else { return self.block(&case.body) };
            let holds = match self.decide(condition) {
                Ok(Decision::ByPixel(test)) => return self.fork(&test, &cases[position..], rest, condition.span),
                decision => decision.map(|decision| matches!(decision, Decision::Made(true))),
            };
            if holds.is_err() && self.depth == 0 && !self.is_attempt {
                // If all stencils are in one case and nothing else can be meant, as beside a usage message, it is run.
                let mut filtering =
                    cases[position..].iter().filter(|it| it.body.iter().any(|it| self.leads_to_filter(it)));
                let others_write = cases.iter().any(|it| {
                    !it.body.iter().any(|it| self.leads_to_filter(it)) && !Uses::of(&it.body).written.is_empty()
                });
                if let (Some(only), None, false) = (filtering.next(), filtering.next(), others_write) {
                    return self.block(&only.body);
                }
            }
            if holds? {
                return self.block(&case.body);
            }
        }
        Ok(Flow::Next)
    }

    /// `rest` is what follows in its block and has not been run.
    fn stmt(&mut self, stmt: &Stmt, rest: &mut &[Stmt]) -> Outcome<Flow> {
        let (program, span) = (self.program, stmt.span);
        match &stmt.kind {
            StmtKind::Declare { data, init } => {
                // An initialiser may read the variable itself, which is zero then.
                self.frame.insert(*data, Slot::Scalar(Value::Known(0)));
                let slot = self.initial(*data, init, span)?;
                self.frame.insert(*data, slot);
            }
            StmtKind::Assign { place, value } => {
                let value = self.expr(value)?;
                self.store(place, value, span)?;
            }
            StmtKind::Copy { to, from } => self.copy(to, from, span)?,
            StmtKind::Call(Call { result, callee: Callee::Function(function), arguments }) => {
                let function = &program[*function];
                let flow = self.enter(function, arguments, span, |machine| machine.block(&function.body))?;
                if let (Flow::Return(Some(slot)), Some(result)) = (flow, result) {
                    self.frame.insert(*result, slot);
                }
            }
            StmtKind::ParallelCall(call) => self.parallel_call(call, span)?,
            StmtKind::Branch(cases) => return self.branch(cases, rest),
            StmtKind::ForLoop { init, condition, update, body } => {
                self.block(init)?;
                return self.repeat(body, span, |machine, round| {
                    (round > 0).then(|| machine.block(update)).transpose()?;
                    machine.holds(condition)
                });
            }
            StmtKind::WhileLoop { condition, body } => {
                return self.repeat(body, span, |machine, _| machine.holds(condition));
            }
            StmtKind::ForEachLoop { counter, array, body } => {
                let Value::Known(extent) = self.array(array)?.extents()[0] else {
                    return refuse("a loop whose length only the run knows", span);
                };
                return self.repeat(body, span, |machine, round| {
                    machine.frame.insert(*counter, Slot::Scalar(Value::Known(round)));
                    Ok(round < extent)
                });
            }
            StmtKind::Break => return Ok(Flow::Break),
            StmtKind::Continue => return Ok(Flow::Continue),
            StmtKind::Return(value) => {
                return Ok(Flow::Return(value.as_ref().map(|it| self.argument(it)).transpose()?));
            }
            StmtKind::Print { .. } | StmtKind::Read { .. } => return refuse("input or output in a stencil", span),
            StmtKind::Call(_) => return refuse("a call of the system in a stencil", span),
            StmtKind::Nest(nest) => return self.nest(stmt, nest),
            StmtKind::Inlined(_) | StmtKind::Sweep(_) | StmtKind::Combine(_) | StmtKind::Swap(..) => {
                unreachable!("no pass has run")
            }
        }
        Ok(Flow::Next)
    }
}
