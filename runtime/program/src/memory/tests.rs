//! The limits of cgroups, on file systems that the tests make up.

use std::fs;

use tempfile::TempDir;

use super::limits::Limits;
use super::mappings::{Mappings, Side};

const MIB: usize = 1 << 20;
const UNIFIED: (&str, &str) = (
    "proc/self/mountinfo",
    "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n",
);

fn file_system(files: &[(&str, &str)]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    root
}

fn allowed_mib(files: &[(&str, &str)], swap_mib: usize) -> usize {
    Limits::read(file_system(files).path(), 8192 * MIB, swap_mib * MIB).bytes() / MIB
}

#[test]
fn without_a_limit_the_machine_is_one() {
    assert_eq!(allowed_mib(&[], 100), 8292);
    assert_eq!(allowed_mib(&[UNIFIED, ("proc/self/cgroup", "0::/\n"), ("sys/fs/cgroup/memory.max", "max\n")], 0), 8192);
}

#[test]
fn the_lowest_limit_above_the_process_counts() {
    let files = [
        UNIFIED,
        ("proc/self/cgroup", "0::/jobs/7/step\n"),
        ("sys/fs/cgroup/jobs/memory.max", "4294967296\n"),
        ("sys/fs/cgroup/jobs/7/memory.max", "1073741824\n"),
        ("sys/fs/cgroup/jobs/7/step/memory.max", "max\n"),
        ("sys/fs/cgroup/jobs/8/memory.max", "4096\n"),
        ("sys/fs/cgroup/jobs/memory.swap.max", "0\n"),
    ];
    assert_eq!(allowed_mib(&files, 1024), 1024 - 32);
    assert_eq!(allowed_mib(&files[..6], 1024), 2048 - 64);
}

#[test]
fn a_container_of_version_1_sees_its_own_group_at_the_mount_point() {
    let mounts = "31 25 0:27 /a\\134x2db /sys/fs/cgroup/cpu ro - cgroup cgroup rw,cpu,cpuacct\n\
                  32 25 0:28 /a\\134x2db /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n";
    let files = [
        ("proc/self/mountinfo", mounts),
        ("proc/self/cgroup", "4:cpu,cpuacct:/other\n3:memory:/a\\x2db\n0::/\n"),
        ("sys/fs/cgroup/memory/memory.limit_in_bytes", "536870912\n"),
        ("sys/fs/cgroup/memory/memory.memsw.limit_in_bytes", "1073741824\n"),
    ];
    assert_eq!(allowed_mib(&files, 0), 512 - 16);
    assert_eq!(allowed_mib(&files, 4096), 1024 - 32);
}

#[test]
fn arrays_are_refused_before_the_cgroup_is_full() {
    let root = file_system(&[UNIFIED, ("proc/self/cgroup", "0::/\n"), ("sys/fs/cgroup/memory.max", "268435456\n")]);
    let (limits, mut mappings) = (Limits::read(root.path(), 8192 * MIB, 0), Mappings::new());
    assert!(mappings.take(256 * MIB, Side::Host, &limits).is_none());
    let (first, _) = mappings.take(150 * MIB, Side::Host, &limits).unwrap();
    assert!(mappings.take(120 * MIB, Side::Host, &limits).is_none());
    assert!(mappings.take(300 * MIB, Side::Device, &limits).is_some());
    mappings.give_back(first);
    assert!(mappings.take(120 * MIB, Side::Host, &limits).is_some());

    // The rest of the group counts, but not its page cache.
    let statistics = root.path().join("sys/fs/cgroup/memory.stat");
    fs::write(&statistics, format!("anon {}\nfile 0\nshmem {}\n", 200 * MIB, 30 * MIB)).unwrap();
    assert!(mappings.take(32 * MIB, Side::Host, &limits).is_none());
    fs::write(&statistics, format!("anon {}\nfile {}\nanon_thp {0}\n", 130 * MIB, 120 * MIB)).unwrap();
    assert!(mappings.take(32 * MIB, Side::Host, &limits).is_some());
}
