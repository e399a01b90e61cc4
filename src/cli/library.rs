//! `aptc build --lib`

use super::{Build, Failure};

pub fn build(_: Build) -> Result<i32, Failure> {
    Err(Failure::usage("this command is not built yet"))
}
