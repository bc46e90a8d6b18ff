//! `clew jit`.

use super::{Project, assert_in_order};

const ECHO: &str = r#"
    declare i32 @puts(ptr)
    @greeting = private constant [6 x i8] c"hello\00"
    @llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 65535, ptr @greet, ptr null}]
    @llvm.global_dtors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 65535, ptr @greet, ptr null}]
    define internal void @greet() {
      call i32 @puts(ptr @greeting)
      ret void
    }
    define i32 @main(i32 %count, ptr %words) {
    entry:
      br label %next
    next:
      %place = phi ptr [ %words, %entry ], [ %after, %print ]
      %word = load ptr, ptr %place
      %is_last = icmp eq ptr %word, null
      br i1 %is_last, label %done, label %print
    print:
      call i32 @puts(ptr %word)
      %after = getelementptr ptr, ptr %place, i64 1
      br label %next
    done:
      ret i32 %count
    }"#;

const THROWS: &str = r#"
    #include <iostream>
    #include <mutex>
    #include <stdexcept>
    #include <thread>
    struct Noisy {
        std::string name;
        ~Noisy() { std::cout << name << " goes\n"; }
    };
    Noisy global{"global"};
    thread_local Noisy own{"thread's"};
    std::once_flag once;
    [[gnu::noinline]] int check(int depth) {
        Noisy local{"local"};
        throw std::out_of_range("depth " + std::to_string(depth));
    }
    int main(int count, char **) {
        std::thread([] { std::call_once(once, [] { own.name += " own"; }); }).join();
        try {
            return check(count + 41);
        } catch (const std::exception &error) {
            std::cout << error.what() << "\n";
        }
    }"#;

#[test]
fn main_gets_its_arguments_and_gives_the_exit_status() {
    let project = Project::with(&[("echo.ll", ECHO), ("library.ll", "@x = global i8 0")]);
    for level in ["-O0", "-O2"] {
        let printed = project.succeed(&format!("clew jit echo.ll {level} -- --help 'a b'; echo $?"));
        assert_eq!(printed, "hello\necho.ll\n--help\na b\nhello\n3\n");
    }
    assert!(project.messages("clew jit library.ll", 1).contains("`main`"));
    assert!(project.messages("clew jit echo.ll --load ./absent.so", 1).contains("absent.so"));
}

#[test]
fn a_library_supplies_what_is_missing() {
    let main = "declare i32 @answer()\ndefine i32 @main() {\n%status = call i32 @answer()\nret i32 %status\n}";
    let project = Project::with(&[("main.ll", main), ("answer.c", "int answer(void) { return 42; }")]);
    assert_in_order(&project.messages("clew jit main.ll", 1), &["main.ll:1", "`answer` is not defined"]);
    project.messages("cc -shared -fPIC answer.c -o answer.so && clew jit main.ll --load ./answer.so", 42);
}

#[test]
#[ignore = "needs clang and gdb"]
fn cpp_throws_has_threads_and_is_debugged() {
    let project = Project::with(&[("throws.cpp", THROWS)]);
    project.succeed("clang++-22 -O1 -g -c -emit-llvm throws.cpp");
    assert_eq!(project.succeed("clew jit throws.bc"), "thread's own goes\nlocal goes\ndepth 42\nglobal goes\n");
    let commands =
        "-ex 'set breakpoint pending on' -ex 'break check' -ex run -ex bt -ex 'print global.name' -ex 'print own'";
    let shown = project.succeed(&format!("gdb -nx -batch {commands} --args clew jit throws.bc 2>&1; true"));
    assert_in_order(
        &shown,
        &[
            "#0  check (depth=",
            "42) at throws.cpp:",
            "#1 ",
            "main (count=",
            "throws.cpp:20",
            "global",
            "Missing ELF symbol \"own\"",
        ],
    );
}

#[test]
#[ignore = "needs perf"]
fn perf_names_a_busy_function() {
    let module = "
        define internal void @busy_for_a_while() noinline {
        entry:
          %counter = alloca i32
          br label %again
        again:
          %count = phi i32 [ 0, %entry ], [ %next, %again ]
          %next = add i32 %count, 1
          store volatile i32 %next, ptr %counter
          %is_done = icmp eq i32 %next, 300000000
          br i1 %is_done, label %done, label %again
        done:
          ret void
        }
        define i32 @main() {
          call void @busy_for_a_while()
          ret i32 0
        }";
    let project = Project::with(&[("busy.ll", module)]);
    let perf = "perf --buildid-dir build-ids";
    project.succeed(&format!("{perf} record -q -k mono -e cpu-clock:u -o raw.data clew jit busy.ll --jitdump ."));
    project.succeed(&format!("{perf} inject --jit -i raw.data -o named.data"));
    assert!(project.succeed(&format!("{perf} report -i named.data --stdio")).contains("busy_for_a_while"));
}
