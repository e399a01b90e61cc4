//! Sets the pieces in lines: indents them, wraps the long ones and aligns the comments at their ends.

use super::pieces::{Gap, Piece, Role};
use super::{INDENT, WIDTH};
use crate::limits;
use crate::syntax::lexer::Kind;
use crate::syntax::precedence;

#[derive(Default)]
struct Line<'text> {
    indent: usize,
    code: String,
    /// Where the next character would stand.
    column: usize,
    /// A `//` comment after the code.
    remark: Option<&'text str>,
}

/// The columns of the lines that start inside a pair of brackets.
#[derive(Clone, Copy)]
struct Margins {
    contents: usize,
    closer: usize,
}

/// Gives `None` if the text would be longer than a program may be.
pub fn write(pieces: &[Piece], line_break: &str) -> Option<String> {
    let (mut lines, mut open) = (Vec::new(), Vec::<Margins>::new());
    let mut rest = pieces;
    while let Some(first) = rest.first() {
        if first.gap == Gap::EmptyLine {
            lines.push(Line::default());
        }
        let indent = match open.last() {
            Some(margins) if first.role == Role::Closer => margins.closer,
            Some(margins) => margins.contents,
            None => first.indent,
        };
        let (own, others) = rest.split_at(line_length(rest, indent));
        lines.push(set(own, indent, &mut open, line_break));
        rest = others;
    }
    join(&lines, line_break)
}

fn width(text: &str) -> usize {
    text.chars().count()
}

/// How many of `pieces` go on a line. One that is too long ends at the loosest joint that fits, or else at the first.
fn line_length(pieces: &[Piece], indent: usize) -> usize {
    let (mut column, mut depth, mut best) = (indent, 0_isize, None);
    for (at, piece) in pieces.iter().enumerate() {
        if at > 0 && piece.gap >= Gap::Line {
            return at;
        }
        // Breaking gains nothing so near the margin.
        if column > indent + 3 * INDENT
            && let Some(tightness) = joint(&pieces[at - 1], piece)
            && best.is_none_or(|(loosest, _)| (depth, tightness) <= loosest)
        {
            best = Some(((depth, tightness), at));
        }
        // The names of `a, b = f(x)` stay together.
        if piece.token.text == "=" {
            best = best.filter(|&(_, joint)| pieces[joint - 1].token.text != ",");
        }
        depth += isize::from(piece.token.kind == Kind::Opener || piece.role == Role::Opener);
        depth -= isize::from(piece.token.kind == Kind::Closer || piece.role == Role::Closer);
        if piece.role != Role::Comment {
            column += usize::from(at > 0 && piece.gap == Gap::Space) + width(piece.token.text);
        }
        if let Some((_, at)) = best.filter(|_| column > WIDTH) {
            return at;
        }
    }
    pieces.len()
}

/// How tightly two pieces hold together, if a line may end between them.
fn joint(left: &Piece, right: &Piece) -> Option<u8> {
    match (left.token.text, right.token.text) {
        _ if right.is_inline || left.role == Role::Comment || right.role == Role::Comment => None,
        ("," | ";", _) | (_, "=>") => Some(0),
        // Between the items of `print`.
        (_, item)
            if (item == "{" && right.role == Role::Opener || right.token.kind == Kind::Quotation)
                && (left.role == Role::Closer || left.token.kind == Kind::Quotation) =>
        {
            Some(0)
        }
        (_, sign) if right.role == Role::Infix => precedence(sign),
        _ => None,
    }
}

fn set<'text>(pieces: &[Piece<'text>], indent: usize, open: &mut Vec<Margins>, line_break: &str) -> Line<'text> {
    let mut line = Line { indent, column: indent, ..Line::default() };
    for (at, piece) in pieces.iter().enumerate() {
        let text = piece.token.text;
        if text.starts_with("//") && at > 0 {
            line.remark = Some(text.trim_end());
            break;
        }
        if at > 0 && piece.gap == Gap::Space {
            line.code.push(' ');
            line.column += 1;
        }
        // Only a comment can have several lines, or blanks at its end.
        for (number, part) in text.trim_end().lines().enumerate() {
            if number > 0 {
                line.code.push_str(line_break);
                line.column = 0;
            }
            line.code.push_str(part.trim_end_matches('\r'));
            line.column += width(part.trim_end_matches('\r'));
        }
        let hanging =
            open.last().map_or(piece.indent.max(indent + INDENT * usize::from(piece.is_start)), |outer| outer.contents);
        let ends_line = || pieces[at + 1..].iter().all(|next| next.role == Role::Comment);
        match piece.role {
            Role::Opener | Role::ListOpener if ends_line() => {
                open.push(Margins { contents: indent + INDENT, closer: indent });
            }
            // The rows of a table stand under one another.
            Role::ListOpener if line.column <= WIDTH / 2 => {
                open.push(Margins { contents: line.column, closer: indent })
            }
            Role::Opener | Role::ListOpener => open.push(Margins { contents: hanging, closer: indent }),
            Role::Closer => drop(open.pop()),
            _ => {}
        }
    }
    line
}

fn join(lines: &[Line], line_break: &str) -> Option<String> {
    let mut text = String::new();
    let share_column =
        |above: &Line, below: &Line| above.remark.and(below.remark).is_some() && above.indent == below.indent;
    for run in lines.chunk_by(share_column) {
        let remark_column = run.iter().map(|line| line.column).max().unwrap_or(0) + 1;
        for line in run {
            text.extend(std::iter::repeat_n(' ', line.indent));
            text.push_str(&line.code);
            if let Some(remark) = line.remark {
                text.extend(std::iter::repeat_n(' ', remark_column - line.column));
                text.push_str(remark);
            }
            text.push_str(line_break);
            if text.len() > limits::SOURCE_BYTES {
                return None;
            }
        }
    }
    Some(text)
}
