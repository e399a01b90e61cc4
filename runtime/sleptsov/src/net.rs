//! A net whose transitions stand in the order in which they are tried.

/// The most tokens of a place in a file or a plain VM.
pub const MOST_TOKENS: u64 = i64::MAX as u64;
/// The most bits of a place's tokens in the accelerator.
pub const MOST_BITS: u64 = 1 << 16;
/// The copies in which a transition without a regular input fires.
pub const UNBOUNDED_COPIES: u64 = i32::MAX as u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Arc {
    pub place: u32,
    /// From 1 to [`MOST_TOKENS`].
    pub weight: u64,
}

/// No place is twice in one list.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Transition {
    pub inputs: Vec<Arc>,
    pub inhibitors: Vec<u32>,
    pub outputs: Vec<Arc>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Net {
    pub marking: Vec<u64>,
    /// A step fires the first that can fire.
    pub transitions: Vec<Transition>,
}

impl Transition {
    pub fn arc_count(&self) -> usize {
        self.inputs.len() + self.inhibitors.len() + self.outputs.len()
    }

    pub(super) fn places_mut(&mut self) -> impl Iterator<Item = &mut u32> {
        self.inputs.iter_mut().chain(&mut self.outputs).map(|arc| &mut arc.place).chain(&mut self.inhibitors)
    }

    /// The copies that the regular inputs allow.
    #[inline]
    pub fn copies(&self, marking: &[u64]) -> u64 {
        let allowed = |arc: &Arc| quotient(marking[arc.place as usize], arc.weight);
        self.inputs.iter().map(allowed).min().unwrap_or(UNBOUNDED_COPIES)
    }

    /// Each place that is a regular input or an output, in ascending order, with the two weights or 0.
    pub fn exchanges(&self) -> Vec<(u32, u64, u64)> {
        let taken = self.inputs.iter().map(|arc| (arc.place, arc.weight, 0));
        let mut all: Vec<_> = taken.chain(self.outputs.iter().map(|arc| (arc.place, 0, arc.weight))).collect();
        all.sort_unstable();
        all.dedup_by(|later, kept| {
            let same = later.0 == kept.0;
            if same {
                kept.1 = later.1;
            }
            same
        });
        all
    }

    /// Sorts the lists by place and adds up parallel arcs. Gives a place whose weights add up to too much.
    pub(super) fn merge_parallel_arcs(&mut self) -> Result<(), u32> {
        self.inhibitors.sort_unstable();
        self.inhibitors.dedup();
        for arcs in [&mut self.inputs, &mut self.outputs] {
            arcs.sort_unstable();
            arcs.dedup_by(|later, kept| {
                let same = later.place == kept.place;
                if same {
                    kept.weight = kept.weight.saturating_add(later.weight);
                }
                same
            });
            if let Some(arc) = arcs.iter().find(|arc| arc.weight > MOST_TOKENS) {
                return Err(arc.place);
            }
        }
        Ok(())
    }
}

/// Spares the divider for the weights that nearly all arcs have.
#[inline]
pub(super) fn quotient(tokens: u64, weight: u64) -> u64 {
    if weight.is_power_of_two() { tokens >> weight.trailing_zeros() } else { tokens / weight }
}

impl Net {
    /// The rows of its MCC matrices. Some VMs need two.
    pub fn slots(&self) -> usize {
        let rows = |one: &Transition| (one.inputs.len() + one.inhibitors.len()).max(one.outputs.len());
        self.transitions.iter().map(rows).fold(2, usize::max)
    }
}
