//! Each reader, with the files that its mutants start from. What it accepts is also put to use.

use std::fs;
use std::num::NonZeroUsize;
use std::process::Command;
use std::time::Duration;

use aptc_base::element::Element;
use aptc_base::strings::Strings;
use aptc_data::{self as data, Pick, Selection};
use aptc_inet as inet;
use aptc_runtime::gpu::Device as _;
use aptc_simulator::{SimOptions, Simulator};
use aptc_sleptsov::cpu::Machine;
use aptc_sleptsov::formats::Format;
use aptc_sleptsov::{Acceleration, Runner, Subject};

use crate::support::{entries, process, repository};

pub struct Sample {
    pub ending: &'static str,
    pub bytes: Vec<u8>,
}

pub struct Reader {
    pub name: &'static str,
    /// How slow an input is, roughly. The quick run takes that many times fewer.
    pub cost: u64,
    pub samples: fn() -> Vec<Sample>,
    /// Describes what became of a file that was accepted, or else gives the message.
    pub read: fn(&Sample) -> Result<String, String>,
}

fn files(folders: &[&str], endings: &[&'static str]) -> Vec<Sample> {
    let paths = folders.iter().flat_map(|folder| entries(&repository().join(folder)));
    let sample = |path: std::path::PathBuf| {
        let ending = endings.iter().find(|ending| path.extension().is_some_and(|own| own == **ending))?;
        Some(Sample { ending, bytes: fs::read(path).unwrap() })
    };
    paths.filter_map(sample).collect()
}

/// What aptc makes of a small program.
fn compiled(ending: &'static str, command: &str) -> Sample {
    let folder = tempfile::tempdir().unwrap();
    let text = r#"p {
        map twice([Int] x) : [Int] y { y[INDEX] = 2 * x[INDEX] }
        reduction sum([Int] x) : Int s { s += x[INDEX] }
        seq main() : Void { var [Int] a = [1, 2]  var Int s = 0  a = twice<<<>>>(a)  s = sum<<<>>>(a)  print({s}) }
    }"#;
    fs::write(folder.path().join("p.apt"), text).unwrap();
    let printed = process::run(process::aptc(folder.path()).args(command.split(' '))).unwrap().success().unwrap();
    Sample { ending, bytes: fs::read(folder.path().join("out")).unwrap_or(printed.into()) }
}

pub const SOURCE: Reader = Reader {
    name: "source",
    cost: 2,
    samples: || {
        let folders = ["examples", "tests/programs/language", "tests/optimiser", "tests/programs/patterns"];
        files(&folders, &["apt", "par"])
    },
    read: |Sample { ending, bytes }| {
        let program = aptc::Program::from_text(format!("fuzz.{ending}"), &String::from_utf8_lossy(bytes));
        let nodes = program.map_err(|error| error.to_string())?.apt().descendants().count();
        Ok(format!("{nodes} nodes"))
    },
};

pub const SLEPTSOV: Reader = Reader {
    name: "sleptsov",
    cost: 1,
    samples: || {
        let mut samples = files(&["tests/sleptsov/nets", "examples/nets"], &["ndr", "hsn", "lsn", "net", "pnml"]);
        let model = Format::Net.read(&fs::read(repository().join("examples/nets/times.net")).unwrap()).unwrap();
        for ending in ["mcc", "msn", "lsn", "pnml"] {
            samples.push(Sample { ending, bytes: Format::named(ending).unwrap().write(&model).unwrap().into() });
        }
        samples.push(compiled("mcc", "emit-mcc p.apt"));
        samples.push(compiled("mcc", "emit-mcc p.apt --entry twice --shape x=1"));
        samples
    },
    read: |Sample { ending, bytes }| {
        let model = Format::named(ending).unwrap().read(bytes).map_err(|error| error.locate(ending, bytes))?;
        if !model.substitutions.is_empty() {
            return Ok("it has subnets".into());
        }
        for format in [Format::Mcc, Format::Lsn, Format::Net, Format::Pnml] {
            if let Ok(text) = format.write(&model) {
                format.read(text.as_bytes()).expect("what is written can be read");
            }
        }
        let subject = Subject::new(model)?;
        let mut machine = Runner::new(subject.net(), Box::new(Machine::new(subject.net())), Acceleration::Always);
        let end = machine.run(Some(&300.into()));
        subject.interface().iter().for_each(|interface| drop(interface.values(machine.marking().clipped)));
        Ok(format!("{end:?}"))
    },
};

pub const INTERACTION: Reader = Reader {
    name: "inet",
    cost: 1,
    samples: || {
        let mut samples = files(&["tests/inet/nets"], &["hvm", "inet"]);
        samples.push(compiled("inet", "build p.apt --target inet -o out"));
        samples
    },
    read: |Sample { bytes, .. }| {
        let book = inet::parse_bytes(bytes).map_err(|error| error.to_string())?;
        inet::parse(&book.to_string()).expect("what is written can be read");
        let limits = inet::Settings {
            threads: NonZeroUsize::new(1),
            max_memory: Some(1 << 20),
            max_interactions: Some(5000),
            ..inet::Settings::default()
        };
        Ok(inet::run(&book, &limits, None)
            .map_or_else(|stop| format!("{stop:?}"), |it| book.show(&it.result).to_uppercase()))
    },
};

/// These readers are private, so they run in a process of their own, with 2 GB of address space.
pub const FILTERS: Reader = Reader {
    name: "filters",
    cost: 4,
    samples: || files(&["tests/fuzz/filters"], &["lp", "json", "cpa"]),
    read: |Sample { ending, bytes }| {
        let folder = tempfile::tempdir().unwrap();
        let file = format!("f.{ending}");
        fs::write(folder.path().join(&file), bytes).unwrap();
        let mut command = Command::new("sh");
        command.current_dir(&folder).args(["-c", "ulimit -v 2000000; exec \"$@\"", "sh", env!("CARGO_BIN_EXE_aptc")]);
        command.args(["cpa", "--nodes=0", "--threads=1"]);
        command.args((*ending == "cpa").then_some(["--filter=[0,1,1]", "--program"]).iter().flatten()).arg(file);
        let outcome = process::run_within(&mut command, Duration::from_secs(60)).unwrap();
        assert!(outcome.status <= 2, "{}", outcome.stderr);
        outcome.success().map(|_| String::new())
    },
};

pub const PTX: Reader = Reader {
    name: "ptx",
    cost: 1,
    samples: || {
        let mut samples = files(&["kernels", "runtime/simulator/tests/gpu"], &["ptx"]);
        samples.push(compiled("ptx", "dump p.apt --stage ptx --target ptx -O0"));
        samples
    },
    read: |Sample { bytes, .. }| {
        // A variable in global space may rightly take as much as the device has.
        let options = SimOptions { memory_bytes: 64 << 20, ..SimOptions::default() };
        let loaded = Simulator::new(options).load_module(&String::from_utf8_lossy(bytes));
        loaded.map(|_| String::new()).map_err(|error| error.to_string())
    },
};

/// Reads a data file into arrays of several types, with and without picks.
fn read_data(Sample { ending, bytes }: &Sample) -> Result<String, String> {
    let file = tempfile::Builder::new().suffix(&format!(".{ending}")).tempfile().unwrap();
    fs::write(&file, bytes).unwrap();
    let read = |picks, element: Element, rank| {
        let source = data::open(&Selection { picks, ..file.path().to_str().unwrap().into() }, element, rank)?;
        // A sparse matrix may rightly be huge.
        let cells = source.shape().iter().product::<usize>().min(1 << 20);
        source.fill(&mut vec![0; cells * element.size()], &mut Strings::default())
    };
    let outcomes = [
        read(vec![], Element::Float, 2),
        read(vec![], Element::UInt8, 3),
        read(vec![], Element::String, 1),
        read(vec![Pick::Name("value".into())], Element::Long, 1),
        read(vec![Pick::Position(1)], Element::Double, 1),
    ];
    // The messages all start alike, and a decoder's own words are in brackets.
    let cause = |error: data::DataError| {
        let message = error.to_string();
        message.split_once(" (").or(message.split_once(": ")).unwrap().1.to_owned()
    };
    let [first, _, _, picked, _] = outcomes.map(|outcome| outcome.map_err(cause));
    picked.or(first).map(|()| String::new())
}

pub const TABLES: Reader = Reader {
    name: "tables",
    cost: 1,
    samples: || {
        let mut samples = files(&["tests/programs/data"], &["csv", "tsv", "txt"]);
        let texts = [
            ("csv", "Title;;\r\n\r\n;2020;value\r\n\"a\"\"b\";1,5;NA\r\nc;2;3 # note\r\n"),
            ("txt", "# key value\n0 1\n2.5\t3\n"),
            ("mtx", "%%MatrixMarket matrix coordinate real skew-symmetric\n3 3 2\n2 1 4\n3 1 -1\n"),
            ("mtx", "%%MatrixMarket matrix array integer general\n2 1\n5\n6\n"),
        ];
        samples.extend(texts.map(|(ending, text)| Sample { ending, bytes: text.into() }));
        samples
    },
    read: read_data,
};

pub const ARRAYS: Reader = Reader {
    name: "arrays",
    cost: 1,
    samples: || {
        let (folder, cells) = (tempfile::tempdir().unwrap(), Vec::from_iter(0..54));
        let written = |ending| {
            let path = folder.path().join(format!("a.{ending}"));
            let shape: &[_] = if ["npy", "npz"].contains(&ending) { &[6, 9] } else { &[2, 9, 3] };
            let array = data::Array { element: Element::UInt8, shape, cells: &cells, strings: &Strings::default() };
            data::write(path.to_str().unwrap(), &[array], data::Severity::Strict).unwrap();
            Sample { ending, bytes: fs::read(path).unwrap() }
        };
        ["npy", "npz", "png", "ppm", "jpg", "bmp", "tif"].map(written).into()
    },
    read: read_data,
};
