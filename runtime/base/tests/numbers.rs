//! Cells as text, against the C library, and text as cells.

use std::ffi::CStr;

use aptc_base::element::Element::{self, *};
use aptc_base::number::{parse_cell, print_cell, with_six_places};
use aptc_base::strings::Strings;

fn printed(element: Element, bits: u64) -> std::string::String {
    let mut out = Default::default();
    print_cell(&mut out, element, bits, &Strings::default());
    out
}

fn c_format(format: &CStr, value: f64) -> std::string::String {
    let mut buffer = [0u8; 400];
    // SAFETY: the length is the buffer's, and the format takes one double.
    let length = unsafe { libc::snprintf(buffer.as_mut_ptr().cast(), buffer.len(), format.as_ptr(), value) };
    str::from_utf8(&buffer[..length as usize]).unwrap().replace("-nan", "nan")
}

#[test]
fn reals_print_as_in_c() {
    let check = |value: f64| assert_eq!(printed(Double, value.to_bits()), c_format(c"%g", value), "{value:e}");
    [0.0, -0.0, f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f64::MAX, 5e-324].into_iter().for_each(check);
    for exponent in -30..30 {
        for digits in ["1", "9.999994", "9.9999951", "1.000005", "1.5"] {
            let value: f64 = format!("{digits}e{exponent}").parse().unwrap();
            [value.next_down(), value, value.next_up()].into_iter().for_each(check);
        }
    }
    let mut state = 0x9e37_79b9_7f4a_7c15_u64;
    for _ in 0..30_000 {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        let ordinary = (state >> 11) as f64 * 10f64.powi((state % 50) as i32 - 35);
        let near_tie = ((state % 900_000 + 100_000) as f64 + 0.5) * 10f64.powi((state >> 60) as i32 - 10);
        [f64::from_bits(state), ordinary, near_tie].into_iter().for_each(check);
        assert_eq!(printed(Float, state), c_format(c"%g", f32::from_bits(state as u32).into()));
        assert_eq!(with_six_places(Double, ordinary.to_bits()), c_format(c"%f", ordinary));
    }
}

#[test]
fn only_the_low_bytes_print() {
    assert_eq!(printed(Int8, 0x1234_56ff), "-1");
    assert_eq!(printed(UInt16, u64::MAX), "65535");
    assert_eq!(printed(Bool, 0xff00), "0");
    assert_eq!(printed(Char, 0xff41), "A");
    assert_eq!(printed(Long, 1 << 63), "-9223372036854775808");
    assert_eq!(printed(UInt64, u64::MAX), "18446744073709551615");
}

#[test]
fn text_must_be_a_number_that_fits() {
    assert_eq!(parse_cell(Int, " +12 "), Ok(12));
    assert_eq!(parse_cell(Int16, "-2.50e1"), Ok(0xffe7));
    assert_eq!(parse_cell(Long, "9007199254740993.0"), Ok(9007199254740993));
    assert_eq!(parse_cell(Float, "0.1"), Ok(0x3dcc_cccd));
    for (element, text, reason) in [
        (Int, "", "not a number"),
        (Int, "12x", "not a number"),
        (Int, "1.00000000000000000001", "not a whole number"),
        (Int, "nan", "not a whole number"),
        (UInt8, "256", "holds 0 to 255"),
        (UInt64, "-1", "does not fit"),
        (Long, "1e999999999999", "does not fit"),
        (Float, "1e39", "does not fit"),
    ] {
        let message = parse_cell(element, text).unwrap_err().to_string();
        assert!(message.contains(reason), "{text}: {message}");
    }
}
