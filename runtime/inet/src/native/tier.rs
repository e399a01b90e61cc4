//! When to compile: once register code has taken about half the time that compiling would, and again when what
//! native code leaves to it has. That is early, since the cache lets later runs gain too. Time is counted in
//! instructions, so work that native code would not shorten does not count.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Mutex, MutexGuard, OnceLock};

use super::listing::MOST_COMPILED;
use super::{Code, Compiler, Entry, Listing, Profile};
use aptc_base::fault::Stop;

/// A thread watches this many interactions after each interval.
pub const SAMPLE: u64 = 1 << 10;
pub const SAMPLE_INTERVAL: u64 = 127 * SAMPLE;

/// The instructions of register code that pay for a look into the cache, for loading LLVM, and for compiling one.
const RECALLING: u64 = 200_000;
const LOADING: u64 = 1_200_000;
const COMPILING: u64 = 80_000;

/// Each has to wait twice as long as the one before, so few runs get this far.
const MOST_VERSIONS: usize = 16;

pub struct Tier<'a> {
    listing: Listing<'a>,
    compiler: &'a dyn Compiler,
    /// See [`crate::Settings::fixed_native`].
    fixed: Option<u64>,
    /// A thread may still be in an older one, so all are kept.
    versions: [OnceLock<Box<dyn Code>>; MOST_VERSIONS],
    count: AtomicUsize,
    record: Mutex<Record>,
}

#[derive(Default)]
pub struct Record {
    pub profile: Profile,
    /// For each thread, an estimate of the instructions that it has run in register code since the last version.
    heat: Vec<u64>,
    has_recalled: bool,
    has_given_up: bool,
}

impl<'a> Tier<'a> {
    pub fn new(listing: Listing<'a>, compiler: &'a dyn Compiler, fixed: Option<u64>, threads: usize) -> Self {
        let record = Mutex::new(Record { heat: vec![0; threads], ..Record::default() });
        Self { listing, compiler, fixed, versions: Default::default(), count: 0.into(), record }
    }

    /// Of the newest version.
    pub fn entry(&self) -> Option<Entry> {
        Some(self.versions[self.count.load(Acquire).checked_sub(1)?].get()?.entry())
    }

    /// The length of a slice that has to be watched before any other.
    pub fn rehearsal(&self) -> Option<u64> {
        self.fixed.filter(|_| self.entry().is_none())
    }

    /// One thread watches or compiles at a time, and the others go on.
    pub fn watch(&self) -> Option<MutexGuard<'_, Record>> {
        self.record.try_lock().ok().filter(|record| !record.has_given_up)
    }

    /// Comes after a slice that was watched.
    pub fn review(&self, record: &mut Record, thread: usize) -> Result<(), Stop> {
        if let Some(watched) = self.fixed {
            if watched == 0 {
                record.profile = Profile::guessed(self.listing);
            }
            self.add(self.compiler.compile(self.listing, &record.profile).map_err(Stop::fault)?, record);
            record.has_given_up = true;
            return Ok(());
        }
        record.heat[thread] += std::mem::take(&mut record.profile.visits) * (1 + SAMPLE_INTERVAL / SAMPLE);
        // Many threads get hot sooner, but compiling takes them no less time.
        let heat = record.heat.iter().sum::<u64>().min(2 * record.heat[thread]);
        let length = record.profile.instructions().len().min(MOST_COMPILED) as u64;
        if heat >= RECALLING
            && !std::mem::replace(&mut record.has_recalled, true)
            && let Some((code, profile)) = self.compiler.recall(self.listing)
        {
            record.profile = profile;
            self.add(code, record);
        } else if heat >= (LOADING + COMPILING * length) << self.count.load(Acquire) {
            match self.compiler.compile(self.listing, &record.profile) {
                Ok(code) => self.add(code, record),
                Err(_) => record.has_given_up = true,
            }
        }
        Ok(())
    }

    fn add(&self, code: Box<dyn Code>, record: &mut Record) {
        let count = self.count.load(Acquire);
        self.versions[count].get_or_init(|| code);
        self.count.store(count + 1, Release);
        record.heat.fill(0);
        record.has_given_up = count + 1 == MOST_VERSIONS;
    }
}
