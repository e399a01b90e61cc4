//! `aptc bench` and `aptc tune`, which run a program or an export many times.

mod agreement;
pub mod bench;
mod inputs;
mod search;
mod statistics;
pub mod tune;
mod workload;

use std::time::Duration;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.ok_or("expected a number of seconds, as in 2.5")
}
