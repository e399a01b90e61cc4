//! Tina's drawings. A line is a record whose fields go by position, since a label can look like an anchor.

use logos::Logos;

use super::tina::{Draft, Label, TIMED, Word};
use super::{Model, ReadError, Timing, quoted};

#[derive(Logos, Clone, Copy, PartialEq)]
#[logos(utf8 = false, skip br"[ \t\x0b\x0c]+", skip(br"(?-u:#[^\r\n]*)", allow_greedy = true))]
enum Token {
    #[regex(br"(?-u:[^ \t\x0b\x0c\r\n{#][^ \t\x0b\x0c\r\n]*)")]
    #[regex(br"(?-u:\{([^\\}]|\\[\x00-\xff])*\})")]
    Field,
    #[regex(br"[\r\n]")]
    LineEnd,
}

const ANCHORS: [&[u8]; 9] = [b"n", b"s", b"e", b"w", b"ne", b"nw", b"se", b"sw", b"c"];

pub fn read(bytes: &[u8], timing: Timing) -> Result<Model, ReadError> {
    let mut lexer = super::lexer::<Token>(bytes);
    let (mut draft, mut fields, mut labels) = (Draft::default(), Vec::new(), Vec::new());
    loop {
        let token = lexer.next();
        let word = Word { text: lexer.slice(), offset: lexer.span().start };
        match token {
            Some(Ok(Token::Field)) => fields.push(word),
            Some(Err(())) => return Err(ReadError::at(word.offset, "this `{` is not closed")),
            Some(Ok(Token::LineEnd)) | None => {
                if let Some((kind, fields)) = fields.split_first() {
                    record(&mut draft, *kind, fields, &mut labels, timing)?;
                }
                fields.clear();
            }
        }
        if token.is_none() {
            break;
        }
    }
    draft.substitute(&labels)?;
    draft.finish(bytes.len())
}

fn is_anchor(word: &Word) -> bool {
    ANCHORS.contains(&word.text)
}

fn record<'b>(
    draft: &mut Draft,
    kind: Word,
    fields: &[Word<'b>],
    labels: &mut Vec<(u32, Word<'b>)>,
    timing: Timing,
) -> Result<(), ReadError> {
    let malformed = |form| Err(ReadError::at(kind.offset, format!("expected `{form}`")));
    let complete = fields.last().is_some_and(is_anchor);
    match (kind.text, fields) {
        (b"p", &[_, _, name, tokens, _] | &[_, _, name, tokens, _, _, _]) if complete => {
            refuse_second_declaration(draft, name)?;
            let place = draft.place(name)?;
            draft.net.marking[place as usize] = tokens.number("the tokens of a place")?;
            Ok(())
        }
        (b"t", &[_, _, name, earliest, latest, _] | &[_, _, name, _, earliest, latest, _, _, _]) if complete => {
            refuse_second_declaration(draft, name)?;
            if timing == Timing::Refuse && (earliest.text, latest.text) != (b"0", b"w") {
                return Err(ReadError::at(earliest.offset, TIMED));
            }
            let transition = draft.transition(name)?;
            labels.extend(fields.get(7).map(|&label| (transition, label)));
            Ok(())
        }
        (b"e", &[from, to, weight, _] | &[from, _, _, to, _, _, weight, _]) if complete => {
            edge(draft, from, to, weight, timing)
        }
        (b"p", _) => malformed("p X Y NAME TOKENS ANCHOR [LABEL ANCHOR]"),
        (b"t", _) => malformed("t X Y NAME 0 w ANCHOR` or `t X Y NAME ANCHOR 0 w ANCHOR LABEL ANCHOR"),
        (b"e", _) => malformed("e FROM [ANGLE RADIUS] TO [ANGLE RADIUS] WEIGHT ANCHOR"),
        // Titles and notes. To skip a longer word could drop a node or an arc unnoticed.
        (&[letter], _) if letter.is_ascii_lowercase() => Ok(()),
        _ => Err(kind.is_not("the letter of a record, such as p, t or e")),
    }
}

fn refuse_second_declaration(draft: &Draft, name: Word) -> Result<(), ReadError> {
    match draft.places.find(name).or(draft.transitions.find(name)) {
        Some(_) => Err(ReadError::at(name.offset, format!("{} is declared twice", quoted(name.text)))),
        None => Ok(()),
    }
}

fn edge(draft: &mut Draft, from: Word, to: Word, weight: Word, timing: Timing) -> Result<(), ReadError> {
    let node = |name| (draft.places.find(name), draft.transitions.find(name));
    let label = || {
        let (sign, text) = weight.text.split_at(weight.text.iter().take_while(|byte| b"?!-".contains(byte)).count());
        match sign {
            b"" | b"?" | b"?-" | b"!" | b"!-" if !text.is_empty() => {
                Label::new(sign, Word { text, offset: weight.offset + sign.len() }, timing)
            }
            _ => Err(weight.is_not("a weight")),
        }
    };
    match (node(from), node(to)) {
        ((Some(place), _), (_, Some(transition))) => draft.add_input(place, transition, label()?),
        ((_, Some(transition)), (Some(place), _)) => draft.add_output(transition, place, label()?, weight.offset)?,
        ((_, Some(upper)), (_, Some(lower))) => draft.priorities.push((upper, lower)),
        ((Some(_), _), (Some(_), _)) => return Err(ReadError::at(from.offset, "an arc cannot join two places")),
        ((None, None), _) => return Err(from.is_not("a place or transition that is declared above")),
        _ => return Err(to.is_not("a place or transition that is declared above")),
    }
    Ok(())
}
