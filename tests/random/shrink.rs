//! Makes a failing program smaller by editing its text. Most edits give an invalid program, which `fails` rejects.

use std::ops::Range;

/// A range of the text, and what to put there.
type Edit = (Range<usize>, String);

pub fn shrink(mut text: String, fails: impl Fn(&str) -> bool) -> String {
    loop {
        let before = text.clone();
        for edits in [statements, blocks, operands, numbers] {
            // From the end, since uses must go before declarations can.
            let mut limit = text.len();
            while let Some(edited) = first_that_fails(&text, edits(&text), &mut limit, &fails) {
                text = edited;
            }
        }
        if text == before {
            return text;
        }
    }
}

/// Tries the edits that start at `limit` or before, and moves `limit` to the one that works.
fn first_that_fails(
    text: &str,
    mut edits: Vec<Edit>,
    limit: &mut usize,
    fails: impl Fn(&str) -> bool,
) -> Option<String> {
    edits.retain(|(range, _)| range.start <= *limit);
    edits.sort_by_key(|(range, new)| (usize::MAX - range.start, new.len()));
    edits.into_iter().find_map(|(range, new)| {
        *limit = range.start;
        Some([&text[..range.start], &new, &text[range.end..]].concat()).filter(|edited| fails(edited))
    })
}

/// Each pair of brackets, with the brackets.
fn brackets(text: &str, open: char, close: char) -> Vec<Range<usize>> {
    let (mut starts, mut pairs) = (Vec::new(), Vec::new());
    for (position, character) in text.char_indices() {
        if character == open {
            starts.push(position);
        } else if character == close {
            pairs.extend(starts.pop().map(|start| start..position + 1));
        }
    }
    pairs
}

fn line_start(text: &str, position: usize) -> usize {
    text[..position].rfind('\n').map_or(0, |end| end + 1)
}

/// Drops a line, with the block that it opens.
fn statements(text: &str) -> Vec<Edit> {
    let whole_blocks = multiline_blocks(text).map(|block| line_start(text, block.start)..block.end + 1);
    let lines = text.match_indices('\n').map(|(end, _)| line_start(text, end)..end + 1);
    let is_alone = |line: &Range<usize>| {
        let line = &text[line.clone()];
        line.matches('{').count() == line.matches('}').count() && !line.starts_with("//")
    };
    whole_blocks.chain(lines.filter(is_alone)).map(|range| (range, String::new())).collect()
}

fn multiline_blocks(text: &str) -> impl Iterator<Item = Range<usize>> {
    brackets(text, '{', '}').into_iter().filter(|block| text[block.clone()].contains('\n'))
}

/// Puts the body of a branch or loop in its place.
fn blocks(text: &str) -> Vec<Edit> {
    let unwrap = |block: Range<usize>| {
        let body = text[block.start..block.end - 1].split_once('\n')?.1;
        Some((line_start(text, block.start)..block.end + 1, body.to_owned()))
    };
    multiline_blocks(text).filter_map(unwrap).collect()
}

/// Replaces an operation or a call by 1 or by an operand.
fn operands(text: &str) -> Vec<Edit> {
    let mut edits = Vec::new();
    for pair in brackets(text, '(', ')') {
        let start = text[..pair.start].trim_end_matches(char::is_alphanumeric).len();
        let mut depth = 0;
        let separates = |character: char| {
            depth += i32::from("([".contains(character)) - i32::from(")]".contains(character));
            depth == 0 && ", ".contains(character)
        };
        let parts = text[pair.start + 1..pair.end - 1].split(separates);
        let operands = parts.filter(|part| part.contains(char::is_alphanumeric)).chain(["1"]);
        edits.extend(operands.map(|operand| (start..pair.end, operand.to_owned())));
    }
    edits
}

/// Halves a number that is large enough to be an extent.
fn numbers(text: &str) -> Vec<Edit> {
    let halve = |(start, _): (usize, &str)| {
        let digits = text[start + 1..].split(|character: char| !character.is_ascii_digit()).next()?;
        let number = digits.parse::<u64>().ok().filter(|&number| number > 3)?;
        Some((start + 1..start + 1 + digits.len(), (number / 2).to_string()))
    };
    text.match_indices([' ', '(']).filter_map(halve).collect()
}

#[test]
fn keeps_only_what_the_failure_needs() {
    let text = "m {\nvar Int a = 1\nif (a < 2) {\nprint({(min(a, (64 / bad)) + 3)})\nprint({a})\n}\n}\n";
    let fails = |text: &str| text.starts_with("m {") && text.contains("print") && text.contains("/ bad");
    assert_eq!(shrink(text.to_owned(), fails), "m {\nprint({(2 / bad)})\n}\n");
}
