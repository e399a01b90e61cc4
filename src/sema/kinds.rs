//! What expressions give, and its types.

use crate::apt::*;
use crate::source::Span;
use crate::syntax::{ast, words};

#[derive(Clone, Debug)]
pub enum Value {
    Scalar(Expr),
    Complex([Expr; 2]),
    /// Its subscripts are already evaluated. A `fresh` array belongs to no variable yet, so one can adopt it.
    Array {
        place: Place,
        fresh: bool,
    },
    View(View),
    Tuple(Vec<Value>),
    /// The `f` of `reduce(f, zero, a)`.
    Function(ast::Name),
    Void,
}

/// A value as an operand or an argument.
#[derive(Clone, Debug)]
pub struct Given {
    pub value: Value,
    pub span: Span,
    /// It is made of literals without a suffix, and so takes the type of an array beside it.
    pub is_bare: bool,
}

impl Value {
    pub fn at(self, span: Span) -> Given {
        Given { value: self, span, is_bare: false }
    }

    pub fn as_number(&self) -> Option<Number> {
        match self {
            Self::Scalar(re) => Some(re.clone().into()),
            Self::Complex([re, im]) => Some(Number::complex(re.clone(), im.clone())),
            _ => None,
        }
    }

    pub fn is_array(&self) -> bool {
        matches!(self, Self::Array { .. } | Self::View(_))
    }

    /// The members of a tuple, or else the value itself.
    pub fn into_members(self) -> Vec<Value> {
        if let Self::Tuple(members) = self { members } else { vec![self] }
    }

    pub fn of_members(mut members: Vec<Value>) -> Self {
        match members.len() {
            0 => Self::Void,
            1 => members.remove(0),
            _ => Self::Tuple(members),
        }
    }
}

/// A scalar of any type. The APT knows a complex number only as its two parts.
#[derive(Clone, Debug)]
pub struct Number {
    pub re: Expr,
    pub im: Option<Expr>,
}

impl Number {
    pub fn complex(re: Expr, im: Expr) -> Self {
        Self { re, im: Some(im) }
    }

    pub fn zero(ty: Type, span: Span) -> Self {
        let zero = Expr::constant(ty.element, 0, span);
        Self { im: ty.is_complex.then(|| zero.clone()), re: zero }
    }

    pub fn parts(&self) -> impl Iterator<Item = &Expr> {
        [&self.re].into_iter().chain(&self.im)
    }

    pub fn parts_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        [&mut self.re].into_iter().chain(&mut self.im)
    }

    pub fn map(self, mut change: impl FnMut(Expr) -> Expr) -> Self {
        Self { re: change(self.re), im: self.im.map(change) }
    }

    pub fn ty(&self) -> Type {
        Type { element: self.re.ty, rank: 0, is_complex: self.im.is_some() }
    }

    /// Without a look at what is lost.
    pub fn cast(self, ty: Type) -> Self {
        let zero = Number::zero(ty, self.re.span);
        Self { re: self.re, im: self.im.or(zero.im) }.map(|part| part.cast(ty.element))
    }
}

impl From<Expr> for Number {
    fn from(re: Expr) -> Self {
        Self { re, im: None }
    }
}

impl From<Number> for Value {
    fn from(Number { re, im }: Number) -> Self {
        match im {
            Some(im) => Self::Complex([re, im]),
            None => Self::Scalar(re),
        }
    }
}

/// An array as the recipe for one cell. Nothing is computed or copied until a pattern runs the recipe.
///
/// The subscripts in it are placeholders, which all views share and which count from the last axis. So two recipes
/// can be joined as they are, and missing leading axes broadcast.
#[derive(Clone, Debug)]
pub struct View {
    pub dimensions: Vec<Dimension>,
    /// What has to run before `cell` is evaluated. It writes only what it declares.
    pub block: Block,
    pub cell: Number,
    pub storage: Storage,
    /// It is all of an array that belongs to no variable yet.
    pub is_fresh: bool,
    /// For `a[mask]`: `a`, and the mask with as many axes.
    pub masked: Option<Box<[View; 2]>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Storage {
    /// The cell is a load whose subscripts each follow at most one axis, in equal steps. There is no block.
    Strided,
    /// The cell is some other load, so it can be stored to.
    Indirect,
    Computed,
}

#[derive(Clone, Debug)]
pub struct Dimension {
    /// A `Long` that cannot fault or change, and is not negative.
    pub extent: Expr,
    /// It comes from `newaxis`, and fits any extent.
    pub stretches: bool,
    /// It has every subscript, as in `wrap(a)`.
    pub is_endless: bool,
}

impl From<Expr> for Dimension {
    fn from(extent: Expr) -> Self {
        Self { extent, stretches: false, is_endless: false }
    }
}

impl Dimension {
    pub fn new_axis(span: Span) -> Self {
        Self { stretches: true, ..Expr::long(1, span).into() }
    }
}

impl View {
    pub fn new(dimensions: Vec<Dimension>, block: Block, cell: Number, storage: Storage) -> Self {
        Self { dimensions, block, cell, storage, is_fresh: false, masked: None }
    }

    pub fn rank(&self) -> usize {
        self.dimensions.len()
    }

    pub fn ty(&self) -> Type {
        Type { rank: self.rank(), ..self.cell.ty() }
    }

    pub fn extents(&self) -> Vec<Expr> {
        self.dimensions.iter().map(|dimension| dimension.extent.clone()).collect()
    }

    /// Where the parts of the cell are, unless it is computed.
    pub fn places(&self) -> Vec<&Place> {
        let loads = self.cell.parts().filter(|_| self.storage < Storage::Computed);
        loads.filter_map(|part| if let ExprKind::Load(place) = &part.kind { Some(place) } else { None }).collect()
    }

    /// The array whose cells it names.
    pub fn base(&self) -> Option<DataId> {
        self.places().first().map(|place| place.data)
    }

    /// With another cell, which is computed from the old one.
    pub fn with_cell(self, change: impl FnOnce(Number) -> Number) -> Self {
        Self::new(self.dimensions, self.block, change(self.cell), Storage::Computed)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    /// For a complex number, that of its parts.
    pub element: Element,
    pub rank: usize,
    pub is_complex: bool,
}

impl Type {
    pub fn scalar(element: Element) -> Self {
        Self { element, rank: 0, is_complex: false }
    }

    pub fn cell(self) -> Self {
        Self { rank: 0, ..self }
    }

    /// The shape of its storage, in which a complex number has an axis of its own.
    pub fn stored_shape(self, shape: &[Option<i64>]) -> Shape {
        shape.iter().copied().chain(self.is_complex.then_some(Some(2))).collect()
    }

    /// `Complex` or `Int`.
    pub fn element_name(self) -> String {
        let complex = words::COMPLEX.iter().find(|(_, element)| self.is_complex && *element == self.element);
        complex.map_or(self.element.to_string(), |(name, _)| (*name).to_owned())
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}`", show_type(self.element_name(), self.rank))
    }
}
