//! The nodes. This module maps the memory, and keeps blocks in it.
//!
//! Cells are read and written with plain (relaxed) loads and stores, never with a read-modify-write. That is right
//! because a node has one user in each phase, which a build with debug assertions checks at every access.

use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock};

use super::block::{Block, GROWTH};
use super::port::Port;
use aptc_base::fault::Stop;

type Node = [AtomicU64; 2];

const NODE_BYTES: u64 = size_of::<Node>() as u64;
/// A net that fits here never pays for clearing a huge page.
const SMALL_PAGES: usize = 1 << 20;
/// How many nodes a thread takes at once.
const BATCH: usize = 512;

/// In the right cell of a node whose left one owns a count of an `Arc<Block>`. No other right cell ever holds this:
/// they hold only ports, and those of blocks never lead to node 0.
const HOLDS_BLOCK: Port = Port::BLOCK;

/// Address space that is all zeros, and takes memory only where it is touched.
struct Mapping {
    nodes: NonNull<[Node]>,
}

// SAFETY: the mapping is only ever seen as a shared slice of atomics.
unsafe impl Sync for Mapping {}

impl Mapping {
    fn new(nodes: usize) -> Option<Self> {
        let bytes = nodes * size_of::<Node>();
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: an anonymous mapping at an address of the kernel's choice touches no existing memory.
        let base = unsafe { libc::mmap(std::ptr::null_mut(), bytes, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        let start = NonNull::new(base.cast::<Node>()).filter(|_| base != libc::MAP_FAILED)?;
        if bytes > SMALL_PAGES {
            // SAFETY: the range lies in the mapping just made, and the advice does not change its contents.
            unsafe { libc::madvise(base.byte_add(SMALL_PAGES), bytes - SMALL_PAGES, libc::MADV_HUGEPAGE) };
        }
        Some(Self { nodes: NonNull::slice_from_raw_parts(start, nodes) })
    }

    fn nodes(&self) -> &[Node] {
        // SAFETY: the mapping lives as long as `self`, is aligned to a page, and zeros are valid atomics.
        unsafe { self.nodes.as_ref() }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` made, and nothing borrows it any more.
        unsafe { libc::munmap(self.nodes.as_ptr().cast(), self.nodes.len() * size_of::<Node>()) };
    }
}

pub struct Heap {
    nodes: Mapping,
    /// In the checked build: for each node, the phase and the thread of its last use.
    users: Option<Mapping>,
    limit: u64,
    has_blocks: AtomicBool,
    pool: Mutex<Pool>,
    /// For each batch, the thread that took it first. Its nodes go back there, or threads would share cache lines.
    owners: RwLock<Vec<u8>>,
}

struct Pool {
    /// Nodes from here on have never been used.
    end: usize,
    /// By owner.
    free: Vec<Vec<u32>>,
    /// What the threads' buffers take.
    other_bytes: u64,
}

/// After a fault, or in the result, blocks may be left.
impl Drop for Heap {
    fn drop(&mut self) {
        if self.has_blocks.load(Relaxed) {
            self.nodes_with_blocks().for_each(|node| drop(self.cells().take_block(node)));
        }
        GROWTH.set(0);
    }
}

impl Heap {
    pub fn new(limit: Option<u64>, threads: usize) -> Result<Self, Stop> {
        let limit = limit.unwrap_or(aptc_runtime::memory::LIMITS.bytes() as u64 / 4 * 3);
        let wanted = (limit / NODE_BYTES).clamp(1, u32::MAX.into()) as usize;
        // `ulimit -v` may allow less address space than there is memory.
        let sizes = std::iter::successors(Some(wanted), |&nodes| (nodes > BATCH).then_some(nodes / 4));
        let map = |nodes| match cfg!(debug_assertions) {
            true => Some((Mapping::new(nodes)?, Some(Mapping::new(nodes)?))),
            false => Some((Mapping::new(nodes)?, None)),
        };
        let (nodes, users) = sizes.into_iter().find_map(map).ok_or(Stop::fault("out of memory: cannot map a heap"))?;
        let limit = limit.min((nodes.nodes().len() as u64 + 1) * NODE_BYTES);
        let pool = Mutex::new(Pool { end: 1, free: vec![Vec::new(); threads], other_bytes: 0 });
        Ok(Self { nodes, users, limit, has_blocks: false.into(), pool, owners: RwLock::default() })
    }

    pub fn cells(&self) -> Cells<'_> {
        Cells { nodes: self.nodes.nodes(), users: self.users.as_ref().map_or(&[], Mapping::nodes), user: None }
    }

    fn pool(&self) -> MutexGuard<'_, Pool> {
        self.pool.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds some free nodes to `free`. They are another thread's only if that has many, or the heap cannot grow.
    pub fn supply(&self, thread: usize, free: &mut Vec<u32>) -> Result<(), Stop> {
        let mut pool = self.pool();
        let end = (pool.end + 1).next_multiple_of(BATCH);
        let (room, many) = (self.admit(end, pool.other_bytes), pool.end / 4);
        let richest = || (0..pool.free.len()).max_by_key(|&owner| pool.free[owner].len());
        let lends = |&owner: &usize| pool.free[owner].len() > if room.is_ok() { many } else { 0 };
        if let Some(owner) = (!pool.free[thread].is_empty()).then_some(thread).or_else(|| richest().filter(lends)) {
            let kept = pool.free[owner].len().saturating_sub(BATCH);
            free.extend(pool.free[owner].drain(kept..));
            return Ok(());
        }
        room?;
        free.extend((pool.end as u32..end as u32).rev());
        pool.end = end;
        self.owners.write().unwrap_or_else(PoisonError::into_inner).push(thread as u8);
        Ok(())
    }

    /// Takes from a thread's `free` nodes those from `first` on that are not its own, and the oldest beyond `kept`.
    /// Only between phases, so that no node has two users in one phase.
    pub fn take_back(&self, thread: usize, free: &mut Vec<u32>, first: usize, kept: usize) {
        let owners = self.owners.read().unwrap_or_else(PoisonError::into_inner);
        let with_owner = |node: u32| (usize::from(owners[node as usize / BATCH]), node);
        let foreign = free.extract_if(first.., |node| with_owner(*node).0 != thread);
        let mut leaving: Vec<_> = foreign.map(with_owner).collect();
        if free.len() > 2 * kept {
            leaving.extend(free.drain(..free.len() - kept).map(with_owner));
        }
        // `supply` takes the two locks in the other order.
        drop(owners);
        if !leaving.is_empty() {
            let mut pool = self.pool();
            leaving.into_iter().for_each(|(owner, node)| pool.free[owner].push(node));
        }
    }

    /// Notes that a thread's buffers have gone from `before` to `after` bytes.
    pub fn account(&self, before: u64, after: u64) -> Result<(), Stop> {
        let mut pool = self.pool();
        pool.other_bytes = (pool.other_bytes + after).saturating_sub(before);
        self.admit(pool.end, pool.other_bytes)
    }

    /// Comes before a block is made from nothing.
    pub fn has_room_for(&self, bytes: u64) -> Result<(), Stop> {
        if !self.has_blocks.load(Relaxed) {
            self.has_blocks.store(true, Relaxed);
        }
        // Small blocks are counted at the next report.
        let bytes = bytes.min(self.limit).saturating_add_signed(GROWTH.get());
        if bytes < self.limit.min(SMALL_PAGES as u64) {
            return Ok(());
        }
        let pool = self.pool();
        self.admit(pool.end, pool.other_bytes.saturating_add(bytes))
    }

    /// Only while no thread is at work.
    pub fn nodes_with_blocks(&self) -> impl Iterator<Item = u32> {
        let cells = self.cells();
        (1..self.end() as u32).filter(move |&node| cells.get(node, 1) == HOLDS_BLOCK)
    }

    fn admit(&self, nodes: usize, other_bytes: u64) -> Result<(), Stop> {
        if nodes <= self.nodes.nodes().len() && (nodes as u64 * NODE_BYTES).saturating_add(other_bytes) <= self.limit {
            return Ok(());
        }
        Err(Stop::fault(format!("out of memory: the net needs more than {} bytes (see --max-memory)", self.limit)))
    }

    /// One more than the greatest index that was handed out.
    pub fn end(&self) -> usize {
        self.pool().end
    }

    /// The contents of all nodes, free ones too. Only while no thread is at work.
    pub fn ports(&self) -> impl Iterator<Item = Port> {
        self.nodes.nodes()[..self.end()].as_flattened().iter().map(|cell| Port(cell.load(Relaxed)))
    }

    /// How many nodes are in use or in a thread's free list.
    pub fn handed_out(&self) -> usize {
        let pool = self.pool();
        pool.end - 1 - pool.free.iter().map(Vec::len).sum::<usize>()
    }
}

/// One thread's view of the nodes.
pub struct Cells<'a> {
    nodes: &'a [Node],
    users: &'a [Node],
    /// The phase and the thread, while other threads are at work.
    user: Option<(u64, u8)>,
}

impl Cells<'_> {
    pub fn enter(&mut self, phase_and_thread: Option<(u64, u8)>) {
        self.user = phase_and_thread;
    }

    /// For native code, which does not run in stages.
    pub fn address(&self) -> *const AtomicU64 {
        self.nodes.as_ptr().cast()
    }

    #[inline(always)]
    fn node(&self, node: u32) -> &Node {
        if cfg!(debug_assertions) && self.user.is_some() {
            self.claim(node);
        }
        &self.nodes[node as usize]
    }

    #[inline(never)]
    fn claim(&self, node: u32) {
        let Some((phase, thread)) = self.user else { return };
        let (mark, last) = (phase << 8 | u64::from(thread), &self.users[node as usize][0]);
        if last.load(Relaxed) != mark {
            assert!(last.swap(mark, Relaxed) >> 8 != phase, "node {node} has two users in phase {phase}");
        }
    }

    #[inline(always)]
    pub fn get(&self, node: u32, side: usize) -> Port {
        Port(self.node(node)[side].load(Relaxed))
    }

    #[inline(always)]
    pub fn set(&self, node: u32, side: usize, port: Port) {
        self.node(node)[side].store(port.0, Relaxed);
    }

    pub fn put_block(&self, node: u32, block: Arc<Block>) {
        self.set_both(node, [Port(Arc::into_raw(block).expose_provenance() as u64), HOLDS_BLOCK]);
    }

    pub fn take_block(&self, node: u32) -> Arc<Block> {
        let [address, mark] = self.get_both(node);
        assert!(mark == HOLDS_BLOCK, "node {node} holds no block");
        self.set(node, 1, Port::EMPTY);
        // SAFETY: only `put_block` writes the mark, beside the address from `Arc::into_raw`. It has been cleared, and
        // a node has one user, so that count is taken back once.
        unsafe { Arc::from_raw(std::ptr::with_exposed_provenance(address.0 as usize)) }
    }

    pub fn share_block(&self, node: u32) -> Arc<Block> {
        let block = self.take_block(node);
        self.put_block(node, block.clone());
        block
    }

    #[inline(always)]
    pub fn get_both(&self, node: u32) -> [Port; 2] {
        let [left, right] = self.node(node);
        [Port(left.load(Relaxed)), Port(right.load(Relaxed))]
    }

    #[inline(always)]
    pub fn set_both(&self, node: u32, ports: [Port; 2]) {
        let [left, right] = self.node(node);
        left.store(ports[0].0, Relaxed);
        right.store(ports[1].0, Relaxed);
    }
}

#[cfg(all(test, debug_assertions))]
mod tests {
    use super::*;

    #[test]
    #[should_panic(expected = "node 5 has two users in phase 2")]
    fn the_checked_build_sees_a_second_user() {
        let heap = Heap::new(Some(1 << 16), 2).unwrap();
        let mut cells = heap.cells();
        for user in [(1, 0), (2, 1), (2, 1), (2, 0)] {
            cells.enter(Some(user));
            cells.set(5, 0, Port::ERASER);
        }
    }
}
