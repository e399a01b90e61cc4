//! Runs of one net that go on side by side on a device.

use std::time::{Duration, Instant};

use bytemuck::{cast_slice, cast_slice_mut};

use crate::{Fault, Firing, Matrices, Net, Overflow, Slot, Stop};
use aptc_gpu::{Device, DevicePtr, Kernel, LaunchConfig};
use aptc_runtime::gpu::environment;

const KERNELS: &str = include_str!("sleptsov.ptx");
const WARP: usize = 32;

/// The kernels' `Progress`, its fields, and the values of its status.
type Progress = [u64; 6];
const STATUS: usize = 0;
const STEPS: usize = 1;
const TRANSITION: usize = 2;
const COPIES: usize = 3;
const PLACE: usize = 4;
const FRESH: u64 = 0;
const RUNNING: u64 = 1;
const HALTED: u64 = 2;
const OVERFLOW: u64 = 4;

/// A launch lasts between this and about four times as long, far from the seconds at which a watchdog steps in.
const SHORTEST_SLICE: Duration = Duration::from_millis(20);
/// Rounds of tests in a launch.
const FIRST_WORK: u64 = 1 << 8;
const MOST_WORK: u64 = 1 << 20;
/// With this many runs for each multiprocessor, twice the warps that it can hold, a run gets a thread and not a warp.
const CROWD: usize = 64;
/// The shared memory that a run may take without keeping others off its multiprocessor.
const MODEST_SHARED_BYTES: usize = 2 << 10;
/// For the runs that are on the device at one time. The host keeps a copy of their markings.
const MOST_BYTES: usize = 1 << 30;

pub struct Fleet<'n> {
    net: &'n Net,
    device: Box<dyn Device>,
    kernel: Kernel,
    runs_per_block: usize,
    shared_bytes: usize,
    /// Those of the kernel, up to `scratch_words`.
    parameters: [u64; 9],
    capacity: usize,
    progress: (Vec<Progress>, DevicePtr),
    markings: (Vec<u64>, DevicePtr),
    /// The device has yet to see a change of those two.
    is_changed: bool,
    work: u64,
}

fn upload(device: &mut dyn Device, slots: &[Slot]) -> Result<u64, Fault> {
    let cells: Vec<_> = slots.iter().map(|slot| [slot.index, slot.value]).collect();
    let address = device.allocate(size_of_val(&cells[..]))?;
    device.copy_to_device(address, cast_slice(&cells))?;
    Ok(address.0)
}

impl<'n> Fleet<'n> {
    /// Makes room for `runs`, or for as many as fit.
    pub fn new(net: &'n Net, mut device: Box<dyn Device>, runs: usize) -> Result<Self, Fault> {
        let Matrices { rows, columns, inputs, outputs } = Matrices::aligned(net).map_err(Fault::Device)?;
        let (places, properties) = (net.marking.len(), device.properties().clone());
        let words = (2 * places + 3 * columns).next_multiple_of(2);
        let state_bytes = 8 * places + 4 * words;
        let capacity = runs.min(MOST_BYTES.min(properties.memory_bytes / 2) / (state_bytes + 8 * places + 1)).max(1);
        let multiprocessors = properties.multiprocessors as usize;
        let most_shared_bytes = match capacity <= multiprocessors {
            true => properties.max_shared_bytes_per_block as usize,
            false => MODEST_SHARED_BYTES,
        };
        let (name, runs_per_block, scratch_words, shared_bytes) = if capacity >= CROWD * multiprocessors {
            ("sleptsov_threads", WARP, words + 2 * places, 0)
        } else if state_bytes <= most_shared_bytes {
            ("sleptsov_warps_in_shared_memory", 1, words, state_bytes)
        } else {
            ("sleptsov_warps", 1, words, 0)
        };
        let module = device.load_module(KERNELS)?;
        let kernel = device.kernel(module, name)?;
        let (inputs, outputs) = (upload(&mut *device, &inputs)?, upload(&mut *device, &outputs)?);
        let progress = device.allocate(capacity * size_of::<Progress>())?;
        let markings = device.allocate(capacity * 8 * places)?;
        let scratch_bytes = capacity.next_multiple_of(runs_per_block) * 4 * scratch_words;
        let scratch = device.allocate(scratch_bytes)?;
        device.zero(scratch, scratch_bytes)?;
        let [places, columns, rows, scratch_words] = [places, columns, rows, scratch_words].map(|count| count as u64);
        Ok(Self {
            net,
            device,
            kernel,
            runs_per_block,
            shared_bytes,
            parameters: [inputs, outputs, places, columns, rows, progress.0, markings.0, scratch.0, scratch_words],
            capacity,
            progress: (Vec::new(), progress),
            markings: (Vec::new(), markings),
            is_changed: false,
            work: FIRST_WORK,
        })
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    pub fn device(&self) -> &dyn Device {
        &*self.device
    }

    /// Begins `runs` from the net's own marking.
    pub fn restart(&mut self, runs: usize) {
        assert!((1..=self.capacity).contains(&runs));
        self.progress.0 = vec![[FRESH, 0, 0, 0, 0, 0]; runs];
        self.markings.0 = self.net.marking.repeat(runs);
        self.is_changed = true;
    }

    pub fn marking(&self, run: usize) -> &[u64] {
        let places = self.net.marking.len();
        &self.markings.0[run * places..][..places]
    }

    pub fn steps(&self, run: usize) -> u64 {
        self.progress.0[run][STEPS]
    }

    pub fn last_firing(&self, run: usize) -> Firing {
        Firing { transition: self.progress.0[run][TRANSITION] as u32, copies: self.progress.0[run][COPIES] }
    }

    pub fn set(&mut self, run: usize, place: u32, tokens: u64) {
        self.markings.0[run * self.net.marking.len() + place as usize] = tokens;
        let status = &mut self.progress.0[run][STATUS];
        if *status != OVERFLOW {
            *status = FRESH;
        }
        self.is_changed = true;
    }

    /// Where [`Self::run`] has left a run.
    pub fn outcome(&self, run: usize) -> Result<Stop, Overflow> {
        let progress = self.progress.0[run];
        match progress[STATUS] {
            OVERFLOW => Err(Overflow {
                transition: progress[TRANSITION] as u32,
                place: progress[PLACE] as u32,
                step: progress[STEPS] + 1,
            }),
            HALTED => Ok(Stop::Halted),
            _ => Ok(Stop::Limit),
        }
    }

    /// Goes on until each run has ended or has made `limit` steps in all.
    pub fn run(&mut self, limit: u64) -> Result<(), Fault> {
        let Self { device, progress: (progress, progress_address), markings: (markings, markings_address), .. } = self;
        if std::mem::take(&mut self.is_changed) {
            device.copy_to_device(*progress_address, cast_slice(progress))?;
            device.copy_to_device(*markings_address, cast_slice(markings))?;
            // What was learnt from a few stragglers would be too much for all runs.
            self.work = FIRST_WORK;
        }
        let linear = LaunchConfig::linear(progress.len().div_ceil(self.runs_per_block) as u32, WARP as u32);
        let config = LaunchConfig { dynamic_shared_bytes: self.shared_bytes as u32, ..linear };
        loop {
            let parameters = [&self.parameters[..], &[progress.len() as u64, limit, self.work]].concat();
            let start = Instant::now();
            device.launch(self.kernel, &config, &parameters)?;
            device.copy_to_host(cast_slice_mut(progress), *progress_address)?;
            if progress.iter().all(|one| one[STATUS] != RUNNING) {
                break;
            }
            self.work = match start.elapsed() {
                time if time < SHORTEST_SLICE => MOST_WORK.min(self.work * 2),
                time if time > 4 * SHORTEST_SLICE => FIRST_WORK.max(self.work / 2),
                _ => self.work,
            };
        }
        device.copy_to_host(cast_slice_mut(markings), *markings_address)?;
        Ok(environment::write_counts(device.statistics())?)
    }
}
