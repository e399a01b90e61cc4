//! Opens the VM that the command line names, shows its progress, and lets Ctrl-C stop it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use aptc_runtime::gpu::DeviceKind;
use aptc_sleptsov::cpu::{self, Engine};
use aptc_sleptsov::{Acceleration, BigInt, Fault, Net, Runner, Stop, gpu};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use signal_hook::consts::SIGINT;

use crate::backend::llvm;
use crate::cli::{Device, Failure};

/// A run shows no progress before it has taken this long.
pub const QUIET_START: Duration = Duration::from_millis(500);

/// Whether Ctrl-C has been pressed. The default does not listen, and leaves it to end the process.
#[derive(Default)]
pub struct Interruption(pub Arc<AtomicBool>);

impl Interruption {
    /// What a shell reports for a process that the signal has ended.
    pub const STATUS: i32 = 128 + SIGINT;

    /// A second Ctrl-C still ends the process.
    pub fn listen() -> Result<Self, Failure> {
        let Self(flag) = Self::default();
        signal_hook::flag::register_conditional_default(SIGINT, flag.clone()).map_err(Failure::surroundings)?;
        signal_hook::flag::register(SIGINT, flag.clone()).map(|_| Self(flag)).map_err(Failure::surroundings)
    }

    pub fn has_come(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

pub fn open_device(device: Device) -> Result<Box<dyn aptc_runtime::gpu::Device>, Failure> {
    gpu::open(if device == Device::Sim { DeviceKind::Sim } else { DeviceKind::Cuda }).map_err(Failure::surroundings)
}

/// On the CPU, unless there is a `device`.
pub fn open(net: &Net, device: Option<Device>) -> Result<Runner<'_>, Failure> {
    open_with(net, device, (Engine::Auto, Acceleration::Auto))
}

pub fn open_with(
    net: &Net,
    device: Option<Device>,
    (engine, acceleration): (Engine, Acceleration),
) -> Result<Runner<'_>, Failure> {
    Ok(match device {
        None => {
            Runner::new(net, Box::new(cpu::Machine::with(net, engine, Some(llvm::sleptsov::compile))), acceleration)
        }
        Some(device) => {
            let machine = gpu::Machine::new(net, open_device(device)?).map_err(Failure::surroundings)?;
            Runner::new(net, Box::new(machine), Acceleration::Never)
        }
    })
}

/// On standard error, if that is a terminal. It vanishes when dropped.
pub fn progress_line(template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear)
}

/// As [`Runner::run`], with the steps so far on a terminal. Gives `None` if it is interrupted.
pub fn advance(
    runner: &mut Runner,
    limit: Option<&BigInt>,
    interruption: &Interruption,
) -> Result<Option<Stop>, Fault> {
    const SLICE: Duration = Duration::from_millis(50);
    /// Keeps the wait short when a run turns from fast steps to slow ones.
    const MOST_STEPS: u64 = 1 << 23;
    let (start, mut steps, mut line) = (Instant::now(), 1 << 12, None);
    while !interruption.has_come() {
        let slice_start = Instant::now();
        if let Some(stop) = runner.advance(limit, steps)? {
            return Ok(Some(stop));
        }
        steps = if slice_start.elapsed() < SLICE { MOST_STEPS.min(steps * 2) } else { steps.div_ceil(2) };
        if start.elapsed() > QUIET_START {
            line.get_or_insert_with(|| progress_line("{elapsed}, steps: {wide_msg}"))
                .set_message(runner.steps().to_string());
        }
    }
    Ok(None)
}
