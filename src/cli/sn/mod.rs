//! `aptc sn`

mod batch;
mod machine;
mod options;
mod run;

use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use aptc_runtime::data;
use aptc_sleptsov::formats::{self, Format, Model};
use aptc_sleptsov::interface::Interface;

pub(super) use self::machine::{advance, open};
use super::{Failure, show};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a net until it halts
    #[command(after_help = "Example: aptc sn run times.mcc --set x=1135 --set y=13864 --json")]
    Run(options::Run),
    /// Write a net in another format, with its subnets linked
    #[command(after_help = "Example: aptc sn convert product.hsn product.mcc -I library")]
    Convert(Convert),
}

#[derive(clap::Args)]
struct Source {
    /// An .mcc, .msn, .lsn, .hsn, .txt, .ndr or .net file, or - for standard input
    net: PathBuf,
    /// The format of the net [default: its extension]
    #[arg(long, value_name = "FORMAT", value_parser = format_named)]
    from: Option<Format>,
    /// A folder of subnets, for those that are not beside the file that names them
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct Convert {
    #[command(flatten)]
    source: Source,
    /// An .mcc, .msn, .lsn, .net or .dot file, or - for standard output
    out: String,
    /// The format to write [default: the extension of OUT]
    #[arg(long, value_name = "FORMAT", value_parser = format_named)]
    to: Option<Format>,
}

const FORMATS: &str = "the formats are mcc, msn, lsn, hsn, ndr, net and dot";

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

impl Source {
    /// Also gives the files that it has read.
    fn load(&self) -> Result<(Model, Vec<PathBuf>), Failure> {
        let path = or_standard_input(&self.net);
        path.metadata().map_err(super::unreadable(path))?;
        formats::load(path, format_of(&self.net, self.from, "--from")?, &self.include).map_err(Failure::input)
    }

    fn refuse(&self, why: String) -> Failure {
        Failure::input(format!("{}: {why}", self.net.display()))
    }
}

pub fn execute(command: Command) -> Result<i32, Failure> {
    match command {
        Command::Run(run) => run::execute(&run),
        Command::Convert(arguments) => convert(&arguments),
    }
}

fn convert(Convert { source, out, to }: &Convert) -> Result<i32, Failure> {
    let format = format_of(out.as_ref(), *to, "--to")?;
    if format == Format::Ndr {
        return Err(Failure::usage("a drawing (.ndr) is not written; Tina opens a .net file and lays it out"));
    }
    let (model, files) = source.load()?;
    if Path::new(out).canonicalize().is_ok_and(|existing| existing.is_file() && files.contains(&existing)) {
        return Err(Failure::usage(format!("{out} is part of the net; name another output")));
    }
    let text = format.write(&model).map_err(|why| source.refuse(why))?;
    let is_compiled = Interface::read(&model.trailer, model.net.marking.len()).is_ok_and(|found| found.is_some());
    if is_compiled && !matches!(format, Format::Mcc | Format::Dot) {
        note("warning: only MCC keeps the names of a compiled net's inputs and results");
    }
    if out == "-" { show(&text) } else { data::write_text(out, &text).map(|()| 0).map_err(Failure::surroundings) }
}

pub(super) fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}
