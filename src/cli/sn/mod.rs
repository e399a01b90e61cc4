//! `aptc sn`

mod batch;
mod convert;
mod decode;
mod machine;
mod options;
mod run;

use std::fs::File;
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use aptc_sleptsov::formats::{self, Format, Hierarchy, Timing, printable};
use aptc_sleptsov::snapshot::{self, Snapshot};
use aptc_sleptsov::{Assignments, Subject};

pub(super) use self::machine::{Interruption, advance, open};
use super::{Failure, unreadable};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a net until it halts
    #[command(after_help = "Example: aptc sn run times.mcc --set x=1135 --set y=13864 --json")]
    Run(options::Run),
    /// Write a net in another format. Its subnets are linked, except in HSN
    #[command(after_help = "Example: aptc sn convert product.hsn product.mcc -I library")]
    Convert(convert::Convert),
    /// Give the results and the output of a net from the marking that another VM has printed
    #[command(after_help = "Example: vmzk3 1 < times.mcc | aptc sn decode times.mcc -")]
    Decode(decode::Decode),
}

#[derive(clap::Args)]
struct Source {
    /// An .mcc, .msn, .lsn, .hsn, .txt, .ndr, .net or .pnml file, or - for standard input
    net: PathBuf,
    /// The format of the net [default: its extension]
    #[arg(long, value_name = "FORMAT", value_parser = format_named)]
    from: Option<Format>,
    /// A folder of subnets, for those that are not beside the file that names them
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Drop the time intervals and stopwatch arcs of a time Petri net
    #[arg(long)]
    untimed: bool,
}

const FORMATS: &str = "the formats are mcc, msn, lsn, hsn, ndr, net, pnml, dot and h";

fn format_named(name: &str) -> Result<Format, &'static str> {
    Format::named(name).ok_or(FORMATS)
}

fn format_of(path: &Path, named: Option<Format>, option: &str) -> Result<Format, Failure> {
    let unknown = || format!("the name {} does not tell its format; give it with {option}: {FORMATS}", path.display());
    named.or(Format::of(path)).ok_or_else(|| Failure::usage(unknown()))
}

fn or_standard_input(path: &Path) -> &Path {
    if path == Path::new("-") { Path::new("/dev/stdin") } else { path }
}

pub(super) fn writable(format: Format) -> Result<Format, Failure> {
    let refusal = || Failure::usage("a drawing (.ndr) is not written; Tina opens a .net file and lays it out");
    if format == Format::Ndr { Err(refusal()) } else { Ok(format) }
}

/// For a command that takes a program, and has been given a net.
pub(super) fn refuse_net(file: &Path) -> Result<(), Failure> {
    let is_text = file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("txt"));
    match Format::of(file) {
        None | Some(Format::Dot | Format::Header) => Ok(()),
        Some(_) if is_text => Ok(()),
        Some(_) => Err(Failure::usage(format!(
            "{0} is a net and not a program; run it with `aptc sn run {0}`",
            file.display()
        ))),
    }
}

/// What the values of `--set` ask for.
pub(super) fn assignments(
    texts: &[String],
    assign: impl Fn(&str, &str) -> Result<Assignments, String>,
) -> Result<Assignments, Failure> {
    let mut all = Assignments::new();
    for text in texts {
        let refuse = |why: &str| Failure::usage(format!("--set {}: {why}", printable(text)));
        let (name, value) = text.rsplit_once('=').ok_or_else(|| refuse("expected NAME=VALUE"))?;
        all.extend(assign(name.trim(), value).map_err(|why| refuse(&why))?);
    }
    Ok(all)
}

fn read_file(file: &Path) -> Result<Vec<u8>, Failure> {
    File::open(or_standard_input(file)).and_then(formats::read_to_end).map_err(unreadable(file))
}

fn read_snapshot(file: &Path, subject: &Subject) -> Result<Snapshot, Failure> {
    let bytes = read_file(file)?;
    snapshot::read(&bytes, subject).map_err(|error| Failure::input(error.locate(file.display(), &bytes)))
}

impl Source {
    fn load(&self) -> Result<Hierarchy, Failure> {
        let (path, timing) = (or_standard_input(&self.net), if self.untimed { Timing::Drop } else { Timing::Refuse });
        path.metadata().map_err(unreadable(path))?;
        Hierarchy::load(path, format_of(&self.net, self.from, "--from")?, &self.include, timing).map_err(Failure::input)
    }

    fn subject(&self) -> Result<Subject, Failure> {
        Subject::new(self.load()?.link()).map_err(|why| self.refuse(why))
    }

    fn refuse(&self, why: String) -> Failure {
        Failure::input(format!("{}: {why}", self.net.display()))
    }
}

pub fn execute(command: Command) -> Result<i32, Failure> {
    match command {
        Command::Run(run) => run::execute(&run),
        Command::Convert(arguments) => convert::execute(&arguments),
        Command::Decode(arguments) => decode::execute(&arguments),
    }
}

pub(super) fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}
