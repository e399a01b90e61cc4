//! Comprehensions, and loops over ranges and views.

use super::slice::Progression;
use super::*;
use crate::apt::visit::{Substitution, Uses, Visitor};
use crate::sema::scope::{Binding, Protection};
use crate::syntax::ast::ExprKind as Syntax;

/// What stands after `in`.
enum Sequence {
    Range(Progression, Element),
    Items(View),
}

fn uses_of(name: &str, expr: &ast::Expr) -> usize {
    usize::from(expr.is_name(name)) + expr.children().into_iter().map(|child| uses_of(name, child)).sum::<usize>()
}

impl<'a> Checker<'a> {
    fn length_of(sequence: &Sequence) -> Expr {
        match sequence {
            Sequence::Range(values, _) => values.count.clone(),
            Sequence::Items(view) => view.dimensions[0].extent.clone(),
        }
    }

    fn item(&mut self, sequence: Sequence, index: DataId, protection: Protection, span: Span) -> Binding {
        let position = self.program.data.load(index, span);
        match sequence {
            Sequence::Range(values, element) => Binding::Value(Value::Scalar(values.at(position).narrow(element))),
            Sequence::Items(view) => {
                let view = self.replace_axes(view, (0, 1), Vec::new(), span, |_, _| vec![position]);
                Binding::View { view, protection, operand: None }
            }
        }
    }

    /// `for name in start:end:step`
    pub fn range_loop(
        &mut self,
        (declared, name): (Option<Type>, &'a ast::Name),
        (parts, at): (&'a [Option<ast::Expr>; 3], Span),
        body: &'a ast::Block,
        span: Span,
    ) -> Option<()> {
        let (index, range) = (self.program.data.scalar(&name.text, Element::Long, name.span), self.range(parts, at));
        let mut axis = Axis { index, start: Expr::long(0, span), end: Expr::long(0, span) };
        let item = range.and_then(|(mut values, element, end)| {
            axis.end = values.count.clone();
            if values.step.as_const() == Some(1) {
                (axis.start, axis.end) = (values.start.take(), end);
            }
            let declared = declared.unwrap_or(Type::scalar(element));
            if declared != Type::scalar(element) && declared != Type::scalar(Element::Long) {
                return self.mismatch(at, format!("a range of {declared}"), &format!("one of `{element}`"));
            }
            Some(self.item(Sequence::Range(values, declared.element), index, Protection::Constant, name.span))
        });
        self.counted_loop(name, item, axis, body, span)
    }

    /// `for name in view`
    pub fn view_loop(
        &mut self,
        name: &'a ast::Name,
        mut view: View,
        mut protection: Protection,
        body: &'a ast::Block,
        span: Span,
    ) -> Option<()> {
        if view.storage > Storage::Strided {
            (view, protection) = (self.hold(view, span), Protection::Computed);
        }
        let index = self.program.data.scalar(&name.text, Element::Long, name.span);
        let axis = Axis { index, start: Expr::long(0, span), end: view.dimensions[0].extent.clone() };
        let item = self.item(Sequence::Items(view), index, protection, name.span);
        self.counted_loop(name, Some(item), axis, body, span)
    }

    fn counted_loop(
        &mut self,
        name: &'a ast::Name,
        item: Option<Binding>,
        axis: Axis,
        body: &'a ast::Block,
        span: Span,
    ) -> Option<()> {
        let is_intact = item.is_some();
        self.define(name, item.unwrap_or(Binding::Poison));
        let body = self.loop_body(body);
        // The library writes its patterns as such loops, so their sums may be regrouped.
        let stmt = match span.is_in_library() {
            true => self.pattern(self.kind_of_loop(&body), "for", vec![axis], body, span),
            false => Stmt::nest(Nest { is_range: true, ..Nest::new(vec![axis], body, Order::Loop, Vec::new()) }, span),
        };
        is_intact.then(|| self.frame.out.push(stmt))
    }

    fn kind_of_loop(&self, body: &Block) -> FunctionKind {
        let written = Uses::of(body).written;
        match [false, true].map(|is_array| written.iter().any(|&data| self.program.data[data].is_array() == is_array)) {
            [true, false] => FunctionKind::Reduce,
            [true, true] => FunctionKind::Scan { seed: 0 },
            _ => FunctionKind::Map,
        }
    }

    fn sequence(&mut self, source: &'a ast::Expr) -> Option<Sequence> {
        if let Syntax::Range(parts) = &source.kind {
            return self.range(parts, source.span).map(|(values, element, _)| Sequence::Range(values, element));
        }
        let given = self.given(source, None)?;
        self.as_array_view(given).map(Sequence::Items)
    }

    pub fn comprehension(
        &mut self,
        binders: &'a [(ast::Name, ast::Expr)],
        cell: &'a ast::Expr,
        span: Span,
    ) -> Option<Value> {
        self.limit_rank(binders.len(), span)?;
        let (mut indices, mut extents, mut sequences) = (Vec::new(), Vec::new(), Vec::new());
        for (position, (name, source)) in binders.iter().enumerate() {
            if let Some((earlier, _)) = binders[..position].iter().find(|(earlier, _)| source.mentions(&earlier.text)) {
                return self.not_rectangular(source.span, earlier);
            }
            let mut sequence = self.sequence(source)?;
            if let Sequence::Items(view) = &sequence
                && (binders.len() > 1 || view.rank() > 1 && uses_of(&name.text, cell) > 1)
            {
                sequence = Sequence::Items(self.hold_if_heavy(view.clone(), source.span));
            }
            extents.push(Self::length_of(&sequence));
            indices.push(self.program.data.scalar(&name.text, Element::Long, name.span));
            sequences.push(sequence);
        }
        self.frame.open_cells += 1;
        let (block, inner) = self.capture(|checker| {
            for (((name, _), sequence), &index) in binders.iter().zip(sequences).zip(&indices) {
                let item = match checker.item(sequence, index, Protection::Constant, name.span) {
                    Binding::View { view, .. } if view.rank() == 0 && view.storage > Storage::Strided => {
                        let cell = checker.cell_at(view, Vec::new());
                        Binding::Value(checker.settle_number(cell).into())
                    }
                    other => other,
                };
                checker.define(name, item);
            }
            let given = checker.given(cell, None)?;
            match given.value.as_number() {
                Some(number) => Some(View::new(Vec::new(), Vec::new(), number, Storage::Computed)),
                None => checker.as_view(given),
            }
        });
        self.frame.open_cells -= 1;
        let inner = inner?;
        let block = self.hoist_extents(block, &inner, &indices);
        let mut uses = Uses::of(&block);
        uses.declared.extend(&indices);
        if !inner.extents().iter().all(|extent| Self::is_from_outside(extent, &uses)) {
            return self.not_rectangular(cell.span, &binders[0].0);
        }
        let all: Vec<_> = extents.iter().cloned().chain(inner.extents()).collect();
        self.limit_rank(all.len(), span)?;
        let is_shared_work = inner.rank() > 0 && block.iter().any(|stmt| stmt.calls() || stmt.any(&Stmt::repeats));
        if is_shared_work || !uses.written.is_empty() || block.iter().any(|stmt| self.has_effects(stmt)) {
            return Some(Value::View(self.store_rows(&indices, block, inner, all, span)));
        }
        let values = indices.into_iter().zip(self.positions(all.len(), span)).collect();
        let dimensions = all.into_iter().map(Dimension::from).collect();
        let mut view = View::new(dimensions, [block, inner.block].concat(), inner.cell, Storage::Computed);
        view.rewrite(&mut Substitution { values, ..Substitution::default() });
        Some(Value::View(view))
    }

    /// Emits the declarations that the extents of `row` need, as far as they are the same for all `indices`.
    fn hoist_extents(&mut self, block: Block, row: &View, indices: &[DataId]) -> Block {
        let (mut needed, mut varying) = (Uses::default(), Uses::of(&block));
        row.dimensions.iter().for_each(|dimension| needed.expr(&dimension.extent));
        for stmt in block.iter().rev() {
            if stmt.declared().is_some_and(|own| needed.all.contains(&own)) {
                needed.all.extend(Uses::of_stmt(stmt).all);
            }
        }
        varying.declared.extend(indices.iter().chain(&varying.written));
        let assigned = visit::assigned(&block);
        let (hoisted, kept): (Block, Block) = block.into_iter().partition(|stmt| match &stmt.kind {
            StmtKind::Declare { data, init: Init::Scalar(value) }
                if needed.all.contains(data) && !assigned.contains(data) =>
            {
                Self::is_from_outside(value, &varying) && varying.declared.remove(data)
            }
            _ => false,
        });
        self.frame.out.extend(hoisted);
        kept
    }

    fn is_from_outside(extent: &Expr, uses: &Uses) -> bool {
        !extent.any(&|part| match &part.kind {
            ExprKind::Load(Place { data, .. }) | ExprKind::Extent(data, _) => uses.declared.contains(data),
            _ => false,
        })
    }

    /// Runs `block` once for each value of `indices`, in order, and stores the `row` that it leads to.
    fn store_rows(&mut self, indices: &[DataId], mut block: Block, row: View, extents: Vec<Expr>, span: Span) -> View {
        let array = self.new_view(TEMPORARY, row.ty(), extents.clone(), None, span);
        let loads = indices.iter().map(|&index| self.program.data.load(index, span)).collect();
        let target = self.replace_axes(array.clone(), (0, indices.len()), Vec::new(), span, |_, _| loads);
        let (stores, ()) = self.capture(|checker| {
            let body = [row.block, checker.stores(&target, row.cell, span)].concat();
            checker.each_position("row", target.extents(), body, span);
        });
        block.extend(stores);
        let axes = indices.iter().zip(extents).map(|(&index, end)| Axis { index, start: Expr::long(0, span), end });
        self.frame.out.push(self.pattern(FunctionKind::Map, "for", axes.collect(), block, span));
        array
    }

    fn not_rectangular<T>(&mut self, span: Span, name: &ast::Name) -> Option<T> {
        let message = "the extents of this may differ from one row to the next";
        let error = Diagnostic::error(Code::RaggedList, span, message).related(name.span, "the rows are counted here");
        self.error(error.hint("arrays are rectangular; give each axis a range of its own, as in `i in 0:n, j in 0:m`"))
    }
}
