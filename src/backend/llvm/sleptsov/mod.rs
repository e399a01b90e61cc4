//! Native code for the long runs of a Sleptsov net.
