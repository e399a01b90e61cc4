//! How values get into an instance of a function.
//!
//! A slice goes as its whole array and the numbers that pick its cells, so it is not copied. The instance is made for
//! the way in which they do that.

use super::*;
use crate::apt::visit::{MapExpr, Rewriter};

/// What an instance knows of an operand.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Form {
    pub element: Element,
    /// Of the storage.
    pub shape: Shape,
    pub is_complex: bool,
    pub layout: Layout,
    /// It lies in the array of this earlier operand.
    pub shares: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    Whole,
    /// A real scalar that the callee writes, in an array of one cell.
    Cell,
    /// For each dimension of the storage, the axis that runs along it and the step. Then the slice's own shape.
    Slice(Vec<Option<(usize, Option<i64>)>>, Shape),
    /// A view that comes from outside the program.
    Foreign(Strides),
}

impl Form {
    pub fn whole(ty: Type, shape: &[Option<i64>]) -> Self {
        let shape = if ty.rank == 0 { Vec::new() } else { ty.stored_shape(shape) };
        Self { element: ty.element, shape, is_complex: ty.is_complex, layout: Layout::Whole, shares: None }
    }

    /// As the source sees it.
    pub fn rank(&self) -> usize {
        match &self.layout {
            Layout::Whole => self.shape.len().saturating_sub(usize::from(self.is_complex)),
            Layout::Cell => 0,
            Layout::Slice(_, shape) => shape.len(),
            Layout::Foreign(strides) => strides.rank,
        }
    }

    pub fn forget_extents(&mut self) {
        let fixed = usize::from(self.is_complex || self.layout == Layout::Cell);
        self.shape.iter_mut().rev().skip(fixed).for_each(|extent| *extent = None);
        if let Layout::Slice(_, shape) = &mut self.layout {
            shape.fill(None);
        }
    }

    /// For a scalar that the callee writes.
    pub fn cell(ty: Type) -> Self {
        let (extent, layout) = if ty.is_complex { (2, Layout::Whole) } else { (1, Layout::Cell) };
        Self { shape: vec![Some(extent)], layout, ..Self::whole(ty, &[]) }
    }
}

/// One dimension of the storage under a slice.
#[derive(PartialEq)]
struct Track {
    start: Expr,
    /// The axis and its step.
    along: Option<(usize, Expr)>,
}

/// The arguments of a call. The first are one for each parameter, and what else those need comes after them.
#[derive(Default)]
pub struct Passed {
    pub forms: Vec<Form>,
    pub arguments: Vec<Argument>,
    pub extras: Vec<Argument>,
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

pub fn base_of(value: &Value) -> Option<DataId> {
    match value {
        Value::Array { place, .. } => Some(place.data),
        Value::View(view) => view.base(),
        _ => None,
    }
}

impl Checker<'_> {
    fn tracks(&mut self, view: &View, span: Span) -> Vec<Track> {
        let (positions, subscripts) = (self.positions(view.rank(), span), &view.places()[0].subscripts);
        let track = |subscript: &Expr| {
            let axis = positions.iter().position(|position| subscript.any(&|part| part == position));
            let at = |value: i64| {
                let (mut fixed, is_axis) =
                    (subscript.clone(), |part: &Expr| axis.is_some_and(|axis| *part == positions[axis]));
                MapExpr(|part: Expr| if is_axis(&part) { Expr::long(value, span) } else { part.refold() })
                    .expr(&mut fixed);
                Linear::of(&fixed)
            };
            Track { start: at(0).to_long(span), along: axis.map(|axis| (axis, (at(1) - at(0)).to_long(span))) }
        };
        subscripts[..subscripts.len() - usize::from(view.cell.im.is_some())].iter().map(track).collect()
    }

    /// An array that a function can be given: what is computed or gathered gets storage of its own.
    pub fn strided(&mut self, given: Given) -> Given {
        match given.value {
            Value::View(view) if view.storage > Storage::Strided => {
                Value::View(self.materialise(view, TEMPORARY, given.span)).at(given.span)
            }
            _ => given,
        }
    }

    /// Makes sure that two parts of one array have no cell in common.
    pub fn require_apart(&mut self, [changed, other]: [&Given; 2], span: Span) -> Option<()> {
        let views = [self.as_view(changed.clone())?, self.as_view(other.clone())?];
        let [first, second] = views.each_ref().map(|view| self.tracks(view, span));
        let ends = |Track { start, along }: &Track, view: &View| {
            let Some((axis, step)) = along else { return [start.clone(), start.clone()] };
            let last = start.clone() + (view.dimensions[*axis].extent.clone() - 1) * step.clone();
            [start.clone().min(last.clone()), start.clone().max(last)]
        };
        let has_cells = |extent: Expr| extent.binary(BinaryOp::Gt, Expr::long(0, span));
        let mut tests: Vec<_> = views.iter().flat_map(View::extents).map(has_cells).collect();
        for (a, b) in first.iter().zip(&second) {
            let ([a_low, a_high], [b_low, b_high]) = (ends(a, &views[0]), ends(b, &views[1]));
            tests.extend([a_low.binary(BinaryOp::Le, b_high), b_low.binary(BinaryOp::Le, a_high)]);
            let stride = |own: &Track| own.along.as_ref().map_or(Some(0), |(_, step)| step.as_integer());
            let period = stride(a).zip(stride(b)).map_or(1, |(a, b)| gcd(a.unsigned_abs(), b.unsigned_abs()));
            let gap = a.start.clone() - b.start.clone();
            let phase = (period > 1).then(|| gap.binary(BinaryOp::Rem, Expr::long(period as i64, span)));
            tests.extend(phase.map(|phase| phase.binary(BinaryOp::Eq, Expr::long(0, span))));
        }
        let overlaps = tests.into_iter().reduce(range::both)?;
        let complaint = "an `inout` argument overlaps another argument";
        if overlaps.as_const().map_or(first == second, |known| known == 1) && !self.frame.unreachable {
            let error = Diagnostic::error(Code::Overlap, changed.span, complaint).label("this is changed");
            return self
                .error(error.related(other.span, "and this has cells of it").hint("pass a copy: `var old = a`"));
        }
        self.assert(overlaps.unary(UnaryOp::Not), complaint, span);
        Some(())
    }

    /// Adds an operand that is [`Self::strided`], and gives its own argument. `as_slice` asks for the whole array.
    pub fn pass(&mut self, passed: &mut Passed, given: Given, is_changed: bool, as_slice: bool) -> Option<Argument> {
        let (ty, span) = (self.type_of_value(&given.value)?, given.span);
        if let Some(Number { re, im }) = given.value.as_number() {
            passed.forms.push(Form::whole(ty, &[]));
            passed.extras.extend(im.map(Argument::Scalar));
            return Some(Argument::Scalar(re));
        }
        let (place, layout) = match given.value {
            Value::Array { place, .. } if !as_slice => (place, Layout::Whole),
            _ => {
                let view = self.as_view(given)?;
                match self.as_place(&view).filter(|_| !as_slice) {
                    Some(place) => (place, Layout::Whole),
                    None => (view.base()?.into(), self.describe_slice(&view, &mut passed.extras, span)),
                }
            }
        };
        let shape = self.program.data.shape_of(&place).to_vec();
        passed.forms.push(Form { shape, layout, ..Form::whole(ty, &[]) });
        Some(if is_changed { Argument::Mutable(place) } else { Argument::Array(place) })
    }

    /// Adds an operand that is no parameter, and that the callee writes.
    pub fn pass_output(&mut self, passed: &mut Passed, output: Given) -> Option<()> {
        let position = passed.extras.len();
        let argument = match &output.value {
            Value::View(cell) if cell.rank() == 0 => {
                passed.forms.push(Form::cell(cell.ty()));
                Argument::Mutable(cell.base()?.into())
            }
            _ => self.pass(passed, output, true, false)?,
        };
        passed.extras.insert(position, argument);
        Some(())
    }

    /// Storage for a scalar that a callee writes.
    pub fn new_cell(&mut self, name: &str, ty: Type, span: Span) -> View {
        let (extents, zero) =
            (vec![Expr::long(1 + i64::from(ty.is_complex), span)], Expr::constant(ty.element, 0, span));
        let array = self.program.data.array(name, ty.element, extents, Some(zero), span, &mut self.frame.out);
        self.cell_in(array, ty.is_complex, span)
    }

    fn cell_in(&mut self, array: DataId, is_complex: bool, span: Span) -> View {
        let place = Place::from(array).at((!is_complex).then(|| Expr::long(0, span)));
        View::new(Vec::new(), Vec::new(), self.number_at(place, is_complex, span), Storage::Strided)
    }

    fn describe_slice(&mut self, view: &View, extras: &mut Vec<Argument>, span: Span) -> Layout {
        let mut steps = Vec::new();
        for Track { start, along } in self.tracks(view, span) {
            extras.push(Argument::Scalar(start));
            // Other steps are not made part of the instance, or a recursion could ask for ever new ones.
            let unit = |step: &Expr| step.as_integer().filter(|step| step.unsigned_abs() <= 2);
            steps.push(along.as_ref().map(|(axis, step)| (*axis, unit(step))));
            extras.extend(along.filter(|(_, step)| unit(step).is_none()).map(|(_, step)| Argument::Scalar(step)));
        }
        extras.extend(view.extents().into_iter().map(Argument::Scalar));
        Layout::Slice(steps, view.extents().iter().map(Expr::as_integer).collect())
    }

    pub fn extra_parameter(&mut self, id: FunctionId, name: &str, element: Element, span: Span) -> Expr {
        let parameter = self.program.data.scalar(name, element, self.program[id].span);
        self.program[id].parameters.push(parameter);
        self.program.data.load(parameter, span)
    }

    /// The value of an operand inside the instance `id`, which gets parameters for the rest of what it needs.
    pub fn receive(&mut self, id: FunctionId, form: &Form, own: DataId, span: Span) -> Value {
        let extra = |checker: &mut Self, name: &str, element: Element| checker.extra_parameter(id, name, element, span);
        let array = form.shares.map_or(own, |first| self.program[id].parameters[first]);
        match &form.layout {
            Layout::Whole if form.shape.is_empty() => {
                let im = form.is_complex.then(|| extra(self, "imaginary", form.element));
                Number { re: self.program.data.load(own, span), im }.into()
            }
            Layout::Whole if form.is_complex => Value::View(self.view_of(array.into(), true, span)),
            Layout::Whole => Value::Array { place: array.into(), fresh: false },
            Layout::Cell => Value::View(self.cell_in(array, false, span)),
            Layout::Foreign(strides) => Value::View(self.foreign_view(id, strides, array, form.is_complex, span)),
            Layout::Slice(steps, shape) => {
                let (positions, mut place) = (self.positions(shape.len(), span), Place::from(array));
                for along in steps {
                    let mut subscript = extra(self, "start", Element::Long);
                    if let &Some((axis, step)) = along {
                        let step =
                            step.map_or_else(|| extra(self, "step", Element::Long), |step| Expr::long(step, span));
                        subscript = subscript + positions[axis].clone() * step;
                    }
                    place.subscripts.push(subscript);
                }
                let mut dimensions = Vec::new();
                for known in shape {
                    let given = extra(self, "extent", Element::Long);
                    dimensions.push(self.as_extent(known.map_or(given, |known| Expr::long(known, span))).into());
                }
                Value::View(View::new(
                    dimensions,
                    Vec::new(),
                    self.number_at(place, form.is_complex, span),
                    Storage::Strided,
                ))
            }
        }
    }
}
