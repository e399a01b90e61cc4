//! A simulator with conveniences for the tests.
#![allow(dead_code, reason = "each test binary uses a different part")]

use std::process::Command;

use aptc_gpu::Fault;
use aptc_gpu::{Device, DeviceError, DevicePtr, KernelStatistics, LaunchConfig, Module, Result};
use aptc_simulator::{SimOptions, Simulator};
use bytemuck::Pod;

/// What LLVM 22 makes of `kernels.c`.
pub const KERNELS: &str = include_str!("kernels.ptx");

pub struct Rig {
    pub device: Box<dyn Device>,
    module: Module,
}

impl Rig {
    pub fn new(ptx: &str) -> Self {
        Self::with(ptx, SimOptions::default())
    }

    pub fn seeded(ptx: &str, seed: u64) -> Self {
        Self::with(ptx, SimOptions { order_seed: Some(seed), ..SimOptions::default() })
    }

    pub fn with(ptx: &str, options: SimOptions) -> Self {
        assemble_if_asked(ptx);
        let mut device = Box::new(Simulator::new(options));
        device.reserve_stack(32 << 10).unwrap();
        Self { module: device.load_module(ptx).unwrap(), device }
    }

    pub fn allocate(&mut self, bytes: usize) -> u64 {
        self.device.allocate(bytes).unwrap().0
    }

    pub fn upload<T: Pod>(&mut self, values: &[T]) -> u64 {
        let address = self.allocate(size_of_val(values));
        self.device.copy_to_device(DevicePtr(address), bytemuck::cast_slice(values)).unwrap();
        address
    }

    pub fn download<T: Pod>(&mut self, address: u64, count: usize) -> Vec<T> {
        let mut values = vec![T::zeroed(); count];
        self.device.copy_to_host(bytemuck::cast_slice_mut(&mut values), DevicePtr(address)).unwrap();
        values
    }

    pub fn launch(&mut self, name: &str, config: LaunchConfig, parameters: &[u64]) -> Result<()> {
        let kernel = self.device.kernel(self.module, name)?;
        self.device.launch(kernel, &config, parameters)
    }

    pub fn run(&mut self, name: &str, blocks: u32, threads: u32, parameters: &[u64]) -> Result<()> {
        self.launch(name, LaunchConfig::linear(blocks, threads), parameters)
    }

    pub fn counts(&self, name: &str) -> KernelStatistics {
        self.device.statistics().kernels[name]
    }
}

/// With `PTXAS` naming NVIDIA's assembler, every module that a test loads must also pass it.
fn assemble_if_asked(ptx: &str) {
    let Some(ptxas) = std::env::var_os("PTXAS") else { return };
    let directory = tempfile::tempdir().unwrap();
    let arch = if ptx.contains(".NaN") { "sm_80" } else { "sm_75" };
    std::fs::write(directory.path().join("test.ptx"), ptx.replace("sm_75", arch)).unwrap();
    let output = Command::new(ptxas).current_dir(&directory).args(["-arch", arch, "-O0", "test.ptx"]).output().unwrap();
    assert!(output.status.success(), "{}\n{ptx}", String::from_utf8_lossy(&output.stderr));
}

#[track_caller]
pub fn fault(outcome: Result<()>) -> Fault {
    match outcome {
        Err(DeviceError::Fault(fault)) => *fault,
        other => panic!("expected a fault, got {other:?}"),
    }
}

/// The line of `snippet`'s text on which the body starts.
pub const BODY_LINE: u32 = 9;

/// A kernel `test` around a body. `%data` is its pointer parameter, and `%cell` points to word `%t` of that, where `%t`
/// is the thread's index in its block.
pub fn snippet(body: &str) -> String {
    format!(
        ".version 7.0
        .target sm_75
        .address_size 64
        .visible .entry test(.param .u64 data) {{
        .reg .pred %p<4>; .reg .b16 %h<4>; .reg .b32 %r<4>, %t; .reg .b64 %d<4>, %data, %cell;
        .shared .align 16 .b8 tile[256]; .local .align 8 .b8 own[16];
        ld.param.u64 %data, [data]; mov.u32 %t, %tid.x;
        mad.wide.u32 %cell, %t, 4, %data;
        {body}
        ret;
        }}"
    )
}

/// Runs a body on zeroed words, and gives one for each thread of a block.
pub fn run_snippet(body: &str, blocks: u32, threads: u32) -> Result<Vec<u32>> {
    let mut rig = Rig::new(&snippet(body));
    let data = rig.upload(&[0u32; 64]);
    rig.run("test", blocks, threads, &[data])?;
    Ok(rig.download(data, threads as usize))
}

/// Knuth's 64-bit linear congruential generator, with its better half folded into the other.
pub fn random_numbers(mut state: u64) -> impl Iterator<Item = u64> {
    std::iter::repeat_with(move || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        state ^ state >> 32
    })
}
