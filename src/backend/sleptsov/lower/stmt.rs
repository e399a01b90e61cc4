//! Statements.

use super::*;

impl Lowerer<'_> {
    pub(super) fn block(&mut self, block: &Block) {
        self.scoped(|this| this.statements(block));
    }

    /// Frees the arrays that `write` declares.
    pub(super) fn scoped(&mut self, write: impl FnOnce(&mut Self)) {
        let tops = self.frame.tops.clone();
        write(self);
        self.frame.tops = tops;
    }

    pub(super) fn statements(&mut self, block: &Block) {
        for stmt in block {
            if self.builder.size > MOST_OPERATIONS {
                self.refuse(&format!("a program of more than {MOST_OPERATIONS} operations on places"), stmt.span);
            }
            if !self.is_writing() {
                return;
            }
            let outer = self.builder.at(stmt.span);
            self.stmt(stmt);
            self.builder.at(outer);
        }
    }

    /// If not, the declarations before this point may have been left out.
    pub(super) fn is_writing(&self) -> bool {
        self.builder.is_reachable() && self.error.is_none()
    }

    fn stmt(&mut self, stmt: &Stmt) {
        match &stmt.kind {
            StmtKind::Declare { data, init } => self.declare(*data, init, stmt.span),
            StmtKind::Assign { place, value } => self.update(place, |this, _| this.modular(value)),
            StmtKind::Combine(combine) => {
                let (place, op, value) = combine.as_operation().expect("a selection stays as the source has it");
                self.update(place, |this, cell| {
                    let old = match cell {
                        Some(cell) => this.load(cell),
                        None => this.modular(&this.program.data.load(place.data, stmt.span)),
                    };
                    let new = this.modular(value);
                    this.binary(op, value.ty, &old, &new)
                })
            }
            StmtKind::Copy { to, from } => {
                let [target, source] = [to, from].map(|place| self.view(place));
                self.flow.facts.forget(|data| data == to.data);
                self.copy(&target, &source);
            }
            StmtKind::Call(Call { result, callee, arguments }) => {
                let value = match *callee {
                    Callee::Function(function) => {
                        let (values, written) = (self.values(arguments), visit::Uses::of_stmt(stmt).written);
                        self.flow.facts.forget(|data| written.contains(&data));
                        self.call(function, values, stmt.span)
                    }
                    Callee::Service(service) => self.serve(service, *result, arguments, stmt.span),
                };
                result.zip(value).into_iter().for_each(|(result, value)| self.bind(result, value));
            }
            StmtKind::Branch(cases) => self.branch(cases),
            StmtKind::ForLoop { init, condition, update, body } => self.scoped(|this| {
                this.statements(init);
                this.repeat(condition, body, update);
            }),
            StmtKind::WhileLoop { condition, body } => self.scoped(|this| this.repeat(condition, body, &Vec::new())),
            StmtKind::Nest(nest) => self.nest(nest),
            StmtKind::Break | StmtKind::Continue => {
                let &[after, next] = self.frame.loops.last().expect("it stands in a loop");
                self.jump(if stmt.kind == StmtKind::Break { after } else { next });
            }
            StmtKind::Return(value) => {
                let value = value.as_ref().map(|value| self.value(value));
                self.leave(value, stmt.span);
            }
            StmtKind::Inlined(body) => self.scoped(|this| drop(this.write_out(body))),
            StmtKind::Print { file: None, items } => self.print(items, stmt.span),
            _ => unreachable!("files have been refused, and the passes leave nothing else"),
        }
    }

    fn declare(&mut self, data: DataId, init: &Init, span: Span) {
        let Data { element, shape, .. } = &self.program.data[data];
        let known = |extent: &Option<i64>| extent.map(|extent| Sum::from(i128::from(extent)));
        let value = match init {
            Init::Scalar(value) => self.scalar(value),
            Init::Array { extents, fill } => {
                let extents: Vec<_> = extents.iter().map(|extent| self.exact(extent).at_least(0)).collect();
                let extents = shape.iter().zip(extents).map(|(shaped, extent)| known(shaped).unwrap_or(extent));
                let fill = fill.as_ref().map(|fill| self.exact(fill));
                let view = self.allocate(*element, extents.collect(), span);
                fill.inspect(|fill| self.fill(&view, fill));
                Value::Array(view)
            }
            Init::Cells(cells) => {
                let view = self.allocate(*element, shape.iter().filter_map(known).collect(), span);
                for (position, cell) in (0..).zip(cells) {
                    let number = self.modular(cell);
                    self.initialise(&view.cell(&Sum::from(position)), &number);
                }
                Value::Array(view)
            }
            Init::File(_) => unreachable!("files have been refused"),
        };
        self.bind(data, value);
    }

    /// Stores what `value` gives, which gets the cell if `place` is one. The subscripts come first, and once.
    fn update(&mut self, place: &Place, value: impl FnOnce(&mut Self, Option<&View>) -> Sum) {
        let cell = place.whole().is_none().then(|| self.view(place));
        let number = value(self, cell.as_ref());
        self.flow.facts.forget(|data| data == place.data);
        match (cell, &self.values[&place.data]) {
            (Some(cell), _) => self.store(&cell, &number),
            (None, Value::Variable(variable)) => {
                self.builder.store(variable, &number);
                let any = variable.layout.range;
                self.flow.facts.learn_range(place.data, if number.lies_in(any) { number.range } else { any });
            }
            (None, _) => unreachable!("what is assigned is a variable"),
        }
    }

    fn branch(&mut self, cases: &[BranchCase]) {
        let done = self.builder.label();
        for BranchCase { condition, body } in cases {
            let [yes, no] = self.builder.labels();
            condition.as_ref().inspect(|condition| self.condition(condition, yes, no));
            self.enter(yes);
            self.block(body);
            self.jump(done);
            if !self.enter(no) {
                break;
            }
        }
        self.enter(done);
    }
}
