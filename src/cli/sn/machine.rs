//! Opens the VM that the command line names, and shows its progress.

use std::io::{self, IsTerminal as _};
use std::time::{Duration, Instant};

use aptc_runtime::gpu::DeviceKind;
use aptc_sleptsov::cpu::{self, Engine};
use aptc_sleptsov::{Fault, Net, Stop, Vm, gpu};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::backend::llvm;
use crate::cli::{Device, Failure};

/// A run shows no progress before it has taken this long.
pub const QUIET_START: Duration = Duration::from_millis(500);

pub fn open_device(device: Device) -> Result<Box<dyn aptc_runtime::gpu::Device>, Failure> {
    gpu::open(if device == Device::Sim { DeviceKind::Sim } else { DeviceKind::Cuda }).map_err(Failure::surroundings)
}

/// On the CPU, unless there is a `device`.
pub fn open(net: &Net, device: Option<Device>) -> Result<Box<dyn Vm + '_>, Failure> {
    open_with(net, device, Engine::Auto)
}

pub fn open_with(net: &Net, device: Option<Device>, engine: Engine) -> Result<Box<dyn Vm + '_>, Failure> {
    Ok(match device {
        None => Box::new(cpu::Machine::with(net, engine, Some(llvm::sleptsov::compile))),
        Some(device) => Box::new(gpu::Machine::new(net, open_device(device)?).map_err(Failure::surroundings)?),
    })
}

/// On standard error, if that is a terminal. It vanishes when dropped.
pub fn progress_line(template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear)
}

/// As [`Vm::run`], with the steps so far on a terminal.
pub fn advance(vm: &mut dyn Vm, limit: u64) -> Result<Stop, Fault> {
    const SLICE: Duration = Duration::from_millis(50);
    if !io::stderr().is_terminal() {
        return vm.run(limit);
    }
    let (start, mut steps, mut line) = (Instant::now(), 1 << 12, None);
    loop {
        let (slice_start, goal) = (Instant::now(), limit.min(vm.steps().saturating_add(steps)));
        let stop = vm.run(goal)?;
        if stop == Stop::Halted || goal == limit {
            return Ok(stop);
        }
        steps = if slice_start.elapsed() < SLICE { steps * 2 } else { steps.div_ceil(2) };
        if start.elapsed() > QUIET_START {
            line.get_or_insert_with(|| progress_line("{human_pos} steps in {elapsed}")).set_position(vm.steps());
        }
    }
}
