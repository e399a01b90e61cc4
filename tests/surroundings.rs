//! What aptc does when a tool is missing, when it is interrupted, and when it is built from its packages.

mod support;

use std::fs;
use std::os::unix::fs::PermissionsExt as _;
use std::os::unix::process::{CommandExt as _, ExitStatusExt as _};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use support::{entries, process};

const SIGINT: i32 = 2;
const ENDLESS: &str = "p { seq main() : Int { var Int n = 1  while n > 0 { n = n % 7 + 1 }  return n } }";

fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

#[test]
fn a_missing_tool_is_named_with_its_package() {
    let folder = folder_with(&[("p.apt", "p { seq main() : Void { print({6 * 7}) } }")]);
    for (variable, command, package) in [("CC", "build", "gcc"), ("APTC_LLVM", "run", "libllvm22")] {
        let outcome =
            process::run(process::aptc(folder.path()).args([command, "p.apt"]).env(variable, "absent")).unwrap();
        assert!(
            outcome.status == 3 && outcome.stderr.contains(&format!("apt-get install {package}")),
            "{}",
            outcome.stderr
        );
    }
    assert_eq!(entries(folder.path()).len(), 1);
    for target in ["interp", "interp -O2", "inet", "mcc"] {
        let mut aptc = process::aptc(folder.path());
        let outcome =
            process::run(aptc.args(["run", "p.apt", "--target"]).args(target.split(' ')).env("APTC_LLVM", "absent"));
        assert_eq!(outcome.unwrap().success().unwrap(), "42\n");
    }
}

/// Sends Ctrl-C to the whole job, as a terminal does, once `is_under_way` holds.
fn interrupt(command: &mut Command, is_under_way: impl Fn() -> bool) {
    let wait_for = |condition: &mut dyn FnMut() -> bool| {
        let started = Instant::now();
        while !condition() && started.elapsed() < Duration::from_secs(60) {
            std::thread::sleep(Duration::from_millis(5));
        }
    };
    let mut child = command.process_group(0).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_for(&mut || is_under_way());
    assert!(child.try_wait().unwrap().is_none(), "{command:?} has ended by itself");
    Command::new("sh").args(["-c", &format!("kill -INT -{}", child.id())]).status().unwrap();
    wait_for(&mut || child.try_wait().unwrap().is_some());
    child.kill().unwrap();
    let status = child.wait().unwrap();
    assert!(status.signal() == Some(SIGINT) || status.code() == Some(128 + SIGINT), "{command:?}: {status}");
}

fn names(folder: &Path) -> Vec<String> {
    entries(folder).iter().map(|path| path.file_name().unwrap().to_string_lossy().into_owned()).collect()
}

#[test]
fn ctrl_c_stops_an_endless_program_on_every_target() {
    let folder = folder_with(&[("p.apt", ENDLESS)]);
    for target in ["interp", "cpu", "ptx --device sim", "inet", "mcc"] {
        let started = Instant::now();
        let mut aptc = process::aptc(folder.path());
        interrupt(aptc.args(["run", "p.apt", "--target"]).args(target.split(' ')), || {
            started.elapsed().as_millis() > 300
        });
    }
}

#[test]
fn ctrl_c_while_linking_leaves_the_old_output_and_nothing_else() {
    let linker = "#!/bin/sh\nfor last; do :; done\necho half >\"$last\"\ntouch started\nexec sleep 60\n";
    let (folder, temporary) = (folder_with(&[("p.apt", ENDLESS), ("p", "old"), ("cc", linker)]), folder_with(&[]));
    fs::set_permissions(folder.path().join("cc"), fs::Permissions::from_mode(0o755)).unwrap();
    let mut aptc = process::aptc(folder.path());
    aptc.args(["build", "p.apt"]).env("CC", "./cc").env("TMPDIR", temporary.path());
    interrupt(&mut aptc, || folder.path().join("started").exists());
    assert_eq!(names(folder.path()), ["cc", "p", "p.apt", "started"]);
    assert_eq!(fs::read_to_string(folder.path().join("p")).unwrap(), "old");
    assert!(names(temporary.path()).is_empty());
}

#[test]
fn ctrl_c_while_a_program_writes_leaves_the_old_file() {
    let program = r#"p { seq main() : Void { var [Double] x = init_List([30000000], 0.1)  write("x.csv", {x}) } }"#;
    let folder = folder_with(&[("p.apt", program), ("x.csv", "old")]);
    interrupt(process::aptc(folder.path()).args(["run", "p.apt"]), || names(folder.path()).len() > 2);
    assert_eq!(names(folder.path()), ["p.apt", "x.csv"]);
    assert_eq!(fs::read_to_string(folder.path().join("x.csv")).unwrap(), "old");
}

/// `cargo package` takes only the crate's own folder. `scripts/check-install` tries the packages, but takes minutes.
#[test]
fn each_runtime_crate_includes_only_its_own_files() {
    let mut count = 0;
    for folder in fs::read_dir(support::repository().join("runtime")).unwrap() {
        let folder = folder.unwrap().path().canonicalize().unwrap();
        let files = walkdir::WalkDir::new(folder.join("src")).into_iter().map(|entry| entry.unwrap().into_path());
        for file in files.filter(|file| file.extension().is_some_and(|it| it == "rs")) {
            let text = fs::read_to_string(&file).unwrap().replace("include_bytes!", "include_str!");
            for name in text.split("include_str!(").skip(1).map(|rest| rest.split('"').nth(1).unwrap()) {
                assert!(file.with_file_name(name).canonicalize().unwrap().starts_with(&folder), "{name}");
                count += 1;
            }
        }
    }
    assert!(count > 0);
}
