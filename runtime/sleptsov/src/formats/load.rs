//! Reads a net from a file, with the files of its subnets.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::link::{self, GLUE_PER_MAPPING};
use super::{Format, MOST_ARCS, MOST_NODES, Model, ReadError, Substitution, Timing, lsn, quoted};
use crate::Transition;

const MOST_BYTES: u64 = 1 << 30;
/// Subnets inside one another.
const MOST_DEPTH: usize = 64;

/// Refuses a stream that does not end.
pub fn read_to_end(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MOST_BYTES { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(bytes) }
}

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    if file.metadata()?.len() > MOST_BYTES { Err(io::ErrorKind::FileTooLarge.into()) } else { read_to_end(file) }
}

/// A net with its subnets, none of them linked.
pub struct Hierarchy {
    /// Each comes after its subnets.
    units: Vec<Unit>,
    /// Those that it is made from.
    pub files: Vec<PathBuf>,
}

impl Hierarchy {
    /// A subnet is looked for beside the file that names it, and then in `folders`.
    pub fn load(path: &Path, format: Format, folders: &[PathBuf], timing: Timing) -> Result<Self, String> {
        let mut loader = Loader { folders, timing, units: Vec::new(), numbers: FxHashMap::default(), open: Vec::new() };
        loader.load(path, format)?;
        Ok(Self { units: loader.units, files: loader.numbers.into_keys().collect() })
    }

    pub fn link(self) -> Model {
        let mut linked: Vec<Model> = Vec::new();
        for Unit { model, subnets, .. } in self.units {
            linked.push(link::link(model, subnets.iter().map(|&subnet| &linked[subnet])));
        }
        linked.pop().expect("the net itself is the last unit")
    }

    /// The net, and its subnets as files for one folder. Each keeps its name if HSN can say it and it is not `taken`.
    pub fn unlinked(self, taken: &str) -> Result<(Model, Vec<(String, Model)>), String> {
        if self.units.len() > 1 && self.units.iter().any(|unit| !unit.model.conditions.is_empty()) {
            return Err("test arcs and thresholds are translated only in a linked net; write LSN".into());
        }
        let (mut files, mut names) = (Vec::<(String, Model)>::new(), FxHashSet::from_iter([taken.to_owned()]));
        for Unit { mut model, subnets, path, .. } in self.units {
            model.substitutions.iter_mut().zip(subnets).for_each(|(one, subnet)| one.file = files[subnet].0.clone());
            let extension = match path.extension().and_then(|extension| extension.to_str()) {
                Some(own) if matches!(Format::named(own), Some(Format::Lsn | Format::Hsn)) => own,
                _ => lsn::extension(&model),
            };
            let stem = lsn::as_word(&path.file_stem().unwrap_or_default().to_string_lossy());
            let numbered = (2..).map(|number| format!("{stem}_{number}.{extension}"));
            let name =
                [format!("{stem}.{extension}")].into_iter().chain(numbered).find(|name| names.insert(name.clone()));
            files.push((name.expect("there are more numbers than files"), model));
        }
        Ok((files.pop().expect("the net itself is the last unit").1, files))
    }
}

/// A file that has been read, with bounds on its size once it is linked.
struct Unit {
    model: Model,
    path: PathBuf,
    subnets: Vec<usize>,
    nodes: usize,
    arcs: usize,
}

struct Loader<'f> {
    folders: &'f [PathBuf],
    timing: Timing,
    units: Vec<Unit>,
    numbers: FxHashMap<PathBuf, usize>,
    open: Vec<PathBuf>,
}

impl Loader<'_> {
    fn load(&mut self, path: &Path, format: Format) -> Result<usize, String> {
        let identity = path.canonicalize().unwrap_or_else(|_| path.into());
        if let Some(&number) = self.numbers.get(&identity) {
            return Ok(number);
        }
        let bytes = read_file(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        let locate = |error: ReadError| error.locate(path.display(), &bytes);
        let model = format.read_with(&bytes, self.timing).map_err(locate)?;
        let mut nodes = model.net.marking.len().max(model.net.transitions.len());
        let mut arcs = model.net.transitions.iter().map(Transition::arc_count).sum::<usize>();
        arcs += model.priorities.as_ref().map_or(nodes, Vec::len) + model.conditions.len();

        self.open.push(identity.clone());
        let (mut subnets, mut substituted, mut found) = (Vec::new(), FxHashSet::default(), FxHashMap::default());
        for substitution in &model.substitutions {
            let refuse = |why: String| Err(locate(ReadError::at(substitution.offset, why)));
            if !substituted.insert(substitution.transition) {
                return refuse("this transition is substituted twice".into());
            }
            if !found.contains_key(&substitution.file) {
                let file = self.find(substitution, path).map_err(locate)?;
                found.insert(&substitution.file, self.load(&file, Format::of(&file).unwrap_or(Format::Lsn))?);
            }
            let subnet = &self.units[found[&substitution.file]];
            link::check(substitution, subnet.model.net.marking.len()).map_err(locate)?;
            if subnet.model.net.transitions.is_empty() {
                return refuse("the subnet has no transition".into());
            }
            let glue = GLUE_PER_MAPPING * substitution.mappings.len();
            (nodes, arcs) = (nodes + subnet.nodes + glue / 4, arcs + subnet.arcs + glue);
            if nodes > MOST_NODES || arcs > MOST_ARCS {
                return refuse(format!("linking this passes {MOST_NODES} places or transitions, or {MOST_ARCS} arcs"));
            }
            subnets.push(found[&substitution.file]);
        }
        self.open.pop();
        self.numbers.insert(identity, self.units.len());
        self.units.push(Unit { model, path: path.into(), subnets, nodes, arcs });
        Ok(self.units.len() - 1)
    }

    fn find(&self, Substitution { file, offset, .. }: &Substitution, parent: &Path) -> Result<PathBuf, ReadError> {
        let refuse = |why| Err(ReadError::at(*offset, format!("the subnet {} {why}", quoted(file))));
        let folders = parent.parent().into_iter().chain(self.folders.iter().map(PathBuf::as_path));
        match folders.map(|folder| folder.join(file)).find(|path| path.is_file()) {
            None => refuse("is not beside this file; name its folder with -I".into()),
            Some(path) if path.canonicalize().is_ok_and(|it| self.open.contains(&it)) => {
                refuse("contains itself".into())
            }
            Some(_) if self.open.len() > MOST_DEPTH => refuse(format!("is more than {MOST_DEPTH} levels down")),
            Some(path) => Ok(path),
        }
    }
}
