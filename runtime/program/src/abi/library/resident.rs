//! The arguments and results of a call whose caller keeps its arrays on the device.

use std::ops::Range;

use super::*;
use crate::memory::{Buffer, Side};

/// What generated code knows an argument on the device by. Its pages take no memory unless the host uses the array.
pub struct StandIn {
    pub buffer: Buffer,
    /// The entry changes it on the host, without announcing that.
    is_changed_unseen: bool,
}

impl StandIn {
    /// # Safety
    /// `cells` are those of an argument on the device, and this outlives the entry.
    pub unsafe fn new(
        gpu: &mut Gpu,
        parameter: &Parameter,
        cells: &Range<usize>,
        is_mirrored: bool,
    ) -> Result<Self, Stop> {
        let (buffer, _) = Buffer::allocate(Element::UInt8, &[cells.len() as i64], Side::Device)?;
        let Gpu { mirrors, queue, .. } = gpu;
        // SAFETY: the buffer is new, and the rest is the caller's promise.
        unsafe { mirrors.borrow(buffer.address(), cells.clone(), parameter.element, parameter.is_inout, queue) }?;
        if !is_mirrored {
            mirrors.fetch(buffer.address(), queue)?;
        }
        Ok(Self { buffer, is_changed_unseen: parameter.is_inout && !is_mirrored })
    }

    /// Puts what the entry has changed into the arguments.
    pub fn write_back(all: &[Self], Gpu { mirrors, queue, .. }: &mut Gpu) -> Result<(), Stop> {
        all.iter().filter(|own| own.is_changed_unseen).for_each(|own| mirrors.hold_on_host(own.buffer.address()));
        mirrors.write_loans_back(queue)
    }
}

/// Brings a result that is an array to the host, or to the device if it `stays`.
pub fn place(gpu: &mut Gpu, result: &mut Returned, element: Element, stays: bool) -> Result<(), Stop> {
    let (Returned::Cells(buffer, shape), Gpu { mirrors, queue, .. }) = (&mut *result, gpu) else { return Ok(()) };
    if !stays {
        return mirrors.fetch(buffer.address(), queue);
    }
    // SAFETY: the buffer outlives its mirror, which ends here.
    let memory = unsafe { mirrors.detach(buffer.address(), buffer.bytes(), element, queue) }?;
    *result = Returned::OnDevice(memory, std::mem::take(shape));
    Ok(())
}
