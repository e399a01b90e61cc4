//! Scalar expressions. They change nothing, and every conversion and run-time check in them is explicit.

use super::{BinaryOp, Check, DataId, Element, UnaryOp};
use crate::maths;
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Element,
    pub span: Span,
}

/// Expressions that compute the same thing in the same way are equal, wherever they stand.
impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.ty == other.ty && self.kind == other.kind
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    /// In the form that [`super::value`] describes.
    Const(u64),
    /// A scalar variable or an element.
    Load(Place),
    /// The extent of an array in a dimension, as a `Long`.
    Extent(DataId, usize),
    /// Whether the program is compiled for a GPU. The library asks that, and the first pass answers.
    IsOnGpu,
    /// What only kernels ask or are told about the address of a cell.
    Alignment(Alignment, Box<Expr>),
    Cast(Box<Expr>),
    /// A `Long` as a narrower integer that is known to hold it.
    Narrow(Box<Expr>),
    /// A subscript that the conditions around it keep in bounds. It must not be used where they do not hold.
    Guarded(Box<Expr>),
    Unary(UnaryOp, Box<Expr>),
    /// The operands have one type.
    Binary(BinaryOp, Box<[Expr; 2]>),
    /// Condition, then the two values, of which only the chosen one is evaluated.
    Select(Box<[Expr; 3]>),
    Maths(maths::Function, Vec<Expr>),
    /// The first operand, converted to the type of the expression, or a fault unless it passes the check against
    /// the second.
    Check(Check, Box<[Expr; 2]>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Alignment {
    /// By how many cells the operand's cell lies after a multiple of 16 bytes. That is a load, which is not made.
    Offset,
    /// The operand, which is a last subscript. The address of its cell is a multiple of so many bytes.
    Known(u8),
}

/// A variable, or a sub-array or element of one. Subscripts are `Long`, and in bounds if they evaluate at all.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub data: DataId,
    pub subscripts: Vec<Expr>,
}

impl From<DataId> for Place {
    fn from(data: DataId) -> Self {
        Self { data, subscripts: Vec::new() }
    }
}

impl Place {
    pub fn at(mut self, subscripts: impl IntoIterator<Item = Expr>) -> Self {
        self.subscripts.extend(subscripts);
        self
    }

    /// The variable, if the place is all of it.
    pub fn whole(&self) -> Option<DataId> {
        self.subscripts.is_empty().then_some(self.data)
    }
}

impl Expr {
    pub fn operands(&self) -> &[Expr] {
        match &self.kind {
            ExprKind::Const(_) | ExprKind::Extent(..) | ExprKind::IsOnGpu => &[],
            ExprKind::Load(place) => &place.subscripts,
            ExprKind::Alignment(_, operand)
            | ExprKind::Cast(operand)
            | ExprKind::Narrow(operand)
            | ExprKind::Guarded(operand)
            | ExprKind::Unary(_, operand) => std::slice::from_ref(operand),
            ExprKind::Binary(_, operands) | ExprKind::Check(_, operands) => &operands[..],
            ExprKind::Select(operands) => &operands[..],
            ExprKind::Maths(_, operands) => operands,
        }
    }

    pub fn operands_mut(&mut self) -> &mut [Expr] {
        match &mut self.kind {
            ExprKind::Const(_) | ExprKind::Extent(..) | ExprKind::IsOnGpu => &mut [],
            ExprKind::Load(place) => &mut place.subscripts,
            ExprKind::Alignment(_, operand)
            | ExprKind::Cast(operand)
            | ExprKind::Narrow(operand)
            | ExprKind::Guarded(operand)
            | ExprKind::Unary(_, operand) => std::slice::from_mut(operand),
            ExprKind::Binary(_, operands) | ExprKind::Check(_, operands) => &mut operands[..],
            ExprKind::Select(operands) => &mut operands[..],
            ExprKind::Maths(_, operands) => operands,
        }
    }

    /// Whether `test` holds for this expression or one inside it.
    pub fn any(&self, test: &impl Fn(&Expr) -> bool) -> bool {
        test(self) || self.operands().iter().any(|operand| operand.any(test))
    }

    /// The number of its nodes.
    pub fn size(&self) -> usize {
        1 + self.operands().iter().map(Expr::size).sum::<usize>()
    }

    /// The span of a check is where its fault is reported, so a rewrite leaves it alone.
    pub fn is_check(&self) -> bool {
        matches!(self.kind, ExprKind::Check(..))
    }

    pub fn can_fault(&self) -> bool {
        self.any(&Expr::is_check)
    }

    /// Whether this node may be evaluated only where the program does so.
    pub fn is_pinned(&self) -> bool {
        matches!(self.kind, ExprKind::Check(..) | ExprKind::Guarded(_) | ExprKind::Alignment(Alignment::Known(_), _))
    }

    /// Whether it may be evaluated even where the program would skip it.
    pub fn is_speculatable(&self) -> bool {
        !self.any(&Expr::is_pinned)
    }

    /// What a check or a guard is about, or else the expression itself.
    pub fn unchecked(&self) -> &Expr {
        if self.is_pinned() { &self.operands()[0] } else { self }
    }

    /// Whether it is worth a branch, or a variable, to evaluate this less often.
    pub fn is_costly(&self) -> bool {
        self.any(&|part| part.is_pinned() || part.is_costly_function())
    }

    /// Whether it is an elementary function that takes many operations.
    pub fn is_costly_function(&self) -> bool {
        matches!(self.kind, ExprKind::Maths(function, _) if !function.is_cheap())
    }

    /// Whether the value depends on the contents of a data element for which `test` holds.
    pub fn reads(&self, test: &impl Fn(DataId) -> bool) -> bool {
        self.any(&|expr| matches!(&expr.kind, ExprKind::Load(place) if test(place.data)))
    }

    pub fn as_const(&self) -> Option<u64> {
        match self.kind {
            ExprKind::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The value of an integer constant that fits an `i64`.
    pub fn as_integer(&self) -> Option<i64> {
        let value = self.as_const().filter(|_| self.ty.is_integer())? as i64;
        (value >= 0 || self.ty.is_signed()).then_some(value)
    }

    /// The scalar variable that this expression reads and no more.
    pub fn as_variable(&self) -> Option<DataId> {
        match &self.kind {
            ExprKind::Load(place) => place.whole(),
            _ => None,
        }
    }

    /// Moves the expression out, for a rewrite that builds on it.
    pub fn take(&mut self) -> Expr {
        std::mem::replace(self, Expr::constant(self.ty, 0, self.span))
    }
}
