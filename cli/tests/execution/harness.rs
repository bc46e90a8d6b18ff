//! Turns checks into one program, runs it at each level, and reports the rows that come out wrong.

use std::collections::BTreeSet;
use std::fmt::Write;

use crate::support::{LEVELS, Target, Workshop};
use crate::values::{Bits, Type, integer, noise, ones};

/// How many rows of a check are also compiled with constant operands.
const CONSTANT_ROWS: usize = 5;
/// What the driver fills the output with. This many bytes after a result must still have it.
const FILLER: u8 = 0xa5;
const GUARD_BYTES: usize = 8;

/// Some IR, and what it gives for some operands.
///
/// The IR reads `$a`, `$b` and `$c`, of types `$A`, `$B` and `$C`, and defines `%r`, of type `$R`. `$I` is `i1` in
/// the shape of `$A`. `$x` and `$y` are the suffixes of `$A` and `$R` in the name of an intrinsic. `$1` and `$2` are
/// those numbers in every lane of `$A`.
#[derive(Clone)]
pub struct Check {
    pub body: String,
    pub declaration: String,
    pub operands: Vec<Type>,
    pub result: Type,
    pub rows: Vec<Row>,
}

#[derive(Clone)]
pub struct Row {
    pub operands: Vec<Bits>,
    pub expected: Bits,
}

impl Check {
    /// A check on every combination of the samples. `model` gives `None` where the IR doesn't define the outcome.
    pub fn new(
        body: impl Into<String>,
        samples: &[(Type, &[Bits])],
        result: Type,
        model: impl Fn(&[Bits]) -> Option<Bits>,
    ) -> Self {
        let combinations = samples.iter().fold(vec![Vec::new()], |earlier, (_, values)| {
            let extended =
                |start: Vec<Bits>| values.iter().map(move |value| [&start[..], &[value.clone()][..]].concat());
            earlier.into_iter().flat_map(extended).collect()
        });
        let row = |operands: Vec<Bits>| Some(Row { expected: model(&operands)?, operands });
        let (operands, rows) =
            (samples.iter().map(|it| it.0).collect(), combinations.into_iter().filter_map(row).collect());
        Self { body: body.into(), declaration: String::new(), operands, result, rows }
    }

    /// A check of `llvm.NAME` on the operands, then on `immediate`, a constant with its type, if that isn't empty.
    pub fn intrinsic(
        name: &str,
        immediate: &str,
        samples: &[(Type, &[Bits])],
        result: Type,
        model: impl Fn(&[Bits]) -> Option<Bits>,
    ) -> Self {
        let mut arguments = ["$A $a", "$B $b", "$C $c"][..samples.len()].to_vec();
        arguments.extend(Some(immediate).filter(|it| !it.is_empty()));
        let types: Vec<_> = arguments.iter().filter_map(|argument| argument.split(' ').next()).collect();
        Self::new(format!("%r = call $R @llvm.{name}({})", arguments.join(", ")), samples, result, model)
            .declaring(format!("$R @llvm.{name}({})", types.join(", ")))
    }

    pub fn declaring(self, function: impl AsRef<str>) -> Self {
        Self { declaration: format!("declare {}\n", function.as_ref()), ..self }
    }

    /// This scalar check on vectors, with another of its rows in each lane.
    pub fn in_lanes(&self, lanes: u32) -> Self {
        let count = self.rows.len();
        let row = |start: usize| {
            let rows = || (0..lanes as usize).map(|lane| &self.rows[(start + lane * 37) % count]);
            let operand = |(index, ty): (usize, &Type)| ty.pack(rows().map(|row| row.operands[index].clone()));
            let expected = self.result.pack(rows().map(|row| row.expected.clone()));
            Row { operands: self.operands.iter().enumerate().map(operand).collect(), expected }
        };
        Self {
            body: self.body.clone(),
            declaration: self.declaration.clone(),
            operands: self.operands.iter().map(|ty| ty.vector(lanes)).collect(),
            result: self.result.vector(lanes),
            rows: (0..count).step_by(count / 60 + 1).map(row).collect(),
        }
    }

    /// The IR with its types, and with `operands`, filled in.
    fn expand(&self, text: &str, operands: &[String]) -> String {
        let first = self.operands[0];
        let mut text = text.replace("$R", &self.result.to_string()).replace("$y", &self.result.suffix());
        text =
            text.replace("$I", &Type { lanes: first.lanes, ..integer(1) }.to_string()).replace("$x", &first.suffix());
        for number in [1, 2] {
            let splat =
                first.lanes.map_or_else(|| number.to_string(), |_| format!("splat ({} {number})", first.lane()));
            text = text.replace(&format!("${number}"), &splat);
        }
        for (ty, placeholder) in self.operands.iter().zip(["$A", "$B", "$C"]) {
            text = text.replace(placeholder, &ty.to_string());
        }
        operands
            .iter()
            .zip(["$a", "$b", "$c"])
            .fold(text, |text, (operand, placeholder)| text.replace(placeholder, operand))
    }

    fn accepts(&self, expected: &Bits, output: &[u8]) -> bool {
        let (value, guard) = output.split_at(output.len() - GUARD_BYTES);
        let ty = self.result;
        let agree = |(ours, theirs): (Bits, Bits)| ours == theirs || ty.is_nan(&ours) && ty.is_nan(&theirs);
        ty.unpack(&Bits::from_bytes_le(value)).into_iter().zip(ty.unpack(expected)).all(agree)
            && guard.iter().all(|&byte| byte == FILLER)
    }

    fn output_bytes(&self) -> usize {
        self.result.bits().div_ceil(8) as usize + GUARD_BYTES
    }
}

pub fn run(target: &Target, checks: impl IntoIterator<Item = Check>) {
    let checks: Vec<Check> = checks.into_iter().collect();
    let mut program = Program::default();
    checks.iter().for_each(|check| program.add(check));
    assert!(!program.calls.is_empty(), "there is nothing to check");
    let workshop = Workshop::new(target);
    let (module, driver) =
        (workshop.write("cases.ll", program.module()), workshop.write("driver.c", include_str!("driver.c")));
    for level in LEVELS {
        let executable = workshop.link(&[&workshop.compile(&module, &[level]), &driver]);
        let wrong = program.wrong_results(&workshop.run(&executable, &program.requests));
        assert!(
            wrong.is_empty(),
            "{} functions are wrong at {level}:\n{}",
            wrong.len(),
            wrong[..wrong.len().min(12)].join("\n")
        );
    }
}

#[derive(Default)]
struct Program<'checks> {
    declarations: BTreeSet<String>,
    /// The function under test of each case.
    subjects: Vec<String>,
    /// For each case, what loads its operands, calls it and stores its result.
    wrappers: String,
    /// The driver's input.
    requests: Vec<u8>,
    calls: Vec<(usize, &'checks Check, &'checks Row)>,
}

impl<'checks> Program<'checks> {
    /// Adds a check with operands that are known at run time, and with some or all as constants.
    fn add(&mut self, check: &'checks Check) {
        self.declarations.insert(check.expand(&check.declaration, &[]));
        self.add_case(check, &vec![None; check.operands.len()]);
        let forms = if check.result.lanes.is_some() { 2 } else { CONSTANT_ROWS };
        for form in 0..forms.min(check.rows.len()) {
            let pick = noise(self.subjects.len() as u64, 24) % check.rows.len();
            let row = &check.rows[usize::try_from(pick).expect("an index")];
            let is_constant = |index| match form {
                1 => index == 0,
                2 => true,
                _ => index + 1 == check.operands.len(),
            };
            let constant = |(index, bits)| is_constant(index).then_some(bits);
            self.add_case(check, &row.operands.iter().enumerate().map(constant).collect::<Vec<_>>());
        }
    }

    fn add_case(&mut self, check: &'checks Check, constants: &[Option<&Bits>]) {
        let (case, result) = (self.subjects.len(), check.result);
        let (mut parameters, mut operands, mut loads, mut offset) = (Vec::new(), Vec::new(), String::new(), 0);
        for (index, (&ty, constant)) in check.operands.iter().zip(constants).enumerate() {
            parameters.push(format!("{ty} %in{index}"));
            operands.push(constant.map_or(format!("%in{index}"), |bits| ty.literal(bits)));
            _ = writeln!(loads, "  %at{index} = getelementptr i8, ptr %input, i32 {offset}");
            // Truncation leaves noise in the rest of the register, which nothing may rely on.
            _ = match ty == integer(ty.width) && padded_bits(ty) != ty.width {
                true => writeln!(
                    loads,
                    "  %wide{index} = load i{0}, ptr %at{index}, align 8\n  %in{index} = trunc i{0} %wide{index} to {ty}",
                    padded_bits(ty)
                ),
                false => writeln!(loads, "  %in{index} = load {ty}, ptr %at{index}, align 8"),
            };
            offset += padded_bits(ty) / 8;
        }
        let (parameters, body) = (parameters.join(", "), check.expand(&check.body, &operands));
        self.subjects.push(format!(
            "define internal {result} @subject{case}({parameters}) {{\n  {body}\n  ret {result} %r\n}}\n"
        ));
        _ = writeln!(
            self.wrappers,
            "define internal void @case{case}(ptr %input, ptr %output) {{\n{loads}  \
             %r = call {result} @subject{case}({parameters})\n  store {result} %r, ptr %output, align 8\n  ret void\n}}"
        );
        let applies =
            |row: &&Row| row.operands.iter().zip(constants).all(|(bits, fixed)| fixed.is_none_or(|it| it == bits));
        check.rows.iter().filter(applies).for_each(|row| self.request(case, check, row, offset));
    }

    fn request(&mut self, case: usize, check: &'checks Check, row: &'checks Row, input_bytes: u32) {
        self.requests
            .extend([case as u32, input_bytes, check.output_bytes() as u32].into_iter().flat_map(u32::to_le_bytes));
        for (bits, &ty) in row.operands.iter().zip(&check.operands) {
            let padding = if ty.lanes.is_some() { Bits::ZERO } else { noise(self.calls.len() as u64, 64) << ty.bits() };
            let end = self.requests.len() + padded_bits(ty) as usize / 8;
            self.requests.extend(((bits | padding) & ones(padded_bits(ty))).to_bytes_le());
            self.requests.resize(end, 0);
        }
        self.calls.push((case, check, row));
    }

    fn module(&self) -> String {
        let cases: Vec<_> = (0..self.subjects.len()).map(|case| format!("ptr @case{case}")).collect();
        let text: String = self.declarations.iter().chain(&self.subjects).chain([&self.wrappers]).cloned().collect();
        format!("{text}@cases = constant [{} x ptr] [{}]\n", cases.len(), cases.join(", "))
    }

    /// The first wrong row of each case that has one.
    fn wrong_results(&self, mut output: &[u8]) -> Vec<String> {
        let (mut reports, mut reported) = (Vec::new(), None);
        for &(case, check, Row { operands, expected }) in &self.calls {
            let ours = output.split_off(..check.output_bytes()).expect("the program answers every request");
            if !check.accepts(expected, ours) && reported.replace(case) != Some(case) {
                let (subject, found) = (&self.subjects[case], Bits::from_bytes_le(ours));
                reports.push(format!("{subject}on {operands:#x?} left {found:#x} in memory, not {expected:#x}\n"));
            }
        }
        reports
    }
}

fn padded_bits(ty: Type) -> u32 {
    ty.bits().next_multiple_of(64)
}
