//! Loads LLVM when it is first needed. Commands that do without it start sooner, aptc builds where it is absent, and
//! its absence is reported by aptc and not by the system's loader.
//!
//! inkwell calls LLVM's functions by name, so each name is defined here as a jump to an address that [`load`] fills in.

mod functions;
mod wheel;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};

use libloading::os::unix::Library;

pub use self::wheel::set_package_folder;

const FILE: &str = "libLLVM.so.22.1";
const VERSION: u32 = 22;

/// A function's name, and where its jump leads.
type Forward = (&'static str, &'static AtomicPtr<()>);

macro_rules! forward {
    ($list:ident: $($name:ident)*) => {
        $(#[allow(non_snake_case)]
        mod $name {
            use std::sync::atomic::AtomicPtr;

            pub static ADDRESS: AtomicPtr<()> = AtomicPtr::new($crate::backend::llvm::loading::too_early as *mut ());

            // SAFETY: a jump leaves the arguments and the return address as they are, whatever the signature.
            #[unsafe(naked)]
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name() {
                #[cfg(target_arch = "x86_64")]
                std::arch::naked_asm!("jmp qword ptr [rip + {}]", sym ADDRESS);
                #[cfg(target_arch = "aarch64")]
                std::arch::naked_asm!("adrp x16, {0}", "ldr x16, [x16, :lo12:{0}]", "br x16", sym ADDRESS);
            }
        })*
        pub static $list: &[super::Forward] = &[$((stringify!($name), &$name::ADDRESS)),*];
    };
}
use forward;

extern "C" fn too_early() {
    panic!("bug in aptc: LLVM is used before it is loaded");
}

fn open(file: &std::ffi::OsStr) -> Result<(), String> {
    let explain = |error: libloading::Error| std::error::Error::source(&error).unwrap_or(&error).to_string();
    // SAFETY: this is LLVM's library, or the one that the user names as such.
    let library = unsafe { Library::new(file) }.map_err(explain)?;
    let [mut major, mut minor, mut patch] = [0; 3];
    // SAFETY: llvm-c/Core.h declares it with this type.
    unsafe {
        let version = library.get::<unsafe extern "C" fn(&mut u32, &mut u32, &mut u32)>("LLVMGetVersion");
        version.map_err(explain)?(&mut major, &mut minor, &mut patch);
    }
    if major != VERSION {
        return Err(format!("{} is version {major}.{minor}.{patch}", file.display()));
    }
    for &(name, address) in functions::COMMON.iter().chain(functions::NATIVE) {
        // SAFETY: only the address is taken.
        address.store(*unsafe { library.get::<*mut ()>(name) }.map_err(explain)?, SeqCst);
    }
    std::mem::forget(library);
    Ok(())
}

/// Comes before any use of inkwell. `Machine::host` and `GpuMachine::new` see to that.
pub fn load() -> Result<(), String> {
    static LOADED: OnceLock<Result<(), String>> = OnceLock::new();
    let advise = |cause| {
        format!(
            "cannot load LLVM {VERSION}: {cause}\ninstall it (on Debian and Ubuntu: apt-get install libllvm{VERSION}), \
             or give the path of its shared library in APTC_LLVM; `aptc run --target interp` needs no LLVM"
        )
    };
    let file = || std::env::var_os("APTC_LLVM").or_else(|| Some(wheel::llvm()?.into())).unwrap_or(FILE.into());
    LOADED.get_or_init(|| open(&file()).map_err(advise)).clone()
}
