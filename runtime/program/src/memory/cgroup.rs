//! The memory limits of the process's control groups, in versions 1 and 2 of Linux's interface.

use std::fs;
use std::path::{Path, PathBuf};

/// A group with a limit: the process's own, or one above it.
pub struct Cgroup {
    /// Memory and swap together.
    pub limit: usize,
    folder: PathBuf,
    is_unified: bool,
}

impl Cgroup {
    /// What its processes use, but for the page cache, which the kernel would give up.
    pub fn used(&self) -> usize {
        let keys = if self.is_unified { ["anon", "shmem"] } else { ["total_rss", "total_shmem"] };
        let statistics = text(&self.folder.join("memory.stat"));
        let entries = statistics.lines().filter_map(|line| line.split_once(' '));
        entries.filter(|(key, _)| keys.contains(key)).filter_map(|(_, bytes)| bytes.parse::<usize>().ok()).sum()
    }
}

/// A file that cannot be read sets no limit.
fn text(file: &Path) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned()
}

/// `None` for `max`, too.
fn bytes(folder: &Path, file: &str) -> Option<usize> {
    text(&folder.join(file)).trim().parse().ok()
}

fn has_memory(controllers: &str) -> bool {
    controllers.split(',').any(|controller| controller == "memory")
}

/// For a line of `mountinfo` with the memory controller's hierarchy: whether that is version 2, and the folders of the
/// process's group and of those above it.
fn folders(root: &Path, mount: &str, memberships: &str) -> Option<(bool, Vec<PathBuf>)> {
    let (place, system) = mount.split_once(" - ")?;
    let is_unified = match system.split(' ').collect::<Vec<_>>()[..] {
        ["cgroup2", ..] => true,
        ["cgroup", _, options] if has_memory(options) => false,
        _ => return None,
    };
    let mut paths = place.split(' ').skip(3).map(|path| path.replace("\\040", " ").replace("\\134", "\\"));
    let (mounted_group, mount_point) = (paths.next()?, root.join(paths.next()?.trim_start_matches('/')));
    let mut groups = memberships.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
    let (_, group) = groups.find(|(named, _)| if is_unified { named.is_empty() } else { has_memory(named) })?;
    let below = Path::new(group).strip_prefix(mounted_group).ok()?;
    Some((is_unified, below.ancestors().map(|group| mount_point.join(group)).collect()))
}

/// `root` is that of the file system, and `swap` the bytes of it that the machine has.
pub fn find(root: &Path, swap: usize) -> Vec<Cgroup> {
    let [mounts, memberships] = ["mountinfo", "cgroup"].map(|file| text(&root.join("proc/self").join(file)));
    let mut found = Vec::new();
    for (is_unified, folders) in mounts.lines().filter_map(|mount| folders(root, mount, &memberships)) {
        let swap = folders.iter().filter_map(|folder| bytes(folder, "memory.swap.max")).fold(swap, usize::min);
        for folder in folders {
            let memory = bytes(&folder, if is_unified { "memory.max" } else { "memory.limit_in_bytes" });
            let with_swap = bytes(&folder, "memory.memsw.limit_in_bytes").unwrap_or(usize::MAX);
            let limit = memory.map(|memory| memory.saturating_add(swap).min(with_swap));
            found.extend(limit.map(|limit| Cgroup { limit, folder, is_unified }));
        }
    }
    found
}
