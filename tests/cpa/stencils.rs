//! Stencils from programs: the simulated array against the CPU, and the errors for what is not linear.

use std::path::Path;

use super::support::{entries, repository, scratch_copy};
use super::{aptc, assert_fails, cpa_with, json};

const SIZE: u32 = 48;
/// More than any of the programs moves its data.
const BORDER: usize = 12;

fn save_noise(file: &Path, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    image::GrayImage::from_fn(SIZE + 5, SIZE, |_, _| [random.u8(..)].into()).save(file).unwrap();
}

fn interior<T>(rows: impl Iterator<Item = impl Iterator<Item = T>>) -> Vec<T> {
    let inner = SIZE as usize - 2 * BORDER;
    let pixels: Vec<_> = rows.skip(BORDER).take(inner).flat_map(|row| row.skip(BORDER).take(inner)).collect();
    assert_eq!(pixels.len(), inner * inner);
    pixels
}

fn table(file: &Path) -> Vec<f64> {
    interior(std::fs::read_to_string(file).unwrap().lines().map(|row| row.split(',').map(|it| it.parse().unwrap())))
}

fn picture(file: &Path) -> Vec<u8> {
    interior(image::open(file).unwrap().to_luma8().rows().map(|row| row.map(|pixel| pixel[0])))
}

/// Each program takes the names of its inputs and then of its results. Its first line says how many there are.
#[test]
fn the_array_gives_what_the_cpu_does() {
    let programs = repository().join("tests/cpa/stencils");
    let scratch = scratch_copy(&programs);
    let folder = scratch.path();
    for (number, program) in entries(&programs).iter().enumerate() {
        let (name, source) =
            (program.file_name().unwrap().to_str().unwrap(), std::fs::read_to_string(program).unwrap());
        let counts: Vec<usize> = source.lines().next().unwrap().split(' ').filter_map(|it| it.parse().ok()).collect();
        let each = |count, word: &dyn Fn(usize) -> String| (0..count).map(word).collect::<Vec<_>>().join(" ");
        (0..counts[0]).for_each(|input| save_noise(&folder.join(format!("{input}.png")), input as u64));
        let (images, results) =
            (each(counts[0], &|it| format!("{it}.png")), each(counts[1], &|it| format!("cpu{it}.csv")));
        aptc(folder, &format!("run {name} -- {images} {results}"), &[]).success().unwrap();
        let images = each(counts[0], &|it| format!("--image {it}.png"));
        let results = each(counts[1], &|it| format!("--result array{it}.csv"));
        let isa = if source.contains("Float") { ["scamp5", "scamp5-basic"][number % 2] } else { "asp" };
        aptc(folder, &format!("cpa {name} --isa {isa} --nodes 50000 {images} {results}"), &[]).success().unwrap();
        for result in 0..counts[1] {
            let [cpu, array] = ["cpu", "array"].map(|side| table(&folder.join(format!("{side}{result}.csv"))));
            // The CPU's file has the shortest decimals that name each `Float`.
            assert!(cpu.iter().zip(&array).all(|(cpu, array)| *cpu as f32 == *array as f32), "{name}, result {result}");
        }
    }
}

#[test]
fn a_built_program_filters_a_png_as_the_cpu_does() {
    let scratch = scratch_copy(&repository().join("tests/cpa/stencils"));
    let folder = scratch.path();
    save_noise(&folder.join("in.png"), 7);
    aptc(folder, "run table.apt -- in.png cpu.png", &[]).success().unwrap();
    assert_eq!(aptc(folder, "build table.apt --target cpa --nodes 50000", &[]).success().unwrap(), "");
    aptc(folder, "cpa table.apt --program table.cpa --image in.png --result array.png", &[]).success().unwrap();
    assert_eq!(picture(&folder.join("cpu.png")), picture(&folder.join("array.png")));
    assert_fails(aptc(folder, "build table.apt --target cpa -o table.apt", &[]), 2, "part of the program");
    assert_fails(aptc(folder, "cpa two_results.apt --image in.png --result a.png", &[]), 2, "1 input and 2 kernels");
}

#[test]
fn stencils_that_nothing_calls_share_their_input_and_their_terms() {
    let stencil = |name: &str, sum: &str| {
        let pair = |row: &str| format!("p[INDEX0{row}][INDEX1] + p[INDEX0{row}][INDEX1 + 1]");
        format!(
            "stencil {name}([[Int]] p) : [[Int]] out {{ out[INDEX0][INDEX1] = {} {sum} ({}) }}",
            pair(""),
            pair(" - 1")
        )
    };
    let source = format!("m {{ {} {} }}", stencil("sum", "+"), stencil("difference", "-"));
    let length =
        |options| json(cpa_with(&[("m.apt", &source)], &format!("m.apt --isa asp --json {options}")))["length"].clone();
    // Each takes two moves and two additions, and they differ only in the last.
    assert_eq!(["--stencil sum", "--stencil difference", ""].map(length), [4, 4, 5]);
    assert_fails(cpa_with(&[("m.apt", &source)], "m.apt --stencil other"), 2, "has no stencil `other`");
    assert_fails(cpa_with(&[("m.apt", "m { seq main() : Void { } }")], "m.apt"), 1, "has no stencil that reads");
}

#[test]
fn rounding_is_ignored_only_on_request() {
    assert_fails(aptc(repository(), "cpa examples/blur.apt", &[]), 1, "--ignore-rounding");
    let answer = json(aptc(repository(), "cpa examples/blur.apt --ignore-rounding --nodes 0 --json --trace", &[]));
    let binomial = [1, 4, 6, 4, 1];
    let rows = serde_json::json!(binomial.map(|row| binomial.map(|column| row * column)));
    let lines: Vec<_> = answer["instructions"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect();
    cpa_with(&[("blur", &lines.concat())], &format!("--filter {rows} --divisor 256 --program blur")).success().unwrap();
}

/// `HERE` and `EAST` are pixels, and the error must point at what stands between `«` and `»`.
#[test]
fn what_is_not_linear_is_refused_at_the_operation() {
    let call = "out = filter<<<>>>(p, gain)";
    let in_body = [
        ("OUT = HERE + «HERE * EAST»", "a product of pixels"),
        ("OUT = 2 * «HERE ** 2»", "a product of pixels"),
        ("OUT = «sqrt(HERE)»", "a sum of squares"),
        ("OUT = «exp(HERE)»", "`exp` of a pixel"),
        ("OUT = «1 / HERE»", "a division by a pixel"),
        ("if «HERE == 3» { OUT = HERE }", "for equality"),
        ("OUT = «Cast2Int(HERE)»", "the rounding of a real"),
        ("for var Int i = 0; i < 2; i++ { if «HERE > i» { break } } OUT = HERE", "a jump that depends on a pixel"),
        ("OUT = «gain * HERE»", "a weight that depends on the position or on the run"),
        ("OUT = «INDEX0 * HERE»", "a weight that depends on the position"),
        ("OUT = «HERE / 0.0»", "infinite"),
        ("OUT = «INDEX0 % 2 == 0» ? HERE : EAST", "a condition that depends on the position"),
        ("OUT = «INDEX0 < 20» ? HERE : EAST", "more than the border"),
        ("OUT = «p[INDEX1][INDEX0]»", "the indices in their order"),
        ("OUT = HERE + «p[2 * INDEX0][INDEX1]»", "pooled differently"),
        ("OUT = HERE + «p[0][0]»", "a term that depends"),
        ("var Float west = out[INDEX0][INDEX1 - 1] «OUT = HERE + west»", "more than one pixel"),
        ("OUT = HERE «print({HERE})»", "input or output"),
        ("OUT = HERE «while true { }»", "too many operations"),
    ];
    let in_main = [
        (format!("for var Int i = 0; «i < gain»; i++ {{ {call} p = out }}"), "a condition that depends"),
        (format!("for var Int i = 0; i < 99; i++ {{ «{call}» p = out }}"), "may reach only 64"),
        (format!("{call} «for var [Float] row in out {{ row[0] = 1 }}» p = filter<<<>>>(out, gain)"), "between two"),
    ];
    let cases = in_body.map(|(body, message)| (body, call.to_owned(), message));
    for (body, main, message) in cases.into_iter().chain(in_main.map(|(main, message)| ("OUT = EAST", main, message))) {
        let source = format!(
            "m {{ stencil filter([[Float]] p, Float gain) : [[Float]] out {{ {body} }} seq main() : Void {{ \
             var [[Float]] p = read(arg(0)) var [[Float]] out = p var Float gain = Cast2Float(arg(1)) {main} }} }}"
        );
        let source = source.replace("OUT", "out[INDEX0][INDEX1]").replace("HERE", "p[INDEX0][INDEX1]");
        let source = source.replace("EAST", "p[INDEX0][INDEX1 + 1]");
        assert_refused(&source, message);
    }
}

#[test]
fn the_exact_set_refuses_all_that_is_not_linear() {
    for (value, message) in [("abs(p)", "the absolute value"), ("p + 1", "a constant term")] {
        let source = format!("m {{ seq f(Int[h, w] p) : Int[h, w] {{ return {value} }} }}");
        assert_fails(cpa_with(&[("m.apt", &source)], "m.apt --isa asp"), 1, message);
    }
}

#[test]
fn a_loop_that_only_copies_rows_is_pointed_at() {
    for rows in ["«for i in 1:#p { o[i] = p[i - 1] }»", "«for var Int i = 1; i < #p; i++ { o[i] = p[i - 1] }»"] {
        for function in [
            format!("seq main() : Void {{ var [[Float]] p = read(arg(0)) var o = p {rows} write(arg(1), {{o}}) }}"),
            format!("seq f([[Float]] p, inout [[Float]] o) : Void {{ {rows} }}"),
        ] {
            assert_eq!(assert_refused(&format!("m {{ {function} }}"), "no stencil that reads"), "A601");
        }
    }
}

/// Gives the code of the error, which must point at what stands between `«` and `»`.
#[track_caller]
pub fn assert_refused(source: &str, message: &str) -> String {
    let marked = source.split(['«', '»']).collect::<Vec<_>>();
    let outcome = cpa_with(&[("m.apt", &marked.concat())], "m.apt --message-format json");
    assert_eq!(outcome.status, 1, "{source}");
    let error: serde_json::Value = serde_json::from_str(outcome.stderr.lines().last().unwrap()).unwrap();
    assert!(error["message"].as_str().unwrap().contains(message), "{source}\n{error}");
    let columns = ["start", "end"].map(|end| error["labels"][0][end]["column"].as_u64().unwrap() as usize - 1);
    assert_eq!(&marked.concat()[columns[0]..columns[1]], marked[1], "{source}");
    error["code"].as_str().unwrap().to_owned()
}
