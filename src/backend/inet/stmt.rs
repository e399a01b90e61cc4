//! Statements.

use aptc_inet::host::Request;

use super::Lowering;
use super::builder::Value;
use super::control::{BREAK, CONTINUE, RETURN};
use super::order::WaitsFor;
use super::scope::Slot;
use crate::apt::*;
use crate::source::Span;

/// The host takes no greater extent.
const MOST_CELLS: f64 = u32::MAX as f64;

impl Lowering<'_> {
    pub fn stmt(&mut self, stmt: &Stmt) {
        let outer = self.net.span;
        self.net.move_to(stmt.span);
        match &stmt.kind {
            StmtKind::Declare { data, init } => self.declare(*data, init, stmt.span),
            StmtKind::Assign { place, value } => {
                let (spot, value) = (self.spot(place), self.expr(value));
                self.store(&spot, value);
            }
            StmtKind::Combine(combine) => self.combine(combine),
            StmtKind::Copy { to, from } => {
                let (to, from) = (self.spot(to), self.spot(from));
                let copy = self.load(&from);
                self.store(&to, copy);
            }
            &StmtKind::Swap(first, second) => {
                let slots = [first, second].map(Slot::Data);
                self.scope.set_all(&slots, &self.scope.all(&[slots[1], slots[0]]));
            }
            StmtKind::Call(call @ Call { callee: Callee::Function(callee), .. }) => {
                let waits = if self.effects.is_visible(stmt) { WaitsFor::All } else { WaitsFor::Checks };
                self.call(*callee, call, waits);
            }
            StmtKind::Call(call @ Call { callee: Callee::Service(service), .. }) => {
                self.serve(*service, call, stmt.span)
            }
            StmtKind::Print { file, items } => self.print(file.as_ref(), items, stmt.span),
            StmtKind::Read { target, file } => self.read(target, file, stmt.span),
            StmtKind::Branch(cases) => self.cases(cases),
            StmtKind::ForLoop { init, condition, update, body } => {
                self.block(init);
                self.while_loop(condition, body, update);
            }
            StmtKind::WhileLoop { condition, body } => self.while_loop(condition, body, &[]),
            StmtKind::Break => self.scope.set(Slot::Jump, BREAK),
            StmtKind::Continue => self.scope.set(Slot::Jump, CONTINUE),
            StmtKind::Return(value) => {
                value.iter().for_each(|value| self.hand_over(value));
                self.scope.set(Slot::Jump, RETURN);
            }
            StmtKind::Inlined(body) => {
                self.block(body);
                self.scope.set(Slot::Jump, Value::ZERO);
            }
            StmtKind::Nest(nest) => self.nest(nest, stmt),
            StmtKind::ParallelCall(_) | StmtKind::ForEachLoop { .. } | StmtKind::Sweep(_) => {
                unreachable!("the passes have made a nest of it")
            }
        }
        self.net.span = outer;
    }

    fn declare(&mut self, data: DataId, init: &Init, span: Span) {
        let Data { element, ref shape, .. } = self.program.data[data];
        let (value, extents) = match init {
            Init::Scalar(value) => (self.expr(value), Vec::new()),
            Init::Array { extents, fill } => {
                let extents = self.exprs(extents);
                let cell = fill.as_ref().map_or(Value::number(element, 0), |fill| self.expr(fill));
                (self.allocate(element, &extents, cell, span), extents)
            }
            Init::Cells(cells) => {
                let shape: Vec<_> = shape.iter().flatten().map(|&extent| extent as usize).collect();
                let cells = self.exprs(cells);
                (self.net.literal(element, &shape, &cells), vec![Value::Nothing; shape.len()])
            }
            Init::File(name) => self.open(name, element, shape.len(), span),
        };
        self.bind(data, value, &extents);
    }

    pub fn allocate(&mut self, element: Element, extents: &[Value], cell: Value, span: Span) -> Value {
        let real = |number: f64| Value::number(Element::Double, number.to_bits());
        let (mut cells, mut most) = (real(1.0), real(1.0));
        for &extent in extents {
            let extent = self.net.cast(Element::Long, Element::Double, extent);
            cells = self.net.binary(BinaryOp::Mul, Element::Double, cells, extent);
            most = self.net.binary(BinaryOp::Max, Element::Double, most, cells);
        }
        let fits = self.net.binary(BinaryOp::Le, Element::Double, most, real(MOST_CELLS));
        self.fork(fits, |this, fits| {
            if fits {
                this.pass(if most.bits().is_some() { WaitsFor::Nothing } else { WaitsFor::All }, Value::ZERO);
                return this.net.filled(extents, cell);
            }
            let site = this.site(span);
            let status = this.net.ask(Request::NoteSize, &[&[site, Value::number(element, 0)], extents].concat());
            this.pass(WaitsFor::Nothing, status);
            Value::Nothing
        })
    }

    fn combine(&mut self, Combine { combiner, places, values }: &Combine) {
        let spots: Vec<_> = places.iter().map(|place| self.spot(place)).collect();
        let later = self.exprs(values);
        let earlier: Vec<_> = spots.iter().map(|spot| self.load(spot)).collect();
        spots.iter().zip(self.merge(combiner, &earlier, &later)).for_each(|(spot, new)| _ = self.store(spot, new));
    }

    pub fn merge(&mut self, combiner: &Combiner, earlier: &[Value], later: &[Value]) -> Vec<Value> {
        combiner.apply(earlier, later, |step| match step {
            Step::Binary(op, ty, left, right) => self.net.binary(op, ty, left, right),
            Step::Select(_, condition, yes, no) => self.net.select(condition, yes, no),
        })
    }
}
