//! A stream of our own, with pinned memory through which its transfers go.
//!
//! The GPU's copy engines reach only pinned memory. It is used as a ring of segments, so the host fills or empties one
//! while the device works on another, and a copy to the device does not wait for the kernels before it.

use std::collections::VecDeque;

use cudarc::driver::sys::{self, CUevent_flags, CUevent_wait_flags};
use cudarc::driver::{DriverError, result};

use super::device::DevicePtr;

type Result<T> = std::result::Result<T, DriverError>;

const SEGMENT_BYTES: usize = 2 << 20;
const SEGMENTS: usize = 3;

/// The context has to be current whenever a method is called.
pub struct Stream {
    pub handle: sys::CUstream,
    /// For each segment, what follows the last copy that uses it.
    released: Vec<sys::CUevent>,
    /// It is allocated for the first transfer.
    ring: Option<*mut u8>,
    segment: usize,
    /// Of the current segment.
    used_bytes: usize,
}

impl Stream {
    /// It does not synchronise with the default stream, which other users of the context may keep busy.
    pub fn new() -> Result<Self> {
        let event = |_| result::event::create(CUevent_flags::CU_EVENT_DISABLE_TIMING);
        let released = (0..SEGMENTS).map(event).collect::<Result<_>>()?;
        let handle = result::stream::create(result::stream::StreamKind::NonBlocking)?;
        Ok(Self { handle, released, ring: None, segment: 0, used_bytes: 0 })
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream lives until `destroy`.
        unsafe { result::stream::synchronize(self.handle) }
    }

    /// Makes later work wait for the last transfer of `other`.
    pub fn follow(&self, other: &Self) -> Result<()> {
        let event = other.released[other.segment];
        // SAFETY: the stream and the event live until `destroy`.
        unsafe { result::stream::wait_event(self.handle, event, CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT) }
    }

    /// Pinned memory of at most a segment, which no queued copy uses.
    fn reserve(&mut self, bytes: usize) -> Result<*mut u8> {
        let ring = match self.ring {
            Some(ring) => ring,
            // SAFETY: no byte of the memory is read before a copy has written it.
            None => *self.ring.insert(unsafe { result::malloc_host(SEGMENTS * SEGMENT_BYTES, 0) }?.cast()),
        };
        if self.used_bytes + bytes > SEGMENT_BYTES {
            let next = (self.segment + 1) % SEGMENTS;
            self.wait_for(next)?;
            (self.segment, self.used_bytes) = (next, 0);
        }
        let start = self.segment * SEGMENT_BYTES + self.used_bytes;
        self.used_bytes += bytes;
        Ok(ring.wrapping_add(start))
    }

    fn mark_segment(&self) -> Result<()> {
        // SAFETY: the stream and the event live until `destroy`.
        unsafe { result::event::record(self.released[self.segment], self.handle) }
    }

    /// Returns at once if the segment has never been used.
    fn wait_for(&self, segment: usize) -> Result<()> {
        // SAFETY: the event lives until `destroy`.
        unsafe { result::event::synchronize(self.released[segment]) }
    }

    /// Has read all of `from` when it returns.
    pub fn send(&mut self, to: DevicePtr, from: &[u8]) -> Result<()> {
        for (number, piece) in from.chunks(SEGMENT_BYTES).enumerate() {
            let (pinned, to) = (self.reserve(piece.len())?, to.offset(number * SEGMENT_BYTES));
            // SAFETY: `pinned` has room for the piece, and is not reserved again before the event below has happened.
            unsafe {
                pinned.copy_from_nonoverlapping(piece.as_ptr(), piece.len());
                sys::cuMemcpyHtoDAsync_v2(to.0, pinned.cast(), piece.len(), self.handle).result()?;
            }
            self.mark_segment()?;
        }
        Ok(())
    }

    /// Waits for all earlier work of the stream.
    pub fn fetch(&mut self, to: &mut [u8], from: DevicePtr) -> Result<()> {
        let (mut pending, count) = (VecDeque::new(), to.len().div_ceil(SEGMENT_BYTES));
        for (number, piece) in to.chunks_mut(SEGMENT_BYTES).enumerate() {
            let (pinned, from) = (self.reserve(piece.len())?, from.offset(number * SEGMENT_BYTES));
            // SAFETY: `pinned` has room for the piece, and no other copy uses it.
            unsafe { sys::cuMemcpyDtoHAsync_v2(pinned.cast(), from.0, piece.len(), self.handle) }.result()?;
            self.mark_segment()?;
            pending.push_back((piece, pinned, self.segment));
            // Each piece but the last fills a segment, so the next one needs a segment that has been emptied.
            let left_in_flight = if number + 1 == count { 0 } else { SEGMENTS - 1 };
            for (piece, pinned, segment) in pending.drain(..pending.len().saturating_sub(left_in_flight)) {
                self.wait_for(segment)?;
                // SAFETY: the copy into `pinned` has finished, and its segment has not been reserved again.
                unsafe { piece.as_mut_ptr().copy_from_nonoverlapping(pinned, piece.len()) };
            }
        }
        Ok(())
    }

    /// # Safety
    /// No work is pending, and the stream is not used again.
    pub unsafe fn destroy(&mut self) {
        // SAFETY: the caller's promise. Each handle is released once.
        unsafe {
            self.released.drain(..).for_each(|event| _ = result::event::destroy(event));
            self.ring.take().inspect(|ring| _ = result::free_host(ring.cast()));
            let _ = result::stream::destroy(self.handle);
        }
    }
}
