//! How much memory the process may take. Linux promises more than it has and kills the process that takes it at its
//! word, so the runtime keeps the limits itself.

use std::path::Path;
use std::sync::LazyLock;

use super::cgroup::{self, Cgroup};

/// Reading a cgroup's usage costs little beside faulting this much in.
const CHECKED_FROM: usize = 16 << 20;
/// This fraction of a cgroup's limit is left for page tables, stacks and small blocks.
const RESERVED_SHARE: usize = 32;

pub static LIMITS: LazyLock<Limits> = LazyLock::new(|| {
    // SAFETY: `sysinfo` is plain integers, for which zero is valid, and the call only fills it in.
    let info = unsafe {
        let mut info: libc::sysinfo = std::mem::zeroed();
        libc::sysinfo(&mut info);
        info
    };
    let [memory, swap] = [info.totalram, info.totalswap].map(|units| units as usize * info.mem_unit as usize);
    Limits::read(Path::new("/"), memory, swap)
});

pub struct Limits {
    /// Its memory and swap, in bytes.
    pub(super) machine: usize,
    /// Those that allow less than the machine has.
    cgroups: Vec<Cgroup>,
}

fn usable(cgroup: &Cgroup) -> usize {
    cgroup.limit - cgroup.limit / RESERVED_SHARE
}

impl Limits {
    pub(super) fn read(root: &Path, memory: usize, swap: usize) -> Self {
        let (machine, mut cgroups) = (memory + swap, cgroup::find(root, swap));
        cgroups.retain(|cgroup| cgroup.limit < machine);
        Self { machine, cgroups }
    }

    /// The most that the process could use if it were alone.
    pub fn bytes(&self) -> usize {
        self.cgroups.iter().map(usable).fold(self.machine, usize::min)
    }

    /// Whether the cgroups allow `bytes` more than their processes use now.
    pub(crate) fn have_room(&self, bytes: usize) -> bool {
        bytes < CHECKED_FROM || self.cgroups.iter().all(|cgroup| cgroup.used() + bytes <= usable(cgroup))
    }
}

/// What `ulimit -v` and `ulimit -d` still let the process map, in bytes, if either is set.
pub(crate) fn address_space_left() -> Option<usize> {
    let left = |(resource, key): (_, &str)| {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
        // SAFETY: the call only fills in `limit`.
        unsafe { libc::getrlimit(resource, &mut limit) };
        (limit.rlim_cur != libc::RLIM_INFINITY).then(|| {
            let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
            let kib =
                status.lines().find_map(|line| line.strip_prefix(key)?.trim_end_matches("kB").trim().parse().ok());
            (limit.rlim_cur as usize).saturating_sub(kib.unwrap_or(0usize) << 10)
        })
    };
    [(libc::RLIMIT_AS, "VmSize:"), (libc::RLIMIT_DATA, "VmData:")].into_iter().filter_map(left).min()
}
