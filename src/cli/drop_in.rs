//! The commands that stand in for other Sleptsov tools.

use super::Failure;

#[derive(clap::Args)]
pub struct Vm {}

pub fn vm(_: Vm) -> Result<i32, Failure> {
    Err(Failure::usage("this command is not built yet"))
}

pub fn msn_to_mcc() -> Result<i32, Failure> {
    Err(Failure::usage("this command is not built yet"))
}
