//! NVIDIA's assembler.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::process;

/// The flags with which it only accepts or refuses, which is quicker.
pub const CHECKING: &str = "-arch sm_75 -O0";

/// Gives the assembler's report on the resources of each kernel.
pub fn assemble(ptxas: &Path, ptx: &str, flags: &str) -> Result<String, String> {
    // The assembler may fuse an operation on reals that does not state its rounding.
    let is_loose = |word: &str| ["add.f", "sub.f", "mul.f", "mad.f"].iter().any(|loose| word.starts_with(loose));
    let is_inexact = |word: &&str| is_loose(word) || word.contains(".approx") || word.contains(".ftz");
    if let Some(word) = ptx.split_whitespace().find(is_inexact) {
        return Err(format!("`{word}` does not round exactly"));
    }
    let scratch = tempfile::tempdir().unwrap();
    fs::write(scratch.path().join("kernels.ptx"), ptx).unwrap();
    let mut command = Command::new(ptxas);
    let outcome = process::run(command.current_dir(&scratch).args(flags.split(' ')).args(["-v", "kernels.ptx"]))?;
    if outcome.status == 0 { Ok(outcome.stderr) } else { Err(outcome.stderr) }
}
