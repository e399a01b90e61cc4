// The Sleptsov VM for NVIDIA GPUs. `build.sh` makes sleptsov.ptx from it, and runtime/sleptsov/src/gpu launches that.
//
// A team of 32 lanes, or of one, carries a run through many steps. A transition that is found blocked sleeps on one
// place that blocks it. The others are awake, and a step tests only those, a lane for each. Then a lane for each slot
// of the chosen column fires it, and wakes the sleepers of the places that it has filled or emptied.

typedef unsigned u32;
typedef unsigned long long u64;

#define KERNEL __attribute__((nvptx_kernel)) void
#define INLINE static inline __attribute__((always_inline))
#define LANE ((u32)__nvvm_read_ptx_sreg_tid_x())
#define BLOCK ((u64)(u32)__nvvm_read_ptx_sreg_ctaid_x())

// Every block is one warp.
#define WARP 32u
#define ALL_LANES 0xffffffffu
#define NONE 0xffffffffu
#define MOST_TOKENS 0x7fffffffffffffffull
#define UNBOUNDED_COPIES 0x7fffffffull

// An arc, or the end of the column if the value is 0. A negative input is an inhibitor.
typedef struct __attribute__((aligned(16))) {
  long long index, value;
} Slot;

// Slot s of transition t is element s * columns + t. A place that is both taken from and filled has the same slot in
// both matrices, so only one lane changes it.
typedef struct {
  const Slot *inputs, *outputs;
  u32 places, columns, rows;
} Net;

enum { FRESH, RUNNING, HALTED, LIMIT, OVERFLOW };

// `transition` and `copies` are those of the last firing, and `place` is the lowest that has overflowed.
typedef struct {
  u64 status, steps, transition, copies, place, awake;
} Progress;

typedef struct {
  u32 lanes, lane;
} Team;

// The cells of one run lie `stride` apart.
typedef struct {
  u64 *tokens;
  u32 *words;
  u32 stride;
} State;

enum { FOR_TOKENS, FOR_EMPTY };

// A link holds a transition's number plus one, so that 0 ends a list.
#define TOKENS(place) state.tokens[(u32)(place) * state.stride]
#define WORD(index) state.words[(index) * state.stride]
#define SLEEPERS(place, list) WORD(2 * (u32)(place) + (list))
#define NEXT_SLEEPER(transition) WORD(2 * net.places + (transition))
#define LAST_BLOCKER(transition) WORD(2 * net.places + net.columns + (transition))
#define AWAKE(position) WORD(2 * net.places + 2 * net.columns + (position))
#define WORD_COUNT (2 * net.places + 3 * net.columns)

#define SHARE_OUT(index, count) _Pragma("nounroll") for (u32 index = team.lane; index < (count); index += team.lanes)

INLINE u32 vote(Team team, _Bool holds) { return team.lanes == 1 ? holds : __nvvm_vote_ballot_sync(ALL_LANES, holds); }

INLINE void meet(Team team) {
  if (team.lanes > 1) __nvvm_bar_warp_sync(ALL_LANES);
}

// The value of the first lane of `votes`.
INLINE u32 value_of(Team team, u32 votes, u32 value) {
  return team.lanes == 1 ? value : (u32)__nvvm_shfl_sync_idx_i32(ALL_LANES, (int)value, __builtin_ctz(votes), WARP - 1);
}

// Few lanes have a value other than NONE, so this takes fewer shuffles than a tree would.
INLINE u32 lowest(Team team, u32 value) {
  u32 least = NONE;
  for (u32 votes; (votes = vote(team, value < least));) least = value_of(team, votes, value);
  return least;
}

// How many of the lanes before this one have voted.
INLINE u32 rank(Team team, u32 votes) { return (u32)__builtin_popcount(votes & ((1u << team.lane) - 1)); }

// Gives the copies in which a transition can fire, and puts it to sleep if there are none.
INLINE u64 test(Net net, State state, Team team, u32 transition) {
  u64 copies = ~0ull;
  u32 last = LAST_BLOCKER(transition), blocker = NONE, list = 0;
  for (u32 row = 0; row < net.rows; row++) {
    Slot slot = net.inputs[row * net.columns + transition];
    if (slot.value == 0) break;
    u64 tokens = TOKENS(slot.index);
    if (slot.value < 0 ? tokens > 0 : tokens < (u64)slot.value) {
      // Taking the blockers in turn moves a transition off a place that changes often.
      if (blocker == NONE || row > last) blocker = row, list = 2 * (u32)slot.index + (slot.value < 0);
      if (row > last) break;
    } else if (slot.value > 0) {
      if (slot.value > 1) tokens /= (u64)slot.value;
      if (tokens < copies) copies = tokens;
    }
  }
  if (blocker == NONE) return copies == ~0ull ? UNBOUNDED_COPIES : copies;
  LAST_BLOCKER(transition) = blocker;
  if (team.lanes == 1) {
    NEXT_SLEEPER(transition) = WORD(list);
    WORD(list) = transition + 1;
  } else {
    NEXT_SLEEPER(transition) =
        __scoped_atomic_exchange_n(&WORD(list), transition + 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP);
  }
  return 0;
}

typedef struct {
  u32 transition;
  u64 copies;
} Firing;

// Leaves only the fireable transitions awake, and gives the first of them.
INLINE Firing choose(Net net, State state, Team team, u32 *awake) {
  Firing own = {NONE, 0};
  u32 kept = 0;
  for (u32 first = 0; first < *awake; first += team.lanes) {
    u32 transition = NONE;
    u64 copies = 0;
    if (first + team.lane < *awake) {
      transition = AWAKE(first + team.lane);
      copies = test(net, state, team, transition);
    }
    meet(team);
    u32 votes = vote(team, copies > 0);
    if (copies > 0) {
      AWAKE(kept + rank(team, votes)) = transition;
      if (transition < own.transition) own = (Firing){transition, copies};
    }
    kept += (u32)__builtin_popcount(votes);
  }
  *awake = kept;
  if (team.lanes == 1) return own;
  u32 transition = lowest(team, own.transition), owner = vote(team, own.transition == transition);
  u64 high = value_of(team, owner, (u32)(own.copies >> 32));
  return (Firing){transition, high << 32 | value_of(team, owner, (u32)own.copies)};
}

INLINE u32 take(u32 *list) {
  u32 link = *list;
  *list = 0;
  return link;
}

// Gives the lowest place that overflows, or NONE.
INLINE u32 fire(Net net, State state, Team team, Firing firing, u32 *awake) {
  u32 overflowing = NONE;
  for (u32 first = 0; first < net.rows; first += team.lanes) {
    u32 row = first + team.lane, link = 0, later = 0;
    Slot input = {0, 0}, output = {0, 0};
    if (row < net.rows) {
      input = net.inputs[row * net.columns + firing.transition];
      output = net.outputs[row * net.columns + firing.transition];
    }
    if (!vote(team, input.value | output.value)) break;
    if (input.value > 0 && (TOKENS(input.index) -= firing.copies * (u64)input.value) == 0)
      link = take(&SLEEPERS(input.index, FOR_EMPTY));
    if (output.value > 0) {
      u64 added, tokens = TOKENS(output.index);
      _Bool overflows = __builtin_mul_overflow(firing.copies, (u64)output.value, &added) | (added > MOST_TOKENS - tokens);
      if (overflows && (u32)output.index < overflowing) overflowing = (u32)output.index;
      TOKENS(output.index) = tokens + added;
      later = take(&SLEEPERS(output.index, FOR_TOKENS));
    }
    for (;;) {
      if (link == 0) link = later, later = 0;
      u32 votes = vote(team, link != 0);
      if (!votes) break;
      if (link != 0) {
        AWAKE(*awake + rank(team, votes)) = link - 1;
        link = NEXT_SLEEPER(link - 1);
      }
      *awake += (u32)__builtin_popcount(votes);
    }
  }
  meet(team);
  return lowest(team, overflowing);
}

INLINE _Bool has_ended(const Progress *progress) { return progress->status == HALTED || progress->status == OVERFLOW; }

// Goes on until the run ends, has made `limit` steps in all, or has spent `work` on rounds of tests.
INLINE void advance(Net net, State state, Team team, Progress *record, u64 limit, long long work) {
  Progress progress = *record;
  u32 awake = (u32)progress.awake;
  if (progress.status == FRESH) {
    SHARE_OUT(list, 2 * net.places) WORD(list) = 0;
    SHARE_OUT(transition, net.columns) AWAKE(transition) = transition, LAST_BLOCKER(transition) = NONE;
    awake = net.columns;
  }
  meet(team);
  progress.status = RUNNING;
  while (work > 0) {
    work -= 1 + awake / team.lanes;
    Firing firing = choose(net, state, team, &awake);
    if (firing.transition == NONE || progress.steps >= limit) {
      progress.status = firing.transition == NONE ? HALTED : LIMIT;
      break;
    }
    progress.transition = firing.transition, progress.copies = firing.copies;
    progress.place = fire(net, state, team, firing, &awake);
    if (progress.place != NONE) {
      progress.status = OVERFLOW;
      break;
    }
    progress.steps++;
  }
  progress.awake = awake;
  if (team.lane == 0) *record = progress;
}

// `markings` has a row for each run. `scratch` has `scratch_words`, an even number, for each run.
#define PARAMETERS                                                                                                    \
  const Slot *inputs, const Slot *outputs, u32 places, u32 columns, u32 rows, Progress *progress, u64 *markings,      \
      u32 *scratch, u64 scratch_words, u64 runs, u64 limit, long long work

// A warp for each run, which stays in device memory.
KERNEL sleptsov_warps(PARAMETERS) {
  if (has_ended(&progress[BLOCK])) return;
  State state = {markings + BLOCK * places, scratch + BLOCK * scratch_words, 1};
  advance((Net){inputs, outputs, places, columns, rows}, state, (Team){WARP, LANE}, &progress[BLOCK], limit, work);
}

extern __attribute__((address_space(3))) u64 shared[];

INLINE void copy(Net net, Team team, State to, State from) {
  SHARE_OUT(place, net.places) to.tokens[place] = from.tokens[place];
  SHARE_OUT(word, WORD_COUNT) to.words[word] = from.words[word];
}

// A warp for each run, which is in shared memory during the launch.
KERNEL sleptsov_warps_in_shared_memory(PARAMETERS) {
  if (has_ended(&progress[BLOCK])) return;
  Net net = {inputs, outputs, places, columns, rows};
  Team team = {WARP, LANE};
  State kept = {markings + BLOCK * places, scratch + BLOCK * scratch_words, 1};
  State state = {(u64 *)shared, (u32 *)((u64 *)shared + places), 1};
  copy(net, team, state, kept);
  meet(team);
  advance(net, state, team, &progress[BLOCK], limit, work);
  meet(team);
  copy(net, team, kept, state);
}

// A thread for each run. The cells of a warp's runs are interleaved, tokens first, so that runs in step share their
// memory transactions.
KERNEL sleptsov_threads(PARAMETERS) {
  u64 run = BLOCK * WARP + LANE;
  if (run >= runs || has_ended(&progress[run])) return;
  Team team = {1, 0};
  u64 *marking = markings + run * places, *cells = (u64 *)(scratch + BLOCK * WARP * scratch_words);
  State state = {cells + LANE, (u32 *)(cells + WARP * (u64)places) + LANE, WARP};
  if (progress[run].status == FRESH) SHARE_OUT(place, places) TOKENS(place) = marking[place];
  advance((Net){inputs, outputs, places, columns, rows}, state, team, &progress[run], limit, work);
  if (progress[run].status != RUNNING) SHARE_OUT(place, places) marking[place] = TOKENS(place);
}
