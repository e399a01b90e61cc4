//! `aptc bench`, `aptc tune`, stored plans and `--profile`. Nothing here depends on how long anything takes.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use super::support::entries;
use super::support::process::{Outcome, aptc, run};

struct Folder(TempDir);

impl Folder {
    fn with(source: &str) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.save("m.apt", source);
        folder
    }

    fn save(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn aptc(&self, words: &str) -> Outcome {
        run(aptc(self.0.path()).env("TMPDIR", self.0.path()).args(words.split(' '))).unwrap()
    }

    fn json(&self, words: &str) -> Value {
        serde_json::from_str(&self.aptc(words).success().unwrap()).unwrap()
    }

    #[track_caller]
    fn assert_fails(&self, words: &str, status: i32, message: &str) {
        let outcome = self.aptc(words);
        assert!(outcome.stderr.contains(message), "`{words}` says\n{}", outcome.stderr);
        assert_eq!((outcome.status, &*outcome.stdout), (status, ""), "{words}");
    }

    /// A plan for `m.apt` on x86-64-v2, made as the manual describes it.
    fn plan(&self, choices: &str) -> String {
        let text: String = self.read("m.apt").lines().flat_map(|line| [line, "\n"]).collect();
        let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(1099511628211);
        let key = text.bytes().chain([0xff]).fold(14695981039346656037, step);
        format!("aptc plan 1\nsources {key:016x}\nvector-bytes 16\n{choices}\nend\n")
    }
}

const EXPORTS: &str = r#"m {
    export seq bump(inout Long[n] counts, Long by) : Void {
        assert(counts[0] == 7)
        counts += by
    }
    export seq kinds(Float[r, c] a, Int[k] picks, Complex z, Bool flag, String text, [Complex] w) : (Float[c], String, Complex) {
        assert(r == 2 and c == 3 and min(picks) == -2 and max(picks) == 4)
        assert(imag(z) == -2 and flag and text == "a=b" and #w == 5)
        return sum(a, 0), text + "!", z * w[4]
    }
    export seq total(Double[n] x) : Double {
        assert(n == 3 and x[2] == 30)
        return sum(x)
    }
}"#;

#[test]
fn bench_restores_inout_arrays_and_reports_ordered_quantiles() {
    let result = Folder::with(EXPORTS)
        .json("bench m.apt --export bump --warmup 2 --runs 9 --threads 3 --format json -- 50:7 by=1");
    assert_eq!([&result["runs"], &result["warmup"], &result["threads"]], [9, 2, 3]);
    assert_eq!(result["function"], "bump");
    let times = ["min", "lowerQuartile", "median", "upperQuartile", "max"].map(|key| result[key].as_f64().unwrap());
    assert!(times[0] > 0.0 && times.is_sorted(), "{result}");
}

#[test]
fn an_export_takes_numbers_text_shapes_and_files() {
    let folder = Folder::with(EXPORTS);
    folder.save("a.csv", "1,2,3\n4,5,6\n");
    folder.save("table.csv", "x,y\n1,10\n2,20\n3,30\n");
    for target in ["cpu", "ptx --device sim"] {
        let arguments = "picks=500:-2..5 a.csv 1-2i true text=a=b 5";
        let command = format!("bench m.apt --target {target} --export kinds --warmup 0 --runs 2 -- {arguments}");
        let text = folder.aptc(&command).success().unwrap();
        assert!(
            text.starts_with("`kinds` of m.apt on ") && text.contains("2 runs after 0 to warm up\nmedian "),
            "{text}"
        );
    }
    folder.aptc("bench m.apt --export total --warmup 0 --time 0 -- table.csv:y").success().unwrap();
    folder.aptc("tune m.apt --export kinds --time 0 -- a.csv 500:-2..5 1-2i true text=a=b 5").success().unwrap();
}

#[test]
fn mistakes_get_a_message_and_the_usual_status() {
    let folder = Folder::with(EXPORTS);
    for (words, status, message) in [
        ("", 2, "choose one of bump, kinds, total"),
        (" --export bmup", 2, "did you mean `bump`?"),
        (" --export bump -- 5:7", 2, "`by` has no value"),
        (" --export bump -- 5:7 1 2", 2, "expected 2 arguments, not 3"),
        (" --export bump -- count=5 1", 2, "did you mean `counts`?"),
        (" --export bump -- by=1 by=2", 2, "`by` is given twice"),
        (" --export bump -- 5x5 1", 2, "not a shape of 1 extent"),
        (" --export bump -- 5:3..3 1", 2, "not a range of Long values"),
        (" --export bump -- 5:7 1.5", 2, "for `by`: "),
        (" --export bump -- missing.npy 1", 1, "cannot read `missing.npy`"),
        (" --export bump -- 5:8 1", 3, "m.apt:3:"),
        (" --export bump -- 900000000000000000 1", 3, "out of memory"),
        (" --export bump --target interp", 2, "only the targets cpu and ptx"),
    ] {
        folder.assert_fails(&format!("bench m.apt{words}"), status, message);
    }
    folder.assert_fails("tune m.apt --export bump -O0 -- 5:7 1", 2, "only optimised code");
    let folder = Folder::with(r#"m { seq main() : Int { print("usage: m N")  return 4 } }"#);
    folder.assert_fails("bench m.apt", 4, "ended with status 4\n  usage: m N");
}

#[test]
fn measuring_leaves_a_programs_files_alone() {
    let folder = Folder::with(
        r#"m { seq main() : Void {
            var [Int] state = read("state.csv")
            assert(state[0] == 5)
            write("./state.csv", {state + 1})
            var [Int] again = read("state.csv")
            assert(again[0] == 6)
            write("new.npy", {again})
            print({get_time_nano()} " " {sum(again * again)})
        } }"#,
    );
    folder.save("state.csv", "5\n50\n");
    assert_eq!(folder.json("bench m.apt --runs 3 --warmup 1 --format json")["runs"], 3);
    let outcome = folder.aptc("tune m.apt --format json");
    // The clock is stopped for the comparison.
    assert!(outcome.stderr.contains("registers") && !outcome.stderr.contains("differs"), "{}", outcome.stderr);
    assert_eq!(serde_json::from_str::<Value>(&outcome.stdout).unwrap()["complete"], true);
    assert_eq!(folder.read("state.csv"), "5\n50\n");
    let is_expected = |name: &str| ["m.apt", "m.apt.plan", "state.csv"].contains(&name);
    assert!(entries(folder.0.path()).iter().all(|path| is_expected(path.file_name().unwrap().to_str().unwrap())));
}

const SUM: &str = "m {\n  seq main() : Void {\n    print({sum(uniform(1, [arg_count() + 99991]))})\n  }\n}\n";

#[test]
fn a_plan_whose_output_differs_is_not_taken() {
    // One sum often rounds alike in two groupings. Fifty do not, whatever the width of the host's vectors.
    let folder = Folder::with("m { seq main() : Void { for seed in 0:50 { print({sum(uniform(seed, [9991]))}) } } }");
    let said = folder.aptc("tune m.apt --tolerance 0").stderr;
    let regroupings: Vec<_> = said.lines().filter(|line| line.starts_with("registers ")).collect();
    assert!(!regroupings.is_empty() && regroupings.iter().all(|line| line.contains("its output differs")), "{said}");
    assert!(!folder.0.path().join("m.apt.plan").exists());
}

#[test]
fn a_stored_plan_is_used_until_the_source_changes() {
    let folder = Folder::with(SUM);
    let explain = |flags: &str| folder.aptc(&format!("explain m.apt --arch x86-64-v2{flags}"));
    let (plan, usual) = (folder.plan("registers 1 at line 3"), explain("").stdout);
    for spelling in [plan.clone(), format!("\u{feff}{}", plan.replace('\n', "\r\n")), plan.replace(' ', " \t")] {
        folder.save("m.apt.plan", spelling);
        let Outcome { stdout, stderr, .. } = explain("");
        assert!(stdout.contains("tuned: the plan in m.apt.plan has registers 1, not "), "{stdout}{stderr}");
        assert!(stdout.contains("vectorised, 2 iterations") && !usual.contains("vectorised, 2 iterations"), "{stdout}");
    }
    assert_eq!(explain(" --untuned").stdout, usual);
    assert_eq!(folder.json("bench m.apt --arch x86-64-v2 --runs 1 --warmup 0 --format json")["tuned"], true);
    assert!(folder.aptc("explain m.apt --arch x86-64-v3").stderr.contains("for vectors of 16 bytes, not 32"));
    folder.save("m.apt", SUM.replace('\n', "\r\n"));
    assert!(explain("").stdout.contains("tuned: "));

    folder.save("m.apt", format!("{SUM}// changed\n"));
    let Outcome { status, stdout, stderr } = explain("");
    assert!(status == 0 && stdout == usual && stderr.starts_with("warning[A112]"), "{stderr}");
    folder.aptc("tune m.apt --arch x86-64-v2 --time 0").success().unwrap();
    assert!(!folder.0.path().join("m.apt.plan").exists());
}

#[test]
fn a_damaged_plan_is_an_error_and_a_foreign_file_stays() {
    let folder = Folder::with(SUM);
    let sound = folder.plan("registers 1 at line 3");
    for (plan, place, message) in [
        (sound.replace("plan 1", "plan 2"), 1, "format 1, not 2"),
        (sound.replace("sources ", "sources x"), 2, "hexadecimal"),
        (sound.replace("\nend", ""), 4, "cut short"),
        (sound.clone() + "end", 6, "nothing may follow"),
        (folder.plan("register 1 at line 3"), 4, "did you mean `registers`?"),
        (folder.plan("registers 0 at line 3"), 4, "from 1 to 4"),
        (folder.plan("registers 1 at line 9"), 4, "no line 9"),
        (folder.plan("registers 1 at line 3 of my lib.apt"), 4, "`my lib.apt` is not part"),
        (folder.plan("registers 1 at line 3\nregisters 2 at line 3"), 5, "made already"),
        ("buy milk\n".to_owned(), 1, "starts with `aptc plan 1`"),
    ] {
        folder.save("m.apt.plan", plan);
        for expected in [&format!("m.apt.plan:{place}:"), message] {
            folder.assert_fails("run m.apt --arch x86-64-v2", 1, expected);
        }
    }
    folder.assert_fails("build m.apt", 1, "A111");
    folder.assert_fails("tune m.apt", 2, "aptc did not write it");
    assert_eq!(folder.read("m.apt.plan"), "buy milk\n");
}

/// The least and the greatest value of each choice, which the manual lists.
const CHOICES: [(&str, [i64; 2]); 7] = [
    ("registers", [1, 4]),
    ("tile-rows", [8, 1024]),
    ("tile-width", [32, 16384]),
    ("product-rows", [16, 8192]),
    ("product-depth", [16, 8192]),
    ("sweep-tile", [10, 1600]),
    ("sweep-steps", [10, 1600]),
];

#[test]
fn every_plan_gives_the_interpreters_result() {
    let source = "m { seq main() : Void {
        var n = 131 + arg_count()
        var a = [for i in 0:n, j in 0:n + 6 => (i * 7 + j * j) % 11]
        var b = a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2]
        var c = b[:-2, 2:] - 2 * b[2:, :-2]
        var p = c[:37] @ transpose(c)
        print({sum(c * c)} \" \" {sum(p * p)})
        for t in 0:9 { a[1:-1, 1:-1] = a[:-2, 1:-1] + a[2:, 1:-1] - a[1:-1, :-2] + 3 * a[1:-1, 2:] }
        print({sum(a * a)})
    } }";
    let folder = Folder::with(source);
    let expected = folder.aptc("run m.apt --target interp").success().unwrap();
    let extremes = |side: usize| CHOICES.map(|(name, values)| format!("{name} {}", values[side])).to_vec();
    let odd = CHOICES.map(|(name, [_, greatest])| format!("{name} {}", greatest.min(38) - 1)).to_vec();
    for choices in [extremes(0), extremes(1), odd, vec!["pipeline 0".to_owned(), "time-tiling 0".to_owned()]] {
        let on_line = |line| choices.iter().map(move |choice| format!("{choice} at line {line}\n"));
        folder.save("m.apt.plan", folder.plan(&(3..10).flat_map(on_line).collect::<String>()));
        for flags in ["--threads 3", "--target interp -O2 --check-schedule"] {
            let Outcome { stdout, stderr, .. } = folder.aptc(&format!("run m.apt --arch x86-64-v2 {flags}"));
            assert_eq!((&*stdout, &*stderr), (&*expected, ""), "{choices:?} {flags}");
        }
    }
    let explanation = folder.aptc("explain m.apt --arch x86-64-v2").stdout;
    assert!(explanation.contains("has time-tiling 0") && !explanation.contains("    tiled in time"), "{explanation}");
}

#[test]
fn the_profile_counts_the_work_of_patterns_and_loops() {
    let folder = Folder::with(
        "m { export seq f(Double[n, n] a, Double[n] x) : Double {
            var s = dot(x, x)
            for i in 0:n { for j in 0:i { s = s * 0.5 + a[i, j] } }
            return s
        } }",
    );
    let table = folder.aptc("bench m.apt --runs 1 --warmup 0 --profile -- 2000x2000 2000").stderr;
    let row = table.lines().find(|row| row.contains(" at m.apt:3:")).unwrap_or_else(|| panic!("{table}"));
    let numbers: Vec<f64> =
        row.split_whitespace().take(6).map(|word| word.trim_end_matches('%').parse().unwrap()).collect();
    // The triangle has 1,999,000 cells, with two operations on each. The rates are rounded to a tenth.
    for (rate, amount) in [(numbers[2], 8.0 * 1.999), (numbers[4], 2.0 * 1.999)] {
        assert!((rate - amount / numbers[1]).abs() < 0.05 + rate / 100.0, "{table}");
    }
    assert!(table.contains(" at m.apt:2:") && table.contains("\npeaks measured on "), "{table}");
}
