//! Patterns after expansion. The body stands at the call and names the caller's data, so passes can work across calls.

use super::{BinaryOp, Block, DataId, DataTable, Element, Expr, FunctionKind, Plan, Stmt, StmtKind};
use crate::source::Span;

/// `index` is a `Long` that runs from `start` up to but not including `end`.
#[derive(Clone, Debug, PartialEq)]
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

    /// Limits it to the `size` values from `first` on.
    pub fn restrict(&mut self, first: Expr, size: Expr) {
        self.end = (first.clone() + size).min(self.end.take());
        self.start = first;
    }
}

/// A body that runs at each point of a box. The bounds are evaluated once, before the first iteration.
/// Run in row-major order, every nest gives the right result; `order` says what else does.
#[derive(Clone, Debug, PartialEq)]
pub struct Nest {
    pub axes: Vec<Axis>,
    pub body: Block,
    pub order: Order,
    /// The pattern calls that it stands for, several after fusion.
    pub origins: Vec<Origin>,
    /// It is a loop over a range, whose iterations may run in any order if that gives the same values.
    pub is_range: bool,
    /// What has been done to it for the machine, if it is tiled.
    pub plan: Option<Plan>,
    pub schedule: Schedule,
    /// In a launch, arrays of which it writes every cell and reads none, so that their old cells need not move.
    pub overwritten: Vec<DataId>,
    /// In a [`Sweep`], its shift within a step along each axis: from 0 up to the reach.
    pub lag: Vec<i64>,
}

impl Nest {
    pub fn new(axes: Vec<Axis>, body: Block, order: Order, origins: Vec<Origin>) -> Self {
        let (is_range, plan, schedule, overwritten, lag) = Default::default();
        Self { axes, body, order, origins, is_range, plan, schedule, overwritten, lag }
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

    /// Whether it has an iteration.
    pub fn runs(&self) -> Expr {
        let is_open = |axis: &Axis| axis.start.clone().binary(BinaryOp::Lt, axis.end.clone());
        self.axes.iter().map(is_open).reduce(Expr::and).expect("a nest has an axis")
    }

    pub fn is_parallel(&self) -> bool {
        matches!(self.order, Order::Independent | Order::Scan)
    }

    /// Whether there is a `Combine` in it.
    pub fn combines(&self) -> bool {
        self.body.iter().any(|stmt| stmt.any(&|stmt| stmt.as_combine().is_some()))
    }

    /// The number of the current iteration in row-major order. It is an `Int` if all are known to fit one.
    pub fn iteration_number(&self, data: &DataTable, span: Span) -> Expr {
        let offset = |axis: &Axis| data.load(axis.index, span) - axis.start.clone();
        let number =
            self.axes[1..].iter().fold(offset(&self.axes[0]), |outer, axis| outer * axis.width() + offset(axis));
        let is_short = self.points().as_integer().is_some_and(|points| points < 1 << 30);
        if is_short { number.narrow(Element::Int) } else { number }
    }

    /// Evaluates the bounds in `block`, so that they can be used again inside and after the nest.
    pub fn fix_bounds(&mut self, data: &mut DataTable, block: &mut Block) {
        for axis in &mut self.axes {
            for (name, bound) in [("start", &mut axis.start), ("end", &mut axis.end)] {
                if bound.as_const().is_none() {
                    *bound = data.bind(name, bound.take(), block);
                }
            }
        }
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
    /// One axis, independent but for one `Combine` into scalars directly in the body, after which the body reads the
    /// running value. What comes before the `Combine` reads nothing that it writes outside the nest.
    Scan,
}

/// Why a pattern runs in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// Before [`super::Stage::Parallel`], nobody has looked.
    Unexamined,
    Effects,
    Fold,
    StrictFp,
    Collision,
    ReadsOtherCells,
}

impl Obstacle {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Unexamined => "it has not been examined",
            Self::Effects => "it does input or output, or works on strings",
            Self::Fold => "its combiner is not known to be associative",
            Self::StrictFp => "--strict-fp forbids regrouping reals",
            Self::Collision => "several iterations may write one cell",
            Self::ReadsOtherCells => "an iteration may read a cell that another writes",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Origin {
    pub name: String,
    pub kind: FunctionKind,
    pub span: Span,
}

/// How a parallel nest runs. No schedule changes what the nest means when it is run in order.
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
    /// A launch on the GPU, with one axis from 0. A block of threads runs each point, as one.
    Grid(Grid),
    /// In a launch: the points of the one axis are dealt to the warps or the threads of the team that runs this nest.
    /// Every `Combine` into an array of a team is atomic, and a scan has one point for each thread of the block.
    Among(Team),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    /// In each block: a power of two, and at least a warp.
    pub threads: u32,
    pub kind: Launch,
}

impl Grid {
    /// The room in shared memory for an array whose shape only the run knows. The teams of a block share it equally.
    pub const UNSIZED_SHARED_BYTES: i64 = 16 << 10;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launch {
    Plain,
    /// The host runs it, unless that would make its arrays move.
    FollowsData,
    /// A block may wait, in a `while cell == 0 {}` of an `Int`, for one before it to combine into that cell. It then
    /// sees all that the other had written.
    Chained,
    /// It has one point, and the end of its axis says how many blocks are of use. All of them run the body as one.
    /// Only the launches in it write arrays, and their blocks are dealt out. Its swaps are undone when it ends.
    Cooperative,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Team {
    Warp,
    Thread,
}

impl Team {
    pub const fn threads(self) -> u32 {
        match self {
            Self::Warp => 32,
            Self::Thread => 1,
        }
    }
}

/// A time loop of independent nests in which no cell affects one far away, so that it can run tile by tile.
#[derive(Clone, Debug, PartialEq)]
pub struct Sweep {
    /// Neither the stages' bounds nor anything outside reads this index.
    pub time: Axis,
    /// Independent nests with equally many axes and no `Combine`, run one after another in each step.
    pub stages: Vec<Stmt>,
    /// For each axis, the shift from one step to the next. A stage's shift is that of its step plus its [`Nest::lag`].
    /// Two points that touch one written cell are no further apart than their shifts differ.
    /// `None` for an axis, other than the first, along which they may be any distance apart.
    pub reach: Vec<Option<i64>>,
    /// The start and the end of a part of the first axis. Two points outside of it may be any distance apart.
    pub interior: Option<[Expr; 2]>,
    /// Arrays that are swapped after each step, in this order.
    pub swaps: Vec<[DataId; 2]>,
    /// The size of a tile and the steps in a band, in percent of what the runtime derives from the caches.
    pub percentages: [i64; 2],
}

impl Sweep {
    /// The same steps, stage by stage.
    pub fn into_loop(self, span: Span) -> Nest {
        let swaps = self.swaps.iter().map(|&[first, second]| Stmt::new(StmtKind::Swap(first, second), span));
        Nest::new(vec![self.time], self.stages.into_iter().chain(swaps).collect(), Order::Loop, Vec::new())
    }

    pub fn nests(&self) -> impl Iterator<Item = &Nest> {
        self.stages.iter().filter_map(Stmt::as_nest)
    }

    /// What the swaps come to: after a step, each array of a rotation has the storage that the next one had.
    pub fn rotations(&self) -> Vec<Vec<DataId>> {
        let giver = |array: DataId| {
            let undo = |own, &[first, second]: &[DataId; 2]| match own {
                _ if own == first => second,
                _ if own == second => first,
                _ => own,
            };
            self.swaps.iter().rev().fold(array, undo)
        };
        let mut rotations = Vec::<Vec<_>>::new();
        for &array in self.swaps.as_flattened() {
            if !rotations.iter().flatten().any(|&own| own == array) {
                let next = |&own: &DataId| Some(giver(own)).filter(|&next| next != array);
                rotations.push(std::iter::successors(Some(array), next).collect());
            }
        }
        rotations
    }

    /// The reach as the runtime takes it.
    pub fn packed_reach(&self) -> Vec<i64> {
        self.reach.iter().map(|reach| reach.unwrap_or(aptc_runtime::parallel::Sweep::UNTILED)).collect()
    }
}
