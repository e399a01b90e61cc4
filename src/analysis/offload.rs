//! Which arrays a program with kernels shares between host and device, and which parts of them a statement uses.

use std::collections::{BTreeMap, HashSet};

use aptc_runtime::gpu::Need;
use petgraph::unionfind::UnionFind;

use super::Footprint;
use crate::apt::visit::{Uses, each_stmt};
use crate::apt::*;

pub struct Offload {
    /// The arrays that kernels use, and all that they are passed as, copied to or swapped with.
    pub mirrored: HashSet<DataId>,
    /// For each function, whether it may leave a value on the device alone.
    moving: Vec<bool>,
    /// For each function, whether it leads to a recursion.
    recursing: Vec<bool>,
}

impl Offload {
    pub fn new(program: &Program) -> Self {
        let (mut classes, mut used) = (UnionFind::new(program.data.count()), Vec::new());
        for function in &program.functions {
            each_stmt(&function.body, &mut |stmt| {
                shared_storage(stmt, function, program).into_iter().for_each(|[a, b]| _ = classes.union(a.0, b.0));
                if stmt.as_launch().is_some() {
                    used.extend(Uses::of_stmt(stmt).arrays(&program.data));
                }
            });
        }
        let used: HashSet<_> = used.into_iter().map(|array| classes.find_mut(array.0)).collect();
        let all = 0..program.data.count() as u32;
        let mirrored = all.filter(|&data| used.contains(&classes.find_mut(data))).map(DataId).collect();
        let graph = CallGraph::new(program);
        let moving = graph.reaches(program, |stmt| moves(stmt, &mirrored));
        let recursing = graph.summarise(|function| graph.is_recursive(function), |own, other| *own |= other);
        Self { mirrored, moving, recursing }
    }

    /// Whether an array that the host has before the statement may be only on the device during it.
    pub fn may_move_arrays(&self, stmt: &Stmt) -> bool {
        stmt.any(&|stmt| moves(stmt, &self.mirrored) || stmt.callee().is_some_and(|id| self.moving[id.0 as usize]))
    }

    pub fn recurses(&self, stmt: &Stmt) -> bool {
        stmt.any(&|stmt| stmt.callee().is_some_and(|id| self.recursing[id.0 as usize]))
    }
}

/// The pairs of arrays that a statement of `function` passes as, copies to or swaps with one another.
pub fn shared_storage(stmt: &Stmt, function: &Function, program: &Program) -> Vec<[DataId; 2]> {
    match &stmt.kind {
        StmtKind::Copy { to, from } => vec![[to.data, from.data]],
        &StmtKind::Swap(first, second) => vec![[first, second]],
        StmtKind::Sweep(sweep) => sweep.swaps.clone(),
        StmtKind::Return(Some(Argument::Array(array))) => Vec::from_iter(function.result.map(|own| [own, array.data])),
        StmtKind::Call(Call { result, callee: Callee::Function(callee), arguments }) => {
            let passed = |(argument, &parameter): (&Argument, &DataId)| match argument {
                Argument::Array(array) | Argument::Mutable(array) => Some([array.data, parameter]),
                Argument::Scalar(_) => None,
            };
            let returned = result.zip(program[*callee].result).map(<[DataId; 2]>::from);
            arguments.iter().zip(&program[*callee].parameters).filter_map(passed).chain(returned).collect()
        }
        _ => Vec::new(),
    }
}

fn moves(stmt: &Stmt, mirrored: &HashSet<DataId>) -> bool {
    match &stmt.kind {
        StmtKind::Copy { to: Place { data, .. }, .. } | StmtKind::Swap(data, _) => mirrored.contains(data),
        StmtKind::Call(Call { callee: Callee::Service(Service::Share | Service::NextPart), .. }) => true,
        _ => stmt.as_launch().is_some(),
    }
}

/// For each array from outside the statement, the smallest sub-array or cell that holds all that it touches.
/// The subscripts can be evaluated before the statement, but may be out of bounds.
pub fn transfers(stmt: &Stmt, data: &DataTable) -> BTreeMap<DataId, (Place, Need)> {
    let footprint = Footprint::of_stmt(stmt);
    let transfer = |array: DataId| {
        let part = footprint.fixed_part(array, stmt.span);
        let is_replaced = match &stmt.kind {
            StmtKind::Assign { .. } => !footprint.uses.read.contains(&array) && data.shape_of(&part).is_empty(),
            StmtKind::Nest(nest) => nest.overwritten.contains(&array),
            _ => false,
        };
        let need = match footprint.uses.written.contains(&array) {
            true if is_replaced => Need::Replace,
            true => Need::Update,
            false => Need::Read,
        };
        (array, (part, need))
    };
    footprint.arrays().map(transfer).collect()
}
