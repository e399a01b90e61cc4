//! Polynomials with integer coefficients over numbered atoms.

use std::collections::BTreeMap;
use std::ops::{Add, Neg, Sub};

const MOST_TERMS: usize = 16;
const HIGHEST_DEGREE: usize = 3;
const LARGEST_COEFFICIENT: i128 = 1 << 32;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Polynomial {
    /// Each product has its atoms in order. No coefficient is zero.
    pub terms: BTreeMap<Vec<usize>, i128>,
    pub constant: i128,
}

impl Polynomial {
    pub fn atom(atom: usize) -> Self {
        Self { terms: BTreeMap::from([(vec![atom], 1)]), constant: 0 }
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn atoms(&self) -> impl Iterator<Item = usize> {
        self.terms.keys().flatten().copied()
    }

    pub fn has(&self, atom: usize) -> bool {
        self.atoms().any(|own| own == atom)
    }

    /// Whether it is small enough to be evaluated as a `Long` for atoms of a useful size.
    pub fn is_modest(&self) -> bool {
        self.terms.len() <= MOST_TERMS
            && self.constant.abs() <= 1 << 62
            && self.terms.iter().all(|(product, by)| product.len() <= HIGHEST_DEGREE && by.abs() <= LARGEST_COEFFICIENT)
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        let monomials = |own: &Self| own.terms.clone().into_iter().chain([(Vec::new(), own.constant)]);
        let mut product = Self::default();
        for (left, left_by) in monomials(self) {
            for (right, right_by) in monomials(other) {
                product.add_term([&left[..], &right].concat(), left_by.checked_mul(right_by)?);
            }
        }
        product.is_modest().then_some(product)
    }

    /// `[c, rest]` such that it is `c * atom + rest`, where `rest` does not have the atom.
    pub fn divided_by(&self, atom: usize) -> [Self; 2] {
        let (mut coefficient, mut rest) = (Self::default(), Self::from(self.constant));
        for (mut product, by) in self.terms.clone() {
            match product.iter().position(|&own| own == atom) {
                Some(position) => {
                    product.remove(position);
                    coefficient.add_term(product, by);
                }
                None => rest.add_term(product, by),
            }
        }
        [coefficient, rest]
    }

    fn add_term(&mut self, mut product: Vec<usize>, by: i128) {
        product.sort_unstable();
        if product.is_empty() {
            self.constant += by;
        } else {
            *self.terms.entry(product).or_default() += by;
            self.terms.retain(|_, by| *by != 0);
        }
    }
}

impl From<i128> for Polynomial {
    fn from(constant: i128) -> Self {
        Self { terms: BTreeMap::new(), constant }
    }
}

impl<T: Into<Polynomial>> Add<T> for Polynomial {
    type Output = Self;

    fn add(mut self, other: T) -> Self {
        let other = other.into();
        self.constant += other.constant;
        other.terms.into_iter().for_each(|(product, by)| self.add_term(product, by));
        self
    }
}

impl<T: Into<Polynomial>> Sub<T> for Polynomial {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self.add(-other.into())
    }
}

impl Neg for Polynomial {
    type Output = Self;

    fn neg(mut self) -> Self {
        self.terms.values_mut().chain([&mut self.constant]).for_each(|by| *by = -*by);
        self
    }
}
