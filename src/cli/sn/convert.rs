//! `aptc sn convert`

use std::path::{Path, PathBuf};

use aptc_runtime::data;
use aptc_sleptsov::Subject;
use aptc_sleptsov::formats::{Format, Model, lsn};

use super::{Source, assignments, format_named, format_of, note, writable};
use crate::cli::{Failure, show};

#[derive(clap::Args)]
pub struct Convert {
    #[command(flatten)]
    source: Source,
    /// An .mcc, .msn, .lsn, .hsn, .net, .pnml, .dot or .h file, or - for standard output
    out: String,
    /// The format to write [default: the extension of OUT]
    #[arg(long, value_name = "FORMAT", value_parser = format_named)]
    to: Option<Format>,
    /// Give a place its tokens, or an input of a compiled net its value; an array is a=1,2,3,4
    #[arg(long, value_name = "NAME=V")]
    set: Vec<String>,
}

pub fn execute(Convert { source, out, to, set }: &Convert) -> Result<i32, Failure> {
    let (format, path) = (writable(format_of(out.as_ref(), *to, "--to")?)?, Path::new(out));
    let hierarchy = source.load()?;
    if path.canonicalize().is_ok_and(|existing| existing.is_file() && hierarchy.files.contains(&existing)) {
        return Err(Failure::usage(format!("{out} is part of the net; name another output")));
    }
    let (mut model, subnets) = match format {
        Format::Hsn => hierarchy
            .unlinked(&path.file_name().unwrap_or_default().to_string_lossy())
            .map_err(|why| source.refuse(why))?,
        _ => (hierarchy.link(), Vec::new()),
    };
    if !set.is_empty() {
        let subject =
            Subject::new(Model { conditions: Vec::new(), ..model.clone() }).map_err(|why| source.refuse(why))?;
        let assignments = assignments(set, |name, value| subject.assign(name, value))?;
        assignments.into_iter().for_each(|(place, tokens)| model.net.marking[place as usize] = tokens);
    }
    let text = |model: &Model| format.write(model).map_err(|why| source.refuse(why));
    if out == "-" {
        subnets.iter().for_each(|(name, _)| {
            note(&format!("the net needs the subnet {name}, which is written only beside a file"))
        });
        return show(&text(&model)?);
    }
    let mut files: Vec<(PathBuf, String)> = Vec::new();
    for (name, subnet) in &subnets {
        let (path, text) = (path.with_file_name(name), text(subnet)?);
        if !path.exists() {
            files.push((path, text));
        } else if !std::fs::read(&path).is_ok_and(|bytes| lsn::is_same(&bytes, &text)) {
            let why = "exists, and is not the subnet of that name; remove it, or write to another folder";
            return Err(Failure::usage(format!("{} {why}", path.display())));
        }
    }
    files.push((path.into(), text(&model)?));
    let written = files.iter().try_for_each(|(path, text)| data::write_text(&path.to_string_lossy(), text));
    written.map(|()| 0).map_err(Failure::surroundings)
}
