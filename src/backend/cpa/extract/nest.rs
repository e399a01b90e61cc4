//! Array expressions and loops over ranges. One that fills a picture from pictures is a stencil, and the others are
//! run point by point.

use super::stencil::{Point, Target};
use super::stmt::Flow;
use super::*;
use crate::apt::visit::each_stmt;

/// A loop with so few rounds is over colours or the like.
const MOST_COLOURS: i64 = 4;

/// Whether `body` stores to an array from outside it, at a subscript that is worked out from one of `sources`.
pub fn stores_along(body: &Block, mut sources: HashSet<DataId>) -> bool {
    let (own, mut is_found) = (Uses::of(body).declared, false);
    each_stmt(body, &mut |stmt| match &stmt.kind {
        StmtKind::Declare { data, init: Init::Scalar(value) } if value.reads(&|read| sources.contains(&read)) => {
            sources.insert(*data);
        }
        StmtKind::Assign { place, .. } if !own.contains(&place.data) => {
            is_found |= place.subscripts.iter().any(|subscript| subscript.reads(&|read| sources.contains(&read)));
        }
        _ => {}
    });
    is_found
}

/// Whether it goes over the cells of an array, rather than over steps or terms.
fn is_spatial(nest: &Nest) -> bool {
    stores_along(&nest.body, nest.indices().into_iter().collect())
}

/// The arrays from outside `stmt` whose cells it loads or passes on.
fn sources(stmt: &Stmt, data: &DataTable) -> Vec<DataId> {
    Uses::of_stmt(stmt).read.into_iter().filter(|&read| data[read].is_array()).collect()
}

/// The nests of `function` that fill an array from arrays, each by its first index.
pub fn candidates(function: &Function, data: &DataTable) -> Vec<DataId> {
    let mut found = Vec::new();
    each_stmt(&function.body, &mut |stmt| {
        let nest = stmt.as_nest().filter(|nest| is_spatial(nest) && !sources(stmt, data).is_empty());
        found.extend(nest.map(|nest| nest.axes[0].index));
    });
    found
}

/// A loop that writes an array and reads one. If a program has no stencil, its author may have meant this as one.
pub fn first_array_loop(program: &Program) -> Option<Span> {
    let mut found = None;
    for function in &program.functions {
        each_stmt(&function.body, &mut |stmt| {
            use StmtKind::*;
            let is_loop = matches!(stmt.kind, Nest(_) | ForLoop { .. } | ForEachLoop { .. } | WhileLoop { .. });
            let writes_array = || Uses::of_stmt(stmt).written.iter().any(|&data| program.data[data].is_array());
            if found.is_none() && is_loop && writes_array() && !sources(stmt, &program.data).is_empty() {
                found = Some(stmt.span);
            }
        });
    }
    found
}

/// `outer`, and the nests in it that add axes: each is all of the body around it, but for scalars before it.
fn levels(outer: &Nest) -> Vec<&Nest> {
    let is_scalar = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Declare { init: Init::Scalar(_), .. });
    let mut levels = vec![outer];
    while let Some((last, before)) = levels[levels.len() - 1].body.split_last()
        && let Some(inner) = last.as_nest().filter(|inner| before.iter().all(is_scalar) && is_spatial(inner))
    {
        levels.push(inner);
    }
    levels
}

impl Machine<'_> {
    pub(super) fn nest(&mut self, stmt: &Stmt, nest: &Nest) -> Outcome<Flow> {
        let is_candidate = self.point.is_none() && !self.is_attempt && self.candidates.contains(&nest.axes[0].index);
        if !is_candidate || nest.is_range && self.is_short(&nest.axes[0]) {
            return self.point_by_point(nest, stmt.span);
        }
        let mut pictures = sources(stmt, &self.program.data);
        pictures.retain(|&data| self.whole(data).contents.cells.is_none());
        if pictures.is_empty() || self.is_edge_work(stmt) {
            return self.attempt(stmt);
        }
        self.filter_in_place(&levels(nest), &pictures, stmt.span).map(|()| Flow::Next)
    }

    fn is_short(&mut self, Axis { start, end, .. }: &Axis) -> bool {
        let bounds = (self.expr(start), self.expr(end));
        matches!(bounds, (Ok(Value::Known(start)), Ok(Value::Known(end))) if (end as i64).saturating_sub(start as i64) <= MOST_COLOURS)
    }

    fn point_by_point(&mut self, nest: &Nest, span: Span) -> Outcome<Flow> {
        let range = |Axis { start, end, .. }: &Axis| self.range([start, end], "a number of rounds");
        let mut domain = nest.axes.iter().map(range).collect::<Outcome<Vec<_>>>()?;
        let [only] = &mut domain[..] else {
            return self.each_point(&nest.body, &nest.indices(), &domain, span).map(|()| Flow::Next);
        };
        self.repeat(&nest.body, span, |machine, _| {
            let next = only.next().map(|point| (nest.axes[0].index, Slot::Scalar(Value::Known(point as u64))));
            Ok(next.map(|(index, point)| machine.frame.insert(index, point)).is_some())
        })
    }

    /// Runs nests as one stencil, whose targets are the arrays that they write.
    fn filter_in_place(&mut self, levels: &[&Nest], pictures: &[DataId], span: Span) -> Outcome<()> {
        let (data, innermost) = (&self.program.data, levels[levels.len() - 1]);
        let written = Uses::of_iteration(innermost).written;
        if !written.iter().all(|&own| data[own].is_array()) || innermost.body.iter().any(Stmt::jumps_out) {
            return refuse("a loop over pixels whose rounds depend on one another", span);
        }
        let targets: Vec<_> = written.iter().map(|&own| Target { variable: own, name: &data[own].name }).collect();
        let axes = levels.iter().map(|level| level.axes.len()).sum();
        let point = Point::new(axes, self.open_extents(pictures, axes));
        if axes == 1 && written.iter().any(|&own| data[own].shape.len() > 1) {
            return refuse("a filter on a part of a picture", span);
        }
        let first_product = self.products.len();
        self.run_point(point, &targets, span, |machine| {
            for (depth, level) in levels.iter().enumerate() {
                for Axis { index, start, end } in &level.axes {
                    let Some(bounds) = machine.bounds([start, end]) else {
                        return refuse("a filter on a part of a picture", span);
                    };
                    let position = machine.point().add_axis(bounds);
                    machine.frame.insert(*index, Slot::Scalar(Value::Varying(position)));
                }
                machine.block(&level.body[..level.body.len() - usize::from(depth + 1 < levels.len())])?;
            }
            Ok(())
        })?;
        self.products[first_product..].iter_mut().for_each(|product| product.is_from_nest = true);
        Ok(())
    }
}
