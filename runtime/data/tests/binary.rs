//! NumPy files and images, against NumPy and Pillow where `APTC_PYTHON` names an interpreter that has them.

mod support;

use aptc_base::element::Element;
use aptc_base::strings::Strings;
use aptc_data::{self as data, Severity};
use aptc_test_macros::test_with;
use support::{path, python, read, read_picked, shown, write};
use tempfile::tempdir;

#[test_with(APTC_PYTHON)]
fn reads_every_layout_that_numpy_writes() {
    let directory = tempdir().unwrap();
    let script = "import itertools
for t, e, o, v in itertools.product('b1 i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16'.split(), '<>', 'CF', (1, 2, 3)):
    a = np.arange(24).reshape(2, 3, 4) - (5 if t[0] in 'ifc' else 0)
    np.lib.format.write_array(open(f'{t}{e}{o}{v}.npy', 'wb'), a.astype(e + t, order=o), (v, 0))";
    python(&directory, script);
    for entry in std::fs::read_dir(&directory).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let expected = (0..24).map(|value| match &name[..1] {
            "b" => value.min(1),
            "u" => value,
            _ => value - 5,
        });
        let (file, shape) = (path(&directory, &name), vec![2, 3, 4]);
        assert_eq!(read(&file, Element::Int, 3), Ok((shape.clone(), expected.clone().collect())), "{name}");
        assert_eq!(read(&file, Element::Double, 3), Ok((shape, expected.map(f64::from).collect())), "{name}");
    }
}

#[test_with(APTC_PYTHON)]
fn numpy_reads_every_element_type() {
    let directory = tempdir().unwrap();
    let bytes = [0u8, 1, 1, 0, 1].repeat(10);
    for (index, element) in Element::ALL[..12].iter().enumerate() {
        write(&path(&directory, &format!("{index}.npy")), *element, &[2, 3], &bytes[..6 * element.size()]);
    }
    write(&path(&directory, "row.npy"), Element::Float, &[2], &[0.5f32, -2.0]);
    let script = "for i, t in enumerate('b1 i1 i1 i2 i4 i8 u1 u2 u4 u8 f4 f8'.split()):
    a = np.load(f'{i}.npy')
    assert (a.dtype, a.shape, a.tobytes()) == (np.dtype(t), (2, 3), bytes([0, 1, 1, 0, 1] * 10)[:a.nbytes])
assert np.load('row.npy').tolist() == [0.5, -2]";
    python(&directory, script);
}

fn npy(dtype: &str, shape: &str, values: &[f64]) -> Vec<u8> {
    let header = format!("{{'descr': {dtype}, 'fortran_order': False, 'shape': {shape}}}\n");
    let values: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), &values].concat()
}

#[test]
fn damaged_and_unfit_files_are_refused() {
    let directory = tempdir().unwrap();
    for (name, content, expected) in [
        ("a.npy", npy("'<f8'", "(1, 2)", &[1.0, 2.5]), "element [0][1]: `2.5` is not a whole number"),
        ("a.npy", npy("'<f8'", "(1, 1)", &[256.0]), "does not fit in UInt8"),
        ("a.npy", npy("'<c16'", "(1, 1)", &[1.0, 1.0]), "imaginary part"),
        ("a.npy", npy("'<f8'", "(1000000, 1000000)", &[1.0]), "holds only 1 value"),
        ("a.npy", npy("'<f8'", "(4294967296, 4294967296)", &[]), "header is damaged"),
        ("a.npy", npy("'<f8'", &"(".repeat(5000), &[]), "header is damaged"),
        ("a.npy", npy("'|O'", "(1, 1)", &[]), "dtype `|O`"),
        ("a.npy", npy("'<M8[ns]'", "(1, 1)", &[]), "dates"),
        ("a.npy", npy("[('x', '<f8')]", "(1, 1)", &[]), "structured"),
        ("a.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff".into(), "header is damaged"),
        ("a.pgm", b"P5 40000 40000 255\n".into(), "more pixels than the file holds"),
        ("a.npz", b"PK\x03\x04".into(), "archive is damaged"),
        ("a.tif", b"II*\0\x08\0\0\0".into(), "damaged"),
        ("a.png", b"\x89PNG\r\n\x1a\n".into(), "damaged"),
    ] {
        std::fs::write(path(&directory, name), content).unwrap();
        let message = read::<u8>(&path(&directory, name), Element::UInt8, 2).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_tolerant_read_converts_what_a_short_file_holds() {
    let directory = tempdir().unwrap();
    let file = path(&directory, "a.npy");
    std::fs::write(&file, npy("'<f8'", "(3,)", &[2.5, 300.0])).unwrap();
    let mut cells = [9; 3];
    let notice = data::read_into(
        &file[..].into(),
        Element::UInt8,
        &[3],
        &mut cells,
        &mut Strings::default(),
        Severity::Tolerant,
    );
    assert_eq!((cells, notice.unwrap().as_str()), ([2, 255, 0], "Array size mismatch\nExpected:3\nProvided:2\n"));
}

#[test_with(APTC_PYTHON)]
fn reads_the_images_of_pillow() {
    let directory = tempdir().unwrap();
    let script = "colour = Image.fromarray(np.uint8([[[255, 0, 0], [10, 200, 30]]]))
deep = Image.fromarray(np.uint16([[1, 60000]]))
colour.save('c.png'); colour.save('c.ppm'); colour.convert('L').save('g.png'); deep.save('d.png'); deep.save('d.pgm')";
    python(&directory, script);
    let read = |name, rank| read::<i32>(&path(&directory, name), Element::Int, rank).unwrap();
    for name in ["c.png", "c.ppm"] {
        assert_eq!(read(name, 3), (vec![1, 2, 3], vec![255, 0, 0, 10, 200, 30]));
        assert_eq!(read(name, 2), read("g.png", 2));
    }
    for name in ["d.png", "d.pgm"] {
        assert_eq!(read(name, 3), (vec![1, 2, 1], vec![1, 60000]));
    }
}

#[test_with(APTC_PYTHON)]
fn pillow_reads_rounded_and_clamped_images() {
    let directory = tempdir().unwrap();
    for name in ["c.png", "c.ppm"] {
        write(&path(&directory, name), Element::Float, &[2, 1, 3], &[-4.0, 1.6, 300.0, f32::NAN, 7.4, 255.0]);
    }
    for name in ["d.png", "d.pgm"] {
        write(&path(&directory, name), Element::UInt16, &[1, 2], &[1u16, 60000]);
    }
    let script = "load = lambda name: np.array(Image.open(name)).tolist()
assert load('c.png') == load('c.ppm') == [[[0, 2, 255]], [[0, 7, 255]]]
assert load('d.png') == load('d.pgm') == [[1, 60000]]";
    python(&directory, script);
}

#[test]
fn python_2_wrote_long_extents() {
    assert_eq!(shown("a.npy", npy("'<f8'", "(2L, 1L)", &[3.0, 4.5]), "", 2), "[2, 1] 3 4.5");
}

#[test_with(APTC_PYTHON)]
fn an_archive_of_numpy_gives_a_member_by_name() {
    let directory = tempdir().unwrap();
    let script = "np.savez('one.npz', np.float64([4, 5]))
np.savez_compressed('two.npz', x=np.asfortranarray([[1, 2], [3, 4]]), n=7)
open('flipped.npz', 'wb').write(open('one.npz', 'rb').read().replace(np.float64(5).tobytes(), np.float64(6).tobytes()))";
    python(&directory, script);
    let read = |name, picks, rank| read_picked::<i32>(&path(&directory, name), picks, Element::Int, rank);
    assert_eq!(read("one.npz", "", 1), Ok((vec![2], vec![4, 5])));
    assert_eq!(read("two.npz", "x", 2), Ok((vec![2, 2], vec![1, 2, 3, 4])));
    assert_eq!(read("two.npz", "n", 1), Ok((vec![1], vec![7])));
    assert!(read("two.npz", "", 2).unwrap_err().contains(r#"as in `read(file, "x")`"#));
    assert!(read("two.npz", "y", 2).unwrap_err().contains("the names are `x`, `n`"));
    assert!(read("flipped.npz", "", 1).unwrap_err().contains("damaged"));
}

#[test_with(APTC_PYTHON)]
fn numpy_reads_scalars_and_named_members() {
    let (directory, mut strings) = (tempdir().unwrap(), Strings::default());
    let name = strings.intern("grid").to_ne_bytes();
    let item = |element, shape, cells| data::Array { element, shape, cells, strings: &strings };
    let items =
        [item(Element::String, &[], &name), item(Element::UInt8, &[1, 2], &[3, 4]), item(Element::Bool, &[], &[1])];
    data::write(&path(&directory, "a.npz"), &items, Severity::Strict).unwrap();
    let twice = data::write(&path(&directory, "b.npz"), &items[..2].repeat(2), Severity::Strict);
    assert!(twice.unwrap_err().to_string().contains("two arrays are named `grid`"));
    write(&path(&directory, "x.npy"), Element::Double, &[], &[1234567890.25]);
    let script = "assert {k: v.tolist() for k, v in np.load('a.npz').items()} == {'grid': [[3, 4]], 'arr_0': True}
assert np.load('x.npy').tolist() == 1234567890.25";
    python(&directory, script);
}

#[test_with(APTC_PYTHON)]
fn reads_the_jpeg_bmp_and_tiff_of_pillow() {
    let directory = tempdir().unwrap();
    let script = "y, x = np.mgrid[:19, :27]
colour = Image.fromarray(np.uint8(np.dstack([9 * x, 13 * y, 4 * (x + y)])))
grey, real = colour.convert('L'), Image.fromarray(np.float32(x / 8 - y))
def save(name, image, mode=None, **options):
    image.save(name, **options)
    np.save(name + '.npy', np.atleast_3d(Image.open(name).convert(mode or image.mode)))
save('c.jpg', colour); save('p.JPEG', colour, progressive=True); save('g.jpg', grey)
save('c.bmp', colour); save('p.bmp', colour.quantize(9), 'RGB'); save('g.bmp', grey, 'RGB')
for kind in 'raw', 'tiff_lzw', 'tiff_adobe_deflate', 'packbits':
    save(f'{kind}.tif', colour, compression=kind)
save('a.tif', colour.convert('RGBA')); save('la.tif', grey.convert('LA')); save('f.tiff', real)
save('d.tif', Image.fromarray(np.uint16(999 * x + y))); save('i.tif', Image.fromarray(np.int32(y - 99999 * x)))
save('b.tif', grey.convert('1'), 'L'); save('fax.tif', grey.convert('1'), 'L', compression='group4')
grey.save('stack.tif', save_all=True, append_images=[grey.rotate(180)])
np.save('stack.tif.npy', [grey, grey.rotate(180)])
grey.save('first.tif', description='ImageJ=1.54\\nimages=3')
open('cut.jpg', 'wb').write(open('c.jpg', 'rb').read()[:-60])";
    python(&directory, script);
    let read = |name: &str| read::<f64>(&path(&directory, name), Element::Double, 3);
    let names = std::fs::read_dir(&directory).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let names: Vec<_> = names.filter_map(|name| Some(name.strip_suffix(".npy")?.to_owned())).collect();
    assert_eq!(names.len(), 18);
    for name in names {
        let ((shape, found), (expected_shape, expected)) =
            (read(&name).unwrap(), read(&format!("{name}.npy")).unwrap());
        // JPEG leaves the rounding of its transform and its upsampling to the decoder.
        let allowed = if name.to_lowercase().contains(".jp") { 4.0 } else { 0.0 };
        let difference = found.iter().zip(expected).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        assert!(shape == expected_shape && difference <= allowed, "{name}: {shape:?}, off by {difference}");
    }
    assert!(read("first.tif").unwrap_err().contains("only 1 of its 3 pages"));
    assert!(read("cut.jpg").unwrap_err().contains("damaged"));
}

#[test_with(APTC_PYTHON)]
fn pillow_reads_jpeg_bmp_and_tiff() {
    let directory = tempdir().unwrap();
    for name in ["c.bmp", "c.tif"] {
        write(&path(&directory, name), Element::UInt8, &[2, 1, 3], &[1u8, 2, 3, 4, 5, 250]);
    }
    write(&path(&directory, "a.tif"), Element::UInt8, &[1, 1, 4], &[1u8, 2, 3, 4]);
    write(&path(&directory, "f.tif"), Element::Float, &[1, 2], &[-0.25f32, 1e9]);
    write(&path(&directory, "g.bmp"), Element::Int16, &[1, 2], &[-4i16, 300]);
    write(&path(&directory, "c.jpg"), Element::Int, &[8, 8, 3], &[200, 90, 30].repeat(64));
    let script = "load = lambda name: np.array(Image.open(name)).tolist()
assert load('c.bmp') == load('c.tif') == [[[1, 2, 3]], [[4, 5, 250]]]
assert (load('a.tif'), load('f.tif'), load('g.bmp')) == ([[[1, 2, 3, 4]]], [[-0.25, 1e9]], [[0, 255]])
assert np.abs(np.array(load('c.jpg')) - [200, 90, 30]).max() <= 2";
    python(&directory, script);
}
