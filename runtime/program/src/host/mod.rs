//! What a program asks of its surroundings: output, data files, arguments, strings and clocks.
//! The interpreter and compiled code both come here, so they cannot differ.

mod items;

use std::io::{BufWriter, Write};
use std::time::{Duration, Instant, SystemTime};

pub use self::items::Item;
use self::items::{Description, print_line, styled};
use crate::data::{self, Pick, Selection, Severity};
use crate::element::Element;
use crate::fault::{Fault, Stop};
use crate::number;
use crate::profile::Profile;
pub use crate::recorder::{Record, Recorder};
use crate::rehearsal::Rehearsal;
use crate::settings::Settings;
use crate::stream::Stream;
use crate::strings::Strings;

/// A predefined function that takes and gives scalars. The discriminants are part of the interface to generated code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Service {
    Exit,
    Microseconds,
    Nanoseconds,
    PeakMemory,
    ArgumentCount,
    Argument,
    ToString,
    Parse,
    Concatenate,
    /// Gives -1, 0 or 1.
    CompareStrings,
    /// Records a run of a pattern for `--profile`: its label, the nanoseconds that it took, and the bytes it touched.
    Profile,
    /// In a library, reserves this many seeds for `rand()`, and gives how many were taken before.
    TakeSeeds,
    /// In a library, ends the call if Ctrl-C has come.
    Poll,
    /// Says how an item of the next `print` or `write` is shown: its position, its format or `""`, and whether it is
    /// complex.
    Describe,
    /// In a library, makes the items of the next `print` the results of the call.
    Deliver,
    /// Follows `Profile` with the label, the operations on reals of that run, and whether they are on `Float`s.
    CountOperations,
    /// The number of threads, for cutting work into tasks where that changes no result.
    Threads,
    /// The number of ranks among which the next statement may be divided.
    Ranks,
    /// Announces the next statement to the ranks, which exchange what it needs. It takes the statement's number, its
    /// work, the number of its axes, their bounds, the inputs of its formulas, and its arrays.
    Share,
    /// Whether this rank has a further part of the announced statement to run.
    NextPart,
    /// A bound of that part. They count the start and the end of each axis in turn.
    PartBound,
}

impl Service {
    pub const ALL: [Service; 21] = [
        Self::Exit,
        Self::Microseconds,
        Self::Nanoseconds,
        Self::PeakMemory,
        Self::ArgumentCount,
        Self::Argument,
        Self::ToString,
        Self::Parse,
        Self::Concatenate,
        Self::CompareStrings,
        Self::Profile,
        Self::TakeSeeds,
        Self::Poll,
        Self::Describe,
        Self::Deliver,
        Self::CountOperations,
        Self::Threads,
        Self::Ranks,
        Self::Share,
        Self::NextPart,
        Self::PartBound,
    ];

    pub fn gives_string(self) -> bool {
        matches!(self, Self::Argument | Self::ToString | Self::Concatenate)
    }
}

/// A line that comes this long after the last flush is sent at once, so that a pipe can follow a slow program.
const FLUSH_INTERVAL: Duration = Duration::from_millis(20);

pub struct Host {
    pub strings: Strings,
    /// The handles below this are the literals of the program.
    literals: u64,
    pub profile: Profile,
    arguments: Vec<String>,
    severity: Severity,
    /// For the next `print` or `write`.
    descriptions: Vec<Description>,
    output: BufWriter<Box<dyn Write + Send>>,
    recorder: Option<Recorder>,
    interactive: bool,
    /// Another rank prints and writes for this one.
    is_silent: bool,
    last_flush: Option<Instant>,
    started: (Instant, Duration),
}

fn unwritable(error: std::io::Error) -> Stop {
    Stop::of_machine(format!("cannot write to standard output: {error}"))
}

impl Host {
    pub fn new(strings: Strings, arguments: Vec<String>, severity: Severity) -> Self {
        let started = (Instant::now(), SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        Self {
            literals: strings.count() as u64,
            strings,
            profile: Profile::default(),
            arguments,
            severity,
            descriptions: Vec::new(),
            output: BufWriter::new(Box::new(Stream::OUTPUT)),
            recorder: None,
            interactive: Stream::OUTPUT.is_terminal(),
            is_silent: false,
            last_flush: None,
            started,
        }
    }

    /// For a compiled program, which has its `literals` in the order of their handles.
    pub fn for_program(literals: &[String], tolerant: bool, settings: Settings) -> Self {
        let mut strings = Strings::default();
        literals.iter().for_each(|literal| _ = strings.intern(literal));
        let severity = if tolerant { Severity::Tolerant } else { Severity::Strict };
        Self::new(strings, settings.arguments, severity).recording(settings.recorder)
    }

    /// Sends output and faults to the recorder, if there is one.
    pub fn recording(self, recorder: Option<Recorder>) -> Self {
        let Some(output) = recorder.clone() else { return self };
        Self { output: BufWriter::new(Box::new(output)), recorder, interactive: false, ..self }
    }

    pub fn silenced(self) -> Self {
        Self { output: BufWriter::new(Box::new(std::io::sink())), is_silent: true, ..self }
    }

    fn rehearsed<T>(&self, work: impl FnOnce(&mut Rehearsal) -> Option<T>) -> Option<T> {
        self.recorder.as_ref()?.record().rehearsal.as_mut().and_then(work)
    }

    /// `element` is the type that `ToString` converts from, or that `Parse` converts to.
    pub fn serve(&mut self, service: Service, element: Element, [first, second, third]: [u64; 3]) -> Result<u64, Stop> {
        let stopped_clock = || self.rehearsed(Rehearsal::stopped_clock);
        let now = || stopped_clock().unwrap_or_else(|| self.started.1 + self.started.0.elapsed());
        Ok(match service {
            Service::Exit => return Err(Stop::Exit(first as i32)),
            Service::TakeSeeds | Service::Poll | Service::Deliver => 0,
            Service::Threads => 2,
            Service::Ranks => 1,
            Service::Share | Service::NextPart | Service::PartBound => unreachable!("only ranks divide statements"),
            Service::Microseconds => now().as_micros() as u64,
            Service::Nanoseconds => now().as_nanos() as u64,
            Service::PeakMemory if stopped_clock().is_some() => 1,
            Service::PeakMemory => crate::memory::peak_resident_kib(),
            Service::ArgumentCount => self.arguments.len() as u64,
            Service::Argument => {
                let given = self.arguments.len();
                let missing = || Stop::fault(format!("there is no argument {}: arg_count() is {given}", first as i64));
                self.strings.intern(self.arguments.get(first as usize).ok_or_else(missing)?)
            }
            Service::ToString if self.severity == Severity::Tolerant => {
                self.strings.intern(&number::with_six_places(element, first))
            }
            Service::ToString => {
                let mut text = String::new();
                number::push_exact(&mut text, element, first);
                self.strings.intern(&text)
            }
            Service::Parse => {
                let text = self.strings.get(first);
                number::parse_cell(element, text)
                    .map_err(|error| Stop::fault(format!("cannot convert {text:?} to {element}: {error}")))?
            }
            Service::Concatenate => {
                let joined = self.strings.concatenate(first, second);
                joined.map_err(|_| Stop::of_machine("out of memory: cannot join two strings"))?
            }
            Service::CompareStrings => self.strings.get(first).cmp(self.strings.get(second)) as i64 as u64,
            Service::Profile => {
                self.profile.record(self.strings.get(first), Duration::from_nanos(second), third);
                0
            }
            Service::CountOperations => {
                self.profile.count(self.strings.get(first), second, third as u8 != 0);
                0
            }
            Service::Describe => {
                let format = self.strings.get(second).into();
                self.descriptions.push(Description { position: first as usize, format, is_complex: third as u8 != 0 });
                0
            }
        })
    }

    /// Frees all strings but the literals and those in `roots`, which may hold other numbers too.
    pub fn collect_strings(&mut self, roots: impl Iterator<Item = u64>) {
        self.strings.collect((0..self.literals).chain(roots));
    }

    /// `print`, or with a file `write`.
    pub fn print(&mut self, file: Option<u64>, items: &[Item]) -> Result<(), Stop> {
        let descriptions = std::mem::take(&mut self.descriptions);
        self.rehearsed(|rehearsal| rehearsal.keep(items, &self.strings));
        if self.is_silent {
            return styled(items, &descriptions, &self.strings).map(drop);
        }
        let Some(file) = file else {
            print_line(&mut self.output, &styled(items, &descriptions, &self.strings)?).map_err(unwritable)?;
            return self.flush_if_due();
        };
        // The file may be standard output under another name.
        self.flush()?;
        let items = styled(items, &descriptions, &self.strings)?;
        let path = self.strings.get(file);
        let stand_in = self.rehearsed(|rehearsal| Some(rehearsal.stand_in(path))).transpose()?;
        let written = stand_in.as_deref().unwrap_or(path);
        match data::write_styled(written, &items, self.severity) {
            Err(error) if error.could_not_open() && self.severity == Severity::Tolerant => {
                self.say("Unable to open file\n")
            }
            other => other.map_err(|error| Stop::fault(error.to_string().replace(written, path))),
        }
    }

    /// What comes before the cells, if `write` would store those of `item` to the file as they are.
    pub(crate) fn header_for(&self, file: u64, item: Item) -> Option<Vec<u8>> {
        data::header_of(self.strings.get(file), styled(&[item], &self.descriptions, &self.strings).ok()?[0])
    }

    /// For a `write` that has been done in another way.
    pub(crate) fn forget_descriptions(&mut self) {
        self.descriptions.clear();
    }

    /// The arguments of `read`. Each pick is a `String` or a `Long`. A `Bool` after them says if the array is complex.
    pub fn selection(&self, path: u64, picks: impl IntoIterator<Item = (Element, u64)>) -> Selection {
        let path = self.strings.get(path);
        let mut selection = Selection::from(self.rehearsed(|own| own.written(path)).as_deref().unwrap_or(path));
        for (element, bits) in picks {
            match element {
                Element::Bool => selection.is_complex = bits as u8 != 0,
                Element::String => selection.picks.push(Pick::Name(self.strings.get(bits).into())),
                _ => selection.picks.push(Pick::Position(bits as i64)),
            }
        }
        selection
    }

    pub fn read_into(
        &mut self,
        file: &Selection,
        element: Element,
        shape: &[usize],
        cells: &mut [u8],
    ) -> Result<(), Stop> {
        let notice = data::read_into(file, element, shape, cells, &mut self.strings, self.severity)?;
        self.say(&notice)
    }

    pub fn open(&self, file: &Selection, element: Element, rank: usize) -> Result<data::Source, Stop> {
        Ok(data::open(file, element, rank)?)
    }

    fn say(&mut self, text: &str) -> Result<(), Stop> {
        self.output.write_all(text.as_bytes()).map_err(unwritable)?;
        self.flush_if_due()
    }

    fn flush_if_due(&mut self) -> Result<(), Stop> {
        let due = self.interactive || self.last_flush.is_none_or(|last| last.elapsed() > FLUSH_INTERVAL);
        if due { self.flush() } else { Ok(()) }
    }

    pub(crate) fn flush(&mut self) -> Result<(), Stop> {
        self.last_flush = Some(Instant::now());
        self.output.flush().map_err(unwritable)
    }

    /// Sends the last output, and the profile.
    pub fn conclude(&mut self) -> Result<(), Stop> {
        let flushed = self.flush();
        let mut table = self.profile.to_string();
        if let Some(rehearsal) =
            self.recorder.as_ref().map(Recorder::record).as_mut().and_then(|own| own.rehearsal.as_mut())
        {
            rehearsal.profile = std::mem::take(&mut table);
        }
        if !self.is_silent {
            Stream::ERROR.report(&table);
        }
        flushed
    }

    /// Concludes, reports a fault, and gives the exit status.
    pub fn finish(&mut self, outcome: Result<i32, Stop>) -> i32 {
        self.concluded(outcome).unwrap_or_else(|fault| self.report(&fault))
    }

    pub(crate) fn concluded(&mut self, outcome: Result<i32, Stop>) -> Result<i32, Fault> {
        match (outcome, self.conclude()) {
            (Err(Stop::Fault(fault)), _) | (_, Err(Stop::Fault(fault))) => Err(fault),
            (Ok(status) | Err(Stop::Exit(status)), _) => Ok(status),
        }
    }

    /// Gives the exit status.
    pub(crate) fn report(&self, fault: &Fault) -> i32 {
        match &self.recorder {
            Some(recorder) => recorder.record().fault = Some(fault.clone()),
            None => Stream::ERROR.report(&format!("{fault}\n")),
        }
        fault.exit_status()
    }
}
