//! Operations of all ranks together, each in as many rounds as the logarithm of their number. MPI's own would keep a
//! core busy while they wait, and could not be counted.

use crate::world::{Channel, World};

/// Of one message of a broadcast.
const SEGMENT_BYTES: usize = 16 << 20;

impl World {
    fn distances(&self) -> impl Iterator<Item = usize> + use<> {
        let size = self.size();
        (0..).map(|round| 1 << round).take_while(move |&distance| distance < size)
    }

    /// Sends to the rank so far before this one, and receives from the one so far after it. Nothing is no message.
    fn shift(&mut self, bytes: &[u8], length: usize, distance: usize, channel: Channel) -> Option<Vec<u8>> {
        let [to, from] = [self.size() - distance, distance].map(|offset| (self.rank() + offset) % self.size());
        let received = (length > 0).then(|| self.receive(length, from, channel));
        if !bytes.is_empty() {
            let mut buffer = self.buffer(bytes.len());
            buffer.copy_from_slice(bytes);
            let sent = self.send(buffer, to, channel);
            let buffer = self.wait(sent)?;
            self.recycle(buffer);
        }
        received.map_or(Some(Vec::new()), |own| self.wait(own))
    }

    /// The least of all ranks' values, by dissemination. `None` at the deadline.
    pub fn least(&mut self, mut value: u64, channel: Channel) -> Option<u64> {
        for distance in self.distances() {
            let other = self.shift(&value.to_le_bytes(), size_of::<u64>(), distance, channel)?;
            value = value.min(u64::from_le_bytes(other[..].try_into().expect("it has the length that was asked for")));
            self.recycle(other);
        }
        Some(value)
    }

    /// The parts of all ranks, which have these `sizes`, by Bruck's algorithm. They start with this rank's `own`, and
    /// go round from the last rank to the first.
    pub fn gather_from_own(&mut self, mut own: Vec<u8>, sizes: &[usize]) -> Vec<u8> {
        let (rank, size) = (self.rank(), self.size());
        let total =
            |first: usize, count: usize| (first..first + count).map(|at| sizes[(rank + at) % size]).sum::<usize>();
        for distance in self.distances() {
            let count = distance.min(size - distance);
            let more = self.shift(&own[..total(0, count)], total(distance, count), distance, Channel::Data);
            let more = more.expect("only an agreement has a deadline");
            own.extend_from_slice(&more);
            self.recycle(more);
        }
        own
    }

    /// The words of all ranks, in their order.
    pub fn gather_words<const N: usize>(&mut self, own: [u64; N]) -> Vec<[u64; N]> {
        let own = own.map(u64::to_le_bytes).concat();
        let sizes = vec![own.len(); self.size()];
        let all = self.gather_from_own(own, &sizes);
        let words = |part: &[u8]| std::array::from_fn(|at| u64::from_le_bytes(part.as_chunks().0[at]));
        let mut all: Vec<_> = all.chunks(sizes[0]).map(words).collect();
        all.rotate_right(self.rank());
        all
    }

    /// What the first rank gives.
    pub fn broadcast(&mut self, own: Vec<u8>) -> Vec<u8> {
        let (is_first, mut sizes) = (self.rank() == 0, vec![0; self.size()]);
        let mut spread = |bytes: &[u8], length: usize| {
            sizes[0] = length;
            self.gather_from_own(if is_first { bytes.to_vec() } else { Vec::new() }, &sizes)
        };
        let length = spread(&own.len().to_le_bytes(), size_of::<usize>());
        let length = usize::from_le_bytes(length[..].try_into().expect("only the first rank gives bytes"));
        let mut all = if is_first { own } else { vec![0; length] };
        for segment in all.chunks_mut(SEGMENT_BYTES) {
            let bytes = spread(segment, segment.len());
            segment.copy_from_slice(&bytes);
        }
        all
    }
}
