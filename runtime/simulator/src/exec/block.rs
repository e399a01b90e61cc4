//! Runs the warps of one block in turns, and completes its barriers.

use super::block_state::BlockState;
use super::step::{Stepper, Turn};
use super::warp::{Path, State, Warp};
use super::{Launch, coordinates, volume};
use crate::lanes::{WARP_SIZE, first_lane, lanes_where};
use crate::memory::Region;
use crate::program::{Barrier, BarrierReduction, Operation, Program};
use crate::race::Shadow;
use aptc_gpu::FaultKind;
use aptc_gpu::Result;

const BARRIERS: u64 = 16;
/// A block may wait for another in a loop too busy to be taken for a spin, so none keeps the device for ever.
const MAX_ROUNDS: u32 = 1 << 14;

pub struct Block {
    warps: Vec<Warp>,
    state: BlockState,
}

pub enum Progress {
    Finished,
    /// Every warp that can run is waiting for memory to change, or the block has run very long.
    Yielded,
}

fn barrier_at<'a>(program: &'a Program, path: &Path) -> Option<&'a Barrier> {
    if let Operation::Barrier(barrier) = &program.code[path.pc].operation { Some(barrier) } else { None }
}

impl Block {
    pub fn new(launch: &Launch) -> Self {
        let threads = volume(launch.config.block) as usize;
        let variables = &launch.program.shared_variables;
        let mut shared: Vec<(Region, Shadow)> = variables.iter().map(|_| <_>::default()).collect();
        shared[0].0.grow_to(launch.config.dynamic_shared_bytes as usize);
        launch.kernel.shared_variables.iter().for_each(|&used| shared[used].0.grow_to(variables[used].1));
        Self {
            warps: (0..threads.div_ceil(WARP_SIZE))
                .map(|index| Warp::new(index, launch.config.block, threads))
                .collect(),
            state: BlockState { shared, ..BlockState::default() },
        }
    }

    /// Also reuses a block that has finished.
    pub fn start(&mut self, index: u64, launch: &mut Launch) {
        launch.idle_spins = 0;
        (self.state.index, self.state.position) = (index, coordinates(index, launch.config.grid));
        self.state.shared.iter_mut().for_each(|(region, _)| region.mark(0..region.bytes.len(), false));
        if let Some(races) = &launch.machine.races {
            self.state.order = races.begin_block(index, self.warps.len());
        }
        self.warps.iter_mut().for_each(|warp| warp.start(launch.kernel));
    }

    pub fn run(&mut self, launch: &mut Launch) -> Result<Progress> {
        let mut runnable = Vec::new();
        for _ in 0..MAX_ROUNDS {
            runnable.clear();
            runnable.extend((0..self.warps.len()).filter(|&index| self.warps[index].can_run()));
            if runnable.is_empty() {
                if self.warps.iter().all(|warp| warp.alive == 0) {
                    return Ok(Progress::Finished);
                }
                self.check_barrier(launch)?;
                self.complete_barrier(launch);
                continue;
            }
            launch.machine.order.shuffle(&mut runnable);
            let mut all_spin = true;
            for &index in &runnable {
                let turn = Stepper::new(launch, &mut self.state, &mut self.warps[index]).take_turn()?;
                all_spin &= turn == Turn::Spun;
            }
            if all_spin {
                break;
            }
        }
        Ok(Progress::Yielded)
    }

    fn paths(&self) -> impl Iterator<Item = (&Warp, &Path)> {
        self.warps.iter().flat_map(|warp| warp.paths.iter().map(move |path| (warp, path)))
    }

    /// No thread can run, so all must be at one barrier.
    fn check_barrier(&self, launch: &Launch) -> Result<()> {
        let program = launch.program;
        let fault = |kind, warp: &Warp, path: &Path, detail| {
            Err(launch.fault(kind, self.state.index, warp.index * WARP_SIZE + first_lane(path.lanes), path.pc, detail))
        };
        let mut first = None;
        for (warp, path) in self.paths() {
            let Some(barrier) = barrier_at(program, path) else {
                let detail = "it waits for lanes of its warp that wait elsewhere, or with another mask".into();
                return fault(FaultKind::Deadlock, warp, path, detail);
            };
            let ids = warp.registers.read(program, &path.frame, barrier.id);
            let (first_path, first_id) = *first.get_or_insert((path, ids[first_lane(path.lanes)]));
            let others = || format!("other threads wait at line {}", program.code[first_path.pc].line);
            if first_id >= BARRIERS {
                return fault(FaultKind::InvalidOperand, warp, path, format!("there is no barrier {first_id}"));
            }
            if lanes_where(path.lanes, |lane| ids[lane] != first_id) != 0 {
                return fault(FaultKind::Deadlock, warp, path, format!("{}, for barrier {first_id}", others()));
            }
            let aligned = barrier.aligned || barrier_at(program, first_path).is_some_and(|first| first.aligned);
            if aligned && (path.pc != first_path.pc || path.calls != first_path.calls) {
                return fault(FaultKind::DivergentBarrier, warp, path, others());
            }
        }
        if !launch.machine.options.allow_exit_before_barrier
            && let Some(short) = self.warps.iter().find(|warp| warp.alive != warp.present)
            && let Some((warp, path)) = self.paths().next()
        {
            let exited = short.index * WARP_SIZE + first_lane(short.present & !short.alive);
            let exited = coordinates(exited as u64, launch.config.block);
            return fault(
                FaultKind::DivergentBarrier,
                warp,
                path,
                format!("thread {exited:?} exited without reaching it"),
            );
        }
        Ok(())
    }

    fn complete_barrier(&mut self, launch: &mut Launch) {
        let program = launch.program;
        let reduction_at = |path: &Path| barrier_at(program, path)?.reduction;
        let (mut voters, mut votes) = (0, 0);
        for (warp, path) in self.paths() {
            if let Some((_, _, predicate)) = reduction_at(path) {
                let predicate = warp.registers.read(program, &path.frame, predicate);
                voters += path.lanes.count_ones();
                votes += lanes_where(path.lanes, |lane| predicate[lane] != 0).count_ones();
            }
        }
        for Warp { paths, registers, .. } in &mut self.warps {
            for path in paths {
                if let Some((reduction, to, _)) = reduction_at(path) {
                    let result = match reduction {
                        BarrierReduction::Count => u64::from(votes),
                        BarrierReduction::All => u64::from(votes == voters),
                        BarrierReduction::Any => u64::from(votes > 0),
                    };
                    registers.write(&path.frame, to, &[result; WARP_SIZE], path.lanes);
                }
                (path.pc, path.state) = (program.code[path.pc].next, State::Ready);
            }
        }
        if let Some(races) = &mut launch.machine.races {
            self.state.order.barrier(races.tick());
        }
    }
}
