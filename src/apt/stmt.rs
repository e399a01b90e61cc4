//! Statements.

use super::{Axis, Combine, DataId, Expr, FunctionId, Grid, Nest, Place, Sweep, Threads};
use crate::source::Span;

/// What a block declares lives until its end.
pub type Block = Vec<Stmt>;

#[derive(Clone, Debug, PartialEq)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StmtKind {
    Declare {
        data: DataId,
        init: Init,
    },
    /// To a scalar variable or an element.
    Assign {
        place: Place,
        value: Expr,
    },
    /// As many cells as the smaller array has, in row-major order. The two are the same array or do not overlap.
    Copy {
        to: Place,
        from: Place,
    },
    Call(Call),
    ParallelCall(Box<ParallelCall>),
    /// The first case whose condition holds runs.
    Branch(Vec<BranchCase>),
    ForLoop {
        init: Block,
        condition: Condition,
        update: Block,
        body: Block,
    },
    /// `counter` is a `Long` that runs over the first dimension of `array`.
    ForEachLoop {
        counter: DataId,
        array: Place,
        body: Block,
    },
    WhileLoop {
        condition: Condition,
        body: Block,
    },
    Break,
    Continue,
    /// An array is handed over, so it is a whole variable that the function declared.
    Return(Option<Argument>),
    /// To standard output, or with a file in place of that file's contents.
    Print {
        file: Option<Expr>,
        items: Vec<Argument>,
    },
    /// Fills an array from a data file.
    Read {
        target: Place,
        file: DataFile,
    },

    /// A pattern or a counted loop that stands where it runs.
    Nest(Box<Nest>),

    // The rest come from passes.
    /// The body of a function. A `Return` in it has no value and leaves only this block.
    Inlined(Block),
    Sweep(Box<Sweep>),
    Combine(Combine),
    /// Exchanges the storage of two declared arrays of one type and shape.
    Swap(DataId, DataId),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Init {
    Scalar(Expr),
    /// Extents are `Long` and not negative. Without `fill`, no cell is read before it is written.
    Array {
        extents: Vec<Expr>,
        fill: Option<Expr>,
    },
    /// The cells of an array of known shape, in row-major order.
    Cells(Vec<Expr>),
    /// Shape and contents come from a data file.
    File(DataFile),
}

/// The arguments of `read`.
#[derive(Clone, Debug, PartialEq)]
pub struct DataFile {
    pub path: Expr,
    /// The columns to read, each a `String` for a name or a `Long` for a position. None stands for all.
    /// A `Bool` after them asks for complex numbers.
    pub picks: Vec<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    Scalar(Expr),
    Array(Place),
    /// An array that the callee writes: an `inout` argument, a global variable, or room for a further result.
    Mutable(Place),
}

impl Argument {
    pub fn into_place(self) -> Option<Place> {
        match self {
            Self::Scalar(_) => None,
            Self::Array(place) | Self::Mutable(place) => Some(place),
        }
    }
}

/// A call is a statement, and its result is a data element of its own, so that expressions stay pure.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// Declared by the call.
    pub result: Option<DataId>,
    pub callee: Callee,
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    Function(FunctionId),
    Service(Service),
}

pub use aptc_runtime::host::Service;

/// Runs a pattern. Array arguments are read as they were before the call, even where they are the target too.
#[derive(Clone, Debug, PartialEq)]
pub struct ParallelCall {
    pub function: FunctionId,
    pub target: Place,
    pub arguments: Vec<Argument>,
    /// The inferred start and end of each index. A dp has its time steps first.
    pub domain: Vec<[Expr; 2]>,
    /// Placement hints for a cluster, which change no result.
    pub hints: Vec<Vec<i64>>,
}

impl ParallelCall {
    pub fn axes(&self, indices: &[DataId]) -> Vec<Axis> {
        let axis =
            |(&index, [start, end]): (&DataId, &[Expr; 2])| Axis { index, start: start.clone(), end: end.clone() };
        indices.iter().zip(&self.domain).map(axis).collect()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct BranchCase {
    /// Only the last case may have none.
    pub condition: Option<Expr>,
    pub body: Block,
}

/// The test of a loop, after the calls that it needs.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub calls: Block,
    pub value: Expr,
}

impl Stmt {
    pub fn new(kind: StmtKind, span: Span) -> Self {
        Self { kind, span }
    }

    pub fn declare(data: DataId, value: Expr) -> Self {
        Self { span: value.span, kind: StmtKind::Declare { data, init: Init::Scalar(value) } }
    }

    pub fn assign(place: impl Into<Place>, value: Expr) -> Self {
        Self { span: value.span, kind: StmtKind::Assign { place: place.into(), value } }
    }

    pub fn branch(condition: Expr, yes: Block, no: Block) -> Self {
        let span = condition.span;
        let mut cases = vec![BranchCase { condition: Some(condition), body: yes }];
        if !no.is_empty() {
            cases.push(BranchCase { condition: None, body: no });
        }
        Self::new(StmtKind::Branch(cases), span)
    }

    pub fn combine(combine: Combine) -> Self {
        Self { span: combine.values[0].span, kind: StmtKind::Combine(combine) }
    }

    pub fn serve(
        result: Option<DataId>,
        service: Service,
        arguments: impl IntoIterator<Item = Expr>,
        span: Span,
    ) -> Self {
        let arguments = arguments.into_iter().map(Argument::Scalar).collect();
        Self::new(StmtKind::Call(Call { result, callee: Callee::Service(service), arguments }), span)
    }

    pub fn nest(nest: Nest, span: Span) -> Self {
        Self::new(StmtKind::Nest(Box::new(nest)), span)
    }

    pub fn as_nest(&self) -> Option<&Nest> {
        match &self.kind {
            StmtKind::Nest(nest) => Some(nest),
            _ => None,
        }
    }

    pub fn as_combine(&self) -> Option<&Combine> {
        match &self.kind {
            StmtKind::Combine(combine) => Some(combine),
            _ => None,
        }
    }

    /// Whether it combines into a cell of an array.
    pub fn combines_into_cell(&self) -> bool {
        self.as_combine().is_some_and(|own| own.places[0].whole().is_none())
    }

    /// Whether it is a parallel nest or a sweep.
    pub fn is_parallel(&self) -> bool {
        matches!(self.kind, StmtKind::Sweep(_)) || self.as_nest().is_some_and(Nest::is_parallel)
    }

    /// Whether it is a nest with a plan, or a sweep.
    pub fn is_tiled(&self) -> bool {
        matches!(self.kind, StmtKind::Sweep(_)) || self.as_nest().is_some_and(|nest| nest.plan.is_some())
    }

    /// Whether it does input or output itself, or asks for a service.
    pub fn needs_host(&self) -> bool {
        matches!(
            self.kind,
            StmtKind::Print { .. }
                | StmtKind::Read { .. }
                | StmtKind::Declare { init: Init::File(_), .. }
                | StmtKind::Call(Call { callee: Callee::Service(_), .. })
        )
    }

    /// Whether it calls a function, or holds a statement that does.
    pub fn calls(&self) -> bool {
        self.any(&|stmt| stmt.callee().is_some())
    }

    pub fn as_launch(&self) -> Option<(&Nest, Grid)> {
        let nest = self.as_nest()?;
        if let Threads::Grid(grid) = nest.schedule.threads { Some((nest, grid)) } else { None }
    }

    /// The data element that this statement adds to its block.
    pub fn declared(&self) -> Option<DataId> {
        match &self.kind {
            StmtKind::Declare { data, .. } => Some(*data),
            StmtKind::Call(call) => call.result,
            _ => None,
        }
    }

    /// Whether the blocks inside may run more than once.
    pub fn repeats(&self) -> bool {
        use StmtKind::*;
        matches!(self.kind, ForLoop { .. } | ForEachLoop { .. } | WhileLoop { .. } | Nest(_) | Sweep(_))
    }

    /// The blocks directly inside, in the order in which they first run.
    pub fn blocks(&self) -> Vec<&Block> {
        match &self.kind {
            StmtKind::Branch(cases) => cases.iter().map(|case| &case.body).collect(),
            StmtKind::ForLoop { init, condition, update, body } => vec![init, &condition.calls, body, update],
            StmtKind::WhileLoop { condition, body } => vec![&condition.calls, body],
            StmtKind::ForEachLoop { body, .. } | StmtKind::Inlined(body) => vec![body],
            StmtKind::Nest(nest) => vec![&nest.body],
            StmtKind::Sweep(sweep) => vec![&sweep.stages],
            _ => Vec::new(),
        }
    }

    pub fn blocks_mut(&mut self) -> Vec<&mut Block> {
        match &mut self.kind {
            StmtKind::Branch(cases) => cases.iter_mut().map(|case| &mut case.body).collect(),
            StmtKind::ForLoop { init, condition, update, body } => vec![init, &mut condition.calls, body, update],
            StmtKind::WhileLoop { condition, body } => vec![&mut condition.calls, body],
            StmtKind::ForEachLoop { body, .. } | StmtKind::Inlined(body) => vec![body],
            StmtKind::Nest(nest) => vec![&mut nest.body],
            StmtKind::Sweep(sweep) => vec![&mut sweep.stages],
            _ => Vec::new(),
        }
    }

    /// Whether `test` holds for this statement or one inside it.
    pub fn any(&self, test: &impl Fn(&Stmt) -> bool) -> bool {
        test(self) || self.blocks().into_iter().flatten().any(|inner| inner.any(test))
    }

    /// Whether a `Break`, `Continue` or `Return` in this statement goes to a place outside it.
    pub fn jumps_out(&self) -> bool {
        self.jumps_out_by(true, true)
    }

    pub fn returns(&self) -> bool {
        self.jumps_out_by(false, true)
    }

    fn jumps_out_by(&self, loop_exit: bool, function_exit: bool) -> bool {
        match self.kind {
            StmtKind::Break | StmtKind::Continue => loop_exit,
            StmtKind::Return(_) => function_exit,
            StmtKind::Inlined(_) => false,
            _ => {
                let loop_exit = loop_exit && !self.repeats();
                self.blocks().into_iter().flatten().any(|inner| inner.jumps_out_by(loop_exit, function_exit))
            }
        }
    }
}
