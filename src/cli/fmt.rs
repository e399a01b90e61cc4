//! `aptc fmt`

use super::Failure;

#[derive(clap::Args)]
pub struct Arguments {}

pub fn execute(_: Arguments) -> Result<i32, Failure> {
    Err(Failure::usage("this command is not built yet"))
}
