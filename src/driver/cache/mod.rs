//! Compiled programs on disk. The cache only saves time: whatever goes wrong with it, the program is compiled.
//! `docs/cache.md` describes it for users.

mod build_id;
mod entry;
mod key;
mod nets;
mod store;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::entry::Entry;
use self::key::Key;
pub use self::key::Request;
pub use self::nets::CachedNetCompiler;
use self::store::Store;
use super::Error;

/// The place of one request's code.
pub struct Slot {
    store: Store,
    key: Key,
}

impl Slot {
    /// `None` if there is no cache. Fails only if the environment's settings make no sense.
    pub fn find(request: &Request) -> Result<Option<Self>, Error> {
        // The log is wanted from this very run.
        let store = Store::from_environment()?.filter(|_| std::env::var_os("APTC_PASS_LOG").is_none());
        Ok(store.and_then(|store| Some(Self { store, key: request.key()? })))
    }

    pub fn read<Notes: DeserializeOwned>(&self) -> Option<Entry<Notes>> {
        Entry::decode(&self.store.read(self.key).ok()?, self.key)
    }

    /// The request is looked at again, since the parser may have found other files, or the stored plan have changed.
    pub fn write<Notes: Serialize>(&self, request: &Request, entry: &Entry<Notes>) {
        if request.key() == Some(self.key) {
            let _ = self.store.write(self.key, &entry.encode(self.key));
        }
    }
}
