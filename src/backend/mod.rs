//! Back ends. They see the APT, and never the AST or one another.

pub mod cpa;
pub mod inet;
pub mod llvm;
pub mod sleptsov;

use crate::diagnostic::{Code, Diagnostic};
use crate::source::Span;

/// The error for a construct that `target` has no form for.
pub fn cannot_express(target: &str, what: &str, span: Span) -> Diagnostic {
    Diagnostic::error(Code::NotOnTarget, span, format!("the target `{target}` cannot express {what}"))
        .hint("`--target cpu` can")
}
