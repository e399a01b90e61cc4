//! Runs the calls of a shared library. Each call is a run of its own, so calls share nothing but the worker threads.

mod fork;
mod hosted;
mod linked;
mod resident;
mod results;
mod stack;
mod values;

use std::cell::{Cell, RefCell};
use std::ffi::{CString, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock};

pub use self::hosted::{Caller, Hosted};
pub use self::linked::Linked;
pub(super) use self::results::Delivery;
pub use self::results::Returned;
use self::stack::Stack;
pub use self::values::Argument;
use self::values::Call;
use super::interrupt::Watch;
use super::run::lock;
use super::*;
use crate::float_mode::DefaultFloatMode;
use crate::gpu::{DeviceKind, Gpu, Ordinal};
use crate::host::Host;
pub use crate::image::{Export, Interface, Parameter, element_code};
use crate::memory;
use crate::parallel::Pool;

/// Released storage that is kept for the next call. The rest goes back, since the process has other uses for it.
const SPARE_BYTES: usize = 512 << 20;
/// The same on the GPU, for all threads together. It spares small calls the driver's slow allocation.
const SPARE_DEVICE_BYTES: usize = 16 << 20;

/// What an exported function returns. Programs in C hold these numbers, so they never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Ok = 0,
    BadInput = 1,
    BadArgument = 2,
    Fault = 3,
    Exit = 4,
    Interrupted = 5,
}

pub struct Failure {
    pub status: Status,
    pub message: String,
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
pub type Entry = unsafe extern "C-unwind" fn(*const u64, *mut i64) -> u64;

struct Library {
    image: Image,
    pool: Arc<Pool>,
    device: Option<DeviceKind>,
    idle: Mutex<Vec<Resources>>,
    /// The child of a `fork` has none of the worker threads, so it makes a library of its own.
    generation: usize,
}

/// What a call has to itself, and leaves for a later one.
struct Resources {
    stack: Stack,
    gpu: Option<Mutex<Gpu>>,
    spare_device_bytes: usize,
}

/// Each shared library has its own copy of the runtime, and so of this.
static LIBRARY: AtomicPtr<Library> = AtomicPtr::new(std::ptr::null_mut());

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
    /// Whether this is the main thread, and the generation in which that was found.
    static IS_MAIN: Cell<Option<(usize, bool)>> = const { Cell::new(None) };
}

impl Library {
    fn new(image: Image, settings: &Settings) -> Result<Self, Stop> {
        let (pool, generation) = (Arc::new(image.pool(settings.threads)?), fork::generation());
        Ok(Self { image, pool, device: settings.device, idle: Mutex::default(), generation })
    }

    fn get(image: impl FnOnce() -> Image) -> Result<&'static Self, Stop> {
        let known = LIBRARY.load(SeqCst);
        // SAFETY: what it points to is never freed.
        if let Some(library) = unsafe { known.as_ref() }.filter(|library| library.generation == fork::generation()) {
            return Ok(library);
        }
        fork::install_handlers();
        let made = Box::into_raw(Box::new(Self::new(image(), &Settings::default())?));
        if LIBRARY.compare_exchange(known, made, SeqCst, SeqCst).is_err() {
            // SAFETY: another thread came first, so nothing else knows of this box.
            drop(unsafe { Box::from_raw(made) });
        }
        // SAFETY: it is set, and what it points to is never freed.
        Ok(unsafe { &*LIBRARY.load(SeqCst) })
    }

    fn is_on_main_thread(&self) -> bool {
        let known = IS_MAIN.get().filter(|&(generation, _)| generation == self.generation);
        // SAFETY: neither call takes an argument.
        let ask = || (self.generation, unsafe { libc::syscall(libc::SYS_gettid) == i64::from(libc::getpid()) });
        let (generation, is_main) = known.unwrap_or_else(ask);
        IS_MAIN.set(Some((generation, is_main)));
        is_main
    }

    fn take_resources(&self) -> Result<Resources, Stop> {
        if let Some(idle) = lock(&self.idle).pop() {
            return Ok(idle);
        }
        Ok(Resources {
            stack: Stack::new(self.image.stack_bytes())?,
            gpu: self.image.gpu(self.device, Ordinal::FIRST)?,
            spare_device_bytes: 0,
        })
    }

    /// A device that a fault has left unusable is dropped, and opened again by the next call.
    fn give_back(&self, mut resources: Resources, has_stopped: bool) {
        let mut gpu = resources.gpu.as_ref().map(lock);
        if gpu.as_mut().is_some_and(|gpu| gpu.reset(has_stopped).is_err()) {
            return;
        }
        let mut idle = lock(&self.idle);
        if let Some(gpu) = &mut gpu {
            let kept: usize = idle.iter().map(|other| other.spare_device_bytes).sum();
            let Ok(bytes) = gpu.keep_spare(SPARE_DEVICE_BYTES - kept) else { return };
            resources.spare_device_bytes = bytes;
        }
        drop(gpu);
        idle.push(resources);
    }

    unsafe fn call(&self, number: usize, entry: Entry, words: *const u64, host: Option<Host>) -> Result<(), Failure> {
        let export = &self.image.exports[number];
        // SAFETY: the contract of `aptc_call`.
        let (call, places) =
            unsafe { export.decode(words) }.map_err(|message| Failure { status: Status::BadArgument, message })?;
        // SAFETY: `entry` is the code of this export, and the rest is the contract of `aptc_call`.
        unsafe { export.deliver(self.run(&call, entry, host, Watch::start)?, places) };
        Ok(())
    }

    /// # Safety
    /// `entry` is the code of the export that `call` is for, and its arguments are valid.
    unsafe fn run(
        &self,
        call: &Call,
        entry: Entry,
        host: Option<Host>,
        watch: fn() -> Watch,
    ) -> Result<Vec<Returned>, Failure> {
        let watch = (call.export.polls && self.is_on_main_thread()).then(watch);
        let mut resources = self.take_resources()?;
        let host = host.map_or_else(OnceLock::new, |host| Mutex::new(host).into());
        let (gpu, watch) = (resources.gpu.as_ref(), watch.as_ref());
        let run = Run { image: &self.image, pool: &self.pool, gpu, host, watch, ranks: None };
        let outcome = resources.stack.run(|| {
            // SAFETY: the caller's promise.
            let outcome = run.finish(run.catch(|| unsafe { call.make(&run, entry) }));
            run.host.get().map_or(Ok(()), |host| lock(host).conclude()).and(outcome)
        });
        let is_interrupted = outcome.is_err() && run.is_interrupted();
        drop(run);
        self.give_back(resources, outcome.is_err());
        memory::mappings().keep_spare(SPARE_BYTES);
        outcome.map_err(|stop| match is_interrupted {
            true => Failure { status: Status::Interrupted, ..stop.into() },
            false => stop.into(),
        })
    }
}

/// What an exported function calls. `words` are its arguments as the header declares them, and each pointer among
/// them is null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aptc_call(image: *const c_char, number: usize, entry: Entry, words: *const u64) -> c_int {
    let _mode = DefaultFloatMode::enter();
    // SAFETY: the caller's promise, and the module's contract.
    let call = || unsafe { Library::get(|| Image::from_json(image))?.call(number, entry, words, None) };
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
        memory::mappings().keep_spare(SPARE_BYTES);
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
