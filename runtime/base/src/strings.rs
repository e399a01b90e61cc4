//! The strings of a running program. Equal strings share one handle, so a `String` is copied and compared like a number.
//!
//! A string is a prefix of a buffer. Joining onto the longest string of a buffer extends that buffer, and the hash of
//! the result follows from those of the parts, so appending costs only what is appended. Whoever runs the program
//! knows where its handles are, and passes them to a mark-and-sweep collection from time to time.

use std::collections::{BTreeSet, TryReserveError};

/// What a string takes besides its text.
const OVERHEAD_BYTES: usize = 128;
const LEAST_BYTES_BETWEEN_COLLECTIONS: usize = 1 << 20;

/// A polynomial hash: the bytes are the digits of a number, modulo a prime.
#[derive(Clone, Copy, Debug)]
struct Hash {
    value: u64,
    /// The base to the power of the length.
    shift: u64,
}

impl Hash {
    const PRIME: u64 = (1 << 61) - 1;
    const BASE: u64 = 0x0b50_4f33_3f9d_e649;

    fn of(text: &str) -> Self {
        let digit = |byte: u8| Self { value: u64::from(byte) + 1, shift: Self::BASE };
        text.bytes().map(digit).fold(Self { value: 0, shift: 1 }, Self::followed_by)
    }

    fn followed_by(self, next: Self) -> Self {
        let shifted = |number: u64, addend: u64| {
            let wide = u128::from(number) * u128::from(next.shift) + u128::from(addend);
            ((wide as u64 & Self::PRIME) + (wide >> 61) as u64) % Self::PRIME
        };
        Self { value: shifted(self.value, next.value), shift: shifted(self.shift, 0) }
    }
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    buffer: usize,
    length: usize,
    hash: Hash,
}

/// A table that reuses the places of what was removed.
#[derive(Clone, Debug)]
struct Slab<T> {
    items: Vec<Option<T>>,
    free: Vec<usize>,
}

impl<T> Slab<T> {
    const EMPTY: Self = Self { items: Vec::new(), free: Vec::new() };

    fn add(&mut self, item: T) -> usize {
        let place = self.free.pop().unwrap_or_else(|| {
            self.items.push(None);
            self.items.len() - 1
        });
        self.items[place] = Some(item);
        place
    }

    fn retain(&mut self, mut keep: impl FnMut(usize, &mut T) -> bool) {
        for (place, item) in self.items.iter_mut().enumerate().rev() {
            self.free.extend(item.take_if(|item| !keep(place, item)).map(|_| place));
        }
    }
}

/// Handle 0 is the empty string, so zeroed memory is an array of empty strings.
#[derive(Clone, Debug)]
pub struct Strings {
    entries: Slab<Entry>,
    buffers: Slab<String>,
    /// Each handle, after the value of its hash.
    by_hash: BTreeSet<(u64, u64)>,
    /// How many bytes may be added before the next collection is due.
    allowance: usize,
}

impl Default for Strings {
    fn default() -> Self {
        let (by_hash, allowance) = (BTreeSet::new(), LEAST_BYTES_BETWEEN_COLLECTIONS);
        let mut strings = Self { entries: Slab::EMPTY, buffers: Slab::EMPTY, by_hash, allowance };
        strings.intern("");
        strings
    }
}

impl Strings {
    fn entry(&self, handle: u64) -> Entry {
        self.entries.items[handle as usize].expect("a string in use has not been freed")
    }

    fn buffer(&self, entry: Entry) -> &String {
        self.buffers.items[entry.buffer].as_ref().expect("a buffer outlives its strings")
    }

    fn find(&self, hash: Hash, is_wanted: impl Fn(u64) -> bool) -> Option<u64> {
        let candidates = self.by_hash.range((hash.value, 0)..=(hash.value, u64::MAX));
        candidates.map(|&(_, handle)| handle).find(|&handle| is_wanted(handle))
    }

    fn add(&mut self, entry: Entry, new_bytes: usize) -> u64 {
        let handle = self.entries.add(entry) as u64;
        self.by_hash.insert((entry.hash.value, handle));
        self.allowance = self.allowance.saturating_sub(new_bytes + OVERHEAD_BYTES);
        handle
    }

    pub fn intern(&mut self, text: &str) -> u64 {
        let hash = Hash::of(text);
        self.find(hash, |handle| self.get(handle) == text).unwrap_or_else(|| {
            let buffer = self.buffers.add(text.to_owned());
            self.add(Entry { buffer, length: text.len(), hash }, text.len())
        })
    }

    pub fn concatenate(&mut self, first: u64, second: u64) -> Result<u64, TryReserveError> {
        let (head, tail) = (self.entry(first), self.entry(second));
        let (length, hash) = (head.length + tail.length, head.hash.followed_by(tail.hash));
        let is_result = |handle| {
            self.get(handle).split_at_checked(head.length).is_some_and(|(start, end)| {
                end == self.get(second) && (self.entry(handle).buffer == head.buffer || start == self.get(first))
            })
        };
        if let Some(known) = self.find(hash, is_result) {
            return Ok(known);
        }
        let extends = self.buffer(head).len() == head.length;
        let parts = [if extends { "" } else { self.get(first) }, self.get(second)];
        let mut added = String::new();
        added.try_reserve_exact(parts[0].len() + parts[1].len())?;
        added.extend(parts);
        let new_bytes = added.len();
        let buffer = match &mut self.buffers.items[head.buffer] {
            Some(buffer) if extends => {
                buffer.try_reserve(new_bytes)?;
                buffer.push_str(&added);
                head.buffer
            }
            _ => self.buffers.add(added),
        };
        Ok(self.add(Entry { buffer, length, hash }, new_bytes))
    }

    pub fn get(&self, handle: u64) -> &str {
        let entry = self.entry(handle);
        &self.buffer(entry)[..entry.length]
    }

    pub fn contains(&self, handle: u64) -> bool {
        self.entries.items.get(handle as usize).is_some_and(Option::is_some)
    }

    pub fn count(&self) -> usize {
        self.by_hash.len()
    }

    /// In the order of their handles, which have no gaps until the first collection.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.entries.items.len() as u64).filter(|&handle| self.contains(handle)).map(|handle| self.get(handle))
    }

    /// Whether enough has been added to pay for a collection.
    pub fn is_collection_due(&self) -> bool {
        self.allowance == 0
    }

    /// Frees all strings but those in `roots`, which may hold other numbers too.
    pub fn collect(&mut self, roots: impl Iterator<Item = u64>) {
        let (mut marked, mut root_count) = (vec![false; self.entries.items.len()], 0);
        for root in roots {
            root_count += 1;
            marked.get_mut(root as usize).into_iter().for_each(|mark| *mark = true);
        }
        let mut longest = vec![None; self.buffers.items.len()];
        self.entries.retain(|handle, entry| {
            if marked[handle] {
                longest[entry.buffer] = longest[entry.buffer].max(Some(entry.length));
            } else {
                self.by_hash.remove(&(entry.hash.value, handle as u64));
            }
            marked[handle]
        });
        self.buffers.retain(|place, buffer| {
            buffer.truncate(longest[place].unwrap_or(0));
            buffer.shrink_to(2 * buffer.len());
            longest[place].is_some()
        });
        let live_bytes = longest.into_iter().flatten().sum::<usize>() + self.count() * OVERHEAD_BYTES;
        let scanned_bytes = (root_count + marked.len()) * size_of::<u64>();
        self.allowance = LEAST_BYTES_BETWEEN_COLLECTIONS.max(live_bytes + scanned_bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_texts_have_one_handle_however_they_were_joined_or_collected() {
        let (mut strings, mut state) = (Strings::default(), 1u64);
        let mut random = |end: usize| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) as usize % end
        };
        let mut held =
            ["", "a", "b", "é", "ab", "", "", "", "", ""].map(|text| (strings.intern(text), text.to_owned()));
        for round in 0..20_000 {
            let (first, second) = (&held[random(10)], &held[random(10)]);
            let joined = (strings.concatenate(first.0, second.0).unwrap(), format!("{}{}", first.1, second.1));
            assert_eq!((strings.get(joined.0).to_owned(), strings.intern(&joined.1)), (joined.1.clone(), joined.0));
            held[5 + random(5)] = if joined.1.len() < 12 { joined } else { held[random(5)].clone() };
            if round % 7 == 0 {
                strings.collect(held.iter().map(|(handle, _)| *handle).chain([u64::MAX]));
                assert!(strings.count() <= held.len());
            }
            assert!(held.iter().all(|(handle, text)| strings.get(*handle) == text));
        }
    }

    #[test]
    fn appending_shares_one_buffer() {
        let mut strings = Strings::default();
        let piece = strings.intern("piece");
        let whole = (0..5000).fold(strings.intern("start"), |whole, _| strings.concatenate(whole, piece).unwrap());
        assert_eq!(strings.get(whole), format!("start{}", "piece".repeat(5000)));
        assert_eq!(strings.buffers.items.iter().flatten().map(String::len).sum::<usize>(), 5 * 5002);
    }
}
