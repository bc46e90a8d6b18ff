; Written by hand to use most of what the reader takes from current LLVM.
source_filename = "current.c"
target datalayout = "e-m:e-p270:32:32-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

%outer = type { i8, %"inner pair", [2 x double] }
%"inner pair" = type <{ i16, ptr }>

$shared = comdat any

@text = private unnamed_addr constant [5 x i8] c"a;}\22\00", align 1
@record = dso_local global %outer { i8 -1, %"inner pair" <{ i16 7, ptr @text }>, [2 x double] [double 1.500000e+00, double 0x7FF8000000000000] }, align 8
@distances = internal constant [1 x i32] [i32 trunc (i64 sub (i64 ptrtoint (ptr @text to i64), i64 ptrtoint (ptr @distances to i64)) to i32)]
@labels = internal constant [2 x ptr] [ptr blockaddress(@interpret, %add), ptr blockaddress(@interpret, %stop)]
@counter = thread_local(initialexec) global i32 0, align 4, !dbg !20
@shared = linkonce_odr hidden global <2 x i64> splat (i64 3), section ".data.shared", comdat
@other = weak alias i16, getelementptr inbounds nuw (i8, ptr @record, i64 1)
@llvm.used = appending global [1 x ptr] [ptr @labels], section "llvm.metadata"
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 101, ptr @start, ptr null }]

declare i32 @print(ptr noundef, ...)
declare void @fill(ptr sret(%outer) align 8, ptr byval(%outer) align 8, i8 signext) cold

define internal void @start() #0 {
  %1 = call align 4 ptr @llvm.threadlocal.address.p0(ptr @counter)
  %2 = atomicrmw add ptr %1, i32 1 seq_cst, align 4
  %3 = cmpxchg weak ptr %1, i32 %2, i32 0 release acquire, align 4
  %4 = extractvalue { i32, i1 } %3, 1
  %5 = zext i1 %4 to i32
  store atomic i32 %5, ptr %1 release, align 4
  fence syncscope("singlethread") seq_cst
  ret void
}

define i32 @interpret(ptr %code, i1 zeroext %skip) #0 {
entry:
  %first = load ptr, ptr %code, align 8
  br i1 %skip, label %late, label %early, !prof !30
early:
  %bonus = load i32, ptr @counter, align 4
  indirectbr ptr %first, [label %add]
add:
  %sum = phi i32 [ %bonus, %early ]
  %more = add nsw i32 %sum, %bonus
  indirectbr ptr blockaddress(@interpret, %stop), [label %stop]
late:
  indirectbr ptr %first, [label %stop]
stop:
  %result = phi i32 [ %more, %add ], [ 9, %late ]
  ret i32 %result
}

define { i64, double } @mixed(i128 %wide, <4 x i32> %lanes, double %real, i64 %count) #0 {
entry:
  %buffer = alloca i32, i64 %count, align 16
  br label %before
after:
  %pair = insertvalue { i64, double } poison, i64 %forward, 0
  %whole = insertvalue { i64, double } %pair, double %power, 1
  switch i128 %wide, label %done [
    i128 1, label %done
    i128 36893488147419103232, label %vectors
  ]
before:
  %forward = ptrtoint ptr %buffer to i64
  %power = call fast double @llvm.powi.f64.i32(double %real, i32 3)
  br label %after
vectors:
  %turned = shufflevector <4 x i32> %lanes, <4 x i32> <i32 1, i32 2, i32 poison, i32 4>, <2 x i32> <i32 7, i32 0>
  %places = getelementptr inbounds %outer, ptr @record, <2 x i32> %turned, i32 2, i64 %count
  %place = extractelement <2 x ptr> %places, i8 1
  %loaded = load { i64, double }, ptr %place, align 8
  %total = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %lanes)
  %checked = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %total, i32 1)
  %overflowed = extractvalue { i32, i1 } %checked, 1
  %chosen = select i1 %overflowed, { i64, double } zeroinitializer, { i64, double } %loaded
  br label %done
never:
  %own = add i32 %own, 1
  unreachable
done:
  %answer = phi { i64, double } [ %whole, %after ], [ %whole, %after ], [ %chosen, %vectors ]
  ret { i64, double } %answer
}

define i32 @described(i32 noundef %n, ptr %from) #0 !dbg !5 {
entry:
  %local = alloca %outer, align 8, !DIAssignID !13
    #dbg_assign(i1 poison, !9, !DIExpression(), !13, ptr %local, !DIExpression(), !12)
    #dbg_value(!DIArgList(i32 %n, i32 %next), !8, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !12)
    #dbg_assign(i8 1, !9, !DIExpression(DW_OP_LLVM_fragment, 0, 8), !14, ptr %local, !DIExpression(), !12)
  call void @llvm.lifetime.start.p0(ptr nonnull %local) #1
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %local, ptr align 4 %from, i64 16, i1 false), !dbg !12, !DIAssignID !15
    #dbg_assign(i1 poison, !9, !DIExpression(DW_OP_LLVM_fragment, 0, 128), !15, ptr %local, !DIExpression(), !12)
  call void @fill(ptr sret(%outer) %local, ptr byval(%outer) align 8 @record, i8 signext 2), !dbg !12
  call void @llvm.assume(i1 true) [ "align"(ptr %from, i64 4) ]
  %entry.text = call ptr @llvm.load.relative.i32(ptr @distances, i32 0)
  %next = tail call i32 (ptr, ...) @print(ptr noundef nonnull dereferenceable(1) %entry.text, i32 %n), !dbg !12
  switch i32 %next, label %out [
    i32 0, label %again
    i32 1, label %out
  ], !dbg !12
again:
    #dbg_label(!16, !12)
  br label %out, !llvm.loop !31
out:
  %kept = phi i32 [ %next, %entry ], [ %next, %entry ], [ undef, %again ]
  ret i32 %kept, !dbg !DILocation(line: 9, column: 1, scope: !5)
}

attributes #0 = { nounwind memory(argmem: readwrite) uwtable "frame-pointer"="all" "target-features"="+sse,+sse2" }
attributes #1 = { nounwind }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: true, emissionKind: FullDebug, globals: !{!20}, nameTableKind: None)
!1 = !DIFile(filename: "current.c", directory: "/src")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!5 = distinct !DISubprogram(name: "described", scope: !1, file: !1, line: 1, type: !6, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !{!8, !9, !16})
!6 = !DISubroutineType(types: !{!7, !7, null})
!7 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!8 = !DILocalVariable(name: "n", arg: 1, scope: !5, file: !1, line: 1, type: !7)
!9 = !DILocalVariable(name: "local", scope: !11, file: !1, line: 2, type: !10)
!10 = !DICompositeType(tag: DW_TAG_array_type, baseType: !7, size: 256, elements: !{!DISubrange(count: 8)})
!11 = distinct !DILexicalBlock(scope: !5, file: !1, line: 2, column: 3)
!12 = !DILocation(line: 3, column: 5, scope: !11)
!13 = distinct !DIAssignID()
!14 = distinct !DIAssignID()
!15 = distinct !DIAssignID()
!16 = !DILabel(scope: !5, name: "again", file: !1, line: 7)
!20 = !DIGlobalVariableExpression(var: !21, expr: !DIExpression())
!21 = distinct !DIGlobalVariable(name: "counter", scope: !0, file: !1, line: 1, type: !7, isLocal: false, isDefinition: true)
!30 = !{!"branch_weights", !"expected", i32 1, i32 2000}
!31 = distinct !{!31, !{!"llvm.loop.mustprogress"}, ptr @record}
