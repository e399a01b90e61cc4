//! Decides what stands before each token: nothing, a space or a line break.

use std::collections::HashSet;

use super::{INDENT, WIDTH};
use crate::syntax::ast::{Expr, ExprKind, Item, Module, Name, Stmt, StmtKind};
use crate::syntax::lexer::{self, Kind, Token};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    None,
    Space,
    Line,
    EmptyLine,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The brace of a block, or `else`.
    Structure,
    Comment,
    /// A bracket inside a statement, other than that of a list.
    Opener,
    ListOpener,
    Closer,
    Prefix,
    Infix,
    /// The colon of a range.
    Colon,
    Other,
}

pub struct Piece<'text> {
    pub token: Token<'text>,
    pub gap: Gap,
    pub role: Role,
    /// Its column if it starts a line outside all brackets.
    pub indent: usize,
    /// It is the first token of the module, a declaration or a statement.
    pub is_start: bool,
    /// It is inside a statement that was written on one line and stays so.
    pub is_inline: bool,
}

pub fn of<'text>(text: &'text str, module: &Module) -> Vec<Piece<'text>> {
    let (comments, code): (Vec<_>, Vec<_>) = lexer::tokens(text).partition(|token| token.kind == Kind::Comment);
    let mut pieces = classify(&code, &starts(&code, module), &Headers::of(&code, module));
    break_lines(text, &mut pieces);
    with_comments(text, pieces, comments)
}

/// The offsets at which the module, its declarations and their statements start.
fn starts(code: &[Token], module: &Module) -> HashSet<usize> {
    fn add(stmt: &Stmt, void: &HashSet<&str>, starts: &mut HashSet<usize>) {
        // `z = 2 area(r)` is an error, which a line break would hide.
        let may_lack_operator = match &stmt.kind {
            StmtKind::Expr(Expr { kind: ExprKind::Print { .. }, .. }) => false,
            StmtKind::Expr(Expr { kind: ExprKind::Call { name, .. }, .. }) => !void.contains(&*name.text),
            other => matches!(other, StmtKind::Expr(_)),
        };
        starts.extend((!(stmt.follows_value && may_lack_operator)).then_some(stmt.span.start as usize));
        stmt.blocks().into_iter().flatten().for_each(|child| add(child, void, starts));
    }
    let void = module.items.iter().filter_map(|item| match item {
        Item::Function(function) if function.result_type.element.text == "Void" => Some(&*function.name.text),
        _ => None,
    });
    let void = void.chain(["exit", "assert"]).collect();
    let mut starts = HashSet::from([module.name.span.start as usize]);
    for item in &module.items {
        let (inside, tokens_before) = match item {
            Item::Include(name) | Item::Broken(name) => (name.span, 1),
            Item::Variable(variable) => (variable.ty.as_ref().map_or(variable.name.span, |ty| ty.span), 1),
            Item::Function(function) => {
                function.body.iter().flatten().for_each(|stmt| add(stmt, &void, &mut starts));
                (function.name.span, 1 + usize::from(function.export.is_some()))
            }
        };
        starts.insert(code[code.partition_point(|token| token.start < inside.start as usize) - tokens_before].start);
    }
    starts
}

/// The offsets of the tokens in functions' headers that would mean something else in an expression.
#[derive(Default)]
struct Headers {
    /// The `<` and `>` around generic names.
    angles: HashSet<usize>,
    /// Where the types of parameters start, since the `[` of `inout [Int] a` is no subscript.
    types: HashSet<usize>,
}

impl Headers {
    fn of(code: &[Token], module: &Module) -> Self {
        let mut headers = Self::default();
        let position = |name: &Name| code.partition_point(|token| token.start < name.span.start as usize);
        for item in &module.items {
            let Item::Function(function) = item else { continue };
            headers.types.extend(function.parameters.iter().map(|(ty, _)| ty.span.start as usize));
            if let Some((first, last)) = function.generics.first().zip(function.generics.last()) {
                headers.angles.extend([code[position(first) - 1].start, code[position(last) + 1].start]);
            }
        }
        headers
    }
}

/// The pieces as they would stand on one endless line.
fn classify<'text>(code: &[Token<'text>], starts: &HashSet<usize>, headers: &Headers) -> Vec<Piece<'text>> {
    let mut pieces: Vec<Piece> = Vec::with_capacity(code.len());
    let (mut blocks, mut brackets, mut in_header) = (0, 0, false);
    for &token in code {
        let is_start = starts.contains(&token.start);
        let previous = pieces.last().filter(|_| !is_start);
        let follows_operand =
            previous.is_some_and(|previous| previous.token.ends_operand()) && !headers.types.contains(&token.start);
        let is_angle = headers.angles.contains(&token.start);
        let is_brace = brackets == 0 && matches!(token.text, "{" | "}");
        let role = match token.kind {
            _ if is_brace || token.text == "else" => Role::Structure,
            _ if is_angle && token.text == "<" => Role::Opener,
            _ if is_angle => Role::Closer,
            Kind::Colon if blocks == 1 && brackets == 0 => Role::Infix,
            Kind::Colon => Role::Colon,
            Kind::Opener if token.text == "[" && !follows_operand => Role::ListOpener,
            Kind::Opener => Role::Opener,
            Kind::Closer => Role::Closer,
            _ if follows_operand && token.can_be_infix() || token.text == "=>" => Role::Infix,
            Kind::Operator => Role::Prefix,
            _ => Role::Other,
        };
        if is_start || token.text == "else" {
            in_header = matches!(token.text, "if" | "else" | "for" | "while")
                || blocks == 1 && !matches!(token.text, "var" | "const" | "include");
        }
        blocks -= usize::from(is_brace && token.text == "}");
        // The rest of a header is set off from the body that follows it.
        let hanging = if is_start || role == Role::Structure { 0 } else { 1 + usize::from(in_header) };
        let indent = INDENT * (blocks + hanging);
        let mut piece = Piece { token, gap: Gap::Space, role, indent, is_start, is_inline: false };
        if previous.is_some_and(|previous| touches(previous, &piece)) {
            piece.gap = Gap::None;
        }
        pieces.push(piece);
        blocks += usize::from(is_brace && token.text == "{");
        brackets += usize::from(matches!(role, Role::Opener | Role::ListOpener));
        brackets -= usize::from(role == Role::Closer);
    }
    pieces
}

fn touches(left: &Piece, right: &Piece) -> bool {
    let (before, after) = (left.token, right.token);
    match (left.role, right.role) {
        (Role::Opener | Role::ListOpener, _) | (_, Role::Closer) => true,
        (Role::Structure, Role::Structure) => (before.text, after.text) == ("{", "}"),
        (_, Role::Colon) => !matches!(before.text, "," | "in"),
        (Role::Colon, _) => !matches!(right.role, Role::Structure | Role::Infix),
        // `- -x` must not become `--x`.
        (Role::Prefix, _) => before.text != after.text || !matches!(before.text, "-" | "+"),
        (_, Role::Opener) if after.text == "(" => {
            let ends_generics = left.role == Role::Closer && before.text == ">";
            before.kind == Kind::Name || ends_generics || matches!(before.text, ">>>" | "print" | "read" | "write")
        }
        (_, Role::Opener) => after.text != "{",
        _ => matches!(after.kind, Kind::Separator | Kind::Step | Kind::Format),
    }
}

fn is_brace(piece: &Piece, brace: &str) -> bool {
    piece.role == Role::Structure && piece.token.text == brace
}

/// The gap that the author left, if it holds a line break.
fn written_break(blanks: &str) -> Option<Gap> {
    match blanks.matches('\n').count().max(blanks.matches('\r').count()) {
        0 => None,
        1 => Some(Gap::Line),
        _ => Some(Gap::EmptyLine),
    }
}

fn break_lines(text: &str, pieces: &mut [Piece]) {
    for at in 1..pieces.len() {
        let (previous, piece) = (&pieces[at - 1], &pieces[at]);
        if piece.is_inline {
            continue;
        }
        let written = written_break(&text[previous.token.end()..piece.token.start]);
        let is_start = piece.is_start;
        let is_attached =
            piece.role == Role::Structure || matches!(piece.token.kind, Kind::Step | Kind::Separator | Kind::Format);
        pieces[at].gap = match written {
            _ if is_start || is_brace(piece, "}") && !is_brace(previous, "{") => Gap::Line,
            Some(_) if !is_attached => Gap::Line,
            _ => piece.gap,
        };
        if is_start && let Some(length) = inline_length(text, &pieces[at..]) {
            pieces[at + 1..at + length].iter_mut().for_each(|piece| piece.is_inline = true);
        }
    }
}

/// The number of pieces in the statement that `pieces` start with, if it stays on one line: it was written so, it
/// fits, and no block of it has two statements.
fn inline_length(text: &str, pieces: &[Piece]) -> Option<usize> {
    let (mut column, mut open) = (pieces[0].indent + pieces[0].token.text.chars().count(), 0);
    for (at, pair) in pieces.windows(2).enumerate() {
        let [previous, piece] = pair else { unreachable!("a window has two") };
        open += usize::from(is_brace(previous, "{"));
        open -= usize::from(is_brace(previous, "}"));
        let is_start = piece.is_start;
        if open == 0 && (is_start || is_brace(piece, "}")) {
            return Some(at + 1);
        }
        column += usize::from(piece.gap == Gap::Space) + piece.token.text.chars().count();
        let is_interrupted = text[previous.token.end()..piece.token.start].contains(['\n', '\r', '/']);
        if is_interrupted || column > WIDTH || is_start && !is_brace(previous, "{") {
            return None;
        }
    }
    None
}

/// Puts each comment after the token that it followed, on that line if it was, and keeps single empty lines.
fn with_comments<'text>(text: &str, code: Vec<Piece<'text>>, comments: Vec<Token<'text>>) -> Vec<Piece<'text>> {
    let mut pieces: Vec<Piece> = Vec::with_capacity(code.len() + comments.len());
    let mut comments = comments.into_iter().peekable();
    let comment = |token, indent| Piece {
        token,
        gap: Gap::Space,
        role: Role::Comment,
        indent,
        is_start: false,
        is_inline: false,
    };
    let mut push = |mut piece: Piece<'text>| {
        if let Some(previous) = pieces.last() {
            let written = written_break(&text[previous.token.end()..piece.token.start]);
            let ends_block = is_brace(&piece, "}");
            if previous.role == Role::Comment || piece.role == Role::Comment {
                let is_tight = matches!(previous.role, Role::Opener | Role::ListOpener)
                    || piece.role == Role::Closer
                    || piece.token.kind == Kind::Separator;
                let same_line = if is_tight && !piece.token.text.starts_with("//") { Gap::None } else { Gap::Space };
                piece.gap = match written {
                    Some(_) => Gap::Line,
                    None if piece.is_start || ends_block => Gap::Line,
                    None => same_line,
                };
            }
            if piece.gap == Gap::Line && written == Some(Gap::EmptyLine) && !ends_block && !is_brace(previous, "{") {
                piece.gap = Gap::EmptyLine;
            }
        }
        pieces.push(piece);
    };
    for piece in code {
        let indent = piece.indent + if is_brace(&piece, "}") { INDENT } else { 0 };
        while let Some(token) = comments.next_if(|comment| comment.start < piece.token.start) {
            push(comment(token, indent));
        }
        push(piece);
    }
    comments.for_each(|token| push(comment(token, 0)));
    pieces
}
