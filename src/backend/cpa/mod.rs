//! Programs for cellular processor arrays.

use crate::passes::Pass;

/// The passes that this back end relies on.
pub fn passes() -> Vec<Pass> {
    Vec::new()
}
