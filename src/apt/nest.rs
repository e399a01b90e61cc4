//! Patterns after expansion. The body stands at the call and names the caller's data, so passes can work across calls.

use super::{Block, DataId, Expr, FunctionKind, Stmt};
use crate::source::Span;

/// `index` is a `Long` that runs from `start` up to but not including `end`.
#[derive(Clone, Debug)]
pub struct Axis {
    pub index: DataId,
    pub start: Expr,
    pub end: Expr,
}

impl Axis {
    /// Zero or less if the axis is empty.
    pub fn width(&self) -> Expr {
        self.end.clone() - self.start.clone()
    }
}

/// A body that runs at each point of a box. The bounds are evaluated once, before the first iteration.
/// Run in row-major order, every nest gives the right result; `order` says what else does.
#[derive(Clone, Debug)]
pub struct Nest {
    pub axes: Vec<Axis>,
    pub body: Block,
    pub order: Order,
    /// The pattern calls that it stands for, several after fusion.
    pub origins: Vec<Origin>,
    pub schedule: Schedule,
}

impl Nest {
    pub fn new(axes: Vec<Axis>, body: Block, order: Order, origins: Vec<Origin>) -> Self {
        Self { axes, body, order, origins, schedule: Schedule::default() }
    }

    /// `for index in start..end`
    pub fn counted(index: DataId, start: Expr, end: Expr, body: Block) -> Self {
        Self::new(vec![Axis { index, start, end }], body, Order::Loop, Vec::new())
    }

    pub fn indices(&self) -> Vec<DataId> {
        self.axes.iter().map(|axis| axis.index).collect()
    }

    /// The number of iterations, capped so that it cannot overflow.
    pub fn points(&self) -> Expr {
        let span = self.axes[0].end.span;
        let widths = self.axes.iter().map(|axis| axis.width().max(Expr::long(0, span)));
        widths
            .reduce(|points, width| points.at_most(1 << 30) * width.at_most(1 << 30))
            .expect("a nest has an axis")
            .at_most(1 << 36)
    }

    pub fn is_parallel(&self) -> bool {
        matches!(self.order, Order::Independent | Order::Scan)
    }

    /// `blur + sharpen`
    pub fn name(&self) -> String {
        self.origins.iter().map(|origin| origin.name.as_str()).collect::<Vec<_>>().join(" + ")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// A counted loop of one axis, the only kind of nest that `Break`, `Continue` and `Return` may leave.
    Loop,
    /// A pattern whose iterations must run in order.
    Sequential(Obstacle),
    /// Iterations may run in any order or at once. They share data declared outside only by reading it, or through
    /// [`super::Combine`].
    Independent,
    /// One axis, independent but for one `Combine` into a scalar directly in the body, after which the body reads the
    /// running value. What comes before the `Combine` reads nothing that it writes outside the nest.
    Scan,
}

/// Why a pattern runs in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Effects,
    Fold,
    StrictFp,
    Collision,
    ReadsOtherCells,
    IrregularValues,
}

impl Obstacle {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Effects => "it does input or output, or works on strings",
            Self::Fold => "its combiner is not known to be associative",
            Self::StrictFp => "--strict-fp forbids regrouping reals",
            Self::Collision => "several iterations write one cell",
            Self::ReadsOtherCells => "an iteration may read a cell that another writes",
            Self::IrregularValues => "a NaN or a negative zero makes the order of min or max matter",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Origin {
    pub kind: FunctionKind,
    pub name: String,
    pub span: Span,
}

/// How the CPU runs a parallel nest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Schedule {
    pub threads: Threads,
    /// This many neighbours along the last axis run as one vector; 0 if they do not.
    pub lanes: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Threads {
    #[default]
    One,
    /// The box is shared out, if there is enough work in it.
    ByWork,
    /// Each point is a chunk or a tile, worth a thread by itself.
    ByPoint,
}

/// A time loop of independent nests in which no cell affects one far away, so that it can run tile by tile.
#[derive(Clone, Debug)]
pub struct Sweep {
    /// Neither the stages' bounds nor anything outside reads this index.
    pub time: Axis,
    /// Independent nests with equally many axes and no `Combine`, run one after another in each step.
    pub stages: Vec<Stmt>,
    /// For each axis, the greatest distance between two points, of any stages and steps, that touch one written cell.
    pub reach: Vec<i64>,
    /// Arrays that are swapped after each step.
    pub swaps: Vec<[DataId; 2]>,
}

impl Sweep {
    pub fn nests(&self) -> impl Iterator<Item = &Nest> {
        self.stages.iter().filter_map(Stmt::as_nest)
    }
}
