//! The files that hold nets. Each reader takes bytes and does no I/O; a [`Hierarchy`] reads a file with its subnets.

mod annex;
mod conditions;
mod dot;
mod header;
mod link;
mod load;
pub mod lsn;
pub mod mcc;
mod model;
pub mod msn;
pub mod ndr;
mod numbers;
mod pnml;
mod priority;
mod tina;
pub mod tina_net;

use std::path::Path;

pub use conditions::Condition;
pub use load::{Hierarchy, read_to_end};
pub use model::{Mapping, Model, Names, Ordered, Role, Substitution};

/// The most places, and the most transitions, of a net.
pub const MOST_NODES: usize = 1 << 24;
/// The most arcs and priorities that linking, or a priority between two lists, may make.
pub const MOST_ARCS: usize = 1 << 26;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Mcc,
    Msn,
    /// Both dialects. Reading either of these two takes both, and only HSN is written without linking.
    Lsn,
    Hsn,
    Ndr,
    Net,
    Pnml,
    Dot,
    /// For the Sleptsov net machine of the Arduino IDE.
    Header,
}

/// What becomes of time intervals and stopwatch arcs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    Refuse,
    Drop,
}

impl Format {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name.to_ascii_lowercase().as_str() {
            "mcc" => Self::Mcc,
            "msn" => Self::Msn,
            "lsn" | "txt" => Self::Lsn,
            "hsn" => Self::Hsn,
            "pnml" => Self::Pnml,
            "h" => Self::Header,
            "ndr" => Self::Ndr,
            "net" => Self::Net,
            "dot" | "gv" => Self::Dot,
            _ => return None,
        })
    }

    pub fn of(path: &Path) -> Option<Self> {
        Self::named(path.extension()?.to_str()?)
    }

    /// The model's substitutions are not linked.
    pub fn read(self, bytes: &[u8]) -> Result<Model, ReadError> {
        self.read_with(bytes, Timing::Refuse)
    }

    pub fn read_with(self, bytes: &[u8], timing: Timing) -> Result<Model, ReadError> {
        let commented = |model, sign| Model { trailer: annex::from_comments(bytes, sign), ..model };
        let mut model = match self {
            Self::Mcc => mcc::read_model(bytes)?,
            Self::Msn => msn::read(bytes)?,
            Self::Lsn | Self::Hsn => commented(lsn::read(bytes)?, b';'),
            Self::Ndr => ndr::read(bytes, timing)?,
            Self::Net => commented(tina_net::read(bytes, timing)?, b'#'),
            Self::Pnml => pnml::read(bytes, timing)?,
            Self::Dot => return Err(ReadError::at(0, "DOT is written for drawing, and cannot be read back")),
            Self::Header => {
                return Err(ReadError::at(0, "a C header cannot be read back; give the net that it was made from"));
            }
        };
        let mark = &crate::interface::MARK.as_bytes()[1..];
        let start = || bytes.windows(mark.len()).position(|window| window == mark).map_or(0, |at| at.saturating_sub(1));
        model.adopt_interface().map_err(|why| ReadError::at(start(), why))?;
        Ok(model)
    }

    /// Only HSN takes a model that is not linked.
    pub fn write(self, model: &Model) -> Result<String, String> {
        let ordered = model.clone().ordered()?;
        if model.net.transitions.is_empty() && !matches!(self, Self::Net | Self::Pnml | Self::Dot) {
            return Err("the net has no transition, and this format needs one".into());
        }
        let (mut out, plain) = (Vec::new(), || model.clone().without_conditions());
        let commented = |interface: Option<String>, sign| interface.map(|text| annex::as_comments(&text, sign));
        let written = match self {
            Self::Mcc => mcc::write_ordered(&ordered, &mut out)
                .map(|()| ordered.model.interface_with_names(Some(&ordered.origins))),
            Self::Msn => msn::write(&plain(), &mut out).map(|()| ordered.model.interface_with_names(None)),
            Self::Lsn | Self::Hsn => {
                lsn::write(&plain(), &mut out).map(|()| commented(ordered.model.interface_with_names(None), ';'))
            }
            Self::Net => tina_net::write(model, &mut out).map(|()| commented(model.interface_beside_names(), '#')),
            Self::Pnml => pnml::write(model, model.interface_beside_names().as_deref(), &mut out).map(|()| None),
            Self::Dot => dot::write(model, &mut out).map(|()| None),
            Self::Header => header::write(&ordered, &mut out).map(|()| None),
            Self::Ndr => return Err("a drawing is not written".into()),
        };
        let interface = written.map_err(|error| error.to_string())?.unwrap_or_default();
        Ok(String::from_utf8_lossy(&out).into_owned() + &interface)
    }

    /// `text` with a remark before it, if the format allows one there.
    pub fn with_remark(self, text: String, remark: &str) -> String {
        match self {
            Self::Mcc | Self::Msn => text,
            Self::Lsn | Self::Hsn => format!("; {remark}\n{text}"),
            Self::Ndr | Self::Net => format!("# {remark}\n{text}"),
            Self::Dot | Self::Header => format!("// {remark}\n{text}"),
            Self::Pnml => text.replacen('\n', &format!("\n<!-- {remark} -->\n"), 1),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ReadError {
    /// In bytes from the start of the file.
    pub offset: usize,
    pub message: String,
}

impl ReadError {
    pub fn at(offset: usize, message: impl ToString) -> Self {
        Self { offset, message: message.to_string() }
    }

    /// `found` is empty at the end of the file.
    fn expected(offset: usize, what: impl std::fmt::Display, found: &[u8]) -> Self {
        let found = match found {
            [] => "the end of the file".into(),
            [b'\r' | b'\n', ..] => "the end of the line".into(),
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "UTF-16 text; save the file as ASCII or UTF-8".into(),
            _ => quoted(found),
        };
        Self::at(offset, format!("expected {what}, found {found}"))
    }

    /// As `name:line:column: message`.
    pub fn locate(&self, name: impl std::fmt::Display, bytes: &[u8]) -> String {
        let before = &bytes[..self.offset.min(bytes.len())];
        let column = 1 + before.iter().rev().take_while(|byte| !b"\r\n".contains(byte)).count();
        format!("{name}:{}:{column}: {}", aptc_data::input::line_at(bytes, before.len()), self.message)
    }
}

/// The start of some text from a file, fit for a message.
pub(super) fn quoted(text: impl AsRef<[u8]>) -> String {
    const SHOWN: usize = 40;
    let text = text.as_ref();
    let shown = String::from_utf8_lossy(&text[..text.len().min(SHOWN)]);
    format!("`{}{}`", printable(&shown), if text.len() > SHOWN { "..." } else { "" })
}

/// On one line, and with nothing that a terminal would obey.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    text.chars().for_each(|one| if one.is_control() { shown.extend(one.escape_default()) } else { shown.push(one) });
    shown
}

/// A lexer that starts after the byte order mark, if there is one.
pub(super) fn lexer<'b, T: logos::Logos<'b, Source = [u8], Extras = ()>>(bytes: &'b [u8]) -> logos::Lexer<'b, T> {
    let mut lexer = T::lexer(bytes);
    lexer.bump(if bytes.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 });
    lexer
}
