//! Arrays. One whose shape is known has a bank of its own. The others share a heap for each element type, and so do
//! those of a recursion, which has many of each at once.

use std::ops::Range;

use aptc_sleptsov::interface::Cause;

use super::faults::Finding;
use super::*;
use crate::backend::sleptsov::MOST_STORAGE;
use crate::backend::sleptsov::code::{BankId, Op, Register, Title};

/// An array, a sub-array or a cell.
#[derive(Clone)]
pub struct View {
    pub element: Element,
    pub bank: BankId,
    /// The address of the first cell.
    pub base: Sum,
    pub extents: Vec<Sum>,
    /// The cells from one subscript to the next. Those of an array without cells mean nothing.
    pub strides: Vec<Sum>,
}

impl View {
    /// With other numbers for the base, then the extents, then the strides.
    pub fn map(&self, mut change: impl FnMut(&Sum) -> Sum) -> Self {
        let base = change(&self.base);
        let [extents, strides] =
            [&self.extents, &self.strides].map(|numbers| numbers.iter().map(&mut change).collect());
        Self { base, extents, strides, ..*self }
    }

    /// The cell at a position in row-major order.
    pub fn cell(&self, position: &Sum) -> Self {
        Self { base: self.base.plus(position), extents: Vec::new(), strides: Vec::new(), ..*self }
    }
}

struct Heap {
    bank: BankId,
    /// The most cells that can be in use.
    cells: u32,
    /// Its first array.
    span: Span,
}

#[derive(Default)]
pub struct Memory {
    heaps: BTreeMap<Element, Heap>,
    /// The places of all cells so far.
    pub places: u64,
}

fn digits_of(element: Element) -> usize {
    Layout::of(range_of(element)).digits()
}

impl Lowerer<'_> {
    pub(super) fn array(&self, data: DataId) -> &View {
        match &self.values[&data] {
            Value::Array(view) => view,
            _ => unreachable!("a scalar is used as an array"),
        }
    }

    pub(super) fn new_bank(&mut self, lanes: usize, title: Title) -> BankId {
        let bank = self.builder.code.bank(true, title);
        self.builder.code.widen(bank, lanes);
        bank
    }

    /// Gives a bank its cells, unless the net would grow too large.
    pub(super) fn furnish(&mut self, bank: BankId, cells: i128, span: Span) {
        let places = cells.saturating_mul(self.builder.code.banks[bank.0].lanes.len() as i128);
        if places > i128::from(MOST_STORAGE) - i128::from(self.memory.places) {
            return self.refuse(&format!("arrays and stacks that need more than {MOST_STORAGE} places in all"), span);
        }
        self.memory.places += places as u64;
        let outer = self.builder.at(span);
        self.builder.code.furnish(bank, cells as u32);
        self.builder.at(outer);
    }

    pub(super) fn furnish_heaps(&mut self) {
        for Heap { bank, cells, span } in std::mem::take(&mut self.memory.heaps).into_values() {
            self.furnish(bank, cells.into(), span);
        }
    }

    pub(super) fn heap(&mut self, element: Element, span: Span) -> BankId {
        if !self.memory.heaps.contains_key(&element) {
            let bank = self.new_bank(digits_of(element), naming::title(&format!("heap_{element}"), element, &[]));
            self.memory.heaps.insert(element, Heap { bank, cells: 0, span });
        }
        self.memory.heaps[&element].bank
    }

    pub(super) fn heap_capacity(&self, element: Element) -> i128 {
        self.capacity.memory[element as usize].into()
    }

    pub(super) fn top(&self, element: Element) -> Sum {
        self.frame.tops.get(&element).cloned().unwrap_or_default()
    }

    /// No address of the view's bank reaches this.
    pub(super) fn room(&self, view: &View) -> i128 {
        match self.memory.heaps.get(&view.element) {
            Some(heap) if heap.bank == view.bank => self.heap_capacity(view.element),
            _ => self.builder.code.banks[view.bank.0].cells.into(),
        }
    }

    /// An array whose cells may hold anything. The extents are not negative.
    pub(super) fn allocate(&mut self, element: Element, extents: Vec<Sum>, span: Span) -> View {
        if self.calls.is_recursive(self.frame.function) || extents.iter().any(|extent| extent.as_constant().is_none()) {
            let (view, top) = self.reserve(element, &self.top(element), extents, span);
            self.frame.tops.insert(element, top);
            return view;
        }
        let (mut strides, mut cells) = (Vec::new(), 1);
        let bank = self.new_bank(digits_of(element), naming::title("", element, &extents));
        self.builder.code.banks[bank.0].owner = Some(self.frame.routine);
        for extent in extents.iter().rev() {
            strides.insert(0, Sum::from(cells));
            cells = (cells * extent.constant).min(MOST.into());
            if extent.constant > MOST.into() {
                self.refuse("an extent of 2^31 or more", span);
            }
        }
        self.furnish(bank, cells, span);
        View { element, bank, base: Sum::default(), extents, strides }
    }

    /// An array on the heap from `base` on, and the address after it.
    pub(super) fn reserve(&mut self, element: Element, base: &Sum, mut extents: Vec<Sum>, span: Span) -> (View, Sum) {
        let (bank, capacity, most) =
            (self.heap(element, span), self.heap_capacity(element), Sum::from(i128::from(MOST)));
        let at_most = |this: &mut Self, cells: &Sum, limit: &Sum| {
            let finding = Finding { cause: Cause::Memory(element), value: cells, bound: &capacity.into(), span };
            this.insist(cells, &[(BinaryOp::Le, limit.clone())], finding);
            this.builder.hold(&cells.at_most(limit.constant))
        };
        let (mut strides, mut cells) = (Vec::new(), Sum::from(1));
        for extent in extents.iter_mut().rev() {
            *extent = at_most(self, extent, &most);
            let product = self.builder.multiply(&cells, extent, u64::BITS);
            let capped = self.builder.extremum(BinaryOp::Min, &product, &most);
            strides.insert(0, std::mem::replace(&mut cells, self.builder.hold(&capped)));
        }
        let top = at_most(self, &base.plus(&cells), &capacity.into());
        if let [extent] = &mut extents[..] {
            *extent = extent.at_most(capacity);
        }
        self.memory
            .heaps
            .entry(element)
            .and_modify(|heap| heap.cells = heap.cells.max(top.range.1.min(capacity) as u32));
        (View { element, bank, base: base.clone(), extents, strides }, top)
    }

    /// The cells that `count` subscripts of the first dimension cover.
    fn cells_in(&mut self, view: &View, count: &Sum) -> Sum {
        let stride = &view.strides[0];
        let cells = match (count.as_constant(), stride.as_constant()) {
            (_, Some(stride)) => count.times(stride),
            (Some(count), _) => stride.times(count),
            _ => self.builder.multiply(count, stride, u32::BITS),
        };
        cells.within((0, self.room(view)))
    }

    pub(super) fn cells(&mut self, view: &View) -> Sum {
        let cells = self.cells_in(view, &view.extents[0]);
        self.builder.hold(&cells)
    }

    pub(super) fn view(&mut self, place: &Place) -> View {
        let mut view = self.array(place.data).clone();
        for subscript in &place.subscripts {
            let index = self.exact(subscript).within((0, view.extents.remove(0).range.1 - 1));
            let skipped = self.cells_in(&view, &index);
            view.base = view.base.plus(&skipped).at_most(self.room(&view));
            view.strides.remove(0);
        }
        view
    }

    /// The places of a view's cells, if they are the same in every run. A heap has none yet.
    pub(super) fn places_of(&self, view: &View) -> Option<Range<Register>> {
        let bank = &self.builder.code.banks[view.bank.0];
        let cells =
            view.extents.iter().try_fold(1, |cells, extent| Some(extent.as_constant()?.saturating_mul(cells)))?;
        let first = view.base.as_constant().filter(|first| first.saturating_add(cells) <= bank.cells.into())?;
        Some(bank.cell(first as u32).start..bank.cell((first + cells) as u32).start)
    }

    fn is_short(&self, view: &View) -> bool {
        self.places_of(view).is_some_and(|places| self.should_unroll_cells(places.len() / digits_of(view.element)))
    }

    fn point_at(&mut self, cell: &View) {
        let range = (0, (self.room(cell) - 1).max(1));
        let address = Variable::over([self.builder.code.banks[cell.bank.0].address], range);
        self.builder.store(&address, &cell.base.within(range));
    }

    /// The registers that hold a cell until the next access to its bank.
    pub(super) fn fetch(&mut self, cell: &View) -> Vec<Register> {
        if let Some(places) = self.places_of(cell) {
            return places.collect();
        }
        self.point_at(cell);
        let bank = &self.builder.code.banks[cell.bank.0];
        let (ops, copies) = (bank.load(), bank.lanes.iter().map(|lane| lane.copy).collect());
        self.builder.emit_all(ops);
        copies
    }

    /// Valid until the next store.
    pub(super) fn load(&mut self, cell: &View) -> Sum {
        let number = Variable::over(self.fetch(cell), range_of(cell.element)).value();
        if self.places_of(cell).is_some() { number } else { self.builder.hold(&number) }
    }

    pub(super) fn store(&mut self, cell: &View, number: &Sum) {
        let range = range_of(cell.element);
        if let Some(places) = self.places_of(cell) {
            return self.builder.store(&Variable::over(places, range), number);
        }
        let bank = &self.builder.code.banks[cell.bank.0];
        let incoming = Variable::over(bank.lanes.iter().map(|lane| lane.incoming), range);
        let ops: Vec<Op> = bank.exchange(bank.lanes.len(), bank.lanes.len());
        self.builder.store(&incoming, number);
        self.point_at(cell);
        self.builder.emit_all(ops);
    }

    /// The places of an array that is declared only once, which are empty until then.
    fn untouched(&self, view: &View) -> Option<Range<Register>> {
        self.places_of(view).filter(|_| !self.frame.is_repeated())
    }

    /// The first store to a cell. A constant goes into the initial marking if it can.
    pub(super) fn initialise(&mut self, cell: &View, number: &Sum) {
        match self.untouched(cell) {
            Some(places) if number.as_constant().is_some() => self.mark(places, cell.element, number),
            Some(places) => self.builder.store_once(places, range_of(cell.element), number),
            None => self.store(cell, number),
        }
    }

    fn mark(&mut self, places: Range<Register>, element: Element, constant: &Sum) {
        let digits = self.builder.fields(constant, &Layout::of(range_of(element)).cuts);
        for (place, digit) in places.zip(digits.iter().cycle()) {
            self.builder.code.marking[place as usize] = digit.constant as u32;
        }
    }

    pub(super) fn fill(&mut self, view: &View, number: &Sum) {
        if let Some(places) = self.untouched(view).filter(|_| number.as_constant().is_some()) {
            return self.mark(places, view.element, number);
        }
        let (number, cells) = (self.builder.hold(number), self.cells(view));
        self.for_each(&cells, self.is_short(view), |this, position| this.initialise(&view.cell(&position), &number));
    }

    /// As many cells as both have, from the first on.
    pub(super) fn copy(&mut self, to: &View, from: &View) {
        let [to, from] = [to, from].map(|view| view.map(|number| self.builder.hold(number)));
        let [room, offered] = [&to, &from].map(|view| self.cells(view));
        let cells = self.builder.extremum(BinaryOp::Min, &room, &offered);
        self.for_each(&cells, self.is_short(&to) && self.is_short(&from), |this, position| {
            let number = this.load(&from.cell(&position));
            this.store(&to.cell(&position), &number);
        });
    }
}
