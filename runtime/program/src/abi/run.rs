//! The state of one run of a program or one call of a library, and how generated code finds it.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use super::interrupt::Watch;
use super::library::Delivery;
use super::ranks::Ranks;
use super::{Image, Settings};
use crate::fault::Stop;
use crate::gpu::Gpu;
use crate::host::Host;
use crate::memory;
use crate::parallel::Pool;
use crate::profile::Peaks;

pub(super) struct Run<'a> {
    pub image: &'a Image,
    pub pool: &'a Pool,
    pub gpu: Option<&'a Mutex<Gpu>>,
    /// Most calls of a library never need one.
    pub host: OnceLock<Mutex<Host>>,
    /// Only a call of a library that Ctrl-C may end has one.
    pub watch: Option<&'a Watch>,
    /// Only a program for MPI has them.
    pub ranks: Option<&'a Mutex<Ranks>>,
}

/// A stretch of generated code on one thread: `main`, a call of a library, or a chunk of a nest.
struct Scope<'a> {
    run: &'a Run<'a>,
    /// The arrays that it has made and not yet released. Unwinding skips their release, so it happens here.
    arrays: RefCell<Vec<*mut u8>>,
    /// Those of them that hold strings.
    string_arrays: RefCell<Vec<*const [u64]>>,
    delivery: RefCell<Delivery>,
    outer: *const Scope<'static>,
    /// It is that of `main` or of a call.
    is_main: bool,
}

thread_local! {
    static SCOPE: Cell<*const Scope<'static>> = const { Cell::new(std::ptr::null()) };
    /// An address near the top of the stack that generated code uses on this thread.
    static STACK_TOP: Cell<usize> = const { Cell::new(0) };
}

impl Scope<'_> {
    fn current<'a>() -> &'a Scope<'a> {
        // SAFETY: generated code runs only inside `Run::enter`, whose scope outlives it.
        unsafe { &*SCOPE.get().cast() }
    }
}

impl Drop for Scope<'_> {
    fn drop(&mut self) {
        SCOPE.set(self.outer);
        // SAFETY: the code that owned these arrays has ended, and so have the chunks that it handed out.
        self.arrays.get_mut().drain(..).for_each(|cells| unsafe { memory::release(cells) });
    }
}

/// Makes the current scope answer for an array from [`memory::Buffer::into_raw`].
pub(super) fn own(cells: *mut u8) {
    Scope::current().arrays.borrow_mut().push(cells);
}

pub(super) fn disown(cells: *mut u8) {
    assert!(try_disown(cells), "an array ends in the scope that made it");
}

/// Says whether the current scope did answer for the array.
pub(super) fn try_disown(cells: *mut u8) -> bool {
    let mut arrays = Scope::current().arrays.borrow_mut();
    arrays.iter().rposition(|&own| own == cells).map(|position| arrays.remove(position)).is_some()
}

pub(super) fn with_delivery<T>(work: impl FnOnce(&mut Delivery) -> T) -> T {
    work(&mut Scope::current().delivery.borrow_mut())
}

/// Has the collector of strings look at an array of the current scope, until [`unwatch_strings`].
pub(super) fn watch_strings(cells: *const [u64]) {
    Scope::current().string_arrays.borrow_mut().push(cells);
}

pub(super) fn unwatch_strings(cells: *mut u8) {
    let mut arrays = Scope::current().string_arrays.borrow_mut();
    let position =
        arrays.iter().rposition(|own| std::ptr::addr_eq(*own, cells)).expect("an array of strings is watched");
    arrays.remove(position);
}

pub(super) fn string_arrays() -> Vec<*const [u64]> {
    Scope::current().string_arrays.borrow().clone()
}

fn stack_position() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(std::hint::black_box(&marker)) as usize
}

pub(super) fn stack_used() -> usize {
    STACK_TOP.get().saturating_sub(stack_position())
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Run<'_> {
    pub fn current<'a>() -> &'a Run<'a> {
        Scope::current().run
    }

    /// Lets `code` run generated code on this thread.
    pub fn enter<T>(&self, code: impl FnOnce() -> T) -> T {
        self.in_scope(false, code)
    }

    fn in_scope<T>(&self, is_main: bool, code: impl FnOnce() -> T) -> T {
        let (arrays, string_arrays, delivery) = Default::default();
        let scope = Scope { run: self, arrays, string_arrays, delivery, outer: SCOPE.get(), is_main };
        if scope.outer.is_null() {
            STACK_TOP.set(stack_position());
        }
        SCOPE.set(std::ptr::from_ref(&scope).cast());
        code()
    }

    /// Like [`Self::enter`], and catches the stop that ends the code early.
    pub fn catch<T>(&self, code: impl FnOnce() -> Result<T, Stop>) -> Result<T, Stop> {
        catch_unwind(AssertUnwindSafe(|| self.in_scope(true, code)))
            .unwrap_or_else(|payload| Err(*payload.downcast::<Stop>().unwrap_or_else(|panic| resume_unwind(panic))))
    }

    pub fn is_interrupted(&self) -> bool {
        self.watch.is_some_and(Watch::has_seen_signal)
    }

    pub fn stop_if_interrupted(&self) {
        if self.is_interrupted() {
            resume_unwind(Box::new(Stop::fault("the call was interrupted by SIGINT")));
        }
    }

    /// Kernels finish first, so that no output follows a fault and clocks count their time.
    pub fn host(&self) -> MutexGuard<'_, Host> {
        if let Some(Err(stop)) = self.gpu().map(|mut gpu| gpu.queue.settle()) {
            resume_unwind(Box::new(stop));
        }
        self.host_at_once()
    }

    pub fn host_at_once(&self) -> MutexGuard<'_, Host> {
        lock(self.host.get_or_init(|| Mutex::new(self.image.host(Settings::default()))))
    }

    pub fn gpu(&self) -> Option<MutexGuard<'_, Gpu>> {
        self.gpu.map(lock)
    }

    /// `None` where the ranks do not all run the same code.
    pub fn ranks(&self) -> Option<MutexGuard<'_, Ranks>> {
        self.ranks_in_part().filter(|ranks| !ranks.is_in_part())
    }

    /// Also during a rank's part of a statement, though not in the chunks of its threads.
    pub fn ranks_in_part(&self) -> Option<MutexGuard<'_, Ranks>> {
        self.ranks.filter(|_| Scope::current().is_main).map(lock)
    }

    /// Completes the profile, and waits for the kernels, whose fault comes before whatever the host has done since their
    /// launch.
    pub fn finish<T>(&self, outcome: Result<T, Stop>) -> Result<T, Stop> {
        let Some(mut gpu) = self.gpu() else {
            if let Some(mut host) = self.host.get().map(lock).filter(|host| !host.profile.is_empty()) {
                host.profile.peaks = Some(Peaks::on(self.pool));
            }
            return outcome;
        };
        if self.image.kernels.as_ref().is_some_and(|kernels| kernels.profile) {
            self.host_at_once().profile = std::mem::take(&mut gpu.queue.profile);
        }
        gpu.finish(self.ranks.is_none_or(|ranks| lock(ranks).is_first())).and(outcome)
    }
}
