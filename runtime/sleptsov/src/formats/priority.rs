//! From a priority relation to an order of the transitions.

use petgraph::algo::{kosaraju_scc, toposort};
use petgraph::graph::{DiGraph, NodeIndex};

/// The transitions in a topological order, or else a cycle.
///
/// Those with nothing above them come first, then those one level down, and so on. Within a level they follow their
/// first superior, and then the file. For a relation of one level, this is the order that `msn-to-mcc` gives.
pub fn order(count: usize, pairs: &[(u32, u32)]) -> Result<Vec<u32>, Vec<u32>> {
    let mut order: Vec<_> = (0..count as u32).collect();
    if pairs.is_empty() {
        return Ok(order);
    }
    let graph = DiGraph::<(), ()>::from_edges(pairs);
    let mut ranks = vec![(0, usize::MAX); count];
    for upper in toposort(&graph, None).map_err(|_| cycle(&graph))? {
        let level = ranks[upper.index()].0 + 1;
        for lower in graph.neighbors(upper) {
            let rank = &mut ranks[lower.index()];
            *rank = (rank.0.max(level), rank.1.min(upper.index()));
        }
    }
    order.sort_by_key(|&transition| ranks[transition as usize]);
    Ok(order)
}

fn cycle(graph: &DiGraph<(), ()>) -> Vec<u32> {
    let is_cyclic = |nodes: &Vec<NodeIndex>| nodes.len() > 1 || graph.contains_edge(nodes[0], nodes[0]);
    let mut component = kosaraju_scc(graph).into_iter().find(is_cyclic).expect("the sort has met a cycle");
    component.sort_unstable();
    let (mut path, mut positions, mut node) = (Vec::new(), vec![None; graph.node_count()], component[0]);
    loop {
        if let Some(start) = positions[node.index()].replace(path.len()) {
            return path.split_off(start);
        }
        path.push(node.index() as u32);
        let inside = graph.neighbors(node).filter(|next| component.binary_search(next).is_ok());
        node = inside.min().expect("each node of a cyclic component leads to another");
    }
}
