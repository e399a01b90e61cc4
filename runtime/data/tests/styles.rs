//! Complex numbers and formats in files.

mod support;

use std::fs;

use aptc_base::element::Element;
use aptc_base::strings::Strings;
use aptc_base::style::Style;
use aptc_data::{self as data, Array, Selection, Severity, Styled};
use aptc_test_macros::test_with;
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use support::{Read, path, python, read_with, selection, shown, with_file};
use tempfile::tempdir;

fn complex(path: &str, picks: &str) -> Selection {
    Selection { is_complex: true, ..selection(path, picks) }
}

fn read(path: &str, picks: &str, rank: usize) -> Read<f64> {
    read_with(&complex(path, picks), Element::Double, rank + 1, &mut Strings::default())
}

/// The cells are `Float` or `Double`, by their size.
fn write<T: Pod>(path: &str, spec: &str, is_complex: bool, shape: &[usize], cells: &[T]) -> Result<(), String> {
    let element = if size_of::<T>() == 4 { Element::Float } else { Element::Double };
    let array = Array { element, shape, cells: cast_slice(cells), strings: &Strings::default() };
    let style = Style::new(spec, is_complex, element, shape)?;
    data::write_styled(path, &[Styled { array, style }], Severity::Strict).map_err(|error| error.to_string())
}

#[test_with(APTC_PYTHON)]
fn reads_what_numpy_writes() {
    let directory = tempdir().unwrap();
    let script = "import itertools
a = np.arange(6).reshape(2, 3) * (1 - 0.5j)
for t, e, o in itertools.product(['c8', 'c16'], '<>', 'CF'):
    np.save(f'{t}{e}{o}.npy', a.astype(e + t, order=o))
np.savez_compressed('a.npz', a)
np.savetxt('a.txt', a)
np.savetxt('a.csv', a, delimiter=',', header='x,y,z', comments='')
np.save('real.npy', a.real.astype('i2'))
np.savetxt('real.txt', a.real)
Image.fromarray(a.real.astype('u1')).save('real.png')";
    python(&directory, script);
    for entry in fs::read_dir(&directory).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let (file, slope) = (path(&directory, &name), if name.starts_with("real") { 0.0 } else { -0.5 });
        let expected: Vec<_> = (0..6).map(f64::from).flat_map(|real| [real, real * slope]).collect();
        assert_eq!(read(&file, "", 2), Ok((vec![2, 3, 2], expected.clone())), "{name}");
        let (mut cells, strings) = ([9f32; 12], &mut Strings::default());
        let bytes = cast_slice_mut(&mut cells);
        data::read_into(&complex(&file, ""), Element::Float, &[2, 3, 2], bytes, strings, Severity::Tolerant).unwrap();
        assert_eq!(cells.map(f64::from)[..], expected, "{name}");
        if slope != 0.0 {
            assert!(support::read::<f64>(&file, Element::Double, 2).unwrap_err().contains("`Complex`"), "{name}");
        }
    }
}

#[test_with(APTC_PYTHON)]
fn numpy_reads_what_is_written() {
    let directory = tempdir().unwrap();
    let cells = [1.5, 2.0, 0.1, -1e-300, f64::NAN, f64::INFINITY, -3.0, f64::NAN];
    for name in ["a.npy", "a.npz", "a.txt", "a.csv"] {
        write(&path(&directory, name), "", true, &[2, 2, 2], &cells).unwrap();
    }
    write(&path(&directory, "scalar.npy"), "", true, &[2], &[1f32, -2.0]).unwrap();
    let script = "e = np.array([[1.5, 2, 0.1, -1e-300], [np.nan, np.inf, -3, np.nan]])
for a in np.load('a.npy'), np.load('a.npz')['arr_0'], np.loadtxt('a.txt', complex), np.loadtxt('a.csv', complex, delimiter=','):
    assert a.dtype == np.complex128 and np.array_equal(a.view(float), e, equal_nan=True)
z = np.load('scalar.npy')
assert (z.dtype, z.shape, z) == (np.complex64, (), 1 - 2j)";
    python(&directory, script);
}

#[test]
fn every_format_reads_back_exactly() {
    let (directory, mut rng) = (tempdir().unwrap(), fastrand::Rng::with_seed(1));
    for name in ["a.npy", "a.npz", "a.mtx", "a.txt", "a.csv", "a.tsv"] {
        for shape in [&[1, 2][..], &[5, 2], &[1, 4, 2], &[4, 1, 2], &[7, 3, 2]] {
            let reals = std::iter::repeat_with(|| f64::from_bits(rng.u64(..))).filter(|real| !real.is_nan());
            let (file, cells) = (path(&directory, name), Vec::from_iter(reals.take(shape.iter().product())));
            write(&file, "", true, shape, &cells).unwrap();
            assert_eq!(read(&file, "", shape.len() - 1), Ok((shape.to_vec(), cells)), "{name}");
        }
    }
}

#[test]
fn text_has_several_spellings() {
    let cells = with_file("a.txt", "1+2j 1-2i (1e+1+2e-1j)\n-2j 3 1+-2j", |file| read(file, "", 1));
    assert_eq!(cells.unwrap().1, [1.0, 2.0, 1.0, -2.0, 10.0, 0.2, 0.0, -2.0, 3.0, 0.0, 1.0, -2.0]);
    let picked = with_file("a.csv", "name,i,j\nNani,1+2j,3j\n", |file| read(file, "j", 1));
    assert_eq!(picked, Ok((vec![1, 2], vec![0.0, 3.0])));
    for wrong in ["1+2", "1+2jj", "(1+2j", "1++2j", "1+1e999j", "é+j"] {
        let error = with_file("a.csv", format!("1j,2j\n3j,{wrong}\n"), |file| read(file, "", 2)).unwrap_err();
        assert!(error.contains("line 2, column 2"), "{error}");
    }
    assert_eq!(shown("a.txt", "1+0j 2-0j", "", 1), "[2] 1 2");
}

#[test]
fn mirror_images_follow_the_symmetry() {
    for (symmetry, [real, imaginary]) in
        [("symmetric", [3.0, 4.0]), ("hermitian", [3.0, -4.0]), ("skew-symmetric", [-3.0, -4.0])]
    {
        let text = format!("%%MatrixMarket matrix coordinate complex {symmetry}\n2 2 2\n2 1 1 1\n2 1 2 3\n");
        let [dense, entries] = with_file("a.mtx", &text, |file| [read(file, "", 2), read(file, "row,value", 2)]);
        assert_eq!(dense.unwrap().1, [0.0, 0.0, real, imaginary, 3.0, 4.0, 0.0, 0.0]);
        assert_eq!(entries.unwrap().1, [0.0, 0.0, real, imaginary, 1.0, 0.0, 3.0, 4.0]);
        assert!(shown("a.mtx", &text, "", 2).contains("`Complex`"));
    }
}

#[test]
fn messages_leave_out_the_axis_of_the_parts() {
    with_file("a.csv", "1j,2j,3j\n4j,5j,6j\n", |file| {
        let error = read(file, "", 3).unwrap_err();
        assert!(error.contains("shape [2, 3], but the array has rank 3; declare it as `[[Complex]]`"), "{error}");
        let (file, strings) = (complex(file, ""), &mut Strings::default());
        let error = data::read_into(&file, Element::Float, &[1, 1, 2], &mut [0; 8], strings, Severity::Strict);
        assert!(error.unwrap_err().to_string().contains("shape [2, 3], but the array has shape [1, 1];"));
    });
}

#[test]
fn formats_are_for_tables_and_images_are_not_complex() {
    let (directory, cells) = (tempdir().unwrap(), [1.0, 0.25, -3.0, 40.0]);
    let file = path(&directory, "a.csv");
    for (is_complex, expected) in [(false, "  1.00,  0.25\n -3.00, 40.00\n"), (true, "1.00+0.25j\n-3.00+40.00j\n")] {
        write(&file, "6.2f", is_complex, &[2, 2], &cells).unwrap();
        assert_eq!(fs::read_to_string(&file).unwrap(), expected);
    }
    for name in ["a.npy", "a.npz", "a.png", "a.mtx"] {
        assert!(
            write(&path(&directory, name), "g", false, &[2, 2], &cells).unwrap_err().contains("leave out the format")
        );
    }
    assert!(write(&path(&directory, "a.tif"), "", true, &[1, 2, 2], &cells).unwrap_err().contains("complex"));
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
}
