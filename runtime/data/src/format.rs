//! The format that a file's extension names.

use std::path::Path;

use crate::element::Element;
use crate::error::Fault;
use crate::picture::Kind;
use crate::table::Dialect;

/// Binary formats that aptc does not know. A file of such a name must not hold text.
const FOREIGN: &str = "avif exr gif hdr heic ico jp2 jxl pam pbm pfm psd tga webp \
    doc docx ods odt pdf xls xlsb xlsm xlsx \
    arrow avro db dta feather fits h5 hdf hdf5 mat nc onnx orc parquet pickle pkl pt pth rdata rds safetensors sav sqlite \
    7z bz2 gz tar tgz xz zip zst \
    avi flac mp3 mp4 ogg wav \
    bin raw";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Npy,
    Npz,
    MatrixMarket,
    Picture(Kind),
    Table(Dialect),
    Foreign,
}

impl Format {
    pub fn of(path: &str) -> Self {
        match Path::new(path).extension().unwrap_or_default().to_ascii_lowercase().to_str().unwrap_or_default() {
            "npy" => Self::Npy,
            "npz" => Self::Npz,
            "mtx" => Self::MatrixMarket,
            "csv" => Self::Table(Dialect::Csv),
            "tsv" => Self::Table(Dialect::Tsv),
            "png" => Self::Picture(Kind::Png),
            "pgm" => Self::Picture(Kind::Pgm),
            "ppm" => Self::Picture(Kind::Ppm),
            "jpg" | "jpeg" => Self::Picture(Kind::Jpeg),
            "bmp" => Self::Picture(Kind::Bmp),
            "tif" | "tiff" => Self::Picture(Kind::Tiff),
            extension if FOREIGN.split(' ').any(|own| own == extension) => Self::Foreign,
            _ => Self::Table(Dialect::Plain),
        }
    }

    pub fn check_holds(self, element: Element) -> Result<(), Fault> {
        if element == Element::String && !matches!(self, Self::Table(_) | Self::Foreign) {
            return Err(Fault::new("this format is for numbers, and the array holds strings", "use a .csv file"));
        }
        Ok(())
    }

    /// Whether a file of this format may consist of `text`.
    pub fn admits(self, text: &str) -> bool {
        match self {
            Self::Table(_) => true,
            Self::MatrixMarket => text.starts_with("%%MatrixMarket"),
            Self::Picture(Kind::Pgm) => text.starts_with("P2"),
            Self::Picture(Kind::Ppm) => text.starts_with("P3"),
            _ => false,
        }
    }
}
