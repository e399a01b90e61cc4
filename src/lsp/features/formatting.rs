//! `aptc fmt` on a buffer.

use lsp_types::TextEdit;

use crate::format;
use crate::lsp::files::File;
use crate::source::{BYTE_ORDER_MARK, Dialect};

/// One edit, from the first line that changes to the last. Gives `None` if the file does not parse.
pub fn edits(file: &File) -> Option<Vec<TextEdit>> {
    let old = file.text.trim_start_matches(BYTE_ORDER_MARK);
    let new = format::format(old, Dialect::of(&file.path)).ok()?;
    if new == old {
        return Some(Vec::new());
    }
    fn shared<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> usize {
        pairs.take_while(|(old, new)| old == new).map(|(line, _)| line.len()).sum()
    }
    let head = shared(old.split_inclusive('\n').zip(new.split_inclusive('\n')));
    let (old, new) = (&old[head..], &new[head..]);
    let tail = shared(old.split_inclusive('\n').rev().zip(new.split_inclusive('\n').rev()));
    let range = file.text.len() - old.len()..file.text.len() - tail;
    Some(vec![TextEdit::new(file.lines.range(&range), new[..new.len() - tail].to_owned())])
}
