//! `aptc emit-mcc` and `--target mcc`

use super::{Build, Failure, Run};

#[derive(clap::Args)]
pub struct Emit {}

#[derive(clap::Args, Default, PartialEq)]
#[group(id = "mcc_run")]
pub struct RunOptions {}

#[derive(clap::Args, Default, PartialEq)]
#[group(id = "mcc_build")]
pub struct BuildOptions {}

pub fn emit(_: Emit) -> Result<i32, Failure> {
    Err(Failure::usage("this command is not built yet"))
}

pub fn run(_: Run) -> Result<i32, Failure> {
    Err(Failure::usage("this command is not built yet"))
}

pub fn build(_: Build) -> Result<i32, Failure> {
    Err(Failure::usage("this command is not built yet"))
}
