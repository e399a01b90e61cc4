//! What a statement may read and write.

use aptc_runtime::element::Element;

#[derive(Clone)]
pub struct Scalar {
    pub name: String,
    pub element: Element,
    pub is_writable: bool,
}

/// A variable, or a row or slice of one. No extent is 0.
#[derive(Clone)]
pub struct Array {
    pub place: String,
    pub element: Element,
    pub extents: Vec<usize>,
    pub is_writable: bool,
}

impl Array {
    pub fn rank(&self) -> usize {
        self.extents.len()
    }

    pub fn cells(&self) -> usize {
        self.extents.iter().product()
    }

    pub fn type_name(&self) -> String {
        format!("{}{}{}", "[".repeat(self.rank()), self.element, "]".repeat(self.rank()))
    }

    /// With the extents named `STEM_0`, `STEM_1` and so on.
    pub fn sized_type(&self, stem: &str) -> String {
        let extents: Vec<_> = (0..self.rank()).map(|axis| format!("{stem}_{axis}")).collect();
        format!("{}[{}]", self.element, extents.join(", "))
    }

    pub fn extent(&self, axis: usize) -> String {
        format!("#{}{}", self.place, "[0]".repeat(axis))
    }

    pub fn row(&self, subscript: &str) -> Self {
        Self { place: format!("{}[{subscript}]", self.place), extents: self.extents[1..].to_vec(), ..self.clone() }
    }

    pub fn cell(&self, subscripts: &[String]) -> Self {
        subscripts.iter().fold(self.clone(), |place, subscript| place.row(subscript))
    }

    pub fn renamed(&self, name: &str, is_writable: bool) -> Self {
        Self { place: name.to_owned(), is_writable, ..self.clone() }
    }

    pub fn is_like(&self, other: &Self) -> bool {
        self.element == other.element && self.extents == other.extents
    }

    /// Declares it with the extents of `model`.
    pub fn declare_like(&self, model: &Self, fill: &str) -> String {
        let extents: Vec<_> = (0..model.rank()).map(|axis| model.extent(axis)).collect();
        self.declare(&extents, fill)
    }

    pub fn declare(&self, extents: &[String], fill: &str) -> String {
        format!("var {} {} = init_List([{}]{fill})\n", self.type_name(), self.place, extents.join(", "))
    }
}

/// A parameter of a pattern, read near the iteration's own cell.
#[derive(Clone)]
pub struct Window {
    pub array: Array,
    /// For each leading dimension, its index and how its extent fits the range of that.
    pub axes: Vec<(String, Fit)>,
    /// The largest offset.
    pub reach: i32,
}

/// Extents that bound one index may differ only as the offsets and scales of its subscripts explain.
#[derive(Clone, Copy, PartialEq)]
pub enum Fit {
    Equal,
    /// By this many cells.
    Longer(usize),
    /// This many times as long, with the last stride perhaps cut short.
    Scaled(usize),
    /// The subscripts must not bound the index.
    Unrelated,
}

impl Fit {
    pub fn of(extent: usize, range: usize) -> Self {
        match (2..4).find(|&scale| extent.div_ceil(scale) == range) {
            _ if extent == range => Self::Equal,
            Some(scale) => Self::Scaled(scale),
            None if (range..range + 3).contains(&extent) => Self::Longer(extent - range),
            None => Self::Unrelated,
        }
    }
}

#[derive(Clone, Default)]
pub struct Scope {
    pub scalars: Vec<Scalar>,
    /// The `Int` values that count along arrays: indices, counters of loops, and cursors made from those.
    pub positions: Vec<String>,
    /// The positions that may be assigned.
    pub cursors: Vec<String>,
    /// Cursors that were once equal, since one was copied from the other.
    pub copies: Vec<[String; 2]>,
    pub arrays: Vec<Array>,
    pub windows: Vec<Window>,
    /// Arrays that were written again after they were made.
    pub rewritten: Vec<String>,
    /// At most how often a statement here runs, with 0 for once.
    pub repeats: usize,
    /// In a pattern, or in a function that one may call.
    pub is_pure: bool,
}

impl Scope {
    pub fn repeated(&self, times: usize) -> Self {
        Self { repeats: self.repeats.max(1) * times, ..self.clone() }
    }

    /// Has the whole variable shown at the end, so that a store outside `array` shows too.
    pub fn show_later(&mut self, array: &Array) {
        self.rewritten.extend(array.place.split('[').next().map(str::to_owned));
    }

    pub fn add_index(&mut self, name: &str) {
        self.scalars.push(Scalar { name: name.to_owned(), element: Element::Int, is_writable: false });
        self.positions.push(name.to_owned());
    }
}
