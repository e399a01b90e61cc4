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
        let mut unite = |first: DataId, second: DataId| _ = classes.union(first.0, second.0);
        for function in &program.functions {
            each_stmt(&function.body, &mut |stmt| match &stmt.kind {
                StmtKind::Copy { to, from } => unite(to.data, from.data),
                StmtKind::Swap(first, second) => unite(*first, *second),
                StmtKind::Return(Some(Argument::Array(array))) => {
                    function.result.into_iter().for_each(|result| unite(result, array.data))
                }
                StmtKind::Call(Call { result, callee: Callee::Function(callee), arguments }) => {
                    let callee = &program[*callee];
                    result.zip(callee.result).into_iter().for_each(|(own, returned)| unite(own, returned));
                    for (argument, &parameter) in arguments.iter().zip(&callee.parameters) {
                        if let Argument::Array(array) | Argument::Mutable(array) = argument {
                            unite(array.data, parameter);
                        }
                    }
                }
                _ if stmt.as_launch().is_some() => used.extend(Uses::of_stmt(stmt).arrays(&program.data)),
                _ => {}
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

fn moves(stmt: &Stmt, mirrored: &HashSet<DataId>) -> bool {
    match &stmt.kind {
        StmtKind::Copy { to: Place { data, .. }, .. } | StmtKind::Swap(data, _) => mirrored.contains(data),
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
