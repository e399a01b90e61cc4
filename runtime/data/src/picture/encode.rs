//! From an array to the bytes of an image file.

use image::codecs::bmp::BmpEncoder;
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder};

use super::Kind;
use crate::Array;
use crate::error::Fault;
use crate::number::Number;

const JPEG_QUALITY: u8 = 95;

/// TIFF keeps the element type. Elsewhere values are rounded and clamped: to 16 bits if both the element type and the
/// format have 16, and otherwise to 8.
pub fn encode(kind: Kind, array: Array) -> Result<Vec<u8>, Fault> {
    let (height, width, channels) = dimensions(kind, array.shape)?;
    let unfit = |error: &dyn ToString| Fault::new(error.to_string(), "use a .npy file");
    if kind == Kind::Tiff {
        return super::tiff::encode(array, height, width, channels as u16).map_err(|error| unfit(&error));
    }
    let is_deep = array.element.size() == 2 && !matches!(kind, Kind::Jpeg | Kind::Bmp);
    let greatest = if is_deep { u16::MAX } else { u8::MAX.into() };
    let level = |bits| (Number::of_cell(array.element, bits).to_f64().round() as u16).min(greatest);
    let levels = array.cell_bits().map(level);
    let samples: Vec<u8> = match (is_deep, kind) {
        (false, _) => levels.map(|level| level as u8).collect(),
        (true, Kind::Png) => levels.flat_map(u16::to_ne_bytes).collect(),
        (true, _) => levels.flat_map(u16::to_be_bytes).collect(),
    };
    use ExtendedColorType::{L8, L16, La8, La16, Rgb8, Rgb16, Rgba8, Rgba16};
    let colour = if is_deep { [L16, La16, Rgb16, Rgba16] } else { [L8, La8, Rgb8, Rgba8] }[channels - 1];
    let mut file = Vec::new();
    let written = match kind {
        Kind::Png => PngEncoder::new(&mut file).write_image(&samples, width, height, colour),
        Kind::Bmp => BmpEncoder::new(&mut file).write_image(&samples, width, height, colour),
        Kind::Jpeg => {
            JpegEncoder::new_with_quality(&mut file, JPEG_QUALITY).write_image(&samples, width, height, colour)
        }
        // The `image` crate cannot write a 16-bit PPM.
        _ => {
            let magic = if kind == Kind::Pgm { "P5" } else { "P6" };
            return Ok([format!("{magic}\n{width} {height}\n{greatest}\n").as_bytes(), &samples].concat());
        }
    };
    written.map(|()| file).map_err(|error| unfit(&error))
}

fn dimensions(kind: Kind, shape: &[usize]) -> Result<(u32, u32, usize), Fault> {
    let (allowed_channels, wanted): (&[usize], _) = match kind {
        Kind::Png | Kind::Tiff => (&[1, 2, 3, 4], "[height, width], or [height, width, channels] with 1 to 4 channels"),
        Kind::Bmp => (&[1, 3, 4], "[height, width], [height, width, 3] or [height, width, 4]"),
        Kind::Jpeg => (&[1, 3], "[height, width] or [height, width, 3]"),
        Kind::Pgm => (&[1], "[height, width]"),
        Kind::Ppm => (&[3], "[height, width, 3]"),
    };
    let side = |extent: usize| u32::try_from(extent).ok().filter(|&side| side > 0);
    let found = match *shape {
        [height, width] => (side(height), side(width), 1),
        [height, width, channels] => (side(height), side(width), channels),
        _ => (None, None, 0),
    };
    match found {
        (Some(height), Some(width), channels) if allowed_channels.contains(&channels) => Ok((height, width, channels)),
        _ => {
            let what = if shape.is_empty() { "one number".into() } else { format!("an array of shape {shape:?}") };
            Err(Fault::new(
                format!("{what} is not an image of this format"),
                format!("write a non-empty array of shape {wanted}, or choose another format"),
            ))
        }
    }
}
