//! `aptc hvm`, which takes HVM2's commands and prints its formats, so that Bend can run on it.

use std::path::PathBuf;
use std::time::Instant;

use aptc_inet::{Io, Settings};

use super::{Failure, inet, show};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Reduce a net without IO, and refuse to clone a reference that holds a duplicator
    #[command(after_help = "Example: aptc hvm run sum.hvm")]
    Run { file: PathBuf },
    /// Reduce a net with IO, and expand such a reference
    #[command(after_help = "Example: aptc hvm run-c hello.hvm")]
    RunC {
        file: PathBuf,
        /// Taken as HVM2 takes it; IO is always on
        #[arg(long)]
        io: bool,
    },
    /// Report the first error in a net
    #[command(after_help = "Example: aptc hvm check sum.hvm")]
    Check { file: PathBuf },
}

pub fn execute(command: Command) -> Result<i32, Failure> {
    let (file, io, clones_references) = match command {
        Command::Check { file } => return inet::read(&file).map(|_| 0),
        Command::Run { file } => (file, Io::Off, false),
        Command::RunC { file, .. } => (file, Io::Eager, true),
    };
    let settings = Settings { io, clones_references, ..inet::Options::default().settings(None)? };
    let (book, start) = (inet::read(&file)?, Instant::now());
    aptc_inet::run(&book, &settings, None).map_or_else(inet::stopped, |outcome| {
        let (seconds, result, count) =
            (start.elapsed().as_secs_f64(), book.show(&outcome.result), outcome.interactions);
        let rate = count as f64 / seconds / 1e6;
        show(&format!("Result: {result}\n- ITRS: {count}\n- TIME: {seconds:.2}s\n- MIPS: {rate:.2}\n"))
    })
}
