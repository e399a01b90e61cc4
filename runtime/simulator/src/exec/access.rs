//! Executes loads, stores and atomics, with all their checks.

use super::coordinates;
use super::step::Stepper;
use super::warp::Frame;
use crate::lane_fault::{InLane as _, LaneFault, LaneResult};
use crate::lanes::{ALL_LANES, Lanes, Mask, WARP_SIZE, first_lane, lanes_of, lanes_where};
use crate::memory::traffic::{Cache, SectorStamps, bank_conflicts, for_each_sector};
use crate::memory::{Region, describe_stray, shared_address, shared_variable_at, space_of_generic, window_of};
use crate::program::{Access, AccessKind, Consistency, Source};
use crate::race::{Location, ThreadEvent, Watch, Watched};
use crate::types::{Class, Space};
use aptc_gpu::FaultKind;
use aptc_gpu::{KernelStatistics, LaunchConfig, SECTOR_BYTES};

/// One warp's access under way. Vectors are packed into one number, first element lowest.
struct Request<'r> {
    access: &'r Access,
    line: u32,
    addresses: Lanes,
    /// What is stored, or an atomic's two operands as halves. Afterwards, what was loaded.
    values: [u128; WARP_SIZE],
    changed_memory: bool,
}

/// The lanes of a request that fall in one region of global or shared memory.
struct Group<'g> {
    lanes: Mask,
    offsets: Lanes,
    /// Whether the whole warp accesses consecutive elements.
    coalesced: bool,
    name: &'g str,
    /// The region's first byte.
    start: Location,
}

impl Stepper<'_, '_> {
    pub fn access(&mut self, access: &Access, line: u32, frame: &Frame, active: Mask) -> LaneResult<()> {
        if let (Space::Param, Source::Constant(_), [to]) = (access.space, access.base, &access.to[..]) {
            // Every warp starts with several of these, and all lanes read the same.
            let address = self.read(frame, access.base)[0].wrapping_add(access.offset);
            let value = self.read_parameter(access, address, first_lane(active))?;
            self.warp.registers.write(frame, *to, &[access.element.extend(value as u64); WARP_SIZE], active);
            return Ok(());
        }
        match access.bytes {
            1 => self.sized_access::<1>(access, line, frame, active),
            2 => self.sized_access::<2>(access, line, frame, active),
            4 => self.sized_access::<4>(access, line, frame, active),
            8 => self.sized_access::<8>(access, line, frame, active),
            _ => self.sized_access::<16>(access, line, frame, active),
        }
    }

    fn sized_access<const BYTES: usize>(
        &mut self,
        access: &Access,
        line: u32,
        frame: &Frame,
        active: Mask,
    ) -> LaneResult<()> {
        let addresses = self.read(frame, access.base).map(|base| base.wrapping_add(access.offset));
        let mut request = Request { access, line, addresses, values: [0; WARP_SIZE], changed_memory: false };
        let element = access.element;
        let spacing = if matches!(access.kind, AccessKind::Atomic(_)) { 64 } else { element.bits as usize };
        for (index, &source) in access.from.iter().enumerate() {
            let operand = self.read(frame, source);
            lanes_of(active).for_each(|lane| {
                request.values[lane] |= u128::from(operand[lane] & element.mask()) << (index * spacing)
            });
        }
        let mut remaining = active;
        while remaining != 0 {
            remaining &= !self.serve_first_lane::<BYTES>(&mut request, frame, remaining)?;
        }
        for (index, &to) in access.to.iter().enumerate() {
            let values = match index {
                0 => request.values.map(|value| element.extend(value as u64)),
                _ => request.values.map(|value| element.extend((value >> (index * spacing)) as u64)),
            };
            self.warp.registers.write(frame, to, &values, active);
        }
        if access.consistency == Consistency::Strong && !request.changed_memory {
            if !self.warp.polls.record(addresses[first_lane(active)]) {
                self.launch.idle_spins = 0;
            }
        } else if !matches!(access.space, Space::Local | Space::Param) {
            (self.warp.polls.repeats, self.launch.idle_spins) = (0, 0);
        }
        Ok(())
    }

    /// Serves the first of some lanes, and with it all that go to the same place. Returns those served.
    fn serve_first_lane<const BYTES: usize>(
        &mut self,
        request: &mut Request,
        frame: &Frame,
        lanes: Mask,
    ) -> LaneResult<Mask> {
        let (access, lane) = (request.access, first_lane(lanes));
        let address = request.addresses[lane];
        let (space, window) = match access.space {
            Space::Generic => (space_of_generic(address), window_of(space_of_generic(address)).unwrap_or(0)),
            space => (space, 0),
        };
        let watched = Watched {
            warp: self.warp.index,
            line: request.line,
            writes: !matches!(access.kind, AccessKind::Load),
            consistency: access.consistency,
            shared: space == Space::Shared,
        };
        let (machine, config) = (&mut *self.launch.machine, &self.launch.config);
        match space {
            Space::Param => request.values[lane] = self.read_parameter(access, address, lane)?,
            Space::Local => return self.serve_local::<BYTES>(request, frame, window, lanes),
            Space::Shared => {
                let variable =
                    shared_variable_at(address.wrapping_sub(window)).filter(|&index| index < self.block.shared.len());
                let variable = variable.ok_or_else(|| {
                    FaultKind::StrayAccess.in_lane(lane, format!("{address:#x} is not in any shared variable"))
                })?;
                let (region, shadow) = &mut self.block.shared[variable];
                let start = Location { address: shared_address(variable), block: Some(self.block.index) };
                let name = &self.launch.program.shared_variables[variable].0;
                let group = Group::gather::<BYTES>(request, lanes, window, start, name, region)?;
                if !group.coalesced {
                    self.launch.counts.shared_bank_conflicts += bank_conflicts(&group.offsets, group.lanes, BYTES);
                }
                let watch = machine.races.as_mut().map(|races| races.watch(&mut self.block.order, shadow, watched));
                group.serve::<BYTES>(request, region, watch, config)?;
                return Ok(group.lanes);
            }
            Space::Global | Space::Const | Space::Generic => {
                let allocation =
                    machine.memory.allocation_near(address).map_err(|(kind, why)| kind.in_lane(lane, why))?;
                let right_space = access.space == Space::Generic || allocation.constant == (space == Space::Const);
                if !right_space || allocation.constant && watched.writes {
                    let detail = format!("this instruction may not access {}", allocation.name);
                    return Err(FaultKind::StrayAccess.in_lane(lane, detail));
                }
                let start = Location { address: allocation.address, block: None };
                let group = Group::gather::<BYTES>(request, lanes, 0, start, &allocation.name, &allocation.region)?;
                let races = machine.races.as_mut().filter(|_| !allocation.constant);
                let watch = races.map(|races| races.watch(&mut self.block.order, &mut allocation.shadow, watched));
                group.serve::<BYTES>(request, &mut allocation.region, watch, config)?;
                if !allocation.constant {
                    group.count_sectors(access, &mut allocation.sectors, &mut machine.caches, self.launch.counts);
                }
                return Ok(group.lanes);
            }
        }
        Ok(1 << lane)
    }

    fn read_parameter(&self, access: &Access, address: u64, lane: usize) -> LaneResult<u128> {
        let (parameters, bytes) = (&self.launch.parameters, access.bytes);
        if !matches!(access.kind, AccessKind::Load) {
            return Err(FaultKind::StrayAccess.in_lane(lane, "a kernel's parameters are read-only"));
        }
        check_placement(address, bytes, "the kernel's parameter space", parameters.len(), lane)?;
        Ok(parameters[address as usize..][..bytes].iter().rfold(0, |value, &byte| value << 8 | u128::from(byte)))
    }

    fn serve_local<const BYTES: usize>(
        &mut self,
        request: &mut Request,
        frame: &Frame,
        window: u64,
        lanes: Mask,
    ) -> LaneResult<Mask> {
        const NAME: &str = "the thread's local memory";
        let lanes = match request.access.space {
            Space::Generic => lanes_where(lanes, |lane| space_of_generic(request.addresses[lane]) == Space::Local),
            _ => lanes,
        };
        for lane in lanes_of(lanes) {
            let offset = request.addresses[lane].wrapping_sub(window);
            check_placement(offset, BYTES, NAME, frame.end_byte, lane)?;
            let (stack, offset) = (&mut self.warp.stacks[lane], offset as usize);
            match request.access.kind {
                // LLVM copies structures together with their padding, so a partly written value is no mistake here.
                AccessKind::Load if !stack.any_written(offset..offset + BYTES) => {
                    return Err(unwritten(lane, offset, NAME));
                }
                AccessKind::Load => request.values[lane] = stack.load::<BYTES>(offset),
                AccessKind::Store => {
                    stack.store::<BYTES>(offset, request.values[lane]);
                    stack.mark(offset..offset + BYTES, true);
                }
                AccessKind::Atomic(_) => return Err(FaultKind::StrayAccess.in_lane(lane, "an atomic on local memory")),
            }
        }
        Ok(lanes)
    }
}

#[inline(always)]
fn fits(offset: u64, bytes: usize, size: usize) -> bool {
    (offset < (size + 1).saturating_sub(bytes) as u64) & (offset & (bytes as u64 - 1) == 0)
}

#[inline(always)]
fn check_placement(offset: u64, bytes: usize, name: &str, size: usize, lane: usize) -> LaneResult<()> {
    if fits(offset, bytes, size) {
        return Ok(());
    }
    let kind = if offset.is_multiple_of(bytes as u64) { FaultKind::StrayAccess } else { FaultKind::MisalignedAccess };
    Err(kind.in_lane(lane, describe_stray(offset, bytes, name, size)))
}

#[cold]
fn unwritten(lane: usize, offset: usize, name: &str) -> Box<LaneFault> {
    FaultKind::UnwrittenRead.in_lane(lane, format!("offset {offset} of {name}"))
}

impl<'g> Group<'g> {
    /// The first lane must fit the region. Others that do not are left for a later group.
    #[inline(always)]
    fn gather<const BYTES: usize>(
        request: &Request,
        lanes: Mask,
        window: u64,
        start: Location,
        name: &'g str,
        region: &Region,
    ) -> LaneResult<Self> {
        let offsets = request.addresses.map(|address| address.wrapping_sub(window + start.address));
        let (first, size) = (first_lane(lanes), region.bytes.len());
        check_placement(offsets[first], BYTES, name, size, first)?;
        let deviation = |bits, lane: usize| bits | offsets[lane] ^ offsets[0].wrapping_add((lane * BYTES) as u64);
        let coalesced =
            lanes == ALL_LANES && (0..WARP_SIZE).fold(0, deviation) == 0 && fits(offsets[WARP_SIZE - 1], BYTES, size);
        let lanes = if coalesced { lanes } else { lanes_where(lanes, |lane| fits(offsets[lane], BYTES, size)) };
        Ok(Self { lanes, offsets, coalesced, name, start })
    }

    #[inline(always)]
    fn serve<const BYTES: usize>(
        &self,
        request: &mut Request,
        region: &mut Region,
        mut watch: Option<Watch>,
        config: &LaunchConfig,
    ) -> LaneResult<()> {
        let (kind, strong) = (&request.access.kind, request.access.consistency == Consistency::Strong);
        let (reads, writes) = (!matches!(kind, AccessKind::Store), !matches!(kind, AccessKind::Load));
        let span = self.coalesced.then(|| self.offsets[0] as usize..self.offsets[0] as usize + WARP_SIZE * BYTES);
        // LLVM loads three aligned neighbours as a vector of four or as one untyped word, and ignores the last.
        let element = request.access.element;
        let may_be_packed = 8 * BYTES > element.bits as usize || element.class == Class::Untyped;
        let may_be_unwritten = reads && span.clone().is_none_or(|span| region.first_unwritten(span).is_some());
        for lane in lanes_of(self.lanes) {
            let offset = self.offsets[lane] as usize;
            if may_be_unwritten
                && let Some(byte) = region.first_unwritten(offset..offset + BYTES)
                && !(may_be_packed && region.any_written(offset..offset + BYTES))
            {
                return Err(unwritten(lane, byte, self.name));
            }
            let old = region.load::<BYTES>(offset);
            let operands = std::mem::replace(&mut request.values[lane], old);
            let new = match kind {
                AccessKind::Load => old,
                AccessKind::Store => operands,
                AccessKind::Atomic(combine) => {
                    let new = combine(old as u64, operands as u64, (operands >> 64) as u64, self.start.block.is_none());
                    (new & request.access.element.mask()).into()
                }
            };
            if let Some(watch) = &mut watch {
                let location = Location { address: self.start.address + offset as u64, ..self.start };
                if strong && reads {
                    watch.acquire(lane, location);
                }
                let outcome = watch.access(lane, offset, BYTES, old ^ new);
                outcome.map_err(|earlier| self.race(lane, request.access, &earlier, config))?;
                if strong && writes {
                    watch.release(lane, location);
                }
            }
            if writes {
                request.changed_memory |= old != new;
                region.store::<BYTES>(offset, new);
                if !self.coalesced {
                    region.mark(offset..offset + BYTES, true);
                }
            }
        }
        if let (Some(span), true) = (span, writes) {
            region.mark(span, true);
        }
        Ok(())
    }

    #[cold]
    fn race(&self, lane: usize, access: &Access, earlier: &ThreadEvent, config: &LaunchConfig) -> Box<LaneFault> {
        let this = match access.kind {
            AccessKind::Load if access.consistency == Consistency::NonCoherent => "non-coherent read",
            AccessKind::Load => "read",
            AccessKind::Store => "write",
            AccessKind::Atomic(_) => "atomic",
        };
        let detail = format!(
            "this {this} at offset {} of {} is not ordered after the {} at line {} by block {:?}, thread {:?}",
            self.offsets[lane],
            self.name,
            if earlier.event.writes { "write" } else { "read" },
            earlier.event.line,
            coordinates(earlier.event.block, config.grid),
            coordinates(earlier.thread as u64, config.block),
        );
        FaultKind::DataRace.in_lane(lane, detail)
    }

    fn count_sectors(
        &self,
        access: &Access,
        stamps: &mut [SectorStamps],
        caches: &mut [Cache; 2],
        counts: &mut KernelStatistics,
    ) {
        let (sectors, which) = match access.kind {
            AccessKind::Load => (&mut counts.global_loads, 0),
            AccessKind::Store => (&mut counts.global_stores, 1),
            AccessKind::Atomic(_) => {
                return for_each_sector(&self.offsets, self.lanes, |_| counts.global_atomic_sectors += 1);
            }
        };
        let count = |sector: usize| {
            let moved = access.consistency == Consistency::Strong || caches[which].touch(&mut stamps[sector][which]);
            sectors.requested += 1;
            sectors.moved += u64::from(moved);
        };
        if self.coalesced {
            let sector_of = |lane: usize| (self.offsets[lane] / SECTOR_BYTES) as usize;
            (sector_of(0)..=sector_of(WARP_SIZE - 1)).for_each(count);
        } else {
            for_each_sector(&self.offsets, self.lanes, count);
        }
    }
}
