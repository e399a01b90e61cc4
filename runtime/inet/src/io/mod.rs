//! HVM2's IO. A normal form may be a call with a name, an argument and a continuation, which is given the answer.

mod files;
mod terms;

use std::io::{self, Read as _, Seek as _, SeekFrom, Write as _};
use std::time::{Duration, Instant};

use self::files::Files;
use self::terms::u24;
use crate::book::Small;
use crate::port::{self, Port};
use crate::schedule::Run;
use crate::small::I24;
use aptc_base::fault::Stop;

/// Why a call gives `Result/Err`, or ends the run.
enum Refusal {
    Type,
    Name,
    System(io::Error),
    Stop(Stop),
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        Self::System(error)
    }
}

impl From<Stop> for Refusal {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

/// Serves calls until the left cell of `root` holds something else. Unless it is `eager`, a reference that `main`
/// reduces to is expanded only if its text is a call.
pub fn serve(run: &mut Run, root: u32, mut eager: bool) -> Result<(), Stop> {
    let (mut files, start, cells) = (Files::new(), Instant::now(), run.shared.heap.cells());
    while cells.get(root, 0) != Port::IN {
        let top = run.worker().resolve(cells.get(root, 0));
        cells.set(root, 0, top);
        let call = if eager { run.force(top)? } else { top };
        if !run.is_call(call) {
            if top.tag() == port::REFERENCE && eager {
                run.discard::<()>(&[call]);
            }
            return run.finish();
        }
        let [tag, magic, name, argument, continuation] = run.constructor(call)?[..] else {
            return Err(Stop::fault("a call of an IO function has a name, an argument and a continuation"));
        };
        run.discard::<()>(&[tag, magic]);
        let name = run.bytes(name)?.unwrap_or_default();
        let answer = match answer(run, &mut files, start, &name, argument) {
            Ok(value) => Ok(value),
            Err(Refusal::Type) => Err(run.construct(0, &[])),
            Err(Refusal::Name) => Err(run.construct(1, &[])),
            Err(Refusal::System(error)) => {
                let code = Small::new(I24, error.raw_os_error().unwrap_or(libc::EINVAL) as u32);
                Err(run.construct(2, &[Port::small(code)]))
            }
            Err(Refusal::Stop(stop)) => return Err(stop),
        };
        let answer = run.construct(answer.is_err().into(), &[answer.unwrap_or_else(|error| error)]);
        cells.set(root, 0, Port::IN);
        let application = run.pair(answer, Port::new(port::LEFT_0, 0, root));
        run.worker().link(continuation, application);
        run.finish()?;
        eager = true;
    }
    Ok(())
}

fn numbers<const COUNT: usize>(run: &mut Run, tuple: Port) -> Result<[Small; COUNT], Refusal> {
    let items: [Port; COUNT] = run.tuple(tuple)?.ok_or(Refusal::Type)?;
    let numbers = items.into_iter().map(|item| run.number(item)).collect::<Result<Vec<_>, _>>()?;
    numbers.into_iter().flatten().collect::<Vec<_>>().try_into().map_err(|_| Refusal::Type)
}

fn answer(run: &mut Run, files: &mut Files, start: Instant, name: &[u8], argument: Port) -> Result<Port, Refusal> {
    match name {
        b"OPEN" => {
            let [name, mode] = run.tuple(argument)?.ok_or(Refusal::Type)?;
            let (name, mode) = run.bytes(name)?.zip(run.bytes(mode)?).ok_or(Refusal::Type)?;
            return Ok(u24(files.open(&name, &mode)?));
        }
        b"READ" => {
            let ([file, count], mut bytes) = (numbers(run, argument)?.map(Small::payload), Vec::new());
            files.get(file)?.take(count.into()).read_to_end(&mut bytes)?;
            return Ok(run.list(&bytes));
        }
        b"GET_TIME" => {
            run.discard::<()>(&[argument]);
            let nanoseconds = start.elapsed().as_nanos();
            return Ok(run.pair(u24((nanoseconds >> 24) as u32), u24(nanoseconds as u32)));
        }
        b"WRITE" => {
            let [file, list] = run.tuple(argument)?.ok_or(Refusal::Type)?;
            let (file, bytes) = run.number(file)?.zip(run.bytes(list)?).ok_or(Refusal::Type)?;
            files.get(file.payload())?.write_all(&bytes)?;
        }
        b"SEEK" => {
            let [file, offset, origin] = numbers(run, argument)?;
            let (mut file, offset) = (files.get(file.payload())?, i64::from(offset.to_signed()));
            file.seek(match origin.payload() {
                0 => SeekFrom::Start(offset as u64),
                1 => SeekFrom::Current(offset),
                2 => SeekFrom::End(offset),
                _ => return Err(Refusal::Type),
            })?;
        }
        b"FLUSH" => files.get(numbers::<1>(run, argument)?[0].payload())?.flush()?,
        b"CLOSE" => files.close(numbers::<1>(run, argument)?[0].payload())?,
        b"SLEEP" => {
            let [high, low] = numbers(run, argument)?.map(|half| u64::from(half.payload()));
            std::thread::sleep(Duration::from_nanos(high << 24 | low));
        }
        b"DL_OPEN" | b"DL_CALL" | b"DL_CLOSE" => {
            let name = String::from_utf8_lossy(name);
            return Err(Stop::fault(format!("the net calls {name}, but aptc does not load shared libraries")).into());
        }
        _ => return run.discard(&[argument]).ok_or(Refusal::Name),
    }
    Ok(Port::ERASER)
}
