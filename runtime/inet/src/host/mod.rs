//! The surroundings of a net that was compiled from a program: output, data files, arguments and faults.
//!
//! The net asks through `$host.N` operators. A net may have been edited, so every request is checked.

mod requests;

use serde::{Deserialize, Serialize};

pub use self::requests::Request;
use self::requests::Server;
use super::{Book, Outcome, Settings, Tree};
use aptc_base::fault::Stop;
use aptc_runtime::abi;
use aptc_runtime::host::Host;

/// What the `#host` line of a compiled net holds, as JSON.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// The literals, in the order of their handles.
    pub strings: Vec<String>,
    /// The places in the source at which faults are reported.
    pub sites: Vec<String>,
    /// Data files are read as in a `.par` program.
    pub tolerant: bool,
}

impl Manifest {
    pub fn to_line(&self) -> String {
        serde_json::to_string(self).expect("it holds only text and truth values")
    }
}

/// How a program ended. A fault has been reported.
pub struct Ending {
    pub status: i32,
    /// `None` after `exit` or a fault, which stop the net short of its normal form.
    pub outcome: Option<Outcome>,
}

/// Runs a compiled program. Fails if the net has no valid manifest.
pub fn run(book: &Book, settings: &Settings, surroundings: abi::Settings) -> Result<Ending, Stop> {
    let manifest: Manifest = serde_json::from_str(&book.host.concat())
        .map_err(|error| Stop::bad_input(format!("the `#host` line is not one that aptc wrote: {error}")))?;
    let mut server = Server::new(Host::for_program(&manifest.strings, manifest.tolerant, surroundings), manifest.sites);
    let (status, outcome) = match super::run(book, settings, Some(&mut server)) {
        Ok(outcome) => match outcome.result.root {
            Tree::Number(status) => (Ok(status.bits as i32), Some(outcome)),
            _ => (Err(Stop::fault("the net has come to rest without an exit status")), None),
        },
        Err(stop) => (Err(stop), None),
    };
    Ok(Ending { status: server.host.finish(status), outcome })
}
