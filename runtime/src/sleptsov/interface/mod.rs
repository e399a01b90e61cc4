//! What the places of a compiled net mean: its inputs, results, output and faults.
