//! From the bytes of an image file to its samples.

use std::io::Cursor;

use image::{ImageError, ImageFormat, ImageReader, Limits};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::{Kind, Picture, damaged, too_large};
use crate::element::Element;
use crate::error::Fault;

pub fn decode(bytes: &[u8], kind: Kind) -> Result<Picture, Fault> {
    let limit = kind.decoded_limit(bytes.len());
    let format = match kind {
        Kind::Png => ImageFormat::Png,
        Kind::Pgm | Kind::Ppm => ImageFormat::Pnm,
        Kind::Bmp => ImageFormat::Bmp,
        Kind::Jpeg => return decode_jpeg(bytes, limit),
        Kind::Tiff => return super::tiff::decode(bytes, limit),
    };
    let mut limits = Limits::no_limits();
    limits.max_alloc = Some(limit as u64);
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits);
    let image = reader
        .decode()
        .map_err(|error| if let ImageError::Limits(_) = error { too_large() } else { damaged(error) })?;
    let channels = usize::from(image.color().channel_count());
    let is_deep = usize::from(image.color().bytes_per_pixel()) > channels;
    Ok(Picture {
        pages: 1,
        height: image.height() as usize,
        width: image.width() as usize,
        channels,
        stored: if is_deep { Element::UInt16 } else { Element::UInt8 },
        samples: image.into_bytes(),
    })
}

/// The `image` crate runs this decoder in the mode that paints the missing part of a damaged file grey.
fn decode_jpeg(bytes: &[u8], limit: usize) -> Result<Picture, Fault> {
    let options = DecoderOptions::default().set_strict_mode(true).set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    decoder.decode_headers().map_err(damaged)?;
    let (width, height) = decoder.dimensions().ok_or_else(|| damaged("it has no size"))?;
    let is_grey = decoder.input_colorspace() == Some(ColorSpace::Luma);
    let colours = if is_grey { ColorSpace::Luma } else { ColorSpace::RGB };
    let channels = colours.num_components();
    if height * width * channels > limit {
        return Err(too_large());
    }
    decoder.set_options(options.jpeg_set_out_colorspace(colours));
    let mut samples = vec![0; height * width * channels];
    decoder.decode_into(&mut samples).map_err(damaged)?;
    Ok(Picture { pages: 1, height, width, channels, stored: Element::UInt8, samples })
}
