//! Which passes run for a machine, and in what order.

use super::*;
use crate::apt::Stage::*;

const EXPANDED: &[Stage] = &[Nests, Parallel, Planned, Lowered];

const PROPAGATE: Pass = Pass::required("propagate", EXPANDED, propagate::run);
const DEAD_CODE: Pass = Pass::optional("dead-code", EXPANDED, dead_code::run);
const PROVE_GUARDS: Pass = Pass::optional("prove-guards", &[Nests, Parallel], guards::run);
const COUNT_LOOPS: Pass = Pass::required("count-loops", &[Nests], loops::run);
const OPEN_ARRAYS: Pass = Pass::required("open-arrays", &[Parallel], open_arrays::run);
const FLATTEN: Pass = Pass::optional("flatten", &[Parallel], flatten::run);
const FUSE: Pass = Pass::optional("fuse", &[Parallel], fuse::run);
const CONTRACT: Pass = Pass::optional("contract", &[Parallel], storage::contract);
const SINK: Pass = Pass::optional("sink", &[Parallel, Planned], storage::sink);
const HOIST: Pass = Pass::optional("hoist", &[Parallel, Planned], storage::hoist);
const FUSE_ROWS: Pass = Pass::optional("fuse-rows", &[Planned], fuse_rows::run);
const WAVEFRONTS: Pass = Pass::optional("wavefronts", &[Planned], wavefront::run);
const BLOCK_SUMS: Pass = Pass::required("block-sums", &[Planned], sums::block).giving(Lowered);
const SPLIT_AMONG_RANKS: Pass = Pass::whole("split-among-ranks", &[Planned, Lowered], ranks::run);

pub fn pipeline(machine: &Machine) -> Vec<Pass> {
    match machine {
        Machine::Cpu(_) => [LOWER, VERSION_LOOPS, SIMPLIFY, FUSION, LOOP_ORDER, BOUNDS, STORAGE, REGROUP, CPU].concat(),
        Machine::Gpu(_) => [LOWER, VERSION_LOOPS, SIMPLIFY, FUSION, LOOP_ORDER, BOUNDS, STORAGE, REGROUP, GPU].concat(),
        Machine::InteractionNet => [LOWER, SIMPLIFY, FUSION, STORAGE, REGROUP, INTERACTION_NET].concat(),
        Machine::SleptsovNet => [LOWER, SIMPLIFY, FUSION].concat(),
    }
}

/// Brings the bodies of patterns to their calls, and loops into the form of nests.
const LOWER: &[Pass] = &[
    Pass::whole("expand", &[Patterns], expand::run).giving(Nests),
    Pass::whole("inline", &[Nests], inline::run),
    COUNT_LOOPS,
    PROPAGATE,
    // Limits that have turned out to be constants show that more counters cannot wrap.
    COUNT_LOOPS,
];

/// For machines that tile time loops.
const VERSION_LOOPS: &[Pass] = &[Pass::optional("version-loops", &[Nests], loops::version)];

/// Removes the checks and copies that would hide what iterations do, and then finds out.
const SIMPLIFY: &[Pass] = &[
    PROPAGATE,
    Pass::optional("narrow", &[Nests], narrow::run),
    DEAD_CODE,
    Pass::required("coalesce", &[Nests], coalesce::run),
    PROPAGATE,
    PROVE_GUARDS,
    DEAD_CODE,
    Pass::required("parallelise", &[Nests], parallelise::run).giving(Parallel),
];

const FUSION: &[Pass] = &[
    Pass::optional("hoist-checks", &[Parallel], invariant_checks::out_of_patterns),
    Pass::optional("find-copies", &[Parallel], copies::recognise),
    FLATTEN,
    Pass::optional("elide-copies", &[Parallel], copies::elide),
    OPEN_ARRAYS,
    PROPAGATE,
    PROVE_GUARDS,
    Pass::optional("fuse-filters", &[Parallel], filters::run),
    DEAD_CODE,
    SINK,
    // A temporary that the first round shrinks to a row can go altogether in the second.
    FLATTEN,
    FUSE,
    CONTRACT,
    PROPAGATE.if_optimising(),
    DEAD_CODE,
    Pass::optional("drop-fills", &[Parallel], storage::drop_fills),
    OPEN_ARRAYS.if_optimising(),
    Pass::optional("take-snapshots", &[Parallel], time_loops::snapshots::run),
    PROPAGATE.if_optimising(),
    FUSE,
    CONTRACT,
    DEAD_CODE,
    FLATTEN,
];

/// After fusion, which needs equal domains.
const BOUNDS: &[Pass] = &[Pass::optional("guards-to-bounds", &[Parallel], guard_bounds::run), FLATTEN];
/// Gives nests the loop order that caches and coalescing want, whichever they were written in.
const LOOP_ORDER: &[Pass] = &[
    Pass::optional("interchange", &[Parallel], interchange::run),
    FUSE,
    FLATTEN,
    Pass::optional("replace-cells", &[Parallel], scalar_replacement::run),
];

/// Reuses and swaps the storage of the arrays that are left.
const STORAGE: &[Pass] = &[
    Pass::optional("hoist-checks", &[Parallel], invariant_checks::out_of_loops),
    HOIST,
    Pass::optional("time-loops", &[Parallel], time_loops::run),
    OPEN_ARRAYS.if_optimising(),
    PROPAGATE.if_optimising(),
    Pass::optional("last-copies", &[Parallel], copies::last_copies),
    DEAD_CODE,
];

/// Makes accumulators give the right result in any grouping. After fusion, which the added statements would hinder.
const REGROUP: &[Pass] = &[
    Pass::required("widen-sums", &[Parallel], sums::widen),
    Pass::required("keep-order", &[Parallel], ordering::run).giving(Planned),
];

const CPU: &[Pass] = &[
    SINK,
    Pass::optional("block-products", &[Planned], cpu::products::run),
    FUSE_ROWS,
    Pass::optional("tile-reductions", &[Planned], cpu::reductions::run),
    Pass::optional("tile-pipelines", &[Planned], cpu::pipeline::run),
    Pass::optional("fill-frames", &[Planned], cpu::frame_fills::run),
    Pass::optional("fuse-overlaps", &[Planned], fuse::overlapping),
    Pass::optional("mirror-columns", &[Planned], cpu::mirrors::run),
    WAVEFRONTS,
    Pass::optional("split-triangles", &[Planned], guard_bounds::triangles),
    Pass::optional("split-quotients", &[Planned], cpu::quotients::run),
    Pass::optional("split-borders", &[Planned], cpu::borders::run),
    Pass::optional("tile-transposes", &[Planned], cpu::transposes::run),
    PROPAGATE.if_optimising(),
    DEAD_CODE,
    HOIST,
    Pass::whole("instrument", &[Planned], cpu::instrument::run),
    Pass::required("schedule", &[Planned], cpu::schedule::run),
    Pass::optional("side-by-side", &[Planned], cpu::side_by_side::run),
    Pass::required("chunk", &[Planned], cpu::chunk::run),
    BLOCK_SUMS,
    PROPAGATE,
    DEAD_CODE,
    SPLIT_AMONG_RANKS,
];

const GPU: &[Pass] = &[
    SINK,
    WAVEFRONTS,
    Pass::optional("compact-filters", &[Planned], gpu::compaction::run),
    Pass::whole("place", &[Planned], gpu::place::run),
    Pass::optional("block-products", &[Planned], gpu::products::run),
    FUSE_ROWS,
    Pass::optional("tile-pipelines", &[Planned], gpu::pipeline::run),
    DEAD_CODE,
    HOIST,
    Pass::optional("keep-scalars", &[Planned], gpu::scalars::run),
    SPLIT_AMONG_RANKS,
    Pass::required("launch", &[Planned], gpu::lower::run),
    // Shows which of a thread's sums are short.
    PROPAGATE,
    DEAD_CODE,
    Pass::optional("merge-launches", &[Planned], gpu::cooperative::run),
    BLOCK_SUMS,
    PROPAGATE,
    DEAD_CODE,
    Pass::whole("list-transfers", &[Lowered], gpu::report::run),
];

const INTERACTION_NET: &[Pass] = &[BLOCK_SUMS, Pass::required("one-axis", &[Lowered], one_axis::run)];
