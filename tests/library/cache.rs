//! The cache on disk, as `aptc run` uses it.

use std::os::unix::fs::{MetadataExt as _, PermissionsExt as _};

use super::*;

const MAIN: &str = "p {\n include \"sub/first\"\n seq main() : Void { print({first() + arg_count()}) }\n}\n";
const FIRST: &str = "first { include \"second\"  seq first() : Int { return 40 + second() } }\n";

fn second(value: i32) -> String {
    format!("second {{ seq second() : Int {{ return {value} }} }}\n")
}

/// A program of three files that prints 42, beside an empty cache.
struct Project(tempfile::TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        fs::create_dir(project.path("sub")).unwrap();
        project.write("p.apt", MAIN);
        project.write("sub/first.apt", FIRST);
        project.write("sub/second.apt", &second(2));
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn command(&self, flags: &str) -> Command {
        let mut command = process::aptc(self.0.path());
        command.env("APTC_CACHE", self.path("cache")).args(["run", "p.apt"]).args(flags.split_whitespace());
        command
    }

    fn entries(&self) -> Vec<PathBuf> {
        let shards = if self.path("cache").exists() { support::entries(&self.path("cache")) } else { Vec::new() };
        shards.iter().flat_map(|shard| support::entries(shard)).collect()
    }

    /// What it prints, and whether it has been compiled. An entry that is written is always a new file.
    fn outcome(&self, command: &mut Command) -> (String, bool) {
        let files = || Vec::from_iter(self.entries().iter().map(|entry| entry.metadata().unwrap().ino()));
        let before = files();
        let Outcome { status, stdout, stderr } = process::run(command).unwrap();
        assert_eq!(status, 0, "{stderr}");
        (stderr + stdout.trim_end(), files() != before)
    }

    /// The first run compiles, and the second does not.
    #[track_caller]
    fn is_compiled_once(&self, flags: &str, printed: &str) {
        for is_compiled in [true, false] {
            assert_eq!(self.outcome(&mut self.command(flags)), (printed.to_owned(), is_compiled), "{flags}");
        }
    }
}

#[test]
fn the_key_covers_every_file() {
    let project = Project::new();
    project.is_compiled_once("", "42");
    // Neither the size nor the time of the file changes.
    let modified = project.path("sub/second.apt").metadata().unwrap().modified().unwrap();
    project.write("sub/second.apt", &second(3));
    fs::File::open(project.path("sub/second.apt")).unwrap().set_modified(modified).unwrap();
    project.is_compiled_once("", "43");
    project.write("sub/first.apt", &FIRST.replace("40", "50"));
    project.is_compiled_once("", "53");
    project.write("p.apt", &MAIN.replace('+', "+ 100 +"));
    project.is_compiled_once("", "153");
    // A file beside the root comes before one beside the includer.
    project.write("second.apt", &second(4));
    project.is_compiled_once("", "154");
    fs::remove_file(project.path("second.apt")).unwrap();
    assert_eq!(project.outcome(&mut project.command("--threads 3 -- a b")), ("155".to_owned(), false));
    fs::remove_file(project.path("sub/second.apt")).unwrap();
    assert_eq!(process::run(&mut project.command("")).unwrap().status, 1);
}

#[test]
fn the_key_covers_the_flags_and_the_target() {
    let project = Project::new();
    let targets = ["--arch generic", "--target ptx --device sim", "--target ptx --device sim --arch sm_90"];
    for flags in ["", "-O0", "--strict-fp", "--unchecked", "--profile"].into_iter().chain(targets) {
        project.is_compiled_once(flags, "42");
    }
}

#[test]
fn the_key_covers_the_build_of_the_compiler() {
    let (project, original) = (Project::new(), env!("CARGO_BIN_EXE_aptc"));
    project.is_compiled_once("", "42");
    let mut binary = fs::read(original).unwrap();
    // The note's kind, and then the name of its owner. The ID follows.
    let note = binary.windows(8).position(|bytes| bytes == b"\x03\0\0\0GNU\0").unwrap();
    for is_changed in [false, true] {
        binary[note + 8] ^= u8::from(is_changed);
        fs::write(project.path("bytes"), &binary).unwrap();
        // A child of another test could keep a file that this process has written busy.
        let mut copy = Command::new("sh");
        copy.current_dir(&project.0).args(["-c", "install bytes aptc && ./aptc run p.apt"]);
        assert_eq!(project.outcome(copy.env("APTC_CACHE", "cache")), ("42".to_owned(), is_changed));
    }
}

#[test]
fn warnings_and_the_stored_plan_count_in_every_run() {
    let project = Project::new();
    project.is_compiled_once("", "42");
    project.write("sub/second.apt", &second(2).replace("return 2", "\n return abs(2) // 2\n"));
    project.write("p.apt.plan", "aptc plan 1\nsources 0123456789abcdef\nvector-bytes 32\nend\n");
    for (flags, mark) in [("", "warning["), ("--message-format json", "\"severity\":\"warning\"")] {
        let (printed, _) = project.outcome(project.command(flags).env("APTC_CACHE_MIB", "0"));
        assert!(printed.matches(mark).count() == 2 && printed.contains("plan is ignored"), "{printed}");
        project.is_compiled_once(flags, &printed);
    }
    project.write("p.apt.plan", "aptc plan 1\n");
    assert_eq!(process::run(&mut project.command("")).unwrap().status, 1);
}

#[test]
fn a_program_from_the_cache_does_not_load_llvm() {
    let project = Project::new();
    for loads in [true, false] {
        let (printed, _) = project.outcome(project.command("").env("LD_DEBUG", "files"));
        assert_eq!(printed.contains("libLLVM"), loads);
    }
}

#[test]
fn a_damaged_entry_is_compiled_again() {
    let project = Project::new();
    project.is_compiled_once("", "42");
    let entry = project.entries().remove(0);
    let whole = fs::read(&entry).unwrap();
    let flipped = |at: usize| [&whole[..at], &[whole[at] ^ 1], &whole[at + 1..]].concat();
    project.write("sub/second.apt", &second(3));
    project.is_compiled_once("", "43");
    let of_another = fs::read(project.entries().into_iter().find(|other| *other != entry).unwrap()).unwrap();
    project.write("sub/second.apt", &second(2));
    for damaged in [vec![], whole[..whole.len() / 2].to_vec(), flipped(20), flipped(whole.len() - 1), of_another] {
        fs::write(&entry, damaged).unwrap();
        project.is_compiled_once("", "42");
    }
}

#[test]
fn the_cache_is_private_to_its_user() {
    let project = Project::new();
    project.is_compiled_once("", "42");
    let entry = project.entries().remove(0);
    for (path, mode) in [(&*entry, 0o600), (entry.parent().unwrap(), 0o700), (&project.path("cache"), 0o700)] {
        assert_eq!(path.metadata().unwrap().mode() & 0o777, mode, "{}", path.display());
    }
    fs::set_permissions(&entry, fs::Permissions::from_mode(0o666)).unwrap();
    project.is_compiled_once("", "42");
    // Only root can give a file away.
    if std::os::unix::fs::chown(&entry, Some(entry.metadata().unwrap().uid() + 1), None).is_ok() {
        project.is_compiled_once("", "42");
    }
    fs::remove_file(&entry).unwrap();
    fs::set_permissions(entry.parent().unwrap(), fs::Permissions::from_mode(0o777)).unwrap();
    assert_eq!(project.outcome(&mut project.command("")), ("42".to_owned(), false));
}

#[test]
fn many_processes_fill_it_at_once() {
    let project = Project::new();
    std::thread::scope(|scope| {
        for flags in ["", "-O0"].repeat(4) {
            let mut command = project.command(flags);
            scope.spawn(move || assert_eq!(succeed(&mut command), "42\n"));
        }
    });
    assert_eq!(project.entries().len(), 2);
    assert_eq!(project.outcome(&mut project.command("-O0")), ("42".to_owned(), false));
}

#[test]
fn the_environment_says_where_it_is_and_how_large() {
    let project = Project::new();
    for (variable, folder) in [("HOME", ".cache/aptc"), ("XDG_CACHE_HOME", "aptc")] {
        succeed(
            project.command("").env_remove("APTC_CACHE").env_remove("XDG_CACHE_HOME").env(variable, project.0.path()),
        );
        assert_eq!(support::entries(&project.path(folder)).len(), 1);
    }
    for setting in [("APTC_CACHE_MIB", "0"), ("APTC_CACHE", "p.apt/below")] {
        assert_eq!(project.outcome(project.command("").envs([setting])), ("42".to_owned(), false));
    }
    let refused = process::run(project.command("").env("APTC_CACHE_MIB", "1G")).unwrap();
    assert!(refused.status == 2 && refused.stderr.contains("APTC_CACHE_MIB must be"), "{}", refused.stderr);
    // Two entries of 40 KiB do not fit into a sixteenth of 1 MiB, and two of 17 have to meet in one.
    for number in 0..17 {
        project.write("p.apt", &format!("p {{ seq main() : Void {{ print(\"{number}{}\") }} }}", "x".repeat(40 << 10)));
        assert!(project.outcome(project.command("-O0").env("APTC_CACHE_MIB", "1")).1);
    }
    assert!(project.entries().len() <= 16);
}
