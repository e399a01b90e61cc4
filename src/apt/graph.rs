//! Which function calls which.

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{Dfs, Walker};

use super::visit::{each_stmt, each_stmt_mut};
use super::*;

pub struct CallGraph {
    graph: DiGraphMap<FunctionId, ()>,
    /// Functions that call one another, callees first.
    groups: Vec<Vec<FunctionId>>,
    group_of: Vec<usize>,
}

impl Stmt {
    pub fn callee(&self) -> Option<FunctionId> {
        match &self.kind {
            StmtKind::Call(Call { callee: Callee::Function(function), .. }) => Some(*function),
            StmtKind::ParallelCall(call) => Some(call.function),
            _ => None,
        }
    }

    /// The function called and its arguments.
    pub fn call_mut(&mut self) -> Option<(&mut FunctionId, &mut Vec<Argument>)> {
        match &mut self.kind {
            StmtKind::Call(Call { callee: Callee::Function(function), arguments, .. }) => Some((function, arguments)),
            StmtKind::ParallelCall(call) => Some((&mut call.function, &mut call.arguments)),
            _ => None,
        }
    }
}

impl CallGraph {
    pub fn new(program: &Program) -> Self {
        let mut graph = DiGraphMap::new();
        for caller in program.function_ids() {
            graph.add_node(caller);
            each_stmt(&program[caller].body, &mut |stmt| graph.extend(stmt.callee().map(|callee| (caller, callee))));
        }
        let groups = kosaraju_scc(&graph);
        let mut group_of = vec![0; program.functions.len()];
        for (number, group) in groups.iter().enumerate() {
            group.iter().for_each(|function| group_of[function.0 as usize] = number);
        }
        Self { graph, groups, group_of }
    }

    pub fn callees(&self, caller: FunctionId) -> impl Iterator<Item = FunctionId> {
        self.graph.neighbors(caller)
    }

    pub fn callees_first(&self) -> impl DoubleEndedIterator<Item = FunctionId> {
        self.groups.iter().flatten().copied()
    }

    pub fn on_one_cycle(&self, first: FunctionId, second: FunctionId) -> bool {
        self.group_of[first.0 as usize] == self.group_of[second.0 as usize]
    }

    pub fn is_recursive(&self, function: FunctionId) -> bool {
        self.callees(function).any(|callee| self.on_one_cycle(function, callee))
    }

    /// `root` and all that it calls, directly or not.
    pub fn reachable(&self, root: FunctionId) -> impl Iterator<Item = FunctionId> {
        Dfs::new(&self.graph, root).iter(&self.graph)
    }

    /// For each function, its `own` facts merged with those of all that it calls, directly or not.
    pub fn summarise<T: Clone>(&self, own: impl Fn(FunctionId) -> T, merge: impl Fn(&mut T, &T)) -> Vec<T> {
        let mut summaries: Vec<T> = Vec::with_capacity(self.groups.len());
        for group in &self.groups {
            let mut summary = own(group[0]);
            group[1..].iter().for_each(|&member| merge(&mut summary, &own(member)));
            for callee in group.iter().flat_map(|&member| self.callees(member)) {
                if let Some(finished) = summaries.get(self.group_of[callee.0 as usize]) {
                    merge(&mut summary, finished);
                }
            }
            summaries.push(summary);
        }
        self.group_of.iter().map(|&group| summaries[group].clone()).collect()
    }

    /// For each function, whether `test` holds for a statement of it or of something that it calls.
    pub fn reaches(&self, program: &Program, test: impl Fn(&Stmt) -> bool) -> Vec<bool> {
        self.summarise(|function| program[function].body.iter().any(|stmt| stmt.any(&test)), |own, other| *own |= other)
    }
}

impl Program {
    /// Drops the functions that no root needs. A file without roots keeps all.
    pub fn remove_uncalled(&mut self) {
        if self.roots().next().is_none() {
            return;
        }
        let graph = CallGraph::new(self).graph;
        let mut search = Dfs::empty(&graph);
        search.stack.extend(self.roots());
        let mut kept: Vec<_> = search.iter(&graph).collect();
        kept.sort();
        let renumber = |function| kept.binary_search(&function).ok().map(|position| FunctionId(position as u32));
        let mut ids = self.function_ids();
        self.functions.retain(|_| ids.next().and_then(renumber).is_some());
        self.main = self.main.and_then(renumber);
        self.entries = self.entries.iter().copied().filter_map(renumber).collect();
        for function in &mut self.functions {
            each_stmt_mut(&mut function.body, &mut |stmt| {
                if let Some((callee, _)) = stmt.call_mut() {
                    *callee = renumber(*callee).expect("what is called is kept");
                }
            });
        }
    }
}
