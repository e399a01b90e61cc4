//! Interaction nets: their text, and a reducer that works in stages.

pub mod host;
