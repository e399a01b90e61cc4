//! The language server. Only this module sees the protocol's types.
