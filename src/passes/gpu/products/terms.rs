//! The loop over the terms of a tile, with double buffering: a thread asks for its part of the next terms, works on
//! those in one buffer while they are on their way, and then puts them into the other.

use super::*;
use crate::analysis::{Stride, Strides, cell_accesses};
use crate::passes::contractions::Operand;

/// A `Float` sum adds up this many terms at a time, so that none goes through too many roundings.
pub const FLOAT_TERMS: i64 = 128;

/// One round of the loop, for one thread.
struct Round<'a> {
    product: &'a Product<'a>,
    tile: &'a Tile,
    /// For each side and operand: the buffer, the term, and the row or column.
    buffers: &'a [Vec<Place>; 2],
    /// Among the rows and the columns of threads.
    place: [Expr; 2],
    buffer: Expr,
    /// The number of the first term in that buffer.
    first: Expr,
    /// For each accumulator, a variable for each of the thread's cells.
    variables: Vec<Vec<DataId>>,
}

impl Builder<'_, '_> {
    pub(super) fn add_terms(&mut self, product: &Product, tile: &Tile, out: &mut Block) {
        let (split, depth) = (&product.plan.split, product.plan.split[2]);
        let buffers = [0, 1].map(|side| {
            let declare = |Operand { value, .. }: &Operand| {
                // The spare cells put the terms of a row into different banks, and keep runs aligned.
                let extents = [2, depth, split[side] + 16 / value.ty.size() as i64].map(|extent| self.long(extent));
                self.array("operands", value.ty, extents.to_vec(), None, out)
            };
            Vec::from_iter(product.operands.sides[side].iter().map(declare))
        });
        let ([start, end], [all_from, all_to]) =
            (self.terms_of(product, tile, true, out), self.terms_of(product, tile, false, out));
        let holds = |own| Constraint(product.extreme(own, tile, true)).holds(self.span);
        let is_needed = self.all(product.shape.cell_constraints.iter().map(holds));
        let rounds = is_needed.select((end.clone() - start.clone()).pieces(depth) + 1, self.long(0));
        // The first round only fetches.
        out.extend(self.repeat("round", rounds, |b, number| {
            let mut body = Vec::new();
            let next = b.bind("next", start.clone() + number.clone() * depth, &mut body);
            let first = next.clone() - depth;
            let count =
                below(b.long(0), number.clone()).select((end.clone() - first.clone()).at_most(depth), b.long(0));
            let count = b.bind("count", count, &mut body);
            let is_for_all = match product.shape.term_constraints.is_empty() {
                true => b.all([]),
                false => b.all([up_to(all_from, first.clone()), up_to(first.clone() + count.clone(), all_to)]),
            };
            let [current, other] = [1, 0].map(|lag| (number.clone() + lag).binary(BinaryOp::And, b.long(1)));
            body.push(b.each_thread(|b, thread, place| {
                let (mut work, mut stores) = (Vec::new(), Vec::new());
                for (side, buffers) in buffers.iter().enumerate() {
                    for (cell, values) in b.fetch(product, tile, side, &thread, [&next, &end], &mut work) {
                        stores.extend(store_tuple(buffers, &[&[other.clone()][..], &cell].concat(), values));
                    }
                }
                let cells = product.cells_of(&thread);
                let mut load = |sums: &Sums| {
                    Vec::from_iter(
                        cells
                            .iter()
                            .map(|cell| b.variable("sum", b.load(sums.running.clone().at(cell.clone())), &mut work)),
                    )
                };
                let variables = tile.sums.iter().map(&mut load).collect();
                let round = Round { product, tile, buffers: &buffers, place, buffer: current, first, variables };
                b.take_terms(&round, count, is_for_all, &mut work);
                let is_due = number.binary(BinaryOp::Rem, b.long(FLOAT_TERMS / depth)).binary(BinaryOp::Eq, b.long(0));
                work.push(only_if(is_due, b.move_into_totals(&round, &cells)));
                for (sums, variables) in tile.sums.iter().zip(&round.variables) {
                    work.extend(
                        cells
                            .iter()
                            .zip(variables)
                            .map(|(cell, &own)| Stmt::assign(sums.running.clone().at(cell.clone()), b.load(own))),
                    );
                }
                [work, stores].concat()
            }));
            body
        }));
    }

    /// The numbers of the terms that any cell of the tile takes, or that all do.
    fn terms_of(&mut self, product: &Product, tile: &Tile, for_any: bool, out: &mut Block) -> Range {
        let (mut start, mut end) = (self.long(0), product.terms.count.clone());
        for own in &product.shape.term_constraints {
            let extreme = product.extreme(own, tile, for_any);
            match own.factor(product.shape.terms[0].index) {
                1 => start = start.max((extreme * -1).to_long(self.span)),
                _ => end = end.min(extreme.to_long(self.span) + 1),
            }
        }
        [self.bind("start", start, out), self.bind("end", end, out)]
    }

    /// Loads a thread's part of the terms from `next` on. Gives the places in a buffer, and the operands for each.
    fn fetch(
        &mut self,
        product: &Product,
        tile: &Tile,
        side: usize,
        thread: &Expr,
        [next, end]: [&Expr; 2],
        out: &mut Block,
    ) -> Vec<([Expr; 2], Vec<Expr>)> {
        let (operands, size, depth) = (&product.operands.sides[side], product.plan.split[side], product.plan.split[2]);
        let sample: Block = operands.iter().map(|own| Stmt::declare(own.variable, own.value.clone())).collect();
        let is_near = |axes: &[Axis]| {
            let strides = Strides::along(axes[axes.len() - 1].index, &[], self.unit.data);
            cell_accesses(&sample).iter().filter(|(place, _)| strides.of(place) == Stride::Near).count()
        };
        // Neighbouring threads go along the axis on which the cells are neighbours.
        let is_along_terms = is_near(&product.shape.terms) > is_near(product.axes(side));
        let (inner, mut fetched) = (if is_along_terms { depth } else { size }, Vec::new());
        let layout = self.number_fixed(&[THREADS / inner, inner]);
        let own = self.coordinates(&layout, thread.clone(), out);
        for turn in 0..size * depth / THREADS {
            let outer = own[0].clone() + turn * (THREADS / inner);
            let [term, position] = if is_along_terms { [own[1].clone(), outer] } else { [outer, own[1].clone()] };
            let numbers = [next.clone() + term.clone(), tile.corner[side].clone() + position.clone()];
            let is_inside = self.all([
                below(numbers[0].clone(), end.clone()),
                below(numbers[1].clone(), product.sides[side].count.clone()),
            ]);
            let point = [
                self.coordinates(&product.terms, numbers[0].clone(), out),
                self.coordinates(&product.sides[side], numbers[1].clone(), out),
            ];
            let indices = product.shape.terms.iter().chain(product.axes(side)).map(|axis| axis.index);
            let mut substitution =
                Substitution { values: indices.zip(point.concat()).collect(), ..Substitution::default() };
            let load = |Operand { value, .. }: &Operand| {
                let mut value = value.clone();
                substitution.expr(&mut value);
                self.value_or_zero(Some(is_inside.clone()), value, out)
            };
            fetched.push(([term, position], operands.iter().map(load).collect()));
        }
        fetched
    }

    /// Several terms at a time, and then one by one with a test for each cell.
    fn take_terms(&mut self, round: &Round, count: Expr, is_for_all: Expr, out: &mut Block) {
        let unroll = round.product.plan.unroll[2];
        let groups = self.bind("groups", is_for_all.select(count.clone() / unroll, self.long(0)), out);
        out.extend(self.repeat("group", groups.clone(), |b, group| {
            (0..unroll).flat_map(|term| b.step(round, group.clone() * unroll + term, false)).collect()
        }));
        out.extend(
            self.repeat("term", count - groups.clone() * unroll, |b, term| b.step(round, groups * unroll + term, true)),
        );
    }

    fn step(&mut self, round: &Round, term: Expr, is_edge: bool) -> Block {
        let (Round { product, tile, .. }, mut out, span) = (round, Vec::new(), self.span);
        let mut step = product.operands.step.clone();
        visit::replace_stmts(&mut step, &mut |stmt, out| match stmt.kind {
            StmtKind::Combine(combine) => combine.append_assignments(self.unit.data, out),
            _ => out.push(stmt),
        });
        if is_edge && !product.shape.term_constraints.is_empty() {
            step = vec![only_if(self.all(product.shape.term_constraints.iter().map(|own| own.holds(span))), step)];
        }
        let [rows, columns] = [0, 1].map(|side| {
            let values = |cell: i64| {
                let (axis, position) =
                    (&product.axes(side)[0], product.position(side, round.place[side].clone(), self.long(cell)));
                let mut values = vec![(axis.index, axis.start.clone() + tile.corner[side].clone() + position.clone())];
                for (operand, buffer) in product.operands.sides[side].iter().zip(&round.buffers[side]) {
                    let value = self.load(buffer.clone().at([round.buffer.clone(), term.clone(), position.clone()]));
                    values.push((operand.variable, self.bind("operand", value, &mut out)));
                }
                values
            };
            Vec::from_iter((0..product.plan.unroll[side]).map(values))
        });
        let axis = &product.shape.terms[0];
        let of_term = (axis.index, axis.start.clone() + round.first.clone() + term);
        for (cell, (row, column)) in
            rows.iter().flat_map(|row| columns.iter().map(move |column| (row, column))).enumerate()
        {
            let values = row.iter().chain(column).chain([&of_term]).cloned().collect();
            let sums = product.operands.accumulators.iter().zip(&round.variables);
            let places = sums.map(|(own, variables)| (own.variable, variables[cell].into())).collect();
            out.extend(Substitution { values, places, table: Some(self.unit.data) }.copy_of(&step));
        }
        out
    }

    /// What the addition rounds away stays in the running sum, as in Kahan's method. That needs no `Double`.
    fn move_into_totals(&mut self, round: &Round, cells: &[[Expr; 3]]) -> Block {
        let (mut out, infinity) =
            (Vec::new(), Expr::constant(Element::Double, f64::INFINITY.to_bits(), self.span).cast(Element::Float));
        for (totals, variables) in round
            .tile
            .sums
            .iter()
            .zip(&round.variables)
            .filter_map(|(own, variables)| Some((own.totals.as_ref()?, variables)))
        {
            for (cell, &running) in cells.iter().zip(variables) {
                let total = totals.clone().at(cell.clone());
                let sum = self.bind("total", self.load(total.clone()) + self.load(running), &mut out);
                let lost = self.load(running) - (sum.clone() - self.load(total.clone()));
                let is_finite = below(sum.clone().unary(UnaryOp::Abs), infinity.clone());
                out.extend([Stmt::assign(running, is_finite.select(lost, sum.like(0))), Stmt::assign(total, sum)]);
            }
        }
        out
    }
}
