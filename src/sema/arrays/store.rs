//! Assignment to arrays and their views, as if the right side were finished first.

use super::cellwise::Side;
use super::*;
use crate::apt::visit::{Access, EachPlace, Uses};
use crate::syntax::ast::Operator;

impl Checker<'_> {
    /// Whether a cell of `view` may depend on `data`, other than through the places in `harmless`.
    fn may_read_beyond(&self, view: &View, data: DataId, harmless: &[&Place]) -> bool {
        let mut is_read = self.global_data.contains(&data) && view.block.iter().any(Stmt::calls);
        view.visit(&mut EachPlace(|place: &Place, _: Access| {
            is_read |= place.data == data && !harmless.contains(&place)
        }));
        is_read
    }

    pub fn may_read(&self, view: &View, data: DataId) -> bool {
        self.may_read_beyond(view, data, &[])
    }

    /// Computes `view` now if it reads what `later` may change.
    pub fn hold_before(&mut self, view: View, later: &Uses, span: Span) -> View {
        let is_disturbed = later.written.iter().any(|&data| self.may_read(&view, data));
        if is_disturbed && view.storage > Storage::Strided { self.hold(view, span) } else { view }
    }

    /// Computes `source` now, unless storing to one cell of `target` leaves its other cells as they are.
    fn apart(&mut self, source: View, target: &View, span: Span) -> View {
        let own = if target.storage == Storage::Strided { target.places() } else { Vec::new() };
        let meets = target.base().is_some_and(|base| self.may_read_beyond(&source, base, &own));
        if meets && source.rank() > 0 { self.hold(source, span) } else { source }
    }

    /// `target = source`, or with an operator `target += source`.
    pub fn store(
        &mut self,
        (mut target, at): (View, Span),
        operator: Option<Operator>,
        source: Given,
        span: Span,
    ) -> Option<()> {
        let rank = self.type_of_value(&source.value).map_or(0, |ty| ty.rank);
        let (mut mask, from) = (None, source.span);
        if let Some([whole, aligned]) = target.masked.take().map(|masked| *masked).filter(|_| rank < target.rank()) {
            mask = Some(self.apart(aligned, &whole, at));
            target = whole;
        }
        let Some(base) = target.base() else {
            let error = Diagnostic::error(Code::ReadOnly, at, "this is computed, and cannot be assigned to");
            return self.error(error);
        };
        let mut source = source;
        if let Some(operator) = operator {
            if source.value.is_array() && target.storage == Storage::Strided {
                let view = self.as_view(source)?;
                source = Value::View(self.apart(view, &target, from)).at(from);
            }
            let old = self.renewed(&target, at)?;
            let old = self.finish_view(old).at(at);
            source = self.operate(operator, [old, source], span)?.at(span);
        }
        let source = self.as_view(source)?;
        let source = self.convert_view(source, target.ty(), from)?;
        self.fit_target([&Side::of(&source, from), &Side::of(&target, at)], span)?;
        let mut source = self.apart(source, &target, from);
        if source.is_repeated_in(&target.dimensions) {
            source = self.hold_if_heavy(source, from);
        }
        let places = self.as_place(&target).zip(self.as_place(&source));
        if let Some((to, from)) = places.filter(|_| source.rank() == target.rank() && mask.is_none()) {
            self.emit(StmtKind::Copy { to, from }, span);
            return Some(());
        }
        let mut body = [source.block, self.stores(&target, source.cell, span)].concat();
        if let Some(mask) = mask {
            body = [mask.block, vec![Stmt::branch(mask.cell.re, body, Vec::new())]].concat();
        }
        let name = self.program.data[base].name.clone();
        self.each_position(&name, target.extents(), body, span);
        Some(())
    }

    /// The source may stretch, and the target not.
    fn fit_target(&mut self, sides @ [source, target]: [&Side; 2], span: Span) -> Option<()> {
        let hint = "an array keeps the shape that it was declared with; extents are matched from the last axis";
        if source.dimensions.len() > target.dimensions.len() {
            if target.dimensions.is_empty() {
                return self.mismatch(source.span, "a scalar", "an array");
            }
            return self.shapes_differ(sides, hint, span);
        }
        let both = source.dimensions.iter().rev().zip(target.dimensions.iter().rev());
        let pairs =
            both.filter(|(own, _)| !own.stretches).map(|(own, other)| [own.extent.clone(), other.extent.clone()]);
        self.require_equal(pairs.collect(), sides, hint, span)
    }
}
