//! Compares what a test has printed on two targets: reals within a tolerance, and all else exactly.

use crate::driver::REAL_MARK;

/// Of a long line, on each side of the first difference.
const WORDS_SHOWN: usize = 6;

/// A number or other text, up to and including a space.
struct Word<'a> {
    text: &'a str,
    is_real: bool,
}

pub fn unmarked(text: &str) -> String {
    text.replace(REAL_MARK, "")
}

fn words(line: &str) -> Vec<Word<'_>> {
    let mut words: Vec<Word> = Vec::new();
    for (position, piece) in line.split(REAL_MARK).enumerate() {
        let is_real = position % 2 == 1;
        // The padding of a real depends on its digits.
        let texts = piece.split_inclusive(' ').filter(|text| !is_real || *text != " ");
        words.extend(texts.map(|text| Word { text, is_real }));
    }
    words
}

/// The two parts of `1.5` or `1.5-2e-3i`.
pub fn number(text: &str) -> Option<[f64; 2]> {
    let text = text.trim();
    let Some(text) = text.strip_suffix('i') else { return Some([text.parse().ok()?, 0.0]) };
    let (joint, _) = text.rmatch_indices(['+', '-']).find(|&(at, _)| !text[..at].ends_with(['e', 'E']))?;
    Some([text[..joint].parse().ok()?, text[joint..].parse().ok()?])
}

fn are_close(first: [f64; 2], second: [f64; 2], tolerance: f64) -> bool {
    let finite = first.into_iter().chain(second).filter(|part| part.is_finite());
    let allowed = tolerance * finite.map(f64::abs).fold(1.0, f64::max);
    first.into_iter().zip(second).all(|(a, b)| a == b || a.is_nan() && b.is_nan() || (a - b).abs() <= allowed)
}

fn agree(first: &Word, second: &Word, tolerance: f64) -> bool {
    let numbers = || number(first.text).zip(number(second.text)).filter(|_| first.is_real && second.is_real);
    first.text == second.text || numbers().is_some_and(|(first, second)| are_close(first, second, tolerance))
}

fn excerpt(words: &[Word], around: usize) -> String {
    let (start, end) = (around.saturating_sub(WORDS_SHOWN), words.len().min(around + WORDS_SHOWN + 1));
    let text: String = words[start..end].iter().map(|word| word.text).collect();
    format!("{}{text}{}", if start > 0 { ".. " } else { "" }, if end < words.len() { ".." } else { "" })
}

/// Describes the first difference. Each side is the name of a target, and what was printed there.
pub fn difference(sides: [(String, &str); 2], tolerance: f64) -> Option<String> {
    let mut lines = sides.each_ref().map(|(_, printed)| printed.split_terminator('\n'));
    let mut line = 0;
    let shown = loop {
        line += 1;
        match lines.each_mut().map(|lines| lines.next().map(words)) {
            [None, None] => return None,
            [Some(first), Some(second)] => {
                let same = first.iter().zip(&second).take_while(|(a, b)| agree(a, b, tolerance)).count();
                if same < first.len().max(second.len()) {
                    break [excerpt(&first, same), excerpt(&second, same)];
                }
            }
            uneven => break uneven.map(|words| words.map_or("(no line)".to_owned(), |words| excerpt(&words, 0))),
        }
    };
    let ([(first, _), (second, _)], [expected, found]) = (&sides, shown);
    Some(format!(
        "error: line {line} of the output differs between targets\n  {first:7}{expected}\n  {second:7}{found}"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_reals_have_a_tolerance() {
        for (first, second, agrees) in [
            ("x = «123456»", "x = «123457»", true),
            ("x = 123456", "x = 123457", false),
            ("«1 2 3»", "«0.999999 2 3.00001»", true),
            ("«1 2 3»", "«1 2.001 3»", false),
            ("«1 2 3»", "«1 2»", false),
            ("«1e-17»", "«-0»", true),
            ("«   10.0»!", "«9.99999»!", true),
            ("«nan inf»", "«nan inf»", true),
            ("«nan»", "«1»", false),
            ("«inf»", "«1e308»", false),
            ("«1e+06+1e-09i»", "«1e+06-2i»", true),
            ("«1+2i»", "«1-2i»", false),
            ("a b", "a  b", false),
            ("a\n", "a\n\n", false),
        ] {
            let [a, b] = [first, second].map(|text| text.replace(['«', '»'], REAL_MARK));
            let found = difference([("a".into(), &a), ("b".into(), &b)], 1e-4);
            assert_eq!(found.is_none(), agrees, "{first} and {second}");
        }
    }
}
