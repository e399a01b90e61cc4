//! Between byte offsets and the protocol's positions, whose lines end in LF, CRLF or CR and whose columns count UTF-16.

use std::ops::Range;

use lsp_types::Position;

pub struct Lines {
    starts: Vec<usize>,
    /// For each character outside ASCII: where it ends, and how many more bytes than code units the text has so far.
    surplus: Vec<(usize, usize)>,
}

impl Lines {
    pub fn of(text: &str) -> Self {
        let (mut starts, mut surplus, mut total) = (vec![0], Vec::new(), 0);
        for (at, character) in text.char_indices() {
            if character == '\n' || character == '\r' && !text[at + 1..].starts_with('\n') {
                starts.push(at + 1);
            } else if !character.is_ascii() {
                total += character.len_utf8() - character.len_utf16();
                surplus.push((at + character.len_utf8(), total));
            }
        }
        Self { starts, surplus }
    }

    fn units_before(&self, offset: usize) -> usize {
        let passed = &self.surplus[..self.surplus.partition_point(|&(end, _)| end <= offset)];
        offset - passed.last().map_or(0, |&(_, total)| total)
    }

    pub fn position(&self, offset: usize) -> Position {
        let line = self.starts.partition_point(|&start| start <= offset) - 1;
        Position::new(line as u32, (self.units_before(offset) - self.units_before(self.starts[line])) as u32)
    }

    pub fn range(&self, range: &Range<usize>) -> lsp_types::Range {
        lsp_types::Range::new(self.position(range.start), self.position(range.end))
    }

    /// A position past the end of its line or of the text stands for that end.
    pub fn offset(&self, text: &str, position: Position) -> usize {
        let Some(&start) = self.starts.get(position.line as usize) else { return text.len() };
        let mut units = 0;
        let reached = text[start..].char_indices().find(|&(_, character)| {
            units += character.len_utf16();
            units > position.character as usize || matches!(character, '\n' | '\r')
        });
        reached.map_or(text.len(), |(at, _)| start + at)
    }

    pub fn offsets(&self, text: &str, range: lsp_types::Range) -> Range<usize> {
        let (start, end) = (self.offset(text, range.start), self.offset(text, range.end));
        start.min(end)..start.max(end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_utf16_and_lines_end_in_three_ways() {
        let text = "é😀a\r\nb\rc€d\n";
        let lines = Lines::of(text);
        for (letter, line, column) in [('a', 0, 3), ('b', 1, 0), ('c', 2, 0), ('d', 2, 2)] {
            let (offset, position) = (text.find(letter).unwrap(), Position::new(line, column));
            assert_eq!((lines.position(offset), lines.offset(text, position)), (position, offset));
        }
        assert_eq!(lines.offset(text, Position::new(0, 2)), 2, "inside a surrogate pair");
        assert_eq!(lines.offset(text, Position::new(0, 99)), 7);
        assert_eq!(lines.offset(text, Position::new(99, 0)), text.len());
    }
}
