//! A GPU in software: it executes PTX text and stops at anything that would be undefined on hardware.
//!
//! `syntax` parses the text, `decode` turns it into a `program` whose arithmetic comes from `alu`, and `exec` runs that
//! on `memory` under the eyes of `race`. `docs/simulator.md` describes the behaviour.

mod alu;
mod decode;
mod exec;
mod lane_fault;
mod lanes;
mod memory;
mod program;
mod race;
mod sharing;
mod syntax;
mod types;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use aptc_gpu::{
    Device, DeviceError, DevicePtr, Event, Kernel, LaunchConfig, Module, Properties, Result, Statistics, look_up,
};
use exec::Machine;
use program::Program;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SimOptions {
    pub detect_races: bool,
    /// Seeds the order of blocks and warps. With `None` they run in ascending order.
    pub order_seed: Option<u64>,
    /// Lets a barrier complete without the threads that have exited, as hardware does from sm_70 on.
    pub allow_exit_before_barrier: bool,
    /// Stops a launch that executes more warp instructions than this.
    pub instruction_limit: Option<u64>,
    pub multiprocessors: u32,
    pub memory_bytes: usize,
}

impl Default for SimOptions {
    fn default() -> Self {
        Self {
            detect_races: true,
            order_seed: Some(0),
            allow_exit_before_barrier: false,
            instruction_limit: None,
            multiprocessors: 8,
            memory_bytes: 16 << 30,
        }
    }
}

/// Every operation has finished when its call returns, so `launch` itself reports a kernel's fault.
pub struct Simulator {
    properties: Properties,
    machine: Machine,
    programs: Vec<Program>,
    /// Indices of a program and of one of its functions.
    kernels: Vec<(usize, usize)>,
    events: Vec<Instant>,
    statistics: Statistics,
}

impl Simulator {
    pub fn new(options: SimOptions) -> Self {
        Self {
            properties: Properties {
                name: "aptc simulator (sm_75)".into(),
                multiprocessors: options.multiprocessors,
                memory_bytes: options.memory_bytes,
                max_shared_bytes_per_block: exec::MAX_SHARED_BYTES,
            },
            machine: Machine::new(options),
            programs: Vec::new(),
            kernels: Vec::new(),
            events: Vec::new(),
            statistics: Statistics::default(),
        }
    }
}

/// For each kernel and function, the most stack that a call of it can take on a GPU, in bytes.
pub fn frame_bounds(ptx: &str) -> Result<HashMap<String, usize>> {
    let mut simulator = Simulator::new(SimOptions::default());
    simulator.load_module(ptx)?;
    let functions = &simulator.programs[0].functions;
    Ok(functions.iter().map(|function| (function.name.clone(), function.frame_bound())).collect())
}

fn cannot(operation: &'static str) -> impl Fn(String) -> DeviceError {
    move |reason| DeviceError::InvalidArgument { operation, reason }
}

impl Device for Simulator {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn load_module(&mut self, ptx: &str) -> Result<Module> {
        let module = syntax::parse(ptx)?;
        let program = decode::decode(&module, &mut self.machine.memory)?;
        exec::check_module(&program).map_err(DeviceError::InvalidPtx)?;
        self.programs.push(program);
        Ok(Module(self.programs.len() - 1))
    }

    fn kernel(&mut self, module: Module, name: &str) -> Result<Kernel> {
        let functions = &look_up(&self.programs, module.0, "look up a kernel")?.functions;
        let function = functions.iter().position(|function| function.is_kernel && function.name == name);
        self.kernels.push((module.0, function.ok_or_else(|| DeviceError::NoSuchKernel(name.to_owned()))?));
        Ok(Kernel(self.kernels.len() - 1))
    }

    fn reserve_stack(&mut self, bytes: usize) -> Result<()> {
        self.machine.reserve_local_memory(bytes)?;
        self.machine.stack_bytes = bytes;
        Ok(())
    }

    fn allocate(&mut self, bytes: usize) -> Result<DevicePtr> {
        let address = self.machine.memory.allocate(bytes, false).ok_or(DeviceError::OutOfMemory { bytes })?;
        self.statistics.allocations += 1;
        Ok(DevicePtr(address))
    }

    fn free(&mut self, allocation: DevicePtr) -> Result<()> {
        self.machine.memory.free(allocation.0).map_err(cannot("free memory"))
    }

    fn fill(&mut self, to: DevicePtr, element: &[u8], count: usize) -> Result<()> {
        self.machine.memory.fill(to.0, element, count).map_err(cannot("fill memory"))
    }

    fn copy_to_device(&mut self, to: DevicePtr, from: &[u8]) -> Result<()> {
        if !from.is_empty() {
            self.machine.memory.fill(to.0, from, 1).map_err(cannot("copy to the device"))?;
            self.statistics.to_device.record(from.len());
        }
        Ok(())
    }

    fn copy_to_unused(&mut self, to: DevicePtr, from: &[u8]) -> Result<()> {
        if !from.is_empty() {
            self.machine.memory.require_unwritten(to.0, from.len()).map_err(cannot("copy to unused memory"))?;
            self.statistics.overlapped.record(from.len());
        }
        self.copy_to_device(to, from)
    }

    fn copy_to_host(&mut self, to: &mut [u8], from: DevicePtr) -> Result<()> {
        if !to.is_empty() {
            self.machine.memory.read(to, from.0).map_err(cannot("copy to the host"))?;
            self.statistics.to_host.record(to.len());
        }
        Ok(())
    }

    fn copy_on_device(&mut self, to: DevicePtr, from: DevicePtr, bytes: usize) -> Result<()> {
        if bytes > 0 {
            self.machine.memory.copy(to.0, from.0, bytes).map_err(cannot("copy on the device"))?;
            self.statistics.on_device.record(bytes);
        }
        Ok(())
    }

    fn launch(&mut self, kernel: Kernel, config: &LaunchConfig, parameters: &[u64]) -> Result<()> {
        let &(program, function) = look_up(&self.kernels, kernel.0, "launch a kernel")?;
        self.machine.launch(&self.programs[program], function, config, parameters, &mut self.statistics)
    }

    fn resident_blocks(&mut self, kernel: Kernel, threads: u32) -> Result<u32> {
        let &(program, function) = look_up(&self.kernels, kernel.0, "size a launch")?;
        Ok(self.machine.resident_blocks(&self.programs[program], function, threads))
    }

    fn synchronize(&mut self) -> Result<()> {
        self.statistics.synchronizations += 1;
        Ok(())
    }

    fn record_event(&mut self) -> Result<Event> {
        self.events.push(Instant::now());
        Ok(Event(self.events.len() - 1))
    }

    fn elapsed(&mut self, start: Event, end: Event) -> Result<Duration> {
        let start = look_up(&self.events, start.0, "time events")?;
        Ok(look_up(&self.events, end.0, "time events")?.saturating_duration_since(*start))
    }

    fn statistics(&self) -> &Statistics {
        &self.statistics
    }
}
