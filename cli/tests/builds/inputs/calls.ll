; Calls whose arguments a debugger can recover, and a name that needs escaping.
@counter = global i32 0

define i32 @main() nounwind !dbg !2 {
  call void @take(i32 7, ptr @counter), !dbg !4
  call void @"odd \22name\22\5C\0A"(), !dbg !4
  ret i32 0, !dbg !4
}

define void @take(i32 %number, ptr %address) nounwind {
  ret void
}

define void @"odd \22name\22\5C\0A"() nounwind !dbg !3 {
  tail call void @take(i32 9, ptr null), !dbg !5
  ret void, !dbg !5
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!6}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: true, emissionKind: FullDebug)
!1 = !DIFile(filename: "calls.c", directory: "/")
!2 = distinct !DISubprogram(name: "main", file: !1, unit: !0, flags: DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition)
!3 = distinct !DISubprogram(name: "odd", file: !1, unit: !0, flags: DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition)
!4 = !DILocation(line: 1, scope: !2)
!5 = !DILocation(line: 2, scope: !3)
!6 = !{i32 7, !"Dwarf Version", i32 5}
