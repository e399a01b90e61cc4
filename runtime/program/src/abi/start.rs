//! Starts a compiled program, in the compiler's process or as an executable of its own.

use std::ffi::{CStr, c_char, c_int};
use std::panic::resume_unwind;
use std::sync::{Mutex, OnceLock, PoisonError};

use super::ranks::Ranks;
use super::*;
use crate::float_mode::DefaultFloatMode;
use crate::gpu::{Gpu, Ordinal, environment};
use crate::host::Host;
use crate::parallel::Pool;
use crate::stream::Stream;

const USAGE_STATUS: c_int = 2;

pub type Main = unsafe extern "C-unwind" fn() -> i32;

/// Runs `main`, reports a fault on standard error, and gives the exit status.
pub unsafe fn run(main: Main, image: Image, settings: Settings) -> i32 {
    // The threads that start from here inherit it.
    let _mode = DefaultFloatMode::enter();
    let mut ranks = match image.distribution.as_ref().map(Ranks::join).transpose() {
        Ok(ranks) => ranks,
        Err(status) => return status,
    };
    let resources = resources(&image, &settings, ranks.as_mut());
    let is_silent = ranks.as_ref().is_some_and(|ranks| !ranks.is_first());
    let mut host = if is_silent { image.host(settings).silenced() } else { image.host(settings) };
    let conclude = |ranks: Option<Ranks>, host: &mut Host, outcome| match ranks {
        Some(ranks) => ranks.conclude(host, outcome),
        None => host.finish(outcome),
    };
    let (pool, gpu) = match resources {
        Ok(resources) => resources,
        Err(stop) => return conclude(ranks, &mut host, Err(stop)),
    };
    let (host, ranks) = (OnceLock::from(Mutex::new(host)), ranks.map(Mutex::new));
    let run = Run { image: &image, pool: &pool, gpu: gpu.as_ref(), host, watch: None, ranks: ranks.as_ref() };
    let body = || {
        run.catch(|| {
            run.ranks().map_or(Ok(()), |mut ranks| ranks.start())?;
            // SAFETY: the module's contract.
            Ok(unsafe { main() })
        })
    };
    let outcome = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(image.stack_bytes()).spawn_scoped(scope, body);
        let thread = thread.map_err(|error| Stop::of_machine(format!("cannot start the program: {error}")))?;
        thread.join().unwrap_or_else(|panic| resume_unwind(panic))
    });
    let outcome = run.finish(outcome);
    let host = run.host.into_inner().expect("it was set");
    conclude(ranks.map(into_inner), &mut into_inner(host), outcome)
}

fn into_inner<T>(mutex: Mutex<T>) -> T {
    mutex.into_inner().unwrap_or_else(PoisonError::into_inner)
}

fn resources(
    image: &Image,
    settings: &Settings,
    ranks: Option<&mut Ranks>,
) -> Result<(Pool, Option<Mutex<Gpu>>), Stop> {
    let (threads, place) = match ranks {
        Some(ranks) => ranks.take_place(image, settings).map(|own| (Some(own.threads), own.on_host))?,
        None => (settings.threads, 0),
    };
    let ordinal = image.kernels.as_ref().map_or(Ok(Ordinal::FIRST), |_| environment::ordinal(settings.gpu, place))?;
    Ok((image.pool(threads)?, image.gpu(settings.device, ordinal)?))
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
