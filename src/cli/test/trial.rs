//! One test on one target. It is an `aptc run` of its own, so that nothing it does can disturb the next.

use std::fs::File;
use std::io::{self, Read as _, Seek as _};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::{Arguments, spelling};
use crate::diagnostic::Code;
use crate::driver::Target;

/// All but the first say why.
pub enum Ending {
    Passed,
    Failed(String),
    /// It ran to its end, but printed something else than on another target.
    Differs(String),
    Skipped(String),
}

pub struct Trial {
    pub ending: Ending,
    /// With marks around the reals.
    pub printed: String,
}

pub fn run(arguments: &Arguments, file: &Path, name: &str, target: Target) -> io::Result<Trial> {
    let &Arguments { device, timeout, level, strict_fp, threads, .. } = arguments;
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["run", "--message-format=json", "--test", name, "--target", &spelling(&target)]);
    // What follows `--` goes to the program, so a name that looks like an option needs a folder before it.
    command.arg(if file.as_os_str().as_encoded_bytes().starts_with(b"-") {
        Path::new(".").join(file)
    } else {
        file.into()
    });
    command.args(device.filter(|_| target == Target::Ptx).map(|device| format!("--device={}", spelling(&device))));
    command.args(level.map(|level| format!("-O{level}"))).args(strict_fp.then_some("--strict-fp"));
    command.args(threads.map(|threads| format!("--threads={threads}")));
    // Files, since a full pipe would block the test while this waits.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let child = command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
    let ending = match wait(child, timeout)? {
        Some(status) => ending(status, &contents(stderr)?),
        None => Ending::Failed(format!("error: the test was stopped after {} s", timeout.unwrap_or_default())),
    };
    Ok(Trial { ending, printed: contents(stdout)? })
}

/// Gives `None` if the child had to be stopped.
fn wait(mut child: Child, seconds: Option<u32>) -> io::Result<Option<ExitStatus>> {
    let Some(seconds) = seconds else { return child.wait().map(Some) };
    let deadline = Instant::now() + Duration::from_secs(seconds.into());
    while Instant::now() < deadline {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    child.kill().and_then(|()| child.wait()).map(|_| None)
}

fn contents(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// `messages` are the diagnostics, each a line of JSON, and then a fault. The warnings have been shown already.
fn ending(status: ExitStatus, messages: &str) -> Ending {
    if status.success() {
        return Ending::Passed;
    }
    let parse = |line| serde_json::from_str(line).ok().filter(Value::is_object);
    let diagnostics: Vec<Value> = messages.lines().map_while(parse).collect();
    let errors: Vec<_> = diagnostics.iter().filter(|own| own["severity"] == "error").collect();
    let describe = |error: &&Value| {
        let [code, message, file] = ["code", "message", "file"].map(|key| error[key].as_str().unwrap_or_default());
        format!("{message} [{code}]\n  at {file}:{}:{}", error["line"], error["column"])
    };
    if !errors.is_empty() && errors.iter().all(|error| error["code"] == Code::NotOnTarget.as_str()) {
        return Ending::Skipped(describe(&errors[0]));
    }
    let mut lines: Vec<_> = errors.iter().map(|error| format!("error: {}", describe(error))).collect();
    lines.extend(messages.lines().skip(diagnostics.len()).map(str::to_owned));
    match status.code() {
        Some(code) if lines.is_empty() => lines.push(format!("error: the test called exit({code})")),
        Some(_) => {}
        None => lines.push(format!("error: the test ended with {status}")),
    }
    Ending::Failed(lines.join("\n"))
}
