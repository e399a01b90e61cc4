//! Keeps strings where the runtime's collector finds them.
//!
//! The runtime knows all arrays of strings on the heap. So no such array is on the stack, and a function during which
//! a string may be made keeps its `String` variables in an array of their own: a shadow stack frame.

use super::*;

/// For each function, whether a collection may happen before it returns.
pub fn may_collect(program: &Program, graph: &CallGraph) -> Vec<bool> {
    graph.reaches(program, |stmt| match &stmt.kind {
        StmtKind::Call(Call { callee: Callee::Service(_), result: Some(data), .. })
        | StmtKind::Read { target: Place { data, .. }, .. }
        | StmtKind::Declare { data, init: Init::File(_) } => program.data[*data].element == Element::String,
        _ => false,
    })
}

impl<'c> Emitter<'_, 'c, Cpu<'_, 'c>> {
    /// Comes after the parameters have been received.
    pub(super) fn make_shadow_frame(&mut self, function: &Function) {
        let (ir, data, mut variables) = (self.ir, &self.program.data, function.parameters.clone());
        visit::each_stmt(&function.body, &mut |stmt| variables.extend(stmt.declared()));
        variables.retain(|&own| data[own].element == Element::String && !data[own].is_array());
        if variables.is_empty() {
            return;
        }
        let extents = [ir.long(variables.len() as i64)];
        let wanted = Descriptor::dense(ir, Element::String, ir.pointer_ty().const_zero(), &extents, None);
        let arguments = [self.site(function.span), wanted.for_runtime(ir), ir.long(1), ir.long(0), ir.long(0)];
        let frame = wanted.moved_to(self.ask_runtime("aptc_allocate", ir.pointer_ty(), &arguments));
        let cells = (0..).map(|position| frame.offset(ir, ir.long(position)));
        self.frame.roots = variables.into_iter().zip(cells).collect();
        self.frame.shadow_frame = Some(frame);
        for &parameter in &function.parameters {
            if self.frame.roots.contains_key(&parameter) {
                let handle = self.capture(parameter)[0];
                self.declare_scalar(parameter, Value::Uniform(handle));
            }
        }
    }
}
