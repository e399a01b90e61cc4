//! The functions that generated code calls.
//!
//! A fault or `exit` unwinds through the generated code with a [`Stop`], which [`run`] catches. All functions here
//! have one safety contract: the caller is code that aptc generated, running under `run`, so pointers are valid for
//! the lengths and shapes passed with them, and a `site` is a C string that says where in the source the call is.

#![allow(clippy::missing_safety_doc, reason = "the contract above holds for every function")]

mod arrays;
mod gpu;
mod io;
mod start;
mod threads;

use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use start::{Image, Main, Settings, run};

use crate::element::Element;
use crate::fault::{Check, Stop};
use crate::host::Host;
use crate::parallel::Pool;

/// The state of one run of a program.
struct Run {
    host: Mutex<Host>,
    pool: Pool,
    gpu: Option<Mutex<gpu::Gpu>>,
    image: Image,
}

thread_local! {
    static CURRENT: Cell<*const Run> = const { Cell::new(std::ptr::null()) };
    /// An address near the top of this thread's stack.
    static STACK_TOP: Cell<usize> = const { Cell::new(0) };
}

impl Run {
    fn current<'a>() -> &'a Run {
        // SAFETY: generated code runs only on threads that `enter` has set up, and ends before the run does.
        unsafe { &*CURRENT.get() }
    }

    /// Lets this thread run generated code.
    fn enter(&self) {
        CURRENT.set(self);
        STACK_TOP.set(STACK_TOP.get().max(stack_position()));
    }

    /// Kernels finish first, so that no output follows a fault and clocks count their time.
    fn host(&self) -> MutexGuard<'_, Host> {
        if let Some(Err(stop)) = self.gpu().map(|mut gpu| gpu.queue.settle()) {
            std::panic::resume_unwind(Box::new(stop));
        }
        self.host.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn gpu(&self) -> Option<MutexGuard<'_, gpu::Gpu>> {
        self.gpu.as_ref().map(|gpu| gpu.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

fn stack_position() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(std::hint::black_box(&marker)) as usize
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Site(*const c_char);

impl Site {
    fn stop(self, stop: Stop) -> ! {
        // SAFETY: the module's contract.
        let location = || unsafe { CStr::from_ptr(self.0) }.to_string_lossy().into_owned();
        std::panic::resume_unwind(Box::new(stop.at(location)))
    }

    fn expect<T>(self, result: Result<T, Stop>) -> T {
        result.unwrap_or_else(|stop| self.stop(stop))
    }
}

fn element(code: u64) -> Element {
    Element::ALL[code as usize]
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn aptc_fail(site: Site, check: u64, ty: u64, value: u64, bound: i64) -> ! {
    site.stop(Stop::fault(Check::ALL[check as usize].describe(element(ty), value, bound)))
}

/// A recursion with large frames can use up the stack before it reaches the limit on its depth.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn aptc_guard_stack(site: Site, depth: u64) {
    if STACK_TOP.get().saturating_sub(stack_position()) > Run::current().image.stack_bytes() / 4 * 3 {
        aptc_fail(site, Check::Depth as u64, Element::Long as u64, depth, 0);
    }
}

/// The name and address of each function, for code that is linked in memory.
pub fn symbols() -> Vec<(&'static str, usize)> {
    use {arrays::*, gpu::*, io::*, threads::*};
    macro_rules! table {
        ($($function:ident),*) => { vec![$((stringify!($function), $function as *const () as usize)),*] };
    }
    table![
        aptc_fail,
        aptc_guard_stack,
        aptc_allocate,
        aptc_release,
        aptc_copy,
        aptc_serve,
        aptc_print,
        aptc_read,
        aptc_open,
        aptc_gpu_allocate,
        aptc_gpu_adopt,
        aptc_gpu_release,
        aptc_gpu_copy,
        aptc_use_on_host,
        aptc_use_on_device,
        aptc_is_on_device,
        aptc_launch,
        aptc_gave_up,
        aptc_parallel,
        aptc_sweep
    ]
}
