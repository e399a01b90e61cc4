//! `aptc inet`

use super::Failure;

#[derive(clap::Subcommand)]
pub enum Command {
    Run,
}

pub fn execute(_: Command) -> Result<i32, Failure> {
    Err(Failure::usage("this command is not built yet"))
}
