//! Where arrays live, and copies of them.

use aptc_runtime::gpu::Need;

use super::*;

/// What a function may keep on the stack, and an outlined nest, whose frames do not pile up.
pub const FUNCTION_STACK: i64 = 1 << 16;
pub const KERNEL_STACK: i64 = 1 << 21;
/// Copies up to this size are LLVM's to expand.
const INLINE_COPY: i64 = 1 << 12;

pub fn travelling(program: &Program) -> HashSet<DataId> {
    let mut arrays = HashSet::new();
    for function in &program.functions {
        visit::each_stmt(&function.body, &mut |stmt| match &stmt.kind {
            StmtKind::Return(Some(Argument::Array(array))) => arrays.extend([array.data]),
            StmtKind::Swap(first, second) => arrays.extend([*first, *second]),
            StmtKind::Sweep(sweep) => arrays.extend(sweep.swaps.as_flattened()),
            _ => {}
        });
    }
    arrays
}

impl<'c> Emitter<'_, 'c, Cpu<'_, 'c>> {
    pub(super) fn declare_array(&mut self, data: DataId, init: &Init, span: Span) {
        let (ir, declared) = (self.ir, &self.program.data[data]);
        let is_mirrored = self.is_mirrored(data);
        let may_stay = self.flags.check_bounds
            && !is_mirrored
            && !self.platform.travelling.contains(&data)
            && !matches!(init, Init::File(_));
        if let Some(bytes) = declared.bytes().filter(|&bytes| may_stay && bytes <= self.platform.stack_bytes / 4) {
            self.platform.stack_bytes -= bytes;
            return self.declare_on_stack(data, init);
        }
        let (site, element, rank) =
            (self.site(span), ir.long(declared.element as i64), ir.long(declared.shape.len() as i64));
        let (extents, fill) = match init {
            Init::File(file) => {
                let file = self.data_file(file);
                self.adopt(data, |emitter, extents| {
                    emitter.ask_runtime("aptc_open", ir.pointer_ty(), &[site, file, element, rank, extents])
                });
                if is_mirrored {
                    let (cells, bytes) = self.byte_range(&data.into());
                    self.runtime("aptc_gpu_adopt", &[cells, bytes, element]);
                }
                return;
            }
            Init::Array { extents, fill } => {
                let extents = extents.iter().map(|extent| self.scalar(extent)).collect();
                (extents, fill.as_ref().map(|fill| ir.to_bits(self.scalar(fill), fill.ty)))
            }
            _ => (self.extents_from(data, |_| unreachable!("a list has a known shape")), None),
        };
        let arguments =
            [site, element, rank, ir.words(&extents), ir.long(fill.is_some().into()), fill.unwrap_or(ir.long(0))];
        let cells = self.ask_runtime(
            if is_mirrored { "aptc_gpu_allocate" } else { "aptc_allocate" },
            ir.pointer_ty(),
            &arguments,
        );
        self.bind_array(data, cells, extents);
        self.frame.owned.push(data);
        if is_mirrored && matches!(init, Init::Cells(_)) {
            self.use_on_host(&data.into(), Need::Replace, span);
        }
        match (self.constant_table(declared.element, init), init) {
            (Some(table), _) => {
                self.copy_bytes(cells, table, ir.long(declared.bytes().expect("a list has a known shape")))
            }
            (None, Init::Cells(values)) => self.store_cells(data, values),
            _ => {}
        }
    }

    /// Takes over the array that `make` gives. It is passed the place for the extents.
    pub(super) fn adopt(&mut self, data: DataId, make: impl FnOnce(&Self, Val<'c>) -> Val<'c>) {
        let ir = self.ir;
        let extents = ir.reserve(ir.long_ty(), self.program.data[data].shape.len() as u32, 8);
        let cells = make(self, extents);
        self.bind_array(
            data,
            cells,
            self.extents_from(data, |dimension| ir.load(ir.long_ty(), ir.word(extents, dimension))),
        );
        self.frame.owned.push(data);
    }

    pub(super) fn copy(&mut self, target: &Place, source: &Place, span: Span) {
        let [to, from, bytes] = self.copied_range(target, source);
        if self.is_mirrored(target.data) {
            let site = self.site(span);
            self.runtime("aptc_gpu_copy", &[site, to, from, bytes]);
        } else {
            self.copy_bytes(to, from, bytes);
        }
    }

    fn copy_bytes(&self, to: Val<'c>, from: Val<'c>, bytes: Val<'c>) {
        if bytes.into_int_value().get_sign_extended_constant().is_some_and(|bytes| bytes <= INLINE_COPY) {
            self.ir.move_bytes(to, from, bytes);
        } else {
            self.runtime("aptc_copy", &[to, from, bytes]);
        }
    }
}
