//! The checking mode. It finds two iterations of a parallel nest that meet in a cell, which is a bug in a pass.

use rustc_hash::FxHashMap;

use super::{Observer, Touch};
use crate::apt::Nest;
use crate::apt::visit::Access;

#[derive(Default)]
pub struct ScheduleChecker {
    /// For each nest that is running. `None` if it runs in order.
    nests: Vec<Option<Watch>>,
}

struct Watch {
    name: String,
    /// Arrays with a higher number belong to one iteration.
    serial: u64,
    iteration: u64,
    /// By array and cell, for each kind of access, the first iteration that made one. Iterations count from 1.
    first: FxHashMap<(u64, usize), [u64; 3]>,
}

impl Observer for ScheduleChecker {
    fn enter(&mut self, nest: &Nest, serial: u64) {
        self.nests.push(nest.is_parallel().then(|| Watch {
            name: nest.name(),
            serial,
            iteration: 0,
            first: FxHashMap::default(),
        }));
    }

    fn start_iteration(&mut self, _: &[i64]) {
        self.nests.last_mut().into_iter().flatten().for_each(|watch| watch.iteration += 1);
    }

    fn leave(&mut self) {
        self.nests.pop();
    }

    fn touch(&mut self, Touch { name, serial, cells, access }: Touch) -> Result<(), String> {
        for watch in self.nests.iter_mut().flatten().filter(|watch| serial < watch.serial) {
            for cell in cells.clone() {
                let first = watch.first.entry((serial, cell)).or_default();
                // Reads go together, and so do `Combine`s.
                let clashes = |&kind: &usize| kind != access as usize || access == Access::Write;
                if let Some(other) = (0..first.len())
                    .filter(clashes)
                    .map(|kind| first[kind])
                    .find(|&own| own != 0 && own != watch.iteration)
                {
                    let (other, own, nest) = (other - 1, watch.iteration - 1, &watch.name);
                    return Err(format!(
                        "bug in aptc: iterations {other} and {own} of the parallel nest `{nest}` meet in cell {cell} of `{name}`"
                    ));
                }
                if first[access as usize] == 0 {
                    first[access as usize] = watch.iteration;
                }
            }
        }
        Ok(())
    }
}
