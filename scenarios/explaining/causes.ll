; One function for each scenario in this folder. Each has one variable, `x`.

declare i64 @g()
declare void @take(i64)

define void @not_assigned() !dbg !10 {
  call i64 @g(), !dbg !12
    #dbg_value(i64 5, !11, !DIExpression(), !12)
  ret void, !dbg !12
}

define void @gone_in_input(i1 %which) !dbg !20 {
    #dbg_value(i64 5, !21, !DIExpression(), !22)
  br i1 %which, label %drop, label %join, !dbg !22
drop:
    #dbg_value(i64 poison, !21, !DIExpression(), !22)
  call i64 @g(), !dbg !22
  br label %join
join:
  call i64 @g(), !dbg !22
  ret void, !dbg !22
}

define i64 @erased(i64 %a, ptr %place) !dbg !30 {
    #dbg_value(i64 0, !31, !DIExpression(), !32)
  %x = load i64, ptr %place, !dbg !32
    #dbg_value(i64 %x, !31, !DIExpression(), !32)
  %sum = xor i64 %a, %x, !dbg !32
  ret i64 %sum, !dbg !32
}

define i64 @overwritten() !dbg !40 {
    #dbg_value(i64 0, !41, !DIExpression(), !42)
  %x = call i64 @g(), !dbg !42
    #dbg_value(i64 %x, !41, !DIExpression(), !42)
  %masked = and i64 %x, 1023, !dbg !42
  ret i64 %masked, !dbg !42
}

define void @clobbered(ptr %place) !dbg !50 {
    #dbg_value(i64 0, !51, !DIExpression(), !52)
  %x = load i64, ptr %place, !dbg !52
    #dbg_value(i64 %x, !51, !DIExpression(), !52)
  call void @take(i64 %x), !dbg !52
  ret void, !dbg !52
}

define void @overwritten_in_loop() !dbg !60 {
entry:
    #dbg_value(i64 0, !61, !DIExpression(), !62)
  %x = call i64 @g(), !dbg !62
    #dbg_value(i64 %x, !61, !DIExpression(), !62)
  br label %loop
loop:
  %next = call i64 @g(), !dbg !62
  %done = icmp eq i64 %next, 0, !dbg !62
  br i1 %done, label %exit, label %loop, !dbg !62
exit:
  ret void, !dbg !62
}

define void @paths_disagree(i1 %which) !dbg !70 {
    #dbg_value(i64 5, !71, !DIExpression(), !72)
  br i1 %which, label %change, label %join, !dbg !72
change:
    #dbg_value(i64 6, !71, !DIExpression(), !72)
  call i64 @g(), !dbg !72
  br label %join
join:
  call i64 @g(), !dbg !72
  ret void, !dbg !72
}

define i64 @moved(i1 %which, ptr %place) !dbg !80 {
  %x = load i64, ptr %place, !dbg !82
    #dbg_value(i64 %x, !81, !DIExpression(), !82)
  br i1 %which, label %use, label %skip, !dbg !82
use:
  ret i64 %x, !dbg !82
skip:
  ret i64 0, !dbg !82
}

@elsewhere = external global i64

define void @inexpressible(i64 %a) !dbg !90 {
    #dbg_value(i64 %a, !91, !DIExpression(DW_OP_constu, 9, DW_OP_lt, DW_OP_stack_value), !92)
  call i64 @g(), !dbg !92
    #dbg_value(ptr @elsewhere, !91, !DIExpression(), !92)
  ret void, !dbg !92
}

define void @limit() !dbg !100 {
  call void @take(i64 5), !dbg !102
  ret void, !dbg !102
}

!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "causes.c", directory: "")
!2 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!10 = distinct !DISubprogram(name: "not_assigned", file: !1, unit: !0)
!11 = !DILocalVariable(name: "x", scope: !10, type: !2)
!12 = !DILocation(line: 1, scope: !10)
!20 = distinct !DISubprogram(name: "gone_in_input", file: !1, unit: !0)
!21 = !DILocalVariable(name: "x", scope: !20, type: !2)
!22 = !DILocation(line: 1, scope: !20)
!30 = distinct !DISubprogram(name: "erased", file: !1, unit: !0)
!31 = !DILocalVariable(name: "x", scope: !30, type: !2)
!32 = !DILocation(line: 1, scope: !30)
!40 = distinct !DISubprogram(name: "overwritten", file: !1, unit: !0)
!41 = !DILocalVariable(name: "x", scope: !40, type: !2)
!42 = !DILocation(line: 1, scope: !40)
!50 = distinct !DISubprogram(name: "clobbered", file: !1, unit: !0)
!51 = !DILocalVariable(name: "x", scope: !50, type: !2)
!52 = !DILocation(line: 1, scope: !50)
!60 = distinct !DISubprogram(name: "overwritten_in_loop", file: !1, unit: !0)
!61 = !DILocalVariable(name: "x", scope: !60, type: !2)
!62 = !DILocation(line: 1, scope: !60)
!70 = distinct !DISubprogram(name: "paths_disagree", file: !1, unit: !0)
!71 = !DILocalVariable(name: "x", scope: !70, type: !2)
!72 = !DILocation(line: 1, scope: !70)
!80 = distinct !DISubprogram(name: "moved", file: !1, unit: !0)
!81 = !DILocalVariable(name: "x", scope: !80, type: !2)
!82 = !DILocation(line: 1, scope: !80)
!90 = distinct !DISubprogram(name: "inexpressible", file: !1, unit: !0)
!91 = !DILocalVariable(name: "x", scope: !90, type: !2)
!92 = !DILocation(line: 1, scope: !90)
!100 = distinct !DISubprogram(name: "limit", file: !1, unit: !0)
!101 = !DILocalVariable(name: "x", scope: !100, type: !2)
!102 = !DILocation(line: 1, scope: !100)
