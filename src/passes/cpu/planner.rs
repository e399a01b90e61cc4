//! Chooses tiles, unrolling and vector lengths for a CPU.

use super::cost::lanes_in_register;
use crate::apt::visit::{self, EachExpr, Uses, Visitor};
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

/// The blocks of a contraction, from the registers outwards.
pub struct Blocking {
    /// The rows and the columns of the micro-kernel.
    pub height: i64,
    pub lanes: i64,
    /// The terms in a panel. One of columns stays in the first-level cache.
    pub depth: i64,
    /// The rows whose panels stay in the second-level cache.
    pub block_rows: i64,
    /// The most that a task takes. The more it does, the more often it uses what it has packed.
    pub tile_rows: i64,
    pub tile_columns: i64,
}

impl Blocking {
    pub fn plan(&self) -> Plan {
        let (split, unroll) = (vec![self.tile_rows, self.tile_columns, self.depth], vec![self.height, 1]);
        Plan { split, stage: true, unroll, vectorise: self.lanes, ..Plan::default() }
    }
}

/// For a contraction whose widest type has so many `bytes`. The sums take the registers that the operands of a row and
/// of a column leave.
pub fn product(nest: &Nest, bytes: usize, accumulators: usize, operands: [usize; 2], unit: &Unit) -> Blocking {
    const PANEL_BYTES: i64 = 16 << 10;
    const SHALLOWEST: i64 = 128;
    const TILE: i64 = 1152;
    let (cpu, bytes) = (unit.cpu(), bytes.max(4) as i64);
    let (registers, accumulators) = (i64::from(cpu.vector_registers), accumulators as i64);
    let ([row_operands, column_operands], vectors) = (operands.map(|own| own as i64), registers / 8);
    let row_bytes = vectors * i64::from(cpu.vector_bytes);
    // The term of each sum needs one too.
    let spare = registers - column_operands * vectors - row_operands - accumulators;
    let height = (spare / (accumulators * vectors)).max(1);
    let depth = (PANEL_BYTES / (row_bytes * column_operands)).max(SHALLOWEST);
    // A deeper panel would have too many parts for a sum of `Float`s to stay accurate.
    let depth = unit.choose(nest, Choice::ProductDepth, depth).min(1 << 12);
    let block_rows = (cpu.tile_bytes * 3 / 8 / (depth * bytes * column_operands) / height).clamp(1, 32) * height;
    let tile_rows = unit.choose(nest, Choice::ProductRows, TILE);
    Blocking { height, lanes: row_bytes / bytes, depth, block_rows, tile_rows, tile_columns: TILE }
}

/// For a nest in vector lanes. Several registers at once hide the latency of sums and of long formulas, until the
/// registers run out.
pub fn lanes(nest: &Nest, unit: &Unit) -> u32 {
    const LIGHT_BODY: usize = 48;
    const HEAVY_BODY: usize = 400;
    let (size, data, cpu) = (visit::size(&nest.body), &*unit.data, unit.cpu());
    let accumulators = Uses::of(&nest.body).written.iter().filter(|&&own| !data[own].is_array()).count() as u32;
    // Without mask registers, the masks of four vectors are packed into one and unpacked again.
    let mut is_short_of_masks = false;
    EachExpr(|expr: &Expr| is_short_of_masks |= matches!(expr.kind, ExprKind::Select(_))).block(&nest.body);
    is_short_of_masks &= cpu.vector_bytes < 64;
    let choose = |default| 1 << unit.choose(nest, Choice::Registers, default).ilog2();
    let registers = match nest.order {
        Order::Scan => 1,
        _ if size <= LIGHT_BODY && !is_short_of_masks && (1..=cpu.vector_registers / 8).contains(&accumulators) => {
            choose(4)
        }
        _ if size <= HEAVY_BODY => choose(2),
        _ => choose(1),
    };
    let last = &nest.axes[nest.axes.len() - 1];
    let width = Linear::difference(&last.end, &last.start).map_or(u32::MAX, |width| width.clamp(2, 1024) as u32);
    (lanes_in_register(nest, cpu.vector_bytes) * registers).min(width.checked_next_power_of_two().unwrap_or(u32::MAX))
}
