; A global of each linkage, visibility and section. `main` returns 0 if all hold what they should.
source_filename = "globals.c"

$shared = comdat any

@exported = global i32 1, align 4
@hidden = hidden global i32 2, align 4
@protected = protected global i32 3, align 4
@internal = internal global i32 4, align 4
@weak = weak global i32 5, align 4
@common = common global i32 0, align 16
@zeros = global [100 x i8] zeroinitializer, align 4096
@constant = constant [3 x i32] [i32 6, i32 7, i32 8], align 4
@secret = private unnamed_addr constant [6 x i8] c"hello\00", align 1
@number = internal unnamed_addr constant i64 9, align 8
@table = constant [2 x ptr] [ptr getelementptr (i8, ptr @secret, i64 1), ptr @internal], align 8
@named = global i32 10, section "registry", align 4
@named_zeros = global i32 0, section ".bss.named", align 4
@kept = internal global i32 11, align 4
@counter = thread_local global i32 12, align 4
@spare = thread_local global i32 0, align 4
@order = internal global i32 0, align 4
@unused = external global i32
@optional = extern_weak global i32
@second = alias i32, getelementptr (i8, ptr @constant, i64 4)
@other_name = alias i32 (i32), ptr @shared
@chosen = ifunc i32 (), ptr @choose

@llvm.used = appending global [1 x ptr] [ptr @kept], section "llvm.metadata"
@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 65535, ptr @late, ptr null },
  { i32, ptr, ptr } { i32 101, ptr @early, ptr null }
]

declare void @never_called()

define internal void @early() {
  store i32 20, ptr @order
  ret void
}

define internal void @late() {
  %before = load i32, ptr @order
  %after = add i32 %before, 1
  store i32 %after, ptr @order
  ret void
}

define internal i32 @thirteen() align 64 {
  ret i32 13
}

define internal ptr @choose() {
  ret ptr @thirteen
}

define linkonce_odr i32 @shared(i32 %key) comdat {
  switch i32 %key, label %other [ i32 0, label %a  i32 1, label %b  i32 2, label %c  i32 3, label %d  i32 4, label %e ]
a:
  ret i32 40
b:
  ret i32 17
c:
  %real = sitofp i32 %key to double
  %scaled = fmul double %real, 7.25
  %whole = fptosi double %scaled to i32
  ret i32 %whole
d:
  ret i32 3
e:
  ret i32 99
other:
  ret i32 -1
}

define i32 @main() {
  %tail = load ptr, ptr @table
  %letter = load i8, ptr %tail
  %v0 = zext i8 %letter to i32
  %slot = getelementptr ptr, ptr @table, i64 1
  %pointer = load ptr, ptr %slot
  %v1 = load i32, ptr %pointer
  %v2 = load i32, ptr @second
  %v3 = load i32, ptr @named
  %v4 = load i32, ptr @counter
  %v5 = load i32, ptr @order
  %v6 = call i32 @chosen()
  %v7 = call i32 @other_name(i32 2)
  %present = icmp ne ptr @optional, null
  %v8 = zext i1 %present to i32
  %s1 = add i32 %v0, %v1
  %s2 = add i32 %s1, %v2
  %s3 = add i32 %s2, %v3
  %s4 = add i32 %s3, %v4
  %s5 = add i32 %s4, %v5
  %s6 = add i32 %s5, %v6
  %s7 = add i32 %s6, %v7
  %s8 = add i32 %s7, %v8
  ; 'e' + 4 + 7 + 10 + 12 + 21 + 13 + 14 + 0
  %error = sub i32 %s8, 182
  ret i32 %error
}
