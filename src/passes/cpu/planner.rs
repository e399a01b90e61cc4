//! Chooses tiles, unrolling and vector lengths for a CPU.

use super::cost::lanes_in_register;
use crate::apt::visit::{self, Uses};
use crate::apt::*;
use crate::machine::Choice;
use crate::passes::Unit;

/// For a chain of stencils that ends in `last`. Rows are long, since each begins and ends with a partial vector.
pub fn stencil_chain(last: &Nest, unit: &Unit) -> Option<Plan> {
    let rank = last.axes.len();
    let mut split = [vec![4096], vec![96, 480], vec![48, 16, 128]].into_iter().nth(rank - 1)?;
    if unit.choose(last, Choice::Pipeline, 1) == 0 {
        return None;
    }
    split[rank - 1] = unit.choose(last, Choice::TileWidth, split[rank - 1]);
    if rank > 1 {
        split[0] = unit.choose(last, Choice::TileRows, split[0]);
    }
    Some(Plan { split, stage: true, ..Plan::default() })
}

/// For the last two axes of a nest that has the form of a matrix product. The sums take three quarters of the
/// registers, and many groups of rows share the work of packing a panel.
pub fn product(nest: &Nest, unit: &Unit) -> Plan {
    const ROWS: u32 = 6;
    const GROUPS: i64 = 128;
    let cpu = unit.cpu();
    let vectors = cpu.vector_registers * 3 / 4 / ROWS;
    let (rows, lanes) = (i64::from(ROWS), i64::from(vectors * lanes_in_register(nest, cpu.vector_bytes)));
    let groups = unit.choose(nest, Choice::ProductRows, GROUPS * rows) / rows;
    Plan { split: vec![groups * rows, lanes], stage: true, unroll: vec![rows, 1], vectorise: lanes, ..Plan::default() }
}

/// For a nest in vector lanes. Several registers at once hide the latency of sums and of long formulas, until the
/// registers run out.
pub fn lanes(nest: &Nest, unit: &Unit) -> u32 {
    const LIGHT_BODY: usize = 48;
    const HEAVY_BODY: usize = 400;
    let (size, data, cpu) = (visit::size(&nest.body), &*unit.data, unit.cpu());
    let accumulators = Uses::of(&nest.body).written.iter().filter(|&&own| !data[own].is_array()).count() as u32;
    let choose = |default| 1 << unit.choose(nest, Choice::Registers, default).ilog2();
    let registers = match nest.order {
        Order::Scan => 1,
        _ if size <= LIGHT_BODY && (1..=cpu.vector_registers / 8).contains(&accumulators) => choose(4),
        _ if size <= HEAVY_BODY => choose(2),
        _ => choose(1),
    };
    let last = &nest.axes[nest.axes.len() - 1];
    let width = Linear::difference(&last.end, &last.start).map_or(u32::MAX, |width| width.clamp(2, 1024) as u32);
    (lanes_in_register(nest, cpu.vector_bytes) * registers).min(width.checked_next_power_of_two().unwrap_or(u32::MAX))
}
