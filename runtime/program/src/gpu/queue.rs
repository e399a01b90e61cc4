//! Launches a program's kernels, and learns of their faults before the host can act on a wrong value.
//!
//! A thread that fails a check claims the status record, fills it in and exits. Launches do not wait: the host reads
//! the record only before it takes data from the device or does something that the user can see.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::{Device, DeviceError, DevicePtr, Event, Kernel, LaunchConfig, Statistics};
use crate::element::Element;
use crate::fault::{Check, Stop};
use crate::profile::Profile;

/// The status record starts with what failed, the value and the bound. This word holds [`Recursion::depth`].
pub const DEPTH_WORD: usize = 3;
/// What the blocks of a launch count their arrivals or their turns in. It is 0 when the launch starts.
pub const COUNTER_WORD: usize = 4;
/// A kernel's parameters take at most 4 KiB, and the last is the address of the status record.
pub const DIRECT_WORDS: usize = 511;
/// The words of a launch beyond [`DIRECT_WORDS`] lie in the status record, from here on.
pub const FIRST_EXTRA_WORD: usize = 5;
/// The first word of the status record after a kernel has given up. Otherwise it is 0, or 1 + a number of a site.
pub const GAVE_UP: u64 = u64::MAX;
const WORD: usize = size_of::<u64>();
/// A loop that only a fault ends must get to hear of it.
const MOST_UNCHECKED_LAUNCHES: u32 = 4096;

/// The device code of a program.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Kernels {
    pub ptx: String,
    pub entries: Vec<Entry>,
    pub sites: Vec<FaultSite>,
    pub recursion: Option<Recursion>,
    /// Each launch and transfer is timed.
    pub profile: bool,
}

/// The room for recursion on the device.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Recursion {
    /// A kernel gives up at this many open calls, and the host runs the launch instead. At 0 it is not launched.
    pub depth: u64,
    /// What each thread needs for that.
    pub stack_bytes: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub location: String,
    pub threads: u32,
    pub can_fault: bool,
    pub recurses: bool,
    /// It uses [`COUNTER_WORD`].
    pub counts: bool,
    /// It gives the same result with any number of blocks, but all have to run at once.
    pub is_cooperative: bool,
    /// How many words a launch passes.
    pub words: usize,
}

/// A check in device code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FaultSite {
    pub check: u8,
    pub element: u8,
    pub location: String,
    /// Of an assertion.
    pub text: String,
}

pub struct Queue {
    pub(super) device: Box<dyn Device>,
    kernels: Kernels,
    handles: Vec<Kernel>,
    /// The status record, which is the last parameter of every kernel.
    status: DevicePtr,
    /// Launches that can fault, since the record was last read.
    unchecked_launches: u32,
    /// Work may be under way on the device.
    pub(super) busy: bool,
    /// The size of the arrays that have been made ready for the next launch.
    pub(super) staged_bytes: usize,
    pub profile: Profile,
    /// The last reading of the device's clock.
    clock: Option<(Event, Duration)>,
}

impl Queue {
    pub fn new(mut device: Box<dyn Device>, kernels: Kernels) -> Result<Self, Stop> {
        let recursion = kernels.recursion.filter(|recursion| recursion.depth > 0);
        if let Some(Recursion { stack_bytes, .. }) = recursion {
            device.reserve_stack(stack_bytes)?;
        }
        let module = device.load_module(&kernels.ptx)?;
        let handles =
            kernels.entries.iter().map(|entry| device.kernel(module, &entry.name)).collect::<Result<_, _>>()?;
        let extra_words = kernels.entries.iter().map(|entry| entry.words.saturating_sub(DIRECT_WORDS)).max();
        let status = device.allocate(WORD * (FIRST_EXTRA_WORD + extra_words.unwrap_or(0)))?;
        device.zero(status, WORD * FIRST_EXTRA_WORD)?;
        if let Some(Recursion { depth, .. }) = recursion {
            device.fill(status.offset(WORD * DEPTH_WORD), &depth.to_le_bytes(), 1)?;
        }
        let profile = Profile::default();
        Ok(Self {
            device,
            kernels,
            handles,
            status,
            unchecked_launches: 0,
            busy: false,
            staged_bytes: 0,
            profile,
            clock: None,
        })
    }

    pub fn statistics(&self) -> &Statistics {
        self.device.statistics()
    }

    pub fn launch(&mut self, number: usize, blocks: u64, parameters: &[u64]) -> Result<(), Stop> {
        if self.unchecked_launches >= MOST_UNCHECKED_LAUNCHES {
            self.check()?;
        }
        if self.kernels.entries[number].recurses && self.kernels.recursion.is_some_and(|room| room.depth == 0) {
            self.check()?;
            self.staged_bytes = 0;
            return Ok(self.device.fill(self.status, &GAVE_UP.to_le_bytes(), 1)?);
        }
        let entry = &self.kernels.entries[number];
        let (parameters, extra) = parameters.split_at(parameters.len().min(DIRECT_WORDS));
        self.device.copy_to_device(self.status.offset(WORD * FIRST_EXTRA_WORD), bytemuck::cast_slice(extra))?;
        let blocks =
            i32::try_from(blocks).map_err(|_| Stop::of_machine(format!("a grid cannot have {blocks} blocks")))?;
        let mut config = LaunchConfig::linear(blocks as u32, entry.threads);
        if entry.is_cooperative {
            config.is_cooperative = true;
            config.grid[0] = config.grid[0].min(self.device.resident_blocks(self.handles[number], entry.threads)?);
        }
        if entry.counts {
            self.device.zero(self.status.offset(WORD * COUNTER_WORD), WORD)?;
        }
        let bytes = std::mem::take(&mut self.staged_bytes);
        self.unchecked_launches += u32::from(entry.can_fault);
        self.busy = true;
        let start = self.kernels.profile.then(|| self.device.record_event()).transpose()?;
        if let Err(error) = self.device.launch(self.handles[number], &config, &[parameters, &[self.status.0]].concat())
        {
            // After a failed check, the simulator may stumble on what that thread left unwritten.
            return if matches!(error, DeviceError::Fault(_)) && self.read_status()? {
                Ok(())
            } else {
                Err(error.into())
            };
        }
        if let Some(start) = start {
            let end = self.device.record_event()?;
            let label = format!("launch {} at {}", entry.name, entry.location);
            self.profile.record(&label, self.device.elapsed(start, end)?, bytes as u64);
        }
        Ok(())
    }

    /// The device's time since the first call, when it has done the work so far. The driver gives an interval as a
    /// `float`, so short ones are added up.
    pub fn read_clock(&mut self) -> Result<Duration, Stop> {
        let now = self.device.record_event()?;
        let (before, time) = self.clock.unwrap_or((now, Duration::ZERO));
        Ok(self.clock.insert((now, time + self.device.elapsed(before, now)?)).1)
    }

    /// Gives a kernel's fault as the error, and otherwise whether a kernel gave up.
    fn read_status(&mut self) -> Result<bool, Stop> {
        let mut record = [0u64; 3];
        (self.unchecked_launches, self.busy) = (0, false);
        self.device.copy_to_host(bytemuck::cast_slice_mut(&mut record), self.status)?;
        let [failed, value, bound] = record;
        if failed == 0 || failed == GAVE_UP {
            return Ok(failed == GAVE_UP);
        }
        let FaultSite { check, element, location, text } = &self.kernels.sites[failed as usize - 1];
        let (check, element) = (Check::ALL[*check as usize], Element::ALL[*element as usize]);
        let message = check.describe(element, value, bound as i64, |_| text.clone());
        Err(Stop::fault(message).at(|| location.clone()))
    }

    /// Whether the last kernel met a recursion that was too deep for it.
    pub fn gave_up(&mut self) -> Result<bool, Stop> {
        let gave_up = self.read_status()?;
        if gave_up {
            self.device.zero(self.status, size_of::<u64>())?;
        }
        Ok(gave_up)
    }

    /// Reports the fault of any kernel so far.
    pub(crate) fn check(&mut self) -> Result<(), Stop> {
        if self.unchecked_launches > 0 { self.read_status().map(drop) } else { Ok(()) }
    }

    /// Waits for the device, and reports the fault of any kernel so far.
    pub fn settle(&mut self) -> Result<(), Stop> {
        self.check()?;
        if std::mem::take(&mut self.busy) { Ok(self.device.synchronize()?) } else { Ok(()) }
    }

    /// Forgets the fault of a run that has ended.
    pub fn recover(&mut self) -> Result<(), Stop> {
        (self.unchecked_launches, self.staged_bytes, self.busy) = (0, 0, false);
        self.device.zero(self.status, size_of::<[u64; 3]>())?;
        Ok(self.device.synchronize()?)
    }

    /// Runs a copy or a fill, which `--profile` lists under `label`.
    pub(super) fn transfer(
        &mut self,
        label: &str,
        bytes: usize,
        run: impl FnOnce(&mut dyn Device) -> super::Result<()>,
    ) -> Result<(), Stop> {
        let start = Instant::now();
        run(&mut *self.device)?;
        self.busy = true;
        if self.kernels.profile {
            self.device.synchronize()?;
            self.profile.record(label, start.elapsed(), bytes as u64);
        }
        Ok(())
    }
}
