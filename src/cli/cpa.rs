//! `aptc cpa` and `--target cpa`

use super::{Build, Failure};

#[derive(clap::Args)]
pub struct Arguments {}

#[derive(clap::Args, Default, PartialEq)]
#[group(id = "cpa_build")]
pub struct BuildOptions {}

pub fn execute(_: Arguments) -> Result<i32, Failure> {
    Err(Failure::usage("this command is not built yet"))
}

pub fn build(_: Build) -> Result<i32, Failure> {
    Err(Failure::usage("this command is not built yet"))
}
