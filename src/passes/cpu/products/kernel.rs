//! The micro-kernel: a few rows by a few vectors of sums, in registers, over the terms of one block.

use super::Product;
use crate::apt::visit::{self, Substitution};
use crate::apt::*;
use crate::passes::builder::{Builder, Range, when};
use crate::passes::contractions::Constraint;

/// A `Float` sum adds up this many terms at a time, so that none goes through too many roundings.
const FLOAT_TERMS: i64 = 128;

/// Where one run of the micro-kernel works.
pub struct Site {
    pub rows: Range,
    pub columns: Range,
    /// The part of the first axis of the terms.
    pub terms: Range,
    /// It is the first such part.
    pub is_first: Expr,
    /// For each side, the panel of each operand.
    pub panels: [Vec<Place>; 2],
    /// For each accumulator, the array that holds it between blocks. This site starts at `first_row` in it.
    pub sums: Vec<Place>,
    pub first_row: Expr,
}

impl Product {
    pub(super) fn kernel(&self, site: &Site, builder: &mut Builder) -> Block {
        let (mut out, mut body, mut after) = (Vec::new(), Vec::new(), Vec::new());
        let (lane, lane_value) = builder.index("lane");
        let mut variables = Vec::new();
        for row in 0..self.blocking.height {
            let mut own = Vec::new();
            for (sum, cells) in self.operands.accumulators.iter().zip(&site.sums) {
                let cell = cells.clone().at([site.first_row.clone() + row, lane_value.clone()]);
                let stored = builder.load(cell.clone());
                let earlier = match sum.initial.clone() {
                    Some(initial) => site.is_first.clone().select(initial.cast(stored.ty), stored),
                    None => stored,
                };
                let start = if sum.is_float_sum { float_zero(builder) } else { earlier.clone() };
                let variable = builder.data.variable("sum", start, &mut body);
                let result = builder.load(variable);
                after.push(Stmt::assign(
                    cell,
                    if sum.is_float_sum { earlier + result.cast(Element::Double) } else { result },
                ));
                own.push(variable);
            }
            variables.push(own);
        }
        for (range, is_edge) in self.runs(site, builder, &mut out) {
            let steps = |variables: &[Vec<DataId>], range: Range, builder: &mut Builder| {
                self.steps(site, variables, range, is_edge, &lane_value, builder)
            };
            body.push(self.in_parts(&variables, range, builder, steps));
        }
        body.append(&mut after);
        out.push(self.in_lanes(lane, [builder.long(0), builder.long(self.blocking.lanes)], body, builder));
        out
    }

    /// The runs of positions in the panels that some cell needs, each with whether it is an edge that others do not.
    fn runs(&self, site: &Site, builder: &mut Builder, out: &mut Block) -> Vec<(Range, bool)> {
        let (term, span) = (self.shape.terms[0].index, builder.span);
        let depth = (site.terms[1].clone() - site.terms[0].clone()) * self.inner_terms(builder);
        let first: Range = [site.terms[0].clone(), site.terms[0].clone() + 1];
        let first = first.map(|bound| builder.bind("term", bound, out));
        let ranges =
            [(self.operands.rows[0].index, &site.rows), (self.operands.column.index, &site.columns), (term, &first)];
        let of_sign = |sign| self.shape.term_constraints.iter().filter(move |own| own.factor(term) == sign);
        let lower = |start: Expr, for_any: bool| {
            of_sign(1).fold(start, |all, own: &Constraint| all.max((own.extreme(&ranges, for_any) * -1).to_long(span)))
        };
        let upper = |end: Expr, for_any: bool| {
            of_sign(-1).fold(end, |all, own: &Constraint| all.min(own.extreme(&ranges, for_any).to_long(span) + 1))
        };
        let start = builder.bind("start", lower(builder.long(0), true), out);
        let end = builder.bind("end", upper(depth, true), out);
        let mut inner = [start.clone(), end.clone()];
        if of_sign(1).next().is_some() {
            inner[0] = builder.bind("start", lower(start.clone(), false).min(end.clone()), out);
        }
        if of_sign(-1).next().is_some() {
            inner[1] = builder.bind("end", upper(end.clone(), false).max(inner[0].clone()), out);
        }
        let head = of_sign(1).next().map(|_| ([start, inner[0].clone()], true));
        let tail = of_sign(-1).next().map(|_| ([inner[1].clone(), end], true));
        head.into_iter().chain([(inner, false)]).chain(tail).collect()
    }

    /// Runs `steps` over `range`, with sums of their own for each part if there are sums of `Float`s.
    fn in_parts(
        &self,
        variables: &[Vec<DataId>],
        range: Range,
        builder: &mut Builder,
        steps: impl FnOnce(&[Vec<DataId>], Range, &mut Builder) -> Stmt,
    ) -> Stmt {
        let accumulators = &self.operands.accumulators;
        if !accumulators.iter().any(|own| own.is_float_sum) {
            return steps(variables, range, builder);
        }
        builder.each_piece("part", &range, builder.long(FLOAT_TERMS), |builder, _, part, out| {
            let (mut parts, mut totals) = (variables.to_vec(), Vec::new());
            for (variable, _) in
                parts.iter_mut().flat_map(|row| row.iter_mut().zip(accumulators)).filter(|(_, own)| own.is_float_sum)
            {
                let total = std::mem::replace(variable, builder.data.variable("part", float_zero(builder), out));
                totals.push(Stmt::assign(total, builder.load(total) + builder.load(*variable)));
            }
            out.push(steps(&parts, part, builder));
            out.append(&mut totals);
        })
    }

    /// The loop over the terms. At an edge each cell tests the constraints.
    fn steps(
        &self,
        site: &Site,
        variables: &[Vec<DataId>],
        range: Range,
        is_edge: bool,
        lane: &Expr,
        builder: &mut Builder,
    ) -> Stmt {
        let ((position, position_value), mut body, span) = (builder.index("term"), Vec::new(), builder.span);
        let mut step = self.operands.step.clone();
        visit::replace_stmts(&mut step, &mut |stmt, out| match stmt.kind {
            StmtKind::Combine(combine) => combine.append_assignments(builder.data, out),
            _ => out.push(stmt),
        });
        if let Some(inside) =
            self.shape.term_constraints.iter().map(|own| own.holds(span)).reduce(Expr::and).filter(|_| is_edge)
        {
            step = vec![when(inside, step)];
        }
        let operands = |side: usize, lane: Expr, builder: &mut Builder, body: &mut Block| {
            let load = |(operand, panel): (&crate::passes::contractions::Operand, &Place)| {
                let value = builder.load(panel.clone().at([position_value.clone(), lane.clone()]));
                (operand.variable, builder.bind("operand", value, body))
            };
            self.operands.sides[side].iter().zip(&site.panels[side]).map(load).collect::<Vec<_>>()
        };
        let of_column = operands(1, lane.clone(), builder, &mut body);
        for (row, variables) in (0..).zip(variables) {
            let indices = [
                (self.operands.rows[0].index, site.rows[0].clone() + row),
                (self.operands.column.index, site.columns[0].clone() + lane.clone()),
                (self.shape.terms[0].index, site.terms[0].clone() + position_value.clone()),
            ];
            let of_row = operands(0, builder.long(row), builder, &mut body);
            let values = of_row.into_iter().chain(of_column.clone()).chain(indices).collect();
            let places =
                self.operands.accumulators.iter().zip(variables).map(|(own, &to)| (own.variable, to.into())).collect();
            body.extend(Substitution { values, places, table: Some(builder.data) }.copy_of(&step));
        }
        builder.counted(position, range, body)
    }
}

fn float_zero(builder: &Builder) -> Expr {
    Expr::constant(Element::Float, value::neutral(BinaryOp::Add, Element::Float), builder.span)
}
