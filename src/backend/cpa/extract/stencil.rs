//! One run of a stencil's body, which stands for all pixels away from the border.

use super::super::filter::{MOST_PICTURES, REACH, Tap};
use super::array::{Subscript, overlap};
use super::pixels::{shifted, sum_of};
use super::*;

/// East and north.
type Offset = (i64, i64);

#[derive(Default)]
pub struct Point {
    /// Of the target, along each index.
    extents: Vec<Form>,
    /// Of the arguments whose size only the run knows. A pixel away from the border is away from theirs too.
    other_extents: Vec<Vec<Form>>,
    /// Where the body writes its target, relative to the indices.
    own: Option<Offset>,
    stores: Vec<(Layer, Value, Span)>,
    /// How far the body reads.
    reach: i64,
    /// How far from the border its tests of the position are settled, and the test that needs most.
    margin: (i64, Span),
}

impl Point {
    /// Whether `form` is negative at every pixel away from the border.
    pub fn is_negative(&mut self, form: &Form, span: Span) -> Option<bool> {
        let pictures = || std::iter::once(&self.extents).chain(&self.other_extents);
        let settled = |margin| Some((margin, pictures().find_map(|extents| form.is_negative(extents, margin))?));
        let (margin, answer) = (0..=REACH + 1).find_map(settled)?;
        self.margin = self.margin.max((margin, span));
        Some(answer)
    }

    /// The indices are those of the column, of row and column, or of row, column and colour.
    fn locate(&mut self, array: &Array, span: Span) -> Outcome<(Layer, Offset)> {
        let (mut layer, mut offsets) = (Layer::new(), Vec::new());
        for subscript in &array.subscripts {
            match (subscript, subscript.as_form(Element::Long).and_then(|form| form.as_offset())) {
                (Value::Known(bits), _) => layer.push(Subscript::At(*bits as i64)),
                (_, Some((axis, offset))) if axis == offsets.len() => {
                    layer.push(Subscript::Along);
                    offsets.push(offset);
                }
                _ => return refuse("subscripts other than the indices in their order, each plus a constant", span),
            }
        }
        let (x, y) = match offsets[..] {
            _ if offsets.len() != self.extents.len() => return refuse("subscripts that leave out an index", span),
            [across] => (across, 0),
            [down, across] | [down, across, 0] => (across, -down),
            _ => return refuse("a stencil over more than two dimensions", span),
        };
        self.reach = self.reach.max(x.abs()).max(y.abs());
        if array.is_target && *self.own.get_or_insert((x, y)) != (x, y) {
            return refuse("a stencil that uses its result at more than one pixel", span);
        }
        Ok((layer, (x, y)))
    }
}

/// `picture`, or `picture[][][2]` for a part of it.
fn layer_name(array: &str, layer: &Layer) -> String {
    let fixed = layer.iter().rposition(|subscript| *subscript != Subscript::Along).map_or(0, |last| last + 1);
    let show = |subscript: &Subscript| if let Subscript::At(at) = subscript { format!("[{at}]") } else { "[]".into() };
    array.to_owned() + &layer[..fixed].iter().map(show).collect::<String>()
}

impl Machine<'_> {
    fn point(&mut self) -> &mut Point {
        self.point.as_mut().expect("a stencil is running")
    }

    /// Whether the contents are an input, rather than only what a target starts with.
    fn is_input(&self, identity: usize) -> bool {
        let is_argument =
            |slot: &Slot| matches!(slot, Slot::Array(it) if !it.is_target && it.contents.identity == identity);
        self.channels.iter().any(|channel| channel.identity == identity) || self.frame.values().any(is_argument)
    }

    pub(super) fn read_pixel(&mut self, array: &Array, span: Span) -> Outcome<Value> {
        let ((layer, (x, y)), contents) = (self.point().locate(array, span)?, &array.contents);
        let pixels = |weights| Value::Pixels(Rc::new(Sum { weights, ..Sum::default() }));
        let stored = self.point().stores.iter().find(|(other, ..)| array.is_target && overlap(other, &layer));
        if let Some((_, value, _)) = stored {
            return Ok(value.clone());
        }
        if let Some((other, product)) = contents.products.iter().find(|(other, _)| overlap(other, &layer)) {
            if *other != layer {
                return refuse("reading a stencil's result along other dimensions than it was written", span);
            }
            self.products[*product].is_consumed = true;
            self.spend(self.products[*product].weights.len(), span)?;
            return Ok(pixels(shifted(&self.products[*product].weights, x, y)));
        }
        if let Some(altered_at) = contents.altered_at {
            let error = cannot_express("cpa", "other work on a picture between two stencils", altered_at);
            return Err(error.related(span, "a stencil reads the outcome here").into());
        }
        if let Some(bits) = contents.fill.filter(|_| array.is_target && !self.is_input(contents.identity)) {
            return Ok(Value::Known(bits));
        }
        let found = self.channels.iter().position(|it| it.identity == contents.identity && it.layer == layer);
        let channel = found.unwrap_or(self.channels.len());
        if channel == MOST_PICTURES {
            return refuse(&format!("more than {MOST_PICTURES} input pictures"), span);
        }
        let Data { name, element, .. } = &self.program.data[contents.declared];
        let new = Channel { identity: contents.identity, name: layer_name(name, &layer), layer, element: *element };
        self.channels.extend(found.is_none().then_some(new));
        Ok(pixels([(Tap { channel, x, y }, 1.0)].into()))
    }

    pub(super) fn write_pixel(&mut self, array: &Array, value: Value, span: Span) -> Outcome<()> {
        let point = self.point();
        let (layer, _) = point.locate(array, span)?;
        point.stores.retain(|(other, ..)| *other != layer);
        if point.stores.len() == MOST_PICTURES || point.stores.iter().any(|(other, ..)| overlap(other, &layer)) {
            return refuse(&format!("results that overlap, or more than {MOST_PICTURES}"), span);
        }
        point.stores.push((layer, value, span));
        Ok(())
    }

    /// Gives the target as the stencil leaves it. The frame holds the arguments.
    pub(super) fn run_stencil(
        &mut self,
        function: &Function,
        indices: &[DataId],
        mut target: Array,
        name: &str,
        span: Span,
    ) -> Outcome<Array> {
        let extents_of = |array: &Array| -> Option<Vec<_>> {
            array.extents().get(..indices.len())?.iter().map(|extent| extent.as_form(Element::Long)).collect()
        };
        let Some(extents) = extents_of(&target) else {
            return refuse("a stencil with more indices than its result has dimensions", span);
        };
        let arguments = function.parameters.iter().filter_map(|parameter| match self.frame.get(parameter)? {
            Slot::Array(array) => extents_of(array),
            _ => None,
        });
        let other_extents = arguments.filter(|extents| extents.iter().all(|it| it.as_constant().is_none())).collect();
        let result = function.result.expect("a pattern has a result");
        self.frame.insert(result, Slot::Array(Array { is_target: true, ..target.clone() }));
        let index = |(axis, &index)| (index, Slot::Scalar(Value::Varying(Form::index(axis))));
        self.frame.extend(indices.iter().enumerate().map(index));
        self.point = Some(Point { extents, other_extents, ..Point::default() });
        let outcome = self.block(&function.body);
        let Point { own, stores, reach, margin, .. } = self.point.take().expect("it was set");
        outcome?;
        // A test such as `INDEX0 == 0` is settled one pixel further in than the subscripts need.
        if margin.0 > reach + 1 {
            return refuse("a test of the position that is about more than the border", margin.1);
        }
        let Some((x, y)) = own.filter(|_| !stores.is_empty()) else {
            return refuse("a stencil that stores nothing away from the border", span);
        };
        let contents = Rc::make_mut(&mut target.contents);
        contents.cells = None;
        for (layer, value, stored_at) in stores {
            let sum = sum_of(&value, self.program.data[result].element, stored_at)?;
            if sum.constant != 0.0 {
                return refuse("a constant term, as the array only adds up pixels", sum.constant_at);
            }
            let weights = shifted(&sum.weights, -x, -y);
            if weights.keys().any(|tap| tap.x.abs().max(tap.y.abs()) > REACH) {
                let message = format!("a filter may reach only {REACH} pixels");
                return Err(Diagnostic::error(Code::Limit, span, message).into());
            }
            self.spend(64 + weights.len(), span)?;
            contents.products.retain(|(other, _)| *other != layer);
            contents.products.insert(0, (layer.clone(), self.products.len()));
            let (name, weights) = (layer_name(name, &layer), weights.into());
            self.products.push(Product { name, weights, is_observed: false, is_consumed: false });
        }
        Ok(target)
    }
}
