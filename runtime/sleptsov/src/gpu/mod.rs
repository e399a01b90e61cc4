//! The GPU VM: the host's side of kernels/sleptsov.c.

mod fleet;

pub use fleet::Fleet;

use super::{Fault, Firing, Net, Stop, Vm};
use aptc_gpu::{Device, DeviceKind};
use aptc_runtime::gpu::environment;

/// The simulator takes its options from the environment.
pub fn open(kind: DeviceKind) -> Result<Box<dyn Device>, Fault> {
    Ok(environment::open_device(kind, environment::ordinal(None, 0)?)?)
}

/// A single run on a device.
pub struct Machine<'n>(Fleet<'n>);

impl<'n> Machine<'n> {
    pub fn new(net: &'n Net, device: Box<dyn Device>) -> Result<Self, Fault> {
        let mut fleet = Fleet::new(net, device, 1)?;
        fleet.restart(1);
        Ok(Self(fleet))
    }
}

impl Vm for Machine<'_> {
    fn marking(&self) -> &[u64] {
        self.0.marking(0)
    }

    fn steps(&self) -> u64 {
        self.0.steps(0)
    }

    fn set(&mut self, place: u32, tokens: u64) {
        self.0.set(0, place, tokens);
    }

    fn restart(&mut self) {
        self.0.restart(1);
    }

    fn step(&mut self) -> Result<Option<Firing>, Fault> {
        let before = self.steps();
        self.run(before + 1)?;
        Ok((self.steps() > before).then(|| self.0.last_firing(0)))
    }

    fn run(&mut self, limit: u64) -> Result<Stop, Fault> {
        self.0.run(limit)?;
        Ok(self.0.outcome(0)?)
    }
}
