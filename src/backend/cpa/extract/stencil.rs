//! One run of a stencil's body, which stands for all pixels away from the border.

use super::super::filter::{MOST_PICTURES, REACH};
use super::super::graph::Offset;
use super::array::{Subscript, overlap};
use super::edges::edge_width;
use super::nodes::too_far;
use super::pixels::{not_linear, sum_of};
use super::*;

/// An array of the frame that a stencil writes, and what its result is called.
pub struct Target<'a> {
    pub variable: DataId,
    pub name: &'a str,
}

#[derive(Clone)]
pub struct Store {
    pub place: Array,
    target: usize,
    layer: Layer,
    value: Value,
    span: Span,
}

impl Store {
    pub fn has_place_of(&self, other: &Self) -> bool {
        self.target == other.target && self.layer == other.layer
    }
}

#[derive(Default)]
pub struct Point {
    axes: usize,
    /// The start and the end of each index. It is empty if they are sure to span the targets.
    domain: Vec<[Form; 2]>,
    /// Of the target, along each index.
    extents: Vec<Form>,
    /// Of the arguments whose size only the run knows. A pixel away from the border is away from theirs too.
    other_extents: Vec<Vec<Form>>,
    /// Where the body writes each target, relative to the indices.
    own: HashMap<usize, Offset>,
    pub stores: Vec<Store>,
    /// The rows and columns of the array from one index to the next, once a read has shown that.
    stride: Option<[i64; 2]>,
    /// The nodes from this one on were made by this stencil.
    pub first_node: usize,
    /// How far the body reads.
    reach: i64,
    /// How far from the border its tests of the position are settled, and the test that needs most.
    margin: (i64, Span),
}

impl Point {
    pub fn new(axes: usize, other_extents: Vec<Vec<Form>>) -> Self {
        Self { axes, other_extents, ..Self::default() }
    }

    /// With all of its axes.
    pub fn over(self, extents: Vec<Form>, domain: Vec<[Form; 2]>) -> Self {
        Self { extents, domain, ..self }
    }

    /// Gives the new index.
    pub fn add_axis(&mut self, bounds: [Form; 2]) -> Form {
        self.extents.push(bounds[1].clone());
        self.domain.push(bounds);
        Form::index(self.domain.len() - 1)
    }

    /// Whether `form` is negative at every pixel away from the border.
    pub fn is_negative(&mut self, form: &Form, span: Span) -> Option<bool> {
        let pictures = || std::iter::once(&self.extents).chain(&self.other_extents);
        let settled = |margin| Some((margin, pictures().find_map(|extents| form.is_negative(extents, margin))?));
        let (margin, answer) = (0..=REACH + 1).find_map(settled)?;
        self.margin = self.margin.max((margin, span));
        Some(answer)
    }

    /// The indices are those of the column, of row and column, or of row, column and colour. Also gives the steps of
    /// the row and the column.
    fn locate(&mut self, array: &Array, span: Span) -> Outcome<(Layer, Offset, [i64; 2])> {
        let (mut layer, mut offsets, mut steps) = (Layer::new(), Vec::new(), Vec::new());
        for subscript in &array.subscripts {
            match (subscript, subscript.as_form(Element::Long).and_then(|form| form.as_stepped())) {
                (Value::Known(bits), _) => layer.push(Subscript::At(*bits as i64)),
                (_, Some((axis, step, offset)))
                    if axis == offsets.len() && (step == 1 || axis < 2 && !array.is_target()) =>
                {
                    steps.push(step);
                    layer.push(Subscript::Along);
                    offsets.push(offset);
                }
                _ => return refuse("subscripts other than the indices in their order, each plus a constant", span),
            }
        }
        let (x, y) = match offsets[..] {
            _ if offsets.len() != self.axes => return refuse("subscripts that leave out an index", span),
            [across] => (across, 0),
            [down, across] | [down, across, 0] => (across, -down),
            _ => return refuse("a stencil over more than two dimensions", span),
        };
        self.reach = self.reach.max(x.abs()).max(y.abs());
        if array.target.is_some_and(|target| *self.own.entry(target).or_insert((x, y)) != (x, y)) {
            return refuse("a stencil that uses its result at more than one pixel", span);
        }
        Ok((layer, (x, y), if let [across] = steps[..] { [1, across] } else { [steps[0], steps[1]] }))
    }

    /// The pixel at `(x, y)` of a picture whose pixels lie `stride` apart, and which is read in `steps`.
    fn read(
        &mut self,
        picture: &Sum,
        stride: [i64; 2],
        ((x, y), steps): (Offset, [i64; 2]),
        span: Span,
    ) -> Outcome<Value> {
        let own = [0, 1].map(|axis| stride[axis] * steps[axis]);
        if own.iter().any(|&apart| apart > REACH) {
            return too_far(span);
        }
        if !picture.is_constant() && *self.stride.get_or_insert(own) != own {
            return refuse("a stencil on pictures that are pooled differently", span);
        }
        Ok(Value::Pixels(picture.shifted((x * stride[1], y * stride[0])).into()))
    }
}

/// `picture`, or `picture[][][2]` for a part of it.
fn layer_name(array: &str, layer: &Layer) -> String {
    let fixed = layer.iter().rposition(|subscript| *subscript != Subscript::Along).map_or(0, |last| last + 1);
    let show = |subscript: &Subscript| if let Subscript::At(at) = subscript { format!("[{at}]") } else { "[]".into() };
    array.to_owned() + &layer[..fixed].iter().map(show).collect::<String>()
}

impl Machine<'_> {
    pub(super) fn point(&mut self) -> &mut Point {
        self.point.as_mut().expect("a stencil is running")
    }

    /// Whether the contents are an input, rather than only what a target starts with.
    fn is_input(&self, identity: usize) -> bool {
        let is_argument =
            |slot: &Slot| matches!(slot, Slot::Array(it) if !it.is_target() && it.contents.identity == identity);
        self.channels.iter().any(|channel| channel.identity == identity) || self.frame.values().any(is_argument)
    }

    pub(super) fn read_pixel(&mut self, array: &Array, span: Span) -> Outcome<Value> {
        let ((layer, offset, steps), contents) = (self.point().locate(array, span)?, &array.contents);
        let stored =
            self.point().stores.iter().find(|it| array.target == Some(it.target) && overlap(&it.layer, &layer));
        if let Some(Store { value, .. }) = stored {
            return Ok(value.clone());
        }
        if let Some((other, product)) = contents.products.iter().find(|(other, _)| overlap(other, &layer)) {
            if *other != layer {
                return refuse("reading a stencil's result along other dimensions than it was written", span);
            }
            self.products[*product].is_consumed = true;
            let (value, stride) = (self.products[*product].value.clone(), self.products[*product].stride);
            self.spend(value.weights.len(), span)?;
            return self.point().read(&value, stride, (offset, steps), span);
        }
        if let Some(altered_at) = contents.altered_at {
            let error = cannot_express("cpa", "other work on a picture between two stencils", altered_at);
            return Err(error.related(span, "a stencil reads the outcome here").into());
        }
        if let Some(bits) = contents.fill.filter(|_| array.is_target() && !self.is_input(contents.identity)) {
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
        self.point().read(&Sum::pixel(channel), [1, 1], (offset, steps), span)
    }

    pub(super) fn write_pixel(&mut self, array: &Array, value: Value, span: Span) -> Outcome<()> {
        let point = self.point();
        let (layer, ..) = point.locate(array, span)?;
        let target = array.target.expect("only a target has pixels written");
        point.stores.retain(|it| it.target != target || it.layer != layer);
        if point.stores.len() == MOST_PICTURES
            || point.stores.iter().any(|it| it.target == target && overlap(&it.layer, &layer))
        {
            return refuse(&format!("results that overlap, or more than {MOST_PICTURES}"), span);
        }
        point.stores.push(Store { place: array.clone(), target, layer, value, span });
        Ok(())
    }

    /// Whether the domain spans a layer but for a border, if it is written at this offset by a filter of this `reach`.
    fn spans(&self, domain: &[[Form; 2]], array: &Array, layer: &Layer, (x, y): Offset, reach: i64) -> bool {
        let extents = array.contents.shape.iter().zip(layer).filter(|(_, own)| **own == Subscript::Along);
        let offsets = if domain.len() == 1 { [x, 0, 0] } else { [-y, x, 0] };
        domain.iter().zip(extents).zip(offsets).enumerate().all(|(axis, (([start, end], (extent, _)), offset))| {
            let Some(extent) = extent.as_form(Element::Long) else { return false };
            // Colours have no border.
            let widest = if axis == 2 { 0 } else { edge_width(&extent).max(2 * reach) };
            let border = 0..=extent.as_constant().map_or(widest, |known| widest.min((known - 1) / 2));
            let gaps = [start.offset(offset).as_constant(), self.sizes.difference(&extent, &end.offset(offset))];
            gaps.iter().all(|gap| gap.is_some_and(|gap| border.contains(&gap)))
        })
    }

    /// Runs `body` once, and leaves the targets as the whole stencil would.
    pub(super) fn run_point(
        &mut self,
        point: Point,
        targets: &[Target],
        span: Span,
        body: impl FnOnce(&mut Self) -> Outcome<()>,
    ) -> Outcome<()> {
        targets.iter().enumerate().for_each(|(number, it)| self.whole(it.variable).target = Some(number));
        self.point = Some(Point { first_node: self.nodes.len(), ..point });
        let outcome = body(self);
        let Point { domain, own, stores, stride, reach, margin, .. } = self.point.take().expect("it was set");
        targets.iter().for_each(|it| self.whole(it.variable).target = None);
        outcome?;
        // A test such as `INDEX0 == 0` is settled one pixel further in than the subscripts need.
        if margin.0 > reach + 1 {
            return refuse("a test of the position that is about more than the border", margin.1);
        }
        if stores.is_empty() {
            return refuse("a stencil that stores nothing away from the border", span);
        }
        let stride = stride.unwrap_or([1, 1]);
        for Store { target, layer, value, span: stored_at, .. } in stores {
            let (Target { variable, name }, (x, y)) = (&targets[target], own[&target]);
            let sum = sum_of(&value, self.program.data[*variable].element, stored_at)?;
            if sum.constant != 0.0 && self.options.is_only_linear {
                return not_linear("a constant term", stored_at);
            }
            let (sum, array) = (sum.shifted((-x * stride[1], -y * stride[0])), self.whole(*variable).clone());
            if !self.spans(&domain, &array, &layer, (x, y), self.reach_of(&self.expanded(&sum))) {
                return refuse("a filter on a part of a picture", span);
            }
            self.checked_expansion(&sum, span)?;
            let (product, name, value) = (self.products.len(), layer_name(name, &layer), self.stage(sum, span)?);
            let [is_observed, is_consumed, is_from_nest] = [false; 3];
            self.products.push(Product { name, value, stride, is_observed, is_consumed, is_from_nest });
            let contents = Rc::make_mut(&mut self.whole(*variable).contents);
            contents.cells = None;
            contents.products.retain(|(other, _)| *other != layer);
            contents.products.insert(0, (layer, product));
        }
        Ok(())
    }
}
