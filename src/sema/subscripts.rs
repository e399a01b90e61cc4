//! The subscripts of a pattern's body that give its indices their ranges.

use std::rc::Rc;

use super::guard::Fact;
use super::*;

/// The subscript `scale * index + offset`, in a dimension of a parameter or the result.
#[derive(Clone, Debug)]
pub struct Triple {
    pub index: DataId,
    pub operand: usize,
    pub dimension: usize,
    pub scale: i64,
    pub offset: i64,
    /// Whether it limits the range. Otherwise its extent only has to fit the others.
    pub bounds: bool,
    /// The guards around it that may keep it from being negative, and from passing the extent.
    pub below: Vec<Rc<Fact>>,
    pub above: Vec<Rc<Fact>>,
    pub span: Span,
}

impl Triple {
    pub fn is_guarded(&self) -> bool {
        !self.below.is_empty() || !self.above.is_empty()
    }
}

/// A parameter or a result.
pub struct Operand {
    pub name: String,
    /// In terms that a call can restate.
    pub extents: Vec<Expr>,
}

/// What the subscripts in a body say about the ranges of its indices.
#[derive(Default)]
pub struct Subscripts {
    pub operands: Vec<Operand>,
    pub triples: Vec<Triple>,
    /// An index, and an operand and dimension with a subscript that is some other sum or product of it.
    pub open: HashSet<(DataId, usize, usize)>,
}

impl Subscripts {
    /// Sorts the triples. Of unguarded ones that differ only in their offsets, the least and the greatest are kept.
    pub fn condensed(self) -> Self {
        let key = |triple: &Triple| (triple.index, triple.operand, triple.dimension, triple.scale);
        let (mut guarded, mut plain): (Vec<_>, Vec<_>) = self.triples.into_iter().partition(Triple::is_guarded);
        plain.sort_by_key(|triple| (key(triple), triple.offset));
        let ends = |alike: &[Triple]| [alike[0].clone(), alike[alike.len() - 1].clone()];
        guarded.extend(plain.chunk_by(|a, b| key(a) == key(b)).flat_map(ends));
        guarded.sort_by_key(|triple| (key(triple), triple.offset));
        guarded.dedup_by(|a, b| (key(a), a.offset, &a.below, &a.above) == (key(b), b.offset, &b.below, &b.above));
        Self { triples: guarded, ..self }
    }

    pub fn of(&self, index: DataId) -> Vec<&Triple> {
        self.triples.iter().filter(|triple| triple.index == index).collect()
    }

    pub fn bounding(&self, index: DataId) -> Vec<&Triple> {
        self.of(index).into_iter().filter(|triple| triple.bounds).collect()
    }
}
