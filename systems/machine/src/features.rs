//! Resolves `"target-cpu"` and `"target-features"`. Each target has its table in its own `features.rs`.

use crate::lists::{describe, is_among, row_of};

bitflags::bitflags! {
    /// The target features that an opcode needs, or that decide Clew's code or whether it can compile a function. A
    /// function has each together with those that it implies.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Features: u64 {
        // x86-64
        const SSE = 1 << 0;
        const SSE2 = 1 << 1;
        const SSE3 = 1 << 2;
        const SSSE3 = 1 << 3;
        const SSE4_1 = 1 << 4;
        const SSE4_2 = 1 << 5;
        const AVX = 1 << 6;
        const AVX2 = 1 << 7;
        const F16C = 1 << 8;
        const FMA = 1 << 9;
        /// With 512-bit registers: in LLVM 22 `evex512` means nothing.
        const AVX512F = 1 << 10;
        const AVX512BW = 1 << 11;
        const CX16 = 1 << 12;
        const X87 = 1 << 13;
        const AES = 1 << 14;
        const PCLMUL = 1 << 15;
        const SHA = 1 << 16;
        const POPCNT = 1 << 17;
        const LZCNT = 1 << 18;
        const BMI = 1 << 19;
        const RDRND = 1 << 20;
        const XSAVE = 1 << 21;
        const PRFCHW = 1 << 22;
        const BMI2 = 1 << 40;
        const MOVBE = 1 << 41;
        const UINTR = 1 << 42;
        // AArch64
        const FP_ARMV8 = 1 << 23;
        /// On ARM too.
        const NEON = 1 << 24;
        const LSE = 1 << 25;
        const LSE2 = 1 << 26;
        const CRC = 1 << 27;
        const OUTLINE_ATOMICS = 1 << 28;
        /// Work around erratum 835769 of the Cortex-A53.
        const FIX_835769 = 1 << 29;
        // ARM
        const FP_REGISTERS = 1 << 30;
        const FP_REGISTERS_64 = 1 << 31;
        const FP_DOUBLES = 1 << 32;
        const VFP2_SINGLE = 1 << 33;
        const VFP2 = 1 << 34;
        const VFP3_SINGLE = 1 << 35;
        const VFP3_D16 = 1 << 36;
        const FULL_FP16 = 1 << 37;
        // MIPS
        const NO_ODD_SINGLES = 1 << 38;
        // Any target
        /// The function names neither a processor nor a feature.
        const UNSTATED = 1 << 39;
    }
}

/// The union of some features, for a table.
pub const fn all(features: &[Features]) -> Features {
    match features {
        [] => Features::empty(),
        [first, rest @ ..] => first.union(all(rest)),
    }
}

/// The processors and features of a target. A string of names is a list that spaces separate.
pub struct FeatureTable {
    /// What a function has if it names no processor.
    pub baseline: Features,
    /// Processors, and the names of the tracked features that they have.
    pub processors: &'static [(&'static str, &'static str)],
    /// Processors that can't run Clew's code, and what they are.
    pub refused_processors: &'static [(&'static str, &'static str)],
    /// The name of each of [`Features`], and those that it implies, which come before it.
    pub tracked: &'static [(&'static str, Features, Features)],
    /// Features that matter only for those that they imply.
    pub implying: &'static [(&'static str, Features)],
    /// What Clew's code always uses, and what a function without it asks for.
    pub required: &'static [(Features, &'static str)],
    /// Features that can't be turned on, and what each asks for.
    pub refused: &'static [(&'static str, &'static str)],
    pub harmless: &'static [&'static str],
}

/// Why a function's processor or features are refused. Each holds what isn't supported.
#[derive(Debug, PartialEq, Eq)]
pub enum Refusal {
    Processor(String),
    Feature(String),
}

impl Refusal {
    pub fn what(&self) -> &str {
        let (Self::Processor(what) | Self::Feature(what)) = self;
        what
    }
}

impl FeatureTable {
    /// The features of a processor, after the changes in a list such as `+avx,-cx16`. Either may be empty.
    /// `known` has the tables of all targets.
    pub fn resolve(&self, processor: &[u8], changes: &[u8], known: &[&Self]) -> Result<Features, Refusal> {
        let mut features = self.with_implied(self.of_processor(processor, known).map_err(Refusal::Processor)?);
        features.set(Features::UNSTATED, processor.is_empty() && changes.is_empty());
        // The features that are refused so far, each with what it asks for. A later change can turn one off again.
        let mut unwanted: Vec<(&[u8], Option<&str>)> = Vec::new();
        let mut removals: Vec<(&[u8], Features)> = Vec::new();
        for change in changes.split(|&byte| byte == b',').filter(|change| !change.is_empty()) {
            if let Some(name) = change.strip_prefix(b"-") {
                // Clew uses no feature but those that it tracks, so any other may be turned off.
                unwanted.retain(|(earlier, _)| *earlier != name);
                let remaining = self.without(features, name);
                removals.push((change, features - remaining));
                features = remaining;
                continue;
            }
            let name = change.strip_prefix(b"+").unwrap_or(change);
            match self.turned_on(name, known) {
                Ok(added) => features = self.with_implied(features | added),
                Err(what) => unwanted.push((name, what)),
            }
        }
        if let Some((name, what)) = unwanted.first() {
            return Err(Refusal::Feature(describe(*what, "target feature", &[b"+", *name].concat())));
        }
        self.check_required(features, &removals)?;
        Ok(features)
    }

    /// Refuses the last of the `removals` that took away a feature which Clew's code always uses. Each is a change with
    /// the features that it took.
    fn check_required(&self, features: Features, removals: &[(&[u8], Features)]) -> Result<(), Refusal> {
        for &(needed, what) in self.required {
            if !features.contains(needed)
                && let Some((change, _)) = removals.iter().rfind(|(_, lost)| lost.intersects(needed))
            {
                return Err(Refusal::Feature(describe(Some(what), "target feature", change)));
            }
        }
        Ok(())
    }

    /// Checks what a user has asked for. A module may name another target's processors and features, or turn off
    /// features that Clew has never heard of, but a user who does has made a mistake.
    pub fn check_options(&self, processor: &[u8], changes: &[u8]) -> Result<(), Refusal> {
        self.resolve(processor, changes, &[])?;
        for change in changes.split(|&byte| byte == b',') {
            if change.strip_prefix(b"-").is_some_and(|name| self.look_up(name).is_none()) {
                return Err(Refusal::Feature(describe(None, "target feature", change)));
            }
        }
        Ok(())
    }

    /// LLVM's name for one of some features, unless there are none.
    pub fn name_of(&self, features: Features) -> Option<&'static str> {
        self.tracked.iter().find(|(_, feature, _)| features.contains(*feature)).map(|&(name, ..)| name)
    }

    fn of_processor(&self, name: &[u8], known: &[&Self]) -> Result<Features, String> {
        if name.is_empty() {
            return Ok(self.baseline);
        }
        if let Some(features) = row_of(self.processors, name) {
            let tracked =
                |feature: &str| self.tracked_as(feature.as_bytes()).expect("a processor lists tracked features");
            return Ok(features.split_whitespace().map(tracked).collect());
        }
        if let Some(what) = row_of(self.refused_processors, name) {
            return Err(describe(Some(what), "processor", name));
        }
        // IR that is compiled for another target than its own still names a processor of that one.
        if known.iter().any(|table| row_of(table.processors, name).is_some()) {
            return Ok(self.baseline);
        }
        Err(describe(None, "processor", name))
    }

    /// What turning a feature on adds. The error is what it asks for, if that is known.
    fn turned_on(&self, name: &[u8], known: &[&Self]) -> Result<Features, Option<&'static str>> {
        if let Some(verdict) = self.look_up(name) {
            return verdict.map_err(Some);
        }
        // Another target's feature is passed over, unless that target refuses it: it may be a request for hardening.
        match known.iter().find_map(|table| table.look_up(name)) {
            Some(Ok(_)) => Ok(Features::empty()),
            Some(Err(what)) => Err(Some(what)),
            None => Err(None),
        }
    }

    fn look_up(&self, name: &[u8]) -> Option<Result<Features, &'static str>> {
        if let Some(features) = self.tracked_as(name).or_else(|| row_of(self.implying, name)) {
            return Some(Ok(features));
        }
        if let Some(what) = row_of(self.refused, name) {
            return Some(Err(what));
        }
        self.harmless.iter().any(|list| is_among(list, name)).then_some(Ok(Features::empty()))
    }

    fn tracked_as(&self, name: &[u8]) -> Option<Features> {
        self.tracked.iter().find(|(known, ..)| known.as_bytes() == name).map(|&(_, feature, _)| feature)
    }

    fn with_implied(&self, mut features: Features) -> Features {
        for &(_, feature, implied) in self.tracked.iter().rev() {
            if features.contains(feature) {
                features |= implied;
            }
        }
        features
    }

    /// Turns a feature off, and with it all that imply it.
    fn without(&self, features: Features, name: &[u8]) -> Features {
        let Some(removed) = self.tracked_as(name) else { return features };
        let mut features = features - removed;
        for &(_, feature, implied) in self.tracked {
            if !features.contains(implied) {
                features -= feature;
            }
        }
        features
    }
}
