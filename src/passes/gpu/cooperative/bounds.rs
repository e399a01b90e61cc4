//! A kernel cannot allocate, so an array that a loop declares gets its room before the loop. If its extents change from
//! round to round, as those of `a[k:, k]` do, that takes a bound for them.

use std::collections::HashMap;

use crate::analysis::{Facts, FlowVisitor};
use crate::apt::visit::{Uses, Visitor};
use crate::apt::*;

/// For an array, extents that can be evaluated before the loop and that its own never exceed.
pub type Bounds = HashMap<DataId, Vec<Expr>>;

const MOST_CANDIDATES: usize = 12;

struct Finder<'a> {
    facts: &'a mut Facts,
    candidates: Vec<Expr>,
    found: Bounds,
}

pub fn of_arrays(stmt: &Stmt, facts: &mut Facts, data: &DataTable) -> Bounds {
    let mut candidates = Vec::new();
    for extent in Uses::of_stmt(stmt).all.into_iter().flat_map(|own| data.extents(&own.into(), stmt.span)) {
        candidates.extend((candidates.len() < MOST_CANDIDATES && !candidates.contains(&extent)).then_some(extent));
    }
    let mut finder = Finder { facts, candidates, found: Bounds::new() };
    finder.stmt(stmt);
    finder.found
}

impl FlowVisitor for Finder<'_> {
    fn facts(&mut self) -> &mut Facts {
        self.facts
    }
}

impl Visitor for Finder<'_> {
    fn stmt(&mut self, stmt: &Stmt) {
        if stmt.as_launch().is_some() {
            return self.facts.skip(stmt);
        }
        self.flow_stmt(stmt);
        let StmtKind::Declare { data, init: Init::Array { extents, .. } } = &stmt.kind else { return };
        let bound = |extent: &Expr| {
            let extent = extent.unchecked().clone().cast(Element::Long);
            let constant = Some(self.facts.range(&extent).1)
                .filter(|&high| high <= 1 << 10)
                .map(|high| extent.like(high.max(0) as i64));
            let other = || self.candidates.iter().find(|own| self.facts.is_at_most(&extent, own)).cloned();
            extent.as_const().map(|_| extent.clone()).or(constant).or_else(other)
        };
        let bounds: Option<Vec<_>> = extents.iter().map(bound).collect();
        self.found.extend(bounds.map(|bounds| (*data, bounds)));
    }

    fn expr(&mut self, expr: &Expr) {
        self.flow_expr(expr);
    }
}
