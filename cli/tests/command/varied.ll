source_filename = "varied.c"
target triple = "x86_64-linux-gnu"

@counter = thread_local global i32 0
@"odd name" = global [4 x i64] zeroinitializer
@labels = internal constant [2 x ptr] [ptr blockaddress(@interpret, %step), ptr blockaddress(@interpret, %stop)]

declare void @sink(ptr, ...)
declare i32 @narrow(i8 signext, i16 zeroext, ptr byval([24 x i8]) align 8)
declare void @llvm.va_start.p0(ptr)

define i64 @variables(i64 %n, i128 %wide, ptr %handler) !dbg !2 {
entry:
  %buffer = alloca [16 x i8]
    #dbg_declare(ptr %buffer, !5, !DIExpression(), !9)
    #dbg_value(i128 %wide, !6, !DIExpression(), !9)
  %unused = add i64 %n, 4, !dbg !9
    #dbg_value(i64 %unused, !4, !DIExpression(), !9)
  %lost = load i64, ptr %handler, !dbg !9
    #dbg_value(!DIArgList(i64 %lost, i64 %n), !4, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !9)
  br label %loop, !dbg !9
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
    #dbg_label(!7, !10)
    #dbg_value(i64 %i, !4, !DIExpression(), !10)
  %quotient = sdiv i128 %wide, 7, !dbg !10
  call void %handler(i128 %quotient, ptr %buffer), !dbg !10, !callee_type !11
  %next = add nsw i64 %i, 1, !dbg !10
  %more = icmp slt i64 %next, %n, !dbg !10
  br i1 %more, label %loop, label %done, !dbg !10
done:
    #dbg_value(i64 -1, !4, !DIExpression(), !9)
  ret i64 %next, !dbg !9
}

define double @choose(i32 %which, double %x, <4 x i32> %lanes) {
entry:
  switch i32 %which, label %other [ i32 0, label %a
    i32 1, label %b
    i32 2, label %c
    i32 3, label %d
    i32 5, label %e ]
a:
  %scaled = fmul double %x, 1.5
  ret double %scaled
b:
  %sum = add <4 x i32> %lanes, <i32 1, i32 2, i32 3, i32 4>
  store volatile <4 x i32> %sum, ptr getelementptr (i8, ptr @"odd name", i64 16), align 8
  ret double 0.0
c:
  %is_small = fcmp olt double %x, 2.0
  %least = select i1 %is_small, double %x, double 2.0
  ret double %least
d:
  %rest = frem double %x, 3.0
  ret double %rest
e:
  %old = atomicrmw add ptr @counter, i32 1 seq_cst
  %real = sitofp i32 %old to double
  ret double %real
other:
  unreachable
}

define i32 @frames(i64 %size, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %on_stack, ...) {
  %list = alloca [24 x i8], align 64
  call void @llvm.va_start.p0(ptr %list)
  %dynamic = alloca i8, i64 %size
  %r = call i32 @narrow(i8 signext -1, i16 zeroext 2, ptr byval([24 x i8]) align 8 %list)
  call void (ptr, ...) @sink(ptr %dynamic, i64 %size, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %on_stack, double 1.0)
  ret i32 %r
}

define void @interpret(ptr %code) {
entry:
  br label %step
step:
  %at = phi ptr [ %code, %entry ], [ %after, %step ]
  %operation = load i8, ptr %at
  %after = getelementptr i8, ptr %at, i64 1
  %entry_address = getelementptr ptr, ptr @labels, i8 %operation
  %label = load ptr, ptr %entry_address
  indirectbr ptr %label, [label %step, label %stop]
stop:
  tail call void (ptr, ...) @sink(ptr %after)
  ret void
}

!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "varied.c", directory: "")
!2 = distinct !DISubprogram(name: "variables", file: !1, unit: !0, flags: DIFlagAllCallsDescribed)
!3 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!4 = !DILocalVariable(name: "i", scope: !2, type: !3)
!5 = !DILocalVariable(name: "buffer", scope: !2, type: !8)
!6 = !DILocalVariable(name: "wide", arg: 2, scope: !2, type: !8)
!7 = !DILabel(name: "again", scope: !2, file: !1, line: 2)
!8 = !DIBasicType(name: "__int128", size: 128, encoding: DW_ATE_signed)
!9 = !DILocation(line: 1, column: 3, scope: !2)
!10 = !DILocation(line: 2, column: 5, scope: !2)
!11 = !{!{i64 0, !"_ZTSFiiE.generalized"}}
