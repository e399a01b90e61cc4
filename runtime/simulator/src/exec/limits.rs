//! What an sm_75 device accepts in a module and in a launch.

use super::volume;
use crate::SimOptions;
use crate::program::{Function, Program};
use aptc_gpu::LaunchConfig;

pub const MAX_SHARED_BYTES: u32 = 64 << 10;
pub const MAX_LOCAL_BYTES: usize = 512 << 10;
pub const DEFAULT_STACK_BYTES: usize = 1 << 10;
const MAX_STATIC_SHARED_BYTES: usize = 48 << 10;
const MAX_PARAMETER_BYTES: usize = 4096;
const MAX_THREADS: u64 = 1024;
const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];
const MAX_BLOCKS_PER_MULTIPROCESSOR: usize = 16;

fn static_shared_bytes(program: &Program, kernel: &Function) -> usize {
    kernel.shared_variables.iter().map(|&variable| program.shared_variables[variable].1).sum()
}

fn within(what: &str, demand: usize, limit: usize) -> Result<(), String> {
    if demand > limit { Err(format!("{demand} {what} are more than the limit of {limit}")) } else { Ok(()) }
}

/// The driver assembles all kernels of a module, so one that is never launched can make it fail.
pub fn check_module(program: &Program) -> Result<(), String> {
    program.functions.iter().filter(|function| function.is_kernel).try_for_each(|kernel| {
        let parameter_bytes = kernel.parameters.last().map_or(0, |last| last.offset + last.bytes);
        within("bytes of parameters", parameter_bytes, MAX_PARAMETER_BYTES)
            .and(within("bytes of static shared memory", static_shared_bytes(program, kernel), MAX_STATIC_SHARED_BYTES))
            .map_err(|reason| format!("in kernel `{}`, {reason}", kernel.name))
    })
}

pub fn check(program: &Program, kernel: &Function, config: &LaunchConfig, options: &SimOptions) -> Result<(), String> {
    for (what, extents, limits) in [("grid", config.grid, MAX_GRID), ("block", config.block, MAX_BLOCK)] {
        if extents.iter().zip(limits).any(|(extent, limit)| !(1..=limit).contains(extent)) {
            return Err(format!("the {what} is {extents:?}, and must be between [1, 1, 1] and {limits:?}"));
        }
    }
    if let Some(required) = kernel.required_block.filter(|&required| required != config.block) {
        return Err(format!("the block is {:?}, and the kernel requires {required:?}", config.block));
    }
    let shared_bytes = static_shared_bytes(program, kernel) + config.dynamic_shared_bytes as usize;
    let max_threads = kernel.max_threads.map_or(MAX_THREADS, |limit| limit.min(MAX_THREADS));
    within("threads in a block", volume(config.block) as usize, max_threads as usize)?;
    within("bytes of shared memory", shared_bytes, MAX_SHARED_BYTES as usize)?;
    within("bytes of local memory", kernel.frame_bytes, MAX_LOCAL_BYTES)?;
    let cooperating = if config.is_cooperative { volume(config.grid) as usize } else { 0 };
    within("blocks that run at once", cooperating, resident_blocks(program, kernel, config, options))
}

pub fn pack_parameters(kernel: &Function, slots: &[u64]) -> Result<Vec<u8>, String> {
    if slots.len() != kernel.parameters.len() {
        return Err(format!("it takes {} parameters, and {} were given", kernel.parameters.len(), slots.len()));
    }
    let mut bytes = Vec::new();
    for (index, (parameter, slot)) in kernel.parameters.iter().zip(slots).enumerate() {
        let too_wide = || format!("parameter {index} has {} bytes, and a slot has 8", parameter.bytes);
        bytes.resize(parameter.offset, 0);
        bytes.extend_from_slice(slot.to_le_bytes().get(..parameter.bytes).ok_or_else(too_wide)?);
    }
    Ok(bytes)
}

/// How many blocks of a valid launch the device holds at once.
pub fn resident_blocks(program: &Program, kernel: &Function, config: &LaunchConfig, options: &SimOptions) -> usize {
    let shared_bytes = static_shared_bytes(program, kernel) + config.dynamic_shared_bytes as usize;
    let by_threads = (MAX_THREADS / volume(config.block)) as usize;
    let by_shared_memory = MAX_SHARED_BYTES as usize / shared_bytes.max(1);
    by_threads.min(by_shared_memory).min(MAX_BLOCKS_PER_MULTIPROCESSOR) * options.multiprocessors.max(1) as usize
}

pub fn resident_threads(options: &SimOptions) -> usize {
    MAX_THREADS as usize * options.multiprocessors.max(1) as usize
}
