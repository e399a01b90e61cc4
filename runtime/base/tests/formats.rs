//! Formats, against the C library.

use std::ffi::CString;

use aptc_base::element::Element;
use aptc_base::format::Format;
use aptc_base::strings::Strings;
use aptc_base::style::{Notation, Style};
use fastrand::Rng;

fn shown(spec: &str, element: Element, bits: u64) -> String {
    let mut out = String::new();
    Format::parse(spec, element).unwrap().push(&mut out, bits, &Strings::default());
    out
}

macro_rules! c_format {
    ($spec:expr, $value:expr) => {{
        let (mut buffer, format) = ([0u8; 2000], CString::new(format!("%{}", $spec)).unwrap());
        // SAFETY: the length is the buffer's, and each caller passes the one value that its format takes.
        let length = unsafe { libc::snprintf(buffer.as_mut_ptr().cast(), buffer.len(), format.as_ptr(), $value) };
        str::from_utf8(&buffer[..length as usize]).unwrap().to_owned()
    }};
}

/// Flags, a width and a precision.
fn random_options(rng: &mut Rng) -> String {
    let flags: String = "-+0# ".chars().filter(|_| rng.u8(..4) == 0).collect();
    let width = if rng.bool() { rng.usize(1..30).to_string() } else { String::new() };
    match rng.u8(..20) {
        0..5 => format!("{flags}{width}"),
        5 => format!("{flags}{width}."),
        6 => format!("{flags}{width}.{}", rng.usize(..=1000)),
        _ => format!("{flags}{width}.{}", rng.usize(..20)),
    }
}

#[test]
fn reals_show_as_in_c() {
    let rng = &mut Rng::with_seed(1);
    for _ in 0..30_000 {
        let value = match rng.u8(..4) {
            0 => f64::from_bits(rng.u64(..)),
            // These have ties.
            1 => f64::from(rng.i32(-2000..2000)) / 16.0,
            2 => (rng.f64() - 0.5) * 10f64.powi(rng.i32(-8..12)),
            _ => rng.choice([0.0, -0.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f64::MAX, 5e-324, 1e-4]).unwrap(),
        };
        let spec = format!("{}{}", random_options(rng), rng.choice(['f', 'F', 'e', 'E', 'g', 'G']).unwrap());
        let expected = c_format!(spec, if value.is_nan() { value.abs() } else { value });
        // Where rounding carries into a new exponent, glibc drops the zeros that `#g` asks for.
        if !(spec.contains('#') && spec.ends_with(['g', 'G']) && expected.to_lowercase().contains("1.e+")) {
            assert_eq!(shown(&spec, Element::Double, value.to_bits()), expected, "{spec} of {value:e}");
        }
    }
}

#[test]
fn integers_show_as_in_c() {
    let rng = &mut Rng::with_seed(2);
    for _ in 0..30_000 {
        let (options, letter) = (random_options(rng), rng.choice(['d', 'i', 'x', 'X', 'o']).unwrap());
        let (spec, value) = (format!("{options}{letter}"), rng.i64(..) >> rng.u32(..64));
        let expected = c_format!(format!("{options}ll{letter}"), value);
        assert_eq!(shown(&spec, Element::Long, value as u64), expected);
        for (element, length) in [(Element::Int, ""), (Element::Int16, "h"), (Element::Int8, "hh")] {
            let expected = c_format!(format!("{options}{length}{letter}"), value as i32);
            assert_eq!(shown(&spec, element, value as u64), expected, "{spec} of {value}");
        }
    }
}

#[test]
fn each_type_has_a_usual_form() {
    assert_eq!(shown("6.2", Element::Float, 1.75f32.to_bits().into()), "   1.8");
    assert_eq!(shown("+", Element::UInt64, u64::MAX), "+18446744073709551615");
    assert_eq!(shown(".1f", Element::Int, -3i64 as u64), "-3.0");
    assert_eq!([shown("3", Element::Char, 65), shown("3d", Element::Char, 65)], ["  A", " 65"]);
    let mut out = String::new();
    Format::parse("-4.2", Element::String).unwrap().push_text(&mut out, "äöü");
    assert_eq!(out, "äö  ");
}

#[test]
fn errors_say_what_to_write() {
    for (spec, element, expected) in [
        ("5d", Element::Double, "write `.0f` or `g`"),
        ("5s", Element::Int, "write `5d`"),
        ("-8f", Element::String, "write `-8s`"),
        ("1001d", Element::Int, "width of at most 1000"),
        (".99999999999999999999999f", Element::Float, "precision of at most 1000"),
        ("5ld", Element::Long, "as in `5d`"),
        ("é", Element::Double, "is not a format"),
    ] {
        let error = Format::parse(spec, element).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_format_applies_to_both_parts_and_its_width_to_the_whole() {
    for (spec, parts, expected) in [
        ("", [1.0, 2.0], "1+2i"),
        ("", [0.5, -1e-7], "0.5-1e-07i"),
        ("", [f64::NAN, -f64::NAN], "nan+nani"),
        ("10.1f", [1.0, -2.0], "  1.0-2.0i"),
        ("-+7", [1.0, 2.0], "+1+2i  "),
        (".0E", [1.0, 2.0], "1E+00+2E+00i"),
    ] {
        let (mut out, cells) = (String::new(), parts.map(f64::to_ne_bytes));
        let style = Style::new(spec, true, Element::Double, &[2]).unwrap();
        style.push(&mut out, Notation::Printed, Element::Double, cells.as_flattened(), 0, &Strings::default());
        assert_eq!(out, expected);
    }
    assert!(Style::new("", true, Element::Double, &[3]).is_err());
}
