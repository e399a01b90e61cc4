//! The description of a program that the compiler hands to the runtime.

use std::ffi::{CStr, c_char};
use std::num::NonZeroUsize;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use crate::cpu;
use crate::element::Element;
use crate::fault::Stop;
use crate::gpu::{DeviceKind, Gpu, Kernels, Ordinal};
use crate::host::Host;
use crate::parallel::Pool;
use crate::settings::{Settings, threads};

/// What the runtime needs to know of a program. An executable or a library holds it as JSON, by which `aptc build`
/// also knows its own outputs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Image {
    /// The literals, in the order of their handles.
    pub strings: Vec<String>,
    pub tolerant: bool,
    pub recursive: bool,
    /// The most stack that arrays take, unless the program is recursive.
    pub frame_bytes: usize,
    /// Bounds are not checked, so each array gets a spare row: programs for PPL overrun theirs by that much.
    pub unchecked: bool,
    /// The CPU features that the code uses, by LLVM's names.
    pub features: Vec<String>,
    /// Only a program for the GPU has them.
    pub kernels: Option<Kernels>,
    /// Only a library has them.
    pub exports: Vec<Export>,
    /// Only a program for MPI has one.
    pub distribution: Option<Distribution>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Distribution {
    /// By the numbers under which generated code announces them.
    pub statements: Vec<aptc_ranks::Statement>,
    /// No array and no statement counts as small.
    pub splits_all: bool,
}

impl Image {
    /// # Safety
    /// `text` is a C string.
    pub(crate) unsafe fn from_json(text: *const c_char) -> Self {
        // SAFETY: the caller's promise.
        serde_json::from_slice(unsafe { CStr::from_ptr(text) }.to_bytes()).expect("the compiler wrote it")
    }

    pub(crate) fn host(&self, settings: Settings) -> Host {
        Host::for_program(&self.strings, self.tolerant, settings)
    }

    /// Fails if this machine's CPU cannot run the code.
    pub(crate) fn pool(&self, chosen: Option<NonZeroUsize>) -> Result<Pool, Stop> {
        let present = cpu::features();
        let missing: Vec<_> = self.features.iter().filter(|used| !present.contains(used)).map(String::as_str).collect();
        if missing.is_empty() {
            return Ok(Pool::new(threads(chosen)?, self.worker_stack_bytes()));
        }
        Err(Stop::fault(format!(
            "this program was built for a CPU with {}; build it again here, or with --arch generic",
            missing.join(", ")
        )))
    }

    pub(crate) fn gpu(&self, chosen: Option<DeviceKind>, ordinal: Ordinal) -> Result<Option<Mutex<Gpu>>, Stop> {
        let open = |kernels| Gpu::open(kernels, chosen, ordinal, self.unchecked).map(Mutex::new);
        self.kernels.clone().map(open).transpose()
    }

    /// Only the part that is used takes memory.
    pub(crate) fn stack_bytes(&self) -> usize {
        if self.recursive { 256 << 20 } else { 80 << 20 }
    }

    /// There are many workers, and each stack counts against a limit on the address space.
    fn worker_stack_bytes(&self) -> usize {
        if self.recursive { self.stack_bytes() } else { self.frame_bytes + (8 << 20) }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Export {
    pub name: String,
    pub interface: Interface,
    /// It may run long, and looks for Ctrl-C. Other calls save the system calls that watching for it takes.
    pub polls: bool,
    /// For each parameter, whether its uses are announced. The entry reads and writes any other array on the host.
    pub mirrored: Vec<bool>,
}

/// An exported function as its callers see it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Interface {
    /// The header as the source has it.
    pub heading: String,
    pub parameters: Vec<Parameter>,
    pub results: Vec<Parameter>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    /// For a complex number, that of its parts.
    #[serde(with = "element_code")]
    pub element: Element,
    pub rank: usize,
    pub is_complex: bool,
    pub is_inout: bool,
}

pub mod element_code {
    use serde::{Deserialize as _, Deserializer, Serializer};

    use crate::element::Element;

    pub fn serialize<S: Serializer>(element: &Element, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u8(*element as u8)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Element, D::Error> {
        u64::deserialize(deserializer).map(|code| Element::ALL[code as usize])
    }
}
