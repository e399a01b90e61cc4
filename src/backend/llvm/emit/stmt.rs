//! Blocks, and the statements that do not branch.

use super::memory::Address;
use super::*;
use crate::apt::visit::Uses;
use crate::backend::llvm::ir::Op;

impl<'c, P: Platform<'c>> Emitter<'_, 'c, P> {
    pub fn block(&mut self, block: &[Stmt]) {
        let (depth, mask) = (self.frame.owned.len(), self.mask());
        let (mut last_uses, mut skipped) = (None, None);
        for (position, stmt) in block.iter().enumerate() {
            self.stmt(stmt);
            // An array goes after its last use, so that the next one can have its storage.
            if self.frame.owned.len() > depth {
                let last_uses = last_uses.get_or_insert_with(|| self::last_uses(block));
                let is_live = |array: &DataId| last_uses.get(array).is_some_and(|&last| last > position);
                let (live, done): (Vec<_>, Vec<_>) = self.frame.owned.drain(depth..).partition(is_live);
                self.frame.owned.extend(live);
                done.into_iter().for_each(|array| P::release(self, self.array(array)));
            }
            if self.frame.lanes.is_some() && position + 1 < block.len() && stmt.jumps_out() {
                let end = *skipped.get_or_insert_with(|| self.ir.block(""));
                self.mask_off_exited_lanes(end);
            }
        }
        skipped.inspect(|&end| self.ir.fall_into(end));
        self.set_mask(mask);
    }

    pub fn stmt(&mut self, stmt: &Stmt) {
        if let StmtKind::Call(Call { callee: Callee::Service(Service::Poll), .. }) = stmt.kind {
            return P::poll(self);
        }
        if self.frame.lanes.is_none() && P::statement(self, stmt) {
            return;
        }
        match &stmt.kind {
            StmtKind::Declare { data, init: Init::Scalar(value) } => {
                let value = self.expr(value);
                self.declare_scalar(*data, value);
            }
            StmtKind::Declare { data, init } => self.declare_on_stack(*data, init),
            // The checks of the place come before those of the value.
            StmtKind::Assign { place, value } if place.subscripts.iter().any(Expr::can_fault) && value.can_fault() => {
                let (address, value) = (self.address(place), self.expr(value));
                self.store_to_array(place.data, address, value);
            }
            StmtKind::Assign { place, value } => {
                let value = self.expr(value);
                self.store(place, value);
            }
            StmtKind::Combine(combine) => self.combine(combine),
            StmtKind::Swap(first, second) => self.swap(*first, *second),
            StmtKind::Branch(cases) => self.branch(cases),
            StmtKind::ForLoop { init, condition, update, body } => {
                self.scope_of(init, |emitter| emitter.repeat(condition, body, update));
            }
            StmtKind::WhileLoop { condition, body } => self.repeat(condition, body, &[]),
            StmtKind::Break | StmtKind::Continue | StmtKind::Return(_) => self.jump(&stmt.kind),
            StmtKind::Inlined(body) => self.inlined(body),
            StmtKind::Nest(_) if self.loop_in_turn(stmt) => {}
            StmtKind::Nest(nest) => {
                let bounds: Vec<_> =
                    nest.axes.iter().map(|axis| [self.expr(&axis.start), self.expr(&axis.end)]).collect();
                self.nest(nest, &bounds);
            }
            _ => unreachable!("passes have removed it, or it is the platform's to emit"),
        }
    }

    /// Emits `declarations`, then `rest` in their scope.
    pub fn scope_of<T>(&mut self, declarations: &Block, rest: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.frame.owned.len();
        declarations.iter().for_each(|stmt| self.stmt(stmt));
        let result = rest(self);
        self.frame.owned.split_off(depth).into_iter().for_each(|array| P::release(self, self.array(array)));
        result
    }

    pub fn declare_scalar(&mut self, data: DataId, value: Value<'c>) {
        match self.frame.roots.get(&data) {
            Some(&slot) if self.frame.lanes.is_none() => {
                self.ir.store(slot, value.first());
                self.frame.variables.insert(data, Variable::Slot { slot, ty: self.ir.ty(Element::String), mask: None });
            }
            _ if self.frame.assigned.contains(&data) => self.declare_slot(data, value),
            _ => self.bind(data, value),
        }
    }

    pub fn declare_slot(&mut self, data: DataId, value: Value<'c>) {
        let value = if self.frame.lanes.is_some() { self.spread(value) } else { value.first() };
        let variable = Variable::Slot { slot: self.ir.slot(value), ty: value.get_type(), mask: self.mask() };
        self.frame.variables.insert(data, variable);
    }

    /// An array of known shape.
    pub fn declare_on_stack(&mut self, data: DataId, init: &Init) {
        let (ir, declared) = (self.ir, &self.program.data[data]);
        let (element, extents) = (declared.element, self.extents_from(data, |_| unreachable!("the shape is known")));
        if let Some(table) = self.constant_table(element, init).filter(|_| !self.frame.assigned.contains(&data)) {
            return self.bind_array(data, table, extents);
        }
        let count = declared.bytes().expect("the shape is known") / element.size() as i64;
        let lanes = self.frame.lanes.as_ref().map(|_| self.lane_count());
        let cells = ir.reserve(ir.cell_ty(element), (count as u32 * lanes.unwrap_or(1)).max(2), 64);
        self.bind_descriptor(data, Descriptor::dense(ir, element, cells, &extents, lanes));
        match init {
            Init::Cells(values) => self.store_cells(data, values),
            Init::Array { fill: Some(fill), .. } => {
                let fill = self.expr(fill);
                self.count([ir.long(0), ir.long(count)], |emitter, position| emitter.store_cell(data, position, fill));
            }
            _ => {}
        }
    }

    /// A read-only global with the cells of a list of constants.
    pub fn constant_table(&self, element: Element, init: &Init) -> Option<Val<'c>> {
        let Init::Cells(cells) = init else { return None };
        let bits = cells.iter().map(Expr::as_const).collect::<Option<Vec<_>>>()?;
        let bytes = bits.into_iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(element.size()));
        Some(self.ir.bytes(&bytes.collect::<Vec<_>>(), 8))
    }

    pub fn store_cells(&mut self, array: DataId, values: &[Expr]) {
        for (position, value) in values.iter().enumerate() {
            let value = self.expr(value);
            self.store_cell(array, self.ir.long(position as i64), value);
        }
    }

    fn store_cell(&self, array: DataId, position: Val<'c>, value: Value<'c>) {
        let array = self.array(array);
        let innermost = array.dimensions.last().expect("an array has a dimension");
        let cell = array.offset(self.ir, self.ir.op(Op::Mul, position, innermost.stride));
        self.store_at(Address::Strided(cell, array.per_lane.into()), array.element, value);
    }

    fn combine(&mut self, combine: &Combine) {
        if self.is_scanned(combine.places[0].data) {
            return self.scan_step(combine);
        }
        let Some((place, op, value)) = combine.as_operation() else {
            let later: Vec<_> = combine.values.iter().map(|value| self.expr(value)).collect();
            let earlier: Vec<_> = combine.places.iter().map(|place| self.load(place)).collect();
            let merged = combine.combiner.apply(&earlier, &later, |step| match step {
                Step::Binary(op, ty, left, right) => {
                    self.lanewise([left, right], |[a, b]| self.ir.binary(op, ty, a, b))
                }
                Step::Select(_, test, yes, no) => {
                    self.lanewise([test, yes, no], |[test, a, b]| self.ir.select(test, a, b))
                }
            });
            return combine.places.iter().zip(merged).for_each(|(place, value)| self.store(place, value));
        };
        if place.subscripts.is_empty() {
            let old = self.load(place);
            let new = self.apply(op, old, value);
            return self.store(place, new);
        }
        let address = self.address(place);
        let may_clash = matches!(address, Address::Strided(_, 0) | Address::Spaced(..) | Address::Scattered(..));
        if self.frame.lanes.is_none() || !may_clash || self.array(place.data).per_lane {
            let new = self.apply(op, self.load_at(address, value.ty), value);
            return self.store_at(address, value.ty, new);
        }
        self.combine_in_turn(place.data, op, value, address);
    }

    /// Merges two tuples of scalars or of vectors.
    pub fn merge(&self, combiner: &Combiner, earlier: &[Val<'c>], later: &[Val<'c>]) -> Vec<Val<'c>> {
        combiner.apply(earlier, later, |step| match step {
            Step::Binary(op, ty, left, right) => self.ir.binary(op, ty, left, right),
            Step::Select(_, condition, yes, no) => self.ir.select(condition, yes, no),
        })
    }

    pub fn neutral(&self, combiner: &Combiner) -> Vec<Val<'c>> {
        combiner.accumulators.iter().map(|own| self.ir.constant(self.ir.ty(own.element), own.neutral)).collect()
    }
}

/// The position of the last statement that names each data element.
fn last_uses(block: &[Stmt]) -> HashMap<DataId, usize> {
    let uses = |(position, stmt)| Uses::of_stmt(stmt).all.into_iter().map(move |data| (data, position));
    block.iter().enumerate().flat_map(uses).collect()
}
