//! Links object files into this process, so that `run` executes the very code that `build` writes. It does without
//! LLVM, which takes longer to load than a program from the cache takes to start.

mod linker;
mod pages;
mod relocation;

use aptc_runtime::abi::library::Entry;
use aptc_runtime::abi::{self, Image, Settings};

pub(super) use self::linker::Jit;

/// The object files from [`super::compile`], ready to run any number of times.
pub struct Loaded {
    jit: Jit,
    pub image: Image,
}

impl Loaded {
    pub fn new(objects: &[Vec<u8>], image: Image) -> Result<Self, String> {
        Ok(Self { jit: Jit::load(objects)?, image })
    }

    /// A function that runs `main`, and gives its exit status.
    pub fn main(&self) -> Result<impl Fn(Settings) -> i32, String> {
        let address = self.jit.address(super::cpu::MAIN)?;
        // SAFETY: the symbol is a generated function of that type, and `self` keeps it mapped until the run is over.
        let main = unsafe { std::mem::transmute::<usize, abi::Main>(address) };
        // SAFETY: as above.
        Ok(move |settings| unsafe { abi::run(main, self.image.clone(), settings) })
    }

    /// The code of an export. It holds for as long as this lives.
    pub fn entry(&self, export: &str) -> Result<Entry, String> {
        let address = self.jit.address(&super::cpu::adapter_name(export))?;
        // SAFETY: the symbol is a generated function of that type.
        Ok(unsafe { std::mem::transmute::<usize, Entry>(address) })
    }
}
