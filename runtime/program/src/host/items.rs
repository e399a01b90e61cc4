//! The items of a `print` or `write`, and the line that `print` makes of them.

use std::io::Write;

use crate::data::{self, Styled};
use crate::element::Element;
use crate::fault::Stop;
use crate::strings::Strings;
use crate::style::{Notation, Style};

const PIECE_BYTES: usize = 1 << 16;

/// Something to print: a scalar has an empty shape.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub element: Element,
    pub shape: &'a [usize],
    pub cells: &'a [u8],
}

/// The arguments of `Service::Describe`. The format is parsed once the item's type is known.
pub(super) struct Description {
    pub position: usize,
    pub format: String,
    pub is_complex: bool,
}

/// The items with what has been said about them.
pub(super) fn styled<'a>(
    items: &[Item<'a>],
    descriptions: &[Description],
    strings: &'a Strings,
) -> Result<Vec<Styled<'a>>, Stop> {
    let arrays = items.iter().map(|&Item { element, shape, cells }| data::Array { element, shape, cells, strings });
    let mut items: Vec<_> = arrays.map(|array| Styled { array, style: Style::default() }).collect();
    for Description { position, format, is_complex } in descriptions {
        let unfit = |cause: String| Stop::fault(format!("cannot show item {position}: {cause}"));
        let Styled { array, style } = items.get_mut(*position).ok_or_else(|| unfit("there is no such item".into()))?;
        *style = Style::new(format, *is_complex, array.element, array.shape).map_err(unfit)?;
    }
    Ok(items)
}

/// Writes the line in pieces, since an array may be too large to format at once.
pub(super) fn print_line(out: &mut impl Write, items: &[Styled]) -> std::io::Result<()> {
    let mut piece = String::new();
    for item in items {
        for index in 0..item.count() {
            if index > 0 {
                piece.push(' ');
            }
            item.push(&mut piece, Notation::Printed, index);
            if piece.len() > PIECE_BYTES {
                out.write_all(std::mem::take(&mut piece).as_bytes())?;
            }
        }
    }
    piece.push('\n');
    out.write_all(piece.as_bytes())
}
