//! What is kept of a compiled program, and its bytes: a checksum, a line of JSON, and the object files.

use aptc_runtime::abi::Image;
use serde::Serialize;
use serde::de::DeserializeOwned;
use twox_hash::XxHash3_128;

use super::Key;

pub struct Entry<Notes> {
    pub objects: Vec<Vec<u8>>,
    pub image: Image,
    /// What else checking the program has given.
    pub notes: Notes,
}

/// It covers the key, so that an entry under another's name counts as damaged.
fn checksum(key: Key, body: &[u8]) -> [u8; 16] {
    (XxHash3_128::oneshot(body) ^ key).to_le_bytes()
}

impl<Notes> Entry<Notes> {
    pub(super) fn encode(&self, key: Key) -> Vec<u8>
    where
        Notes: Serialize,
    {
        let lengths: Vec<_> = self.objects.iter().map(Vec::len).collect();
        let mut body = serde_json::to_vec(&(lengths, &self.image, &self.notes)).expect("these are plain data");
        body.push(b'\n');
        body.extend(self.objects.concat());
        [&checksum(key, &body)[..], &body].concat()
    }

    pub(super) fn decode(bytes: &[u8], key: Key) -> Option<Self>
    where
        Notes: DeserializeOwned,
    {
        let (_, body) = bytes.split_first_chunk().filter(|(sum, body)| **sum == checksum(key, body))?;
        let (line, mut rest) = body.split_at(body.iter().position(|&byte| byte == b'\n')? + 1);
        let (lengths, image, notes): (Vec<usize>, _, _) = serde_json::from_slice(line).ok()?;
        let objects = lengths.into_iter().map(|length| Some(rest.split_off(..length)?.to_vec()));
        Some(Self { objects: objects.collect::<Option<_>>()?, image, notes })
    }
}
