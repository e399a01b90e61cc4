//! PNG, PGM and PPM images, as arrays of their sample values.

use std::io::Cursor;

use image::codecs::png::PngEncoder;
use image::{DynamicImage, ExtendedColorType, ImageEncoder, ImageError, ImageFormat, ImageReader, Limits};

use super::error::Fault;
use super::values::Values;
use super::{Array, Severity};
use crate::element::Element;
use crate::number::{Number, load_cell};

const DECODED_LIMIT: u64 = 1 << 31;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Png,
    Pgm,
    Ppm,
}

/// Rank 2 is height by width of grey levels. Rank 3 adds the channels that the file has.
pub(super) fn read(
    bytes: &[u8],
    kind: Kind,
    element: Element,
    rank: usize,
    severity: Severity,
) -> Result<(Vec<usize>, Values), Fault> {
    let image = decode(bytes, kind)?;
    let channels = usize::from(image.color().channel_count());
    let is_deep = usize::from(image.color().bytes_per_pixel()) > channels;
    let stored = if is_deep { Element::UInt16 } else { Element::UInt8 };
    let mut shape = vec![image.height() as usize, image.width() as usize];
    let one_per_pixel = rank == 2 || (rank < 2 && channels == 1);
    if !one_per_pixel {
        shape.push(channels);
    }
    let samples = image.as_bytes();
    let sample = |index| load_cell(stored, samples, index);
    let mut values = Values::new(element);
    for position in 0..shape.iter().product() {
        let level = match channels {
            _ if !one_per_pixel => sample(position),
            1 | 2 => sample(position * channels),
            _ => luma([0, 1, 2].map(|channel| sample(position * channels + channel))),
        };
        let bits = severity.convert(Number::Integer(level.into()), element);
        values.push(bits.map_err(|fault| fault.at_position(&shape, position))?)?;
    }
    Ok((shape, values))
}

/// The weights of ITU-R BT.601 (0.299, 0.587, 0.114) in 16-bit fixed point, which gives the grey levels of Pillow.
fn luma([red, green, blue]: [u64; 3]) -> u64 {
    (19595 * red + 38470 * green + 7471 * blue + 0x8000) >> 16
}

fn decode(bytes: &[u8], kind: Kind) -> Result<DynamicImage, Fault> {
    // Deflate expands 1032 times at most, and a one-bit pixel becomes four bytes with a palette or one without.
    let (format, expansion) = if kind == Kind::Png { (ImageFormat::Png, 1032 * 32) } else { (ImageFormat::Pnm, 8) };
    let mut limits = Limits::no_limits();
    limits.max_alloc = Some((bytes.len() as u64).saturating_mul(expansion).clamp(1 << 24, DECODED_LIMIT));
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits);
    reader.decode().map_err(|error| match error {
        ImageError::Limits(_) => Fault::new(
            "the header claims more pixels than the file holds, or more than 2 GiB of them",
            "save the image again, or use a .npy file",
        ),
        _ => Fault::new(
            format!("the image is damaged or of another format ({error})"),
            "save it again in the format that its extension names",
        ),
    })
}

/// The whole file. Values are rounded and clamped, to 16 bits if the element type has 16 and otherwise to 8.
pub(super) fn encode(kind: Kind, array: Array) -> Result<Vec<u8>, Fault> {
    let (height, width, channels) = dimensions(kind, array.shape)?;
    let is_deep = array.element.size() == 2;
    let greatest = if is_deep { u16::MAX } else { u8::MAX.into() };
    let level = |bits| (Number::of_cell(array.element, bits).to_f64().round() as u16).min(greatest);
    let levels = array.cell_bits().map(level);
    let samples: Vec<u8> = match (is_deep, kind) {
        (false, _) => levels.map(|level| level as u8).collect(),
        (true, Kind::Png) => levels.flat_map(u16::to_ne_bytes).collect(),
        (true, _) => levels.flat_map(u16::to_be_bytes).collect(),
    };
    if kind != Kind::Png {
        // The `image` crate cannot write a 16-bit PPM.
        let magic = if kind == Kind::Pgm { "P5" } else { "P6" };
        return Ok([format!("{magic}\n{width} {height}\n{greatest}\n").as_bytes(), &samples].concat());
    }
    use ExtendedColorType::{L8, L16, La8, La16, Rgb8, Rgb16, Rgba8, Rgba16};
    let colours = if is_deep { [L16, La16, Rgb16, Rgba16] } else { [L8, La8, Rgb8, Rgba8] };
    let mut file = Vec::new();
    PngEncoder::new(&mut file)
        .write_image(&samples, width, height, colours[channels - 1])
        .map_err(|error| Fault::new(error, "use a .npy file"))?;
    Ok(file)
}

fn dimensions(kind: Kind, shape: &[usize]) -> Result<(u32, u32, usize), Fault> {
    let (allowed_channels, wanted) = match kind {
        Kind::Png => (1..=4, "[height, width], or [height, width, channels] with 1 to 4 channels"),
        Kind::Pgm => (1..=1, "[height, width]"),
        Kind::Ppm => (3..=3, "[height, width, 3]"),
    };
    let side = |extent: usize| u32::try_from(extent).ok().filter(|&side| side > 0);
    let found = match *shape {
        [height, width] => (side(height), side(width), 1),
        [height, width, channels] => (side(height), side(width), channels),
        _ => (None, None, 0),
    };
    match found {
        (Some(height), Some(width), channels) if allowed_channels.contains(&channels) => Ok((height, width, channels)),
        _ => Err(Fault::new(
            format!("an array of shape {shape:?} is not an image of this format"),
            format!("write a non-empty array of shape {wanted}, or choose another format"),
        )),
    }
}
