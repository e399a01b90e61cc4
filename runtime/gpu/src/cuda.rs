//! An NVIDIA GPU, through the driver that cudarc loads at run time.
//!
//! All work goes to one stream of our own, which keeps it in order. Only copies to unused memory take a second. The
//! context is current only during an operation, since the thread may be that of a program which uses CUDA itself.

mod sharing;

use std::collections::HashSet;
use std::ffi::{CStr, CString, c_void};
use std::ptr;
use std::time::Duration;

use cudarc::driver::sys::{self, CUdevice_attribute, CUfunction_attribute, CUjit_option, CUresult};
use cudarc::driver::{DriverError, result};

use super::context::{self, Context, Current};
use super::device::Ordinal;
use super::device::{Device, DeviceError, DevicePtr, Event, Kernel, LaunchConfig, Module, Properties, Result, look_up};
use super::statistics::Statistics;
use super::stream::Stream;

const JIT_LOG_BYTES: usize = 16 << 10;
/// The parameters of a kernel take at most this many bytes, so there are no more parameters than this either.
const MAX_PARAMETER_BYTES: usize = 32 << 10;

type Outcome<T> = std::result::Result<T, DriverError>;

pub struct Cuda {
    context: Context,
    properties: Properties,
    stream: Stream,
    uploads: Stream,
    modules: Vec<sys::CUmodule>,
    kernels: Vec<LoadedKernel>,
    events: Vec<sys::CUevent>,
    allocations: HashSet<DevicePtr>,
    /// The driver reads as many parameters as the kernel declares, whatever the caller passed. These two tables are
    /// long enough for any kernel, so a caller's mistake cannot make it read stray host memory.
    parameter_slots: Vec<u64>,
    parameter_pointers: Vec<*mut c_void>,
    statistics: Statistics,
}

struct LoadedKernel {
    name: String,
    function: sys::CUfunction,
    allowed_dynamic_shared_bytes: u32,
}

// SAFETY: driver handles belong to the context, not to a thread, and each operation binds the context first.
// `parameter_pointers` points only into the heap storage of `parameter_slots`, which moves with the device, and only
// the streams reach their pinned memory.
unsafe impl Send for Cuda {}

fn describe(error: DriverError) -> String {
    match error.error_string() {
        Ok(text) => format!("{} ({:?})", text.to_string_lossy(), error.0),
        Err(_) => format!("{:?}", error.0),
    }
}

fn failed_to(operation: &'static str) -> impl Fn(DriverError) -> DeviceError {
    move |error| DeviceError::Driver { operation, message: describe(error) }
}

fn read_properties(context: &Context) -> Outcome<Properties> {
    // SAFETY: the device is one that the driver has given.
    let attribute = |which| unsafe { result::device::get_attribute(context.device, which) }.map(i32::unsigned_abs);
    Ok(Properties {
        name: result::device::get_name(context.device)?,
        multiprocessors: attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        // SAFETY: as above.
        memory_bytes: unsafe { result::device::total_mem(context.device) }?,
        max_shared_bytes_per_block: attribute(
            CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
        )?,
    })
}

impl Cuda {
    pub fn open(ordinal: Ordinal) -> Result<Self> {
        if let Some(reason) = context::obstacle() {
            return Err(DeviceError::Unavailable { reason: reason.into() });
        }
        let unavailable = |error| DeviceError::Unavailable { reason: describe(error) };
        let count = result::init().and_then(|()| result::device::get_count()).map_err(unavailable)? as usize;
        let number = match ordinal {
            Ordinal::Exactly(number) => number,
            Ordinal::After(others) => others % count.max(1),
        };
        if number >= count {
            let reason = format!("there is no GPU {number}, since the driver shows {count} and they count from 0");
            return Err(DeviceError::Unavailable { reason });
        }
        let context = result::device::get(number as i32).and_then(Context::retain).map_err(unavailable)?;
        let _current = context.push().map_err(unavailable)?;
        let mut parameter_slots = vec![0u64; MAX_PARAMETER_BYTES + MAX_PARAMETER_BYTES / 8];
        let first_slot = parameter_slots.as_mut_ptr();
        Ok(Self {
            properties: read_properties(&context).map_err(unavailable)?,
            context,
            stream: Stream::new().map_err(unavailable)?,
            uploads: Stream::new().map_err(unavailable)?,
            modules: Vec::new(),
            kernels: Vec::new(),
            events: Vec::new(),
            allocations: HashSet::new(),
            parameter_pointers: (0..MAX_PARAMETER_BYTES).map(|slot| first_slot.wrapping_add(slot).cast()).collect(),
            parameter_slots,
            statistics: Statistics::default(),
        })
    }

    fn bind(&self) -> Result<Current> {
        self.context.push().map_err(failed_to("bind its context"))
    }

    /// The driver sets only words of up to four bytes, so other elements are copied in runs that double in length.
    fn fill_by_doubling(&mut self, to: DevicePtr, element: &[u8], bytes: usize) -> Outcome<()> {
        self.stream.send(to, element)?;
        let mut filled = element.len();
        while filled < bytes {
            let run = filled.min(bytes - filled);
            // SAFETY: no host memory is involved, and the driver checks the device ranges.
            unsafe { result::memcpy_dtod_async(to.offset(filled).0, to.0, run, self.stream.handle) }?;
            filled += run;
        }
        Ok(())
    }
}

impl Device for Cuda {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn load_module(&mut self, ptx: &str) -> Result<Module> {
        let _current = self.bind()?;
        let text = CString::new(ptx).map_err(|_| DeviceError::InvalidPtx("the text contains a NUL byte".into()))?;
        // cudarc's own loader does not ask for the log, which is the only place that names the faulty line.
        let mut log = vec![0u8; JIT_LOG_BYTES];
        let mut options = [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values: [*mut c_void; 2] = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(JIT_LOG_BYTES - 1)];
        let mut module = ptr::null_mut();
        // SAFETY: `text` ends in NUL, both option arrays have two entries, and `log` is longer than its stated size.
        let status = unsafe {
            sys::cuModuleLoadDataEx(&mut module, text.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr())
        };
        if let Err(error) = status.result() {
            let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
            return Err(if log.is_empty() && status != CUresult::CUDA_ERROR_INVALID_PTX {
                failed_to("load a module")(error)
            } else {
                DeviceError::InvalidPtx(format!("{}\n{}", describe(error), log.trim_end()))
            });
        }
        self.modules.push(module);
        Ok(Module(self.modules.len() - 1))
    }

    fn kernel(&mut self, module: Module, name: &str) -> Result<Kernel> {
        let _current = self.bind()?;
        let module = *look_up(&self.modules, module.0, "look up a kernel")?;
        let missing = || DeviceError::NoSuchKernel(name.to_owned());
        let symbol = CString::new(name).map_err(|_| missing())?;
        // SAFETY: the module stays loaded until the device is dropped.
        let function = unsafe { result::module::get_function(module, symbol) }.map_err(|error| match error.0 {
            CUresult::CUDA_ERROR_NOT_FOUND => missing(),
            _ => failed_to("look up a kernel")(error),
        })?;
        // One entry per function, because the shared memory limit that the entry records belongs to the function.
        let known = self.kernels.iter().position(|kernel| kernel.function == function);
        Ok(Kernel(known.unwrap_or_else(|| {
            self.kernels.push(LoadedKernel { name: name.to_owned(), function, allowed_dynamic_shared_bytes: 0 });
            self.kernels.len() - 1
        })))
    }

    fn reserve_stack(&mut self, bytes: usize) -> Result<()> {
        let _current = self.bind()?;
        // Other users of the context may have asked for more.
        let limit = sys::CUlimit::CU_LIMIT_STACK_SIZE;
        let raise = |reserved| if reserved < bytes { result::ctx::set_limit(limit, bytes) } else { Ok(()) };
        result::ctx::get_limit(limit).and_then(raise).map_err(failed_to("reserve the threads' stacks"))
    }

    fn allocate(&mut self, bytes: usize) -> Result<DevicePtr> {
        let _current = self.bind()?;
        // SAFETY: the memory is never read as a Rust value. The driver refuses a size of zero, hence the minimum.
        let address = unsafe { result::malloc_sync(bytes.max(1)) }.map_err(|error| match error.0 {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => DeviceError::OutOfMemory { bytes },
            _ => failed_to("allocate memory")(error),
        })?;
        self.allocations.insert(DevicePtr(address));
        self.statistics.allocations += 1;
        Ok(DevicePtr(address))
    }

    fn free(&mut self, allocation: DevicePtr) -> Result<()> {
        let _current = self.bind()?;
        if !self.allocations.remove(&allocation) {
            let reason = format!("{:#x} is not the start of a live allocation", allocation.0);
            return Err(DeviceError::InvalidArgument { operation: "free memory", reason });
        }
        // The driver does not promise to wait for queued kernels that still use the memory.
        self.stream.synchronize().map_err(failed_to("finish its work"))?;
        // SAFETY: the allocation was live, and no work is pending.
        unsafe { result::free_sync(allocation.0) }.map_err(failed_to("free memory"))
    }

    fn fill(&mut self, to: DevicePtr, element: &[u8], count: usize) -> Result<()> {
        let bytes = element.len().saturating_mul(count);
        if bytes == 0 {
            return Ok(());
        }
        let _current = self.bind()?;
        let outcome = if element.iter().all(|&byte| byte == element[0]) {
            // SAFETY: no host memory is involved, and the driver checks the device range.
            unsafe { result::memset_d8_async(to.0, element[0], bytes, self.stream.handle) }
        } else if let (Ok(word), 0) = (element.try_into(), to.0 % 4) {
            // SAFETY: as above, and the address is aligned as the call requires.
            unsafe { sys::cuMemsetD32Async(to.0, u32::from_le_bytes(word), count, self.stream.handle) }.result()
        } else {
            self.fill_by_doubling(to, element, bytes)
        };
        outcome.map_err(failed_to("fill memory"))
    }

    fn copy_to_device(&mut self, to: DevicePtr, from: &[u8]) -> Result<()> {
        if !from.is_empty() {
            let _current = self.bind()?;
            self.stream.send(to, from).map_err(failed_to("copy to the device"))?;
            self.statistics.to_device.record(from.len());
        }
        Ok(())
    }

    fn copy_to_unused(&mut self, to: DevicePtr, from: &[u8]) -> Result<()> {
        if !from.is_empty() {
            let _current = self.bind()?;
            let sent = self.uploads.send(to, from).and_then(|()| self.stream.follow(&self.uploads));
            sent.map_err(failed_to("copy to the device"))?;
            self.statistics.to_device.record(from.len());
            self.statistics.overlapped.record(from.len());
        }
        Ok(())
    }

    fn copy_to_host(&mut self, to: &mut [u8], from: DevicePtr) -> Result<()> {
        if !to.is_empty() {
            let _current = self.bind()?;
            self.stream.fetch(to, from).map_err(failed_to("copy to the host"))?;
            self.statistics.to_host.record(to.len());
        }
        Ok(())
    }

    fn copy_on_device(&mut self, to: DevicePtr, from: DevicePtr, bytes: usize) -> Result<()> {
        if bytes > 0 {
            let _current = self.bind()?;
            // SAFETY: no host memory is involved, and the driver checks the device ranges.
            unsafe { result::memcpy_dtod_async(to.0, from.0, bytes, self.stream.handle) }
                .map_err(failed_to("copy on the device"))?;
            self.statistics.on_device.record(bytes);
        }
        Ok(())
    }

    fn launch(&mut self, kernel: Kernel, config: &LaunchConfig, parameters: &[u64]) -> Result<()> {
        let _current = self.bind()?;
        look_up(&self.kernels, kernel.0, "launch a kernel")?;
        let LoadedKernel { name, function, allowed_dynamic_shared_bytes } = &mut self.kernels[kernel.0];
        let invalid = |reason| DeviceError::InvalidLaunch { kernel: name.clone(), reason };
        let refused = |error: DriverError| match error.0 {
            CUresult::CUDA_ERROR_INVALID_VALUE
            | CUresult::CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES
            | CUresult::CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE => {
                invalid(format!("{} for {config:?}", describe(error)))
            }
            _ => failed_to("launch a kernel")(error),
        };
        if parameters.len() > MAX_PARAMETER_BYTES {
            return Err(invalid(format!("{} parameters are too many", parameters.len())));
        }
        let shared_bytes = config.dynamic_shared_bytes;
        if shared_bytes > *allowed_dynamic_shared_bytes {
            // A kernel has to opt in to more than 48 KiB, which its static shared memory counts towards.
            let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            let bytes = i32::try_from(shared_bytes).unwrap_or(i32::MAX);
            // SAFETY: the function's module is still loaded.
            unsafe { result::function::set_function_attribute(*function, attribute, bytes) }.map_err(refused)?;
            *allowed_dynamic_shared_bytes = shared_bytes;
        }
        let (grid, block) = (config.grid.into(), config.block.into());
        let launch = if config.is_cooperative { result::launch_cooperative_kernel } else { result::launch_kernel };
        // SAFETY: the slots have room for the parameters (checked above), and writing through `as_mut_ptr` keeps the
        // pointers to them valid. The driver copies the values before it returns, and the module is still loaded.
        unsafe {
            self.parameter_slots.as_mut_ptr().copy_from_nonoverlapping(parameters.as_ptr(), parameters.len());
            launch(*function, grid, block, shared_bytes, self.stream.handle, &mut self.parameter_pointers)
        }
        .map_err(refused)?;
        self.statistics.record_launch(name);
        Ok(())
    }

    fn resident_blocks(&mut self, kernel: Kernel, threads: u32) -> Result<u32> {
        let _current = self.bind()?;
        let function = look_up(&self.kernels, kernel.0, "size a launch")?.function;
        // SAFETY: the function's module is still loaded.
        let blocks = unsafe { result::occupancy::max_active_block_per_multiprocessor(function, threads as i32, 0) };
        Ok(blocks.map_err(failed_to("size a launch"))?.unsigned_abs() * self.properties.multiprocessors)
    }

    fn synchronize(&mut self) -> Result<()> {
        self.statistics.synchronizations += 1;
        let _current = self.bind()?;
        self.stream.synchronize().map_err(failed_to("finish its work"))
    }

    fn record_event(&mut self) -> Result<Event> {
        let _current = self.bind()?;
        let event =
            result::event::create(sys::CUevent_flags::CU_EVENT_DEFAULT).map_err(failed_to("create an event"))?;
        self.events.push(event);
        // SAFETY: the event was just created in this context.
        unsafe { result::event::record(event, self.stream.handle) }.map_err(failed_to("record an event"))?;
        Ok(Event(self.events.len() - 1))
    }

    fn elapsed(&mut self, start: Event, end: Event) -> Result<Duration> {
        let _current = self.bind()?;
        let start = *look_up(&self.events, start.0, "time events")?;
        let end = *look_up(&self.events, end.0, "time events")?;
        // SAFETY: events live until the device is dropped.
        let milliseconds = unsafe {
            result::event::synchronize(start)
                .and_then(|()| result::event::synchronize(end))
                .and_then(|()| result::event::elapsed(start, end))
        }
        .map_err(failed_to("time events"))?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }

    fn statistics(&self) -> &Statistics {
        &self.statistics
    }
}

impl Drop for Cuda {
    /// The primary context is shared within the process and may outlive this device, so it is not left to clean up.
    fn drop(&mut self) {
        let Ok(_current) = self.bind() else { return };
        // After a kernel has faulted, every call fails, and only the end of the context releases anything.
        if self.uploads.synchronize().and(self.stream.synchronize()).is_err() {
            return;
        }
        // SAFETY: each handle is live and is released once, the context is bound, and no work is pending.
        unsafe {
            self.events.drain(..).for_each(|event| _ = result::event::destroy(event));
            self.allocations.drain().for_each(|allocation| _ = result::free_sync(allocation.0));
            self.modules.drain(..).for_each(|module| _ = result::module::unload(module));
            self.stream.destroy();
            self.uploads.destroy();
        }
    }
}
