//! Finds the MPI that goes with the launcher, and calls it.
//!
//! The standard fixes the functions but not the values of their handles. Those of Open MPI are addresses of its
//! variables, and those of MPICH are `int`s. A word holds either, since both are passed in a register.

use std::env;
use std::ffi::{OsString, c_int, c_void};
use std::ptr::null_mut;

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};

use crate::pmi::Launcher;

pub const WHAT_TO_INSTALL: &str =
    "install Open MPI or MPICH (on Debian and Ubuntu: apt-get install openmpi-bin, or mpich), or load its module";

const OPEN_MPI: &[&str] = &["libmpi.so.40"];
/// Debian's name, and that of MPICH's own builds, Intel MPI, MVAPICH and Cray's.
const MPICH: &[&str] = &["libmpich.so.12", "libmpi.so.12"];
/// `MPI_THREAD_SERIALIZED`: any thread may call, one at a time.
const SERIALISED: c_int = 2;
/// `MPI_MAX_LIBRARY_VERSION_STRING` of MPICH. That of Open MPI is less.
const VERSION_BYTES: usize = 8192;

type Handle = usize;
/// MPICH fills in only the low half.
pub type Request = Handle;
type Post = unsafe extern "C" fn(*mut u8, c_int, Handle, c_int, c_int, Handle, *mut Request) -> c_int;
type Ask = unsafe extern "C" fn(Handle, *mut c_int) -> c_int;

/// An error in a call ends the job with MPI's own message, which is the default of `MPI_COMM_WORLD`.
pub struct Mpi {
    pub rank: usize,
    pub size: usize,
    world: Handle,
    byte: Handle,
    ignored_status: Handle,
    send: Post,
    receive: Post,
    test: unsafe extern "C" fn(*mut Request, *mut c_int, Handle) -> c_int,
    abort: unsafe extern "C" fn(Handle, c_int) -> c_int,
    finalize: unsafe extern "C" fn() -> c_int,
    launcher: Option<Launcher>,
}

fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some()
}

/// The names of the library whose own `mpirun` has started this process, if one has.
pub fn library_of_mpirun() -> Option<&'static [&'static str]> {
    let marks = [("OMPI_COMM_WORLD_SIZE", OPEN_MPI), ("MPI_LOCALNRANKS", MPICH)];
    marks.into_iter().find_map(|(variable, names)| is_set(variable).then_some(names))
}

/// The names to try, the launcher's own first.
fn candidates() -> Vec<OsString> {
    let families = match library_of_mpirun() {
        Some(own) => [own, &[]],
        None if is_set("PMI_RANK") && !is_set("PMIX_RANK") => [MPICH, OPEN_MPI],
        None => [OPEN_MPI, MPICH],
    };
    env::var_os("APTC_MPI").map_or_else(|| families.concat().into_iter().map(Into::into).collect(), |own| vec![own])
}

/// How many processes the launcher says that it has started.
fn launched() -> Option<usize> {
    ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"]
        .into_iter()
        .find_map(|name| env::var(name).ok()?.parse().ok())
}

/// By the launcher's word, for a process that could not start MPI.
pub fn is_first_on_host() -> bool {
    let names = ["OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"];
    names.into_iter().find_map(env::var_os).is_none_or(|place| place == "0")
}

/// # Safety
/// `T` is the type of the symbol's address, and the library is never closed.
unsafe fn symbol<T: Copy>(library: &Library, name: &str) -> Result<T, String> {
    // SAFETY: the caller's promise.
    unsafe { library.get::<T>(name).map(|own| *own).map_err(|_| format!("the MPI library has no `{name}`")) }
}

impl Mpi {
    /// A process may do this once.
    pub fn initialise() -> Result<Self, String> {
        let names = candidates();
        // SAFETY: MPI's initialisers have no preconditions. Its plug-ins need its symbols to be global.
        let library = names.iter().find_map(|name| unsafe { Library::open(Some(name), RTLD_LAZY | RTLD_GLOBAL) }.ok());
        let library = std::mem::ManuallyDrop::new(library.ok_or_else(|| {
            let names = names.join(" or ".as_ref());
            format!(
                "this program runs under MPI, but {} was not found; {WHAT_TO_INSTALL}, or name the library in APTC_MPI",
                names.display()
            )
        })?);
        // SAFETY: the types are those of the MPI standard, the library stays open, and each call gets what it asks for.
        unsafe {
            let address = |name| symbol::<*mut c_void>(&library, name).map(|own| own as Handle);
            let [world, byte, ignored_status] = match address("ompi_mpi_comm_world") {
                Ok(world) => [world, address("ompi_mpi_byte")?, 0],
                Err(_) => [0x4400_0000, 0x4c00_010d, 1],
            };
            type Initialise = unsafe extern "C" fn(*mut c_int, *mut c_void, c_int, *mut c_int) -> c_int;
            let [mut level, mut rank, mut size] = [0; 3];
            let status =
                symbol::<Initialise>(&library, "MPI_Init_thread")?(null_mut(), null_mut(), SERIALISED, &mut level);
            if status != 0 || level < SERIALISED {
                return Err("MPI could not start with MPI_THREAD_SERIALIZED".to_owned());
            }
            symbol::<Ask>(&library, "MPI_Comm_rank")?(world, &mut rank);
            symbol::<Ask>(&library, "MPI_Comm_size")?(world, &mut size);
            if size == 1 && launched().is_some_and(|processes| processes > 1) {
                return Err("the launcher and the MPI library do not go together, so each process would run alone; \
                            name the launcher's library in APTC_MPI, or give srun the right --mpi"
                    .to_owned());
            }
            type Describe = unsafe extern "C" fn(*mut u8, *mut c_int) -> c_int;
            let (mut version, mut length) = ([0; VERSION_BYTES], 0);
            symbol::<Describe>(&library, "MPI_Get_library_version")?(version.as_mut_ptr(), &mut length);
            Ok(Self {
                rank: rank as usize,
                size: size as usize,
                world,
                byte,
                ignored_status,
                send: symbol(&library, "MPI_Isend")?,
                receive: symbol(&library, "MPI_Irecv")?,
                test: symbol(&library, "MPI_Test")?,
                abort: symbol(&library, "MPI_Abort")?,
                finalize: symbol(&library, "MPI_Finalize")?,
                launcher: Launcher::in_place_of_finalize(&String::from_utf8_lossy(&version)),
            })
        }
    }

    /// # Safety
    /// `bytes` stays where it is, and is not used, until [`Self::is_done`] says so.
    pub unsafe fn post(&mut self, sends: bool, bytes: &mut [u8], peer: usize, tag: c_int) -> Request {
        let (mut request, length) = (0, c_int::try_from(bytes.len()).expect("long messages go in segments"));
        let post = if sends { self.send } else { self.receive };
        // SAFETY: the caller's promise.
        unsafe { post(bytes.as_mut_ptr(), length, self.byte, peer as c_int, tag, self.world, &mut request) };
        request
    }

    /// # Safety
    /// The request comes from [`Self::post`], and has not been found done.
    pub unsafe fn is_done(&mut self, request: &mut Request) -> bool {
        let mut flag = 0;
        // SAFETY: the caller's promise.
        unsafe { (self.test)(request, &mut flag, self.ignored_status) };
        flag != 0
    }

    pub fn abort(&mut self, status: i32) -> ! {
        // SAFETY: the call may be made at any time.
        unsafe { (self.abort)(self.world, status) };
        std::process::exit(status)
    }

    /// A failure here is the launcher's to report.
    pub fn finalise(self) {
        // SAFETY: no call can follow, since this takes the value.
        unsafe {
            match self.launcher {
                Some(launcher) => _ = launcher.leave(),
                None => _ = (self.finalize)(),
            }
        }
    }
}
