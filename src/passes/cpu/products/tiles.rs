//! The loops around the micro-kernel. A task takes a tile of the result through all terms, a block of them at a time.

use std::collections::BTreeMap;

use super::Product;
use super::kernel::Site;
use crate::apt::visit::Substitution;
use crate::apt::*;
use crate::passes::builder::{Builder, Range, ceiling, range_of, when, width};
use crate::passes::contractions::Constraint;
use crate::passes::contractions::NARROWEST;

/// With fewer terms in all, packing does not pay.
const FEWEST_TERMS: i64 = 1 << 11;
/// A task has at least this many terms.
const TERMS_PER_TASK: i64 = 1 << 17;
/// A panel holds all terms for one value of their first axis, so there may be only so many.
const MOST_INNER_TERMS: i64 = 1 << 12;
/// Sizes are capped at this where only their order of magnitude matters, so that products cannot overflow.
const LARGE: i64 = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Sharing {
    /// A nest further out has the threads.
    None,
    /// The tiles suit the number of threads, which changes no result.
    AmongThreads,
    /// Each rank also gets equally many rows of tiles.
    AmongRanks,
    /// The cells are added up, so the tiles must depend only on the sizes.
    Fixed,
}

/// The sizes of a task's blocks.
struct Sizes {
    rows: Expr,
    columns: Expr,
    /// Along the first axis of the terms.
    terms: Expr,
}

fn capped_product<'a>(axes: impl IntoIterator<Item = &'a Axis>, builder: &Builder) -> Expr {
    axes.into_iter().fold(builder.long(1), |all, axis| (all * axis.width().at_least(0).at_most(LARGE)).at_most(LARGE))
}

impl Product {
    /// Gives the blocked nest where the sizes suit it and packing cannot fail, and else `plain`. `None` if never.
    pub(super) fn blocked(
        &self,
        origins: Vec<Origin>,
        sharing: Sharing,
        plain: Block,
        builder: &mut Builder,
    ) -> Option<Stmt> {
        let counts = [&self.operands.rows[..], std::slice::from_ref(&self.operands.column), &self.shape.terms];
        let [rows, columns, terms] = counts.map(|axes| capped_product(axes, builder));
        let at_least = |count: &Expr, least| count.clone().binary(BinaryOp::Ge, count.like(least));
        let mut conditions = [&rows, &columns, &terms].map(|count| at_least(count, NARROWEST)).to_vec();
        conditions.push(at_least(&(rows * columns * terms.clone()), FEWEST_TERMS));
        conditions.push(at_least(&capped_product(&self.operands.batches, builder), 1));
        conditions
            .push(capped_product(&self.shape.terms[1..], builder).binary(BinaryOp::Le, builder.long(MOST_INNER_TERMS)));
        conditions.extend(self.shape.conditions.iter().cloned());
        conditions.retain(|own| own.as_const() != Some(1));
        if conditions.iter().any(|own| own.as_const() == Some(0)) {
            return None;
        }
        let suits = conditions.into_iter().reduce(Expr::and).unwrap_or(Expr::boolean(true, builder.span));
        let mut out = Vec::new();
        let is_blocked = builder.data.variable("is_blocked", suits.clone(), &mut out);
        let tests = self.tests(is_blocked, builder);
        let condition = if tests.is_empty() { suits } else { builder.load(is_blocked) };
        out.extend((!tests.is_empty()).then(|| when(builder.load(is_blocked), tests)));

        let mut blocked = Vec::new();
        let sizes = self.sizes(sharing, &terms, builder, &mut blocked);
        let mut body = Vec::new();
        let (down, rows) = builder.pieces("rows", &self.all_rows(builder), sizes.rows.clone(), &mut body);
        let (across, columns) =
            builder.pieces("columns", &range_of(&self.operands.column), sizes.columns.clone(), &mut body);
        self.task(&rows, &columns, &sizes, builder, &mut body);
        let axes = [self.operands.batches.clone(), vec![down, across]].concat();
        let tasks = builder.tasks(axes, body, origins, self.blocking.plan(), sharing != Sharing::None);
        blocked.push(builder.renewed(tasks));
        out.push(Stmt::branch(condition, blocked, plain));
        Some(when(Expr::boolean(true, builder.span), out))
    }

    /// Clears `passes` if an operand fails a check anywhere. Each check is tried along only the axes that it reads.
    fn tests(&self, passes: DataId, builder: &mut Builder) -> Block {
        fn collect(expr: &Expr, tests: &mut Vec<Expr>) {
            match expr.kind {
                _ if !expr.can_fault() => {}
                ExprKind::Check(..) | ExprKind::Select(_) => tests.push(expr.passes_checks()),
                _ => expr.operands().iter().for_each(|operand| collect(operand, tests)),
            }
        }
        let (mut tests, mut groups) = (Vec::new(), BTreeMap::<Vec<usize>, Vec<Expr>>::new());
        self.operands.tested.iter().for_each(|value| collect(value, &mut tests));
        let axes = [&self.shape.cells[..], &self.shape.terms].concat();
        for test in tests {
            let used = (0..axes.len()).filter(|&axis| test.reads(&|own| own == axes[axis].index));
            let group = groups.entry(used.collect()).or_default();
            group.extend((!group.contains(&test)).then_some(test));
        }
        let nest = |(used, tests): (Vec<usize>, Vec<Expr>)| {
            let all = tests.into_iter().reduce(Expr::and).expect("a group has a test");
            if used.is_empty() {
                return Stmt::assign(passes, builder.load(passes).and(all));
            }
            let body = vec![Stmt::combine(Combine::operation(passes, BinaryOp::And, all))];
            let axes = used.into_iter().map(|axis| axes[axis].clone()).collect();
            builder.renewed(Stmt::nest(Nest::new(axes, body, Order::Independent, Vec::new()), builder.span))
        };
        groups.into_iter().map(nest).collect()
    }

    /// Halves the longer side of the tiles until every thread has its share of them.
    fn sizes(&self, sharing: Sharing, terms: &Expr, builder: &mut Builder, out: &mut Block) -> Sizes {
        let threads = match sharing {
            Sharing::None => builder.long(1),
            Sharing::Fixed => builder.long(8),
            Sharing::AmongThreads | Sharing::AmongRanks => builder.ask("threads", Service::Threads, None, out),
        };
        let widths = [self.all_rows(builder), range_of(&self.operands.column)]
            .map(|own| builder.bind("width", width(&own), out));
        let [down, across] = [(0, self.blocking.tile_rows), (1, self.blocking.tile_columns)]
            .map(|(side, most)| builder.data.variable("tiles", widths[side].clone().pieces(most), out));
        if sharing == Sharing::AmongRanks {
            let ranks = builder.ask("ranks", Service::Ranks, None, out);
            out.push(Stmt::assign(down, ceiling(builder.load(down), ranks.clone()) * ranks));
        }
        let [rows, columns] = [(0, down), (1, across)].map(|(side, tiles)| widths[side].clone() / builder.load(tiles));
        let tasks = capped_product(&self.operands.batches, builder)
            * (builder.load(down) * builder.load(across)).at_most(LARGE);
        let below = |left: Expr, right: Expr| left.binary(BinaryOp::Lt, right);
        // Tiles of a triangle differ in their work.
        let is_uneven = match self.is_triangular() {
            true => below(builder.long(1), threads.clone()),
            false => below(builder.long(0), tasks.clone().binary(BinaryOp::Rem, threads.clone().at_least(1))),
        };
        let can_halve = below(builder.long(2 * TERMS_PER_TASK), rows.clone() * columns.clone() * terms.clone())
            .and(below(builder.long(2 * self.blocking.lanes), rows.clone().max(columns.clone())));
        let value = below(tasks, threads * 8).and(is_uneven).and(can_halve);
        let [more_rows, more_columns] = [down, across].map(|tiles| vec![Stmt::assign(tiles, builder.load(tiles) * 2)]);
        let body = vec![Stmt::branch(below(rows, columns), more_columns, more_rows)];
        out.push(Stmt::new(
            StmtKind::WhileLoop { condition: Condition { calls: Vec::new(), value }, body },
            builder.span,
        ));

        let [rows, columns] =
            [(0, down, self.blocking.height), (1, across, self.blocking.lanes)].map(|(side, tiles, step)| {
                builder.bind("size", ceiling(widths[side].clone(), builder.load(tiles)).pieces(step) * step, out)
            });
        let all = self.shape.terms[0].width();
        let blocks = ceiling(all.clone(), (builder.long(self.blocking.depth) / self.inner_terms(builder)).at_least(1));
        Sizes { rows, columns, terms: builder.bind("size", ceiling(all, blocks), out) }
    }

    /// Whether any cell in these rows and columns may need its sums.
    fn is_needed(&self, rows: &Range, columns: &Range, builder: &Builder) -> Expr {
        let [row, column] = [self.operands.rows[0].index, self.operands.column.index];
        let lower = Constraint(Linear::atom(&builder.load(row)) - Linear::atom(&builder.load(column)));
        let constraints = self.shape.cell_constraints.iter().chain(self.is_symmetric.then_some(&lower));
        let holds =
            |own: &Constraint| Constraint(own.extreme(&[(row, rows), (column, columns)], true)).holds(builder.span);
        constraints.map(holds).reduce(Expr::and).unwrap_or(Expr::boolean(true, builder.span))
    }

    fn task(&self, rows: &Range, columns: &Range, sizes: &Sizes, builder: &mut Builder, out: &mut Block) {
        let (height, lanes) = (self.blocking.height, self.blocking.lanes);
        let (all_terms, depth) = (range_of(&self.shape.terms[0]), sizes.terms.clone() * self.inner_terms(builder));
        let block_rows = sizes.rows.clone().at_most(self.blocking.block_rows);
        let panels =
            [self.panels(0, &block_rows, &depth, builder, out), self.panels(1, &sizes.columns, &depth, builder, out)];
        // If one block holds all terms, each block of rows is finished before the next begins.
        let is_deep = sizes.terms.clone().binary(BinaryOp::Lt, width(&all_terms));
        let blocks = is_deep.clone().select(sizes.rows.clone().pieces(self.blocking.block_rows), builder.long(1));
        let extents = vec![blocks, sizes.columns.clone() / lanes, block_rows, builder.long(lanes)];
        let sums = self.operands.accumulators.iter().map(|own| {
            let element = if own.is_float_sum { Element::Double } else { builder.data[own.variable].element };
            builder.array("sums", element, extents.clone(), out)
        });
        let sums: Vec<_> = sums.collect();
        let within = |arrays: &[Place], position: &Expr| {
            Vec::from_iter(arrays.iter().map(|own| own.clone().at([position.clone()])))
        };

        let steps = builder.each_piece("terms", &all_terms, sizes.terms.clone(), |builder, number, terms, out| {
            let is_first = number.binary(BinaryOp::Eq, builder.long(0));
            let is_last = terms[1].clone().binary(BinaryOp::Eq, all_terms[1].clone());
            out.push(when(self.is_needed(rows, columns, builder), self.pack(1, &panels[1], columns, &terms, builder)));
            let blocks = builder.each_piece(
                "block",
                rows,
                builder.long(self.blocking.block_rows),
                |builder, number, rows, out| {
                    let sums = within(&sums, &is_deep.select(number, builder.long(0)));
                    let mut work = vec![when(is_first.clone(), self.start(&rows, columns, &sums, builder))];
                    work.extend(self.pack(0, &panels[0], &rows, &terms, builder));
                    let kernels =
                        builder.each_piece("panel", columns, builder.long(lanes), |builder, panel, columns, out| {
                            let groups = builder.each_piece(
                                "group",
                                &rows,
                                builder.long(height),
                                |builder, group, rows, out| {
                                    let panels = [within(&panels[0], &group), within(&panels[1], &panel)];
                                    let (is_needed, sums) =
                                        (self.is_needed(&rows, &columns, builder), within(&sums, &panel));
                                    let site = Site {
                                        rows,
                                        columns,
                                        terms,
                                        is_first,
                                        panels,
                                        sums,
                                        first_row: group * height,
                                    };
                                    out.push(when(is_needed, self.kernel(&site, builder)));
                                },
                            );
                            out.push(groups);
                        });
                    work.push(kernels);
                    out.push(when(self.is_needed(&rows, columns, builder), work));
                    out.push(when(is_last, self.finish(&rows, columns, &sums, builder)));
                },
            );
            out.push(blocks);
        });
        out.push(steps);
    }

    /// Runs the statements that `cell` makes from the places of the sums, row by row.
    fn each_cell(
        &self,
        rows: &Range,
        columns: &Range,
        sums: &[Place],
        builder: &mut Builder,
        cell: impl FnOnce(Vec<Place>, &mut Builder) -> Block,
    ) -> Stmt {
        let ((row, mut body), column) = (self.row_number(builder), self.operands.column.index);
        let panels =
            builder.each_piece("panel", columns, builder.long(self.blocking.lanes), |builder, panel, lanes, out| {
                let position = [panel, builder.load(row) - rows[0].clone(), builder.load(column) - lanes[0].clone()];
                let body = cell(sums.iter().map(|own| own.clone().at(position.clone())).collect(), builder);
                out.push(self.in_lanes(column, lanes, body, builder));
            });
        body.push(panels);
        builder.renewed(builder.counted(row, rows.clone(), body))
    }

    /// Stores what the accumulators start as, where that is no constant.
    fn start(&self, rows: &Range, columns: &Range, sums: &[Place], builder: &mut Builder) -> Block {
        let accumulators = &self.operands.accumulators;
        if accumulators.iter().all(|own| own.initial.is_some()) {
            return Vec::new();
        }
        let clear = |sums: &Place| {
            let zero = Expr::constant(builder.data[sums.data].element, 0, builder.span);
            let store = |_: &DataTable, cell| Stmt::assign(sums.clone().at(cell), zero);
            Stmt::nest(builder.data.each_cell(sums, Order::Independent, builder.span, store), builder.span)
        };
        let mut out: Block = sums.iter().map(clear).collect();
        out.push(self.each_cell(rows, columns, sums, builder, |cells, builder| {
            let store = |(cell, own): (Place, &crate::passes::contractions::Accumulator)| {
                let element = builder.data[cell.data].element;
                Stmt::assign(cell, builder.load(own.variable).cast(element))
            };
            self.shape.body_with(cells.into_iter().zip(accumulators).map(store).collect(), true)
        }));
        out
    }

    /// Runs the cells of a block with their finished sums.
    fn finish(&self, rows: &Range, columns: &Range, sums: &[Place], builder: &mut Builder) -> Block {
        let finished = |cells: Vec<Place>, builder: &Builder| {
            let load = |(cell, own): (Place, &crate::passes::contractions::Accumulator)| {
                Stmt::assign(own.variable, builder.load(cell).cast(builder.data[own.variable].element))
            };
            cells.into_iter().zip(&self.operands.accumulators).map(load).collect::<Block>()
        };
        let (row, column) = (self.operands.rows[0].index, self.operands.column.index);
        let [row_value, column_value] = [row, column].map(|index| builder.load(index));
        let own = self.each_cell(rows, columns, sums, builder, |cells, builder| {
            let body = self.shape.body_with(finished(cells, builder), false);
            match self.is_symmetric {
                true => vec![when(column_value.clone().binary(BinaryOp::Le, row_value.clone()), body)],
                false => body,
            }
        });
        if !self.is_symmetric {
            return vec![own];
        }
        // Here a row of the result is a column of the sums.
        let mirrored =
            builder.each_piece("panel", columns, builder.long(self.blocking.lanes), |builder, panel, lanes, out| {
                let position = [panel, column_value - rows[0].clone(), row_value.clone() - lanes[0].clone()];
                let cells = sums.iter().map(|own| own.clone().at(position.clone())).collect();
                let body = self.shape.body_with(finished(cells, builder), false);
                let cells = builder.counted(column, [rows[0].clone().max(row_value + 1), rows[1].clone()], body);
                out.push(builder.counted(row, lanes, vec![cells]));
            });
        [vec![own], Substitution::renewing(builder.data).copy_of(&[mirrored])].concat()
    }
}
