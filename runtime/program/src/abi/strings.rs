//! Frees the strings that generated code no longer holds.
//!
//! Strings are made only on the thread that runs `main` or an entry, outside parallel nests. At that point each handle
//! that is still needed lies in an array of strings on the heap, of which the current scope keeps a list.

use std::sync::MutexGuard;

use super::*;
use crate::host::Host;

/// The host, for a call that gives values of the type `made`.
pub(super) fn host_for<'a>(site: Site, made: Element) -> MutexGuard<'a, Host> {
    let run = Run::current();
    let mut host = run.host();
    if made == Element::String && host.strings.is_collection_due() {
        let arrays = run::string_arrays();
        if let Some(mut gpu) = run.gpu() {
            site.expect(arrays.iter().try_for_each(|&cells| gpu.fetch(cells.cast::<u8>() as usize)));
        }
        // SAFETY: the arrays are live and were filled when they were made, and no generated code is running.
        host.collect_strings(arrays.iter().flat_map(|&cells| unsafe { &*cells }).copied());
    }
    host
}
