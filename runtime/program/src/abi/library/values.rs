//! The arguments and the results of a call, between the forms that C has and those of generated code.
//!
//! In C a scalar is one word, a complex one two, and a `String` or an array is a pointer. That of an array is followed
//! by a pointer to its extents. The results come last, as pointers to where those go.

use std::ops::Range;
use std::slice;

use super::resident::StandIn;
use super::*;
use crate::abi::run::{disown, own};
use crate::memory::Buffer;

pub enum Argument<'a> {
    Scalar(u64),
    Complex([u64; 2]),
    Text(&'a str),
    Array {
        /// Addresses rather than a slice, since generated code may write the cells.
        cells: Range<usize>,
        shape: &'a [i64],
        /// For an entry that takes a strided view of this array, those of the view's extents that differ.
        view: &'a [i64],
        /// The addresses are the device's.
        is_on_device: bool,
    },
}

/// Arguments that have been checked.
pub(super) struct Call<'a> {
    pub export: &'a Export,
    pub arguments: Vec<Argument<'a>>,
}

fn overlap(first: &Range<usize>, second: &Range<usize>) -> bool {
    first.start.max(second.start) < first.end.min(second.end)
}

impl Parameter {
    /// Whether a result of this type is storage that the caller frees.
    pub fn is_pointer(&self) -> bool {
        self.rank > 0 || self.element == Element::String
    }

    /// How many pointers C passes for a result of this type.
    pub fn places(&self) -> usize {
        1 + usize::from(self.rank > 0)
    }

    /// How many values generated code gives for a result of this type.
    fn parts(&self) -> usize {
        1 + usize::from(self.rank == 0 && self.is_complex)
    }

    unsafe fn decode<'a>(&self, next: &mut impl FnMut() -> u64) -> Result<Argument<'a>, String> {
        let (Self { name, element, rank, is_complex, .. }, first) = (self, next());
        if !self.is_pointer() {
            return Ok(if *is_complex { Argument::Complex([first, next()]) } else { Argument::Scalar(first) });
        }
        if *rank == 0 {
            // SAFETY: a pointer that is not null is valid.
            let text = (first != 0).then(|| unsafe { CStr::from_ptr(first as *const c_char) });
            let text = text.ok_or_else(|| format!("`{name}` is NULL"))?;
            return text.to_str().map(Argument::Text).map_err(|_| format!("`{name}` is not UTF-8"));
        }
        let shape = Some(next() as *const i64).filter(|shape| !shape.is_null());
        // SAFETY: as above.
        let shape =
            unsafe { slice::from_raw_parts(shape.ok_or_else(|| format!("the shape of `{name}` is NULL"))?, *rank) };
        if let Some(extent) = shape.iter().find(|&&extent| extent < 0) {
            return Err(format!("`{name}` cannot have an extent of {extent}"));
        }
        let bytes = memory::size_of_array(*element, shape).map(|bytes| bytes << usize::from(*is_complex));
        let end =
            bytes.filter(|&bytes| isize::try_from(bytes).is_ok()).and_then(|bytes| bytes.checked_add(first as usize));
        let cells = match end {
            // Generated code is never given a null pointer.
            _ if bytes == Some(0) => element.size()..element.size(),
            None => return Err(format!("the shape {shape:?} of `{name}` is larger than any array")),
            _ if first == 0 => return Err(format!("`{name}` is NULL")),
            _ if !first.is_multiple_of(element.size() as u64) => {
                return Err(format!("`{name}` is not aligned to {} bytes", element.size()));
            }
            Some(end) => first as usize..end,
        };
        Ok(Argument::Array { cells, shape, view: &[], is_on_device: false })
    }
}

impl Export {
    /// The functions that every library has besides its exports.
    pub const FREE: &str = "free";
    pub const LAST_ERROR: &str = "last_error";

    /// The name in C of a library's function.
    pub fn symbol(library: &str, function: &str) -> String {
        format!("{library}_{function}")
    }

    /// Gives the arguments, and the pointers to where the results go, of which none is null. Also makes each result
    /// that the caller frees null, so that it can be freed whatever the status.
    ///
    /// # Safety
    /// `words` fit the signature, and each pointer among them is null or valid until the call ends.
    pub(super) unsafe fn decode(&self, words: *const u64) -> Result<(Call<'_>, &[u64]), String> {
        let Interface { parameters, results, .. } = &self.interface;
        let given: usize = parameters.iter().map(|own| 1 + usize::from(own.rank > 0 || own.is_complex)).sum();
        let wanted: usize = results.iter().map(Parameter::places).sum();
        // SAFETY: the caller's promise.
        let (words, places) = unsafe { slice::from_raw_parts(words, given + wanted) }.split_at(given);
        let mut rest = places;
        for result in results {
            if result.is_pointer() && rest[0] != 0 {
                // SAFETY: the caller's promise.
                unsafe { (rest[0] as *mut usize).write(0) };
            }
            rest = &rest[result.places()..];
        }
        let mut words = words.iter().copied();
        let mut next = || words.next().expect("the words were counted");
        // SAFETY: the caller's promise.
        let arguments = parameters.iter().map(|parameter| unsafe { parameter.decode(&mut next) });
        let placed = if places.contains(&0) { Err("the place for the result is NULL".to_owned()) } else { Ok(()) };
        let call = placed.and_then(|()| arguments.collect()).map(|arguments| Call { export: self, arguments });
        call.and_then(Call::kept_apart).map(|call| (call, places)).map_err(|why| format!("in `{}`: {why}", self.name))
    }

    /// # Safety
    /// `places` are from [`Self::decode`], and `returned` is what [`Call::make`] gave.
    pub(super) unsafe fn deliver(&self, returned: Vec<Returned>, mut places: &[u64]) {
        let mut returned = returned.into_iter();
        for result @ &Parameter { element, rank, .. } in &self.interface.results {
            for (position, part) in returned.by_ref().take(result.parts()).enumerate() {
                let (place, size) = (places[0] as *mut u8, element.size());
                // SAFETY: the places are not null, and so are valid for the result's type and rank.
                unsafe {
                    match part {
                        Returned::Scalar(bits) => memory::fill(place.add(position * size), size, element, bits),
                        Returned::OnDevice(..) => unreachable!("C passes no array on the device"),
                        Returned::Cells(cells, shape) => {
                            place.cast::<*mut u8>().write(cells.into_raw().0);
                            (0..rank).for_each(|at| (places[1] as *mut i64).add(at).write(shape[at]));
                        }
                    }
                }
            }
            places = &places[result.places()..];
        }
    }
}

/// Lets kernels use an argument. The device knows arrays by their addresses, so one that is empty or overlaps an
/// earlier one gives way to a copy. Neither has cells that the call changes.
///
/// # Safety
/// `cells` are those of an argument.
unsafe fn lend(
    gpu: &mut Gpu,
    element: Element,
    cells: &Range<usize>,
    lent: &mut Vec<Range<usize>>,
) -> Result<usize, Stop> {
    let mut start = cells.start;
    if cells.is_empty() || lent.iter().any(|other| overlap(other, cells)) {
        // SAFETY: the caller's promise, and the entry has not started.
        let copy = Buffer::copy_of(unsafe { slice::from_raw_parts(start as *const u8, cells.len()) })?.into_raw().0;
        own(copy);
        start = copy as usize;
    } else {
        lent.push(cells.clone());
    }
    // SAFETY: the cells stay until the call ends, when the device forgets them. An entry writes only its `inout`
    // parameters, which the caller has given as writable.
    unsafe { gpu.adopt(start, cells.len(), element) };
    Ok(start)
}

impl Call<'_> {
    fn arrays(&self) -> impl Iterator<Item = (&Parameter, &Range<usize>)> {
        self.export.interface.parameters.iter().zip(&self.arguments).filter_map(
            |(parameter, argument)| match argument {
                Argument::Array { cells, .. } => Some((parameter, cells)),
                _ => None,
            },
        )
    }

    /// Generated code relies on it that an array which it writes has one name.
    fn kept_apart(self) -> Result<Self, String> {
        for (changed, cells) in self.arrays().filter(|(own, _)| own.is_inout) {
            let meets = |&(own, other): &(&Parameter, _)| !std::ptr::eq(own, changed) && overlap(cells, other);
            if let Some((other, _)) = self.arrays().find(meets) {
                return Err(format!("the `inout` argument `{}` overlaps `{}`", changed.name, other.name));
            }
        }
        Ok(self)
    }

    /// What the entry takes. The imaginary parts of scalars and the extents of views come last.
    fn words(&self, run: &Run) -> Result<(Vec<u64>, Vec<StandIn>), Stop> {
        let (mut words, mut last, mut lent) = (Vec::with_capacity(4 * self.arguments.len()), vec![], vec![]);
        let (parameters, mut stand_ins) = (self.export.interface.parameters.iter().zip(&self.export.mirrored), vec![]);
        for ((parameter, &is_mirrored), argument) in parameters.zip(&self.arguments) {
            match argument {
                &Argument::Scalar(bits) => words.push(bits),
                &Argument::Complex([re, im]) => {
                    words.push(re);
                    last.push(im);
                }
                Argument::Text(text) => words.push(run.host().strings.intern(text)),
                Argument::Array { cells, shape, view, is_on_device } => {
                    words.push(match run.gpu() {
                        None => cells.start,
                        Some(mut gpu) if *is_on_device && !cells.is_empty() => {
                            // SAFETY: they are an argument's cells.
                            let stand_in = unsafe { StandIn::new(&mut gpu, parameter, cells, is_mirrored) }?;
                            let start = stand_in.buffer.address();
                            stand_ins.push(stand_in);
                            start
                        }
                        // SAFETY: as above.
                        Some(mut gpu) => unsafe { lend(&mut gpu, parameter.element, cells, &mut lent) }?,
                    } as u64);
                    words.extend(shape.iter().map(|&extent| extent as u64));
                    last.extend(view.iter().map(|&number| number as u64));
                }
            }
        }
        words.append(&mut last);
        Ok((words, stand_ins))
    }

    /// Gives the results in the order of the header, a complex number as its two parts and a string as its bytes.
    /// Arrays stay on the device if an argument is there.
    ///
    /// # Safety
    /// `entry` is the code for this signature, and `run` has been entered.
    pub unsafe fn make(&self, run: &Run, entry: Entry) -> Result<Vec<Returned>, Stop> {
        let ((words, stand_ins), results) = (self.words(run)?, &self.export.interface.results);
        let mut shape = vec![0; results.first().map_or(0, |result| result.rank)];
        // SAFETY: the caller's promise; `shape` has room for the extents of an array that is returned.
        let bits = unsafe { entry(words.as_ptr(), shape.as_mut_ptr()) };
        let mut returned = match results[..] {
            [Parameter { is_complex: false, rank: 0, .. }] => vec![Returned::Scalar(bits)],
            [Parameter { is_complex: false, element, .. }] => {
                disown(bits as *mut u8);
                let bytes = memory::size_of_array(element, &shape).expect("the array exists");
                // SAFETY: a function hands over the array that it returns.
                vec![Returned::Cells(unsafe { Buffer::from_raw(bits as *mut u8, bytes) }, shape)]
            }
            _ => Delivery::take_results(),
        };
        let parts = results.iter().flat_map(|own| std::iter::repeat_n(own, own.parts()));
        if let Some(mut gpu) = run.gpu() {
            let is_there = |argument: &Argument| matches!(argument, Argument::Array { is_on_device: true, .. });
            let stay = self.arguments.iter().any(is_there);
            parts
                .clone()
                .zip(&mut returned)
                .try_for_each(|(own, part)| resident::place(&mut gpu, part, own.element, stay))?;
            for (parameter, argument) in self.export.interface.parameters.iter().zip(&self.arguments) {
                if let Argument::Array { cells, is_on_device: false, .. } = argument
                    && parameter.is_inout
                    && !cells.is_empty()
                {
                    gpu.fetch(cells.start)?;
                }
            }
            StandIn::write_back(&stand_ins, &mut gpu)?;
        }
        for (result, part) in parts.zip(&mut returned) {
            if let (Element::String, &mut Returned::Scalar(handle)) = (result.element, &mut *part) {
                let text = CString::new(run.host().strings.get(handle));
                let text = text.map_err(|_| Stop::fault("the result holds a NUL, which a string in C cannot"))?;
                *part = Returned::Cells(Buffer::copy_of(text.as_bytes_with_nul())?, Vec::new());
            }
        }
        Ok(returned)
    }
}
