//! Folders for files that are not finished yet. They go when they are dropped, and when Ctrl-C ends the process.
//!
//! While one exists, the signals that would simply end the process have a handler that removes it first. A signal that
//! the process handles or ignores is left alone.

use std::cell::UnsafeCell;
use std::ffi::{CString, c_int};
use std::os::unix::ffi::OsStrExt as _;
use std::os::unix::process::CommandExt as _;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::{io, mem, ptr};

const SIGNALS: [c_int; 3] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP];

/// What the handler removes, each folder before its files. A handler cannot wait for a `Mutex`, so the lock is a word.
struct Register {
    /// The process in which a thread holds the lock, or 0. The child of a `fork` finds its parent here, and goes on.
    locked_in: AtomicU32,
    /// The process that the paths belong to.
    owner: AtomicU32,
    paths: UnsafeCell<Vec<CString>>,
}

// SAFETY: `paths` is used only by the thread that has set `locked_in`.
unsafe impl Sync for Register {}

static REGISTER: Register =
    Register { locked_in: AtomicU32::new(0), owner: AtomicU32::new(0), paths: UnsafeCell::new(Vec::new()) };

/// Holds the lock, and keeps the handler off this thread, where it would wait for ever.
struct Held {
    mask: libc::sigset_t,
}

fn signal_set() -> libc::sigset_t {
    // SAFETY: a `sigset_t` is plain integers, and the calls only write to it.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        SIGNALS.into_iter().for_each(|signal| _ = libc::sigaddset(&mut set, signal));
        set
    }
}

impl Held {
    fn new() -> Self {
        let (mut mask, process) = (signal_set(), std::process::id());
        // SAFETY: both sets are valid, and both calls may be made in a handler.
        unsafe {
            libc::pthread_sigmask(libc::SIG_BLOCK, &signal_set(), &mut mask);
            while REGISTER.locked_in.swap(process, SeqCst) == process {
                libc::poll(ptr::null_mut(), 0, 1);
            }
        }
        if REGISTER.owner.swap(process, SeqCst) != process {
            // SAFETY: this thread holds the lock. The parent's list may be half changed, so it is not dropped.
            unsafe { REGISTER.paths.get().write(Vec::new()) };
        }
        Self { mask }
    }

    fn paths(&mut self) -> &mut Vec<CString> {
        // SAFETY: this thread holds the lock.
        unsafe { &mut *REGISTER.paths.get() }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        REGISTER.locked_in.store(0, SeqCst);
        // SAFETY: the set is the one that `new` saved.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.mask, ptr::null_mut()) };
    }
}

extern "C" fn remove_and_end(signal: c_int) {
    // The lock is never given back, so no other thread makes a folder or moves a file into place from here on.
    let mut held = mem::ManuallyDrop::new(Held::new());
    // SAFETY: the paths end in NUL, and all these calls may be made in a handler.
    unsafe {
        for path in held.paths().iter().rev() {
            libc::unlink(path.as_ptr());
            libc::rmdir(path.as_ptr());
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// Gives the handler `new` to each signal that has the handler `old`.
fn exchange_handlers(old: libc::sighandler_t, new: libc::sighandler_t) {
    for signal in SIGNALS {
        // SAFETY: a `sigaction` is plain data, and `new` is the default or `remove_and_end`.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            if libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction == old {
                (action.sa_sigaction, action.sa_mask, action.sa_flags) = (new, signal_set(), 0);
                libc::sigaction(signal, &action, ptr::null_mut());
            }
        }
    }
}

fn handler() -> libc::sighandler_t {
    remove_and_end as *const () as libc::sighandler_t
}

fn c_path(path: &Path) -> CString {
    CString::new(path.as_os_str().as_bytes()).expect("the folder exists and the name is ours, so there is no NUL")
}

static EXPECTS_KILL: AtomicBool = AtomicBool::new(false);

/// From now on each folder goes even if SIGKILL ends the process, which is how an MPI launcher ends a job.
pub fn expect_kill() {
    EXPECTS_KILL.store(true, SeqCst);
}

/// A process that removes `folder` when its input ends, as that does with this process. The launcher kills whole
/// groups, so it has one of its own.
fn janitor(folder: &Path) -> Option<Child> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", r#"read -r _; [ ! -e "$1" ] || exec rm -rf -- "$1""#, "sh"]).arg(folder).process_group(0);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
}

pub struct Staging {
    folder: PathBuf,
    janitor: Option<Child>,
    registered: Vec<CString>,
}

impl Staging {
    /// A folder from which a file can be moved to `target`.
    pub fn beside(target: &Path) -> io::Result<Self> {
        Self::inside(target.parent().filter(|parent| parent != &"").unwrap_or(Path::new(".")))
    }

    pub fn inside(parent: &Path) -> io::Result<Self> {
        let mut held = Held::new();
        // The errors of `tempdir_in` would name the random path, which means nothing to the user.
        let create = |path: &Path| std::fs::create_dir(path).map(|()| path.to_owned());
        let folder =
            tempfile::Builder::new().prefix(".aptc-").disable_cleanup(true).make_in(parent, create)?.into_file();
        exchange_handlers(libc::SIG_DFL, handler());
        held.paths().push(c_path(&folder));
        let janitor = EXPECTS_KILL.load(SeqCst).then(|| janitor(&folder)).flatten();
        Ok(Self { registered: vec![c_path(&folder)], janitor, folder })
    }

    /// The path for a file in the folder.
    pub fn file(&mut self, name: &str) -> PathBuf {
        let path = self.folder.join(name);
        self.registered.push(c_path(&path));
        Held::new().paths().push(c_path(&path));
        path
    }

    /// Moves files to their targets. Ctrl-C comes before all of the moves or after them.
    pub fn commit<'a>(self, moves: &[(PathBuf, &'a Path)]) -> Result<(), (&'a Path, io::Error)> {
        let _held = Held::new();
        moves
            .iter()
            .try_for_each(|&(ref staged, target)| std::fs::rename(staged, target).map_err(|error| (target, error)))
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.folder);
        let _ = self.janitor.as_mut().map(Child::wait);
        let mut held = Held::new();
        held.paths().retain(|path| !self.registered.contains(path));
        if held.paths().is_empty() {
            exchange_handlers(handler(), libc::SIG_DFL);
        }
    }
}
