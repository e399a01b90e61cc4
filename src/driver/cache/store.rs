//! The folder of the cache. It needs no locks: a file gets its name only when it is whole, and stays readable if it is
//! removed while open.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read as _, Write as _};
use std::os::unix::fs::{DirBuilderExt as _, MetadataExt as _, OpenOptionsExt as _};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::Key;
use crate::driver::Error;

const DEFAULT_MIB: u64 = 256;
/// Each has its share of the limit, so that making room lists only a part of the entries.
const SHARDS: u64 = 16;
/// Only such files are ever removed. One that a killed process has left unfinished goes in its turn.
const SUFFIX: &str = ".aptc-cache";

#[derive(Debug)]
pub struct Store {
    folder: PathBuf,
    shard_bytes: u64,
}

/// An entry is run as code, so it counts only if nobody else can have written it.
fn require_private(found: Metadata) -> io::Result<Metadata> {
    // SAFETY: the call takes no argument, and cannot fail.
    let is_private = found.uid() == unsafe { libc::geteuid() } && found.mode() & 0o022 == 0;
    if is_private { Ok(found) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

fn default_folder() -> Option<PathBuf> {
    let absolute = |variable| std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?.join("aptc"))
}

impl Store {
    pub fn from_environment() -> Result<Option<Self>, Error> {
        let setting = |variable| std::env::var_os(variable).filter(|value| !value.is_empty());
        let parse = |text: &OsStr| {
            let misfit = || Error::Usage(format!("APTC_CACHE_MIB must be a whole number of MiB, not {text:?}"));
            text.to_str().and_then(|text| text.parse::<u64>().ok()).ok_or_else(misfit)
        };
        let mib = setting("APTC_CACHE_MIB").map_or(Ok(DEFAULT_MIB), |text| parse(&text))?;
        let folder = setting("APTC_CACHE").map(PathBuf::from).or_else(default_folder).filter(|_| mib > 0);
        Ok(folder.map(|folder| Self { folder, shard_bytes: mib.saturating_mul((1 << 20) / SHARDS) }))
    }

    fn shard(&self, key: Key) -> PathBuf {
        self.folder.join(format!("{:x}", key as u64 % SHARDS))
    }

    fn path(&self, key: Key) -> PathBuf {
        self.shard(key).join(format!("{key:032x}{SUFFIX}"))
    }

    /// Also marks the entry as used.
    pub fn read(&self, key: Key) -> io::Result<Vec<u8>> {
        // Opening a pipe would wait for a writer.
        let file = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(self.path(key))?;
        let mut bytes = Vec::with_capacity(require_private(file.metadata()?)?.len().min(self.shard_bytes) as usize);
        (&file).take(self.shard_bytes).read_to_end(&mut bytes)?;
        let _ = file.set_modified(SystemTime::now());
        Ok(bytes)
    }

    pub fn write(&self, key: Key, bytes: &[u8]) -> io::Result<()> {
        let shard = self.shard(key);
        if bytes.len() as u64 > self.shard_bytes.min(largest_file()) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        DirBuilder::new().recursive(true).mode(0o700).create(&shard)?;
        require_private(shard.symlink_metadata()?)?;
        let mut file = tempfile::Builder::new().suffix(SUFFIX).tempfile_in(&shard)?;
        file.write_all(bytes)?;
        file.persist(self.path(key))?;
        self.make_room(&shard)
    }

    /// Removes the entries that have gone unused for longest.
    fn make_room(&self, shard: &Path) -> io::Result<()> {
        let describe = |entry: fs::DirEntry| {
            let found = entry.metadata().ok()?;
            let is_ours = entry.file_name().as_encoded_bytes().ends_with(SUFFIX.as_bytes());
            is_ours.then_some((found.modified().ok()?, found.len(), entry.path()))
        };
        let mut entries: Vec<_> = shard.read_dir()?.flatten().filter_map(describe).collect();
        entries.sort();
        let mut kept = 0;
        for (_, bytes, path) in entries.into_iter().rev() {
            kept += bytes;
            if kept > self.shard_bytes {
                // Another process may have come first.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

/// Writing more than `ulimit -f` allows would end the process.
fn largest_file() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the call only fills `limit` in.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_entry_that_was_unused_for_longest_makes_room() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store { folder: folder.path().to_owned(), shard_bytes: 30 };
        let keys = [0, 1, 2, 3].map(|number| number * Key::from(SHARDS));
        for (key, seconds) in keys.into_iter().zip([10, 20, 30]) {
            store.write(key, &[0; 10]).unwrap();
            let written = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
            File::open(store.path(key)).and_then(|file| file.set_modified(written)).unwrap();
        }
        let foreign = store.shard(0).join("notes.txt");
        fs::write(&foreign, [0; 100]).unwrap();
        store.read(keys[0]).unwrap();
        store.write(keys[3], &[0; 10]).unwrap();
        assert!(store.write(keys[1], &[0; 31]).is_err());
        assert_eq!(keys.map(|key| store.path(key).exists()), [true, false, true, true]);
        assert!(foreign.exists());
    }
}
