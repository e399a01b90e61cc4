//! Questions about the APT that passes, lints and back ends share. An answer may be too cautious, never too bold.

mod accumulate;
mod data_flow;
mod dependence;
mod effects;
mod linear;
mod offload;
mod product;
mod range;
mod region;
mod strip;
mod work;

pub use accumulate::as_combine;
pub use data_flow::make_way;
pub use dependence::Relation;
pub use effects::{Effects, Failures};
pub use linear::Linear;
pub use offload::{Offload, regions};
pub use product::Product;
pub use range::Ranges;
pub use region::{Footprint, Reference, Subscript};
pub use work::work;
