//! Decides which of the grammar's `missing_*` and `stray_*` rules are mistakes, and which only follow from one.

use std::collections::HashSet;
use std::ops::Range;

use super::explain::{Mistake, expectation};
use super::prescan::token_length;
use super::{Pair, Rule, words};
use crate::diagnostic::{Code, Diagnostic, Diagnostics, count};
use crate::source::Span;

/// Where the syntax errors of a file are, in ascending order.
#[derive(Default)]
pub struct Damage(Vec<usize>);

impl Damage {
    pub fn touches(&self, pair: &Pair) -> bool {
        let span = pair.as_span();
        let first = self.0.partition_point(|&offset| offset < span.start());
        let near = self.0.get(first).is_some_and(|&offset| offset <= span.end());
        near && pair.clone().into_inner().flatten().any(|inner| is_error(inner.as_rule()))
    }
}

fn is_error(rule: Rule) -> bool {
    expectation(rule).is_some()
}

fn closes_on_first_line(text: &str) -> bool {
    let line = text.lines().next().unwrap_or_default();
    line.matches(')').count() > line.matches('(').count()
}

/// What is known of the rules around the one at hand.
#[derive(Clone, Copy, Default)]
struct Context {
    /// Where the statement or function starts whose `}` should be indented alike.
    owner: usize,
    /// Where the simple statement or function header ends.
    statement_end: usize,
    in_loop_header: bool,
}

#[derive(Default)]
struct Reporter<'a> {
    file: u32,
    text: &'a str,
    found: Vec<Diagnostic>,
    damage: Damage,
    /// Errors before this offset follow from the last one reported.
    quiet_until: usize,
    /// Braces may pair up otherwise than the author meant.
    braces_upset: bool,
    /// An error was reported that may be a lost brace, which would explain later errors about braces.
    braces_suspect: bool,
    /// Text follows the end of the module.
    has_tail: bool,
    /// The first `{` whose `}` is indented too little, and the first `}` that is indented too much.
    underclosed: Option<usize>,
    overclosed: Option<usize>,
    keywords_as_names: HashSet<&'a str>,
    semicolons: Vec<usize>,
}

/// Gives `None` if the declarations cannot be told apart.
pub fn report(file: u32, text: &str, root: &Pair, diagnostics: &mut Diagnostics) -> Option<Damage> {
    let is_amiss = |rule| is_error(rule) || rule == Rule::stray_semicolon;
    if !root.clone().into_inner().flatten().any(|pair| is_amiss(pair.as_rule())) {
        return Some(Damage::default());
    }
    let has_tail = root.clone().into_inner().any(|pair| pair.as_rule() == Rule::stray_tail);
    let mut reporter = Reporter { file, text, has_tail, ..Reporter::default() };
    reporter.walk(root, Context::default());
    reporter.semicolons().into_iter().chain(reporter.found).for_each(|error| diagnostics.push(error));
    (!reporter.braces_upset).then_some(reporter.damage)
}

impl<'a> Reporter<'a> {
    fn walk(&mut self, parent: &Pair, context: Context) {
        let mut parts = parent.clone().into_inner().peekable();
        let mut closed = true;
        while let Some(pair) = parts.next() {
            let (rule, start) = (pair.as_rule(), pair.as_span().start());
            let mut inner = context;
            if rule != Rule::block || parent.as_rule() == Rule::block {
                inner.owner = start;
            }
            if matches!(rule, Rule::simple | Rule::variable | Rule::constant | Rule::return_ | Rule::header) {
                inner.statement_end = start + pair.as_str().trim_end().len();
            }
            inner.in_loop_header = rule != Rule::block && (context.in_loop_header || rule == Rule::for_);
            closed &= rule != Rule::missing_rbrace;
            if rule == Rule::stray_semicolon {
                let is_written = self.text[start..].starts_with(';');
                self.semicolons.extend((is_written && start >= self.quiet_until).then_some(start));
            } else if is_error(rule) {
                self.error(&pair, parent, context);
                self.braces_upset |= match rule {
                    Rule::stray_header => parts.peek().is_none_or(|next| next.as_rule() != Rule::block),
                    Rule::stray_item => self.has_tail,
                    Rule::missing_module | Rule::missing_block | Rule::missing_item_brace => true,
                    _ => matches!(
                        rule,
                        Rule::missing_rbrace | Rule::stray_tail | Rule::stray_quote | Rule::missing_string
                    ),
                };
            } else {
                self.walk(&pair, inner);
            }
        }
        if parent.as_rule() == Rule::block && closed && parent.as_str().contains('\n') {
            let (opener, closer) = (parent.as_span().start(), parent.as_span().end() - 1);
            let (wanted, found) = (self.indentation(context.owner), self.indentation(closer));
            let starts_line = self.line_before(closer).trim_start_matches([' ', '\t', '}']).is_empty();
            self.underclosed = self.underclosed.or((found < wanted).then_some(opener));
            self.overclosed = self.overclosed.or((found > wanted && starts_line).then_some(closer));
        }
    }

    fn line_before(&self, offset: usize) -> &'a str {
        self.text[..offset].rsplit('\n').next().unwrap_or_default()
    }

    fn indentation(&self, offset: usize) -> usize {
        self.line_before(offset).bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
    }

    fn character_at(&self, offset: usize) -> Span {
        Span::new(self.file, offset..offset + 1)
    }

    fn error(&mut self, pair: &Pair, parent: &Pair, context: Context) {
        let (mut rule, offset) = (pair.as_rule(), pair.as_span().start());
        self.damage.0.push(offset);
        // The parser may have stopped at the blank that stands for a `;`.
        let offset = offset + usize::from(self.text[offset..].starts_with(|blank| matches!(blank, '\t'..=' ')));
        let is_outside_functions = matches!(rule, Rule::stray_item | Rule::stray_tail);
        let is_about_braces = is_outside_functions && self.has_tail || rule == Rule::missing_rbrace;
        if self.braces_upset && is_outside_functions || (self.braces_upset || self.braces_suspect) && is_about_braces {
            return;
        }
        let (before, rest) = (self.text[..offset].trim_end(), &self.text[offset..]);
        let starts_line = self.text[before.len()..offset].contains('\n') || rest.is_empty();
        if rule == Rule::stray_print_item
            && starts_line
            && !pair.as_str().starts_with(',')
            && !closes_on_first_line(rest)
        {
            rule = Rule::missing_rparen;
        }
        // What is missing belongs at the end of the last line, not at the start of the next.
        let is_absence = pair.as_str().is_empty() || matches!(rule, Rule::stray_header | Rule::missing_rparen);
        let at = match is_absence && starts_line && !before.is_empty() {
            true => before.len()..before.len(),
            false => offset..offset + token_length(rest),
        };
        if at.start < self.quiet_until {
            return;
        }
        self.quiet_until = self.line_end(at.start).max(context.statement_end).max(pair.as_span().end()) + 1;
        let found = &rest[..token_length(rest)];
        if self.keywords_as_names.contains(found) {
            return;
        }
        if rule == Rule::missing_name && !at.is_empty() && words::is_keyword(found) {
            self.keywords_as_names.insert(found);
        }
        let error = if is_outside_functions && self.has_tail && before.ends_with('}') {
            self.extra_brace(before.len() - 1, at)
        } else {
            let (parent_rule, in_loop_header) = (parent.as_rule(), context.in_loop_header);
            let span = Span::new(self.file, at);
            let mistake = Mistake { rule, parent: parent_rule, is_absence, in_loop_header, before, found, rest, span };
            self.with_opener(mistake.describe(), rule, parent)
        };
        self.found.push(error);
        self.braces_suspect |= matches!(rule, Rule::stray_header | Rule::stray_print_item) || found == "else";
        if rule == Rule::missing_module || self.found.len() > crate::limits::ERRORS {
            self.quiet_until = usize::MAX;
        }
    }

    fn line_end(&self, offset: usize) -> usize {
        self.text[offset..].find('\n').map_or(self.text.len(), |length| offset + length)
    }

    /// The module ended early, and `stranded` is the first thing that no longer has a place.
    fn extra_brace(&self, last_closer: usize, stranded: Range<usize>) -> Diagnostic {
        let closer = self.character_at(self.overclosed.unwrap_or(last_closer));
        Diagnostic::error(Code::Unexpected, closer, "there is a `}` too many")
            .label("probably this one")
            .related(Span::new(self.file, stranded), "which leaves this outside its block")
            .hint("remove it, or add the `{` that it should close")
    }

    fn with_opener(&self, error: Diagnostic, rule: Rule, parent: &Pair) -> Diagnostic {
        let find = |bracket| parent.as_str().find(bracket).map(|at| parent.as_span().start() + at);
        let opener = match rule {
            Rule::missing_rparen => find('('),
            Rule::missing_rbracket => find('['),
            Rule::missing_rbrace => self.underclosed.or(find('{')),
            _ => None,
        };
        match opener {
            Some(opener) => error.related(self.character_at(opener), "to close this"),
            None => error,
        }
    }

    /// Semicolons are one habit, so they get one message, and they do not keep the rest from being checked.
    fn semicolons(&self) -> Option<Diagnostic> {
        let (&first, others) = self.semicolons.split_first()?;
        let error = Diagnostic::error(Code::Unexpected, self.character_at(first), "statements end without `;`");
        Some(match others.len() {
            0 => error.label("remove this"),
            others => error.label("remove this").hint(format!("this file has {}", count(others, "other"))),
        })
    }
}
