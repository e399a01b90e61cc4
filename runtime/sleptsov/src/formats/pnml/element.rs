//! An XML document as a tree, without its namespaces and its drawing.

use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::formats::{ReadError, quoted};

const MOST_DEPTH: usize = 256;

#[derive(Default)]
pub struct Element {
    pub name: String,
    pub offset: usize,
    attributes: Vec<(String, String)>,
    pub children: Vec<Element>,
    text: String,
}

impl Element {
    /// Gives an element without a name, whose children are those of the document.
    pub fn parse(bytes: &[u8]) -> Result<Self, ReadError> {
        if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] = bytes {
            return Err(ReadError::expected(0, "PNML", bytes));
        }
        let text =
            str::from_utf8(bytes).map_err(|error| ReadError::at(error.valid_up_to(), "save the file as UTF-8 text"))?;
        let content = text.trim_start_matches('\u{feff}');
        let (mut reader, skipped) = (Reader::from_str(content), text.len() - content.len());
        reader.config_mut().expand_empty_elements = true;
        let (mut current, mut outer) = (Self::default(), Vec::new());
        loop {
            let offset = skipped + reader.buffer_position() as usize;
            let event = reader
                .read_event()
                .map_err(|error| ReadError::at(skipped + reader.error_position() as usize, error))?;
            match event {
                Event::Start(_) if outer.len() == MOST_DEPTH => {
                    return Err(ReadError::at(offset, format!("elements nest more than {MOST_DEPTH} deep")));
                }
                Event::Start(start) => {
                    let element = Self::new(&start, offset).map_err(|error| ReadError::at(offset, error))?;
                    outer.push(std::mem::replace(&mut current, element));
                }
                Event::End(_) => {
                    let done = std::mem::replace(&mut current, outer.pop().expect("the reader matches the tags"));
                    current.children.extend((done.name != "graphics").then_some(done));
                }
                Event::Text(text) if current.text.is_empty() => current.text = text.trim_start().into(),
                Event::Text(text) => current.text += &text,
                Event::CData(text) => current.text += &text,
                Event::GeneralRef(name) => {
                    current.text += &unescape(&format!("&{};", &*name)).map_err(|_| {
                        ReadError::expected(offset, "an entity that XML itself defines", name.as_bytes())
                    })?;
                }
                Event::Eof if outer.is_empty() => return Ok(current),
                Event::Eof => return Err(current.error(format!("this {} is not closed", quoted(&current.name)))),
                _ => {}
            }
        }
    }

    fn new(start: &BytesStart, offset: usize) -> quick_xml::Result<Self> {
        let mut attributes = Vec::new();
        for attribute in start.attributes() {
            let attribute = attribute?;
            attributes
                .push((attribute.key.into_inner().into(), attribute.normalized_value(XmlVersion::Implicit1_0)?.into()));
        }
        Ok(Self { name: start.local_name().into_inner().into(), offset, attributes, ..Self::default() })
    }

    pub fn error(&self, why: impl ToString) -> ReadError {
        ReadError::at(self.offset, why)
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|attribute| attribute.0 == name).map(|attribute| attribute.1.trim())
    }

    pub fn required(&self, name: &str) -> Result<&str, ReadError> {
        self.attribute(name).ok_or_else(|| self.error(format!("this {} has no `{name}`", quoted(&self.name))))
    }

    pub fn child(&self, name: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.name.eq_ignore_ascii_case(name))
    }

    /// What a label says. The standard puts that in a `text`, and older files in a `value`.
    pub fn label(&self, name: &str) -> Option<&str> {
        let Some(label) = self.child(name) else { return self.attribute(name) };
        let holder = label.child("text").or(label.child("value")).unwrap_or(label);
        Some(label.attribute("value").unwrap_or(holder.text.trim()))
    }
}
