//! Links object files into this process with LLVM's ORC, so that `run` executes the very code that `build` writes.

use std::ffi::{CStr, CString};
use std::ptr::null_mut;

use aptc_runtime::abi::library::Entry;
use aptc_runtime::abi::{self, Image, Settings};
use inkwell::llvm_sys::core::LLVMCreateMemoryBufferWithMemoryRangeCopy;
use inkwell::llvm_sys::error::{LLVMDisposeErrorMessage, LLVMErrorRef, LLVMGetErrorMessage};
use inkwell::llvm_sys::orc2::lljit::*;
use inkwell::llvm_sys::orc2::*;

pub(super) struct Jit(LLVMOrcLLJITRef);

fn succeeded(error: LLVMErrorRef) -> Result<(), String> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: a non-null error is ours to consume, and its message ours to dispose of.
    unsafe {
        let message = LLVMGetErrorMessage(error);
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeErrorMessage(message);
        Err(format!("cannot load the compiled program: {text}"))
    }
}

impl Jit {
    pub fn load(objects: &[Vec<u8>]) -> Result<Self, String> {
        let mut jit = null_mut();
        // SAFETY: a null builder means the defaults, which also resolve C's functions in this process.
        succeeded(unsafe { LLVMOrcCreateLLJIT(&mut jit, null_mut()) })?;
        let jit = Self(jit);
        let symbol = |(name, address): (&str, usize)| {
            let name = CString::new(name).expect("a symbol has no NUL");
            let flags = LLVMJITSymbolGenericFlags::LLVMJITSymbolGenericFlagsExported as u8;
            let definition = LLVMJITEvaluatedSymbol {
                Address: address as u64,
                Flags: LLVMJITSymbolFlags { GenericFlags: flags, TargetFlags: 0 },
            };
            // SAFETY: the JIT is alive, and it copies the name.
            let name = unsafe { LLVMOrcLLJITMangleAndIntern(jit.0, name.as_ptr()) };
            LLVMOrcCSymbolMapPair { Name: name, Sym: definition }
        };
        let mut symbols: Vec<_> = abi::symbols().into_iter().map(symbol).collect();
        // SAFETY: the JIT is alive, the lengths are those of the slices, and it takes over what is created here.
        unsafe {
            let library = LLVMOrcLLJITGetMainJITDylib(jit.0);
            succeeded(LLVMOrcJITDylibDefine(library, LLVMOrcAbsoluteSymbols(symbols.as_mut_ptr(), symbols.len())))?;
            for object in objects {
                let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(
                    object.as_ptr().cast(),
                    object.len(),
                    c"program".as_ptr(),
                );
                succeeded(LLVMOrcLLJITAddObjectFile(jit.0, library, buffer))?;
            }
        }
        Ok(jit)
    }

    /// It holds for as long as this lives.
    pub fn address(&self, symbol: &str) -> Result<usize, String> {
        let (name, mut address) = (CString::new(symbol).expect("a symbol has no NUL"), 0);
        // SAFETY: the JIT is alive, and the name ends in NUL.
        succeeded(unsafe { LLVMOrcLLJITLookup(self.0, &mut address, name.as_ptr()) })?;
        Ok(address as usize)
    }
}

impl Drop for Jit {
    fn drop(&mut self) {
        // SAFETY: none of its code runs any more.
        let _ = succeeded(unsafe { LLVMOrcDisposeLLJIT(self.0) });
    }
}

/// The object files from [`super::compile`], ready to run any number of times.
pub struct Loaded {
    jit: Jit,
    pub image: Image,
}

impl Loaded {
    pub fn new(objects: &[Vec<u8>], image: Image) -> Result<Self, String> {
        Ok(Self { jit: Jit::load(objects)?, image })
    }

    /// A function that runs `main`, and gives its exit status. Asking for it links the code.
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
