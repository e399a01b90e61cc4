//! The Abstract Pattern Tree: a typed tree per function, joined by a call graph, beside a table of data elements.
//!
//! Each function is an instance for one combination of argument types and shapes. There are no global variables and
//! no references other than array parameters, and nothing is written through one name while visible under another.
//! Expressions are pure; all that can go wrong in one is an explicit [`ExprKind::Check`].

mod announcement;
mod combiner;
mod dump;
mod expr;
mod fold;
mod graph;
mod linear;
mod nest;
mod plan;
mod shapes;
mod stage;
mod stmt;
pub mod value;
mod verify;
pub mod visit;

use std::collections::HashMap;
use std::ops::{Index, IndexMut};

pub use announcement::Announcement;
pub use aptc_runtime::abi::Distribution;
pub use aptc_runtime::abi::library::Interface;
use aptc_runtime::data::Severity;
pub use aptc_runtime::element::Element;
pub use aptc_runtime::fault::Check;
pub use aptc_runtime::scalar::{BinaryOp, UnaryOp};
use aptc_runtime::strings::Strings;
pub use combiner::{Combine, Combiner, Step};
pub use dump::to_tree;
pub use expr::{Alignment, Expr, ExprKind, Place};
pub use graph::CallGraph;
pub use linear::Linear;
pub use nest::{Axis, Grid, Launch, Nest, Obstacle, Order, Origin, Schedule, Sweep, Team, Threads};
pub use plan::{Plan, show_size};
pub use shapes::check_extents;
pub use stage::Stage;
pub use stmt::{
    Argument, Block, BranchCase, Call, Callee, Condition, DataFile, Init, ParallelCall, Service, Stmt, StmtKind,
};
pub use verify::verify;

use self::visit::{Rewriter, Substitution};
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DataId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(pub u32);

/// An extent for each dimension, where it is known at compile time. A scalar has none.
pub type Shape = Vec<Option<i64>>;

/// The name of an array that holds part of an expression.
pub const TEMPORARY: &str = "temporary";

/// A scalar or an array. Each is declared in exactly one place of the program.
#[derive(Clone, Debug)]
pub struct Data {
    pub name: String,
    pub element: Element,
    pub shape: Shape,
    pub span: Span,
}

impl Data {
    pub fn is_array(&self) -> bool {
        !self.shape.is_empty()
    }

    /// The size in bytes, if the shape is known and the size fits.
    pub fn bytes(&self) -> Option<i64> {
        self.shape.iter().try_fold(self.element.size() as i64, |bytes, extent| bytes.checked_mul((*extent)?))
    }
}

#[derive(Clone, Debug, Default)]
pub struct DataTable {
    elements: Vec<Data>,
    /// Extents that only the run knows, in terms of variables that are in scope wherever the array is.
    symbolic_extents: HashMap<(DataId, usize), SymbolicExtent>,
}

#[derive(Clone, Debug)]
struct SymbolicExtent {
    value: Expr,
    /// What the declaration said when this was learnt.
    declared: Expr,
}

impl DataTable {
    pub fn add(&mut self, name: &str, element: Element, shape: Shape, span: Span) -> DataId {
        self.elements.push(Data { name: name.to_owned(), element, shape, span });
        DataId(self.elements.len() as u32 - 1)
    }

    pub fn scalar(&mut self, name: &str, element: Element, span: Span) -> DataId {
        self.add(name, element, Vec::new(), span)
    }

    /// A new element that looks like `original`.
    pub fn duplicate(&mut self, original: DataId) -> DataId {
        self.elements.push(self[original].clone());
        DataId(self.elements.len() as u32 - 1)
    }

    pub fn count(&self) -> usize {
        self.elements.len()
    }

    /// The shape of the sub-array or element that `place` names.
    pub fn shape_of(&self, place: &Place) -> &[Option<i64>] {
        &self[place.data].shape[place.subscripts.len()..]
    }

    pub fn load(&self, place: impl Into<Place>, span: Span) -> Expr {
        let place = place.into();
        Expr { ty: self[place.data].element, kind: ExprKind::Load(place), span }
    }

    pub fn extent(&self, array: DataId, dimension: usize, span: Span) -> Expr {
        match (self[array].shape[dimension], self.symbolic_extents.get(&(array, dimension))) {
            (Some(extent), _) => Expr::long(extent, span),
            (None, Some(extent)) => Expr { span, ..extent.value.clone() },
            (None, None) => Expr { kind: ExprKind::Extent(array, dimension), ty: Element::Long, span },
        }
    }

    /// Records an extent as a `Long` that cannot fault and reads only variables that are never assigned.
    pub fn learn_extent(&mut self, array: DataId, dimension: usize, value: Expr, declared: Expr) {
        match value.as_integer() {
            Some(known) => self[array].shape[dimension] = Some(known),
            None => _ = self.symbolic_extents.insert((array, dimension), SymbolicExtent { value, declared }),
        }
    }

    /// Forgets the extents that `stmt` no longer declares as it did, since their variables may be gone or shifted.
    pub fn forget_rewritten_extents(&mut self, stmt: &Stmt) {
        let StmtKind::Declare { data, init: Init::Array { extents, .. } } = &stmt.kind else { return };
        for (dimension, extent) in extents.iter().enumerate() {
            if self.symbolic_extents.get(&(*data, dimension)).is_some_and(|known| known.declared != *extent) {
                self.symbolic_extents.remove(&(*data, dimension));
            }
        }
    }

    /// The extents of the sub-array that `place` names.
    pub fn extents(&self, place: &Place, span: Span) -> Vec<Expr> {
        let dimensions = place.subscripts.len()..self[place.data].shape.len();
        dimensions.map(|dimension| self.extent(place.data, dimension, span)).collect()
    }

    /// The number of cells in the sub-array that `place` names.
    pub fn cells(&self, place: &Place, span: Span) -> Expr {
        self.extents(place, span).into_iter().fold(Expr::long(1, span), |cells, extent| cells * extent)
    }

    /// The type that a service converts from or to.
    pub fn service_element(&self, service: Service, result: Option<DataId>, arguments: &[Argument]) -> Element {
        match (service, arguments) {
            (Service::ToString, [Argument::Scalar(value)]) => value.ty,
            _ => result.map_or(Element::Int, |result| self[result].element),
        }
    }

    /// Declares a scalar in `block` that holds `value`, and reads it.
    pub fn bind(&mut self, name: &str, value: Expr, block: &mut Block) -> Expr {
        let span = value.span;
        let data = self.variable(name, value, block);
        self.load(data, span)
    }

    /// Declares an array in `block` with the element type and shape of `model`.
    pub fn array_like(&mut self, model: &Place, fill: Option<Expr>, span: Span, block: &mut Block) -> DataId {
        let name = self[model.data].name.clone();
        self.array(&name, self[model.data].element, self.extents(model, span), fill, span, block)
    }

    /// Declares an array in `block`.
    pub fn array(
        &mut self,
        name: &str,
        element: Element,
        extents: Vec<Expr>,
        fill: Option<Expr>,
        span: Span,
        block: &mut Block,
    ) -> DataId {
        let data = self.add(name, element, extents.iter().map(Expr::as_integer).collect(), span);
        block.push(Stmt::new(StmtKind::Declare { data, init: Init::Array { extents, fill } }, span));
        data
    }

    /// Declares a scalar in `block` that starts as `value`.
    pub fn variable(&mut self, name: &str, value: Expr, block: &mut Block) -> DataId {
        let data = self.scalar(name, value.ty, value.span);
        block.push(Stmt::declare(data, value));
        data
    }

    /// A nest over the cells of `array`, around the statement that `body` makes from the subscripts.
    pub fn each_cell(
        &mut self,
        array: &Place,
        order: Order,
        span: Span,
        body: impl FnOnce(&Self, Vec<Expr>) -> Stmt,
    ) -> Nest {
        let ranges = self.extents(array, span).into_iter().map(|end| [Expr::long(0, span), end]).collect();
        self.each_cell_in(ranges, order, span, body)
    }

    /// The same over a box, with the start and the end of each dimension.
    pub fn each_cell_in(
        &mut self,
        ranges: Vec<[Expr; 2]>,
        order: Order,
        span: Span,
        body: impl FnOnce(&Self, Vec<Expr>) -> Stmt,
    ) -> Nest {
        let axis = |[start, end]: [Expr; 2]| Axis { index: self.scalar("cell", Element::Long, span), start, end };
        let axes: Vec<_> = ranges.into_iter().map(axis).collect();
        let body = body(self, axes.iter().map(|axis| self.load(axis.index, span)).collect());
        Nest::new(axes, vec![body], order, Vec::new())
    }

    /// Whether two arrays are known to have the same extents.
    pub fn same_shape(&self, first: &Place, second: &Place) -> bool {
        self.extents(first, Span::default()) == self.extents(second, Span::default())
    }

    /// A copy between arrays of one shape, cell by cell.
    pub fn copy_as_nest(&mut self, to: &Place, from: &Place, span: Span) -> Nest {
        self.each_cell(to, Order::Independent, span, |data, cell| {
            Stmt::assign(to.clone().at(cell.clone()), data.load(from.clone().at(cell), span))
        })
    }

    /// Declares an array in `block` that is a copy of `original`.
    pub fn snapshot(&mut self, original: Place, span: Span, block: &mut Block) -> DataId {
        let copy = self.array_like(&original, None, span, block);
        self[copy].name.push_str("_copy");
        block.push(Stmt::new(StmtKind::Copy { to: copy.into(), from: original }, span));
        copy
    }
}

impl Index<DataId> for DataTable {
    type Output = Data;

    fn index(&self, id: DataId) -> &Data {
        &self.elements[id.0 as usize]
    }
}

impl IndexMut<DataId> for DataTable {
    fn index_mut(&mut self, id: DataId) -> &mut Data {
        &mut self.elements[id.0 as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionKind {
    Map,
    Reduce,
    /// The result is the running value, which starts as `seed` and is stored to the target after each iteration.
    Scan {
        seed: u64,
    },
    Stencil,
    DynamicProgramming,
    Serial,
    Main,
    Recursion,
}

impl FunctionKind {
    /// Whether a [`ParallelCall`] runs it over a domain.
    pub fn iterates(self) -> bool {
        !matches!(self, Self::Serial | Self::Main | Self::Recursion)
    }

    pub fn node_name(self) -> &'static str {
        match self {
            Self::Map => "Map",
            Self::Reduce => "Reduce",
            Self::Scan { .. } => "Scan",
            Self::Stencil => "Stencil",
            Self::DynamicProgramming => "DynamicProgramming",
            Self::Serial => "Serial",
            Self::Main => "Main",
            Self::Recursion => "Recursion",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub kind: FunctionKind,
    pub parameters: Vec<DataId>,
    /// In a function that iterates, the variable that stands for the target. Otherwise only the type of the result.
    pub result: Option<DataId>,
    /// `Long` scalars, one for each axis of the domain. A dp has its time step before them.
    pub indices: Vec<DataId>,
    /// In a recursive function, the parameter that counts the open calls.
    pub depth: Option<DataId>,
    pub body: Block,
    pub span: Span,
}

/// What a pass did to a part of the source, or why it did not, for `aptc explain`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Remark {
    pub span: Span,
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub stage: Stage,
    pub data: DataTable,
    pub functions: Vec<Function>,
    /// A library has none.
    pub main: Option<FunctionId>,
    /// Where a program without `main` is entered. Nothing calls these functions. They have no hidden parameters, and
    /// each initialises the globals that it needs.
    pub entries: Vec<FunctionId>,
    /// If the entries are exports, what the callers of each see.
    pub interfaces: Vec<Interface>,
    /// The string literals.
    pub strings: Strings,
    pub severity: Severity,
    pub remarks: Vec<Remark>,
    /// Once it has been prepared for MPI.
    pub distribution: Option<Distribution>,
    /// Of the declared arrays that ranks may split.
    pub layouts: HashMap<DataId, aptc_ranks::Layout>,
}

impl Program {
    pub fn function_ids(&self) -> impl Iterator<Item = FunctionId> + use<> {
        (0..self.functions.len() as u32).map(FunctionId)
    }

    /// Adds a copy of `original` that has data elements of its own.
    pub fn add_copy(&mut self, original: &Function) -> FunctionId {
        let (mut copy, mut renewal) = (original.clone(), Substitution::renewing(&mut self.data));
        copy.parameters.iter_mut().chain(&mut copy.result).for_each(|data| renewal.declare(data));
        copy.depth.iter_mut().for_each(|depth| renewal.data(depth, None));
        renewal.block(&mut copy.body);
        self.functions.push(copy);
        FunctionId(self.functions.len() as u32 - 1)
    }

    /// The functions that are called from outside.
    pub fn roots(&self) -> impl Iterator<Item = FunctionId> {
        self.main.iter().chain(&self.entries).copied()
    }
}

impl Index<FunctionId> for Program {
    type Output = Function;

    fn index(&self, id: FunctionId) -> &Function {
        &self.functions[id.0 as usize]
    }
}

impl IndexMut<FunctionId> for Program {
    fn index_mut(&mut self, id: FunctionId) -> &mut Function {
        &mut self.functions[id.0 as usize]
    }
}

/// `3x4`, with `?` for an extent that only the run knows.
pub fn show_shape(shape: &[Option<i64>]) -> String {
    let extents = shape.iter().map(|extent| extent.map_or("?".to_owned(), |extent| extent.to_string()));
    extents.collect::<Vec<_>>().join("x")
}

/// `[[Float]]`
pub fn show_type(element: impl std::fmt::Display, rank: usize) -> String {
    format!("{}{element}{}", "[".repeat(rank), "]".repeat(rank))
}
