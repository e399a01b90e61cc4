//! The functions that generated code calls.
//!
//! A fault or `exit` unwinds through the generated code with a [`Stop`], which [`run()`] or the call of a [`library`]
//! catches. All functions here have one safety contract: the caller is code that aptc generated, running under one of
//! those, so pointers are valid for the lengths and shapes passed with them, and a `site` is a C string that says
//! where in the source the call is.

#![allow(clippy::missing_safety_doc, reason = "the contract above holds for every function")]

mod arrays;
mod descriptor;
mod gpu;
mod interrupt;
mod io;
pub mod library;
mod ranks;
mod run;
mod start;
mod strings;
mod threads;

use std::ffi::{CStr, c_char};

pub use descriptor::{Descriptor, Device};
pub use start::{Main, run};

use self::run::Run;
use crate::element::Element;
use crate::fault::{Check, Stop};
pub use crate::image::{Distribution, Image};
pub use crate::settings::{Settings, threads};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Site(*const c_char);

// SAFETY: it points to a constant of the program.
unsafe impl Send for Site {}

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
    let text = |literal| Run::current().host().strings.get(literal).to_owned();
    site.stop(Stop::fault(Check::ALL[check as usize].describe(element(ty), value, bound, text)))
}

/// A recursion with large frames can use up the stack before it reaches the limit on its depth.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn aptc_guard_stack(site: Site, depth: u64) {
    if run::stack_used() > Run::current().image.stack_bytes() / 4 * 3 {
        aptc_fail(site, Check::Depth as u64, Element::Long as u64, depth, 0);
    }
}

/// Ctrl-C has come, though perhaps for another call than this one.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn aptc_poll() {
    Run::current().stop_if_interrupted();
}

/// The name and address of each function and variable, for code that is linked in memory.
pub fn symbols() -> Vec<(&'static str, usize)> {
    use {arrays::*, gpu::*, io::*, ranks::aptc_share, threads::*};
    macro_rules! table {
        ($($function:ident),*) => {
            vec![
                ("aptc_interrupted", interrupt::INTERRUPTED.as_ptr() as usize),
                $((stringify!($function), $function as *const () as usize)),*
            ]
        };
    }
    table![
        aptc_fail,
        aptc_guard_stack,
        aptc_poll,
        aptc_allocate,
        aptc_release,
        aptc_copy,
        aptc_serve,
        aptc_print,
        aptc_read,
        aptc_open,
        aptc_use_on_host,
        aptc_use_on_device,
        aptc_is_on_device,
        aptc_launch,
        aptc_gave_up,
        aptc_parallel,
        aptc_sweep,
        aptc_share
    ]
}
