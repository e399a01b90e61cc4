//! Users do not see the library's source, so its faults and remarks get the place of their call.

use super::*;
use crate::apt::visit::Rewriter;

/// Replaces the spans of the library by the last one of the user's that was met, or that was given.
pub struct Blame {
    pub span: Span,
    pub follows: bool,
}

impl Blame {
    pub fn mend(&mut self, span: &mut Span) {
        if span.is_in_library() {
            *span = self.span;
        } else if self.follows {
            self.span = *span;
        }
    }

    pub fn value(&mut self, value: &mut Value) {
        match value {
            Value::Scalar(scalar) => self.expr(scalar),
            Value::Complex(parts) => parts.iter_mut().for_each(|part| self.expr(part)),
            Value::Array { place, .. } => self.place(place, visit::Access::Read),
            Value::View(view) => {
                view.rewrite(self);
                view.dimensions.iter_mut().for_each(|dimension| self.expr(&mut dimension.extent));
            }
            Value::Tuple(members) => members.iter_mut().for_each(|member| self.value(member)),
            Value::Function(_) | Value::Void => {}
        }
    }
}

impl Rewriter for Blame {
    fn stmt(&mut self, stmt: &mut Stmt) {
        self.mend(&mut stmt.span);
        if let StmtKind::Nest(nest) = &mut stmt.kind {
            nest.origins.iter_mut().for_each(|origin| self.mend(&mut origin.span));
        }
        self.walk_stmt(stmt);
    }

    fn expr(&mut self, expr: &mut Expr) {
        self.mend(&mut expr.span);
        self.walk_expr(expr);
    }
}

impl Checker<'_> {
    /// Mends what has come from the library by a way other than a call's statements and value.
    pub fn blame_callers_of_library(&mut self) {
        let (Some(span), Program { functions, data, .. }) = (self.last_library_call, &mut self.program) else { return };
        let mut blame = Blame { span, follows: true };
        functions
            .iter_mut()
            .map(|function| &mut function.body)
            .chain(&mut self.prologue)
            .for_each(|body| blame.block(body));
        (0..data.count()).for_each(|number| blame.mend(&mut data[DataId(number as u32)].span));
    }
}
