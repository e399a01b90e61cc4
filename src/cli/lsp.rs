//! `aptc lsp`

use super::Failure;

pub fn execute() -> Result<i32, Failure> {
    Err(Failure::usage("this command is not built yet"))
}
