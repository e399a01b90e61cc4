//! Which arrays a program with kernels shares between host and device, and which parts of them a statement uses.

use std::collections::{BTreeMap, HashSet};

use aptc_runtime::gpu::Need;
use petgraph::unionfind::UnionFind;

use crate::apt::visit::{Access, EachPlace, Uses, Visitor, each_stmt};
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
                _ if stmt.as_launch().is_some() => used.extend(regions(stmt, &program.data).into_keys()),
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
pub fn regions(stmt: &Stmt, data: &DataTable) -> BTreeMap<DataId, (Place, Need)> {
    let (uses, mut found) = (Uses::of_stmt(stmt), BTreeMap::<DataId, (Place, Need)>::new());
    let fixed = |subscript: &Expr| {
        let unchecked = if subscript.is_check() { &subscript.operands()[0] } else { subscript };
        uses.leaves_alone(unchecked).then(|| unchecked.clone().cast(Element::Long))
    };
    EachPlace(|place: &Place, access| {
        if data[place.data].is_array() && uses.all.contains(&place.data) {
            let own = Place::from(place.data).at(place.subscripts.iter().map_while(fixed));
            let (region, need) = found.entry(place.data).or_insert((own.clone(), Need::Read));
            let shared = region.subscripts.iter().zip(&own.subscripts).take_while(|(a, b)| a == b).count();
            region.subscripts.truncate(shared);
            if access != Access::Read {
                *need = Need::Update;
            }
        }
    })
    .stmt(stmt);
    for (array, (region, need)) in &mut found {
        let is_replaced = match &stmt.kind {
            StmtKind::Assign { .. } => !uses.read.contains(array) && data.shape_of(region).is_empty(),
            StmtKind::Nest(nest) => nest.overwritten.contains(array),
            _ => false,
        };
        if is_replaced {
            *need = Need::Replace;
        }
    }
    found
}
