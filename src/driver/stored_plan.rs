//! The file beside a program in which `aptc tune` stores its choices. `docs/measuring.md` describes the format.

use std::fmt::Write as _;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::read_source;
use crate::diagnostic::{Code, Diagnostic, did_you_mean, nearest};
use crate::limits;
use crate::machine::{Choice, Cpu, Parameter, Tuned};
use crate::source::{BYTE_ORDER_MARK, Sources, Span};

const MARK: [&str; 2] = ["aptc", "plan"];
const VERSION: &str = "1";

/// Why a file's choices are not used. It is a warning if the file is sound but for something else.
pub struct Objection {
    pub diagnostic: Diagnostic,
    /// The file alone.
    pub sources: Sources,
}

pub struct PlanFile<'a> {
    pub path: PathBuf,
    root: &'a Path,
    sources: &'a Sources,
    cpu: Cpu,
}

/// A line that is not blank or a comment.
struct Line<'a> {
    text: &'a str,
    words: Vec<&'a str>,
    range: Range<usize>,
}

impl Line<'_> {
    fn span(&self) -> Span {
        Span::new(0, self.range.clone())
    }

    fn error(&self, message: impl Into<String>) -> Box<Diagnostic> {
        damaged(self.span(), message)
    }
}

fn damaged(span: Span, message: impl Into<String>) -> Box<Diagnostic> {
    let hint = "remove the file, or run `aptc tune` again; --untuned ignores it";
    Box::new(Diagnostic::error(Code::DamagedPlan, span, message).hint(hint))
}

fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let lines = text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| {
        let start = line.as_ptr().addr() - text.as_ptr().addr();
        Line { text: line, words: line.split_whitespace().collect(), range: start..start + line.len() }
    })
}

impl<'a> PlanFile<'a> {
    /// That of the program in `root`.
    pub fn new(root: &'a Path, sources: &'a Sources, cpu: Cpu) -> Self {
        Self { path: Self::path_for(root), root, sources, cpu }
    }

    pub fn path_for(root: &Path) -> PathBuf {
        let mut path = root.as_os_str().to_owned();
        path.push(".plan");
        path.into()
    }

    /// FNV-1a, which no release changes. Line ends do not count, since version control may convert them.
    fn key(&self) -> String {
        let texts = self.sources.texts();
        let bytes = texts.flat_map(|text| text.lines().flat_map(|line| line.bytes().chain([b'\n'])).chain([0xff]));
        let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        format!("{:016x}", bytes.fold(0xcbf2_9ce4_8422_2325, step))
    }

    /// The same from every working directory.
    fn file_names(&self) -> impl Iterator<Item = String> {
        let folder = self.root.parent().unwrap_or(self.root);
        self.sources
            .names()
            .map(Path::new)
            .map(move |path| path.strip_prefix(folder).unwrap_or(path).display().to_string())
    }

    fn text(&self) -> std::io::Result<String> {
        let text = read_source(File::open(&self.path)?, limits::SOURCE_BYTES)?;
        Ok(text.trim_start_matches(BYTE_ORDER_MARK).to_owned())
    }

    /// Whether there is something at the path that `aptc tune` has not written.
    pub fn is_foreign(&self) -> bool {
        let is_ours =
            |text: String| text.is_empty() || lines(&text).next().is_some_and(|own| own.words.starts_with(&MARK));
        self.path.symlink_metadata().is_ok() && !(self.path.is_file() && self.text().is_ok_and(is_ours))
    }

    /// No file stands for no choices.
    pub fn read(&self) -> Result<Tuned, Box<Objection>> {
        if !self.path.is_file() {
            return Ok(Tuned::new());
        }
        let text = self.text();
        let tuned = match &text {
            Ok(text) => self.parse(text),
            Err(error) => Err(damaged(Span::default(), format!("cannot read the stored plan: {error}"))),
        };
        tuned.map_err(|diagnostic| {
            let mut sources = Sources::default();
            sources.add(self.path.display().to_string(), text.unwrap_or_default());
            Box::new(Objection { diagnostic: *diagnostic, sources })
        })
    }

    fn parse(&self, text: &str) -> Result<Tuned, Box<Diagnostic>> {
        let (mut lines, end) = (lines(text), text.trim_end().len());
        let mut next = || lines.next().ok_or_else(|| damaged(Span::new(0, end..end), "the stored plan is cut short"));
        let first = next()?;
        match first.words.strip_prefix(&MARK) {
            Some([VERSION]) => {}
            Some([other]) => return Err(first.error(format!("this aptc reads plans of format {VERSION}, not {other}"))),
            _ => return Err(first.error(format!("a stored plan starts with `{} {VERSION}`", MARK.join(" ")))),
        }
        let (key, vectors) = (next()?, next()?);
        let is_current = match key.words[..] {
            ["sources", digits] if digits.len() == 16 && digits.bytes().all(|own| own.is_ascii_hexdigit()) => {
                digits.eq_ignore_ascii_case(&self.key())
            }
            _ => return Err(key.error("expected `sources` and 16 hexadecimal digits")),
        };
        let bytes = vectors.words.strip_prefix(&["vector-bytes"]).and_then(|rest| rest.join(" ").parse::<u32>().ok());
        let bytes = bytes.ok_or_else(|| vectors.error("expected `vector-bytes` and a number"))?;
        let stale = |line: &Line, why: String| {
            let warning =
                Diagnostic::warning(Code::StalePlan, line.span(), format!("the stored plan is ignored: {why}"));
            Err(Box::new(warning.hint("run `aptc tune` again, or remove the file")))
        };
        if !is_current {
            return stale(&key, "the program has changed since it was tuned".to_owned());
        }
        if bytes != self.cpu.vector_bytes {
            return stale(&vectors, format!("it is for vectors of {bytes} bytes, not {}", self.cpu.vector_bytes));
        }
        let mut tuned = Tuned::new();
        loop {
            let line = next()?;
            if line.words == ["end"] {
                return next().map_or(Ok(tuned), |extra| Err(extra.error("nothing may follow `end`")));
            }
            let (parameter, value) = self.parse_choice(&line)?;
            if tuned.insert(parameter, value).is_some() {
                return Err(line.error("this choice has been made already"));
            }
        }
    }

    fn parse_choice(&self, line: &Line) -> Result<(Parameter, i64), Box<Diagnostic>> {
        let ([name, value, "at", "line", number] | [name, value, "at", "line", number, "of", _, ..]) = line.words[..]
        else {
            return Err(line.error("expected `end`, or a choice such as `registers 4 at line 12`"));
        };
        let Some(choice) = Choice::ALL.into_iter().find(|choice| choice.name() == name) else {
            let error = line.error(format!("there is no choice `{name}`"));
            let hint = nearest(name, Choice::ALL.map(Choice::name)).map(did_you_mean).or(error.hint.clone());
            return Err(Box::new(Diagnostic { hint, ..*error }));
        };
        let Some(value) = value.parse().ok().filter(|value| choice.values().contains(value)) else {
            let (least, greatest) = choice.values().into_inner();
            return Err(line.error(format!("`{name}` is a whole number from {least} to {greatest}, not `{value}`")));
        };
        // The name of a file may hold blanks.
        let file = line.words.get(6).map(|word| &line.text[word.as_ptr().addr() - line.text.as_ptr().addr()..]);
        let position = file.map_or(Some(0), |file| self.file_names().position(|name| name == file));
        let file =
            position.ok_or_else(|| line.error(format!("`{}` is not part of the program", file.unwrap_or(""))))?;
        let lines = 1..=self.sources.text(file as u32).lines().count();
        let found = number.parse().ok().filter(|number| lines.contains(number));
        let number = found.ok_or_else(|| line.error(format!("the source has no line {number}")))?;
        Ok((Parameter { file: file as u32, line: number, choice }, value))
    }

    /// `registers 4 at line 12`
    pub fn show(&self, Parameter { file, line, choice }: Parameter, value: i64) -> String {
        let name = self.file_names().nth(file as usize).filter(|_| file > 0);
        format!("{} {value} at line {line}{}", choice.name(), name.map_or(String::new(), |name| format!(" of {name}")))
    }

    /// Without choices there is no file. What is at the path must not be [foreign](Self::is_foreign).
    pub fn write(&self, tuned: &Tuned) -> Result<(), String> {
        if tuned.is_empty() {
            let removed = if self.path.is_file() { std::fs::remove_file(&self.path) } else { Ok(()) };
            return removed.map_err(|error| format!("cannot remove {}: {error}", self.path.display()));
        }
        let mut text = format!("{} {VERSION}\n# Written by `aptc tune`.\n", MARK.join(" "));
        let _ = writeln!(text, "sources {}\nvector-bytes {}", self.key(), self.cpu.vector_bytes);
        text.extend(tuned.iter().map(|(&parameter, &value)| self.show(parameter, value) + "\n"));
        super::replace(&self.path, (text + "end\n").as_bytes())
    }
}
