//! Checks the invariants that the APT has at every stage, so that a faulty pass stops the compiler instead of changing a result.
//!
//! - Each data element is declared once in the program, and used only in the scope of its declaration.
//! - Types and ranks agree, in expressions, assignments, calls and returns.
//! - Indices and scalar parameters are never written; only declared arrays are swapped or returned.
//! - `Break`, `Continue` and `Return` do not leave a pattern.
//! - A parallel nest writes scalars declared outside it only through `Combine`, and does no input or output.

use super::visit::{Access, Uses, Visitor, each_stmt};
use super::*;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Undeclared,
    Variable,
    /// An index or a parameter.
    Borrowed,
    Ended,
}

struct Verifier<'a> {
    program: &'a Program,
    function: &'a Function,
    states: &'a mut [State],
    scope: Vec<DataId>,
    inlined: bool,
    span: Span,
    broken: Option<(Span, String)>,
}

/// Gives the first broken invariant and the statement that breaks it.
pub fn verify(program: &Program) -> Result<(), (Span, String)> {
    let states = &mut vec![State::Undeclared; program.data.count()];
    for function in &program.functions {
        let (scope, span) = (Vec::new(), function.span);
        let mut verifier = Verifier { program, function, states, scope, inlined: false, span, broken: None };
        function.parameters.iter().chain(&function.indices).for_each(|&data| verifier.enter(data, State::Borrowed));
        if let Some(result) = function.result.filter(|_| function.kind.iterates()) {
            verifier.enter(result, State::Variable);
        }
        verifier.block(&function.body);
        verifier.leave(0);
        verifier.broken.map_or(Ok(()), Err)?;
    }
    Ok(())
}

impl Verifier<'_> {
    fn require(&mut self, holds: bool, invariant: &str) {
        if !holds && self.broken.is_none() {
            self.broken = Some((self.span, format!("in `{}`: {invariant}", self.function.name)));
        }
    }

    fn require_of(&mut self, holds: bool, data: DataId, problem: &str) {
        if !holds {
            self.require(false, &format!("`{}` {problem}", self.program.data[data].name));
        }
    }

    fn enter(&mut self, data: DataId, state: State) {
        let before = std::mem::replace(&mut self.states[data.0 as usize], state);
        self.require_of(before == State::Undeclared, data, "is declared twice");
        self.scope.push(data);
    }

    fn leave(&mut self, depth: usize) {
        self.scope.drain(depth..).for_each(|data| self.states[data.0 as usize] = State::Ended);
    }

    fn type_of(&self, place: &Place) -> (Element, usize) {
        let data = &self.program.data[place.data];
        (data.element, data.shape.len().wrapping_sub(place.subscripts.len()))
    }

    fn fits(&self, argument: &Argument, parameter: DataId) -> bool {
        self.type_of(&parameter.into())
            == match argument {
                Argument::Scalar(value) => (value.ty, 0),
                Argument::Array(place) | Argument::Mutable(place) => self.type_of(place),
            }
    }

    fn call(&mut self, callee: &Function, arguments: &[Argument]) {
        let fit = arguments.iter().zip(&callee.parameters).all(|(argument, &parameter)| self.fits(argument, parameter));
        self.require(fit && arguments.len() == callee.parameters.len(), "arguments do not fit the parameters");
    }

    fn owns(&self, array: DataId) -> bool {
        self.states[array.0 as usize] == State::Variable && self.function.result != Some(array)
    }

    fn swap(&mut self, first: DataId, second: DataId) {
        let same = self.type_of(&first.into()) == self.type_of(&second.into());
        self.require(same && self.owns(first) && self.owns(second), "only like, declared arrays can be swapped");
    }

    fn nest(&mut self, nest: &Nest) {
        let bounds_are_long = nest.axes.iter().all(|axis| [axis.start.ty, axis.end.ty] == [Element::Long; 2]);
        self.require(bounds_are_long && !nest.axes.is_empty(), "a nest needs axes with `Long` bounds");
        match nest.order {
            Order::Loop => self.require(nest.axes.len() == 1, "a counted loop has one axis"),
            _ => self.require(!nest.body.iter().any(Stmt::jumps_out), "a jump leaves a pattern"),
        }
        if matches!(nest.schedule.threads, Threads::Grid(_) | Threads::Among(_)) {
            let is_one_point = matches!(nest.schedule.threads, Threads::Grid(Grid { kind: Launch::Cooperative, .. }));
            self.require(
                nest.is_parallel() != is_one_point && nest.axes.len() == 1,
                "a GPU shares out one parallel axis",
            );
        }
        if nest.is_parallel() {
            let shared = Uses::of(&nest.body).written;
            each_stmt(&nest.body, &mut |stmt| match &stmt.kind {
                StmtKind::Assign { place, .. } if place.whole().is_some() => {
                    self.require_of(!shared.contains(&place.data), place.data, "is assigned by parallel iterations");
                }
                StmtKind::Swap(first, second) => {
                    self.require(!shared.contains(first) && !shared.contains(second), "a shared array is swapped");
                }
                StmtKind::Print { .. } | StmtKind::Read { .. } => self.require(false, "input or output in parallel"),
                _ => {}
            });
        }
    }

    fn declaration(&mut self, data: DataId, init: &Init) {
        let declared = &self.program.data[data];
        let fits = match init {
            Init::Scalar(value) => !declared.is_array() && value.ty == declared.element,
            Init::Array { extents, fill } => {
                extents.len() == declared.shape.len()
                    && extents.iter().all(|extent| extent.ty == Element::Long)
                    && fill.iter().all(|fill| fill.ty == declared.element)
            }
            Init::Cells(cells) => {
                declared.bytes() == Some((cells.len() * declared.element.size()) as i64)
                    && cells.iter().all(|cell| cell.ty == declared.element)
            }
            Init::File(DataFile { path, picks }) => {
                path.ty == Element::String
                    && picks.iter().all(|pick| matches!(pick.ty, Element::String | Element::Long | Element::Bool))
            }
        };
        self.require_of(fits, data, "does not fit its initialiser");
    }

    fn types(&mut self, stmt: &Stmt) {
        let program = self.program;
        match &stmt.kind {
            StmtKind::Declare { data, init } => self.declaration(*data, init),
            StmtKind::Assign { place, value } => {
                self.require_of(self.type_of(place) == (value.ty, 0), place.data, "is assigned another type");
            }
            StmtKind::Combine(Combine { combiner, places, values }) => {
                let fits = |(place, ty): (&Place, Element)| {
                    let is_wide_sum = (combiner.as_operation(), ty) == (Some(BinaryOp::Add), Element::Double);
                    self.type_of(place) == (ty, 0) || is_wide_sum && self.type_of(place) == (Element::Float, 0)
                };
                let fit = places.len() == values.len()
                    && values.iter().map(|value| value.ty).eq(combiner.elements())
                    && places.iter().zip(combiner.elements()).all(fits);
                self.require(fit, "a `Combine` mixes types")
            }
            StmtKind::Copy { to, from } => self.require(self.type_of(to).0 == self.type_of(from).0, "a copy converts"),
            StmtKind::Swap(first, second) => self.swap(*first, *second),
            StmtKind::Call(Call { result, callee: Callee::Function(callee), arguments }) => {
                self.call(&program[*callee], arguments);
                let types = [*result, program[*callee].result].map(|data| data.map(|data| self.type_of(&data.into())));
                self.require(types[0] == types[1], "a call's result has another type than the function's");
            }
            StmtKind::ParallelCall(call) => {
                self.call(&program[call.function], &call.arguments);
                self.require(call.domain.len() == program[call.function].indices.len(), "the domain lacks an axis");
            }
            StmtKind::Branch(cases) => {
                let conditions_fit = cases.iter().enumerate().all(|(position, case)| match &case.condition {
                    Some(condition) => condition.ty == Element::Bool,
                    None => position + 1 == cases.len(),
                });
                self.require(conditions_fit, "a case needs a `Bool` condition unless it is the last");
            }
            StmtKind::ForLoop { condition, .. } | StmtKind::WhileLoop { condition, .. } => {
                self.require(condition.value.ty == Element::Bool, "a condition is not `Bool`");
            }
            StmtKind::Return(value) => {
                let fits = match (value, self.function.result.filter(|_| !self.inlined)) {
                    (Some(Argument::Array(array)), _) if !array.whole().is_some_and(|array| self.owns(array)) => false,
                    (Some(value), Some(result)) => self.fits(value, result),
                    (value, result) => value.is_none() && result.is_none(),
                };
                self.require(fits, "a `Return` does not fit the function");
            }
            StmtKind::Nest(nest) => self.nest(nest),
            StmtKind::Sweep(sweep) => {
                let has_rank = |nest: &Nest| [nest.axes.len(), nest.lag.len()] == [sweep.reach.len(); 2];
                let fitting = sweep.nests().filter(|nest| nest.order == Order::Independent && has_rank(nest));
                self.require(
                    fitting.count() == sweep.stages.len(),
                    "a stage is no independent nest of the sweep's rank",
                );
                sweep.swaps.iter().for_each(|&[first, second]| self.swap(first, second));
            }
            _ => {}
        }
    }
}

impl Visitor for Verifier<'_> {
    fn block(&mut self, block: &Block) {
        let depth = self.scope.len();
        block.iter().for_each(|stmt| self.stmt(stmt));
        self.leave(depth);
    }

    fn stmt(&mut self, stmt: &Stmt) {
        self.span = stmt.span;
        self.types(stmt);
        let (depth, was_inlined) = (self.scope.len(), self.inlined);
        self.inlined |= matches!(stmt.kind, StmtKind::Inlined(_));
        match &stmt.kind {
            StmtKind::ForLoop { init, condition, update, body } => {
                init.iter().chain(&condition.calls).for_each(|stmt| self.stmt(stmt));
                self.expr(&condition.value);
                self.block(body);
                self.block(update);
            }
            StmtKind::WhileLoop { condition, body } => {
                condition.calls.iter().for_each(|stmt| self.stmt(stmt));
                self.expr(&condition.value);
                self.block(body);
            }
            _ => self.walk_stmt(stmt),
        }
        self.inlined = was_inlined;
        if stmt.repeats() {
            self.leave(depth);
        }
    }

    fn axis(&mut self, axis: &Axis) {
        self.expr(&axis.start);
        self.expr(&axis.end);
        self.enter(axis.index, State::Borrowed);
    }

    fn expr(&mut self, expr: &Expr) {
        let types: Vec<_> = expr.operands().iter().map(|operand| operand.ty).collect();
        let typed = match &expr.kind {
            ExprKind::Const(_) => true,
            ExprKind::Load(place) => self.type_of(place) == (expr.ty, 0),
            ExprKind::IsOnGpu => expr.ty == Element::Bool,
            ExprKind::Alignment(..) => expr.ty == Element::Long,
            ExprKind::Extent(array, dimension) => *dimension < self.program.data[*array].shape.len(),
            ExprKind::Cast(_) => types[0] != Element::String && expr.ty != Element::String,
            ExprKind::Narrow(_) => types[0] == Element::Long && expr.ty.is_integer(),
            ExprKind::Guarded(_) => types[0] == Element::Long && expr.ty == Element::Long,
            ExprKind::Unary(..) | ExprKind::Maths(..) => types.iter().all(|&ty| ty == expr.ty),
            ExprKind::Binary(op, _) => {
                types[0] == types[1] && expr.ty == if op.compares() { Element::Bool } else { types[0] }
            }
            ExprKind::Select(_) => types == [Element::Bool, expr.ty, expr.ty],
            ExprKind::Check(..) => types[0].is_integer() && types[1] == Element::Long && expr.ty.is_integer(),
        };
        self.require(typed, "an expression is ill-typed");
        self.walk_expr(expr);
    }

    fn place(&mut self, place: &Place, access: Access) {
        let fits = place.subscripts.len() <= self.program.data[place.data].shape.len()
            && place.subscripts.iter().all(|subscript| subscript.ty == Element::Long);
        self.require_of(fits, place.data, "has subscripts that do not fit");
        self.walk_place(place, access);
    }

    fn data(&mut self, &data: &DataId, access: Option<Access>) {
        let state = self.states[data.0 as usize];
        self.require_of(matches!(state, State::Variable | State::Borrowed), data, "is used out of its scope");
        let fixed = state == State::Borrowed && !self.program.data[data].is_array();
        self.require_of(!fixed || access == Some(Access::Read), data, "is written, but cannot change");
    }

    fn declare(&mut self, &data: &DataId) {
        self.enter(data, State::Variable);
    }
}

#[cfg(test)]
mod tests;
