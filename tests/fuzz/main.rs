//! No reader may panic, hang or take memory out of proportion, whatever the file. See `docs/testing.md`.

mod memory;
mod mutate;
mod readers;
#[path = "../support/mod.rs"]
mod support;

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::FileExt as _;
use std::panic::catch_unwind;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use readers::{Reader, Sample};

const QUICK_INPUTS: u64 = 1500;
const MOST_KEPT: usize = 500;
const LONGEST_KEPT: usize = 20_000;
const MOST_SECONDS_AN_INPUT: f64 = 20.0;
/// What a reader may hold at once: this, and so much for each byte of the file.
const MOST_BYTES: (usize, usize) = (256 << 20, 4 << 10);

/// Of this process and its children, so that a busy machine neither shortens a run nor looks like a hang.
fn processor_seconds() -> f64 {
    let status = fs::read_to_string("/proc/self/stat").unwrap();
    let times = status.rsplit(") ").next().unwrap().split(' ').skip(11).take(4);
    times.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / 100.0
}

/// Ends the process if `inputs` stands still. It returns once that is `u64::MAX`.
fn watch(inputs: &AtomicU64, file: &Path) {
    let mut last = (0, processor_seconds());
    while last.0 != u64::MAX {
        std::thread::sleep(Duration::from_millis(50));
        let now = (inputs.load(Relaxed), processor_seconds());
        if now.0 != last.0 {
            last = now;
        } else if now.1 - last.1 > MOST_SECONDS_AN_INPUT {
            memory::abort(format_args!("the reader hangs on {}", file.display()));
        }
    }
}

/// The first plain words of a message. A mutant with new ones has reached new code, and is mutated further.
fn kind_of(message: &str) -> String {
    let words = message.split(['`', '"']).step_by(2).flat_map(str::split_whitespace);
    words.filter(|word| word.bytes().all(|byte| byte.is_ascii_lowercase())).take(5).collect()
}

/// Gives the first failure. `file` holds the input that is being tried, and so outlasts an abort.
fn campaign(reader: &Reader, seconds: Option<f64>, inputs: &AtomicU64, file: &Path) -> Result<(), String> {
    // The samples, mutants that were accepted, and those with a new kind of outcome.
    let mut pools = [(reader.samples)(), Vec::new(), Vec::new()];
    let (mut kinds, mut accepted, current) = (HashSet::new(), 0, fs::File::create(file).unwrap());
    let seed = std::env::var("APTC_FUZZ_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (mut random, start) = (fastrand::Rng::with_seed(seed), processor_seconds());
    let goes_on = |done: u64| match seconds {
        Some(seconds) => !done.is_multiple_of(64) || processor_seconds() - start < seconds,
        None => done < QUICK_INPUTS / reader.cost,
    };
    while goes_on(inputs.fetch_add(1, Relaxed)) {
        let [sample, other] = [(); 2].map(|()| {
            let pool = Some(&pools[random.usize(..3)]).filter(|pool| !pool.is_empty()).unwrap_or(&pools[0]);
            &pool[random.usize(..pool.len())]
        });
        let mutant = Sample { ending: sample.ending, bytes: mutate::mutate(&sample.bytes, &other.bytes, &mut random) };
        current.write_all_at(&mutant.bytes, 0).and_then(|()| current.set_len(mutant.bytes.len() as u64)).unwrap();
        memory::allow(MOST_BYTES.0 + MOST_BYTES.1 * mutant.bytes.len());
        let outcome = catch_unwind(|| (reader.read)(&mutant));
        let outcome = outcome.map_err(|_| format!("{} fails as .{}", file.display(), mutant.ending))?;
        accepted += usize::from(outcome.is_ok());
        if kinds.insert(kind_of(outcome.as_ref().unwrap_or_else(|message| message))) {
            pools[2].push(mutant);
        } else if outcome.is_ok() && mutant.bytes.len() < LONGEST_KEPT {
            pools[1].push(mutant);
            if pools[1].len() > MOST_KEPT {
                pools[1].swap_remove(random.usize(..MOST_KEPT));
            }
        }
    }
    let (inputs, seconds) = (inputs.load(Relaxed) - 1, processor_seconds() - start);
    println!(
        "{}: {inputs} inputs in {seconds:.0} s, {accepted} accepted, {} kinds of outcome",
        reader.name,
        kinds.len()
    );
    if accepted == 0 || kinds.len() < 10 { Err("the mutants do not reach far".into()) } else { Ok(()) }
}

fn fuzz(reader: &Reader) {
    // Memory and time are counted for the whole process.
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock();
    let seconds = std::env::var("APTC_FUZZ_SECONDS").ok().map(|seconds| seconds.parse().unwrap());
    let (inputs, file) =
        (AtomicU64::new(0), Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("fuzz-{}", reader.name)));
    let outcome = std::thread::scope(|scope| {
        scope.spawn(|| watch(&inputs, &file));
        let outcome = catch_unwind(|| campaign(reader, seconds, &inputs, &file));
        inputs.store(u64::MAX, Relaxed);
        outcome
    });
    drop(turn);
    outcome.unwrap().unwrap();
}

#[test]
fn source() {
    fuzz(&readers::SOURCE);
}

#[test]
fn sleptsov_nets() {
    fuzz(&readers::SLEPTSOV);
}

#[test]
fn interaction_nets() {
    fuzz(&readers::INTERACTION);
}

#[test]
fn filters() {
    fuzz(&readers::FILTERS);
}

#[test]
fn tables() {
    fuzz(&readers::TABLES);
}

#[test]
fn arrays_and_images() {
    fuzz(&readers::ARRAYS);
}

#[test]
fn ptx() {
    fuzz(&readers::PTX);
}
