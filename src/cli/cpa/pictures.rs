//! The files of `--image` and `--result`.

use aptc_runtime::data;
use aptc_runtime::element::Element;
use aptc_runtime::strings::Strings;

use super::super::Failure;
use crate::backend::cpa::Task;
use crate::backend::cpa::simulator::Picture;
use crate::diagnostic::count;

fn read_one(file: &str) -> Result<Picture, Failure> {
    let source = data::open(&file.into(), Element::Double, 2).map_err(Failure::input)?;
    let (height, width) = (source.shape()[0], source.shape()[1]);
    let mut cells = vec![0; height * width * size_of::<f64>()];
    source.fill(&mut cells, &mut Strings::default()).map_err(Failure::input)?;
    Ok(Picture { height, width, pixels: cells.as_chunks().0.iter().copied().map(f64::from_ne_bytes).collect() })
}

pub fn read(images: &[String], results: &[String], task: &Task) -> Result<Vec<Picture>, Failure> {
    let wanted = (task.filter.channels(), task.filter.kernels.len());
    if !images.is_empty() && (images.len(), results.len()) != wanted {
        let (inputs, kernels) = (count(wanted.0, "input"), count(wanted.1, "kernel"));
        return Err(Failure::usage(format!(
            "the filter has {inputs} and {kernels}; give an --image or --result for each"
        )));
    }
    let pictures = images.iter().map(|file| read_one(file)).collect::<Result<Vec<_>, _>>()?;
    match pictures.iter().position(|it| (it.height, it.width) != (pictures[0].height, pictures[0].width)) {
        Some(other) => Err(Failure::input(format!("{} and {} differ in size", images[0], images[other]))),
        None => Ok(pictures),
    }
}

pub fn write(files: &[String], pictures: &[Picture]) -> Result<(), Failure> {
    for (file, Picture { height, width, pixels }) in files.iter().zip(pictures) {
        let cells: Vec<_> = pixels.iter().flat_map(|pixel| pixel.to_ne_bytes()).collect();
        let (shape, strings) = (&[*height, *width], &Strings::default());
        let picture = data::Array { element: Element::Double, shape, cells: &cells, strings };
        let written = data::write(file, &[picture], data::Severity::Strict);
        written.map_err(Failure::surroundings)?;
    }
    Ok(())
}
