//! What `write` gives reads back exactly.

mod support;

use aptc_base::element::Element;
use aptc_base::strings::Strings;
use aptc_data::{self as data, Array, Severity};
use bytemuck::cast_slice;
use fastrand::Rng;
use support::{read, with_file, write};

/// Reads both into a new array and into one of the same shape.
fn assert_round_trip(name: &str, element: Element, shape: &[usize], cells: &[u8], strings: &mut Strings) {
    with_file(name, "", |path| {
        data::write(path, &[Array { element, shape, cells, strings }], Severity::Strict).unwrap();
        let case = format!("{name} {element} {shape:?} {:?}", String::from_utf8_lossy(&std::fs::read(path).unwrap()));
        let source = data::open(&path.into(), element, shape.len()).expect(&case);
        assert_eq!(source.shape(), shape, "{case}");
        let (mut new, mut old) = (vec![7; cells.len()], vec![7; cells.len()]);
        source.fill(&mut new, strings).unwrap();
        data::read_into(&path.into(), element, shape, &mut old, strings, Severity::Strict).expect(&case);
        assert_eq!((&new[..], &old[..]), (cells, cells), "{case}");
    })
}

fn shape(random: &mut Rng) -> Vec<usize> {
    (0..random.usize(1..=2)).map(|_| random.usize(1..=3)).collect()
}

#[test]
fn numbers_of_every_type() {
    let mut random = Rng::with_seed(1);
    for name in ["a.csv", "a.tsv", "a.txt", "a.npy", "a.npz", "a.mtx", "a.tif"] {
        for element in Element::ALL[..12].repeat(2) {
            let shape = if name == "a.tif" { vec![2, 3] } else { shape(&mut random) };
            // The mask rules out NaN, whose bits text does not keep.
            let mask = if element == Element::Bool {
                1
            } else if element.is_real() {
                0xfe
            } else {
                0xff
            };
            let cells: Vec<_> =
                (0..shape.iter().product::<usize>() * element.size()).map(|_| random.u8(..) & mask).collect();
            assert_round_trip(name, element, &shape, &cells, &mut Strings::default());
        }
    }
}

#[test]
fn rows_that_look_like_a_header_or_like_decimal_commas() {
    let mut random = Rng::with_seed(2);
    let values = [0.0, 0.0, 1.0, 1.0, -0.0, 0.5, 1e-7, -3.0, 234.0, 2001.0, 2002.0, f64::NAN, f64::INFINITY];
    for name in ["a.csv", "a.tsv", "a.txt"].repeat(100) {
        let shape = shape(&mut random);
        let mut cells: Vec<_> = (0..shape.iter().product()).map(|_| random.choice(values).unwrap()).collect();
        let first = random.choice([0.0, 2001.0]).unwrap();
        let counted = if random.bool() { shape.get(1).copied().unwrap_or(1) } else { 0 };
        cells.iter_mut().zip(0..counted).for_each(|(cell, column)| *cell = first + column as f64);
        assert_round_trip(name, Element::Double, &shape, cast_slice(&cells), &mut Strings::default());
    }
}

#[test]
fn strings_with_separators_quotes_and_line_ends() {
    let (mut random, mut strings) = (Rng::with_seed(3), Strings::default());
    let pieces = ["a", "1", "2", "é", " ", "\t", ",", ";", "|", "\"", "\n", "\r", "#", "NA", "sep=", "\u{feff}"];
    for name in ["a.csv", "a.tsv", "a.txt"].repeat(100) {
        let shape = shape(&mut random);
        let mut text = || (0..random.usize(..5)).map(|_| random.choice(pieces).unwrap()).collect::<String>();
        let cells: Vec<_> = (0..shape.iter().product()).map(|_| strings.intern(&text())).collect();
        assert_round_trip(name, Element::String, &shape, cast_slice(&cells), &mut strings);
    }
    assert_round_trip("a.txt", Element::Char, &[16, 16], &Vec::from_iter(0..=u8::MAX), &mut strings);
}

#[test]
fn a_scalar_is_an_array_of_one_element() {
    for name in ["a.csv", "a.txt", "a.npy", "a.npz", "a.mtx"] {
        let back = with_file(name, "", |path| {
            write(path, Element::Double, &[], &[1234567890.0625]);
            read(path, Element::Double, 1)
        });
        assert_eq!(back, Ok((vec![1], vec![1234567890.0625])));
    }
}
