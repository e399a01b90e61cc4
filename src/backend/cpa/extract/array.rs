//! Arrays: tables whose cells are known, and pictures that stencils read and write.

use super::pixels::not_linear;
use super::*;

/// The cells of a larger array are not kept track of.
const MOST_CELLS: usize = 8192;

#[derive(Clone, Copy, PartialEq)]
pub enum Subscript {
    At(i64),
    /// It follows an index of the stencil.
    Along,
}

/// One picture within an array, such as the red of `[row][column][colour]`.
pub type Layer = Vec<Subscript>;

pub fn overlap(first: &Layer, second: &Layer) -> bool {
    !first.iter().zip(second).any(|pair| matches!(pair, (Subscript::At(one), Subscript::At(other)) if one != other))
}

#[derive(Clone)]
pub struct Contents {
    /// Copies share it, until one of them is written.
    pub identity: usize,
    pub declared: DataId,
    pub shape: Vec<Value>,
    /// In row-major order.
    pub cells: Option<Vec<Value>>,
    /// What every cell outside `products` holds.
    pub fill: Option<u64>,
    /// The layers that stencils have written, with indices into the machine's products.
    pub products: Vec<(Layer, usize)>,
    /// Code that made it from the result of a stencil, in a way that is not followed.
    pub altered_at: Option<Span>,
}

/// An array or a part of one. It is a value: writing changes no other.
#[derive(Clone)]
pub struct Array {
    pub contents: Rc<Contents>,
    pub subscripts: Vec<Value>,
    /// Which of the targets of the running stencil it is.
    pub target: Option<usize>,
}

fn known(value: &Value) -> Option<usize> {
    if let Value::Known(bits) = value { Some(*bits as usize) } else { None }
}

fn cell_count(shape: &[Value]) -> Option<usize> {
    shape.iter().try_fold(1_usize, |count, extent| count.checked_mul(known(extent)?))
}

impl Array {
    pub fn extents(&self) -> &[Value] {
        &self.contents.shape[self.subscripts.len()..]
    }

    pub fn first_extents(&self, count: usize) -> Option<Vec<Form>> {
        self.extents().get(..count)?.iter().map(|extent| extent.as_form(Element::Long)).collect()
    }

    pub fn is_target(&self) -> bool {
        self.target.is_some()
    }

    pub fn comes_from_stencil(&self) -> bool {
        !self.contents.products.is_empty() || self.contents.altered_at.is_some()
    }

    /// Where its cells are among those that are kept.
    fn range(&self) -> Option<std::ops::Range<usize>> {
        self.contents.cells.as_ref()?;
        let mut first = 0;
        for (subscript, extent) in self.subscripts.iter().zip(&self.contents.shape) {
            first = first * known(extent)? + known(subscript).filter(|&it| Some(it) < known(extent))?;
        }
        cell_count(self.extents()).map(|count| first * count..(first + 1) * count)
    }

    fn cells(&self) -> Option<&[Value]> {
        self.contents.cells.as_ref()?.get(self.range()?)
    }
}

impl Machine<'_> {
    pub(super) fn whole(&mut self, data: DataId) -> &mut Array {
        match self.frame.get_mut(&data) {
            Some(Slot::Array(array)) => array,
            _ => unreachable!("an array is declared before it is used"),
        }
    }

    pub(super) fn array(&mut self, place: &Place) -> Outcome<Array> {
        let mut array = self.whole(place.data).clone();
        for subscript in &place.subscripts {
            match self.expr(subscript)? {
                Value::Pixels(_) => return not_linear("a subscript that depends on a pixel", subscript.span),
                value => array.subscripts.push(value),
            }
        }
        Ok(array)
    }

    /// An array of which only the shape is known, as far as its type tells.
    pub(super) fn unknown_array(&mut self, declared: DataId, span: Span) -> Array {
        let extents = self.program.data[declared].shape.iter();
        let shape =
            extents.map(|extent| extent.map_or_else(|| self.unknown(span), |it| Value::Known(it as u64))).collect();
        self.new_array(declared, shape, None, None)
    }

    pub(super) fn new_array(
        &mut self,
        declared: DataId,
        shape: Vec<Value>,
        cells: Option<Vec<Value>>,
        fill: Option<u64>,
    ) -> Array {
        shape.iter().for_each(|extent| self.sizes.add_extent(extent));
        let identity = self.next_serial();
        let contents = Contents { identity, declared, shape, cells, fill, products: Vec::new(), altered_at: None };
        Array { contents: contents.into(), subscripts: Vec::new(), target: None }
    }

    pub(super) fn initial(&mut self, data: DataId, init: &Init, span: Span) -> Outcome<Slot> {
        let (shape, cells, fill) = match init {
            Init::Scalar(value) => return self.expr(value).map(Slot::Scalar),
            Init::File(_) => return Ok(Slot::Array(self.unknown_array(data, span))),
            Init::Array { extents, fill } => {
                let shape = extents.iter().map(|extent| self.expr(extent)).collect::<Outcome<Vec<_>>>()?;
                let fill = fill.as_ref().map_or(Ok(Value::Known(0)), |fill| self.expr(fill))?;
                let cells =
                    cell_count(&shape).filter(|&count| count <= MOST_CELLS).map(|count| vec![fill.clone(); count]);
                (shape, cells, known(&fill))
            }
            Init::Cells(cells) => {
                let cells = cells.iter().map(|cell| self.expr(cell)).collect::<Outcome<Vec<_>>>()?;
                let fill =
                    cells.first().and_then(known).filter(|&first| cells.iter().all(|it| known(it) == Some(first)));
                (self.unknown_array(data, span).extents().to_vec(), Some(cells), fill)
            }
        };
        self.spend(cells.as_ref().map_or(0, Vec::len), span)?;
        Ok(Slot::Array(self.new_array(data, shape, cells, fill.map(|bits| bits as u64))))
    }

    pub(super) fn load(&mut self, place: &Place, span: Span) -> Outcome<Value> {
        if let Some(Slot::Scalar(value)) = self.frame.get(&place.data) {
            return Ok(value.clone());
        }
        let array = self.array(place)?;
        if self.point.is_some() && (array.is_target() || !array.subscripts.iter().all(|it| known(it).is_some())) {
            return self.read_pixel(&array, span);
        }
        if array.comes_from_stencil() {
            return refuse("reading one fixed pixel of a stencil's result", span);
        }
        if self.point.is_some() {
            self.tables.entry(array.contents.identity).or_insert(span);
        }
        Ok(array.cells().map(|cells| cells[0].clone()).unwrap_or_else(|| self.unknown(span)))
    }

    pub(super) fn store(&mut self, place: &Place, value: Value, span: Span) -> Outcome<()> {
        if let Some(Slot::Scalar(variable)) = self.frame.get_mut(&place.data) {
            *variable = value;
            return Ok(());
        }
        let array = self.array(place)?;
        if array.is_target() {
            self.write_pixel(&array, value, span)
        } else {
            self.set_cells(place.data, array, &[value], span)
        }
    }

    /// `part` is a part of the variable `data`.
    fn set_cells(&mut self, data: DataId, part: Array, values: &[Value], span: Span) -> Outcome<()> {
        let Some(range) = part.range().filter(|range| range.len() == values.len() && !part.is_target()) else {
            return refuse("a store to these cells", span);
        };
        drop(part);
        let copied = if Rc::strong_count(&self.whole(data).contents) > 1 { MOST_CELLS } else { 0 };
        self.spend(values.len() + copied / 16, span)?;
        let identity = self.next_serial();
        let contents = Rc::make_mut(&mut self.whole(data).contents);
        contents.cells.as_mut().expect("the range is among them")[range].clone_from_slice(values);
        (contents.identity, contents.fill) = (identity, None);
        Ok(())
    }

    pub(super) fn copy(&mut self, to: &Place, from: &Place, span: Span) -> Outcome<()> {
        let (target, source) = (self.array(to)?, self.array(from)?);
        let may_agree = |(one, other): (&Value, &Value)| known(one).zip(known(other)).is_none_or(|(a, b)| a == b);
        let is_alike = target.extents().len() == source.extents().len()
            && target.extents().iter().zip(source.extents()).all(may_agree);
        let is_whole = to.subscripts.is_empty() && (target.subscripts.is_empty() || self.point.is_some());
        if is_alike && is_whole && !target.is_target() && !source.is_target() {
            *self.whole(to.data) = source;
            return Ok(());
        }
        match source.cells().filter(|_| !source.is_target()) {
            Some(cells) => self.set_cells(to.data, target, cells, span),
            None => refuse("a copy of these cells", span),
        }
    }

    pub(super) fn observe(&mut self, array: &Array) {
        array.contents.products.iter().for_each(|&(_, product)| self.products[product].is_observed = true);
    }
}
