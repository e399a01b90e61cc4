//! What a compiled net may ask of the host.

use crate::{Foreign, Number};
use aptc_base::element::Element;
use aptc_base::fault::{Check, Stop};
use aptc_base::number::load_cell;
use aptc_base::scalar;
use aptc_runtime::data::Selection;
use aptc_runtime::host::{Host, Item, Service};
use aptc_runtime::memory::Buffer;

/// A runaway recursion that forks keeps all threads busy for ever, while its first fault climbs one call in a round.
/// So after this many calls that are too deep, the next is reported without waiting for its turn.
const MOST_RUNAWAYS: usize = 10_000;

/// The `N` of `$host.N`. Built nets hold these numbers, so they never change.
///
/// From `Raise` on, the first operand is a status: if it is not 0, the fault that was noted under that number ends the
/// run. A request without a result of its own gives 0. An element type is passed as any number of that type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// `(value)`, so that a status can wait for an answer.
    Done = 0,
    /// `(site check value bound)` notes that a check has failed, and gives the status.
    NoteCheck = 1,
    /// `(site element extent..)` notes that an array is too large, and gives the status.
    NoteSize = 2,
    /// `(status)`
    Raise = 3,
    /// `(status site service element argument..)` gives the bits of the result as a `Long`.
    Serve = 4,
    /// `(status element extent..)` begins a scalar or an array.
    Item = 5,
    /// `(status cell)` adds to the last item.
    Put = 6,
    /// `(status site [file])` prints or writes the items.
    Print = 7,
    /// `(status site file pick..)` reads over the last item, for `Take`.
    Read = 8,
    /// `(status site file element rank pick..)` reads an array, for `Extent` and `Take`.
    Open = 9,
    /// `(status dimension)`
    Extent = 10,
    /// `(status)` gives the next cell that has been read.
    Take = 11,
}

impl Request {
    const ALL: [Self; 12] = {
        use Request::*;
        [Done, NoteCheck, NoteSize, Raise, Serve, Item, Put, Print, Read, Open, Extent, Take]
    };
}

/// An array on its way in or out.
struct Transfer {
    element: Element,
    shape: Vec<usize>,
    bytes: Vec<u8>,
}

impl Transfer {
    fn is_complete(&self) -> bool {
        let bytes = self.shape.iter().try_fold(self.element.size(), |bytes, &extent| bytes.checked_mul(extent));
        if self.shape.contains(&0) { self.bytes.is_empty() } else { bytes == Some(self.bytes.len()) }
    }
}

pub struct Server {
    pub host: Host,
    sites: Vec<String>,
    /// Each with its site. A task may fail while an earlier one is still under way, which may yet fail first.
    noted: Vec<(Stop, Number)>,
    /// How many calls have been too deep.
    runaways: usize,
    outgoing: Vec<Transfer>,
    /// With the number of cells that have been taken.
    incoming: Option<(Transfer, usize)>,
}

fn long(bits: u64) -> Number {
    Number { ty: Element::Long, bits }
}

fn pick<T>(list: &[T], number: Number) -> Option<&T> {
    list.get(usize::try_from(number.bits).ok()?)
}

impl Server {
    pub fn new(host: Host, sites: Vec<String>) -> Self {
        Self { host, sites, noted: Vec::new(), runaways: 0, outgoing: Vec::new(), incoming: None }
    }

    fn locate<T>(&self, site: Number, result: Result<T, Stop>) -> Option<Result<T, Stop>> {
        let site = pick(&self.sites, site)?;
        Some(result.map_err(|stop| stop.at(|| site.clone())))
    }

    fn note(&mut self, fault: Stop, site: Number) -> Number {
        self.noted.push((fault, site));
        long(self.noted.len() as u64)
    }

    fn string(&self, handle: Number) -> Option<u64> {
        self.host.strings.contains(handle.bits).then_some(handle.bits)
    }

    /// `None` if the request is malformed.
    fn answer(&mut self, request: Request, operands: &[Number]) -> Option<Result<Number, Stop>> {
        Some(Ok(match (request, operands) {
            (Request::Done, _) => long(0),
            (Request::NoteCheck, &[site, check, value, bound]) => {
                let check = *pick(&Check::ALL, check)?;
                if check == Check::Assertion {
                    self.string(bound)?;
                }
                let text = |literal| self.host.strings.get(literal).to_owned();
                let fault = Stop::fault(check.describe(value.ty, value.bits, bound.bits as i64, text));
                self.runaways += usize::from(check == Check::Depth);
                if self.runaways > MOST_RUNAWAYS {
                    return self.locate(site, Err(fault));
                }
                self.note(fault, site)
            }
            (Request::NoteSize, [site, element, extents @ ..]) => {
                let shape: Vec<_> = extents.iter().map(|extent| extent.bits as i64).collect();
                self.note(Stop::out_of_memory(element.ty, &shape), *site)
            }
            (Request::NoteCheck | Request::NoteSize, _) | (_, []) => return None,
            (_, [Number { bits: 0, .. }, operands @ ..]) => return self.act(request, operands),
            (_, [status, ..]) => {
                let (fault, site) = pick(&self.noted, long(status.bits - 1))?;
                return self.locate(*site, Err(fault.clone()));
            }
        }))
    }

    fn act(&mut self, request: Request, operands: &[Number]) -> Option<Result<Number, Stop>> {
        match (request, operands) {
            (Request::Raise, []) => {}
            (Request::Serve, [site, service, element, arguments @ ..]) => {
                let result = self.serve(*pick(&Service::ALL, *service)?, element.ty, arguments)?;
                return self.locate(*site, result.map(long));
            }
            (Request::Item, [element, extents @ ..]) => {
                let shape = extents.iter().map(|extent| u32::try_from(extent.bits).ok().map(|extent| extent as usize));
                let shape = shape.collect::<Option<_>>()?;
                self.outgoing.push(Transfer { element: element.ty, shape, bytes: Vec::new() });
            }
            (Request::Put, &[cell]) => {
                let bits = if cell.ty == Element::String { self.string(cell)? } else { cell.bits };
                let item = self.outgoing.last_mut().filter(|item| item.element == cell.ty)?;
                item.bytes.extend(&bits.to_le_bytes()[..cell.ty.size()]);
            }
            (Request::Print, [site, file @ ..]) => {
                let file = if let [file] = file { Some(self.string(*file)?) } else { None };
                let items =
                    Some(std::mem::take(&mut self.outgoing)).filter(|all| all.iter().all(Transfer::is_complete))?;
                let items: Vec<_> = items
                    .iter()
                    .map(|item| Item { element: item.element, shape: &item.shape, cells: &item.bytes })
                    .collect();
                let printed = self.host.print(file, &items);
                return self.locate(*site, printed.map(|()| long(0)));
            }
            (Request::Read, &[site, file, ref picks @ ..]) => {
                let (file, mut array) =
                    (self.selection(file, picks)?, self.outgoing.pop().filter(Transfer::is_complete)?);
                let read = self.host.read_into(&file, array.element, &array.shape, &mut array.bytes);
                self.incoming = Some((array, 0));
                return self.locate(site, read.map(|()| long(0)));
            }
            (Request::Open, &[site, file, element, rank, ref picks @ ..]) => {
                let file = self.selection(file, picks)?;
                let opened = self.open(&file, element.ty, u8::try_from(rank.bits).ok()?.max(1).into());
                return self.locate(site, opened.map(|()| long(0)));
            }
            (Request::Extent, &[dimension]) => {
                return Some(Ok(long(*pick(&self.incoming.as_ref()?.0.shape, dimension)? as u64)));
            }
            (Request::Take, []) => {
                let (Transfer { element, bytes, .. }, taken) = self.incoming.as_mut()?;
                let cell = bytes.chunks_exact(element.size()).nth(*taken)?;
                *taken += 1;
                return Some(Ok(Number {
                    ty: *element,
                    bits: scalar::normalise(*element, load_cell(*element, cell, 0)),
                }));
            }
            _ => return None,
        }
        Some(Ok(long(0)))
    }

    fn serve(&mut self, service: Service, element: Element, arguments: &[Number]) -> Option<Result<u64, Stop>> {
        // The positions of the arguments that are strings.
        let strings = match service {
            Service::Concatenate | Service::CompareStrings => 0..2,
            Service::Parse => 0..1,
            Service::Describe if arguments.len() == 3 => 1..2,
            Service::Describe | Service::Profile | Service::CountOperations => return None,
            _ => 0..0,
        };
        let mut values = [0; 3];
        for (position, (value, &argument)) in values.iter_mut().zip(arguments).enumerate() {
            *value = if strings.contains(&position) { self.string(argument)? } else { argument.bits };
        }
        let converts = matches!(service, Service::Parse | Service::ToString);
        (!converts || element != Element::String).then(|| self.host.serve(service, element, values))
    }

    fn selection(&self, path: Number, picks: &[Number]) -> Option<Selection> {
        let pick =
            |&pick: &Number| Some((pick.ty, if pick.ty == Element::String { self.string(pick)? } else { pick.bits }));
        Some(self.host.selection(self.string(path)?, picks.iter().map(pick).collect::<Option<Vec<_>>>()?))
    }

    fn open(&mut self, file: &Selection, element: Element, rank: usize) -> Result<(), Stop> {
        let source = self.host.open(file, element, rank)?;
        let shape = source.shape().to_vec();
        let mut cells = Buffer::filled(element, &shape.iter().map(|&extent| extent as i64).collect::<Vec<_>>(), 0)?;
        source.fill(&mut cells, &mut self.host.strings)?;
        self.incoming = Some((Transfer { element, shape, bytes: cells.to_vec() }, 0));
        Ok(())
    }
}

impl Foreign for Server {
    fn call(&mut self, operator: u32, operands: &[Number]) -> Result<Number, Stop> {
        let answer = Request::ALL.get(operator as usize).and_then(|&request| self.answer(request, operands));
        answer.unwrap_or_else(|| Err(Stop::bad_input(format!("`$host.{operator}` is not used as aptc uses it"))))
    }

    fn wants_roots(&self) -> bool {
        self.host.strings.is_collection_due()
    }

    fn collect(&mut self, roots: &mut dyn Iterator<Item = u64>) {
        let transfers = self.outgoing.iter().chain(self.incoming.iter().map(|(transfer, _)| transfer));
        let cells = transfers.filter(|transfer| transfer.element == Element::String).flat_map(|transfer| {
            transfer.bytes.chunks_exact(Element::String.size()).map(|cell| load_cell(Element::String, cell, 0))
        });
        self.host.collect_strings(cells.chain(roots));
    }
}
