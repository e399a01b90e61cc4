//! `aptc run` for the targets cpu and ptx, whose code is kept in the cache.

use std::num::NonZeroUsize;

use codespan_reporting::term::termcolor::WriteColor as _;

use super::*;
use crate::driver::cache::{Entry, Request, Slot};
use crate::driver::{Files, Loaded, Overlay};

pub fn run(compile: &Compile, roots: &Roots, ranks: Option<NonZeroUsize>, settings: Settings) -> Result<i32, Failure> {
    let Entry { objects, image, .. } = obtain(compile, roots)?;
    if let Some(ranks) = ranks.filter(|_| !launcher::is_rank()) {
        return Err(launcher::launch(ranks));
    }
    let loaded = Loaded::new(&objects, image).map_err(Failure::surroundings)?;
    Ok(loaded.main().map_err(Failure::surroundings)?(settings))
}

/// Reports the warnings either way. They are the entry's notes.
fn obtain(compile: &Compile, roots: &Roots) -> Result<Entry<String>, Failure> {
    let (&Input { ref file, message_format }, options) = (&compile.input, &options(compile));
    let mut files = Files::gather(file, &Overlay::new()).map_err(unreadable(file))?;
    let style = match message_format {
        MessageFormat::Json => "json",
        MessageFormat::Human if message_buffer().supports_color() => "colours",
        MessageFormat::Human => "plain",
    };
    let is_tuned = !compile.untuned;
    let slot = Slot::find(&Request { files: &files, roots, options, is_tuned, style })?;
    if let Some(entry) = slot.as_ref().and_then(Slot::read::<String>) {
        warn(&entry.notes);
        return Ok(entry);
    }
    let checked = files.check(roots);
    let warnings = report(&checked.diagnostics, &checked.sources, message_format);
    let (program, sources) = program(checked)?;
    let mut compilation = untuned_compilation(program, sources, compile)?;
    let notes = warnings + &use_stored_plan(&mut compilation, compile)?;
    let (objects, image) = with_main(compilation, compile)?.generate(Product::Object)?;
    let entry = Entry { objects, image, notes };
    slot.inspect(|slot| slot.write(&Request { files: &files, roots, options, is_tuned, style }, &entry));
    Ok(entry)
}
