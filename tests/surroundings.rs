//! What aptc does when a tool is missing, a file is in the way, the machine has limits or it is interrupted, and when
//! it is built from its packages.

mod support;

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt as _;
use std::os::unix::fs::PermissionsExt as _;
use std::os::unix::process::{CommandExt as _, ExitStatusExt as _};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use support::{entries, process};

const SIGINT: i32 = 2;
const ENDLESS: &str =
    "p { seq main() : Int { var Long n = 1  while n != 0 { n = n * 6364136223846793005 + 1 }  return 1 } }";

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
    let (folder, temporary) = (folder_with(&[("p.apt", ENDLESS), ("p", ""), ("cc", linker)]), folder_with(&[]));
    fs::set_permissions(folder.path().join("cc"), fs::Permissions::from_mode(0o755)).unwrap();
    let mut aptc = process::aptc(folder.path());
    aptc.args(["build", "p.apt"]).env("CC", "./cc").env("TMPDIR", temporary.path());
    interrupt(&mut aptc, || folder.path().join("started").exists());
    assert_eq!(names(folder.path()), ["cc", "p", "p.apt", "started"]);
    assert_eq!(fs::read_to_string(folder.path().join("p")).unwrap(), "");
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

const BLUR: &str = "p {
    stencil blur([[Float]] a) : [[Float]] b { b[INDEX0][INDEX1] = a[INDEX0][INDEX1] + a[INDEX0][INDEX1 + 1] }
    export seq blurred([[Float]] a) : [[Float]] { var [[Float]] b = a  b = blur<<<>>>(a)  return b }
    seq main() : Void { var [[Float]] a = init_List([4, 4 + arg_count()], 1)  a = blurred(a)  print({a}) }
}";
const WHOLE: &str = "p { seq main() : Void { print({6 * 7}) } }";

fn build(folder: &Path, arguments: &str) -> process::Outcome {
    process::run(process::aptc(folder).arg("build").args(arguments.split(' '))).unwrap()
}

#[test]
fn build_replaces_each_kind_of_its_own_outputs() {
    let folder = folder_with(&[("p.apt", BLUR), ("w.apt", WHOLE), ("out", "")]);
    let kinds = ["p.apt --target ptx", "w.apt --target ptx", "w.apt --target mcc", "w.apt --target inet"];
    for kind in kinds.into_iter().chain(["p.apt --target cpa", "p.apt --target cpa --json", "w.apt"]) {
        build(folder.path(), &format!("{kind} -o out")).success().unwrap();
    }
    assert_eq!(process::run(&mut Command::new(folder.path().join("out"))).unwrap().stdout, "42\n");
    (0..2).for_each(|_| _ = build(folder.path(), "p.apt --lib --target ptx").success().unwrap());
}

#[test]
fn build_replaces_nothing_else() {
    let clangs = "//\n// Generated by LLVM NVPTX Back-End\n//\n\n.visible .entry saxpy(\n";
    let shell = fs::read("/bin/sh").unwrap();
    let cases: [(&str, &[u8], &str); 11] = [
        ("data.csv", b"1,2\n3,4\n", "p.apt -o data.csv"),
        ("other.apt", WHOLE.as_bytes(), "p.apt -o other.apt"),
        ("p", &shell, "p.apt"),
        ("p.ptx", b".version 6.3\n", "p.apt --target ptx"),
        ("p.ptx", clangs.as_bytes(), "p.apt --target ptx --lib"),
        ("libp.so", &shell, "p.apt --lib"),
        ("p.h", b"int p(void);\n", "p.apt --lib"),
        ("w.mcc", b"1 1 1\n0 1\n", "w.apt --target mcc"),
        ("w.inet", b"#inet 1\n@main = *\n", "w.apt --target inet"),
        ("p.cpa", b"/* in: A; out: A */\nmov(B, A);\n", "p.apt --target cpa"),
        ("p.json", b"{\"isa\": 1}", "p.apt --target cpa --json -o p.json"),
    ];
    for (name, contents, arguments) in cases {
        let folder = folder_with(&[("p.apt", BLUR), ("w.apt", WHOLE)]);
        fs::write(folder.path().join(name), contents).unwrap();
        let outcome = build(folder.path(), arguments);
        let message = format!("{name} exists, and aptc did not write it");
        assert!(outcome.status == 2 && outcome.stderr.contains(&message), "{arguments}: {}", outcome.stderr);
        assert!(fs::read(folder.path().join(name)).unwrap() == contents && names(folder.path()).len() == 3);
    }
}

/// Builds `source` into the executable `p`.
fn built(source: &str, options: &str) -> tempfile::TempDir {
    let folder = folder_with(&[("p.apt", source)]);
    build(folder.path(), &format!("p.apt{options}")).success().unwrap();
    folder
}

#[test]
fn many_threads_leave_a_limited_address_space_to_the_arrays() {
    let program = "p {
        seq digits(Long n) : Long { return n < 10 ? 1 : 1 + digits(n / 10) }
        map lengths() : [Long] y { y[INDEX] = digits(INDEX) }
        seq main() : Void {
            var [Long] early = init_List([1000000])
            early = lengths<<<>>>()
            var [Long] late = init_List([100000000 + early[999999]], 0)
            late[early[10]] = 5
            print({early[999999]} \" \" {late[early[99]]})
        }
    }";
    for program in [program, &program.replace("1 + digits(n / 10)", "n < 100 ? 2 : 6")] {
        let folder = built(program, "");
        for limit in ["-v", "-d"] {
            let mut shell = Command::new("sh");
            shell.current_dir(folder.path()).args(["-c", &format!("ulimit {limit} 2000000 && exec ./p")]);
            assert_eq!(process::run(shell.env("APTC_THREADS", "64")).unwrap().success().unwrap(), "6 5\n");
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn an_executable_checks_the_features_of_its_level() {
    let folder = built(WHOLE, " --arch x86-64-v2");
    let path = folder.path().join("p");
    let original = fs::read(&path).unwrap();
    let position =
        |text: &[u8], from: usize| from + original[from..].windows(text.len()).position(|it| it == text).unwrap();
    for feature in ["sse3", "ssse3", "sse4.1", "sse4.2", "popcnt"] {
        // No CPU has a feature whose name starts with `x`.
        let mut changed = original.clone();
        changed[position(format!("\"{feature}\"").as_bytes(), position(b"\"features\":[", 0)) + 1] = b'x';
        fs::write(folder.path().join("changed"), changed).unwrap();
        // A child of another test could keep a file that this process has written busy.
        let outcome =
            process::run(Command::new("sh").current_dir(folder.path()).args(["-c", "cp changed p && ./p"])).unwrap();
        assert!(
            outcome.status == 3 && outcome.stderr.contains(&format!("CPU with x{};", &feature[1..])),
            "{}",
            outcome.stderr
        );
    }
}

#[test]
fn an_argument_that_is_not_utf8_is_refused_and_names_no_other_file() {
    let folder = built(r#"p { seq main() : Void { write(arg(0), "text") } }"#, "");
    let mut run = process::aptc(folder.path());
    run.args(["run", "p.apt", "--"]);
    for mut command in [Command::new(folder.path().join("p")), run] {
        let outcome = process::run(command.current_dir(folder.path()).arg(OsStr::from_bytes(b"caf\xe9.txt"))).unwrap();
        assert!(outcome.status == 2 && outcome.stderr.contains("UTF-8"), "{}", outcome.stderr);
    }
    assert_eq!(names(folder.path()), ["p", "p.apt"]);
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
