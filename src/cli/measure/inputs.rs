//! The arguments of an export, from the command line: numbers, text, data files, and shapes that get seeded values.

use std::path::Path;

use aptc_runtime::abi::library::{Interface, Parameter};
use aptc_runtime::data::{self, Pick, Selection};
use aptc_runtime::element::Element;
use aptc_runtime::fault::Stop;
use aptc_runtime::memory::Buffer;
use aptc_runtime::number::{Number, parse_cell, store_cell};
use aptc_runtime::strings::Strings;

use crate::cli::Failure;
use crate::cli::test::complex_number;
use crate::diagnostic::{count, did_you_mean, nearest};

pub enum Input {
    /// A complex number has two.
    Words(Vec<u64>),
    /// It ends in NUL.
    Text(Vec<u8>),
    Array(Array),
}

pub struct Array {
    pub cells: Buffer,
    pub shape: Vec<i64>,
    /// Of an `inout` array, what each call starts from.
    pub original: Option<Buffer>,
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Fault(fault) => Self { status: fault.exit_status() as u8, message: Some(fault.describe()) },
            Stop::Exit(status) => Self { status: status as u8, message: None },
        }
    }
}

/// `words` are `NAME=VALUE`, or values for the parameters that no word names, in their order.
pub fn parse(
    Interface { heading, parameters, .. }: &Interface,
    words: &[String],
    seed: u64,
) -> Result<Vec<Input>, Failure> {
    let misuse = |message: String| Failure::usage(format!("{message}\n  for {heading}"));
    let (mut values, mut unnamed) = (vec![None; parameters.len()], Vec::new());
    for word in words {
        let is_name = |name: &str| !name.is_empty() && name.chars().all(|own| own.is_alphanumeric() || own == '_');
        let Some((name, value)) = word.split_once('=').filter(|&(name, _)| is_name(name)) else {
            unnamed.push(word.as_str());
            continue;
        };
        let Some(position) = parameters.iter().position(|own| own.name == name) else {
            let hint = nearest(name, parameters.iter().map(|own| own.name.as_str())).map(did_you_mean);
            let hint = hint.map_or(String::new(), |hint| format!("; {hint}"));
            return Err(misuse(format!("there is no parameter `{name}`{hint}")));
        };
        if values[position].replace(value).is_some() {
            return Err(misuse(format!("`{name}` is given twice")));
        }
    }
    if words.len() > parameters.len() {
        return Err(misuse(format!("expected {}, not {}", count(parameters.len(), "argument"), words.len())));
    }
    let mut unnamed = unnamed.into_iter();
    let given = |(parameter, value): (&Parameter, Option<_>)| {
        let (name, example) = (&parameter.name, example(parameter));
        let missing = || misuse(format!("`{name}` has no value; give it after `--`, as in {name}={example}"));
        value.or_else(|| unnamed.next()).ok_or_else(missing)
    };
    let values: Vec<_> = parameters.iter().zip(values).map(given).collect::<Result<_, _>>()?;
    // Each array has a stream of its own, so that the shape of one does not change the values of the next.
    let mut streams = fastrand::Rng::with_seed(seed);
    parameters.iter().zip(values).map(|(parameter, value)| input(parameter, value, streams.fork())).collect()
}

fn example(parameter: &Parameter) -> String {
    match parameter {
        Parameter { rank: 1.., name, .. } => format!("{} or {name}=data.npy", vec!["100"; parameter.rank].join("x")),
        Parameter { element: Element::String, .. } => "text".to_owned(),
        Parameter { element: Element::Bool, .. } => "true".to_owned(),
        Parameter { is_complex: true, .. } => "1+2i".to_owned(),
        _ => "3".to_owned(),
    }
}

fn misfit(parameter: &Parameter, why: impl std::fmt::Display) -> Failure {
    Failure::usage(format!("for `{}`: {why}", parameter.name))
}

fn input(parameter: &Parameter, text: &str, random: fastrand::Rng) -> Result<Input, Failure> {
    let &Parameter { element, rank, is_complex, is_inout, .. } = parameter;
    if rank == 0 {
        return Ok(match (element, text) {
            (Element::String, _) => Input::Text(text.bytes().chain([0]).collect()),
            (Element::Bool, "true" | "false") => Input::Words(vec![u64::from(text == "true")]),
            _ if is_complex => {
                let parts = complex_number(text)
                    .ok_or_else(|| misfit(parameter, format!("`{text}` is not a number such as 1+2i")))?;
                Input::Words(parts.map(|part| Number::Real(part).convert(element)).into())
            }
            _ => Input::Words(vec![parse_cell(element, text).map_err(|error| misfit(parameter, error))?]),
        });
    }
    let (extents, range) = text.split_once(':').map_or((text, None), |(extents, range)| (extents, Some(range)));
    let (cells, shape) = if !extents.is_empty() && extents.bytes().all(|own| own.is_ascii_digit() || own == b'x') {
        let shape: Option<Vec<i64>> = extents.split('x').map(|extent| extent.parse().ok()).collect();
        let wrong = || misfit(parameter, format!("`{extents}` is not a shape of {}", count(rank, "extent")));
        let shape = shape.filter(|shape| shape.len() == rank).ok_or_else(wrong)?;
        let mut cells =
            Buffer::filled(element, &shape.iter().copied().chain(is_complex.then_some(2)).collect::<Vec<_>>(), 0)?;
        fill(&mut cells, element, range, random).map_err(|why| misfit(parameter, why))?;
        (cells, shape)
    } else {
        read(parameter, text)?
    };
    let copy = || Buffer::filled(Element::UInt8, &[cells.len() as i64], 0);
    let mut original = is_inout.then(copy).transpose()?;
    original.iter_mut().for_each(|original| original.copy_from_slice(&cells));
    Ok(Input::Array(Array { cells, shape, original }))
}

/// `range` is `LOW..HIGH`, without `HIGH` itself, or one value for all cells.
fn fill(cells: &mut [u8], element: Element, range: Option<&str>, mut random: fastrand::Rng) -> Result<(), String> {
    let usual = if element.is_real() {
        "0..1"
    } else if element == Element::Bool {
        "0..2"
    } else {
        "0..100"
    };
    let (range, count) = (range.unwrap_or(usual), cells.len() / element.size());
    let mut store =
        |next: &mut dyn FnMut() -> u64| (0..count).for_each(|index| store_cell(element, cells, index, next()));
    let Some((low, high)) = range.split_once("..") else {
        let bits = parse_cell(element, range).map_err(|error| error.to_string())?;
        store(&mut || bits);
        return Ok(());
    };
    let wrong = || format!("`{range}` is not a range of {element} values such as {usual}");
    if element.is_real() {
        let bound = |text: &str| parse_cell(element, text).ok().map(|bits| Number::of_cell(element, bits).to_f64());
        let bounds = bound(low).zip(bound(high)).filter(|(low, high)| low < high && (high - low).is_finite());
        let (low, high) = bounds.ok_or_else(wrong)?;
        store(&mut || Number::Real(low + (high - low) * random.f64()).convert(element));
    } else {
        let (least, greatest) = element.range();
        let bounds = low.parse::<i128>().ok().zip(high.parse::<i128>().ok());
        let bounds = bounds.filter(|&(low, high)| least <= low && low < high && high <= greatest + 1);
        let (low, high) = bounds.ok_or_else(wrong)?;
        store(&mut || Number::Integer(random.i128(low..high)).convert(element));
    }
    Ok(())
}

/// `text` is a file, or `FILE:NAME` for the member of an archive or the column of a table.
fn read(&Parameter { element, rank, is_complex, .. }: &Parameter, text: &str) -> Result<(Buffer, Vec<i64>), Stop> {
    let (path, picks) = match text.rsplit_once(':').filter(|_| !Path::new(text).exists()) {
        Some((path, pick)) => (path, vec![pick.parse().map_or_else(|_| Pick::Name(pick.into()), Pick::Position)]),
        None => (text, Vec::new()),
    };
    let source =
        data::open(&Selection { picks, is_complex, ..Selection::from(path) }, element, rank + usize::from(is_complex))?;
    let shape: Vec<_> = source.shape().iter().map(|&extent| extent as i64).collect();
    let mut cells = Buffer::filled(element, &shape, 0)?;
    source.fill(&mut cells, &mut Strings::default())?;
    Ok((cells, shape[..rank].to_vec()))
}
