//! Tells an observer which cells the iterations of nests touch.

use std::ops::Range;

use super::*;

/// A read or write of neighbouring cells. [`Access::Update`] is a `Combine`.
pub struct Touch<'a> {
    pub name: &'a str,
    /// Tells storage apart, under whatever name. Later arrays have higher numbers.
    pub serial: u64,
    /// In row-major order.
    pub cells: Range<usize>,
    pub access: Access,
}

pub trait Observer {
    /// A pattern's nest begins. The arrays that are made inside it have a number above `serial`.
    fn enter(&mut self, nest: &Nest, serial: u64);
    fn start_iteration(&mut self, point: &[i64]);
    fn leave(&mut self);
    /// An error ends the program as a fault.
    fn touch(&mut self, touch: Touch) -> Result<(), String>;
}

impl Interpreter<'_> {
    pub(super) fn observe(&self, tell: impl FnOnce(&mut dyn Observer)) {
        self.observer.iter().zip([tell]).for_each(|(observer, tell)| tell(*observer.borrow_mut()));
    }

    #[inline]
    pub(super) fn touch_cell(&self, data: DataId, position: usize, access: Access, span: Span) -> Outcome<()> {
        match self.observer.as_ref().map(|_| self.slot(data)) {
            Some(Slot::Array(array)) => self.touch(data, array, position..position + 1, access, span),
            _ => Ok(()),
        }
    }

    pub(super) fn touch(
        &self,
        data: DataId,
        array: &Array,
        cells: Range<usize>,
        access: Access,
        span: Span,
    ) -> Outcome<()> {
        let Some(observer) = &self.observer else { return Ok(()) };
        let touch =
            Touch { name: &self.program.data[data].name, serial: array.serial(), cells: array.in_whole(cells), access };
        self.located(observer.borrow_mut().touch(touch).map_err(Stop::fault), span)
    }
}
