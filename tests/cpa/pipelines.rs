//! Programs that are not linear, and chains of stages: the simulated array, which clips, against the CPU.

use std::path::Path;

use serde_json::{Value, json};

use super::support::{repository, scratch_copy};
use super::{aptc, assert_fails, cpa_with, json};

const SIZE: usize = 40;
/// More than any of the programs moves its data.
const BORDER: usize = 8;

/// Flat patches beside noise, with the whole range in both.
fn save_picture(file: &Path, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let patches: Vec<_> = (0..100).map(|_| [0, 255, random.u8(..), random.u8(..)][random.usize(..4)]).collect();
    let pixel = |x: u32, y: u32| [if x < 20 { patches[(y / 4 * 10 + x / 4) as usize] } else { random.u8(..) }].into();
    image::GrayImage::from_fn(SIZE as u32, SIZE as u32, pixel).save(file).unwrap();
}

fn table(file: &Path) -> Vec<Vec<f64>> {
    let text = std::fs::read_to_string(file).unwrap();
    text.lines().map(|row| row.split(',').map(|it| it.parse().unwrap()).collect()).collect()
}

/// Gives aptc's answer, and for each result the share of the pixels that are further from the CPU's than it says.
fn compare(source: &Path, (inputs, results): (usize, usize), options: &str) -> (Value, Vec<f64>) {
    let scratch = tempfile::tempdir().unwrap();
    let (folder, source) = (scratch.path(), source.to_str().unwrap());
    let each =
        |count, word: &str| (0..count).map(|it| word.replace('#', &format!("{it}"))).collect::<Vec<_>>().join(" ");
    (0..inputs).for_each(|input| save_picture(&folder.join(format!("{input}.png")), input as u64));
    let files = format!("{} {}", each(inputs, "#.png"), each(results, "cpu#.csv"));
    let arguments: Vec<_> = [source, "--"].into_iter().chain(files.split(' ')).collect();
    aptc(folder, "run --target interp", &arguments).success().unwrap();
    let files = format!("{} {}", each(inputs, "--image #.png"), each(results, "--result array#.csv"));
    let outcome = aptc(folder, &format!("cpa --json --threads 1 --nodes 20000 {options} {files}"), &[source]);
    assert!(!outcome.stderr.contains("saturate"), "{}", outcome.stderr);
    let answer = json(outcome);
    assert_eq!((&answer["overflow"], &answer["safe_input_range"]), (&Value::Null, &json!([0.0, 255.0])));
    let wrong_share = |result: usize| {
        let [cpu, array] = ["cpu", "array"].map(|side| table(&folder.join(format!("{side}{result}.csv"))));
        let stride = answer["result_strides"][result][0].as_u64().unwrap() as usize;
        let (inner, error) =
            (BORDER / stride..(SIZE - BORDER) / stride, answer["pixel_errors"][result].as_f64().unwrap());
        let pixels: Vec<_> = inner.clone().flat_map(|y| inner.clone().map(move |x| (y, x))).collect();
        assert!(pixels.iter().any(|&(y, x)| (cpu[y][x] - cpu[inner.start][inner.start]).abs() > 4.0 * error));
        // The CPU computes in `Float`.
        pixels.iter().filter(|&&(y, x)| (cpu[y][x] - array[y][x]).abs() > error + 1e-4).count() as f64
            / pixels.len() as f64
    };
    let shares = (0..results).map(wrong_share).collect();
    (answer, shares)
}

fn compare_own(name: &str, counts: (usize, usize), options: &str) -> (Value, Vec<f64>) {
    compare(&repository().join("tests/cpa/pipelines").join(name), counts, options)
}

#[test]
fn the_sobel_magnitude_of_the_examples() {
    for isa in ["scamp5", "scamp5-basic"] {
        let (answer, wrong) = compare(&repository().join("examples/sobel.apt"), (1, 1), &format!("--isa {isa}"));
        assert_eq!(wrong, [0.0]);
        assert!(answer["pixel_errors"][0].as_f64().unwrap() < 10.0, "{answer}");
    }
}

#[test]
fn a_gaussian_and_a_threshold_are_exact() {
    let (answer, wrong) = compare_own("threshold.apt", (1, 1), "");
    assert_eq!((wrong, &answer["pixel_errors"], &answer["comparison_margin"]), (vec![0.0], &json!([0.0]), &json!(0.0)));
}

#[test]
fn a_layer_with_relu_and_pooling() {
    let (answer, wrong) = compare_own("layer.apt", (1, 2), "");
    assert_eq!((wrong, &answer["result_strides"]), (vec![0.0; 2], &json!([[2, 2], [2, 2]])));
    assert!(answer["pixel_errors"][0] == 0.0 && answer["pixel_errors"][1].as_f64().unwrap() < 6.0, "{answer}");
}

#[test]
fn branches_and_digital_registers() {
    let (answer, wrong) = compare_own("branches.apt", (2, 3), "--registers 9");
    assert_eq!((wrong, &answer["pixel_errors"]), (vec![0.0; 3], &json!([0.0, 0.0, 0.0])));
    assert!(answer["instructions"].to_string().contains("WHERE(R5);"));
}

#[test]
fn windows_strides_and_squares() {
    let (answer, wrong) = compare_own("windows.apt", (1, 3), "--registers 8");
    // Only a length within about 3 % of 80 may fall on the wrong side.
    assert!(
        wrong[..2] == [0.0; 2] && wrong[2] < 0.03 && answer["comparison_margin"].as_f64().unwrap() < 3.5,
        "{wrong:?}"
    );
    assert_eq!(answer["result_strides"], json!([[1, 1], [4, 4], [1, 1]]));
}

#[test]
fn a_listing_states_its_range_and_scale_and_is_read_again() {
    let scratch = scratch_copy(&repository().join("tests/cpa/pipelines"));
    let folder = scratch.path();
    save_picture(&folder.join("in.png"), 3);
    let build =
        |range: &str| aptc(folder, &format!("build threshold.apt --target cpa --nodes 0 {range}"), &[]).success();
    let run = || aptc(folder, "cpa threshold.apt --program threshold.cpa --image in.png --result out.csv", &[]);
    build("").unwrap();
    assert_fails(run(), 1, "but the input range is -127:127; compile with --input-range 0:255");
    build("--input-range 0:255").unwrap();
    run().success().unwrap();
    assert!(table(&folder.join("out.csv")).concat().iter().all(|pixel| [0.0, 255.0].contains(pixel)));
    let listing = std::fs::read_to_string(folder.join("threshold.cpa")).unwrap();
    assert!(listing.contains("/* input scale: 1/4 */\n/* result scale: 1/4 */\n"), "{listing}");
    assert!(listing.contains("scamp5_kernel_end();\nscamp5_in("), "{listing}");
    std::fs::write(folder.join("threshold.cpa"), listing.replace("-101)", "-90)")).unwrap();
    assert_fails(run(), 1, "on a test picture, A gives");
}

#[test]
fn too_few_registers_name_a_number_that_is_enough() {
    let run =
        |registers: &str| aptc(repository(), &format!("cpa examples/sobel.apt --nodes 0 --registers {registers}"), &[]);
    let refused = run("2");
    let enough = refused.stderr.split("--registers ").nth(1).unwrap().split(' ').next().unwrap().to_owned();
    assert_fails(refused, 1, "too few registers");
    run(&enough).success().unwrap();
}

#[test]
fn a_threshold_outside_the_range_gets_a_warning() {
    let source = "m { seq f(Float[h, w] p) : Float[h, w] { return p > 200 ? p : 0 } }";
    assert!(cpa_with(&[("m.apt", source)], "m.apt").stderr.contains("one outcome for all inputs in -127:127"));
}

#[test]
fn a_chain_is_no_longer_than_its_stages() {
    let blur = "stencil blur(Float[n, m] p) : Float[n, m] o { const B = [1, 4, 6, 4, 1] \
        o[INDEX0, INDEX1] = sum([for i in 0:5, j in 0:5 => B[i] * B[j] * nearest(p)[INDEX0 + i - 2, INDEX1 + j - 2]]) / DIVISOR }";
    let slope = "stencil slope(Float[n, m] p) : Float[n, m] o { const B = [1, 2, 1] \
        o[INDEX0, INDEX1] = sum([for i in 0:3 => B[i] * (nearest(p)[INDEX0 + i - 1, INDEX1 + 1] - nearest(p)[INDEX0 + i - 1, INDEX1 - 1])]) }";
    let main = "seq main() : Void { var [[Float]] p = read(arg(0)) write(arg(1), {slope(blur(p))}) }";
    for (divisor, isa) in [("256", "scamp5"), ("300", "scamp5-basic"), ("1", "asp")] {
        let length = |functions: &[&str]| {
            let source = format!("m {{ {} }}", functions.join(" ").replace("DIVISOR", divisor));
            let options = format!("m.apt --json --threads 1 --nodes 100000 --isa {isa}");
            json(cpa_with(&[("m.apt", &source)], &options))["length"].as_u64().unwrap()
        };
        let (whole, parts) = (length(&[blur, slope, main]), length(&[blur]) + length(&[slope]));
        assert!(whole <= parts, "{isa}: {whole} against {parts}");
    }
}
