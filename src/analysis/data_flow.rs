//! Which statements of a run have to stay before which.

use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{Dfs, Reversed, Walker};

use crate::apt::visit::{EachExpr, Uses, Visitor};
use crate::apt::*;

/// Whether `stmt` checks an extent. What follows relies on that without reading anything from it.
pub fn guards_extents(stmt: &Stmt) -> bool {
    let mut found = false;
    if stmt.blocks().is_empty() {
        EachExpr(|expr: &Expr| {
            found |= matches!(expr.kind, ExprKind::Check(Check::Extent | Check::SameExtent | Check::FitsInt, _))
        })
        .stmt(stmt);
    }
    found
}

/// The nodes are positions in a run of statements that has no input, output or jump.
pub struct DataFlow(DiGraphMap<usize, ()>);

impl DataFlow {
    pub fn new(statements: &[(Stmt, Uses)]) -> Self {
        let mut graph = DiGraphMap::new();
        for (earlier, (stmt, uses)) in statements.iter().enumerate() {
            graph.add_node(earlier);
            let is_guard = guards_extents(stmt);
            let followers =
                (earlier + 1..statements.len()).filter(|&later| is_guard || uses.precedes(&statements[later].1));
            graph.extend(followers.map(|later| (earlier, later)));
        }
        Self(graph)
    }

    /// For the first and the last statement to become one, those between them have to make way. Gives those that
    /// must go before, or a statement that can go neither before nor after.
    pub fn make_way(&self) -> Result<Vec<usize>, usize> {
        let (graph, last) = (&self.0, self.0.node_count() - 1);
        let is_between = |position: &usize| (1..last).contains(position);
        let needed: Vec<_> = Dfs::new(Reversed(graph), last).iter(Reversed(graph)).filter(is_between).collect();
        match Dfs::new(graph, 0).iter(graph).find(|dependent| needed.contains(dependent)) {
            Some(stuck) => Err(stuck),
            None => Ok(needed),
        }
    }
}
