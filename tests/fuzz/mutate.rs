//! Edits of a text that keep most of it readable.

use std::ops::Range;

use fastrand::Rng;

const LONGEST: usize = 200_000;
const NUMBERS: &str = "0 1 -1 2 3 7 31 32 64 255 256 65535 65536 1000000 16777215 16777216 1000000000 2147483647 \
    2147483648 -2147483648 4294967295 4294967296 9223372036854775807 -9223372036854775808 18446744073709551615 \
    18446744073709551616 340282366920938463463374607431768211456 0.5 1e308 1e-320 1e999 -0.0 0x 00";
const ODDITIES: &[&[u8]] = &[
    b"\0",
    b"\r",
    b"\r\n",
    b"\n",
    b"\t",
    b"\xff",
    b"\xef\xbb\xbf",
    "é".as_bytes(),
    "𝕏".as_bytes(),
    b"\"",
    b"\\",
    b"-",
];

fn is_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// The longest run of bytes of one sort around `at`; or else that byte.
fn around(text: &[u8], at: usize, belongs: impl Fn(&u8) -> bool) -> Range<usize> {
    if !text.get(at).is_some_and(&belongs) {
        return at..text.len().min(at + 1);
    }
    let before = text[..at].iter().rev().take_while(|byte| belongs(byte)).count();
    at - before..at + text[at..].iter().take_while(|byte| belongs(byte)).count()
}

/// The next run of one sort after some position.
fn some_run(text: &[u8], random: &mut Rng, belongs: impl Fn(&u8) -> bool) -> Range<usize> {
    let from = random.usize(..=text.len());
    around(text, from + text[from..].iter().position(&belongs).unwrap_or(0), belongs)
}

fn piece(text: &[u8], random: &mut Rng) -> Range<usize> {
    let at = random.usize(..=text.len());
    match random.u8(..4) {
        0 => around(text, at, is_word),
        1 => some_run(text, random, u8::is_ascii_punctuation),
        2 => {
            let line = around(text, at, |byte| *byte != b'\n');
            line.start..text.len().min(line.end + 1)
        }
        _ => at..text.len().min(at + random.usize(1..24)),
    }
}

pub fn mutate(text: &[u8], other: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut text = text.to_vec();
    for _ in 0..[1, 1, 1, 2, 2, 3, 6][random.usize(..7)] {
        let chosen = piece(&text, random);
        let before = chosen.start..chosen.start;
        let (range, new) = match random.u8(..20) {
            0..3 => (chosen, Vec::new()),
            3..5 => (chosen, other[piece(other, random)].to_vec()),
            5..7 => (before, other[piece(other, random)].to_vec()),
            7..11 => (some_run(&text, random, is_word), text[some_run(&text, random, is_word)].to_vec()),
            11..15 => {
                let numbers: Vec<_> = NUMBERS.split_whitespace().collect();
                (some_run(&text, random, u8::is_ascii_digit), numbers[random.usize(..numbers.len())].into())
            }
            15 => (before, ODDITIES[random.usize(..ODDITIES.len())].to_vec()),
            16 => (chosen.start..text.len().min(chosen.start + 1), vec![random.u8(b' '..=b'~')]),
            17 => (chosen.start..text.len(), Vec::new()),
            18 => (before, text[chosen].to_vec()),
            _ => {
                let times = [3, 20, 300, 10_000][random.usize(..4)].min(LONGEST / (chosen.len() + 1));
                (before, text[chosen].repeat(times))
            }
        };
        text.splice(range, new);
        text.truncate(LONGEST);
    }
    text
}
