//! The host's part in a program with kernels: it launches them, and keeps mirrored arrays coherent.
//! Before each use of such an array it tells the runtime (it *announces* the use), which transfers what is stale.

use aptc_runtime::gpu::Need;

use super::*;
use crate::analysis::transfers;
use crate::backend::llvm::gpu;

impl<'c> Emitter<'_, 'c, Cpu<'_, 'c>> {
    pub(super) fn use_on_host(&mut self, part: &Descriptor<'c>, need: Need, span: Span) {
        let site = self.site(span);
        self.runtime("aptc_use_on_host", &[site, part.for_runtime(self.ir), self.ir.long(need as i64)]);
    }

    /// A read that no statement around it has announced.
    pub(super) fn announce_load(&mut self, array: DataId, cell: Val<'c>, span: Span) {
        if self.platform.device_of(array) == Device::Mirrored && !self.platform.announced.contains(&array) {
            let array = self.array(array);
            self.use_on_host(&array.part(array.dimensions.len(), cell), Need::Read, span);
        }
    }

    /// Announces at once all that `stmt` uses, and emits it. Gives `false` if there is nothing to announce, or if it
    /// is better left to the parts of the statement.
    pub(super) fn announce_around(&mut self, stmt: &Stmt) -> bool {
        use StmtKind::{Branch, Declare, Inlined, Return};
        let is_delivery = matches!(stmt.kind, StmtKind::Print { .. }) && std::mem::take(&mut self.platform.delivers);
        let Cpu { offload, announced, .. } = &self.platform;
        if offload.mirrored.is_empty()
            || is_delivery
            || matches!(stmt.kind, Branch(_) | Inlined(_) | Declare { .. } | Return(_))
            || offload.may_move_arrays(stmt)
        {
            return false;
        }
        let mut regions = transfers(stmt, &self.program.data);
        regions.retain(|array, _| offload.mirrored.contains(array) && !announced.contains(array));
        if regions.is_empty() {
            return false;
        }
        for (place, need) in regions.values() {
            let part = self.view(place);
            self.use_on_host(&part, *need, stmt.span);
        }
        self.platform.announced.extend(regions.keys());
        self.stmt(stmt);
        self.platform.announced.retain(|array| !regions.contains_key(array));
        true
    }

    pub(super) fn launch(&mut self, stmt: &Stmt) {
        let (ir, (nest, grid)) = (self.ir, stmt.as_launch().expect("the caller has checked"));
        let (regions, blocks) = (transfers(stmt, &self.program.data), self.scalar(&nest.axes[0].end));
        let (on_host, done) = (ir.block("on_host"), ir.block("launched"));
        let is_set = |word| ir.compare(Int::NE, word, ir.long(0));
        ir.proceed_if(ir.compare(Int::SGT, blocks, ir.long(0)), done);
        if grid.kind == Launch::FollowsData {
            let answers = regions.values().fold(ir.long(0), |answers, (place, need)| {
                let region = [self.view(place).for_runtime(ir), ir.long(*need as i64)];
                ir.op(Op::Or, answers, self.ask_runtime("aptc_is_on_device", ir.long_ty(), &region))
            });
            ir.proceed_if(is_set(answers), on_host);
        }
        let (site, mut words) = (self.site(stmt.span), Vec::new());
        for data in gpu::parameters(nest) {
            let mut passed = self.capture(data);
            passed[0] = match regions.get(&data) {
                Some((place, need)) => {
                    let arguments = [site, self.view(place).for_runtime(ir), ir.long(*need as i64)];
                    self.ask_runtime("aptc_use_on_device", ir.long_ty(), &arguments)
                }
                None if self.program.data[data].is_array() => ir.long(0),
                None => ir.to_bits(passed[0], self.program.data[data].element),
            };
            words.extend(passed);
        }
        words
            .extend(self.lifting.constants(nest).iter().map(|constant| ir.to_bits(self.scalar(constant), constant.ty)));
        let number = ir.long(self.platform.kernel_numbers[&nest.axes[0].index] as i64);
        self.runtime("aptc_launch", &[site, number, blocks, ir.long(words.len() as i64), ir.words(&words)]);
        let may_give_up = self.platform.offload.recurses(stmt);
        if may_give_up {
            ir.branch(is_set(self.ask_runtime("aptc_gave_up", ir.long_ty(), &[site])), on_host, done);
        } else {
            ir.jump(done);
        }
        ir.enter(on_host);
        if may_give_up || grid.kind == Launch::FollowsData {
            self.stmt(&Stmt::nest(Nest { schedule: Schedule::default(), ..nest.clone() }, stmt.span));
        }
        ir.fall_into(done);
    }
}
