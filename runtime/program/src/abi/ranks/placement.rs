//! Which cores and which GPU fall to a rank, and whether all ranks run the same program.

use std::hash::{DefaultHasher, Hash, Hasher as _};
use std::num::NonZeroUsize;

use super::*;
use crate::abi::{Image, Settings};
use crate::settings::{chosen_threads, cores, positive_number};

pub struct Place {
    /// How many ranks of the same host come before this one.
    pub on_host: usize,
    pub threads: NonZeroUsize,
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Of the host's name, and of the cores that the launcher has bound this process to.
fn whereabouts() -> [u64; 2] {
    let (mut name, mut mask) = ([0u8; 256], [0u64; 128]);
    // SAFETY: each call writes no more than the size that it is given.
    unsafe {
        libc::gethostname(name.as_mut_ptr().cast(), size_of_val(&name));
        libc::sched_getaffinity(0, size_of_val(&mask), mask.as_mut_ptr().cast());
    }
    [hash(name), hash(mask)]
}

impl Ranks {
    pub fn take_place(&mut self, image: &Image, settings: &Settings) -> Result<Place, Stop> {
        let ([host, mask], columns) = (whereabouts(), positive_number("APTC_RANK_COLUMNS"));
        let columns_or_0 = columns.clone().ok().flatten().map_or(0, NonZeroUsize::get);
        let program = hash((serde_json::to_vec(image).expect("an image is plain data"), &settings.arguments));
        let all = self.world.gather_words([host, mask, program, columns_or_0 as u64]);
        if all.iter().any(|other| other[2] != program) {
            return Err(Stop::fault(
                "the ranks do not all run the same program with the same arguments; \
                 for hosts with different CPUs, name one that all have in --arch",
            ));
        }
        columns?;
        self.planner.job.columns = all[0][3] as usize;
        if !self.count().is_multiple_of(self.planner.job.columns.max(1)) {
            return Err(Stop::fault(format!("APTC_RANK_COLUMNS must divide the number of ranks, {}", self.count())));
        }
        let (sharing, cores) = (all.iter().filter(|other| other[..2] == [host, mask]).count(), cores());
        let threads = chosen_threads(settings.threads)?.or(NonZeroUsize::new(cores / sharing));
        let threads = threads.unwrap_or(NonZeroUsize::MIN);
        self.world.spins = sharing.saturating_mul(threads.get()) <= cores;
        Ok(Place { on_host: all[..self.world.rank()].iter().filter(|other| other[0] == host).count(), threads })
    }
}
