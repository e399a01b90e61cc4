//! What the cells of a tile do before and after their loop. The sums pass through shared memory, one row of each thread
//! at a time, so that the accesses of the cells coalesce and their code is there only once.

use super::*;

impl Builder<'_, '_> {
    /// For each accumulator, a row of the tile for each row of threads.
    pub(super) fn declare_exchange(&mut self, product: &Product, out: &mut Block) -> Vec<Place> {
        let extents = vec![self.long(PRODUCT_THREADS), self.long(product.plan.split[1])];
        let elements =
            Vec::from_iter(product.operands.accumulators.iter().map(|own| self.unit.data[own.variable].element));
        elements.into_iter().map(|element| self.array("exchange", element, extents.clone(), None, out)).collect()
    }

    /// Lets each thread `transfer` its cells in its `row`th row, given their subscripts in the sums and in the exchange.
    fn each_sum_in(
        &mut self,
        product: &Product,
        row: &Expr,
        transfer: impl Fn(&Self, [Expr; 3], [Expr; 2]) -> Block,
    ) -> Stmt {
        self.each_thread(|b, thread, [down, across]| {
            // Only constant subscripts leave an array in registers.
            let case = |own: i64| {
                let cell = |column: i64| {
                    let position = product.position(1, across.clone(), b.long(column));
                    transfer(b, [thread.clone(), b.long(own), b.long(column)], [down.clone(), position])
                };
                let condition = Some(row.clone().binary(BinaryOp::Eq, b.long(own)));
                BranchCase { condition, body: (0..product.plan.unroll[1]).flat_map(cell).collect() }
            };
            vec![Stmt::new(StmtKind::Branch((0..product.plan.unroll[0]).map(case).collect()), b.span)]
        })
    }

    /// Runs what `body` makes of a cell's subscripts in the exchange: the first part for all, the second in the product.
    fn each_cell_in(
        &mut self,
        product: &Product,
        tile: &Tile,
        row: &Expr,
        body: impl FnOnce(&mut Self, &[Expr]) -> [Block; 2],
    ) -> Stmt {
        let cells = self.number_fixed(&[PRODUCT_THREADS, product.plan.split[1]]);
        self.among(Team::Thread, cells.count.clone(), |b, number| {
            let (mut out, mut inside, mut point, mut tests) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
            let cell = b.coordinates(&cells, number, &mut out);
            let [for_all, own] = body(b, &cell);
            for (side, position) in
                [product.position(0, cell[0].clone(), row.clone()), cell[1].clone()].into_iter().enumerate()
            {
                let number = b.bind("number", tile.corner[side].clone() + position, &mut out);
                tests.push(below(number.clone(), product.sides[side].count.clone()));
                point.extend(b.coordinates(&product.sides[side], number, &mut inside));
            }
            inside.extend(b.at_point(&own, (0..2).flat_map(|side| product.axes(side)).map(|axis| axis.index), point));
            [out, for_all, vec![only_if(b.all(tests), inside)]].concat()
        })
    }

    pub(super) fn start_cells(&mut self, product: &Product, tile: &Tile, exchange: &[Place]) -> Block {
        let accumulators = &product.operands.accumulators;
        let are_constant = accumulators.iter().all(|own| own.initial.is_some());
        let mut out = vec![self.each_thread(|b, thread, _| {
            let mut stores = Vec::new();
            for (own, Sums { running, totals }) in accumulators.iter().zip(&tile.sums) {
                let element = b.unit.data[own.variable].element;
                let initial = own.initial.clone().unwrap_or(Expr::constant(element, 0, b.span));
                let neutral = Expr::constant(element, value::neutral(BinaryOp::Add, Element::Float), b.span);
                for cell in product.cells_of(&thread) {
                    stores.push(Stmt::assign(running.clone().at(cell.clone()), initial.clone()));
                    stores.extend(totals.clone().map(|totals| Stmt::assign(totals.at(cell), neutral.clone())));
                }
            }
            stores
        })];
        let rows = self.long(product.plan.unroll[0]);
        out.extend(
            (!are_constant)
                .then(|| {
                    self.repeat("row", rows, |b, row| {
                        let compute = b.each_cell_in(product, tile, &row, |b, cell| {
                            let values = Vec::from_iter(accumulators.iter().map(|own| b.load(own.variable)));
                            let zeros = values.iter().map(|own| Expr::constant(own.ty, 0, b.span)).collect();
                            [
                                store_tuple(exchange, cell, zeros),
                                product.shape.body_with(store_tuple(exchange, cell, values), true),
                            ]
                        });
                        let running = Vec::from_iter(tile.sums.iter().map(|own| own.running.clone()));
                        vec![
                            compute,
                            b.each_sum_in(product, &row, |b, own, shared| {
                                store_tuple(&running, &own, b.load_tuple(exchange, &shared))
                            }),
                        ]
                    })
                })
                .into_iter()
                .flatten(),
        );
        out
    }

    pub(super) fn finish_cells(&mut self, product: &Product, tile: &Tile, exchange: &[Place]) -> Block {
        self.repeat("row", self.long(product.plan.unroll[0]), |b, row| {
            let hand_over = b.each_sum_in(product, &row, |b, own, shared| {
                let result = |Sums { running, totals }: &Sums| {
                    let parts = totals.iter().chain([running]).map(|part| b.load(part.clone().at(own.clone())));
                    parts.reduce(|total, rest| total + rest).expect("there is a running sum")
                };
                store_tuple(exchange, &shared, tile.sums.iter().map(result).collect())
            });
            let finish = b.each_cell_in(product, tile, &row, |b, cell| {
                let variables = Vec::from_iter(product.operands.accumulators.iter().map(|own| own.variable.into()));
                [Vec::new(), product.shape.body_with(store_tuple(&variables, &[], b.load_tuple(exchange, cell)), false)]
            });
            vec![hand_over, finish]
        })
    }
}

impl Product<'_> {
    /// The subscripts of a thread's sums, row by row.
    pub(super) fn cells_of(&self, thread: &Expr) -> Vec<[Expr; 3]> {
        let row =
            |row| (0..self.plan.unroll[1]).map(move |column| [thread.clone(), thread.like(row), thread.like(column)]);
        (0..self.plan.unroll[0]).flat_map(row).collect()
    }
}
