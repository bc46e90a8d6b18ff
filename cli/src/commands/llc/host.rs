//! What `-mcpu=native` stands for.

use clew_systems::Error;

/// The newest level of x86-64 that this machine has, and the features that it has which are in no level.
#[cfg(target_arch = "x86_64")]
pub fn processor() -> Result<(&'static str, Vec<&'static str>), Error> {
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
    Ok((level, extras.iter().filter(|(_, is_present)| *is_present).map(|(change, _)| *change).collect()))
}

/// Only the processors of x86-64 are told apart.
#[cfg(not(target_arch = "x86_64"))]
pub fn processor() -> Result<(&'static str, Vec<&'static str>), Error> {
    Err(Error::new("-mcpu=native is not supported on this host; name the processor"))
}
