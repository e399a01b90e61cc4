//! Measures what the machine can do at best, in about a fifth of a second.

use std::fmt;
use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use crate::element::Element;
use crate::memory::Buffer;
use crate::parallel::Pool;

/// The best of so many counts, since all that disturbs a trial makes it slower.
const TRIALS: usize = 4;
/// Far more than the caches hold. Each thread adds some, since machines with many cores have large caches.
const SWEPT_BYTES: usize = 256 << 20;
const BYTES_PER_THREAD: usize = 16 << 20;
const MOST_SWEPT_BYTES: usize = 1 << 30;
/// Enough independent sums to hide the latency of two units.
const CHAINS: usize = 12;
const ROUNDS: usize = 1 << 20;

/// Both rates are in units of 10^9 a second.
#[derive(Clone, Copy, Debug)]
pub struct Peaks {
    pub threads: usize,
    /// Bytes read plus bytes written. `None` if there was no room to measure it.
    pub bandwidth: Option<f64>,
    /// A fused multiply-add counts as two operations.
    pub double_precision: f64,
}

impl Peaks {
    /// A library prints a table for each call, and measures for the first.
    pub fn on(pool: &Pool) -> Self {
        static KNOWN: Mutex<Option<Peaks>> = Mutex::new(None);
        let threads = pool.threads();
        // Nothing waits for the lock, which the child of a `fork` may find held for good.
        let known = KNOWN.try_lock().ok().and_then(|known| *known).filter(|known| known.threads == threads);
        let peaks = known.unwrap_or_else(|| Self {
            threads,
            bandwidth: bandwidth(pool),
            double_precision: best_rate(pool, &|_| multiply_and_add()),
        });
        if let Ok(mut known) = KNOWN.try_lock() {
            *known = Some(peaks);
        }
        peaks
    }

    pub fn arithmetic(&self, is_single_precision: bool) -> f64 {
        self.double_precision * if is_single_precision { 2.0 } else { 1.0 }
    }
}

impl fmt::Display for Peaks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "peaks measured on {} thread{}: ", self.threads, if self.threads == 1 { "" } else { "s" })?;
        self.bandwidth.iter().try_for_each(|rate| write!(f, "{rate:.1} GB/s of memory, "))?;
        write!(f, "{:.1} GFLOP/s in Double, {:.1} in Float", self.arithmetic(false), self.arithmetic(true))
    }
}

/// `work` takes the number of a thread, and says how much it has done.
fn best_rate(pool: &Pool, work: &(dyn Fn(usize) -> usize + Sync)) -> f64 {
    let trial = |_| {
        let (done, start) = (AtomicUsize::new(0), Instant::now());
        pool.run(pool.threads(), &|own| _ = done.fetch_add(work(own), Relaxed));
        done.into_inner() as f64 / start.elapsed().as_nanos().max(1) as f64
    };
    (0..TRIALS).map(trial).fold(0.0, f64::max)
}

/// The better of updating an array in place and of only reading it. Neither moves a line that is not counted.
fn bandwidth(pool: &Pool) -> Option<f64> {
    let bytes = (pool.threads() * BYTES_PER_THREAD).clamp(SWEPT_BYTES, MOST_SWEPT_BYTES);
    let mut buffer = Buffer::filled(Element::UInt8, &[bytes as i64], 0).ok()?;
    let words: &mut [u64] = bytemuck::cast_slice_mut(&mut buffer);
    let parts: Vec<_> = words.chunks_mut(words.len().div_ceil(pool.threads())).map(Mutex::new).collect();
    let sweep = |touch: fn(&mut [u64]) -> usize| {
        let touch = |part: &Mutex<&mut [u64]>| touch(&mut part.lock().unwrap_or_else(PoisonError::into_inner));
        best_rate(pool, &|own| parts.get(own).map_or(0, touch))
    };
    // Updates come first: until a page is written, all reads go to one page of zeros.
    let updating = sweep(|words| {
        words.iter_mut().for_each(|word| *word += 1);
        2 * size_of_val(black_box(words))
    });
    let reading = sweep(|words| {
        black_box(words.iter().fold(0, |all, word| all ^ word));
        size_of_val(words)
    });
    Some(updating.max(reading))
}

/// Gives the number of operations.
fn multiply_and_add() -> usize {
    #[cfg(target_arch = "x86_64")]
    {
        // In assembly, since the runtime is compiled for the oldest processors.
        macro_rules! chains {
            ($register:literal) => {
                // SAFETY: the processor has the instructions, and they touch only registers that a call may change.
                unsafe {
                    std::arch::asm!(
                        "vzeroall",
                        "2:",
                        ".irp sum, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11",
                        concat!("vfmadd231pd ", $register, "\\sum, ", $register, "14, ", $register, "15"),
                        ".endr",
                        "dec rcx",
                        "jnz 2b",
                        "vzeroupper",
                        inout("rcx") ROUNDS => _,
                        clobber_abi("C"),
                        options(nomem, nostack),
                    )
                }
            };
        }
        if std::arch::is_x86_feature_detected!("avx512f") {
            chains!("zmm");
            return 2 * 8 * CHAINS * ROUNDS;
        }
        if std::arch::is_x86_feature_detected!("fma") {
            chains!("ymm");
            return 2 * 4 * CHAINS * ROUNDS;
        }
    }
    // Vectors of two, which every processor has.
    let (mut sums, factor, term) = (black_box([1.0f64; 2 * CHAINS]), black_box(0.5), black_box(1.0));
    for _ in 0..ROUNDS {
        sums =
            sums.map(|sum| if cfg!(target_arch = "aarch64") { sum.mul_add(factor, term) } else { sum * factor + term });
    }
    2 * black_box(sums).len() * ROUNDS
}
