//! The device, and the simulator's options, as the environment chooses them. docs/gpu.md lists the variables.

use std::str::FromStr;

use aptc_gpu::{Cuda, Device, DeviceKind, Ordinal, Statistics};
use aptc_simulator::{SimOptions, Simulator};

use crate::fault::Stop;

fn number<T: FromStr>(name: &str) -> Result<Option<T>, Stop> {
    let parse = |text: String| text.parse().map_err(|_| Stop::fault(format!("{name} must be a number, not {text:?}")));
    std::env::var(name).ok().map(parse).transpose()
}

pub fn device_kind() -> Result<DeviceKind, Stop> {
    match std::env::var("APTC_DEVICE").as_deref() {
        Err(_) | Ok("cuda") => Ok(DeviceKind::Cuda),
        Ok("sim") => Ok(DeviceKind::Sim),
        Ok(other) => Err(Stop::fault(format!("APTC_DEVICE must be cuda or sim, not {other:?}"))),
    }
}

pub fn uses_device_clock() -> bool {
    std::env::var_os("APTC_CLOCK").is_some_and(|clock| clock == "device")
}

/// The GPU that is `chosen`, or else `APTC_GPU`, or else the one that falls to a rank at this `place` on its host.
pub fn ordinal(chosen: Option<usize>, place: usize) -> Result<Ordinal, Stop> {
    let chosen = chosen.map_or_else(|| number("APTC_GPU"), |own| Ok(Some(own)))?;
    Ok(chosen.map_or(Ordinal::After(place), Ordinal::Exactly))
}

pub fn open_device(kind: DeviceKind, ordinal: Ordinal) -> Result<Box<dyn Device>, Stop> {
    if kind == DeviceKind::Cuda {
        return Ok(Box::new(Cuda::open(ordinal)?));
    }
    let (order_seed, defaults) = (number("APTC_SIM_RACES")?, SimOptions::default());
    Ok(Box::new(Simulator::new(SimOptions {
        detect_races: order_seed.is_some(),
        order_seed,
        // A thread that fails a check exits.
        allow_exit_before_barrier: true,
        memory_bytes: number("APTC_SIM_MEMORY")?.unwrap_or(defaults.memory_bytes),
        ..defaults
    })))
}

pub fn write_counts(statistics: &Statistics) -> Result<(), Stop> {
    let Some(path) = std::env::var_os("APTC_DEVICE_COUNTS") else { return Ok(()) };
    let text = serde_json::to_string_pretty(statistics).expect("the counts are plain data") + "\n";
    std::fs::write(&path, text).map_err(|error| Stop::fault(format!("cannot write {}: {error}", path.display())))
}
