//! Storage for the arrays of a team: shared memory, or registers for one of which each thread uses only its own row.

use inkwell::AddressSpace;
use inkwell::values::{BasicValue, GlobalValue};

use super::*;
use crate::apt::visit::{EachPlace, Touches, Visitor};

const SHARED_SPACE: u16 = 3;

/// The shared memory of a cooperative kernel, whose launches all start at its beginning.
#[derive(Clone, Copy)]
pub struct Pool<'c> {
    /// It is replaced once the size is known.
    stand_in: GlobalValue<'c>,
    used_bytes: u32,
    most_bytes: u32,
}

/// The arrays that a block declares with a row for each thread, and uses only as `array[thread]`.
pub fn private_arrays(grid: &Nest, threads: u32, data: &DataTable) -> HashSet<DataId> {
    let (mut declared, mut own_rows) = (Vec::new(), HashMap::<DataId, usize>::new());
    each_stmt(&grid.body, &mut |stmt| match &stmt.kind {
        StmtKind::Declare { data: array, init: Init::Array { .. } } => declared.push(*array),
        StmtKind::Nest(nest) if nest.schedule.threads == Threads::Among(Team::Thread) => {
            let Axis { index, start, end } = &nest.axes[0];
            if (start.as_integer(), end.as_integer()) == (Some(0), Some(threads.into())) {
                let mut count = EachPlace(|place: &Place, _| {
                    let is_own = place.subscripts.first().and_then(Expr::as_variable) == Some(*index);
                    *own_rows.entry(place.data).or_default() += usize::from(is_own);
                });
                count.block(&nest.body);
            }
        }
        _ => {}
    });
    let touches = Touches::of(&grid.body);
    let is_private = |array: &DataId| own_rows.get(array) == Some(&touches.count(*array));
    declared.into_iter().filter(|&array| data[array].bytes().is_some()).filter(is_private).collect()
}

impl<'c> Emitter<'_, 'c, Gpu<'_, 'c>> {
    fn shared_variable(&self, bytes: u32) -> GlobalValue<'c> {
        let ty = self.ir.context.i8_type().array_type(bytes);
        let global = self.ir.module.add_global(ty, Some(AddressSpace::from(SHARED_SPACE)), "shared");
        global.set_linkage(Linkage::Internal);
        global.set_initializer(&ty.get_undef());
        global.set_alignment(ARRAY_ALIGNMENT as u32);
        global
    }

    pub(super) fn shared_memory(&mut self, element: Element, cells: u32) -> Val<'c> {
        // LLVM may widen a load to the whole aligned vector around it.
        let (ir, bytes) = (self.ir, (cells.max(1) * element.size() as u32).next_multiple_of(ARRAY_ALIGNMENT as u32));
        let (variable, start) = match &mut self.platform.pool {
            Some(pool) => {
                pool.used_bytes += bytes;
                pool.most_bytes = pool.most_bytes.max(pool.used_bytes);
                (pool.stand_in, pool.used_bytes - bytes)
            }
            None => (self.shared_variable(bytes), 0),
        };
        let generic = ir.cast(Op::AddrSpaceCast, variable.as_basic_value_enum(), ir.pointer_ty());
        ir.offset(ir.cell_ty(Element::UInt8), generic, ir.long(start.into()))
    }

    pub(super) fn with_pooled_shared_memory(&mut self, emit: impl FnOnce(&mut Self)) {
        self.platform.pool = Some(Pool { stand_in: self.shared_variable(0), used_bytes: 0, most_bytes: 0 });
        emit(self);
        let Pool { stand_in, most_bytes, .. } = self.platform.pool.take().expect("it was just set");
        stand_in.as_pointer_value().replace_all_uses_with(self.shared_variable(most_bytes).as_pointer_value());
        // SAFETY: nothing uses the global any longer, and the pool had the only handle to it.
        unsafe { stand_in.delete() };
    }

    /// The caller has a barrier between the old and the new use.
    pub(super) fn reuse_shared_memory(&mut self) {
        self.platform.pool.iter_mut().for_each(|pool| pool.used_bytes = 0);
    }

    /// A thread has room for one row, at which every first subscript arrives.
    pub(super) fn declare_private(&mut self, data: DataId) {
        let (ir, Data { element, shape, .. }) = (self.ir, &self.program.data[data]);
        let cells = shape[1..].iter().flatten().product::<i64>().max(1) as u32;
        let row = ir.reserve(ir.cell_ty(*element), cells, ARRAY_ALIGNMENT as u32);
        let mut array = self.describe(data, row, &[]);
        array.dimensions[0].stride = ir.long(0);
        self.bind_descriptor(data, array);
    }
}
