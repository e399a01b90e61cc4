//! Orders a function's code so that running the lanes with the lowest program counter first makes them reconverge.
//!
//! LLVM places blocks in any order, for example a join before one of its branches. Here every instruction comes before
//! its successors, except along a loop's back edge, and a whole loop comes before whatever follows it.

use crate::program::{Instruction, Operation, Pc};

fn targets(operation: &mut Operation) -> &mut [Pc] {
    match operation {
        Operation::Branch(target) => std::slice::from_mut(target),
        Operation::BranchTable { targets, .. } => targets,
        _ => &mut [],
    }
}

fn falls_through(instruction: &Instruction) -> bool {
    use Operation::{Branch, BranchTable, Exit, Return, Trap};
    instruction.guard.is_some()
        || !matches!(instruction.operation, Branch(_) | BranchTable { .. } | Return | Exit | Trap)
}

/// Resolves the labels, drops unreachable code and numbers the rest from `base`, which becomes the entry.
pub fn arrange(mut code: Vec<Instruction>, label_positions: &[usize], base: Pc) -> Vec<Instruction> {
    let mut successors = Vec::new();
    for instruction in &mut code {
        let targets = targets(&mut instruction.operation);
        targets.iter_mut().for_each(|target| *target = label_positions[*target]);
        let mut following = targets.to_vec();
        following.extend(falls_through(instruction).then_some(instruction.next));
        successors.push(following);
    }
    let order = Graph::new(successors).nested_topological_order();
    let mut new_pc = vec![base; code.len() + 1];
    for (rank, &old) in order.iter().enumerate() {
        new_pc[old] = base + rank;
    }
    let mut code: Vec<_> = code.into_iter().map(Some).collect();
    let renumber = |mut instruction: Instruction| {
        instruction.next = new_pc[instruction.next];
        targets(&mut instruction.operation).iter_mut().for_each(|target| *target = new_pc[*target]);
        instruction
    };
    order.iter().filter_map(|&old| code[old].take()).map(renumber).collect()
}

struct Graph {
    successors: Vec<Vec<usize>>,
    predecessors: Vec<Vec<usize>>,
    marks: Vec<Mark>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Outside,
    Unvisited,
    Visited,
}

impl Graph {
    fn new(successors: Vec<Vec<usize>>) -> Self {
        let mut predecessors = vec![Vec::new(); successors.len()];
        for (node, following) in successors.iter().enumerate() {
            following.iter().for_each(|&successor| predecessors[successor].push(node));
        }
        Self { marks: vec![Mark::Outside; successors.len()], successors, predecessors }
    }

    /// Places the head of a component, then splits the rest into components, and so on inwards.
    fn nested_topological_order(mut self) -> Vec<usize> {
        let mut order = Vec::new();
        let mut pending = vec![(0..self.successors.len()).collect::<Vec<_>>()];
        while let Some(component) = pending.pop() {
            order.push(component[0]);
            if component.len() > 1 {
                pending.extend(self.components_after_head(&component).into_iter().rev());
            }
        }
        order
    }

    /// Kosaraju's algorithm on all nodes but the first. The strongly connected components come in topological order,
    /// and each starts with the node at which it is entered.
    fn components_after_head(&mut self, nodes: &[usize]) -> Vec<Vec<usize>> {
        nodes[1..].iter().for_each(|&node| self.marks[node] = Mark::Unvisited);
        let mut finished = Vec::new();
        let mut stack = vec![(nodes[0], 0)];
        while let Some((node, edge)) = stack.pop() {
            let Some(&successor) = self.successors[node].get(edge) else {
                finished.push(node);
                continue;
            };
            stack.push((node, edge + 1));
            if self.marks[successor] == Mark::Unvisited {
                self.marks[successor] = Mark::Visited;
                stack.push((successor, 0));
            }
        }
        let mut components = Vec::new();
        for &head in finished.iter().rev() {
            let (mut component, mut reached) = (Vec::new(), vec![head]);
            while let Some(node) = reached.pop() {
                if self.marks[node] == Mark::Visited {
                    self.marks[node] = Mark::Outside;
                    component.push(node);
                    reached.extend(&self.predecessors[node]);
                }
            }
            components.extend((!component.is_empty()).then_some(component));
        }
        nodes.iter().for_each(|&node| self.marks[node] = Mark::Outside);
        components
    }
}
