//! Starts a compiled program, in the compiler's process or as an executable of its own.

use std::ffi::{CStr, c_char, c_int};
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use serde::{Deserialize, Serialize};

use super::*;
use crate::data::Severity;
use crate::gpu::{DeviceKind, Kernels};
use crate::strings::Strings;

pub type Main = unsafe extern "C-unwind" fn() -> i32;

/// What the runtime needs to know of a program. An executable holds it as JSON.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Image {
    /// The literals, in the order of their handles.
    pub strings: Vec<String>,
    pub tolerant: bool,
    pub recursive: bool,
    /// Bounds are not checked, so each array gets a spare row: programs for PPL overrun theirs by that much.
    pub unchecked: bool,
    /// The CPU features that the code uses, by LLVM's names.
    pub features: Vec<String>,
    /// Only a program for the GPU has them.
    pub kernels: Option<Kernels>,
}

impl Image {
    /// Only the part that is used takes memory.
    pub(super) fn stack_bytes(&self) -> usize {
        if self.recursive { 256 << 20 } else { 80 << 20 }
    }

    fn missing_feature(&self) -> Option<&'static str> {
        #[cfg(target_arch = "x86_64")]
        {
            macro_rules! present {
                ($($name:tt),*) => { [$(($name, std::arch::is_x86_feature_detected!($name))),*] };
            }
            let known = present!(
                "sse4.2",
                "avx",
                "avx2",
                "fma",
                "bmi2",
                "avx512f",
                "avx512vbmi",
                "avx512vbmi2",
                "avx512vnni",
                "gfni"
            );
            let is_missing =
                |&(name, present): &(&str, bool)| !present && self.features.iter().any(|used| used == name);
            known.into_iter().find(is_missing).map(|(name, _)| name)
        }
        #[cfg(not(target_arch = "x86_64"))]
        None
    }
}

/// What the user chooses for one run. What is not chosen comes from the environment.
#[derive(Default)]
pub struct Settings {
    pub arguments: Vec<String>,
    pub threads: Option<NonZeroUsize>,
    pub device: Option<DeviceKind>,
}

fn threads(chosen: Option<NonZeroUsize>) -> Result<usize, Stop> {
    const MOST_THREADS: usize = 4096;
    let threads = match (chosen, std::env::var("APTC_THREADS")) {
        (Some(threads), _) => threads,
        (None, Ok(text)) => {
            text.parse().map_err(|_| Stop::fault(format!("APTC_THREADS must be a positive number, not {text:?}")))?
        }
        (None, Err(_)) => std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
    };
    Ok(threads.get().min(MOST_THREADS))
}

/// Runs `main`, reports a fault on standard error, and gives the exit status.
pub unsafe fn run(main: Main, mut image: Image, settings: Settings) -> i32 {
    let mut strings = Strings::default();
    image.strings.iter().for_each(|literal| _ = strings.intern(literal));
    let severity = if image.tolerant { Severity::Tolerant } else { Severity::Strict };
    let mut host = Host::new(strings, settings.arguments, severity);
    let unfit = image.missing_feature().map(|feature| {
        Stop::fault(format!(
            "this program was built for a CPU with {feature}; build it again here, or with --arch x86-64-v2"
        ))
    });
    let pool = match unfit.map_or_else(|| threads(settings.threads), Err) {
        Ok(threads) => Pool::new(threads, image.stack_bytes()),
        Err(stop) => return host.finish(Err(stop)),
    };
    let gpu = match image.kernels.take().map(|kernels| gpu::Gpu::open(kernels, settings.device, image.unchecked)) {
        Some(Err(stop)) => return host.finish(Err(stop)),
        opened => opened.and_then(Result::ok).map(Mutex::new),
    };
    let run = Run { host: Mutex::new(host), pool, gpu, image };
    let body = || {
        run.enter();
        // SAFETY: the module's contract.
        let outcome = catch_unwind(AssertUnwindSafe(|| unsafe { main() }));
        outcome.map_err(|payload| *payload.downcast::<Stop>().unwrap_or_else(|panic| resume_unwind(panic)))
    };
    let outcome = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(run.image.stack_bytes()).spawn_scoped(scope, body);
        let thread = thread.map_err(|error| Stop::fault(format!("cannot start the program: {error}")))?;
        thread.join().unwrap_or_else(|panic| resume_unwind(panic))
    });
    let mut host = run.host.lock().unwrap_or_else(PoisonError::into_inner);
    let Some(mut gpu) = run.gpu() else { return host.finish(outcome) };
    host.profile = std::mem::take(&mut gpu.queue.profile);
    host.finish(gpu.finish(outcome))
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
        let argument = |position| CStr::from_ptr(*words.add(position)).to_string_lossy().into_owned();
        let settings = Settings { arguments: (1..count as usize).map(argument).collect(), ..Settings::default() };
        run(main, serde_json::from_slice(CStr::from_ptr(image).to_bytes()).expect("the compiler wrote it"), settings)
    }
}
