//! A small program with five popular dependencies: it writes a log, and reads it back as text and as JSON.

use std::collections::BTreeMap;

use clap::Parser;
use regex::Regex;
use serde::{Deserialize, Serialize};

const HOSTS: u64 = 97;

#[derive(Parser)]
struct Arguments {
    /// How many lines the log has
    lines: u64,
}

#[derive(Serialize, Deserialize)]
struct Request {
    host: String,
    path: String,
    bytes: u64,
}

fn main() -> anyhow::Result<()> {
    let Arguments { lines } = Arguments::parse();
    let pattern = Regex::new(r"^(\S+) GET (/[\w/]+) (\d+)$")?;
    let mut totals: BTreeMap<String, u64> = BTreeMap::new();
    for number in 0..lines {
        let line = format!("host{}.example GET /pages/{number} {}", number % HOSTS, number * 31 % 4096);
        let (_, [host, path, bytes]) = pattern.captures(&line).ok_or(anyhow::anyhow!("no match"))?.extract();
        let json = serde_json::to_string(&Request { host: host.into(), path: path.into(), bytes: bytes.parse()? })?;
        let request: Request = serde_json::from_str(&json)?;
        *totals.entry(request.host).or_default() += request.bytes;
    }
    println!("{} hosts, {} bytes", totals.len(), totals.values().sum::<u64>());
    Ok(())
}
