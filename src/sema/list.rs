//! List literals.

use super::*;
use crate::diagnostic::count;
use crate::syntax::ast::ExprKind as Syntax;

impl<'a> Checker<'a> {
    pub fn list(&mut self, list: &'a ast::Expr, wanted: Option<Type>) -> Option<Value> {
        let (leaves, shape) = self.list_leaves(list, wanted.map_or(0, |wanted| wanted.rank))?;
        let is_row = |leaf: &Option<Given>| {
            leaf.as_ref().is_some_and(|own| own.value.is_array() && self.is_cellwise(&own.value))
        };
        if !leaves.is_empty() && leaves.iter().all(is_row) {
            return self.stack(leaves.into_iter().flatten().collect(), &shape, list.span).map(Value::View);
        }
        let number = |leaf: Option<Given>| leaf.map_or(Some(None), |own| self.as_number(own).map(Some));
        let cells: Vec<_> = leaves.into_iter().map(number).collect::<Option<_>>()?;
        let inferred = cells.iter().flatten().map(Number::ty).reduce(complex::shared_type);
        let ty = wanted.or(inferred).unwrap_or(Type::scalar(Element::Int));
        let mut parts = Vec::new();
        for cell in cells.into_iter().map(|cell| cell.unwrap_or(Number::zero(ty, list.span))) {
            let span = cell.re.span;
            let Number { re, im } = self.convert_number(cell, ty, span)?;
            parts.extend([re].into_iter().chain(im));
        }
        let array = self.new_array(ty.element, ty.stored_shape(&shape), Init::Cells(parts), list.span);
        Some(self.typed_array(array, ty, list.span))
    }

    /// A list of arrays, in which the list's own axes come first.
    fn stack(&mut self, rows: Vec<Given>, shape: &Shape, span: Span) -> Option<View> {
        let mut parts = Vec::new();
        for row in rows {
            let row = self.as_view(row)?;
            self.limit_rank(shape.len() + row.rank(), span)?;
            parts.push(self.replace_axes(row, (0, 0), vec![Expr::long(1, span).into()], span, |_, _| Vec::new()));
        }
        let joined = self.concatenate(parts, 0, span)?;
        let extents =
            shape.iter().flatten().map(|&extent| Expr::long(extent, span)).chain(joined.extents().into_iter().skip(1));
        if shape.len() == 1 { Some(joined) } else { self.reshape(joined, extents.map(Some).collect(), span) }
    }

    pub fn array_of_cells(&mut self, cells: Vec<Expr>, element: Element, shape: Shape, span: Span) -> Option<Value> {
        let convert = |cell: Expr| {
            let span = cell.span;
            self.convert(cell, element, span)
        };
        let cells = cells.into_iter().map(convert).collect::<Option<_>>()?;
        Some(self.new_array(element, shape, Init::Cells(cells), span).1)
    }

    /// What stands in a list literal, `None` where a short row is padded, and its shape.
    fn list_leaves(&mut self, list: &'a ast::Expr, wanted_rank: usize) -> Option<(Vec<Option<Given>>, Shape)> {
        // The first row at each level sets the shape.
        let (mut models, mut first) = (Vec::new(), Some(list));
        while let Some(ast::Expr { kind: Syntax::List(items), span }) = first {
            models.push((items.len(), *span));
            // Beside another expression, a list is an array like it.
            if !self.is_tolerant() && items.iter().any(|item| !matches!(item.kind, Syntax::List(_))) {
                break;
            }
            first = items.first();
        }
        if first.is_none() && models.len() < wanted_rank {
            models.resize(wanted_rank, (0, list.span));
        }
        let size = models.iter().try_fold(1, |size: usize, (extent, _)| size.checked_mul(*extent));
        let Some(size) = size.filter(|&size| size <= limits::NODES && models.len() <= limits::RANK) else {
            let message = format!("a list has at most {} dimensions and {} cells", limits::RANK, limits::NODES);
            return self.error(Diagnostic::error(Code::Limit, list.span, message));
        };
        let (mut positions, mut leaves) = (Vec::new(), Vec::new());
        self.gather_leaves(list, &models, 0, &mut |position, leaf| {
            positions.push(position);
            leaves.push(leaf);
        })?;
        self.spend(size - leaves.len(), list.span)?;
        let mut cells = vec![None; size];
        for (position, cell) in positions.into_iter().zip(self.givens(leaves.into_iter().map(|leaf| (leaf, None)))?) {
            cells[position] = Some(cell);
        }
        Some((cells, models.iter().map(|&(extent, _)| Some(extent as i64)).collect()))
    }

    fn gather_leaves(
        &mut self,
        expr: &'a ast::Expr,
        models: &[(usize, Span)],
        position: usize,
        found: &mut impl FnMut(usize, &'a ast::Expr),
    ) -> Option<()> {
        match (&expr.kind, models.split_first()) {
            (Syntax::List(items), Some((&(extent, model), inner))) => {
                if items.len() != extent {
                    let ragged =
                        Diagnostic::error(Code::RaggedList, expr.span, "the rows of this list differ in length")
                            .label(count(items.len(), "element"))
                            .related(model, count(extent, "element"))
                            .hint("arrays are rectangular");
                    self.quirk(ragged, "each row is cut or padded with zeros to the length of the first")?;
                }
                let mut items = items.iter().take(extent).enumerate();
                items.try_for_each(|(offset, item)| self.gather_leaves(item, inner, position * extent + offset, found))
            }
            (Syntax::List(_), None) if self.is_tolerant() => {
                self.mismatch(expr.span, "a scalar like the first element", "a list")
            }
            (_, Some(_)) => self.mismatch(expr.span, "a list like the first row", "something else"),
            (_, None) => {
                found(position, expr);
                Some(())
            }
        }
    }
}
