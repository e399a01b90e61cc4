//! Questions about the APT that passes, lints and back ends share. An answer may be too cautious, never too bold.
//!
//! [`values`] knows what integers can be at a point of a function, and [`cells`] builds on it to say which cells a
//! piece of code touches and which of its iterations meet. Everything that reasons about subscripts asks those two.

mod accumulators;
mod cells;
mod combiners;
mod effects;
mod motion;
mod offload;
mod strides;
mod values;
mod work;

pub use accumulators::{Accumulation, accumulations, accumulations_in, running_value, totalling_part};
pub use cells::{Bounds, Footprint, Formulas, Reference, Section, Subscript};
pub use combiners::{Selection, as_combine, as_selection};
pub use effects::{Effects, Failures};
pub use motion::prerequisites;
pub use offload::{Offload, shared_storage, transfers};
pub use strides::{MOST_CELL_ACCESSES, Stride, Strides, cell_accesses, walks_columns};
pub use values::{Facts, FlowRewriter, FlowVisitor};
pub use work::{typical_work, work, work_per_point};
