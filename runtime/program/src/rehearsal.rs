//! A run that leaves no trace, for `aptc bench` and `aptc tune`. The files that it writes go to a scratch folder, where
//! it also reads them back, so each run meets the same input.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::element::Element;
use crate::fault::Stop;
use crate::host::Item;
use crate::number::load_cell;
use crate::staging::Staging;
use crate::strings::Strings;

/// What a stopped clock gains with each reading, so that a loop which waits for it ends.
const TICK: Duration = Duration::from_millis(1);

/// Something that a run has printed, written or returned. Strings are their text, each with a NUL behind it.
#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    pub element: Element,
    pub shape: Vec<usize>,
    pub cells: Vec<u8>,
}

#[derive(Default)]
pub struct Rehearsal {
    /// If there is a list, the run adds its output, and its clock is stopped so that another run can give the same.
    pub values: Option<Vec<Value>>,
    /// The table of `--profile`, which is not printed.
    pub profile: String,
    readings: u32,
    folder: Option<Staging>,
    stand_ins: HashMap<PathBuf, String>,
}

/// The same for all ways to name a file, even one that does not exist.
fn identity(path: &str) -> PathBuf {
    let path = Path::new(path);
    let in_its_folder = || Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_its_folder).unwrap_or_else(|| path.to_owned())
}

impl Rehearsal {
    pub fn new(keeps_values: bool) -> Self {
        Self { values: keeps_values.then(Vec::new), ..Self::default() }
    }

    pub(crate) fn stopped_clock(&mut self) -> Option<Duration> {
        self.values.as_ref()?;
        self.readings = self.readings.saturating_add(1);
        Some(TICK * self.readings)
    }

    pub(crate) fn keep(&mut self, items: &[Item], strings: &Strings) -> Option<()> {
        self.values.as_mut()?.extend(items.iter().map(|&Item { element, shape, cells }| {
            let text = |index| strings.get(load_cell(element, cells, index)).bytes().chain([0]);
            let cells = match element {
                Element::String => (0..cells.len() / element.size()).flat_map(text).collect(),
                _ => cells.to_vec(),
            };
            Value { element, shape: shape.to_vec(), cells }
        }));
        Some(())
    }

    /// Where the run has written `path`, if it has.
    pub(crate) fn written(&self, path: &str) -> Option<String> {
        (!self.stand_ins.is_empty()).then(|| self.stand_ins.get(&identity(path)).cloned())?
    }

    /// The file to write in the stead of `path`. It has the same extension, and so the same format.
    pub(crate) fn stand_in(&mut self, path: &str) -> Result<String, Stop> {
        if let Some(known) = self.written(path) {
            return Ok(known);
        }
        let parent = std::env::temp_dir();
        let unwritable = |error| Stop::fault(format!("cannot make a scratch folder in {}: {error}", parent.display()));
        let folder = self.folder.take().map_or_else(|| Staging::inside(&parent), Ok).map_err(unwritable)?;
        let extension = Path::new(path).extension().unwrap_or_default().to_string_lossy().replace('\0', "");
        let file = self.folder.insert(folder).file(&format!("{}.{extension}", self.stand_ins.len()));
        let file = file.to_string_lossy().into_owned();
        self.stand_ins.insert(identity(path), file.clone());
        Ok(file)
    }
}
