//! Exact factors of a filter: small ones by trial, and the row and column of a separable one.

use std::sync::LazyLock;

use super::polynomial::{Cell, Polynomial, Term, gcd};

/// Sums and differences of two pixels, and sums of three in a line, each with its [`Polynomial::corners`].
static SMALL: LazyLock<Vec<(Polynomial, [i64; 4])>> = LazyLock::new(|| {
    let term = |x, y, count| Term { at: Cell::new(0, x, y), count };
    let pair = |(x, y), count| Polynomial::from_iter([Term::ONE, term(x, y, count)]);
    let pairs =
        [(1, 0), (0, 1), (1, 1), (-1, 1), (2, 0), (0, 2)].into_iter().flat_map(|at| [pair(at, 1), pair(at, -1)]);
    let triples =
        [(1, 0), (0, 1)].map(|(x, y)| Polynomial::from_iter([Term::ONE, term(x, y, 1), term(2 * x, 2 * y, 1)]));
    pairs.chain(triples).map(|factor| (factor.clone(), factor.corners())).collect()
});

/// The terms as a polynomial of channel 0 that starts at the origin and has no common divisor.
fn primitive<'a>(terms: impl Iterator<Item = &'a Term> + Clone, first: Cell) -> Polynomial {
    let common = terms.clone().fold(0, |common, term| gcd(term.count, common));
    terms.map(|term| Term { at: term.at - first, count: term.count / common }).collect()
}

/// Ways to write `product` as a factor of channel 0 times a quotient, both of several digits.
pub fn divisions(product: &Polynomial) -> impl Iterator<Item = (Polynomial, Polynomial)> {
    let (terms, corners) = (product.terms(), product.corners());
    let first = terms.first().map_or(Cell::HERE, |term| term.at);
    let may_divide = move |of_factor: [i64; 4]| {
        corners.iter().zip(of_factor).all(|(&value, by)| if by == 0 { value == 0 } else { value % by == 0 })
    };
    let small = SMALL.iter().filter(move |(_, corners)| may_divide(*corners)).map(|(factor, _)| factor.clone());
    let line = move |along: fn(Cell) -> i32| {
        let line =
            terms.iter().filter(move |term| term.at.channel() == first.channel() && along(term.at) == along(first));
        let length = line.clone().count();
        (length > 1 && terms.len() >= 2 * length).then(|| primitive(line, first))
    };
    let lines = [Cell::x, Cell::y].into_iter().filter_map(line).filter(move |line| may_divide(line.corners()));
    let common = terms.iter().try_fold(0, |common, term| Some(gcd(term.count, common)).filter(|&common| common != 1));
    let odd =
        common.filter(|&common| common > 0).map(|common| common >> common.trailing_zeros()).filter(|&odd| odd > 1);
    let scalar = odd.map(|count| Polynomial::from_iter([Term { count, ..Term::ONE }]));
    let divide = |factor| product.divide(&factor).map(|quotient| (factor, quotient));
    small.chain(lines).chain(scalar).filter_map(divide).filter(|(_, quotient)| quotient.digit_count() > 1)
}

/// A core and factors whose product is `product`. Only factors that leave a quotient no harder to make are taken.
pub fn factorise(product: &Polynomial) -> (Polynomial, Vec<Polynomial>) {
    let (mut core, mut factors) = (product.clone(), Vec::new());
    loop {
        let digits = core.digit_count();
        let allowed = digits + digits / 4;
        let Some((factor, quotient)) = divisions(&core).find(|(_, quotient)| quotient.digit_count() <= allowed) else {
            return (core, factors);
        };
        let (factor, inner) = if factor.terms().len() > 3 { factorise(&factor) } else { (factor, Vec::new()) };
        factors.push(factor);
        factors.extend(inner);
        core = quotient;
    }
}
