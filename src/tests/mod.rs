//! Tests that hold one part of the compiler against another, and so need its private interfaces.

mod checking_mode;
mod footprints;

use aptc_runtime::abi::Settings;

use crate::apt::Program;
use crate::interp::{self, Observer};
use crate::source::Sources;

/// Interprets the program, and gives its exit status and what it printed, or its fault.
fn observed(program: &Program, sources: &Sources, observer: &mut dyn Observer) -> (i32, String) {
    let recorder = aptc_runtime::host::Recorder::default();
    let settings = Settings { recorder: Some(recorder.clone()), ..Settings::default() };
    let status = interp::run(program, program.main.unwrap(), sources, settings, Some(observer));
    let record = recorder.record();
    (
        status,
        record
            .fault
            .as_ref()
            .map_or_else(|| String::from_utf8_lossy(&record.output).into_owned(), |fault| fault.message.clone()),
    )
}
