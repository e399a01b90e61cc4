//! The native code of interaction nets, so that a net which has run before is fast at once and needs no LLVM.

use aptc_inet::native::{Code, Compiler, Listing, Profile};
use aptc_runtime::abi::Image;

use super::Entry;
use super::key::{Key, key_of};
use super::store::Store;
use crate::backend::llvm::inet;
use crate::driver::Error;

#[derive(Debug)]
pub struct CachedNetCompiler(Option<Store>);

impl CachedNetCompiler {
    /// Fails only if the environment's settings make no sense.
    pub fn new() -> Result<Self, Error> {
        Store::from_environment().map(Self)
    }

    fn place(&self, listing: Listing) -> Option<(&Store, Key)> {
        Some((self.0.as_ref()?, key_of(listing)?))
    }
}

impl Compiler for CachedNetCompiler {
    fn compile(&self, listing: Listing, profile: &Profile) -> Result<Box<dyn Code>, String> {
        let entry = Entry { objects: inet::compile(listing, profile)?, image: Image::default(), notes: profile };
        if let Some((store, key)) = self.place(listing) {
            let _ = store.write(key, &entry.encode(key));
        }
        inet::load(&entry.objects)
    }

    fn recall(&self, listing: Listing) -> Option<(Box<dyn Code>, Profile)> {
        let (store, key) = self.place(listing)?;
        let entry = Entry::decode(&store.read(key).ok()?, key)?;
        Some((inet::load(&entry.objects).ok()?, entry.notes))
    }
}
