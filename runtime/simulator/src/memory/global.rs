//! The allocations of global and constant memory, and the host's access to them.

use std::ops::Range;

use super::region::{Region, try_zeroed};
use super::traffic::SectorStamps;
use super::{FIRST_ALLOCATION_WINDOW, WINDOW_BITS, describe_stray, nearest_window};
use crate::race::Shadow;
use aptc_gpu::FaultKind;
use aptc_gpu::SECTOR_BYTES;

pub struct Allocation {
    pub address: u64,
    pub name: String,
    pub constant: bool,
    pub region: Region,
    pub shadow: Shadow,
    pub sectors: Vec<SectorStamps>,
}

pub struct GlobalMemory {
    /// `None` once freed.
    allocations: Vec<Option<Box<Allocation>>>,
    free_bytes: usize,
}

fn index_of(address: u64) -> usize {
    nearest_window(address, WINDOW_BITS).wrapping_sub(FIRST_ALLOCATION_WINDOW) as usize
}

impl GlobalMemory {
    pub fn new(capacity: usize) -> Self {
        Self { allocations: Vec::new(), free_bytes: capacity }
    }

    /// Gives `None` when memory or addresses have run out.
    pub fn allocate(&mut self, bytes: usize, constant: bool) -> Option<u64> {
        let number = self.allocations.len();
        let address = (number as u64 + FIRST_ALLOCATION_WINDOW).checked_mul(1 << WINDOW_BITS)?;
        let free_bytes = self.free_bytes.checked_sub(bytes).filter(|_| (bytes as u64) < 1 << (WINDOW_BITS - 1))?;
        self.allocations.push(Some(Box::new(Allocation {
            address,
            name: format!("the {} allocation at {address:#x}", if constant { "constant" } else { "global" }),
            constant,
            region: Region::try_new(bytes)?,
            shadow: Shadow::default(),
            sectors: try_zeroed(bytes.div_ceil(SECTOR_BYTES as usize))?,
        })));
        self.free_bytes = free_bytes;
        Some(address)
    }

    /// Takes memory that no address reaches. Gives `None` if there is not enough.
    pub fn set_aside(&mut self, bytes: usize) -> Option<()> {
        self.free_bytes = self.free_bytes.checked_sub(bytes)?;
        Some(())
    }

    /// Memory that something has written has been in use.
    pub fn require_unwritten(&mut self, address: u64, bytes: usize) -> Result<(), String> {
        let (allocation, range) = self.span(address, bytes)?;
        if allocation.region.any_written(range) { Err(format!("{} has been written", allocation.name)) } else { Ok(()) }
    }

    pub fn free(&mut self, address: u64) -> Result<(), String> {
        let allocation = self.allocation_near(address).map_err(|(_, reason)| reason)?;
        if allocation.address != address {
            return Err(format!("{address:#x} is not the start of {}", allocation.name));
        }
        self.free_bytes += allocation.region.bytes.len();
        self.allocations[index_of(address)] = None;
        Ok(())
    }

    /// The allocation in whose window an address lies.
    pub fn allocation_near(&mut self, address: u64) -> Result<&mut Allocation, (FaultKind, String)> {
        match self.allocations.get_mut(index_of(address)) {
            Some(Some(allocation)) => Ok(allocation),
            Some(None) => Err((FaultKind::UseAfterFree, format!("{address:#x} is in an allocation that was freed"))),
            None => Err((FaultKind::StrayAccess, format!("{address:#x} is not in any global allocation"))),
        }
    }

    fn span(&mut self, address: u64, bytes: usize) -> Result<(&mut Allocation, Range<usize>), String> {
        let allocation = self.allocation_near(address).map_err(|(_, reason)| reason)?;
        let (offset, size) = (address.wrapping_sub(allocation.address), allocation.region.bytes.len());
        match (offset as usize).checked_add(bytes) {
            Some(end) if end <= size => Ok((allocation, offset as usize..end)),
            _ => Err(describe_stray(offset, bytes, &allocation.name, size)),
        }
    }

    pub fn fill(&mut self, address: u64, element: &[u8], count: usize) -> Result<(), String> {
        let bytes = element.len().saturating_mul(count);
        if bytes > 0 {
            let (Allocation { region, .. }, range) = self.span(address, bytes)?;
            let target = &mut region.bytes[range.clone()];
            match element {
                [byte] => target.fill(*byte),
                _ => target.chunks_exact_mut(element.len()).for_each(|chunk| chunk.copy_from_slice(element)),
            }
            region.mark(range, true);
        }
        Ok(())
    }

    pub fn read(&mut self, to: &mut [u8], address: u64) -> Result<(), String> {
        let (allocation, range) = self.span(address, to.len())?;
        if let Some(offset) = allocation.region.first_unwritten(range.clone()) {
            return Err(format!("{} at offset {offset} of {}", FaultKind::UnwrittenRead, allocation.name));
        }
        to.copy_from_slice(&allocation.region.bytes[range]);
        Ok(())
    }

    /// Unwritten bytes may be copied, and their copies are unwritten too.
    pub fn copy(&mut self, to: u64, from: u64, bytes: usize) -> Result<(), String> {
        let (Allocation { region, .. }, range) = self.span(from, bytes)?;
        if to.abs_diff(from) < bytes as u64 {
            return Err("the two ranges overlap".into());
        }
        let (contents, unwritten) = (region.bytes[range.clone()].to_vec(), region.unwritten_runs(range));
        self.fill(to, &contents, 1)?;
        let (Allocation { region, .. }, range) = self.span(to, bytes)?;
        unwritten.into_iter().for_each(|run| region.mark(range.start + run.start..range.start + run.end, false));
        Ok(())
    }
}
