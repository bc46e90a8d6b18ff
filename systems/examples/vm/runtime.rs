//! The interpreter, and the routines that it shares with compiled code.

use std::cell::RefCell;
use std::rc::Rc;

use clew_systems::jit::{self, Jit, Value};

use crate::compiler;
use crate::heap::{FLOAT, Heap, Object, PAIR, Word};
use crate::syntax::{Expression, Function, Instruction, Operand, Operator};

/// How many instructions of a function are interpreted before its next call compiles it.
const HOT: u32 = 100;
const FIRST_HEAP_OBJECTS: usize = 64;

type Entry = extern "C-unwind" fn(Word, Word) -> Word;

thread_local! {
    static MACHINE: RefCell<Option<Machine>> = const { RefCell::new(None) };
}

struct Machine {
    file: String,
    functions: Vec<Tiers>,
    /// The variables of every interpreted call.
    stack: Vec<Word>,
    heap: Heap,
    /// The objects that the last collection kept.
    survivors: usize,
    jit: Jit,
    events: Events,
}

struct Tiers {
    function: Rc<Function>,
    heat: u32,
    /// By slot: whether the interpreter has assigned it only integers.
    holds_integers: Vec<bool>,
    compiled: Option<Entry>,
}

/// What has happened in a run.
#[derive(Debug, Default)]
pub struct Events {
    pub compilations: u32,
    /// The function and the line of each.
    pub deoptimisations: Vec<(String, u32)>,
    /// The collections that moved an object to which compiled code was pointing.
    pub collections_under_compiled_code: u32,
}

/// The machine is never borrowed while a program's code runs, since that calls back.
fn with_machine<Outcome>(work: impl FnOnce(&mut Machine) -> Outcome) -> Outcome {
    MACHINE.with_borrow_mut(|machine| work(machine.as_mut().expect("a program is running")))
}

/// Runs the first function, whose result must be a number.
pub fn run(file: &str, functions: Vec<Function>, arguments: [i32; 2]) -> Result<(f64, Events), clew_systems::Error> {
    let jit = Jit::new()?;
    jit.define_symbol("call", call as *const ());
    jit.define_symbol("pair", pair as *const ());
    jit.define_symbol("arithmetic", arithmetic as *const ());
    jit.define_symbol("__llvm_deoptimize", deoptimise as *const ());
    let tiers = |function: Function| Tiers {
        holds_integers: vec![true; function.variables.len()],
        function: Rc::new(function),
        heat: 0,
        compiled: None,
    };
    let functions = functions.into_iter().map(tiers).collect();
    let heap = Heap::with_room_for(FIRST_HEAP_OBJECTS);
    MACHINE.set(Some(Machine {
        file: file.into(),
        functions,
        stack: Vec::new(),
        heap,
        survivors: 0,
        jit,
        events: Events::default(),
    }));
    let result = number(call(0, Word::integer(arguments[0]), Word::integer(arguments[1])));
    Ok((result, MACHINE.take().expect("it was just set").events))
}

extern "C-unwind" fn call(index: usize, first: Word, second: Word) -> Word {
    match with_machine(|machine| machine.entry(index)) {
        Some(compiled) => compiled(first, second),
        None => interpret(index, 0, &[first, second]),
    }
}

/// A guard that fails calls this. It finishes the call in the interpreter, and compiled code returns the result.
extern "C-unwind" fn deoptimise() -> Word {
    let (counter, state) = jit::with_frames(|frames| (frames[0].id() as usize, frames[0].deopt_values()));
    let [Value::I64(index), ref variables @ ..] = state[..] else { unreachable!("the state starts with the function") };
    let boxed = |value: &Value| match *value {
        Value::I32(integer) => Word::integer(integer),
        Value::Managed(word) => Word(word),
        _ => unreachable!("variables have only those types"),
    };
    with_machine(|machine| {
        let tiers = &mut machine.functions[index as usize];
        (tiers.compiled, tiers.heat) = (None, 0);
        machine.events.deoptimisations.push((tiers.function.name.clone(), tiers.function.code[counter].1));
    });
    interpret(index as usize, counter, &variables.iter().map(boxed).collect::<Vec<_>>())
}

/// Runs a function from any instruction, given its first variables. The others start as 0.
fn interpret(index: usize, mut counter: usize, known: &[Word]) -> Word {
    let (function, base) = with_machine(|machine| {
        let (function, base) = (machine.functions[index].function.clone(), machine.stack.len());
        machine.stack.resize(base + function.variables.len(), Word::integer(0));
        known.iter().enumerate().for_each(|(slot, &word)| machine.assign(index, base, slot, word));
        (function, base)
    });
    let get = |operand| match operand {
        Operand::Nil => Word::NIL,
        Operand::Integer(integer) => Word::integer(integer),
        Operand::Variable(slot) => with_machine(|machine| machine.stack[base + slot]),
    };
    loop {
        with_machine(|machine| machine.functions[index].heat = machine.functions[index].heat.saturating_add(1));
        counter = match function.code[counter].0 {
            Instruction::Assign(slot, ref expression) => {
                let word = match *expression {
                    Expression::Copy(operand) => get(operand),
                    Expression::Arithmetic(operator, left, right) => arithmetic(operator, get(left), get(right)),
                    Expression::Pair(head, tail) => pair(get(head), get(tail)),
                    Expression::Head(list) => fields(get(list))[0],
                    Expression::Tail(list) => fields(get(list))[1],
                    Expression::Call(callee, first, second) => call(callee, get(first), get(second)),
                };
                with_machine(|machine| machine.assign(index, base, slot, word));
                counter + 1
            }
            Instruction::JumpUnless(test, target) if [Word::NIL, Word::integer(0)].contains(&get(test)) => target,
            Instruction::JumpUnless(..) => counter + 1,
            Instruction::Jump(target) => target,
            Instruction::Return(result) => {
                let result = get(result);
                with_machine(|machine| machine.stack.truncate(base));
                return result;
            }
        };
    }
}

/// An integer that overflows becomes a float.
extern "C-unwind" fn arithmetic(operator: Operator, left: Word, right: Word) -> Word {
    let exact = match operator {
        Operator::Add => number(left) + number(right),
        Operator::Subtract => number(left) - number(right),
        Operator::Multiply => number(left) * number(right),
    };
    if left.as_integer().is_some() && right.as_integer().is_some() && f64::from(exact as i32) == exact {
        return Word::integer(exact as i32);
    }
    with_machine(|machine| machine.allocate([FLOAT, exact.to_bits() as usize, 0]))
}

extern "C-unwind" fn pair(head: Word, tail: Word) -> Word {
    with_machine(|machine| machine.allocate([PAIR, head.0, tail.0]))
}

fn object(word: Word) -> Option<Object> {
    with_machine(|machine| machine.heap.get(word).map(|object| object.get()))
}

fn number(word: Word) -> f64 {
    match (word.as_integer(), object(word)) {
        (Some(integer), _) => integer.into(),
        (_, Some([FLOAT, bits, _])) => f64::from_bits(bits as u64),
        _ => panic!("this is no number"),
    }
}

fn fields(word: Word) -> [Word; 2] {
    let Some([PAIR, head, tail]) = object(word) else { panic!("this is no pair") };
    [Word(head), Word(tail)]
}

impl Machine {
    fn assign(&mut self, function: usize, base: usize, slot: usize, word: Word) {
        self.stack[base + slot] = word;
        self.functions[function].holds_integers[slot] &= word.as_integer().is_some();
    }

    /// The compiled code of a function, once it is hot.
    #[expect(unsafe_code, reason = "this is where the VM vouches for its compiler")]
    fn entry(&mut self, index: usize) -> Option<Entry> {
        let tiers = &mut self.functions[index];
        if tiers.compiled.is_none() && tiers.heat >= HOT {
            let module = compiler::compile(&self.file, index, &tiers.function, &tiers.holds_integers);
            // An earlier version may still be running further up the stack, so it is not freed.
            module.and_then(|module| self.jit.redefine(module)).unwrap_or_else(|error| panic!("{error}"));
            // SAFETY: the function has that signature, and reads only objects that it has checked.
            tiers.compiled = unsafe { self.jit.function(&compiler::symbol(&tiers.function)) }.ok();
            self.events.compilations += 1;
        }
        tiers.compiled
    }

    fn allocate(&mut self, object: Object) -> Word {
        if !self.heap.is_full() {
            return self.heap.add(object);
        }
        // There is room for every object to survive, and it grows as more do.
        let room = (self.heap.count() + 1).max(2 * self.survivors);
        let old = std::mem::replace(&mut self.heap, Heap::with_room_for(room));
        let new = self.heap.add(object);
        for word in &mut self.stack {
            *word = self.heap.rescue(&old, *word);
        }
        let before_frames = self.heap.count();
        jit::with_frames(|frames| {
            for frame in frames {
                frame.update_pointers(|address| self.heap.rescue(&old, Word(address)).0);
            }
        });
        self.events.collections_under_compiled_code += u32::from(self.heap.count() > before_frames);
        self.heap.rescue_reachable(&old);
        self.survivors = self.heap.count();
        new
    }
}
