//! Where objects are in the frame: which share their room, and which are next to a stack canary.

use crate::support::{LEVELS, Target, Workshop, on_each_target};

on_each_target!(
    objects_share_room_only_if_their_lifetimes_never_overlap,
    arrays_are_next_to_the_canary,
    the_canary_is_checked_before_a_throw,
    objects_past_a_gibibyte_are_allocated_at_run_time,
);

/// Each function reports two objects. The last ones use the forms of markers that LLVM had before version 22.
const LIFETIMES: &str = r#"
declare void @first(ptr)
declare void @second(ptr)
declare i1 @again()
define void @in_turn() {
  %small = alloca i8
  %large = alloca [4096 x i8], align 8
  call void @llvm.lifetime.start.p0(ptr %small)
  call void @first(ptr %small)
  call void @llvm.lifetime.end.p0(ptr %small)
  call void @llvm.lifetime.start.p0(ptr %large)
  call void @second(ptr %large)
  call void @llvm.lifetime.end.p0(ptr %large)
  ret void
}
define void @nested() {
  %outer = alloca [64 x i8]
  %inner = alloca [64 x i8]
  call void @llvm.lifetime.start.p0(ptr %outer)
  call void @first(ptr %outer)
  call void @llvm.lifetime.start.p0(ptr %inner)
  call void @second(ptr %inner)
  call void @llvm.lifetime.end.p0(ptr %inner)
  call void @llvm.lifetime.end.p0(ptr %outer)
  ret void
}
; The later object is still in use when the loop comes round to the earlier one.
define void @round_a_loop() {
entry:
  %early = alloca [64 x i8]
  %late = alloca [64 x i8]
  br label %round
round:
  call void @llvm.lifetime.start.p0(ptr %early)
  call void @first(ptr %early)
  call void @llvm.lifetime.end.p0(ptr %early)
  call void @llvm.lifetime.start.p0(ptr %late)
  call void @second(ptr %late)
  %more = call i1 @again()
  br i1 %more, label %round, label %done
done:
  ret void
}
define void @unmarked() {
  %always = alloca [64 x i8]
  %marked = alloca [64 x i8]
  call void @first(ptr %always)
  call void @llvm.lifetime.start.p0(ptr %marked)
  call void @second(ptr %marked)
  call void @llvm.lifetime.end.p0(ptr %marked)
  ret void
}
define void @partly_ended() {
  %one = alloca [64 x i8]
  %two = alloca [64 x i8]
  call void @llvm.lifetime.start.p0(i64 64, ptr %one)
  call void @first(ptr %one)
  call void @llvm.lifetime.end.p0(i64 8, ptr %one)
  call void @llvm.lifetime.start.p0(i64 64, ptr %two)
  call void @second(ptr %two)
  ret void
}
define void @wholly_ended() {
  %one = alloca [64 x i8]
  %two = alloca [64 x i8]
  call void @llvm.lifetime.start.p0(i64 64, ptr %one)
  call void @first(ptr %one)
  call void @llvm.lifetime.end.p0(i64 -1, ptr %one)
  call void @llvm.lifetime.start.p0(i64 64, ptr %two)
  call void @second(ptr %two)
  ret void
}
"#;

const COMPARING: &str = r#"
#include <stdio.h>
static void *earlier;
void first(void *object) { earlier = object; }
void second(void *object) { printf(object == earlier ? "shared " : "apart "); }
_Bool again(void) { return 0; }
void in_turn(void), nested(void), round_a_loop(void), unmarked(void), partly_ended(void), wholly_ended(void);
int main(void) { in_turn(); nested(); round_a_loop(); unmarked(); partly_ended(); wholly_ended(); }
"#;

fn objects_share_room_only_if_their_lifetimes_never_overlap(target: &Target) {
    assert_eq!(output(target, "-O2", LIFETIMES, COMPARING), "shared apart apart apart apart shared ");
}

/// Sizes alone would give the opposite order.
const LAYERS: &str = r#"
declare void @report(ptr, ptr, ptr)
define void @layered() sspstrong {
  %buffer = alloca [8 x i8]
  %holds_small_array = alloca { i64, i64, [2 x i16] }
  %taken = alloca { i64, i64, i64, i64, i64 }
  call void @report(ptr %buffer, ptr %holds_small_array, ptr %taken)
  ret void
}
"#;

const ORDERING: &str = r#"
#include <stdio.h>
void report(char *buffer, char *small, char *taken) { printf("%d %d", buffer > small, small > taken); }
void layered(void);
int main(void) { layered(); }
"#;

fn arrays_are_next_to_the_canary(target: &Target) {
    for level in LEVELS {
        assert_eq!(output(target, level, LAYERS, ORDERING), "1 1", "at {level}");
    }
}

const THROWING: &str = r#"
declare void @overrun(ptr)
declare void @raise_error() noreturn
define void @fails() sspstrong {
  %buffer = alloca [16 x i8], align 8
  call void @overrun(ptr %buffer)
  call void @raise_error()
  unreachable
}
"#;

const OVERRUNNING: &str = r#"
#include <stdio.h>
#include <stdlib.h>
void overrun(unsigned char *buffer) { buffer[16] ^= 0x55; }
void raise_error(void) { printf("thrown"); exit(0); }
void __stack_chk_fail(void) { printf("caught"); exit(0); }
void fails(void);
int main(void) { fails(); }
"#;

fn the_canary_is_checked_before_a_throw(target: &Target) {
    for level in LEVELS {
        assert_eq!(output(target, level, THROWING, OVERRUNNING), "caught", "at {level}");
    }
}

/// The function only measures its objects, so the stack need not have the room.
const VAST: &str = r#"
define i32 @mebibytes_between() {
  %first = alloca [700000000 x i8]
  %second = alloca [1100000000 x i8]
  %high = ptrtoint ptr %first to i32
  %low = ptrtoint ptr %second to i32
  %bytes = sub i32 %high, %low
  %mebibytes = lshr i32 %bytes, 20
  ret i32 %mebibytes
}
"#;

const MEASURING: &str = r#"
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>
int mebibytes_between(void);
static void measure(void) { printf("%d", mebibytes_between()); }
int main(void) {
    static ucontext_t own, roomy;
    getcontext(&roomy);
    roomy.uc_link = &own;
    roomy.uc_stack.ss_size = 701000000;
    roomy.uc_stack.ss_sp = mmap(0, 701000000, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    makecontext(&roomy, measure, 0);
    swapcontext(&own, &roomy);
}
"#;

fn objects_past_a_gibibyte_are_allocated_at_run_time(target: &Target) {
    assert_eq!(output(target, "-O2", VAST, MEASURING), "1049");
}

fn output(target: &Target, level: &str, ir: &str, c: &str) -> String {
    let workshop = Workshop::new(target);
    let (module, driver) = (workshop.write("module.ll", ir), workshop.write("driver.c", c));
    let program = workshop.link(&[&workshop.compile(&module, &[level]), &driver]);
    String::from_utf8_lossy(&workshop.run(&program, &[])).into_owned()
}

crate::on_later_x86_64!(a_spill_slot_is_reused_only_for_its_own_size);

/// Enough vectors of 16 bytes outlive a call for slots to be shared, and then as many of 32.
fn a_spill_slot_is_reused_only_for_its_own_size(target: &Target) {
    let across_call = |lanes: usize| {
        let ty = format!("<{lanes} x i64>");
        let each = |line: &dyn Fn(usize) -> String| (0..100).map(line).collect::<String>();
        let place = |array: &str, index| format!("ptr getelementptr ({ty}, ptr @{array}, i64 {index}), align 8\n");
        each(&|index| format!("%v{lanes}.{index} = load volatile {ty}, {}", place("from", index)))
            + "call i32 @getpid()\n"
            + &each(&|index| format!("store volatile {ty} %v{lanes}.{index}, {}", place("to", index)))
    };
    let numbers: Vec<String> = (0..400).map(|number| format!("i64 {number}")).collect();
    let module = format!(
        "@from = global [400 x i64] [{}]
         @to = global [400 x i64] zeroinitializer
         declare i32 @getpid()
         declare i32 @memcmp(ptr, ptr, i64)
         define i32 @main() {{\n{}{}
           %order = call i32 @memcmp(ptr @from, ptr @to, i64 3200)
           %differs = icmp ne i32 %order, 0
           %status = zext i1 %differs to i32
           ret i32 %status
         }}",
        numbers.join(", "),
        across_call(2),
        across_call(4),
    );
    let workshop = Workshop::new(target);
    let object = workshop.compile(&workshop.write("slots.ll", module), &["-O2"]);
    assert_eq!(workshop.run(&workshop.link(&[&object]), b""), b"");
}
