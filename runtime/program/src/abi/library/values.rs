//! The arguments and the result of a call, between the forms that C has and those of generated code.
//!
//! In C a scalar is one word, and a `String` or an array is a pointer. That of an array is followed by a pointer to
//! its extents. The result comes last, as pointers to where those go.

use std::ops::Range;
use std::slice;

use super::*;
use crate::abi::run::{disown, own};
use crate::memory::Buffer;

enum Argument<'a> {
    Scalar(u64),
    Text(&'a str),
    Array { element: Element, cells: &'a [u8], shape: &'a [i64] },
}

/// Arguments that have been checked.
pub(super) struct Call<'a> {
    arguments: Vec<Argument<'a>>,
    result: Option<&'a Parameter>,
    result_place: *mut u8,
    shape_place: *mut i64,
}

pub(super) enum Returned {
    Scalar(u64),
    Cells(Buffer, Vec<i64>),
}

impl Parameter {
    /// Whether a result of this type is storage that the caller frees.
    pub fn is_pointer(&self) -> bool {
        self.rank > 0 || self.element == Element::String
    }

    unsafe fn decode<'a>(&self, next: &mut impl FnMut() -> u64) -> Result<Argument<'a>, String> {
        let (Self { name, element, rank }, first) = (self, next());
        if !self.is_pointer() {
            return Ok(Argument::Scalar(first));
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
        let cells = match memory::size_of_array(*element, shape) {
            Some(0) => &[],
            None => return Err(format!("the shape {shape:?} of `{name}` is larger than any array")),
            _ if first == 0 => return Err(format!("`{name}` is NULL")),
            _ if !first.is_multiple_of(element.size() as u64) => {
                return Err(format!("`{name}` is not aligned to {} bytes", element.size()));
            }
            // SAFETY: as above.
            Some(bytes) => unsafe { slice::from_raw_parts(first as *const u8, bytes) },
        };
        Ok(Argument::Array { element: *element, cells, shape })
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

    /// Also makes a result that the caller frees null, so that it can be freed whatever the status.
    ///
    /// # Safety
    /// `words` fit the signature, and each pointer among them is null or valid until the call ends.
    pub(super) unsafe fn decode(&self, words: *const u64) -> Result<Call<'_>, String> {
        let result = self.result.as_ref();
        let count = |parameter: &Parameter| 1 + usize::from(parameter.rank > 0);
        // SAFETY: the caller's promise.
        let words = unsafe { slice::from_raw_parts(words, self.parameters.iter().chain(result).map(count).sum()) };
        let (words, places) = words.split_at(words.len() - result.map_or(0, count));
        let place = |position: usize| places.get(position).copied().unwrap_or(0);
        let (result_place, shape_place) = (place(0) as *mut u8, place(1) as *mut i64);
        if result.is_some_and(Parameter::is_pointer) && !result_place.is_null() {
            // SAFETY: the caller's promise.
            unsafe { result_place.cast::<usize>().write(0) };
        }
        let mut words = words.iter().copied();
        let mut next = || words.next().expect("the words were counted");
        // SAFETY: the caller's promise.
        let arguments = self.parameters.iter().map(|parameter| unsafe { parameter.decode(&mut next) });
        let placed = if places.contains(&0) { Err("the place for the result is NULL".to_owned()) } else { Ok(()) };
        let arguments =
            placed.and_then(|()| arguments.collect()).map_err(|why| format!("in `{}`: {why}", self.name))?;
        Ok(Call { arguments, result, result_place, shape_place })
    }
}

/// Lets kernels read an argument. The device knows arrays by their addresses, so one that is empty or overlaps an
/// earlier one gives way to a copy.
fn lend(gpu: &mut Gpu, element: Element, cells: &[u8], lent: &mut Vec<Range<usize>>) -> Result<*const u8, Stop> {
    let (mut start, bytes) = (cells.as_ptr(), cells.len());
    let range = start as usize..start as usize + bytes;
    if bytes == 0 || lent.iter().any(|other| other.start < range.end && range.start < other.end) {
        let copy = Buffer::copy_of(cells)?.into_raw().0;
        own(copy);
        start = copy;
    } else {
        lent.push(range);
    }
    // SAFETY: the cells stay until the call ends, when the device forgets them, and an entry never writes its parameters.
    unsafe { gpu.adopt(start as usize, bytes, element) };
    Ok(start)
}

impl Call<'_> {
    /// # Safety
    /// `entry` is the code for this signature, and `run` has been entered.
    pub unsafe fn make(&self, run: &Run, entry: Entry) -> Result<Returned, Stop> {
        let (mut words, mut lent) = (Vec::with_capacity(4 * self.arguments.len()), Vec::new());
        for argument in &self.arguments {
            match *argument {
                Argument::Scalar(bits) => words.push(bits),
                Argument::Text(text) => words.push(run.host().strings.intern(text)),
                Argument::Array { element, cells, shape } => {
                    let lend = |mut gpu: std::sync::MutexGuard<Gpu>| lend(&mut gpu, element, cells, &mut lent);
                    words.push(run.gpu().map_or(Ok(cells.as_ptr()), lend)? as u64);
                    words.extend(shape.iter().map(|&extent| extent as u64));
                }
            }
        }
        let mut shape = vec![0; self.result.map_or(0, |result| result.rank)];
        // SAFETY: the caller's promise; `shape` has room for the result's extents.
        let bits = unsafe { entry(words.as_ptr(), shape.as_mut_ptr()) };
        match self.result {
            Some(&Parameter { element, rank: 1.., .. }) => {
                run.gpu().map_or(Ok(()), |mut gpu| gpu.fetch(bits as usize))?;
                disown(bits as *mut u8);
                let bytes = memory::size_of_array(element, &shape).expect("the array exists");
                // SAFETY: a function hands over the array that it returns.
                Ok(Returned::Cells(unsafe { Buffer::from_raw(bits as *mut u8, bytes) }, shape))
            }
            Some(Parameter { element: Element::String, .. }) => {
                let text = CString::new(run.host().strings.get(bits));
                let text = text.map_err(|_| Stop::fault("the result holds a NUL, which a string in C cannot"))?;
                Ok(Returned::Cells(Buffer::copy_of(text.as_bytes_with_nul())?, shape))
            }
            _ => Ok(Returned::Scalar(bits)),
        }
    }

    /// # Safety
    /// As for [`Export::decode`].
    pub unsafe fn deliver(&self, returned: Returned) {
        // SAFETY: the places are not null, and so are valid for the result's type and rank.
        unsafe {
            match (returned, self.result) {
                (_, None) => {}
                (Returned::Scalar(bits), Some(Parameter { element, .. })) => {
                    memory::fill(self.result_place, element.size(), *element, bits)
                }
                (Returned::Cells(cells, shape), _) => {
                    self.result_place.cast::<*mut u8>().write(cells.into_raw().0);
                    shape.iter().enumerate().for_each(|(at, &extent)| self.shape_place.add(at).write(extent));
                }
            }
        }
    }
}
