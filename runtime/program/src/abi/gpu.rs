//! Kernels, and the arrays that they use.

use std::sync::MutexGuard;

use super::*;
use crate::gpu::{Gpu, Mirrors, Need, Queue};

pub(super) fn gpu<'a>() -> MutexGuard<'a, Gpu> {
    Run::current().gpu().expect("only a program with kernels asks for the GPU")
}

pub(super) fn with_gpu<T>(work: impl FnOnce(&mut Mirrors, &mut Queue) -> T) -> T {
    let Gpu { queue, mirrors, .. } = &mut *gpu();
    work(mirrors, queue)
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_use_on_host(site: Site, part: Descriptor, need: Need) {
    site.expect(with_gpu(|mirrors, queue| mirrors.use_on_host(part.region(), need, queue)));
}

/// Gives the address that a kernel takes for the owner of `part`.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_use_on_device(site: Site, part: Descriptor, need: Need) -> u64 {
    site.expect(with_gpu(|mirrors, queue| mirrors.use_on_device(part.region(), need, queue))).0
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_is_on_device(part: Descriptor, need: Need) -> u64 {
    with_gpu(|mirrors, _| mirrors.is_on_device(part.region(), need)).into()
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_launch(site: Site, kernel: usize, blocks: u64, count: usize, words: *const u64) {
    // SAFETY: the module's contract.
    let parameters = unsafe { std::slice::from_raw_parts(words, count) };
    site.expect(with_gpu(|_, queue| queue.launch(kernel, blocks, parameters)));
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn aptc_gave_up(site: Site) -> u64 {
    site.expect(with_gpu(|_, queue| queue.gave_up())).into()
}
