//! Making views, moving their axes, and storing them.

use super::*;
use crate::apt::visit::{EachExpr, Rewriter, Substitution, Visitor};

/// An integer of up to this many nodes is repeated rather than given a variable.
const LARGEST_REPEATED: usize = 7;
/// A cell of more nodes is stored rather than computed again.
const LARGEST_RECOMPUTED: usize = 40;

/// `3x4`, with `?` for an extent that only the run knows.
pub fn show_extents(extents: &[Expr]) -> String {
    show_shape(&extents.iter().map(Expr::as_integer).collect::<Vec<_>>())
}

impl View {
    pub fn rewrite(&mut self, rewriter: &mut impl Rewriter) {
        rewriter.block(&mut self.block);
        self.cell.parts_mut().for_each(|part| rewriter.expr(part));
    }

    pub fn visit(&self, visitor: &mut impl Visitor) {
        visitor.block(&self.block);
        self.cell.parts().for_each(|part| visitor.expr(part));
    }

    pub fn size(&self) -> usize {
        visit::size(&self.block) + self.cell.parts().map(Expr::size).sum::<usize>()
    }

    /// Whether a cell costs more than to load it.
    pub fn is_heavy(&self) -> bool {
        let mut is_heavy = self.block.iter().any(|stmt| stmt.calls() || stmt.any(&Stmt::repeats));
        self.visit(&mut EachExpr(|expr: &Expr| {
            is_heavy |= match &expr.kind {
                ExprKind::Maths(..) | ExprKind::Unary(UnaryOp::Sqrt, _) => true,
                ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, operands) => {
                    expr.ty.is_real() || operands[1].as_const().is_none()
                }
                _ => false,
            }
        }));
        is_heavy || self.storage > Storage::Strided && self.size() > LARGEST_RECOMPUTED
    }

    /// Whether it is stretched to fill `dimensions`, so that each cell is asked for several times.
    pub fn is_repeated_in(&self, dimensions: &[Dimension]) -> bool {
        let mut own = self.dimensions.iter().rev();
        let mut lacks =
            |whole: &Dimension| own.next().is_none_or(|own| own.stretches) && whole.extent.as_const() != Some(1);
        dimensions.iter().rev().any(&mut lacks)
    }
}

impl Checker<'_> {
    /// The value as it is now, in an expression that is cheap, cannot fault and never changes.
    pub fn settle(&mut self, value: Expr) -> Expr {
        let may_change = |part: &Expr| match &part.kind {
            ExprKind::Load(place) => !place.subscripts.is_empty() || self.mutable.contains(&place.data),
            _ => part.is_pinned(),
        };
        let most = if value.ty.is_integer() { LARGEST_REPEATED } else { 1 };
        if value.size() <= most && !value.any(&may_change) { value } else { self.bind(value) }
    }

    pub fn settle_number(&mut self, number: Number) -> Number {
        number.map(|part| self.settle(part))
    }

    /// Settles a `Long` that is known not to be negative.
    pub fn as_extent(&mut self, count: Expr) -> Expr {
        let (known, name) = (self.program.data.count(), self.name_in(&count));
        let extent = self.settle(count);
        if let Some(new) = extent.as_variable().filter(|data| data.0 as usize >= known) {
            self.program.data[new].name = name;
        }
        self.extent_variables.extend(extent.as_variable());
        extent
    }

    /// What `explain` calls a variable for this extent.
    fn name_in(&self, count: &Expr) -> String {
        match (&count.kind, count.as_variable()) {
            (ExprKind::Check(..) | ExprKind::Cast(_), _) => self.name_in(&count.operands()[0]),
            (_, variable) => variable.map_or("extent", |data| &self.program.data[data].name).to_owned(),
        }
    }

    /// Whether its form shows that a `Long` is not negative.
    pub fn is_extent(&self, value: &Expr) -> bool {
        match (&value.kind, value.operands()) {
            (ExprKind::Extent(..), _) => true,
            (ExprKind::Load(place), []) => self.extent_variables.contains(&place.data),
            (ExprKind::Binary(BinaryOp::Max, _), [_, least]) => self.is_extent(least),
            (ExprKind::Binary(BinaryOp::Div, _), operands) => operands.iter().all(|own| self.is_extent(own)),
            _ => value.as_integer().is_some_and(|known| known >= 0),
        }
    }

    /// The extents of the sub-array that `place` names, in the terms in which it was declared.
    pub fn extents_of(&self, place: &Place, span: Span) -> Vec<Expr> {
        match self.declared_extents.get(&place.data) {
            Some(all) => all[place.subscripts.len()..].iter().map(|extent| Expr { span, ..extent.clone() }).collect(),
            None => self.program.data.extents(place, span),
        }
    }

    /// The placeholders for the subscripts of a view of `rank`.
    pub fn positions(&mut self, rank: usize, span: Span) -> Vec<Expr> {
        while self.placeholders.len() < rank {
            self.placeholders.push(self.program.data.scalar("position", Element::Long, span));
        }
        self.placeholders[..rank].iter().rev().map(|&position| self.program.data.load(position, span)).collect()
    }

    /// The cell at `place`, which for a complex number lacks the last subscript.
    pub fn number_at(&self, place: Place, is_complex: bool, span: Span) -> Number {
        let part = |at: i64| self.program.data.load(place.clone().at([Expr::long(at, span)]), span);
        if is_complex { Number::complex(part(0), part(1)) } else { self.program.data.load(place, span).into() }
    }

    /// The subscripts of `place` are settled.
    pub fn view_of(&mut self, place: Place, is_complex: bool, span: Span) -> View {
        let mut extents = self.extents_of(&place, span);
        extents.truncate(extents.len() - usize::from(is_complex));
        let cell = place.at(self.positions(extents.len(), span));
        let dimensions = extents.into_iter().map(Dimension::from).collect();
        View::new(dimensions, Vec::new(), self.number_at(cell, is_complex, span), Storage::Strided)
    }

    /// A scalar is a view without axes.
    pub fn as_view(&mut self, Given { value, span, .. }: Given) -> Option<View> {
        match (value.as_number(), value) {
            (Some(number), _) => Some(View::new(Vec::new(), Vec::new(), self.settle_number(number), Storage::Computed)),
            (_, Value::Array { place, fresh }) => Some(View { is_fresh: fresh, ..self.view_of(place, false, span) }),
            (_, Value::View(view)) => Some(view),
            (_, Value::Void) => self.no_value(span),
            (_, other) => self.mismatch(span, "a number or an array", &self.describe(&other)),
        }
    }

    pub fn as_array_view(&mut self, given: Given) -> Option<View> {
        match given.value.is_array() {
            true => self.as_view(given),
            false => self.mismatch(given.span, "an array", &self.describe(&given.value)),
        }
    }

    /// The array or row that `view` is all of, in its own order.
    pub fn as_place(&self, view: &View) -> Option<Place> {
        let cell = view.places().into_iter().next().filter(|_| view.storage == Storage::Strided)?;
        let own = view.rank() + usize::from(view.cell.im.is_some());
        let (prefix, subscripts) = cell.subscripts.split_at(cell.subscripts.len().checked_sub(own)?);
        let place = Place { data: cell.data, subscripts: prefix.to_vec() };
        let positions = self.placeholders[..view.rank()].iter().rev();
        let is_whole = positions.zip(subscripts).all(|(&position, own)| own.as_variable() == Some(position))
            && prefix.iter().all(|fixed| !fixed.reads(&|data| self.placeholders.contains(&data)))
            && self.extents_of(&place, view.cell.re.span).iter().zip(view.extents()).all(|(all, own)| *all == own)
            && view.dimensions.iter().all(|dimension| !dimension.stretches && !dimension.is_endless);
        (is_whole && own > 0).then_some(place)
    }

    /// The plainest value that `view` is.
    pub fn finish_view(&mut self, view: View) -> Value {
        if view.rank() == 0 {
            self.frame.out.extend(view.block);
            return view.cell.into();
        }
        match self.as_place(&view).filter(|_| view.cell.im.is_none()) {
            Some(place) => Value::Array { place, fresh: view.is_fresh },
            None => Value::View(view),
        }
    }

    /// A copy that can stand beside the original.
    pub fn renewed(&mut self, view: &View, span: Span) -> Option<View> {
        self.spend(view.size(), span)?;
        let mut copy = View { is_fresh: false, masked: None, ..view.clone() };
        if !copy.block.is_empty() {
            copy.rewrite(&mut Substitution::renewing(&mut self.program.data));
        }
        Some(copy)
    }

    /// A view with `dimensions`, whose cells are those of `view` at `subscripts`. These are cheap and cannot fault.
    pub fn remap(&self, mut view: View, subscripts: Vec<Expr>, dimensions: Vec<Dimension>) -> View {
        let pairs = self.placeholders.iter().copied().zip(subscripts.into_iter().rev());
        let values: HashMap<_, _> = pairs.filter(|(old, new)| new.as_variable() != Some(*old)).collect();
        if !values.is_empty() {
            view.rewrite(&mut Substitution { values, ..Substitution::default() });
        }
        View::new(dimensions, view.block, view.cell, view.storage)
    }

    /// Puts `new` in the stead of `count` axes from `axis` on. `subscripts` gets the positions along the new axes, and
    /// gives those along the old ones.
    pub fn replace_axes(
        &mut self,
        view: View,
        (axis, count): (usize, usize),
        new: Vec<Dimension>,
        span: Span,
        subscripts: impl FnOnce(&mut Self, Vec<Expr>) -> Vec<Expr>,
    ) -> View {
        let (mut dimensions, added) = (view.dimensions.clone(), new.len());
        dimensions.splice(axis..axis + count, new);
        let mut positions = self.positions(dimensions.len(), span);
        let own = positions.drain(axis..axis + added).collect();
        let (mut block, own) = self.capture(|checker| subscripts(checker, own));
        positions.splice(axis..axis, own);
        let mut view = self.remap(view, positions, dimensions);
        if !block.is_empty() {
            block.append(&mut view.block);
            (view.block, view.storage) = (block, view.storage.max(Storage::Indirect));
        }
        view
    }

    pub fn new_indices(&mut self, count: usize, span: Span) -> Vec<DataId> {
        let name = |axis: usize| if count == 1 { "INDEX".to_owned() } else { format!("INDEX{axis}") };
        (0..count).map(|axis| self.program.data.scalar(&name(axis), Element::Long, span)).collect()
    }

    /// A pattern that stands where it runs. In the library it is named after the function that the user has called.
    pub fn pattern(&self, kind: FunctionKind, name: &str, axes: Vec<Axis>, body: Block, span: Span) -> Stmt {
        let name = self.frame.library_call.as_ref().map_or(name, |call| &call.text).to_owned();
        let kind = if kind == FunctionKind::Map && axes.len() > 1 { FunctionKind::Stencil } else { kind };
        let origin = Origin { name, kind, span };
        Stmt::nest(Nest::new(axes, body, Order::Sequential(Obstacle::Unexamined), vec![origin]), span)
    }

    /// Runs `body` with the placeholders at each point of `extents`.
    pub fn each_position(&mut self, name: &str, extents: Vec<Expr>, mut body: Block, span: Span) {
        if extents.is_empty() {
            return self.frame.out.extend(body);
        }
        let indices = self.new_indices(extents.len(), span);
        let loads = indices.iter().rev().map(|&index| self.program.data.load(index, span));
        let values = self.placeholders.iter().copied().zip(loads).collect();
        Substitution { values, ..Substitution::default() }.block(&mut body);
        let axes = indices.into_iter().zip(extents).map(|(index, end)| Axis { index, start: Expr::long(0, span), end });
        self.frame.out.push(self.pattern(FunctionKind::Map, name, axes.collect(), body, span));
    }

    /// Declares an array. Without `fill`, each cell has to be stored before it is read.
    pub fn new_view(&mut self, name: &str, ty: Type, mut extents: Vec<Expr>, fill: Option<Expr>, span: Span) -> View {
        extents.extend(ty.is_complex.then(|| Expr::long(2, span)));
        let data = self.program.data.array(name, ty.element, extents.clone(), fill, span, &mut self.frame.out);
        self.declared_extents.insert(data, extents);
        View { is_fresh: true, ..self.view_of(data.into(), ty.is_complex, span) }
    }

    /// The statements that store `cell` to the cell of `target`.
    pub fn stores(&mut self, target: &View, mut cell: Number, span: Span) -> Block {
        let mut block = target.block.clone();
        if cell.im.is_some() {
            // The second part may read what the first replaces.
            cell = cell.map(|part| self.program.data.bind("part", part, &mut block));
        }
        let store = |(place, part): (&Place, &Expr)| Stmt { span, ..Stmt::assign(place.clone(), part.clone()) };
        block.extend(target.places().into_iter().zip(cell.parts()).map(store));
        block
    }

    /// A new array with the cells of `view`.
    pub fn materialise(&mut self, view: View, name: &str, span: Span) -> View {
        let is_uniform = view.block.is_empty()
            && view.cell.parts().all(|part| part.as_const().is_some())
            && view.cell.im.iter().all(|im| *im == view.cell.re);
        let fill = is_uniform.then(|| view.cell.re.clone());
        let (copy, extents) = (self.new_view(name, view.ty(), view.extents(), fill, span), view.extents());
        if let Some((from, to)) = self.as_place(&view).zip(self.as_place(&copy)) {
            self.emit(StmtKind::Copy { to, from }, span);
        } else if !is_uniform {
            let body = [view.block, self.stores(&copy, view.cell, span)].concat();
            self.each_position(name, extents, body, span);
        }
        copy
    }

    /// As [`Self::materialise`], for further use in an expression: new axes still stretch.
    pub fn hold(&mut self, view: View, span: Span) -> View {
        let dimensions: Vec<_> =
            view.dimensions.iter().map(|own| Dimension { is_endless: false, ..own.clone() }).collect();
        let (copy, mut subscripts) = (self.materialise(view, TEMPORARY, span), self.positions(dimensions.len(), span));
        for (subscript, _) in subscripts.iter_mut().zip(&dimensions).filter(|(_, own)| own.stretches) {
            *subscript = Expr::long(0, span);
        }
        self.remap(copy, subscripts, dimensions)
    }

    /// A view whose cells can be asked for many times. A border cannot be stored, and lies on such a view already.
    pub fn hold_if_heavy(&mut self, view: View, span: Span) -> View {
        if view.rank() > 0 && view.is_heavy() && !view.dimensions.iter().any(|own| own.is_endless) {
            self.hold(view, span)
        } else {
            view
        }
    }

    /// An array that has the cells of `view` in order.
    pub fn stored(&mut self, view: View, span: Span) -> Place {
        self.as_place(&view).unwrap_or_else(|| {
            let copy = self.materialise(view, TEMPORARY, span);
            copy.base().expect("it is stored").into()
        })
    }
}
