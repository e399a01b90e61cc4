//! Starts a compiled program, in the compiler's process or as an executable of its own.

use std::ffi::{CStr, c_char, c_int};
use std::num::NonZeroUsize;
use std::panic::resume_unwind;
use std::sync::{Mutex, OnceLock};

use serde::{Deserialize, Serialize};

use super::gpu::Gpu;
use super::library::Export;
use super::*;
use crate::cpu;
use crate::float_mode::DefaultFloatMode;
use crate::gpu::{DeviceKind, Kernels};
use crate::host::{Host, Recorder};
use crate::parallel::Pool;
use crate::stream::Stream;

const USAGE_STATUS: c_int = 2;

pub type Main = unsafe extern "C-unwind" fn() -> i32;

/// What the runtime needs to know of a program. An executable or a library holds it as JSON.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Image {
    /// The literals, in the order of their handles.
    pub strings: Vec<String>,
    pub tolerant: bool,
    pub recursive: bool,
    /// The most stack that arrays take, unless the program is recursive.
    pub frame_bytes: usize,
    /// Bounds are not checked, so each array gets a spare row: programs for PPL overrun theirs by that much.
    pub unchecked: bool,
    /// The CPU features that the code uses, by LLVM's names.
    pub features: Vec<String>,
    /// Only a program for the GPU has them.
    pub kernels: Option<Kernels>,
    /// Only a library has them.
    pub exports: Vec<Export>,
}

impl Image {
    pub(super) unsafe fn from_json(text: *const c_char) -> Self {
        // SAFETY: the module's contract.
        serde_json::from_slice(unsafe { CStr::from_ptr(text) }.to_bytes()).expect("the compiler wrote it")
    }

    pub(super) fn host(&self, settings: Settings) -> Host {
        Host::for_program(&self.strings, self.tolerant, settings)
    }

    /// Fails if this machine's CPU cannot run the code.
    pub(super) fn pool(&self, chosen: Option<NonZeroUsize>) -> Result<Pool, Stop> {
        let present = cpu::features();
        let missing: Vec<_> = self.features.iter().filter(|used| !present.contains(used)).map(String::as_str).collect();
        if missing.is_empty() {
            return Ok(Pool::new(threads(chosen)?, self.worker_stack_bytes()));
        }
        Err(Stop::fault(format!(
            "this program was built for a CPU with {}; build it again here, or with --arch generic",
            missing.join(", ")
        )))
    }

    pub(super) fn gpu(&self, chosen: Option<DeviceKind>) -> Result<Option<Mutex<Gpu>>, Stop> {
        self.kernels.clone().map(|kernels| Gpu::open(kernels, chosen, self.unchecked).map(Mutex::new)).transpose()
    }

    /// Only the part that is used takes memory.
    pub(super) fn stack_bytes(&self) -> usize {
        if self.recursive { 256 << 20 } else { 80 << 20 }
    }

    /// There are many workers, and each stack counts against a limit on the address space.
    fn worker_stack_bytes(&self) -> usize {
        if self.recursive { self.stack_bytes() } else { self.frame_bytes + (8 << 20) }
    }
}

/// What the user chooses for one run. What is not chosen comes from the environment.
#[derive(Default)]
pub struct Settings {
    pub arguments: Vec<String>,
    pub threads: Option<NonZeroUsize>,
    pub device: Option<DeviceKind>,
    /// Takes the place of standard output and standard error.
    pub recorder: Option<Recorder>,
}

/// The number chosen, or else `APTC_THREADS`, or else `OMP_NUM_THREADS`, or else one for each core.
pub fn threads(chosen: Option<NonZeroUsize>) -> Result<usize, Stop> {
    const MOST_THREADS: usize = 4096;
    let threads = match (chosen, std::env::var("APTC_THREADS")) {
        (Some(threads), _) => threads,
        (None, Ok(text)) => {
            text.parse().map_err(|_| Stop::fault(format!("APTC_THREADS must be a positive number, not {text:?}")))?
        }
        (None, Err(_)) => {
            openmp_threads().or_else(|| std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN)
        }
    };
    Ok(threads.get().min(MOST_THREADS))
}

/// OpenMP lists a number for each level of nesting. The variable is not aptc's own, so a bad value is no error.
fn openmp_threads() -> Option<NonZeroUsize> {
    std::env::var("OMP_NUM_THREADS").ok()?.split(',').next()?.trim().parse().ok()
}

/// Runs `main`, reports a fault on standard error, and gives the exit status.
pub unsafe fn run(main: Main, image: Image, settings: Settings) -> i32 {
    // The threads that start from here inherit it.
    let _mode = DefaultFloatMode::enter();
    let equipment = image.pool(settings.threads).and_then(|pool| Ok((pool, image.gpu(settings.device)?)));
    let mut host = image.host(settings);
    let (pool, gpu) = match equipment {
        Ok(equipment) => equipment,
        Err(stop) => return host.finish(Err(stop)),
    };
    let run =
        Run { image: &image, pool: &pool, gpu: gpu.as_ref(), host: OnceLock::from(Mutex::new(host)), watch: None };
    // SAFETY: the module's contract.
    let body = || run.catch(|| Ok(unsafe { main() }));
    let outcome = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(image.stack_bytes()).spawn_scoped(scope, body);
        let thread = thread.map_err(|error| Stop::fault(format!("cannot start the program: {error}")))?;
        thread.join().unwrap_or_else(|panic| resume_unwind(panic))
    });
    let outcome = run.finish_kernels(outcome);
    run.host_at_once().finish(outcome)
}

/// What an executable's `main` calls.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aptc_start(
    count: c_int,
    words: *const *const c_char,
    main: Main,
    image: *const c_char,
) -> c_int {
    // SAFETY: ignoring a signal runs no code. The rest is the module's contract, and C's for `argv`.
    unsafe {
        // A closed pipe or a file size limit then makes a write fail, which is reported.
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        let argument = |position| {
            let word = CStr::from_ptr(*words.add(position));
            word.to_str().map(str::to_owned).map_err(|_| format!("error: the argument {word:?} is not UTF-8\n"))
        };
        match (1..count as usize).map(argument).collect() {
            Ok(arguments) => run(main, Image::from_json(image), Settings { arguments, ..Settings::default() }),
            Err(message) => {
                Stream::ERROR.report(&message);
                USAGE_STATUS
            }
        }
    }
}
