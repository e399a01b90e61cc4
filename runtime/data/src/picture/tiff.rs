//! TIFF, whose samples may be of any element type. The `image` crate knows few of them, and only the first page.

use std::io::Cursor;

use tiff::decoder::{Decoder, DecodingSampleType, Limits};
use tiff::encoder::TiffEncoder;
use tiff::tags::{ExtraSamples, PhotometricInterpretation, SampleFormat, Tag};
use tiff::{ColorType, TiffError, TiffResult};

use super::{Picture, damaged, too_large};
use crate::Array;
use crate::element::Element;
use crate::error::Fault;

impl From<TiffError> for Fault {
    fn from(error: TiffError) -> Self {
        match error {
            TiffError::LimitsExceeded => too_large(),
            TiffError::UnsupportedError(error) => unsupported(error),
            _ => damaged(error),
        }
    }
}

fn unsupported(what: impl ToString) -> Fault {
    let cause = format!("aptc does not read this kind of TIFF ({})", what.to_string());
    Fault::new(cause, "save it in grey or RGB, with no compression, LZW or Deflate")
}

/// Every page but previews and masks.
pub fn decode(bytes: &[u8], limit: usize) -> Result<Picture, Fault> {
    const PREVIEW_OR_MASK: u32 = 0b101;
    let mut limits = Limits::default();
    (limits.decoding_buffer_size, limits.intermediate_buffer_size) = (limit, limit);
    let mut decoder = Decoder::new(Cursor::new(bytes))?.with_limits(limits);
    let announced = imagej_pages(&mut decoder);
    let mut stack = page(&mut decoder, limit)?;
    while decoder.more_images() {
        decoder.next_image()?;
        if decoder.find_tag_unsigned::<u32>(Tag::NewSubfileType)?.unwrap_or(0) & PREVIEW_OR_MASK != 0 {
            continue;
        }
        let next = page(&mut decoder, limit - stack.samples.len())?;
        let form = |page: &Picture| (page.height, page.width, page.channels, page.stored);
        if form(&next) != form(&stack) {
            let cause = format!("page {} differs from the first in size or type", stack.pages + 1);
            return Err(Fault::new(cause, "save each page as a file of its own"));
        }
        stack.pages += 1;
        stack.samples.extend(next.samples);
    }
    if let Some(announced) = announced.filter(|&announced| announced > stack.pages) {
        return Err(unsupported(format!("ImageJ describes only {} of its {announced} pages", stack.pages)));
    }
    Ok(stack)
}

/// In a large stack ImageJ gives only the first page a directory, and counts the others in its description.
fn imagej_pages(decoder: &mut Decoder<Cursor<&[u8]>>) -> Option<usize> {
    let description = decoder.get_tag_ascii_string(Tag::ImageDescription).ok()?;
    description.strip_prefix("ImageJ=")?.lines().find_map(|line| line.strip_prefix("images=")?.parse().ok())
}

fn page(decoder: &mut Decoder<Cursor<&[u8]>>, limit: usize) -> Result<Picture, Fault> {
    let (width, height) = decoder.dimensions().map(|(width, height)| (width as usize, height as usize))?;
    let (depth, channels) = match decoder.colortype()? {
        ColorType::Gray(depth) => (depth, 1),
        ColorType::GrayA(depth) => (depth, 2),
        ColorType::RGB(depth) => (depth, 3),
        ColorType::RGBA(depth) => (depth, 4),
        ColorType::Multiband { bit_depth, num_samples } => (bit_depth, num_samples.into()),
        other => return Err(unsupported(format!("its colours are {other:?}"))),
    };
    let layout = decoder.image_buffer_layout()?;
    let is_packed = matches!(depth, 1 | 2 | 4) && channels == 1;
    let stored = layout.sample_type.and_then(element_of).filter(|stored| is_packed || stored.bits() == depth.into());
    let stored = stored.ok_or_else(|| unsupported(format!("its samples have {depth} bits")))?;
    let size = [height, width, channels].iter().fold(stored.size(), |size, &extent| size.saturating_mul(extent));
    if size.max(layout.complete_len) > limit {
        return Err(too_large());
    }
    let mut samples = vec![0; layout.complete_len];
    decoder.read_image_bytes(&mut samples)?;
    if is_packed {
        samples = unpack(&samples, width, depth.into());
    } else if layout.planes > 1 {
        samples = interleave(&samples, layout.planes, channels, stored.size());
    }
    if samples.len() != size {
        return Err(unsupported("it has extra samples"));
    }
    Ok(Picture { pages: 1, height, width, channels, stored, samples })
}

fn element_of(sample: DecodingSampleType) -> Option<Element> {
    Some(match sample {
        DecodingSampleType::U8 => Element::UInt8,
        DecodingSampleType::U16 => Element::UInt16,
        DecodingSampleType::U32 => Element::UInt32,
        DecodingSampleType::U64 => Element::UInt64,
        DecodingSampleType::I8 => Element::Int8,
        DecodingSampleType::I16 => Element::Int16,
        DecodingSampleType::I32 => Element::Int,
        DecodingSampleType::I64 => Element::Long,
        DecodingSampleType::F32 => Element::Float,
        DecodingSampleType::F64 => Element::Double,
        DecodingSampleType::F16 => return None,
    })
}

/// Scales samples of fewer than eight bits to bytes. Each row starts at a byte.
fn unpack(rows: &[u8], width: usize, depth: usize) -> Vec<u8> {
    let greatest = (1 << depth) - 1;
    let level = |row: &[u8], bit: usize| (row[bit / 8] >> (8 - depth - bit % 8) & greatest) * (u8::MAX / greatest);
    let rows = rows.chunks_exact((width * depth).div_ceil(8).max(1));
    rows.flat_map(|row| (0..width).map(move |column| level(row, column * depth))).collect()
}

/// From a plane for each channel to a group of samples for each pixel.
fn interleave(samples: &[u8], planes: usize, channels: usize, size: usize) -> Vec<u8> {
    let plane_bytes = samples.len() / planes;
    let starts = (0..plane_bytes / size)
        .flat_map(|pixel| (0..channels.min(planes)).map(move |plane| plane * plane_bytes + pixel * size));
    starts.flat_map(|start| &samples[start..start + size]).copied().collect()
}

/// One strip without compression, in the machine's byte order.
pub fn encode(array: Array, height: u32, width: u32, channels: u16) -> TiffResult<Vec<u8>> {
    let format = match array.element {
        element if element.is_real() => SampleFormat::IEEEFP,
        element if element.is_signed() => SampleFormat::Int,
        _ => SampleFormat::Uint,
    };
    let colours = if channels < 3 { PhotometricInterpretation::BlackIsZero } else { PhotometricInterpretation::RGB };
    let mut file = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut file)?;
    let mut directory = encoder.image_directory()?;
    let length = u32::try_from(array.cells.len())?;
    let offset = u32::try_from(directory.write_data(array.cells)?)?;
    for (tag, value) in [
        (Tag::ImageWidth, width),
        (Tag::ImageLength, height),
        (Tag::RowsPerStrip, height),
        (Tag::StripOffsets, offset),
        (Tag::StripByteCounts, length),
    ] {
        directory.write_tag(tag, value)?;
    }
    for (tag, value, count) in [
        (Tag::Compression, 1, 1),
        (Tag::PhotometricInterpretation, colours.to_u16(), 1),
        (Tag::SamplesPerPixel, channels, 1),
        (Tag::BitsPerSample, array.element.bits() as u16, channels),
        (Tag::SampleFormat, format.to_u16(), channels),
        (Tag::ExtraSamples, ExtraSamples::UnassociatedAlpha.to_u16(), 1 - channels % 2),
    ] {
        if count > 0 {
            directory.write_tag(tag, &vec![value; count.into()][..])?;
        }
    }
    directory.finish()?;
    Ok(file.into_inner())
}
