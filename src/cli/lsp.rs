//! `aptc lsp`

use super::Failure;

pub fn execute() -> Result<i32, Failure> {
    crate::lsp::serve().map_err(|error| Failure::surroundings(format!("cannot start the server: {error}")))
}
