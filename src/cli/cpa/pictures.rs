//! The files of `--image` and `--result`, and their way through the simulator.

use aptc_runtime::data;
use aptc_runtime::element::Element;
use aptc_runtime::strings::Strings;

use super::super::Failure;
use super::{Answer, note, warn};
use crate::backend::cpa::levels::{Interval, LIMIT, fitting_exponent, power_of_two};
use crate::backend::cpa::simulator::{Analysis, Conditions, Picture};
use crate::backend::cpa::{Filter, Task, listing};
use crate::diagnostic::count;

fn read_one(file: &str) -> Result<Picture, Failure> {
    let source = data::open(&file.into(), Element::Double, 2).map_err(Failure::input)?;
    let (height, width) = (source.shape()[0], source.shape()[1]);
    let mut cells = vec![0; height * width * size_of::<f64>()];
    source.fill(&mut cells, &mut Strings::default()).map_err(Failure::input)?;
    Ok(Picture { height, width, pixels: cells.as_chunks().0.iter().copied().map(f64::from_ne_bytes).collect() })
}

pub fn read(images: &[String], results: &[String], filter: &Filter) -> Result<Vec<Picture>, Failure> {
    let wanted = (filter.channels(), filter.kernels.len());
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

/// Of the pixels that are finite.
fn range_of(pictures: &[Picture]) -> Option<Interval> {
    let pixels = pictures.iter().flat_map(|picture| &picture.pixels).filter(|pixel| pixel.is_finite());
    pixels.map(|&pixel| Interval::point(pixel)).reduce(Interval::hull)
}

/// A pipeline's constants depend on the range, so pictures beyond the usual one choose it.
pub fn input_range(
    files: &[String],
    pictures: &[Picture],
    stated: Option<Interval>,
    filter: &Filter,
) -> Result<Option<Interval>, Failure> {
    const BYTES: Interval = Interval { low: 0.0, high: 255.0 };
    let Some(found) = range_of(pictures).filter(|&found| !stated.unwrap_or(Interval::REGISTER).contains(found)) else {
        return Ok(stated);
    };
    let wider =
        if BYTES.contains(found) { BYTES } else { Interval { low: found.low.floor(), high: found.high.ceil() } };
    let pixels = format!("the pixels of {} span {found}", files.join(" and "));
    if let Some(stated) = stated {
        return Err(Failure::input(format!(
            "{pixels}, but the input range is {stated}; compile with --input-range {wider}"
        )));
    }
    if filter.graph.is_linear() {
        return Ok(None);
    }
    note(&format!("{pixels}, so the program is for --input-range {wider}"));
    Ok(Some(wider))
}

/// The pictures are loaded times two to this power. Unless a range is stated, it makes a linear filter's result fit.
pub fn exponent(task: &Task, pictures: &[Picture], has_range: bool, analysis: &Analysis) -> i32 {
    if has_range || !task.filter.graph.is_linear() || !task.levels.is_limited {
        return task.levels.exponent();
    }
    let gain = (analysis.peak_of_results / LIMIT).max(1.0);
    let exponent = fitting_exponent(gain * range_of(pictures).unwrap_or_default().peak(), LIMIT).min(0);
    if exponent < 0 {
        let scale = listing::scale(exponent);
        note(&format!(
            "the picture is loaded times {scale}, so that it and the result fit a register, and scaled back"
        ));
    }
    exponent
}

/// Gives the results in the units and sizes of the source.
pub fn filter(
    task: &Task,
    answer: &Answer,
    pictures: &[Picture],
    exponent: i32,
    noise: f64,
) -> Result<Vec<Picture>, Failure> {
    let conditions = Conditions { clips: task.levels.is_limited, noise, wraps: false };
    let outcome = answer.simulator(task)?.filter(pictures, exponent, conditions);
    let (results, saturation) = outcome.map_err(|error| answer.blame(error))?;
    saturation.inspect(|saturation| warn(&answer.locate(saturation)));
    let restored = |(kernel, (result, own)): (usize, (&Picture, i32))| {
        result.sampled(task.filter.stride(kernel)).times(power_of_two(task.levels.exponent() - exponent - own))
    };
    Ok(results.iter().zip(answer.exponents(task)).enumerate().map(restored).collect())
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
