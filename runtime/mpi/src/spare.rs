//! Buffers of past messages. Faulting fresh pages in costs more than sending them.

const MOST_BUFFERS: usize = 32;
const MOST_BYTES: usize = 64 << 20;

/// Oldest first.
#[derive(Default)]
pub struct Spare(Vec<Vec<u8>>);

impl Spare {
    /// Of this length, with any contents.
    pub fn take(&mut self, length: usize) -> Vec<u8> {
        let fits = |own: &Vec<u8>| (length..=2 * length).contains(&own.capacity());
        let mut buffer = self.0.iter().rposition(fits).map_or_else(|| vec![0; length], |at| self.0.remove(at));
        buffer.resize(length, 0);
        buffer
    }

    pub fn give_back(&mut self, buffer: Vec<u8>) {
        self.0.push(buffer);
        while self.0.len() > MOST_BUFFERS || self.0.iter().map(Vec::capacity).sum::<usize>() > MOST_BYTES {
            self.0.remove(0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_and_short_messages_take_turns_in_one_buffer() {
        let mut spare = Spare::default();
        for length in [1000, 700, 1000, 999] {
            let buffer = spare.take(length);
            assert_eq!(buffer.len(), length);
            spare.give_back(buffer);
            assert_eq!(spare.0.len(), 1);
        }
    }
}
