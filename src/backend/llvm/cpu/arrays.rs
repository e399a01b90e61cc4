//! Where arrays live, and copies of them.

use aptc_runtime::abi;
use aptc_runtime::gpu::Need;

use super::*;
use crate::backend::llvm::ir::known_integer;

/// What a function may keep on the stack, and an outlined nest, whose frames do not pile up.
pub const FUNCTION_STACK: i64 = 1 << 16;
pub const KERNEL_STACK: i64 = 1 << 21;
/// Copies up to this size are LLVM's to expand.
const INLINE_COPY: i64 = 1 << 12;

/// The most stack that arrays take on one thread, unless the program is recursive.
pub fn frame_bytes(program: &Program) -> usize {
    let open_calls = program.functions.len().min(crate::limits::DEPENDENCY_DEPTH);
    open_calls * FUNCTION_STACK as usize + KERNEL_STACK as usize
}

/// The arrays whose storage outlives their scope.
pub fn escaping(program: &Program) -> HashSet<DataId> {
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
    /// Whether the runtime reaches an array by an address of its own, which LLVM must not assume to be impossible.
    pub(super) fn is_watched_by_runtime(&self, data: DataId) -> bool {
        let holds_strings = self.program.data[data].element == Element::String && self.program.data[data].is_array();
        holds_strings || self.platform.device_of(data) == Device::Mirrored
    }

    pub(super) fn declare_array(&mut self, data: DataId, init: &Init, span: Span) {
        let (ir, declared) = (self.ir, &self.program.data[data]);
        let layout = self.program.layouts.get(&data);
        let may_use_stack = self.flags.check_bounds
            && layout.is_none()
            && !self.is_watched_by_runtime(data)
            && !self.platform.escaping.contains(&data)
            && !matches!(init, Init::File(_));
        if let Some(bytes) = declared.bytes().filter(|&bytes| may_use_stack && bytes <= self.platform.stack_bytes / 4) {
            self.platform.stack_bytes -= bytes;
            return self.declare_on_stack(data, init);
        }
        let (site, nowhere) = (self.site(span), ir.pointer_ty().const_zero());
        let layout = ir.long(layout.map_or(0, |own| own.to_word() as i64));
        let (extents, fill) = match init {
            Init::File(file) => {
                let file = self.data_file(file);
                let wanted = self.describe(data, nowhere, &vec![ir.long(0); declared.shape.len()]).for_runtime(ir);
                let origin = self.new_storage(data, "aptc_open", &[site, file, wanted, layout]);
                return self.adopt(data, origin, |dimension| ir.word(wanted, abi::Descriptor::extent_word(dimension)));
            }
            Init::Array { extents, fill } => {
                let extents = extents.iter().map(|extent| self.scalar(extent)).collect();
                (extents, fill.as_ref().map(|fill| ir.to_bits(self.scalar(fill), fill.ty)))
            }
            _ => (self.extents_from(data, |_| unreachable!("a list has a known shape")), None),
        };
        let wanted = self.describe(data, nowhere, &extents);
        let arguments =
            [site, wanted.for_runtime(ir), ir.long(fill.is_some().into()), fill.unwrap_or(ir.long(0)), layout];
        let array = wanted.moved_to(self.new_storage(data, "aptc_allocate", &arguments));
        self.bind_descriptor(data, array.clone());
        self.frame.owned.push(data);
        if array.device == Device::Mirrored && matches!(init, Init::Cells(_)) {
            self.use_on_host(&array, Need::Replace, span);
        }
        match (self.constant_table(declared.element, init), init) {
            (Some(table), _) => {
                let local = Descriptor { device: Device::Local, ..array };
                self.copy(&local, &local.moved_to(table), span);
            }
            (None, Init::Cells(values)) => self.store_cells(data, values),
            _ => {}
        }
    }

    /// Calls a function of the runtime that gives the origin of the new array `data`.
    fn new_storage(&self, data: DataId, name: &str, arguments: &[Val<'c>]) -> Val<'c> {
        let ir = self.ir;
        let call = ir.call(self.runtime_function(name, Some(ir.pointer_ty()), arguments), arguments);
        if !self.is_watched_by_runtime(data) {
            call.add_attribute(AttributeLoc::Return, ir.attribute("noalias", 0));
        }
        call.try_as_basic_value().unwrap_basic()
    }

    /// Takes over an array from a call, which has stored each extent at the address that `extent_at` gives.
    pub(super) fn adopt(&mut self, data: DataId, origin: Val<'c>, extent_at: impl Fn(usize) -> Val<'c>) {
        let extents = self.extents_from(data, |dimension| self.ir.load(self.ir.long_ty(), extent_at(dimension)));
        self.bind_array(data, origin, extents);
        self.frame.owned.push(data);
    }

    pub(super) fn copy(&mut self, to: &Descriptor<'c>, from: &Descriptor<'c>, span: Span) {
        let (ir, bytes) = (self.ir, to.common_bytes(self.ir, from));
        if to.device == Device::Local && known_integer(bytes).is_some_and(|bytes| bytes <= INLINE_COPY) {
            ir.move_bytes(to.origin, from.origin, bytes);
        } else {
            let site = self.site(span);
            self.runtime("aptc_copy", &[site, to.for_runtime(ir), from.for_runtime(ir)]);
        }
    }
}
