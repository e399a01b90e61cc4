//! Tina's textual format: declarations that accumulate, each begun by a keyword.

use std::collections::BTreeMap;
use std::io::{self, Write};

use logos::{Lexer, Logos};

use super::tina::{Draft, Label, TIMED, Word};
use super::{Condition, MOST_ARCS, Model, ReadError, Timing};
use crate::Arc;

#[derive(Logos, Clone, Copy, PartialEq)]
#[logos(utf8 = false, skip br"[ \t\x0b\x0c\r\n]+", skip(br"(?-u:#[^\r\n]*)", allow_greedy = true))]
enum Token {
    #[regex(b"tr|pl|pr|nt|lb|net", priority = 10)]
    Keyword,
    #[regex(br"[A-Za-z0-9_']+")]
    #[regex(br"(?-u:\{([^\\}]|\\[\x00-\xff])*\})")]
    Name,
    #[regex(br"[\[\]][ 0-9A-Za-z]*,[ 0-9A-Za-z]*[\[\]]")]
    Interval,
    #[regex(br"\*|[?!]-?")]
    ArcSign,
    #[regex(br"->|[:()<>]")]
    Sign,
}

struct Reader<'b> {
    lexer: Lexer<'b, Token>,
    /// The token that the lexer is at.
    token: Option<Result<Token, ()>>,
    draft: Draft,
    /// Whether each place has a `pl` line.
    declared: Vec<bool>,
    /// Names of transitions or places, each with a label. The last for a name counts.
    labels: Vec<[Word<'b>; 2]>,
    timing: Timing,
}

pub fn read(bytes: &[u8], timing: Timing) -> Result<Model, ReadError> {
    let mut lexer = super::lexer(bytes);
    let mut reader = Reader {
        token: lexer.next(),
        lexer,
        draft: Draft::default(),
        declared: Vec::new(),
        labels: Vec::new(),
        timing,
    };
    while reader.token.is_some() {
        match reader.expect(Token::Keyword, "a declaration: tr, pl, pr, net, nt or lb")?.text {
            b"tr" => reader.transition()?,
            b"pl" => reader.place()?,
            b"pr" => reader.priorities()?,
            b"lb" => reader.label_line()?,
            keyword => reader.annotation(keyword)?,
        }
    }
    let labels = reader.labels.iter().filter_map(|&[name, label]| Some((reader.draft.transitions.find(name)?, label)));
    let last_labels: BTreeMap<_, _> = labels.collect();
    reader.draft.substitute(&Vec::from_iter(last_labels))?;
    if reader.declared.iter().filter(|&&declared| declared).count() < reader.draft.net.marking.len() {
        number_places_by_name(&mut reader.draft);
    }
    reader.draft.finish(bytes.len())
}

impl<'b> Reader<'b> {
    /// What the lexer is at. Where that is no token, the rest of the file.
    fn word(&self) -> Word<'b> {
        let (offset, source) = (self.lexer.span().start, self.lexer.source());
        let unknown = || source[offset..].split(u8::is_ascii_whitespace).next().unwrap_or_default();
        Word { text: if self.token == Some(Err(())) { unknown() } else { self.lexer.slice() }, offset }
    }

    fn take(&mut self, token: Token) -> Option<Word<'b>> {
        let word = (self.token == Some(Ok(token))).then(|| self.word())?;
        self.token = self.lexer.next();
        Some(word)
    }

    fn take_sign(&mut self, sign: &[u8]) -> bool {
        self.lexer.slice() == sign && self.take(Token::Sign).is_some()
    }

    fn expect(&mut self, token: Token, what: &str) -> Result<Word<'b>, ReadError> {
        self.take(token).ok_or_else(|| self.word().is_not(what))
    }

    fn label(&mut self) -> Result<Option<Word<'b>>, ReadError> {
        self.take_sign(b":").then(|| self.expect(Token::Name, "a label")).transpose()
    }

    /// Reads `[ARC... -> ARC...]`, and tells `add` whether each arc is before the arrow.
    fn arcs(&mut self, add: impl Fn(&mut Draft, Word, Label, bool) -> Result<(), ReadError>) -> Result<(), ReadError> {
        let has_inputs = self.token == Some(Ok(Token::Name));
        for before_arrow in [true, false] {
            while let Some(name) = self.take(Token::Name) {
                let label = match self.take(Token::ArcSign) {
                    Some(sign) => Label::new(sign.text, self.expect(Token::Name, "a weight")?, self.timing)?,
                    None => Label::Weight(1),
                };
                add(&mut self.draft, name, label, before_arrow)?;
            }
            if before_arrow && !self.take_sign(b"->") {
                return if has_inputs { Err(self.word().is_not("`->`")) } else { Ok(()) };
            }
        }
        Ok(())
    }

    fn transition(&mut self) -> Result<(), ReadError> {
        let name = self.expect(Token::Name, "the name of a transition")?;
        let (transition, label) = (self.draft.transition(name)?, self.label()?);
        self.labels.extend(label.map(|label| [name, label]));
        if let Some(interval) = self.take(Token::Interval)
            && self.timing == Timing::Refuse
            && !interval.text.iter().filter(|&&byte| byte != b' ').eq(b"[0,w[")
        {
            return Err(ReadError::at(interval.offset, TIMED));
        }
        self.arcs(|draft, name, label, before_arrow| {
            let place = draft.place(name)?;
            if !before_arrow {
                return draft.add_output(transition, place, label, name.offset);
            }
            draft.add_input(place, transition, label);
            Ok(())
        })
    }

    fn place(&mut self) -> Result<(), ReadError> {
        let name = self.expect(Token::Name, "the name of a place")?;
        self.label()?;
        let place = self.draft.place(name)?;
        self.declared.resize(self.draft.net.marking.len(), false);
        self.declared[place as usize] = true;
        if self.take_sign(b"(") {
            let word = self.expect(Token::Name, "the tokens of a place")?;
            let tokens = word.number("the tokens of a place")?;
            let earlier = std::mem::replace(&mut self.draft.net.marking[place as usize], tokens);
            if earlier != 0 && earlier != tokens {
                return Err(ReadError::at(word.offset, format!("this place has been given {earlier} tokens already")));
            }
            if !self.take_sign(b")") {
                return Err(self.word().is_not("`)`"));
            }
        }
        self.arcs(|draft, name, label, before_arrow| {
            let transition = draft.transition(name)?;
            if before_arrow {
                return draft.add_output(transition, place, label, name.offset);
            }
            draft.add_input(place, transition, label);
            Ok(())
        })
    }

    fn transitions(&mut self) -> Result<Vec<u32>, ReadError> {
        let first = self.expect(Token::Name, "the name of a transition")?;
        let names: Vec<_> = std::iter::successors(Some(first), |_| self.take(Token::Name)).collect();
        names.into_iter().map(|name| self.draft.transition(name)).collect()
    }

    fn priorities(&mut self) -> Result<(), ReadError> {
        let (left, sign) = (self.transitions()?, self.word());
        let (upper, lower) = match () {
            _ if self.take_sign(b">") => (left, self.transitions()?),
            _ if self.take_sign(b"<") => (self.transitions()?, left),
            _ => return Err(sign.is_not("`>` or `<`")),
        };
        if self.draft.priorities.len() + upper.len() * lower.len() > MOST_ARCS {
            return Err(ReadError::at(sign.offset, format!("there are more than {MOST_ARCS} pairs of priorities")));
        }
        self.draft.priorities.extend(upper.iter().flat_map(|&upper| lower.iter().map(move |&lower| (upper, lower))));
        Ok(())
    }

    fn label_line(&mut self) -> Result<(), ReadError> {
        let labelled = [self.expect(Token::Name, "a name")?, self.expect(Token::Name, "a label")?];
        self.labels.push(labelled);
        Ok(())
    }

    /// The net's name or a note, neither of which bears on a run.
    fn annotation(&mut self, keyword: &[u8]) -> Result<(), ReadError> {
        let names = if keyword == b"nt" { 3 } else { 1 };
        (0..names).try_for_each(|_| self.expect(Token::Name, "a name").map(|_| ()))
    }
}

/// Files that were made from numbered formats call the places p0, p1 and so on, but mention them in any order.
fn number_places_by_name(draft: &mut Draft) {
    let number = |name: &String| name.strip_prefix('p')?.parse::<u64>().ok();
    let Some(numbers) = draft.places.names.iter().map(number).collect::<Option<Vec<_>>>() else { return };
    let mut order: Vec<_> = (0..numbers.len()).collect();
    order.sort_by_key(|&place| numbers[place]);
    let mut moved_to = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&old, new)| moved_to[old] = new);
    draft.net.marking = order.iter().map(|&old| draft.net.marking[old]).collect();
    draft.places.names = order.iter().map(|&old| std::mem::take(&mut draft.places.names[old])).collect();
    draft.renumber_places(&moved_to);
}

fn spelt(name: &str) -> String {
    let mut lexer = Token::lexer(name.as_bytes());
    if !name.starts_with('{') && lexer.next() == Some(Ok(Token::Name)) && lexer.slice() == name.as_bytes() {
        return name.into();
    }
    format!("{{{}}}", name.replace('\\', "\\\\").replace('{', "\\{").replace('}', "\\}"))
}

/// Declares every place first, which keeps their order.
pub(super) fn write(model: &Model, out: &mut Vec<u8>) -> io::Result<()> {
    let mut conditions = model.conditions.clone();
    conditions.sort_by_key(|condition| condition.transition);
    let mut conditions = conditions.into_iter().peekable();
    let place = |index| spelt(&model.places.lettered('p', index));
    let transition = |index| spelt(&model.transitions.lettered('t', index));
    let arcs = |arcs: &[Arc], out: &mut Vec<u8>| {
        arcs.iter().try_for_each(|arc| match arc.weight {
            1 => write!(out, " {}", place(arc.place)),
            weight => write!(out, " {}*{weight}", place(arc.place)),
        })
    };
    for (&tokens, index) in model.net.marking.iter().zip(0..) {
        if tokens == 0 {
            writeln!(out, "pl {}", place(index))
        } else {
            writeln!(out, "pl {} ({tokens})", place(index))
        }?;
    }
    for (one, index) in model.net.transitions.iter().zip(0..) {
        write!(out, "tr {}", transition(index))?;
        arcs(&one.inputs, out)?;
        one.inhibitors.iter().try_for_each(|&inhibitor| write!(out, " {}?-1", place(inhibitor)))?;
        while let Some(Condition { place: tested, threshold, is_test, .. }) =
            conditions.next_if(|it| it.transition == index)
        {
            write!(out, " {}?{}{threshold}", place(tested), if is_test { "" } else { "-" })?;
        }
        write!(out, " ->")?;
        arcs(&one.outputs, out)?;
        writeln!(out)?;
    }
    let priority = |(upper, lower)| writeln!(out, "pr {} > {}", transition(upper), transition(lower));
    model.priority_pairs().into_iter().try_for_each(priority)
}
