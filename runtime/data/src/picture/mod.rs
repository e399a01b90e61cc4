//! Images, as arrays of their sample values.

mod decode;
mod encode;
mod tiff;

pub(crate) use encode::encode;

use crate::element::Element;
use crate::error::Fault;
use crate::number::{Number, load_cell};
use crate::values::Values;
use crate::{EXPANDED_LIMIT, Severity};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Png,
    Pgm,
    Ppm,
    Jpeg,
    Bmp,
    Tiff,
}

/// A decoded image.
struct Picture {
    /// More than one only in a TIFF file.
    pages: usize,
    height: usize,
    width: usize,
    channels: usize,
    stored: Element,
    samples: Vec<u8>,
}

impl Kind {
    /// The most bytes that a file of this length can rightly decode to.
    fn decoded_limit(self, length: usize) -> usize {
        let expansion = match self {
            // Deflate expands 1032 times at most, and a one-bit pixel becomes four bytes with a palette.
            Self::Png => 1032 * 32,
            Self::Pgm | Self::Ppm => 8,
            // One bit can stand for a block of 64 pixels, two bytes for a run of 255, and an LZW code for 4 KiB.
            Self::Jpeg | Self::Bmp | Self::Tiff => 4096,
        };
        length.saturating_mul(expansion).clamp(1 << 24, EXPANDED_LIMIT)
    }
}

fn too_large() -> Fault {
    Fault::new(
        "the header claims more pixels than the file holds, or more than 2 GiB of them",
        "save the image again, or use a .npy file",
    )
}

fn damaged(error: impl ToString) -> Fault {
    Fault::new(
        format!("the image is damaged or of another format ({})", error.to_string().trim().replace('\n', " ")),
        "save it again in the format that its extension names",
    )
}

/// Rank 2 is height by width of grey levels, and rank 3 adds the channels. Several pages add a first axis.
pub(crate) fn read(
    bytes: &[u8],
    kind: Kind,
    element: Element,
    rank: usize,
    severity: Severity,
) -> Result<(Vec<usize>, Values), Fault> {
    let Picture { pages, height, width, channels, stored, samples } = decode::decode(bytes, kind)?;
    let mut shape = if pages > 1 { vec![pages, height, width] } else { vec![height, width] };
    let one_per_pixel = (rank == shape.len() && channels <= 4) || (rank < shape.len() && channels == 1);
    if !one_per_pixel {
        shape.push(channels);
    }
    let sample = |index| Number::of_cell(stored, load_cell(stored, &samples, index));
    let mut values = Values::new(element);
    for position in 0..shape.iter().product() {
        let level = match channels {
            _ if !one_per_pixel => sample(position),
            1 | 2 => sample(position * channels),
            _ => luma([0, 1, 2].map(|channel| sample(position * channels + channel))),
        };
        values.push(severity.convert(level, element).map_err(|fault| fault.at_position(&shape, position))?)?;
    }
    Ok((shape, values))
}

/// The weights of ITU-R BT.601. In 16-bit fixed point they give the grey levels of Pillow.
fn luma(colour: [Number; 3]) -> Number {
    match colour {
        [Number::Integer(red), Number::Integer(green), Number::Integer(blue)] => {
            Number::Integer((19595 * red + 38470 * green + 7471 * blue + 0x8000) >> 16)
        }
        [red, green, blue] => Number::Real(0.299 * red.to_f64() + 0.587 * green.to_f64() + 0.114 * blue.to_f64()),
    }
}
