//! Finds the references of a body.

use std::rc::Rc;

use super::*;
use crate::analysis::values::{Facts, FlowVisitor};
use crate::apt::visit::Visitor;

impl Footprint {
    /// From the nest alone, whatever stands around it.
    pub fn of(nest: &Nest) -> Self {
        Self::within(&mut Facts::guarded(), nest)
    }

    /// With what `facts` know where the nest stands.
    pub fn within(facts: &mut Facts, nest: &Nest) -> Self {
        Self::collect(facts, &nest.axes, nest.order, &nest.body)
    }

    /// Of a pattern's body over `axes`. Without axes, the statements run once.
    pub fn over(axes: &[Axis], body: &[Stmt]) -> Self {
        Self::collect(&mut Facts::guarded(), axes, Order::Independent, body)
    }

    pub fn of_stmt(stmt: &Stmt) -> Self {
        Self::over(&[], std::slice::from_ref(stmt))
    }

    fn collect(facts: &mut Facts, axes: &[Axis], order: Order, body: &[Stmt]) -> Self {
        let (uses, mark, level) = (Uses::of(body), facts.mark(), facts.level);
        let ranges = facts.enter_nest(axes, order);
        match axes {
            [] => facts.level += 1,
            _ => facts.forget(uses.written.iter().copied()),
        }
        let (references, by_array, tests, inner_axes) = Default::default();
        let symbols = facts.symbols.clone();
        let footprint = Self { references, uses, by_array, tests, axes: ranges.clone(), inner_axes, symbols, level };
        let may_stop_early = order == Order::Loop && body.iter().any(Stmt::jumps_out);
        let position = Position { loops: (!may_stop_early).then_some(ranges), certain: true, ..Position::default() };
        let mut collector = Collector { facts, footprint, position };
        for (number, stmt) in body.iter().enumerate() {
            collector.position.statement = number;
            collector.stmt(stmt);
        }
        collector.facts.rewind(mark);
        collector.footprint
    }
}

/// What the walk knows of the code that it is in.
#[derive(Clone, Default)]
struct Position {
    statement: usize,
    span: Span,
    /// That of the load whose place comes next.
    load: Option<Span>,
    certain: bool,
    /// The loops around it, if it runs at each of their points.
    loops: Option<Vec<(Symbol, [Affine; 2])>>,
    /// The time of the outermost inner loop or call around it.
    time: Option<usize>,
    /// A place without subscripts is then a scalar.
    stores_scalar: bool,
    combines: bool,
}

impl Position {
    fn become_conditional(&mut self) {
        (self.certain, self.loops) = (false, None);
    }
}

struct Collector<'a> {
    facts: &'a mut Facts,
    footprint: Footprint,
    position: Position,
}

impl Collector<'_> {
    fn record(&mut self, data: DataId, subscripts: &[Expr], access: Access, load: Option<Span>) {
        if self.footprint.uses.declared.contains(&data) {
            return;
        }
        let forms: Vec<_> = subscripts.iter().map(|subscript| self.facts.subscript(subscript)).collect();
        let indices = self.footprint.axes.iter().map(|&(index, _)| index);
        let factors = forms.iter().flat_map(Affine::symbols).flat_map(|own| self.facts.symbols.borrow().factors(own));
        let wanted: Vec<_> = forms.iter().flat_map(Affine::symbols).chain(factors).chain(indices).collect();
        let premises = self.facts.about(wanted);
        let premises = match self.footprint.references.last() {
            Some(last) if *last.premises == premises => last.premises.clone(),
            _ => Rc::new(premises),
        };
        let Position { statement, span, certain, time, combines, .. } = self.position;
        let number = self.footprint.references.len();
        self.footprint.by_array.entry(data).or_default().push(number);
        self.footprint.references.push(Reference {
            data,
            subscripts: forms.iter().map(|form| self.subscript(form)).collect(),
            access,
            combines: combines && access == Access::Update,
            certain,
            statement,
            span,
            own_span: load.unwrap_or(span),
            covers: self.covered(&forms).filter(|_| access == Access::Write),
            forms,
            premises,
            guard: self.facts.conditions.last().cloned(),
            time: time.unwrap_or(number),
        });
    }

    fn subscript(&self, form: &Affine) -> Option<Subscript> {
        let axes = &self.footprint.axes;
        let rest = form.filtered(|symbol| axes.iter().all(|&(index, _)| index != symbol));
        let factors = axes.iter().map(|&(index, _)| form.factor(index).try_into().ok()).collect::<Option<_>>()?;
        let is_invariant = rest.symbols().all(|symbol| self.footprint.is_invariant(symbol));
        is_invariant.then_some(Subscript { factors, rest })
    }

    /// The box that these subscripts fill, if each loop around moves one of them by single steps or is sure to run.
    fn covered(&self, forms: &[Affine]) -> Option<Vec<[Affine; 2]>> {
        let mut unused: Vec<_> = self.position.loops.as_ref()?.iter().collect();
        let mut range = |form: &Affine| {
            let ends = match unused.iter().position(|(index, _)| form.factor(*index).abs() == 1) {
                Some(position) => {
                    let (index, [first, last]) = unused.remove(position);
                    let (rest, step) = (form.filtered(|symbol| symbol != *index), form.factor(*index));
                    if step > 0 { [rest.clone() + first, rest + last] } else { [rest.clone() - last, rest - first] }
                }
                None => [form.clone(), form.clone()],
            };
            let is_invariant = ends.iter().flat_map(Affine::symbols).all(|own| self.footprint.is_invariant(own));
            is_invariant.then_some(ends)
        };
        let ranges = forms.iter().map(&mut range).collect::<Option<_>>()?;
        unused.iter().all(|(_, [first, last])| last.gap(first).is_some_and(|gap| gap >= 0)).then_some(ranges)
    }
}

impl FlowVisitor for Collector<'_> {
    fn facts(&mut self) -> &mut Facts {
        self.facts
    }

    fn nest_body(&mut self, body: &Block, ranges: Vec<(Symbol, [Affine; 2])>) {
        self.position.loops.iter_mut().for_each(|loops| loops.extend(ranges.iter().cloned()));
        self.footprint.inner_axes.extend(ranges);
        self.block(body);
    }

    fn arm(&mut self, arm: &Expr) {
        let certain = std::mem::take(&mut self.position.certain);
        self.expr(arm);
        self.position.certain = certain;
    }
}

impl Visitor for Collector<'_> {
    fn stmt(&mut self, stmt: &Stmt) {
        let outer = self.position.clone();
        let position = &mut self.position;
        position.span = stmt.span;
        position.combines = matches!(stmt.kind, StmtKind::Combine(_));
        position.stores_scalar = position.combines || matches!(stmt.kind, StmtKind::Assign { .. });
        if stmt.repeats() || stmt.callee().is_some() || matches!(stmt.kind, StmtKind::Copy { .. }) {
            position.time.get_or_insert(self.footprint.references.len());
        }
        match stmt.as_nest() {
            Some(nest) if !nest.body.iter().any(Stmt::jumps_out) => position.certain = false,
            _ if !stmt.blocks().is_empty() => position.become_conditional(),
            _ => {}
        }
        self.flow_stmt(stmt);
        self.position = outer;
        if stmt.jumps_out() {
            self.position.become_conditional();
        }
    }

    fn expr(&mut self, expr: &Expr) {
        if expr.as_variable().is_none() {
            self.position.load = matches!(expr.kind, ExprKind::Load(_)).then_some(expr.span);
            self.flow_expr(expr);
        }
        if let (&ExprKind::Check(check, _), [value, bound]) = (&expr.kind, expr.operands()) {
            let what = (check, self.facts.value(value).form, self.facts.value(bound).form);
            let Position { certain, statement, .. } = self.position;
            self.footprint.tests.push(Test { what, certain, statement });
        }
    }

    fn place(&mut self, place: &Place, access: Access) {
        let load = self.position.load.take();
        place.subscripts.iter().for_each(|subscript| self.expr(subscript));
        if !(self.position.stores_scalar && place.subscripts.is_empty()) {
            self.record(place.data, &place.subscripts, access, load);
        }
    }

    fn data(&mut self, &data: &DataId, access: Option<Access>) {
        access.into_iter().for_each(|access| self.record(data, &[], access, None));
    }
}
