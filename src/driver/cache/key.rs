//! All that the code of a program depends on, as one number.

use std::ffi::OsString;
use std::fs::File;
use std::hash::{Hash, Hasher};
use std::io;

use twox_hash::XxHash3_128;

use super::build_id::build_id;
use crate::driver::{Files, Options, PlanFile, Roots, read_source};
use crate::limits;

/// The cache is private, so the hash need only withstand chance.
pub type Key = u128;

/// What is to be compiled.
pub struct Request<'a> {
    pub files: &'a Files,
    pub roots: &'a Roots,
    pub options: &'a Options,
    /// Whether the plan beside the program counts.
    pub is_tuned: bool,
    /// Names the form of the notes, which hold rendered warnings.
    pub style: &'a str,
}

/// What a request does not say.
#[derive(Clone, Hash)]
struct Surroundings {
    compiler: &'static [u8],
    llvm: Option<OsString>,
    cpu_features: Vec<String>,
    plan: Option<Result<String, io::ErrorKind>>,
}

struct Digest(XxHash3_128);

impl Hasher for Digest {
    fn write(&mut self, bytes: &[u8]) {
        self.0.write(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.finish_128() as u64
    }
}

impl Surroundings {
    /// A compiler that was linked without a build ID could not tell its own entries from those of others.
    fn with(plan: Option<Result<String, io::ErrorKind>>) -> Option<Self> {
        let (llvm, cpu_features) = (std::env::var_os("APTC_LLVM"), aptc_runtime::cpu::features());
        Some(Self { compiler: build_id()?, llvm, cpu_features, plan })
    }
}

/// For code that is not made from source files.
pub(super) fn key_of(subject: impl Hash) -> Option<Key> {
    let mut digest = Digest(XxHash3_128::new());
    (Surroundings::with(None)?, subject).hash(&mut digest);
    Some(digest.0.finish_128())
}

impl Request<'_> {
    pub(super) fn key(&self) -> Option<Key> {
        let plan = Some(PlanFile::path_for(self.files.root())).filter(|path| self.is_tuned && path.is_file());
        let read = |path| File::open(path).and_then(|file| read_source(file, limits::SOURCE_BYTES));
        Some(self.key_in(&Surroundings::with(plan.map(|path| read(path).map_err(|error| error.kind())))?))
    }

    fn key_in(&self, surroundings: &Surroundings) -> Key {
        let (Self { files, roots, options, is_tuned: _, style }, mut digest) = (self, Digest(XxHash3_128::new()));
        // A file's name decides its dialect, and faults quote it.
        let files: Vec<_> = files.sources.names().zip(files.sources.texts()).collect();
        (surroundings, files, roots, options, style).hash(&mut digest);
        digest.0.finish_128()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::driver::{Overlay, Target, identity};

    /// `tests/library/cache.rs` changes those parts that a user can from outside.
    #[test]
    fn each_part_changes_the_key() {
        let files = |name: &str, text| Files::gather(name.as_ref(), &Overlay::from([(identity(name.as_ref()), text)]));
        let files = [("p.apt", "p {}"), ("p.par", "p {}"), ("p.apt", "q {}")].map(|own| files(own.0, own.1).unwrap());
        let options = Options::optimised(Target::Cpu);
        let request = Request { files: &files[0], roots: &Roots::Main, options: &options, is_tuned: true, style: "" };
        let machine = Surroundings { compiler: b"1", llvm: None, cpu_features: vec!["avx2".into()], plan: None };
        let other_options = [
            Options { target: Target::Ptx, ..options.clone() },
            Options { optimise: false, ..options.clone() },
            Options { strict_fp: true, ..options.clone() },
            Options { unchecked: true, ..options.clone() },
            Options { splitting: crate::driver::Splitting::WhatIsLarge, ..options.clone() },
            Options { profile: true, ..options.clone() },
            Options { gpu_plan: Some(crate::machine::Gpu::ANY), ..options.clone() },
            Options { arch: Some("generic".into()), ..options.clone() },
        ];
        let other_machines = [
            Surroundings { compiler: b"2", ..machine.clone() },
            Surroundings { llvm: Some("libLLVM.so".into()), ..machine.clone() },
            Surroundings { cpu_features: vec![], ..machine.clone() },
            Surroundings { cpu_features: vec!["avx2".into(), "fma".into()], ..machine.clone() },
            Surroundings { plan: Some(Ok(String::new())), ..machine.clone() },
            Surroundings { plan: Some(Err(io::ErrorKind::PermissionDenied)), ..machine.clone() },
        ];
        let mut keys = Vec::from_iter(files.iter().map(|files| Request { files, ..request }.key_in(&machine)));
        keys.extend(other_options.iter().map(|options| Request { options, ..request }.key_in(&machine)));
        keys.extend(other_machines.iter().map(|machine| request.key_in(machine)));
        keys.push(Request { roots: &Roots::Test("test_a".into()), ..request }.key_in(&machine));
        keys.push(Request { style: "json", ..request }.key_in(&machine));
        assert_eq!(keys.iter().collect::<HashSet<_>>().len(), keys.len());
        assert_eq!(keys[0], request.key_in(&machine.clone()));
    }
}
