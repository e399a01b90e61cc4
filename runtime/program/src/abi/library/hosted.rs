//! Calls exports that have been compiled inside a process such as Python, which may hold any number of them.

use std::num::NonZeroUsize;
use std::sync::Weak;

use super::*;

/// Programs whose frames take up to this much can share their worker threads.
const COMMON_FRAME_BYTES: usize = 8 << 20;

/// The exports of one program.
pub struct Hosted {
    image: Image,
    threads: Option<NonZeroUsize>,
    device: Option<DeviceKind>,
    library: Mutex<Option<Arc<Library>>>,
}

/// Makes calls in the process that asked for it.
pub struct Caller(Arc<Library>);

/// A pool like `pool` that is in use already, or else `pool`. With one for each program, the idle threads of one would
/// spin beside the busy ones of the next.
fn shared(pool: Arc<Pool>, generation: usize) -> Arc<Pool> {
    static POOLS: Mutex<Vec<(usize, Weak<Pool>)>> = Mutex::new(Vec::new());
    let mut pools = lock(&POOLS);
    pools.retain(|(own, pool)| *own == generation && pool.strong_count() > 0);
    let known = pools.iter().filter_map(|(_, known)| known.upgrade()).find(|known| known.is_like(&pool));
    known.unwrap_or_else(|| {
        pools.push((generation, Arc::downgrade(&pool)));
        pool
    })
}

impl Hosted {
    pub fn new(mut image: Image, threads: Option<NonZeroUsize>, device: Option<DeviceKind>) -> Self {
        fork::install_handlers();
        image.frame_bytes = image.frame_bytes.max(COMMON_FRAME_BYTES);
        Self { image, threads, device, library: Mutex::new(None) }
    }

    pub fn exports(&self) -> &[Export] {
        &self.image.exports
    }

    /// This takes locks, so no other thread may `fork` meanwhile.
    pub fn caller(&self) -> Result<Caller, Failure> {
        let mut known = lock(&self.library);
        if let Some(library) = known.as_ref().filter(|library| library.generation == fork::generation()) {
            return Ok(Caller(library.clone()));
        }
        // The threads and the device of a parent process cannot be closed from here.
        std::mem::forget(known.take());
        let settings = Settings { threads: self.threads, device: self.device, ..Settings::default() };
        let library = Library::new(self.image.clone(), &settings)?;
        let library = Library { pool: shared(library.pool, library.generation), ..library };
        Ok(Caller(known.insert(Arc::new(library)).clone()))
    }
}

impl Drop for Hosted {
    fn drop(&mut self) {
        std::mem::forget(lock(&self.library).take_if(|library| library.generation != fork::generation()));
    }
}

impl Caller {
    /// Gives the results in the order of the header, a complex number as its two parts and a string as its bytes.
    ///
    /// # Safety
    /// `entry` is the code of the export with this number, and `arguments` fit it. The cells of each array are aligned,
    /// not at address 0, and valid until the call ends. Those of an `inout` one are writable, and part of no other.
    /// An array on the device is on the one that runs the kernels.
    pub unsafe fn call(&self, number: usize, entry: Entry, arguments: Vec<Argument>) -> Result<Vec<Returned>, Failure> {
        let (_mode, call) = (DefaultFloatMode::enter(), Call { export: &self.0.image.exports[number], arguments });
        // SAFETY: the caller's promise.
        unsafe { self.0.run(&call, entry, None, Watch::deferred) }
    }
}

impl Returned {
    /// Releases a result, and keeps only so much of such storage for later calls as a library does.
    pub fn release(cells: memory::Buffer) {
        // SAFETY: the buffer has given its cells up.
        unsafe { aptc_free(cells.into_raw().0) }
    }
}
