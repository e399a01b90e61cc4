//! What `write` leaves on disk.

mod support;

use std::fs::{self, Permissions};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use aptc_base::element::Element;
use aptc_base::strings::Strings;
use aptc_data::{self as data, DataError, Severity};

fn write(path: &Path) -> Result<(), DataError> {
    let cells = [2.0, 1.0 / 3.0, 1e300, -f64::NAN];
    let path = path.to_str().unwrap();
    support::try_write(path, Element::Double, &[2, 2], &cells)
}

#[test]
fn text_keeps_the_rows_and_every_digit() {
    let directory = tempfile::tempdir().unwrap();
    for (name, expected) in [
        ("a.csv", "2,0.3333333333333333\n1e300,nan\n"),
        ("a.tsv", "2\t0.3333333333333333\n1e300\tnan\n"),
        ("a.txt", "2 0.3333333333333333\n1e300 nan\n"),
    ] {
        write(&directory.path().join(name)).unwrap();
        assert_eq!(fs::read_to_string(directory.path().join(name)).unwrap(), expected);
    }
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 3);
}

#[test]
fn a_line_has_every_digit_and_ppl_has_six() {
    let (cells, strings) = ([0.1, 1234567.5], &Strings::default());
    let pair = data::Array { element: Element::Double, shape: &[2], cells: bytemuck::cast_slice(&cells), strings };
    let mark = data::Array { element: Element::Char, shape: &[], cells: b";", strings };
    for (items, severity, expected) in [
        (&[pair, mark][..], Severity::Strict, "0.1 1234567.5;\n"),
        (&[pair, mark], Severity::Tolerant, "0.1 1.23457e+06;\n"),
        (&[pair], Severity::Tolerant, "0.1\n1.23457e+06\n"),
    ] {
        support::with_file("a.txt", "", |path| {
            data::write(path, items, severity).unwrap();
            assert_eq!(fs::read_to_string(path).unwrap(), expected);
        });
    }
}

#[test]
fn the_name_of_a_binary_format_never_gets_text() {
    let directory = tempfile::tempdir().unwrap();
    let path = |name: &str| directory.path().join(name);
    for name in ["a.xlsx", "a.H5", "a.csv.gz", "a.gif"] {
        assert!(write(&path(name)).unwrap_err().to_string().contains("does not write the format"), "{name}");
    }
    for name in ["a.npy", "a.npz", "a.png", "a.pgm", "a.jpg", "a.tif", "a.bmp", "a.mtx", "a.parquet"] {
        assert!(data::write_text(path(name).to_str().unwrap(), "1 2\n").is_err(), "{name}");
    }
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 0);
}

#[test]
fn links_and_permissions_survive() {
    let directory = tempfile::tempdir().unwrap();
    let [link, target, ordinary] = ["link", "target", "ordinary"].map(|name| directory.path().join(name));
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    symlink("target", &link).unwrap();
    fs::write(&ordinary, "").unwrap();
    write(&link).unwrap();
    assert_eq!(mode(&target), mode(&ordinary));
    fs::set_permissions(&target, Permissions::from_mode(0o640)).unwrap();
    data::write_text(link.to_str().unwrap(), "new\n").unwrap();
    assert!(link.is_symlink());
    assert_eq!((mode(&target), fs::read_to_string(&target).unwrap().as_str()), (0o640, "new\n"));
}

#[test]
fn a_refused_array_leaves_the_old_file() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("a.ppm");
    fs::write(&path, "old").unwrap();
    assert!(write(&path).unwrap_err().to_string().contains("[height, width, 3]"));
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
}

#[test]
fn the_error_for_an_absent_folder_names_only_the_users_path() {
    let directory = tempfile::tempdir().unwrap();
    let error = write(&directory.path().join("absent/a.txt")).unwrap_err();
    assert!(error.could_not_open() && error.to_string().matches("absent/").count() == 1, "{error}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let error = write(Path::new("/dev/full")).unwrap_err();
    assert!(!error.could_not_open() && error.to_string().contains("free some space"), "{error}");
}

#[test]
fn a_closed_pipe_is_an_error() {
    let (mut reader, writer) = std::io::pipe().unwrap();
    let closer = std::thread::spawn(move || std::io::Read::read_exact(&mut reader, &mut [0]).unwrap());
    let error = data::write_text(&format!("/dev/fd/{}", writer.as_raw_fd()), &"x".repeat(1 << 22)).unwrap_err();
    closer.join().unwrap();
    assert!(!error.could_not_open() && error.to_string().contains("Broken pipe"), "{error}");
}
