//! The instruction set extensions that generated code may use. The compiler enables no others, so a built program can
//! check all that it needs.

/// Each extension by LLVM's name, and whether this machine has it. What one implies for LLVM is in the list too.
#[cfg(target_arch = "x86_64")]
fn extensions() -> Vec<(&'static str, bool)> {
    macro_rules! detected {
        ($($name:tt)*) => { vec![$(($name, std::arch::is_x86_feature_detected!($name))),*] };
    }
    let mut list = detected!(
        "sse3" "ssse3" "sse4.1" "sse4.2" "popcnt" "avx" "avx2" "fma" "f16c" "bmi2" "lzcnt" "movbe" "gfni"
        "avx512f" "avx512cd" "avx512bw" "avx512dq" "avx512vl" "avx512ifma" "avx512vbmi" "avx512vbmi2" "avx512vnni"
        "avx512bitalg" "avx512vpopcntdq"
    );
    list.push(("bmi", std::arch::is_x86_feature_detected!("bmi1")));
    list
}

#[cfg(target_arch = "aarch64")]
fn extensions() -> Vec<(&'static str, bool)> {
    vec![("dotprod", std::arch::is_aarch64_feature_detected!("dotprod"))]
}

/// Those that this machine has.
pub fn features() -> Vec<String> {
    extensions().into_iter().filter(|&(_, is_present)| is_present).map(|(name, _)| name.to_owned()).collect()
}
