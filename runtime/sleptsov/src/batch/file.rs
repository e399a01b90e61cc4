//! The file of a batch. Each line is a run, in one of three forms that the first such line tells apart.

use logos::Logos;

use crate::formats::{ReadError, lexer, quoted};
use crate::subject::tokens;
use crate::{Assignments, Subject};

#[derive(Logos, Clone, Copy, PartialEq)]
#[logos(utf8 = false, skip br"[ \t\x0b\x0c]+")]
enum Token {
    #[regex(br"(?-u:#[^\r\n]*)", allow_greedy = true)]
    Comment,
    #[regex(br#"(?-u:[^ \t\x0b\x0c\r\n,;="\x23][^ \t\x0b\x0c\r\n,;="]*)"#)]
    Word,
    #[regex(br#"(?-u:"[^"\r\n]*")"#)]
    Quoted,
    #[token(b"=")]
    Equals,
    #[regex(br"[,;]")]
    Separator,
    #[regex(br"[\r\n]")]
    LineEnd,
}

/// Taken for comments, they would drop a run without a word.
const SPREADSHEET_ERRORS: [&str; 7] = ["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"];

struct Cell<'b> {
    text: &'b str,
    offset: usize,
    /// An `=` follows it.
    is_name: bool,
}

enum Form<'b> {
    /// `x=1 a=1,2,3`
    Assignments,
    /// The tokens of every place.
    Markings,
    /// Values below this header. Neighbouring columns of one name are the cells of an array.
    Table(Vec<Cell<'b>>),
}

pub fn read(bytes: &[u8], subject: &Subject) -> Result<Vec<Assignments>, ReadError> {
    let (mut lexer, mut form, mut runs) = (lexer::<Token>(bytes), None, Vec::new());
    while let Some(cells) = line(&mut lexer)? {
        match &form {
            Some(Form::Table(header)) => runs.push(table_row(header, &cells, subject)?),
            Some(Form::Assignments) | None if form.is_some() || cells[0].is_name => {
                runs.push(assignments(&cells, subject)?);
                form = Some(Form::Assignments);
            }
            None if cells[0].text.parse::<f64>().is_err() => form = Some(Form::Table(cells)),
            _ => {
                runs.push(marking(&cells, subject)?);
                form = Some(Form::Markings);
            }
        }
    }
    if runs.is_empty() { Err(ReadError::at(bytes.len(), "the file ends without a run")) } else { Ok(runs) }
}

/// The cells of the next line that has any.
fn line<'b>(lexer: &mut logos::Lexer<'b, Token>) -> Result<Option<Vec<Cell<'b>>>, ReadError> {
    // Where a separator has followed no cell. That does no harm at the end of a line.
    let (mut cells, mut gap, mut is_after_cell) = (Vec::<Cell>::new(), None, false);
    while let Some(token) = lexer.next() {
        let (offset, slice) = (lexer.span().start, lexer.slice());
        match token {
            Ok(Token::Comment) if SPREADSHEET_ERRORS.iter().any(|error| slice.starts_with(error.as_bytes())) => {
                return Err(ReadError::at(offset, "this cell holds a spreadsheet's error"));
            }
            Ok(Token::Comment) => {}
            Ok(Token::LineEnd) if cells.is_empty() => gap = None,
            Ok(Token::LineEnd) => break,
            Ok(Token::Separator) if !is_after_cell => gap = gap.or(Some(offset)),
            Ok(Token::Separator) => {}
            Ok(Token::Equals) if is_after_cell => cells.iter_mut().last().into_iter().for_each(|it| it.is_name = true),
            Ok(Token::Equals) => return Err(ReadError::at(offset, "a name comes before `=`")),
            Ok(Token::Word | Token::Quoted) => {
                if let Some(gap) = gap {
                    return Err(ReadError::at(gap, "this cell is empty"));
                }
                let text = str::from_utf8(slice).map_err(|_| ReadError::at(offset, "save the file as UTF-8 text"))?;
                cells.push(Cell { text: text.trim_matches('"').trim(), offset, is_name: false });
            }
            Err(()) => return Err(ReadError::at(offset, "this quotation mark is not closed")),
        }
        is_after_cell = matches!(token, Ok(Token::Word | Token::Quoted));
    }
    Ok((!cells.is_empty()).then_some(cells))
}

fn assign(name: &Cell, values: &[Cell], subject: &Subject) -> Result<Assignments, ReadError> {
    let value = values.iter().map(|cell| cell.text).collect::<Vec<_>>().join(",");
    subject.assign(name.text, &value).map_err(|why| ReadError::at(values.first().unwrap_or(name).offset, why))
}

fn assignments(cells: &[Cell], subject: &Subject) -> Result<Assignments, ReadError> {
    if !cells[0].is_name {
        let why = format!("expected NAME=VALUE, as on the lines above, found {}", quoted(cells[0].text));
        return Err(ReadError::at(cells[0].offset, why));
    }
    let groups = cells.chunk_by(|_, next| !next.is_name).map(|group| assign(&group[0], &group[1..], subject));
    Ok(groups.collect::<Result<Vec<_>, _>>()?.concat())
}

fn table_row(header: &[Cell], mut cells: &[Cell], subject: &Subject) -> Result<Assignments, ReadError> {
    if cells.len() != header.len() {
        let (found, first, wanted) = (cells.len(), quoted(header[0].text), header.len());
        let why = format!(
            "this row has {found} cells, and the header that starts with {first} has {wanted}; \
             put a title behind `#`, and an array in quotation marks"
        );
        return Err(ReadError::at(cells[0].offset, why));
    }
    let mut all = Assignments::new();
    for names in header.chunk_by(|one, next| one.text == next.text) {
        all.extend(assign(&names[0], cells.split_off(..names.len()).unwrap_or_default(), subject)?);
    }
    Ok(all)
}

fn marking(cells: &[Cell], subject: &Subject) -> Result<Assignments, ReadError> {
    let (found, places) = (cells.len(), subject.ordered.model.own_places);
    if found != places {
        let why =
            format!("a marking has {places} numbers, and this has {found}; to set some places, write PLACE=TOKENS");
        return Err(ReadError::at(cells[0].offset, why));
    }
    let one =
        |(cell, place): (&Cell, _)| Ok((place, tokens(cell.text).map_err(|why| ReadError::at(cell.offset, why))?));
    cells.iter().zip(0..).map(one).collect()
}
