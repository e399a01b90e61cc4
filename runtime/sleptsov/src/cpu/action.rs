//! A transition's tests and changes of the data places.

#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub place: u32,
    pub amount: i64,
}

/// What a transition does with the data places.
#[derive(Clone, Copy, Debug)]
pub struct Action<'g> {
    /// A place must hold a positive amount at least, or be empty for -1.
    pub tests: &'g [Operand],
    /// What each copy adds to a place.
    pub changes: &'g [Operand],
    /// The copies are the least of this and what the positive tests allow.
    pub most_copies: u64,
}
