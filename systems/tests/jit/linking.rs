//! Where symbols come from, and when code comes and goes.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::thread;

use super::{adder, assert_says, jit, text, unary};

/// `i64 name(i64)`, which calls another such function.
fn caller(name: &str, callee: &str) -> clew_systems::Source {
    text(&format!(
        "declare dso_local i64 @{callee}(i64)
        define i64 @{name}(i64 %n) {{
          %result = call i64 @{callee}(i64 %n)
          ret i64 %result
        }}"
    ))
}

#[test]
fn the_table_comes_before_earlier_modules_and_those_before_the_process() {
    extern "C" fn negate(number: i64) -> i64 {
        -number
    }
    let jit = jit();
    jit.add(caller("first", "labs")).unwrap();
    jit.add(adder("labs", 100)).unwrap();
    jit.add(caller("second", "labs")).unwrap();
    jit.define_symbol("labs", negate as *const ());
    jit.add(caller("third", "labs")).unwrap();
    assert_eq!(["first", "second", "third"].map(|name| unary(&jit, name)(7)), [7, 107, -7]);
}

#[test]
fn data_is_reached_at_any_distance_whatever_the_module_promises() {
    static COUNTER: AtomicI64 = AtomicI64::new(40);
    let jit = jit();
    jit.define_symbol("counter", COUNTER.as_ptr().cast());
    jit.define_symbol("far", std::ptr::without_provenance(0x7654_3210_0000_0000));
    let module = "
        @counter = external hidden global i64
        @far = external dso_local global i8
        @absent = extern_weak global i8
        @aligned = global i8 0, align 65536
        @table = constant [2 x ptr] [ptr @counter, ptr getelementptr (i8, ptr @far, i64 5)]
        declare double @cbrt(double)
        define i64 @count(i64 %n) {
          %old = atomicrmw add ptr @counter, i64 %n seq_cst
          %root = call double @cbrt(double 8.0)
          %two = fptosi double %root to i64
          %sum = add i64 %old, %two
          ret i64 %sum
        }
        define i64 @addresses(i64 %n) {
          %entry = getelementptr ptr, ptr @table, i64 %n
          %listed = load i64, ptr %entry
          %distance = sub i64 %listed, ptrtoint (ptr @far to i64)
          %sum = add i64 %distance, ptrtoint (ptr @absent to i64)
          ret i64 %sum
        }";
    jit.add(text(module)).unwrap();
    assert_eq!(unary(&jit, "count")(3), 42);
    assert_eq!(COUNTER.load(Ordering::SeqCst), 43);
    assert_eq!(unary(&jit, "addresses")(1), 5);
    assert_eq!(jit.address("aligned").unwrap().addr() % 65536, 0);
}

#[test]
fn what_cannot_be_linked_is_an_error_that_names_it_and_leaves_nothing() {
    let jit = jit();
    assert_says(jit.add(caller("f", "nowhere")).unwrap_err(), &["`nowhere` is not defined", "test.ll:1"]);
    assert_says(jit.address("f").unwrap_err(), &["`f`"]);
    jit.add(adder("f", 1)).unwrap();
    assert_says(jit.add(adder("f", 2)).unwrap_err(), &["`f` is already defined"]);
    assert_says(jit.redefine(text("define void @f() {\nret void\n}")).unwrap_err(), &["another signature"]);
    assert_says(jit.redefine(text("@f = global i8 0")).unwrap_err(), &["only a function"]);
    assert_says(jit.add(text("target triple = \"mipsel-linux-gnu\"")).unwrap_err(), &["mipsel"]);
    assert_says(jit.add(text("@huge = global [1000000000000000000 x i8] zeroinitializer")).unwrap_err(), &[]);
    assert_eq!(unary(&jit, "f")(1), 2);
}

#[test]
fn modules_share_weak_and_common_definitions() {
    let counter = |name: &str| {
        text(&format!(
            "@shared = linkonce_odr hidden global i64 0
            @tentative = common global i64 0
            define i64 @{name}(i64 %n) {{
              %first = atomicrmw add ptr @shared, i64 %n monotonic
              %second = atomicrmw add ptr @tentative, i64 %n monotonic
              %both = add i64 %first, %second
              ret i64 %both
            }}"
        ))
    };
    let jit = jit();
    let first = jit.add(counter("one")).unwrap();
    jit.add(counter("two")).unwrap();
    assert_eq!([unary(&jit, "one")(5), unary(&jit, "two")(1)], [0, 10]);
    jit.free(first);
    assert_eq!(unary(&jit, "two")(1), 12);
}

#[test]
fn every_caller_reaches_a_redefinition_until_it_is_freed() {
    let jit = jit();
    let module = "
        define i64 @step(i64 %n) {
          ret i64 %n
        }
        define i64 @neighbour(i64 %n) {
          %result = call i64 @step(i64 %n)
          ret i64 %result
        }";
    jit.add(text(module)).unwrap();
    jit.add(caller("stranger", "step")).unwrap();
    let callers = ["step", "neighbour", "stranger"].map(|name| unary(&jit, name));
    let results = || callers.map(|function| function(0));
    let second = jit.redefine(adder("step", 2)).unwrap();
    assert_eq!(results(), [2; 3]);
    let third = jit.redefine(adder("step", 3)).unwrap();
    let fourth = jit.redefine(adder("step", 4)).unwrap();
    jit.free(third);
    assert_eq!(results(), [4; 3]);
    jit.free(fourth);
    assert_eq!(results(), [2; 3]);
    jit.free(second);
    assert_eq!(results(), [0; 3]);
}

#[test]
fn threads_add_redefine_and_free_while_code_runs() {
    let jit = jit();
    jit.add(adder("version", 0)).unwrap();
    let (version, is_done) = (unary(&jit, "version"), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut last = 0;
            while !is_done.load(Ordering::SeqCst) {
                let seen = version(0);
                assert!(seen >= last);
                last = seen;
            }
        });
        let jit = &jit;
        let adders = ["first", "second"].map(|name| {
            scope.spawn(move || {
                for round in 0..100 {
                    let code = jit.add(adder(name, round)).unwrap();
                    assert_eq!(unary(jit, name)(1), round + 1);
                    jit.free(code);
                }
            })
        });
        let redefined = (1..=100).try_for_each(|round| jit.redefine(adder("version", round)).map(drop));
        is_done.store(true, Ordering::SeqCst);
        redefined.unwrap();
        adders.into_iter().for_each(|adder| adder.join().unwrap());
    });
    assert_eq!(version(0), 100);
}

#[test]
fn constructors_wait_for_the_first_function_and_destructors_for_the_last_user() {
    static LOG: Mutex<Vec<i32>> = Mutex::new(Vec::new());
    extern "C" fn log(event: i32) {
        LOG.lock().unwrap().push(event);
    }
    let logger = |event| format!("define internal void @log{event}() {{\ncall void @log(i32 {event})\nret void\n}}\n");
    let module = (1..=5).map(logger).collect::<String>()
        + "declare void @log(i32)
        declare i32 @atexit(ptr)
        define internal void @register() {
          call i32 @atexit(ptr @log3)
          ret void
        }
        @llvm.global_ctors = appending global [3 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 65535, ptr @log2, ptr null},
          {i32, ptr, ptr} {i32 200, ptr @log1, ptr null}, {i32, ptr, ptr} {i32 300, ptr @register, ptr null}]
        @llvm.global_dtors = appending global [2 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 200, ptr @log5, ptr null},
          {i32, ptr, ptr} {i32 300, ptr @log4, ptr null}]
        define internal i64 @chosen(i64 %n) {
          ret i64 9
        }
        define internal ptr @choose() {
          ret ptr @chosen
        }
        @indirect = ifunc i64 (i64), ptr @choose";
    let (jit, events) = (jit(), || LOG.lock().unwrap().clone());
    jit.define_symbol("log", log as *const ());
    let provider = jit.add(text(&module)).unwrap();
    let user = jit.add(caller("user", "indirect")).unwrap();
    assert_eq!(events(), []);
    assert_eq!(unary(&jit, "user")(0), 9);
    jit.free(provider);
    assert_eq!((unary(&jit, "user")(0), events()), (9, vec![1, 2]));
    jit.free(user);
    assert_eq!(events(), [1, 2, 3, 4, 5]);
}

#[test]
fn each_thread_has_its_own_variables() {
    let counter = |name: &str, variables: &str| {
        text(&format!(
            "{variables}
            @zeros = internal thread_local(localexec) global [2 x i64] zeroinitializer, align 64
            define i64 @{name}(i64 %n) {{
              %own = call ptr @llvm.threadlocal.address(ptr @count)
              %old = atomicrmw add ptr %own, i64 %n monotonic
              %calls = atomicrmw add ptr getelementptr (i64, ptr @zeros, i64 1), i64 1000 monotonic
              %misalignment = and i64 ptrtoint (ptr @zeros to i64), 63
              %both = add i64 %old, %calls
              %all = add i64 %both, %misalignment
              ret i64 %all
            }}
            declare ptr @llvm.threadlocal.address(ptr)"
        ))
    };
    // The second round's blocks take the places of the first's.
    for _ in 0..2 {
        let jit = jit();
        jit.add(counter("owner", "@count = thread_local global i64 5")).unwrap();
        jit.add(counter("user", "@count = external thread_local(initialexec) global i64")).unwrap();
        let [owner, user] = ["owner", "user"].map(|name| unary(&jit, name));
        let count = move || [owner(1), user(2), owner(0)];
        assert_eq!([count(), thread::spawn(count).join().unwrap()], [[5, 6, 1008]; 2]);
    }
}

#[test]
fn a_long_chain_of_modules_is_freed_without_recursion() {
    let build_and_free = || {
        let jit = jit();
        let mut codes = vec![jit.add(text("@link0 = global ptr null")).unwrap()];
        for index in 1..3000 {
            let earlier = index - 1;
            let module = format!("@link{earlier} = external global ptr\n@link{index} = global ptr @link{earlier}");
            codes.push(jit.add(text(&module)).unwrap());
        }
        codes.into_iter().for_each(|code| jit.free(code));
        jit.address("link2999").is_err()
    };
    assert!(thread::Builder::new().stack_size(128 << 10).spawn(build_and_free).unwrap().join().unwrap());
}
