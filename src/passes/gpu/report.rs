//! Tells `aptc explain` of each launch, and of each place where arrays may have to move to the host.

use aptc_runtime::gpu::Need;

use crate::analysis::{Offload, transfers};
use crate::apt::*;
use crate::passes::Context;

pub fn run(program: &mut Program, _: &Context) {
    let (offload, mut remarks) = (Offload::new(program), Vec::new());
    let mut on_host: Vec<_> = program.roots().collect();
    let mut next = 0;
    while let Some(&function) = on_host.get(next) {
        Reporter { program, offload: &offload, remarks: &mut remarks, on_host: &mut on_host }
            .block(&program[function].body);
        next += 1;
    }
    program.remarks.append(&mut remarks);
}

struct Reporter<'a> {
    program: &'a Program,
    offload: &'a Offload,
    remarks: &'a mut Vec<Remark>,
    /// The functions that the host is known to call.
    on_host: &'a mut Vec<FunctionId>,
}

impl Reporter<'_> {
    /// `` `a`, `b` ``: the mirrored arrays of `stmt` that have one of these needs.
    fn names(&self, stmt: &Stmt, needs: &[Need]) -> Option<String> {
        let is_listed = |(array, (_, need)): &(DataId, (Place, Need))| {
            self.offload.mirrored.contains(array) && needs.contains(need)
        };
        let arrays = transfers(stmt, &self.program.data).into_iter().filter(is_listed);
        let names: Vec<_> = arrays.map(|(array, _)| format!("`{}`", self.program.data[array].name)).collect();
        (!names.is_empty()).then(|| names.join(", "))
    }

    fn block(&mut self, block: &Block) {
        for stmt in block {
            let needed = || self.names(stmt, &[Need::Read, Need::Update]);
            if let Some((nest, grid)) = stmt.as_launch() {
                let blocks = nest.axes[0].end.as_integer().map_or(String::new(), |blocks| format!("{blocks} x "));
                let launch = if grid.kind == Launch::Cooperative { "cooperative launch of up to" } else { "launch of" };
                let mut text = format!("{launch} {blocks}{} threads", grid.threads);
                text.extend(nest.axes[0].end.as_const().is_none().then_some(" a block"));
                text.extend((grid.kind == Launch::FollowsData).then_some(", if its arrays are on the device"));
                text.extend(needed().map(|names| format!("; sends what the device lacks of {names}")));
                text.extend(
                    self.names(stmt, &[Need::Update, Need::Replace]).map(|names| format!("; leaves {names} there")),
                );
                let spans =
                    nest.origins.iter().map(|origin| origin.span).chain(nest.origins.is_empty().then_some(stmt.span));
                self.remarks.extend(spans.map(|span| Remark { span, text: text.clone() }));
                continue;
            }
            if !self.offload.may_move_arrays(stmt) && stmt.blocks().is_empty() {
                let text = needed().map(|names| format!("fetches what the host lacks of {names}"));
                self.remarks.extend(text.map(|text| Remark { span: stmt.span, text }));
            }
            let callee = stmt.callee().filter(|callee| !self.on_host.contains(callee));
            self.on_host.extend(callee);
            stmt.blocks().into_iter().for_each(|inner| self.block(inner));
        }
    }
}
