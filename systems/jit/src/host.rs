//! The processor that this process runs on: its name, and the features that it has besides, as LLVM spells them.

/// The newest level of x86-64 that this machine has, and the features that it has which are in no level.
#[cfg(target_arch = "x86_64")]
pub fn host_processor() -> (&'static str, Vec<&'static str>) {
    macro_rules! has {
        ($($feature:tt)+) => { $(is_x86_feature_detected!($feature))&&+ };
    }
    let level = if !has!("sse4.2" "popcnt" "cmpxchg16b") {
        "x86-64"
    } else if !has!("avx2" "bmi1" "bmi2" "f16c" "fma" "lzcnt" "movbe" "xsave") {
        "x86-64-v2"
    } else if !has!("avx512bw" "avx512cd" "avx512dq" "avx512vl") {
        "x86-64-v3"
    } else {
        "x86-64-v4"
    };
    let extras =
        [("+aes", has!("aes")), ("+pclmul", has!("pclmulqdq")), ("+sha", has!("sha")), ("+rdrnd", has!("rdrand"))];
    (level, present(&extras))
}

/// The baseline of AArch64, and the features that this machine has besides.
#[cfg(target_arch = "aarch64")]
pub fn host_processor() -> (&'static str, Vec<&'static str>) {
    use std::arch::is_aarch64_feature_detected as has;
    (
        "generic",
        present(&[("+lse", has!("lse")), ("+crc", has!("crc")), ("+aes", has!("aes")), ("+sha2", has!("sha2"))]),
    )
}

/// The baseline, on a machine whose processors Clew doesn't tell apart.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub fn host_processor() -> (&'static str, Vec<&'static str>) {
    ("generic", present(&[]))
}

fn present(features: &[(&'static str, bool)]) -> Vec<&'static str> {
    features.iter().filter(|(_, is_present)| *is_present).map(|(change, _)| *change).collect()
}
