//! One module for each thing that an editor can ask.

pub mod colours;
pub mod completion;
pub mod diagnostics;
pub mod fixes;
pub mod formatting;
pub mod hints;
pub mod hover;
pub mod navigation;
pub mod predefined;
pub mod rename;
pub mod signature;
pub mod symbols;
