//! The entry of an export for the types and layouts of one kind of call, which a caller such as Python learns only when
//! the call is made.

#![allow(missing_docs, reason = "these are public only for the Python package")]

use serde::{Deserialize, Serialize};

use super::*;
use crate::sema::passing::Layout;

/// More than the memory of any machine holds.
const MOST_CELLS: i64 = 1 << 48;

/// The type of a scalar, or of the cells of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Cell {
    /// For a complex number, that of its parts.
    #[serde(with = "aptc_runtime::abi::library::element_code")]
    pub element: Element,
    pub is_complex: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instance {
    pub export: String,
    /// In the order of the header.
    pub generics: Vec<Cell>,
    /// For each parameter. A scalar and a dense array have `None`.
    pub views: Vec<Option<Strides>>,
}

/// How a view picks its cells from a dense array, its storage.
///
/// The entry takes the storage. Among its last parameters it takes the view's extents, but for those that are the
/// storage's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Strides {
    pub rank: usize,
    /// For each dimension of the storage, the axis that runs along it and its step; the least subscript is 0. Without
    /// one, the subscript is 0. An axis that is in none repeats its cells.
    pub dimensions: Vec<Option<(usize, i64)>>,
    /// The view has every cell of the storage.
    pub is_whole: bool,
}

impl Strides {
    /// The dimension of the storage whose extent is that of `axis`.
    pub fn dimension_like(&self, axis: usize) -> Option<usize> {
        self.dimensions.iter().position(|along| self.is_whole && along.is_some_and(|(own, _)| own == axis))
    }
}

impl<'a> Checker<'a> {
    /// What can be said of it before its types are known.
    pub(super) fn check_generic_export(&mut self, function: &ast::Function) -> Option<()> {
        let is_decided = |name: &ast::Name| function.parameters.iter().any(|(ty, _)| ty.element.text == name.text);
        if let Some(name) = function.generics.iter().find(|name| !is_decided(name)) {
            return self.undecided_generic(name);
        }
        let generics = function.generics.iter().map(|name| (name.text.clone(), Type::scalar(Element::Double)));
        self.exported_signature(function, generics.collect()).map(drop)
    }

    pub(super) fn instance_entry(&mut self, instance: &Instance) -> Option<(FunctionId, Interface)> {
        let function = self.functions[instance.export.as_str()];
        let types = instance.generics.iter().map(|&Cell { element, is_complex }| Type { element, rank: 0, is_complex });
        let generics = function.generics.iter().map(|name| name.text.clone()).zip(types).collect();
        let signature = self.exported_signature(function, generics)?;
        let mut forms = unsized_forms(&signature.parameters);
        for ((form, &ty), strides) in forms.iter_mut().zip(&signature.parameters).zip(&instance.views) {
            if let Some(strides) = strides {
                let storage = Form::whole(ty, &vec![None; strides.dimensions.len()]);
                *form = Form { layout: Layout::Foreign(strides.clone()), ..storage };
            }
        }
        Some((self.entry(function, &signature, forms)?, interface(function, &signature)))
    }

    /// The view of `storage` inside the entry `id`, which gets parameters for the rest of what it needs.
    pub fn foreign_view(
        &mut self,
        id: FunctionId,
        strides: &Strides,
        storage: DataId,
        is_complex: bool,
        span: Span,
    ) -> View {
        let (stored, mut extents) = (self.extents_of(&storage.into(), span), Vec::new());
        for axis in 0..strides.rank {
            let extent = match strides.dimension_like(axis) {
                Some(dimension) => stored[dimension].clone(),
                None => {
                    // The analysis has to see that a subscript cannot wrap. Only an axis that repeats can be longer.
                    let is_stored = strides.dimensions.iter().flatten().any(|&(own, _)| own == axis);
                    let given = self.extra_parameter(id, "extent", Element::Long, span).at_least(0);
                    self.program.data.bind(
                        "extent",
                        if is_stored { given.at_most(MOST_CELLS) } else { given },
                        &mut self.frame.out,
                    )
                }
            };
            extents.push(self.as_extent(extent));
        }
        let (positions, mut place) = (self.positions(strides.rank, span), Place::from(storage));
        for &along in &strides.dimensions {
            place.subscripts.push(match along {
                None => Expr::long(0, span),
                Some((axis, step @ 0..)) => positions[axis].clone() * step,
                Some((axis, step)) => (extents[axis].clone() - 1 - positions[axis].clone()) * -step,
            });
        }
        let cell = self.number_at(place, is_complex, span);
        View::new(extents.into_iter().map(Dimension::from).collect(), Vec::new(), cell, Storage::Strided)
    }
}
