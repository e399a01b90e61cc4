//! `--target inet`

use super::{Build, Failure, Run};

#[derive(clap::Args, Default, PartialEq)]
#[group(id = "inet_run")]
pub struct RunOptions {}

pub fn run(_: Run) -> Result<i32, Failure> {
    Err(Failure::usage("this command is not built yet"))
}

pub fn build(_: Build) -> Result<i32, Failure> {
    Err(Failure::usage("this command is not built yet"))
}
