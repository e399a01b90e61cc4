//! The text of each file: the editor's buffer if it is open, and otherwise what is on the disk.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt as _;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use lsp_types::{Location, Uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use super::outline::{Outline, Word};
use super::positions::Lines;
use crate::driver::{self, Overlay};
use crate::limits;
use crate::source::{BYTE_ORDER_MARK, Dialect};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// A buffer that is no file, such as an untitled one, gets a path under which nothing can exist.
pub fn path_of(uri: &Uri) -> PathBuf {
    let is_file = uri.scheme().is_some_and(|scheme| scheme.eq_lowercase("file"));
    let bytes: Vec<_> = percent_decode_str(uri.path().as_str()).collect();
    let path = Path::new(OsStr::from_bytes(&bytes));
    if is_file { path.to_owned() } else { Path::new("/dev/null").join(path.strip_prefix("/").unwrap_or(path)) }
}

fn uri_of(path: &Path) -> Option<Uri> {
    format!("file://{}", percent_encode(path.as_os_str().as_bytes(), ESCAPED)).parse().ok()
}

/// `path` without `..`, unless a link makes that another file. Its links stay, since an editor takes a file under
/// another path for another document.
fn normalised(path: &Path, identity: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    if normal == path || driver::identity(&normal) == identity { normal } else { identity.to_owned() }
}

/// One version of a file.
pub struct File {
    pub uri: Uri,
    /// As the editor names it. Includes are found from here.
    pub path: PathBuf,
    /// The same for all paths that lead to this file.
    pub identity: PathBuf,
    /// `None` if it is not open.
    pub version: Option<i32>,
    pub text: String,
    pub lines: Lines,
    pub outline: Outline,
}

impl File {
    pub fn new(uri: Uri, version: Option<i32>, text: String) -> Arc<Self> {
        let path = path_of(&uri);
        let (identity, lines, outline) =
            (driver::identity(&path), Lines::of(&text), Outline::of(&text, Dialect::of(&path)));
        Arc::new(Self { uri, path, identity, version, text, lines, outline })
    }

    pub fn spelling(&self, word: &Word) -> &str {
        &self.text[word.range.clone()]
    }

    pub fn location(&self, range: &Range<usize>) -> Location {
        Location::new(self.uri.clone(), self.lines.range(range))
    }
}

#[derive(Default)]
pub struct Files {
    /// By URI.
    pub open: BTreeMap<String, Arc<File>>,
    /// By path, with the time and length that the file had when it was read.
    read: HashMap<PathBuf, ((SystemTime, u64), Arc<File>)>,
}

impl Files {
    pub fn overlay(&self) -> Overlay<'_> {
        self.open.values().map(|file| (file.identity.clone(), file.text.as_str())).collect()
    }

    /// Gives the same `Arc` for as long as the file is unchanged.
    pub fn get(&mut self, path: &Path) -> Option<Arc<File>> {
        let identity = driver::identity(path);
        if let Some(open) = self.open.values().find(|file| file.identity == identity) {
            return Some(open.clone());
        }
        let metadata = identity.metadata().ok().filter(|metadata| metadata.is_file())?;
        let stamp = (metadata.modified().ok()?, metadata.len());
        let path = normalised(path, &identity);
        if let Some((_, file)) =
            self.read.get(&path).filter(|(known, file)| *known == stamp && file.identity == identity)
        {
            return Some(file.clone());
        }
        let text = driver::read_source(std::fs::File::open(&identity).ok()?, limits::SOURCE_BYTES).ok()?;
        // An editor does not count the mark as a character of the first line.
        let file = File::new(uri_of(&path)?, None, text.trim_start_matches(BYTE_ORDER_MARK).to_owned());
        self.read.insert(path, (stamp, file.clone()));
        Some(file)
    }
}
