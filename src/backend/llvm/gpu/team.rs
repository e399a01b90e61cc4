//! Code that a block or a warp runs as one, and the nests that it shares out among its members.
//!
//! Every thread of a team computes the team's scalars for itself. The team's arrays are in shared memory, its first
//! thread makes its stores, and barriers stand around whatever writes an array that other threads use.

use super::*;
use crate::analysis::{Accumulation, accumulations_in};

#[derive(Default)]
pub struct BlockState<'c> {
    pub(super) threads: u32,
    /// The threads that run the current statement as one: those of the block or of a warp. Outside kernels it is 0.
    pub(super) team: u32,
    /// What stands for the thread's number, in a launch inside a cooperative kernel.
    pub(super) thread: Option<Val<'c>>,
    /// The arrays that more than one thread can reach.
    common: HashSet<DataId>,
    /// Those of them through which values may pass between threads.
    exchanged: HashSet<DataId>,
    /// Those that it declares, and that are in registers.
    private: HashSet<DataId>,
    pub(super) kind: Option<Launch>,
    /// Threads look for a fault whenever they have worked apart, and all leave if there is one.
    watches: bool,
    /// In a scan, each running value with a variable for its value after the nest.
    pub(super) scan: Vec<(DataId, Val<'c>)>,
}

/// Counts the statements that touch each array. One that a loop of the team repeats counts as two.
fn count_users(block: &[Stmt], weight: usize, users: &mut HashMap<DataId, usize>) {
    for stmt in block {
        let schedule = stmt.as_nest().map(|nest| nest.schedule.threads);
        if schedule == Some(Threads::Among(Team::Thread)) || stmt.blocks().is_empty() {
            let uses = Uses::of_stmt(stmt);
            uses.read.union(&uses.written).for_each(|&data| *users.entry(data).or_default() += weight);
        } else {
            let mut header = stmt.clone();
            header.blocks_mut().into_iter().for_each(Vec::clear);
            Uses::of_stmt(&header).read.into_iter().for_each(|data| *users.entry(data).or_default() += weight);
            let repeats = stmt.repeats() && schedule != Some(Threads::Among(Team::Warp));
            stmt.blocks().into_iter().for_each(|inner| count_users(inner, if repeats { 2 } else { weight }, users));
        }
    }
}

impl<'c> Emitter<'_, 'c, Gpu<'_, 'c>> {
    pub(super) fn enter_block(&mut self, grid: &Nest, threads: u32, kind: Launch) {
        let (uses, mut users) = (Uses::of(&grid.body), HashMap::new());
        count_users(&grid.body, 1, &mut users);
        let common: HashSet<_> = uses.all.into_iter().filter(|&data| self.program.data[data].is_array()).collect();
        let exchanged = uses.written.into_iter().filter(|data| common.contains(data) && users[data] > 1).collect();
        let watches = may_fail(grid) && fault::has_data_dependent_control(grid, &self.program.data);
        let (private, kind, scan) = (shared::private_arrays(grid, threads, &self.program.data), Some(kind), Vec::new());
        self.platform.block =
            BlockState { threads, team: threads, thread: None, common, exchanged, private, kind, watches, scan };
    }

    /// Runs the body of `grid`, which has been entered, as the block of this number.
    pub(super) fn run_block(&mut self, grid: &Nest, number: Val<'c>) {
        if fault::has_data_dependent_control(grid, &self.program.data) {
            self.leave_after_fault();
        }
        self.bind(grid.axes[0].index, Value::Uniform(number));
        self.block(&grid.body);
    }

    pub(super) fn is_common(&self, data: DataId) -> bool {
        self.platform.block.common.contains(&data)
    }

    pub(super) fn is_exchanged(&self, data: DataId) -> bool {
        self.platform.block.exchanged.contains(&data)
    }

    /// The number of this thread's group of `size` threads, within its group of `within`. An `Int`.
    pub(super) fn rank(&self, size: u32, within: u32) -> Val<'c> {
        let BlockState { thread, threads, .. } = self.platform.block;
        let (ir, thread) = (self.ir, thread.unwrap_or_else(|| self.special_register("tid.x", threads.into())));
        let inside = ir.op(Op::URem, thread, ir.constant_like(thread, within.into()));
        ir.op(Op::UDiv, inside, ir.constant_like(thread, size.into()))
    }

    pub(super) fn where_rank_is(&mut self, wanted: u32, within: u32, emit: impl FnOnce(&mut Self)) {
        let rank = self.rank(1, within);
        self.where_(Value::Uniform(self.ir.compare(Int::EQ, rank, self.ir.constant_like(rank, wanted.into()))), emit);
    }

    /// Emits the statement if more than one thread has a part in it.
    pub(super) fn as_team(&mut self, stmt: &Stmt) -> bool {
        let BlockState { threads, team, ref scan, .. } = self.platform.block;
        let stored = match &stmt.kind {
            StmtKind::Assign { place, .. } => Some(place.data),
            _ => stmt.as_combine().map(|combine| combine.places[0].data),
        };
        match &stmt.kind {
            StmtKind::Combine(combine) if scan.iter().any(|&(running, _)| Some(running) == stored) => {
                self.scan(combine)
            }
            _ if team <= 1 => return false,
            StmtKind::Declare { data, .. } if self.platform.block.private.contains(data) && team == threads => {
                self.declare_private(*data)
            }
            StmtKind::Declare { data, init } if self.program.data[*data].is_array() => self.declare_shared(*data, init),
            StmtKind::Nest(nest) => {
                let Threads::Among(member) = nest.schedule.threads else { return false };
                self.between_barriers(stmt, |emitter| emitter.share_out(nest, member.threads()));
            }
            _ if stored.is_some_and(|data| self.is_common(data)) => {
                self.between_barriers(stmt, |emitter| emitter.by_leader(|emitter| emitter.stmt(stmt)));
            }
            _ => return false,
        }
        true
    }

    fn in_team_of(&mut self, threads: u32, emit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.platform.block.team, threads);
        emit(self);
        self.platform.block.team = outer;
    }

    fn by_leader(&mut self, emit: impl FnOnce(&mut Self)) {
        self.where_rank_is(0, self.platform.block.team, |emitter| emitter.in_team_of(1, emit));
    }

    /// The first barrier waits for those who read the old values, and the second holds back those who read the new.
    fn between_barriers(&mut self, stmt: &Stmt, emit: impl FnOnce(&mut Self)) {
        let BlockState { team, watches, .. } = self.platform.block;
        let exchanges = Uses::of_stmt(stmt).written.into_iter().any(|data| self.is_exchanged(data));
        if exchanges {
            self.barrier(team);
        }
        emit(self);
        if exchanges || watches {
            self.barrier(team);
        }
        if watches {
            self.leave_after_fault();
        }
    }

    /// Each team of the block gets an array of its own. The passes have written out its fill.
    fn declare_shared(&mut self, data: DataId, init: &Init) {
        let (ir, declared) = (self.ir, &self.program.data[data]);
        let BlockState { threads, team, .. } = self.platform.block;
        let extents = match init {
            Init::Array { extents, .. } => extents.iter().map(|extent| self.scalar(extent)).collect(),
            _ => self.extents_from(data, |_| unreachable!("a list has a known shape")),
        };
        let bytes = declared.bytes().unwrap_or(Grid::UNSIZED_SHARED_BYTES / i64::from(threads / team));
        let cells = (bytes as usize / declared.element.size()) as u32;
        let all = self.shared_memory(declared.element, cells * (threads / team));
        let first = ir.op(Op::Mul, ir.resize(self.rank(team, threads), ir.long_ty(), false), ir.long(cells.into()));
        self.bind_array(data, ir.offset(ir.cell_ty(declared.element), all, first), extents);
        self.platform.block.common.insert(data);
        self.platform.block.exchanged.insert(data);
        if let Init::Cells(values) = init {
            self.barrier(team);
            self.by_leader(|emitter| emitter.store_cells(data, values));
            self.barrier(team);
        }
    }

    /// Deals the points of `nest` in turn to the groups of `member` threads in the team.
    fn share_out(&mut self, nest: &Nest, member: u32) {
        let (ir, team, data) = (self.ir, self.platform.block.team, &self.program.data);
        let mut shared = accumulations_in(&nest.body, &nest.indices(), data);
        shared.retain(Accumulation::is_in_variables);
        let bounds = [&nest.axes[0].start, &nest.axes[0].end].map(|bound| self.scalar(bound));
        let before: Vec<_> = shared.iter().map(|own| self.tuple(&own.targets)).collect();
        if nest.order == Order::Scan {
            let running = shared[0].targets.iter().zip(&before[0]);
            self.platform.block.scan = running.map(|(target, &value)| (target.data, ir.slot(value))).collect();
            self.deal(nest, bounds, member);
            for ((running, after), before) in std::mem::take(&mut self.platform.block.scan).into_iter().zip(&before[0])
            {
                self.assign(running, ir.load(before.get_type(), after));
            }
            return;
        }
        shared.iter().for_each(|own| self.assign_tuple(&own.targets, self.neutral(&own.combiner)));
        self.deal(nest, bounds, member);
        for (own, before) in shared.iter().zip(before) {
            let part = self.tuple(&own.targets);
            let total = self.reduce(&own.combiner, part, member, team);
            self.assign_tuple(&own.targets, self.merge(&own.combiner, &before, &total));
        }
    }

    pub(super) fn tuple(&mut self, variables: &[Place]) -> Vec<Val<'c>> {
        variables.iter().map(|own| self.capture(own.data)[0]).collect()
    }

    pub(super) fn assign_tuple(&mut self, variables: &[Place], values: Vec<Val<'c>>) {
        variables.iter().zip(values).for_each(|(own, value)| self.assign(own.data, value));
    }

    fn deal(&mut self, nest: &Nest, [start, end]: [Val<'c>; 2], member: u32) {
        let (ir, team, axis) = (self.ir, self.platform.block.team, &nest.axes[0]);
        let (members, known_width) = (i64::from(team / member), axis.width().as_integer());
        let counter_ty = match known_width {
            Some(width) if width.unsigned_abs() < 1 << 30 => ir.ty(Element::Int),
            _ => ir.long_ty(),
        };
        let width = ir.resize(ir.op(Op::Sub, end, start), counter_ty, true);
        let counter = ir.slot(ir.resize(self.rank(member, team), counter_ty, false));
        let (head, after) = (ir.block("deal"), ir.block("dealt"));
        ir.fall_into(head);
        let position = ir.load(counter_ty, counter);
        if known_width != Some(members) {
            ir.proceed_if(ir.compare(Int::SLT, position, width), after);
        }
        self.bind(axis.index, Value::Uniform(ir.op(Op::Add, start, ir.resize(position, ir.long_ty(), false))));
        self.in_team_of(member, |emitter| emitter.block(&nest.body));
        ir.store(counter, ir.op(Op::Add, position, ir.constant_like(position, members)));
        ir.jump(if known_width.is_some_and(|width| width <= members) { after } else { head });
        ir.enter(after);
    }
}
