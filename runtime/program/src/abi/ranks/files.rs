//! Input and output across ranks. The first rank prints and writes, but for the blocks of a `.npy` file.

use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt as _, OsStringExt as _};
use std::os::unix::fs::MetadataExt as _;
use std::slice;

use aptc_ranks::{Contents, Cuboid, Grid, Layout, Operands};

use super::exchange::use_on_host;
use super::*;
use crate::abi::Descriptor;
use crate::abi::arrays::reserve;
use crate::data::input::FileCopy;
use crate::data::{self, PartedFile, Selection, Source};
use crate::gpu::Need;
use crate::host::Item;
use crate::memory::Side;

/// The first rank reads smaller files for all, which spares the file system a crowd.
const OWN_READS_FROM_BYTES: u64 = 1 << 20;

/// What tells a regular file that is worth opening on each rank from another of the same name.
fn stamp(path: &str, least_bytes: u64) -> Option<[u64; 3]> {
    let own = std::fs::metadata(path).ok().filter(|own| own.is_file() && own.len() >= least_bytes)?;
    Some([own.len(), own.mtime() as u64, own.mtime_nsec() as u64])
}

/// The two parts of a complex number are read together.
fn keeps_values_whole(grid: &Grid, is_complex: bool) -> bool {
    !is_complex || grid.splits().all(|(dimension, _)| dimension + 1 < grid.shape.len())
}

impl Ranks {
    /// The operands for those of these arrays that may be split.
    fn operands(&self, arrays: &[Descriptor]) -> Operands {
        let parts = arrays.iter().filter_map(|array| array.part());
        self.planner.operands(parts.filter(|part| self.planner.array_at(part.address).is_some()).map(Some))
    }

    /// The address of `array`, if it is all of one that is large enough to split.
    fn whole_split(&self, array: Descriptor) -> Option<usize> {
        let first = self.planner.array_at(array.part()?.address)?;
        let grid = self.planner.grid(first);
        (grid.shape.len() == array.rank() && self.planner.splits(grid.bytes())).then_some(first)
    }

    /// Gives `file` the first rank's copy, unless all ranks see the same large file.
    pub fn share_file(&mut self, file: &mut Selection) -> Result<(), Stop> {
        self.get_ready()?;
        let least_bytes = if self.planner.job.splits_all { 1 } else { OWN_READS_FROM_BYTES };
        let stamps = self.world.gather_words(stamp(&file.path, least_bytes).unwrap_or_default());
        if self.count() == 1 || stamps.iter().all(|own| *own == stamps[0] && own[0] > 0) {
            return Ok(());
        }
        let own = self.is_first().then(|| FileCopy::of(&file.path));
        // A last byte tells an empty file from none.
        let bytes = own.as_ref().and_then(FileCopy::bytes).map(|bytes| [bytes, &[0]].concat());
        let bytes = self.world.broadcast(bytes.unwrap_or_default());
        file.copy = own.or_else(|| Some(FileCopy::from_bytes(bytes.split_last().map(|(_, bytes)| bytes))));
        Ok(())
    }

    pub fn can_read_blocks(
        &self,
        source: &Source,
        is_complex: bool,
        element: Element,
        shape: &[i64],
        layout: Layout,
    ) -> bool {
        source.is_column_major().is_some()
            && self.splits(element, shape)
            && keeps_values_whole(&Grid::new(shape, element.size() as i64, layout, &self.planner.job), is_complex)
    }

    /// Gives a new array like `wanted`, with this rank's block of the file in it.
    pub fn open_blocks(
        &mut self,
        source: Source,
        is_complex: bool,
        wanted: Descriptor,
        layout: Layout,
    ) -> Result<*mut u8, Stop> {
        let (side, shape) = (if wanted.is_mirrored() { Side::Device } else { Side::Ranks }, wanted.extents());
        let (cells, ..) = reserve(side, wanted.element(), &shape)?;
        self.add(cells, wanted.element(), &shape, layout, Contents::Blocks);
        self.read_block(source, is_complex, cells as usize).map(|()| cells)
    }

    fn read_block(&self, source: Source, is_complex: bool, array: usize) -> Result<(), Stop> {
        let (home, grid) = (self.hold_home(array)?, self.planner.grid(array));
        let rank = grid.shape.len() - usize::from(is_complex);
        let (mut block, mut shape) = (Cuboid::from(&home[..rank]), grid.shape[..rank].to_vec());
        if source.is_column_major() == Some(true) {
            block.reverse();
            shape.reverse();
        }
        // SAFETY: the array is live, no generated code is running, and only the cells that are held are written.
        let cells = unsafe { slice::from_raw_parts_mut(array as *mut u8, grid.bytes() as usize) };
        Ok(source.fill_parts(cells, block.runs(&shape))?)
    }

    /// Gives `true` if this rank has read its block of `target`. Otherwise it is to read all of it.
    pub fn prepare_read(&mut self, file: &mut Selection, target: Descriptor) -> Result<bool, Stop> {
        self.share_file(file)?;
        let is_strict = !Run::current().image.tolerant;
        let fits = |&array: &usize| is_strict && keeps_values_whole(self.planner.grid(array), file.is_complex);
        if let Some(array) = self.whole_split(target).filter(|array| data::is_npy(&file.path) && fits(array)) {
            let source = data::open_for(file, target.element(), &target.shape())?;
            self.planner.refill(array, Contents::Blocks);
            return self.read_block(source, file.is_complex, array).map(|()| true);
        }
        let operands = self.operands(&[target]);
        let plan = self.planner.overwrite(&operands);
        self.exchange(plan.into(), &operands).map(|()| false)
    }

    /// `print`, or with a file `write`. The `items` are the `arrays`.
    pub fn print(&mut self, file: Option<u64>, arrays: &[Descriptor], items: &[Item]) -> Result<(), Stop> {
        if let (Some(file), &[array]) = (file, arrays)
            && let Some(array) = self.whole_split(array).filter(|&own| !self.planner.is_whole(own))
            && self.write_in_parts(file, array, items[0])?
        {
            return Ok(());
        }
        let operands = self.operands(arrays);
        if !operands.addresses.iter().all(|&own| self.planner.is_whole(own)) {
            let plan = self.planner.collect(&operands);
            self.exchange(plan.into(), &operands)?;
        }
        Run::current().host().print(file, items)?;
        if file.is_some() { self.agree() } else { Ok(()) }
    }

    /// Gives `false` if the file has another format, or if some rank cannot reach it.
    fn write_in_parts(&mut self, file: u64, array: usize, item: Item) -> Result<bool, Stop> {
        let host = Run::current().host();
        let Some(header) = host.header_for(file, item) else { return Ok(false) };
        let name = host.strings.get(file).to_owned();
        drop(host);
        self.get_ready()?;
        let created = self.is_first().then(|| PartedFile::create(&name, &header)).flatten();
        let place = created.as_ref().and_then(PartedFile::place).unwrap_or_default();
        let place = self.world.broadcast(place.into_os_string().into_vec());
        let parted = created.or_else(|| PartedFile::join(&name, &header, OsStr::from_bytes(&place).as_ref()));
        let is_shared = self.least(parted.is_some().into()) == 1;
        let Some(parted) = parted.filter(|_| is_shared) else { return Ok(false) };
        let (owned, grid) = (self.planner.owned(array), self.planner.grid(array));
        owned.iter().try_for_each(|cells| use_on_host(array, grid.in_bytes(cells.span(&grid.shape)), Need::Read))?;
        let runs = owned.iter().flat_map(|cells| cells.runs(&grid.shape)).map(|run| grid.in_bytes(run));
        parted.write(runs.map(|run| (run.start, &item.cells[run]))).map_err(Stop::fault)?;
        self.agree()?;
        parted.commit().map_err(Stop::fault)?;
        Run::current().host().forget_descriptions();
        self.agree().map(|()| true)
    }
}
