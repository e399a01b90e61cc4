//! Runs the calls of a shared library. Each call is a run of its own, so calls share nothing but the worker threads.

mod stack;
mod values;

use std::cell::RefCell;
use std::ffi::{CString, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};
use std::sync::{Mutex, Once, OnceLock};

use self::stack::Stack;
pub use self::values::{Export, Parameter};
use super::gpu::Gpu;
use super::run::lock;
use super::*;
use crate::memory;
use crate::parallel::Pool;

/// Released storage that is kept for the next call. The rest goes back, since the process has other uses for it.
const SPARE_BYTES: usize = 512 << 20;

/// What an exported function returns. Programs in C hold these numbers, so they never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Ok = 0,
    BadInput = 1,
    BadArgument = 2,
    Fault = 3,
    Exit = 4,
}

struct Failure {
    status: Status,
    message: String,
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Exit(status) => Self { status: Status::Exit, message: format!("the function called exit({status})") },
            Stop::Fault(fault) => Self {
                status: if fault.bad_input { Status::BadInput } else { Status::Fault },
                message: fault.describe(),
            },
        }
    }
}

/// Calls an entry with its parameters in words, and gives its result. The extents of an array go to the second list.
type Entry = unsafe extern "C-unwind" fn(*const u64, *mut i64) -> u64;

struct Library {
    image: Image,
    pool: Pool,
    idle: Mutex<Vec<Workplace>>,
}

/// What a call has to itself, and leaves for a later one.
struct Workplace {
    stack: Stack,
    gpu: Option<Mutex<Gpu>>,
}

/// Each shared library has its own copy of the runtime, and so of this.
static LIBRARY: AtomicPtr<Library> = AtomicPtr::new(std::ptr::null_mut());

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// The child of a `fork` has none of the worker threads, so it starts afresh.
extern "C" fn forget_library() {
    LIBRARY.store(std::ptr::null_mut(), SeqCst);
}

impl Library {
    fn get(image: impl FnOnce() -> Image) -> Result<&'static Self, Stop> {
        static WATCH_FORKS: Once = Once::new();
        if LIBRARY.load(SeqCst).is_null() {
            // SAFETY: the handler only stores to an atomic, and the library is linked never to be unloaded.
            WATCH_FORKS.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(forget_library)) });
            let image = image();
            let made = Box::into_raw(Box::new(Self { pool: image.pool(None)?, image, idle: Mutex::default() }));
            if LIBRARY.compare_exchange(std::ptr::null_mut(), made, SeqCst, SeqCst).is_err() {
                // SAFETY: another thread came first, so nothing else knows of this box.
                drop(unsafe { Box::from_raw(made) });
            }
        }
        // SAFETY: it is set, and what it points to is never freed.
        Ok(unsafe { &*LIBRARY.load(SeqCst) })
    }

    fn workplace(&self) -> Result<Workplace, Stop> {
        let idle = lock(&self.idle).pop();
        idle.map_or_else(
            || Ok(Workplace { stack: Stack::new(self.image.stack_bytes())?, gpu: self.image.gpu(None)? }),
            Ok,
        )
    }

    unsafe fn call(&self, number: usize, entry: Entry, words: *const u64) -> Result<(), Failure> {
        // SAFETY: the contract of `aptc_call`.
        let call = unsafe { self.image.exports[number].decode(words) }
            .map_err(|message| Failure { status: Status::BadArgument, message })?;
        let Workplace { mut stack, gpu } = self.workplace()?;
        let run = Run { image: &self.image, pool: &self.pool, gpu: gpu.as_ref(), host: OnceLock::new() };
        let outcome = stack.run(|| {
            // SAFETY: `entry` is the code of this export.
            let outcome = run.finish_kernels(run.catch(|| unsafe { call.make(&run, entry) }));
            run.host.get().map_or(Ok(()), |host| lock(host).conclude()).and(outcome)
        });
        // A device that a fault has left unusable is opened again by the next call.
        if run.gpu().is_none_or(|mut gpu| gpu.reset(outcome.is_err()).is_ok()) {
            lock(&self.idle).push(Workplace { stack, gpu });
        }
        memory::keep_spare(SPARE_BYTES);
        // SAFETY: the contract of `aptc_call`.
        Ok(outcome.map(|result| unsafe { call.deliver(result) })?)
    }
}

/// What an exported function calls. `words` are its arguments as the header declares them, and each pointer among
/// them is null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aptc_call(image: *const c_char, number: usize, entry: Entry, words: *const u64) -> c_int {
    // SAFETY: the caller's promise, and the module's contract.
    let call = || unsafe { Library::get(|| Image::from_json(image))?.call(number, entry, words) };
    let bug = |_| Err(Stop::fault("bug in aptc: its runtime panicked").into());
    let Err(Failure { status, message }) = catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(bug) else {
        return Status::Ok as c_int;
    };
    let message = CString::new(message.replace('\0', "\\0")).expect("no NUL is left");
    // A thread that is ending has no storage of its own any more.
    let _ = LAST_ERROR.try_with(|last| last.replace(message));
    status as c_int
}

#[unsafe(no_mangle)]
pub extern "C" fn aptc_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// `cells` is null, or a result that has not been freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aptc_free(cells: *mut u8) {
    if !cells.is_null() {
        // SAFETY: the caller's promise.
        unsafe { memory::release(cells) };
        memory::keep_spare(SPARE_BYTES);
    }
}

/// Whether a library that defined `symbol` would displace a function that the runtime or its host relies on.
pub fn is_reserved(symbol: &str) -> bool {
    let own = ["aptc_call", "aptc_last_error", "aptc_free", "aptc_start"];
    let name = CString::new(symbol).unwrap_or_default();
    // SAFETY: `dlsym` only reads the name.
    let is_loaded = !unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }.is_null();
    is_loaded || symbols().into_iter().map(|(name, _)| name).chain(own).any(|name| name == symbol)
}
