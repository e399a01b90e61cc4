//! `aptc run --target mcc`

use std::io::{self, Write as _};

use aptc_runtime::fault::Fault;
use aptc_sleptsov::Stop;
use aptc_sleptsov::interface::{Halt, Shortage};

use super::Prepared;
use crate::backend::sleptsov::{Capacity, Compiled, Purpose};
use crate::cli::{Device, Failure, Run, show, sn};

/// A net that is short of room is compiled larger and started again. It repeats itself, so no output is shown twice.
pub fn run(run: Run) -> Result<i32, Failure> {
    let prepared = Prepared::new(&run.compile, &run.roots(), Purpose::Run)?;
    let Run { device, mcc: options, arguments, .. } = run;
    let mut capacity = Capacity { arguments: arguments.len().max(1) as u32, ..options.capacity() };
    let (mut compiled, mut shown) = (prepared.compile(&capacity)?, 0);
    loop {
        let (fault, shortage) = match attempt(compiled, device, &arguments, &mut shown)? {
            Ok(status) => return Ok(status),
            Err(stopped) => stopped,
        };
        let larger = shortage.into_iter().flat_map(|shortage| options.larger(&capacity, shortage));
        let Some(next) = larger.into_iter().find_map(|larger| Some((prepared.try_compile(&larger).ok()?, larger)))
        else {
            let _ = writeln!(io::stderr(), "{fault}");
            return Ok(fault.exit_status());
        };
        (compiled, capacity) = next;
    }
}

/// Gives the exit status or the fault. `shown` counts the bytes of output, of which earlier attempts have shown some.
fn attempt(
    compiled: Compiled,
    device: Option<Device>,
    arguments: &[String],
    shown: &mut usize,
) -> Result<Result<i32, (Fault, Option<Shortage>)>, Failure> {
    let (mut net, interface) = compiled.into_net();
    interface.assign_arguments(arguments).into_iter().for_each(|(place, tokens)| net.marking[place as usize] = tokens);
    let (mut runner, mut console) = (sn::open(&net, device)?, interface.console().with_arguments(arguments));
    let mut printed = 0;
    loop {
        let stop = sn::advance(&mut runner, None, &sn::Interruption::default()).map_err(Failure::surroundings)?;
        let (marking, mut lines) = (runner.marking().clipped, Vec::new());
        let halt = console.on_halt(marking, &mut lines);
        show(&String::from_utf8_lossy(&lines[(*shown - printed).min(lines.len())..]))?;
        printed += lines.len();
        *shown = printed.max(*shown);
        match halt {
            _ if stop == Some(Stop::Endless) => {
                return Err(Failure::surroundings(
                    "the program never ends: its net is in a loop that is proven to go on for ever",
                ));
            }
            Halt::Resume(places) => places.into_iter().for_each(|(place, tokens)| runner.set(place, tokens)),
            Halt::Exit(status) => return Ok(Ok(status)),
            Halt::Fault(fault) => return Ok(Err((fault, interface.shortage(marking)))),
        }
    }
}
