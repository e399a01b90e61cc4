//! Gives a net that is written to a file the room that its run needs, since no other VM can make more.

use aptc_sleptsov::cpu::Machine;
use aptc_sleptsov::interface::{ARGUMENTS, Cause, Halt, Interface, Shortage};
use aptc_sleptsov::{Acceleration, Runner, Stop};

use super::{BuildOptions, Prepared};
use crate::backend::sleptsov::Compiled;
use crate::cli::{Failure, sn};

/// The most words of output that a net gets room for without being asked. Each takes two places and two transitions.
const MOST_WORDS: u64 = 1 << 18;
/// A trial run ends after the time of so many steps, and is not repeated on a net of more places.
const MOST_STEPS: u64 = 1 << 25;
const SLICE: u64 = 1 << 16;
const MOST_PLACES: usize = 1 << 16;

enum Trial {
    /// It has ended after so many words, perhaps with a fault that no room would mend.
    Ended {
        words: u64,
        is_fault: bool,
    },
    Short(Shortage),
    Undecided,
}

fn try_out(compiled: &Compiled, options: &BuildOptions) -> Result<Trial, Failure> {
    let (mut net, interface) = compiled.clone().into_net();
    let inputs = sn::assignments(&options.set, |name, value| interface.assign(name, value))?;
    inputs.into_iter().for_each(|(place, tokens)| net.marking[place as usize] = tokens);
    let mut runner = Runner::new(&net, Box::new(Machine::new(&net)), Acceleration::Auto);
    let (mut console, mut words, mut slices) = (interface.console(), 0, 0);
    while words <= MOST_WORDS && slices < MOST_STEPS / SLICE {
        slices += 1;
        let Some(stop) = runner.advance(None, SLICE).map_err(Failure::surroundings)? else { continue };
        let marking = runner.marking().clipped;
        words += interface.output.buffer.as_ref().map_or(0, |buffer| marking[buffer.length as usize]);
        match (console.on_halt(marking, &mut Vec::new()), interface.shortage(marking)) {
            _ if words > MOST_WORDS => break,
            (Halt::Resume(places), _) if stop == Stop::Halted => {
                places.into_iter().for_each(|(place, tokens)| runner.set(place, tokens))
            }
            (_, Some(shortage)) if net.marking.len() <= MOST_PLACES => return Ok(Trial::Short(shortage)),
            (_, Some(_)) => break,
            (halt, None) => return Ok(Trial::Ended { words, is_fault: !matches!(halt, Halt::Exit(_)) }),
        }
    }
    Ok(Trial::Undecided)
}

fn room_for_words(interface: &Interface) -> u64 {
    interface.output.buffer.as_ref().map_or(0, |buffer| buffer.words.len() as u64)
}

/// With the room that the program's loops show to be enough, or that a run with the given inputs has needed.
pub fn make_room(prepared: &Prepared, options: &BuildOptions) -> Result<Compiled, Failure> {
    let mut capacity = options.capacity();
    let mut compiled = prepared.compile(&capacity)?;
    let (interface, is_set) = (&compiled.interface, |name: &str| options.value_of(name).is_some());
    let can_run = interface.inputs().all(|(name, _)| is_set(name));
    let has_one_run = can_run && (interface.arguments.is_none() || is_set(ARGUMENTS));
    let may_overrun = options.buffer.is_none() && compiled.most_words > room_for_words(interface);
    let mut causes = interface.faults.iter().flat_map(|faults| &faults.sites).map(|site| site.cause);
    let may_be_short = causes.any(|cause| matches!(cause, Cause::Depth | Cause::Memory(_)));

    let mut found = None;
    let mut tried = (can_run && (may_overrun || may_be_short)).then(|| (compiled.clone(), capacity.clone()));
    while let Some((candidate, room)) = tried.take() {
        match try_out(&candidate, options)? {
            Trial::Short(shortage) => {
                let smallest = options.room.larger(&room, shortage).pop();
                tried = smallest.and_then(|room| Some((prepared.try_compile(&room).ok()?, room)));
            }
            Trial::Ended { words, is_fault } if !is_fault || room == capacity => {
                (found, compiled, capacity) = (Some(words), candidate, room);
            }
            Trial::Ended { .. } | Trial::Undecided => {}
        }
    }
    if !may_overrun {
        return Ok(compiled);
    }
    let (usual, bound) =
        (room_for_words(&compiled.interface), Some(compiled.most_words).filter(|&words| words <= MOST_WORDS));
    let certain = found.filter(|_| has_one_run).or(bound);
    let words = certain.unwrap_or(found.unwrap_or(0).max(usual)).max(1);
    if words != usual {
        capacity.buffer = Some(words as u32);
        compiled = prepared.try_compile(&capacity).unwrap_or(compiled);
    }
    let room = room_for_words(&compiled.interface);
    if certain.is_none_or(|words| words > room) {
        sn::note(&format!(
            "warning: the program may print more than the {room} words that the net holds. Other VMs then stop early, \
             which `aptc sn decode` reports; see --buffer and --set"
        ));
    }
    Ok(compiled)
}
