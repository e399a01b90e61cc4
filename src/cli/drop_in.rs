//! The commands that stand in for other Sleptsov tools. They take those tools' arguments and print their formats.

use std::io::{self, BufWriter, Write};
use std::time::Instant;

use aptc_sleptsov::formats::mcc::{self, write_vector};
use aptc_sleptsov::formats::{self, ReadError, msn};
use aptc_sleptsov::{BigInt, Fault, Marking, Matrices, Runner, Slot, Stop, UNBOUNDED_COPIES};

use super::{Device, Failure, sn};

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Vm {
    /// 1 prints each step, 2 also the work matrix, and 3 also the net's matrices
    #[arg(default_value_t = 0)]
    debug: i64,
    /// -1 for no limit
    #[arg(default_value_t = -1)]
    max_steps: i64,
    /// [default: the CPU]
    #[arg(long, value_enum)]
    device: Option<Device>,
}

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Converter {
    /// Taken as the other tool takes it; the output is the same at every level
    debug: Option<i64>,
}

const INPUT: &str = "standard input";

fn read_input() -> Result<Vec<u8>, Failure> {
    formats::read_to_end(io::stdin().lock()).map_err(super::unreadable(INPUT.as_ref()))
}

fn located(bytes: &[u8]) -> impl Fn(ReadError) -> Failure {
    move |error| Failure::input(error.locate(INPUT, bytes))
}

/// Why printing a run ends early.
#[derive(Debug, thiserror::Error)]
enum Interruption {
    #[error(transparent)]
    Fault(#[from] Fault),
    #[error("cannot write to standard output: {0}")]
    Output(#[from] io::Error),
}

pub fn vm(Vm { debug, max_steps, device }: Vm) -> Result<i32, Failure> {
    let bytes = read_input()?;
    let file = mcc::read_file(&bytes).map_err(located(&bytes))?;
    let limit = (max_steps != -1).then(|| BigInt::from(max_steps.max(0)));
    let mut runner = sn::open(&file.net, device)?;
    let mut printer = Printer { out: BufWriter::new(io::stdout().lock()), debug, matrices: &file.matrices };
    match printer.run(&mut runner, limit.as_ref()).map_err(Failure::surroundings)? {
        Some(Stop::Endless) => {
            return Err(Failure::surroundings("the net never halts: it is in a loop that is proven to go on for ever"));
        }
        Some(Stop::Limit) => {
            sn::note(&format!("the net has not halted: the limit of {} steps is reached", max_steps.max(0)))
        }
        _ => {}
    }
    Ok(0)
}

fn all_tokens(marking: Marking) -> Vec<BigInt> {
    (0..marking.clipped.len() as u32).map(|place| marking.tokens(place)).collect()
}

struct Printer<'m, W> {
    out: W,
    debug: i64,
    matrices: &'m Matrices,
}

impl<W: Write> Printer<'_, W> {
    fn run(&mut self, runner: &mut Runner, limit: Option<&BigInt>) -> Result<Option<Stop>, Interruption> {
        if self.debug > 0 {
            writeln!(self.out, "{} {} {}", runner.marking().clipped.len(), self.matrices.columns, self.matrices.rows)?;
        }
        self.net()?;
        self.marking("initial mu", runner.marking())?;
        self.out.flush()?;
        let start = Instant::now();
        while self.debug > 0 && limit.is_none_or(|limit| runner.steps() < *limit) {
            writeln!(self.out, "sn-vm step k={}", runner.steps())?;
            let before = (self.debug > 1).then(|| all_tokens(runner.marking()));
            let firing = runner.step()?;
            before.iter().try_for_each(|marking| self.work_matrix(marking, firing.clone()))?;
            let Some((transition, copies)) = firing else { break };
            writeln!(self.out, "fire {transition} in {copies} copies")?;
            self.marking("mu", runner.marking())?;
            self.net()?;
        }
        let stop = sn::advance(runner, limit, &sn::Interruption::default())?;
        if stop != Some(Stop::Endless) {
            writeln!(self.out, "it took {:.6} s.", start.elapsed().as_secs_f64())?;
            self.marking("final mu", runner.marking())?;
        }
        self.out.flush()?;
        Ok(stop)
    }

    fn marking(&mut self, title: &str, marking: Marking) -> io::Result<()> {
        writeln!(self.out, "{title}:")?;
        write_vector(&all_tokens(marking), &mut self.out)
    }

    fn matrix(&mut self, title: &str, cells: &[impl std::fmt::Display]) -> io::Result<()> {
        writeln!(self.out, "{title}:")?;
        for row in cells.chunks(self.matrices.columns) {
            row.iter().try_for_each(|cell| write!(self.out, "{cell:10} "))?;
            writeln!(self.out)?;
        }
        Ok(())
    }

    fn net(&mut self) -> io::Result<()> {
        if self.debug > 2 {
            for (side, slots) in [('b', &self.matrices.inputs), ('d', &self.matrices.outputs)] {
                self.matrix(&format!("{side}sp"), &slots.iter().map(|slot| slot.index).collect::<Vec<_>>())?;
                self.matrix(&format!("{side}sw"), &slots.iter().map(|slot| slot.value).collect::<Vec<_>>())?;
            }
        }
        Ok(())
    }

    /// What the other VM's three phases leave: the copies that each arc allows, then each column's least in its first
    /// cell, then the choice in the first two cells.
    fn work_matrix(&mut self, marking: &[BigInt], firing: Option<(u32, BigInt)>) -> io::Result<()> {
        let allowed = |&Slot { index, value }: &Slot| match value {
            1.. => &marking[index as usize] / value,
            ..=-1 if marking[index as usize] > BigInt::ZERO => BigInt::ZERO,
            _ => UNBOUNDED_COPIES.into(),
        };
        let (mut cells, columns) =
            (self.matrices.inputs.iter().map(allowed).collect::<Vec<_>>(), self.matrices.columns);
        self.matrix("y#1", &cells)?;
        (columns..cells.len())
            .for_each(|cell| cells[cell % columns] = (&cells[cell % columns]).min(&cells[cell]).clone());
        self.matrix("y#2", &cells)?;
        let choice = firing.map(|(transition, copies)| [transition.into(), copies]).unwrap_or_default();
        cells.iter_mut().zip(choice).for_each(|(cell, number)| *cell = number);
        self.matrix("y#3", &cells)
    }
}

pub fn msn_to_mcc(_: Converter) -> Result<i32, Failure> {
    let bytes = read_input()?;
    let refuse = |why| Failure::input(format!("{INPUT}: {why}"));
    let ordered = msn::read(&bytes).map_err(located(&bytes))?.ordered().map_err(refuse)?;
    let (net, mut out) = (&ordered.model.net, io::stdout().lock());
    let written = mcc::write_matrices(&Matrices::sorted(net).map_err(refuse)?, &net.marking, &mut out)
        .and_then(|()| mcc::write_permutation(&ordered.origins, &mut out));
    written.map(|()| 0).map_err(|error| Failure::surroundings(Interruption::Output(error)))
}
