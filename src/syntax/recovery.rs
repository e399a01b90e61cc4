//! Turns the grammar's `missing_*` and `stray_*` rules into messages, one for each mistake.

use std::ops::Range;

use super::{Pair, Rule};
use crate::diagnostic::{Code, Diagnostic, Diagnostics, nearest};
use crate::source::Span;

/// Where the syntax errors of a file are, in ascending order.
pub struct Damage(Vec<usize>);

impl Damage {
    pub fn touches(&self, pair: &Pair) -> bool {
        let span = pair.as_span();
        let first = self.0.partition_point(|&offset| offset < span.start());
        let near = self.0.get(first).is_some_and(|&offset| offset <= span.end());
        near && pair.clone().into_inner().flatten().any(|inner| is_error(inner.as_rule()))
    }
}

fn expectation(rule: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::missing_block | Rule::stray_header => "`{`",
        Rule::missing_chevrons => "`>>>`",
        Rule::missing_colon => "`:`",
        Rule::missing_comma => "`,`",
        Rule::missing_equals => "`=`",
        Rule::missing_expr => "an expression",
        Rule::missing_item_brace | Rule::missing_rbrace => "`}`",
        Rule::missing_lparen => "`(`",
        Rule::missing_module => "a module name and `{`",
        Rule::missing_name => "a name",
        Rule::missing_rbracket => "`]`",
        Rule::missing_result => "`:` and a result type",
        Rule::missing_rparen => "`)`",
        Rule::missing_semicolon => "`;`",
        Rule::missing_string => "a file name in quotes",
        Rule::missing_type => "a type",
        Rule::stray_item => "a declaration",
        Rule::stray_print_item => "a string or `{`",
        Rule::stray_quote => "a closing quote",
        Rule::stray_statement => "a statement",
        Rule::stray_tail => "the end of the file",
        _ => return None,
    })
}

fn is_error(rule: Rule) -> bool {
    expectation(rule).is_some()
}

/// After one of these, braces may pair up otherwise than the author meant.
fn upsets_braces(rule: Rule) -> bool {
    use Rule::*;
    matches!(rule, missing_module | missing_block | missing_item_brace | missing_rbrace | stray_item | stray_tail)
}

struct Reporter<'a> {
    file: u32,
    text: &'a str,
    diagnostics: &'a mut Diagnostics,
    offsets: Vec<usize>,
    /// Errors before this offset follow from the last one reported.
    quiet_until: usize,
    braces_upset: bool,
    misaligned_block: Option<usize>,
}

/// Gives `None` if the declarations cannot be told apart.
pub fn report(file: u32, text: &str, root: &Pair, diagnostics: &mut Diagnostics) -> Option<Damage> {
    if !root.clone().into_inner().flatten().any(|pair| is_error(pair.as_rule())) {
        return Some(Damage(Vec::new()));
    }
    let offsets = Vec::new();
    let mut reporter =
        Reporter { file, text, diagnostics, offsets, quiet_until: 0, braces_upset: false, misaligned_block: None };
    reporter.walk(root.clone(), 0);
    (!reporter.braces_upset).then_some(Damage(reporter.offsets))
}

impl Reporter<'_> {
    /// `statement_end` is where the simple statement or function header around `parent` ends.
    fn walk(&mut self, parent: Pair, statement_end: usize) {
        for pair in parent.clone().into_inner() {
            let rule = pair.as_rule();
            if is_error(rule) {
                self.error(&pair, &parent, statement_end);
            } else if matches!(rule, Rule::simple | Rule::variable | Rule::constant | Rule::return_ | Rule::header) {
                self.walk(pair.clone(), pair.as_span().start() + pair.as_str().trim_end().len());
            } else {
                self.walk(pair, statement_end);
            }
        }
        let span = parent.as_span();
        if parent.as_rule() == Rule::block && self.misaligned_block.is_none() && parent.as_str().contains('\n') {
            let misaligned = self.indentation(span.start()) > self.indentation(span.end() - 1);
            self.misaligned_block = misaligned.then_some(span.start());
        }
    }

    fn indentation(&self, offset: usize) -> usize {
        let line = self.text.as_bytes()[..offset].iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        self.text[line..].bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
    }

    fn error(&mut self, pair: &Pair, parent: &Pair, statement_end: usize) {
        let (rule, offset) = (pair.as_rule(), pair.as_span().start());
        self.offsets.push(offset);
        let follows_from_braces = self.braces_upset && upsets_braces(rule);
        self.braces_upset |= upsets_braces(rule) || pair.as_str().starts_with("/*");
        let at = self.blame(pair);
        if at.start < self.quiet_until || follows_from_braces {
            return;
        }
        let line_end = self.text[at.start..].find('\n').map_or(self.text.len(), |length| at.start + length);
        self.quiet_until = line_end.max(statement_end).max(pair.as_span().end()) + 1;
        if rule == Rule::missing_module {
            self.quiet_until = usize::MAX;
        }
        let diagnostic = self.describe(pair, parent, Span::new(self.file, at));
        self.diagnostics.push(diagnostic);
    }

    /// The token that was found, or the end of the last one if what is missing belongs on that line.
    fn blame(&self, pair: &Pair) -> Range<usize> {
        let offset = pair.as_span().start();
        let mut before = self.text[..offset].trim_end();
        while let Some(comment) = before.rsplit('\n').next().and_then(|line| line.find("//").map(|at| line.len() - at))
        {
            before = before[..before.len() - comment].trim_end();
        }
        let on_later_line = self.text[before.len()..offset].contains('\n') || offset == self.text.len();
        if pair.as_str().is_empty() && on_later_line && !before.is_empty() {
            before.len()..before.len()
        } else {
            offset..offset + token(&self.text[offset..]).len()
        }
    }

    fn describe(&self, pair: &Pair, parent: &Pair, span: Span) -> Diagnostic {
        let rule = pair.as_rule();
        let rest = &self.text[pair.as_span().start()..];
        let found = token(rest);
        if rest.starts_with("/*") {
            return Diagnostic::error(Code::Unclosed, span, "this comment never ends").hint("close it with `*/`");
        }
        if rule == Rule::stray_quote {
            return Diagnostic::error(Code::Unclosed, span, "this quote is not closed on its line")
                .hint("write a line break inside a string as `\\n`");
        }
        let expected = expectation(rule).expect("only errors are described");
        let message = match found {
            "" => format!("expected {expected}, found the end of the file"),
            _ if span.start == span.end => format!("expected {expected}"),
            _ => format!("expected {expected}, found `{}`", found.escape_debug()),
        };
        let code = if pair.as_str().is_empty() { Code::Expected } else { Code::Unexpected };
        let mut diagnostic = Diagnostic::error(code, span, message).label(format!("expected {expected}"));
        if let Some(opener) = self.opener(rule, parent) {
            diagnostic = diagnostic.related(Span::new(self.file, opener..opener + 1), "to close this");
        }
        match hint(rule, parent.as_rule(), found) {
            Some(hint) => diagnostic.hint(hint),
            None => diagnostic,
        }
    }

    fn opener(&self, rule: Rule, parent: &Pair) -> Option<usize> {
        let find = |bracket| parent.as_str().find(bracket).map(|at| parent.as_span().start() + at);
        match rule {
            Rule::missing_rparen => find('('),
            Rule::missing_rbracket => find('['),
            Rule::missing_rbrace => self.misaligned_block.or(find('{')),
            _ => None,
        }
    }
}

fn token(text: &str) -> &str {
    let word = text.bytes().take(40).take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
    let symbol = ["<<<", ">>>", "++", "--", "==", "/*"].into_iter().find(|symbol| text.starts_with(symbol));
    let length = symbol.map_or_else(|| text.chars().next().map_or(0, char::len_utf8), str::len);
    &text[..word.max(length)]
}

fn hint(rule: Rule, parent: Rule, found: &str) -> Option<String> {
    const DECLARATIONS: [&str; 10] =
        ["var", "const", "include", "seq", "map", "reduction", "scan", "stencil", "dp", "recursion"];
    let hint = match (rule, found) {
        (Rule::missing_module, _) => "a file is one module: `name { ... }`",
        (Rule::missing_semicolon, _) => "write `for var Int i = 0; i < n; i++ { ... }`, without parentheses",
        (Rule::missing_rparen, _) if parent == Rule::arguments && found == "=" => "arguments have no names",
        (Rule::missing_result, _) => "write `seq f(Int x) : Int`, or for a pattern `map f([Int] a) : [Int] out`",
        (Rule::missing_name, _) if parent != Rule::header => "a type comes before the name, as in `var Int count`",
        (Rule::stray_print_item, _) => "items have no commas between them and values go in braces: `\"n = \" {n}`",
        (Rule::stray_tail, _) => "the module has already ended; look for a `}` too many above",
        (_, ";") => "statements end without `;`",
        (_, "++" | "--") => "`++` and `--` follow a variable in a statement of their own, and have no value",
        (_, ".") => "values have no fields; the length of an array `a` is `#a`",
        (Rule::stray_header, "=") => "compare with `==`",
        (Rule::stray_statement, "else") => "`else` directly follows the `}` of an `if`",
        (Rule::missing_block | Rule::stray_header, _) => "a body always has braces",
        (Rule::stray_item, _) => match nearest(found, DECLARATIONS) {
            Some(keyword) => return Some(format!("did you mean `{keyword}`?")),
            None => "a declaration starts with `var`, `const`, `include`, `seq` or the kind of a pattern",
        },
        _ => return None,
    };
    Some(hint.to_owned())
}
