//! The results that an entry cannot return: several, or complex ones. It asks for [`Service::Deliver`], and then
//! prints them.
//!
//! [`Service::Deliver`]: crate::host::Service::Deliver

use std::slice;

use super::*;
use crate::abi::gpu::with_gpu;
use crate::abi::run::{try_disown, with_delivery};
use crate::gpu::Detached;
use crate::memory::{Buffer, Side};
use crate::number::load_cell;

/// A result as generated code has it: a string is its handle, and a complex number is two of these.
pub enum Returned {
    Scalar(u64),
    Cells(Buffer, Vec<i64>),
    OnDevice(Box<dyn Detached>, Vec<i64>),
}

/// What a call has delivered. It is freed with the call unless the caller receives it.
#[derive(Default)]
pub(in crate::abi) struct Delivery {
    is_announced: bool,
    results: Vec<Returned>,
    /// The arrays among the results that generated code has made, and will still try to release.
    taken: Vec<*mut u8>,
}

impl Delivery {
    pub fn announce() {
        with_delivery(|delivery| delivery.is_announced = true);
    }

    /// Takes the items of a `print` as results if that was announced, and says whether it was.
    pub fn capture(items: &[Descriptor]) -> Result<bool, Stop> {
        with_delivery(|delivery| {
            let is_announced = std::mem::take(&mut delivery.is_announced);
            items.iter().filter(|_| is_announced).try_for_each(|&item| delivery.add(item))?;
            Ok(is_announced)
        })
    }

    pub fn has_taken(cells: *mut u8) -> bool {
        with_delivery(|delivery| delivery.taken.contains(&cells))
    }

    pub(super) fn take_results() -> Vec<Returned> {
        with_delivery(|delivery| std::mem::take(&mut delivery.results))
    }

    /// An array is copied only if it is on the stack, an argument, or part of another. A mirrored one stays so.
    fn add(&mut self, item: Descriptor) -> Result<(), Stop> {
        let (origin, bytes) = (item.origin(), item.bytes());
        // SAFETY: the contract of `abi`: the cells of an item are valid.
        let cells = || if bytes == 0 { &[] } else { unsafe { slice::from_raw_parts(origin.cast_const(), bytes) } };
        self.results.push(if item.rank() == 0 {
            Returned::Scalar(load_cell(item.element(), cells(), 0))
        } else if try_disown(origin) {
            self.taken.push(origin);
            // SAFETY: the scope owned it. The entry does not use it after this, and `aptc_release` passes over it.
            Returned::Cells(unsafe { Buffer::from_raw(origin, bytes) }, item.extents())
        } else if item.is_mirrored() {
            let (copy, _) = Buffer::allocate(item.element(), &item.extents(), Side::Device)?;
            let cells = copy.address();
            with_gpu(|mirrors, queue| {
                // SAFETY: the buffer is new, and no mirror is used once a call has dropped its results.
                unsafe { mirrors.add(cells, bytes, item.element(), None) };
                if bytes == 0 { Ok(()) } else { mirrors.copy(cells, origin as usize, bytes, queue) }
            })?;
            Returned::Cells(copy, item.extents())
        } else {
            Returned::Cells(Buffer::copy_of(cells())?, item.extents())
        });
        Ok(())
    }
}
