//! What a compiled program's net asks of the world: output, files, strings and faults.
