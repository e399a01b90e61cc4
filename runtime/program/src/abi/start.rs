//! Starts a compiled program, in the compiler's process or as an executable of its own.

use std::ffi::{CStr, c_char, c_int};
use std::panic::resume_unwind;
use std::sync::{Mutex, OnceLock};

use super::*;
use crate::float_mode::DefaultFloatMode;
use crate::stream::Stream;

const USAGE_STATUS: c_int = 2;

pub type Main = unsafe extern "C-unwind" fn() -> i32;

/// Runs `main`, reports a fault on standard error, and gives the exit status.
pub unsafe fn run(main: Main, image: Image, settings: Settings) -> i32 {
    // The threads that start from here inherit it.
    let _mode = DefaultFloatMode::enter();
    let resources = image.pool(settings.threads).and_then(|pool| Ok((pool, image.gpu(settings.device)?)));
    let mut host = image.host(settings);
    let (pool, gpu) = match resources {
        Ok(resources) => resources,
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
    let outcome = run.finish(outcome);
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
