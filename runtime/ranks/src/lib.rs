//! Plans how the ranks of a cluster divide a statement, and which cells they exchange for it. It sends nothing itself.
//!
//! Every rank runs the same program with the same scalars, and keeps the same record of who holds which cells. So each
//! works out by itself what the others need, and no rank ever has to ask. `aptc explain` makes the same plans.

mod band;
mod demand;
mod formula;
mod grid;
mod holdings;
mod operands;
mod partition;
mod plan;
mod planner;
mod region;
mod simplify;
mod values;

pub use band::{Steps, Trapezoids};
pub use formula::{Access, Cover, Formula, Kind, Statement, Subscript, Term, UNKNOWN};
pub use grid::{Grid, Layout};
pub use holdings::Contents;
pub use operands::{Operands, Part};
pub use plan::{Exchange, Message, Piece, Plan, Reason, Traffic, Work};
pub use planner::{Call, Job, Planner, is_large, is_small_array};
pub use region::{Bounds, Cuboid};
