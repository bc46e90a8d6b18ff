; ModuleID = 'frames.c'
source_filename = "frames.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

@sink = dso_local global i64 0, align 8, !dbg !0
@real_sink = dso_local global double 0.000000e+00, align 8, !dbg !5
@stop_pointer = dso_local global ptr null, align 8, !dbg !9

; Function Attrs: nofree noinline norecurse nounwind memory(readwrite, argmem: none, target_mem0: none, target_mem1: none) uwtable
define dso_local void @stop() #0 !dbg !28 {
  %1 = load volatile i64, ptr @sink, align 8, !dbg !40, !tbaa !41
    #dbg_value(i64 %1, !30, !DIExpression(), !43)
  %2 = load volatile i64, ptr @sink, align 8, !dbg !44, !tbaa !41
    #dbg_value(i64 %2, !31, !DIExpression(), !43)
  %3 = load volatile i64, ptr @sink, align 8, !dbg !45, !tbaa !41
    #dbg_value(i64 %3, !32, !DIExpression(), !43)
  %4 = load volatile i64, ptr @sink, align 8, !dbg !46, !tbaa !41
    #dbg_value(i64 %4, !33, !DIExpression(), !43)
  %5 = load volatile i64, ptr @sink, align 8, !dbg !47, !tbaa !41
    #dbg_value(i64 %5, !34, !DIExpression(), !43)
  %6 = load volatile i64, ptr @sink, align 8, !dbg !48, !tbaa !41
    #dbg_value(i64 %6, !35, !DIExpression(), !43)
  %7 = load volatile i64, ptr @sink, align 8, !dbg !49, !tbaa !41
    #dbg_value(i64 %7, !36, !DIExpression(), !43)
  %8 = load volatile i64, ptr @sink, align 8, !dbg !50, !tbaa !41
    #dbg_value(i64 %8, !37, !DIExpression(), !43)
  %9 = load volatile double, ptr @real_sink, align 8, !dbg !51, !tbaa !52
    #dbg_value(double %9, !38, !DIExpression(), !43)
  %10 = load volatile double, ptr @real_sink, align 8, !dbg !54, !tbaa !52
    #dbg_value(double %10, !39, !DIExpression(), !43)
  store volatile i64 %8, ptr @sink, align 8, !dbg !55, !tbaa !41
  store volatile i64 %7, ptr @sink, align 8, !dbg !56, !tbaa !41
  store volatile i64 %6, ptr @sink, align 8, !dbg !57, !tbaa !41
  store volatile i64 %5, ptr @sink, align 8, !dbg !58, !tbaa !41
  store volatile i64 %4, ptr @sink, align 8, !dbg !59, !tbaa !41
  store volatile i64 %3, ptr @sink, align 8, !dbg !60, !tbaa !41
  store volatile i64 %2, ptr @sink, align 8, !dbg !61, !tbaa !41
  store volatile i64 %1, ptr @sink, align 8, !dbg !62, !tbaa !41
  store volatile double %10, ptr @real_sink, align 8, !dbg !63, !tbaa !52
  store volatile double %9, ptr @real_sink, align 8, !dbg !64, !tbaa !52
  ret void, !dbg !65
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.start.p0(ptr captures(none)) #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.end.p0(ptr captures(none)) #1

; Function Attrs: noinline nounwind uwtable
define dso_local void @forgets(i64 noundef %0, double noundef %1) local_unnamed_addr #2 !dbg !66 {
    #dbg_value(i64 %0, !70, !DIExpression(), !72)
    #dbg_value(double %1, !71, !DIExpression(), !72)
  store volatile i64 %0, ptr @sink, align 8, !dbg !73, !tbaa !41
  store volatile double %1, ptr @real_sink, align 8, !dbg !74, !tbaa !52
  %3 = load volatile ptr, ptr @stop_pointer, align 8, !dbg !75, !tbaa !76
  tail call void %3() #4, !dbg !75
  store volatile i64 1, ptr @sink, align 8, !dbg !78, !tbaa !41
  ret void, !dbg !79
}

; Function Attrs: noinline nounwind uwtable
define dso_local void @jumps(i64 noundef %0) local_unnamed_addr #2 !dbg !80 {
    #dbg_value(i64 %0, !84, !DIExpression(), !85)
  store volatile i64 2, ptr @sink, align 8, !dbg !86, !tbaa !41
  %2 = add nsw i64 %0, 1, !dbg !87
  tail call void @forgets(i64 noundef %2, double noundef 5.000000e-01), !dbg !88
  ret void, !dbg !89
}

; Function Attrs: noinline nounwind uwtable
define dso_local range(i64 -9223372036854775807, -9223372036854775808) i64 @inlines(i64 noundef %0) local_unnamed_addr #2 !dbg !90 {
    #dbg_value(i64 %0, !94, !DIExpression(), !95)
  store volatile i64 6, ptr @sink, align 8, !dbg !96, !tbaa !41
    #dbg_value(i64 %0, !97, !DIExpression(), !101)
  %2 = load volatile i64, ptr @sink, align 8, !dbg !103, !tbaa !41
    #dbg_value(!DIArgList(i64 %0, i64 %2), !100, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_mul, DW_OP_stack_value), !101)
  %3 = load volatile ptr, ptr @stop_pointer, align 8, !dbg !104, !tbaa !76
  tail call void %3() #4, !dbg !104
  %4 = add i64 %2, 1, !dbg !105
  %5 = mul i64 %4, %0, !dbg !105
  %6 = add nsw i64 %5, 1, !dbg !106
  ret i64 %6, !dbg !107
}

; Function Attrs: noinline nounwind uwtable
define dso_local void @overwrites(ptr noundef writeonly captures(none) initializes((0, 8)) %0, i64 noundef %1) local_unnamed_addr #2 !dbg !108 {
    #dbg_value(ptr %0, !113, !DIExpression(), !115)
    #dbg_value(i64 %1, !114, !DIExpression(), !115)
  store volatile i64 %1, ptr @sink, align 8, !dbg !116, !tbaa !41
  store i64 99, ptr %0, align 8, !dbg !117, !tbaa !41
  %3 = load volatile ptr, ptr @stop_pointer, align 8, !dbg !118, !tbaa !76
  tail call void %3() #4, !dbg !118
  store volatile i64 3, ptr @sink, align 8, !dbg !119, !tbaa !41
  ret void, !dbg !120
}

; Function Attrs: noinline nounwind uwtable
define dso_local void @escapes() local_unnamed_addr #2 !dbg !121 {
  %1 = alloca i64, align 8, !DIAssignID !124
    #dbg_assign(i1 poison, !123, !DIExpression(), !124, ptr %1, !DIExpression(), !125)
  call void @llvm.lifetime.start.p0(ptr nonnull %1) #4, !dbg !126
  %2 = load volatile i64, ptr @sink, align 8, !dbg !127, !tbaa !41
    #dbg_assign(i64 %2, !123, !DIExpression(), !128, ptr %1, !DIExpression(), !125)
  call void @overwrites(ptr noundef nonnull %1, i64 noundef %2), !dbg !129
  %3 = load i64, ptr %1, align 8, !dbg !130, !tbaa !41
  store volatile i64 %3, ptr @sink, align 8, !dbg !131, !tbaa !41
  call void @llvm.lifetime.end.p0(ptr nonnull %1) #4, !dbg !132
  ret void, !dbg !133
}

; Function Attrs: nounwind uwtable
define dso_local noundef i32 @main() local_unnamed_addr #3 !dbg !134 {
  store volatile ptr @stop, ptr @stop_pointer, align 8, !dbg !138, !tbaa !76
  tail call void @forgets(i64 noundef 41, double noundef 2.500000e+00), !dbg !139
  tail call void @jumps(i64 noundef 16), !dbg !140
  %1 = tail call i64 @inlines(i64 noundef 7), !dbg !141
  store volatile i64 %1, ptr @sink, align 8, !dbg !142, !tbaa !41
  store volatile i64 5, ptr @sink, align 8, !dbg !143, !tbaa !41
  tail call void @escapes(), !dbg !144
  ret i32 0, !dbg !145
}

attributes #0 = { nofree noinline norecurse nounwind memory(readwrite, argmem: none, target_mem0: none, target_mem1: none) uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { noinline nounwind uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #3 = { nounwind uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #4 = { nounwind }

!llvm.dbg.cu = !{!2}
!llvm.module.flags = !{!17, !18, !19, !20, !21, !22, !23}
!llvm.errno.tbaa = !{!24}

!0 = !DIGlobalVariableExpression(var: !1, expr: !DIExpression())
!1 = distinct !DIGlobalVariable(name: "sink", scope: !2, file: !3, line: 5, type: !15, isLocal: false, isDefinition: true)
!2 = distinct !DICompileUnit(language: DW_LANG_C11, file: !3, isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, globals: !4, splitDebugInlining: false, nameTableKind: None)
!3 = !DIFile(filename: "frames.c", directory: ".", checksumkind: CSK_MD5, checksum: "2113b24522470a2fa609c94b1a4f1574")
!4 = !{!0, !5, !9}
!5 = !DIGlobalVariableExpression(var: !6, expr: !DIExpression())
!6 = distinct !DIGlobalVariable(name: "real_sink", scope: !2, file: !3, line: 6, type: !7, isLocal: false, isDefinition: true)
!7 = !DIDerivedType(tag: DW_TAG_volatile_type, baseType: !8)
!8 = !DIBasicType(name: "double", size: 64, encoding: DW_ATE_float)
!9 = !DIGlobalVariableExpression(var: !10, expr: !DIExpression())
!10 = distinct !DIGlobalVariable(name: "stop_pointer", scope: !2, file: !3, line: 7, type: !11, isLocal: false, isDefinition: true)
!11 = !DIDerivedType(tag: DW_TAG_volatile_type, baseType: !12)
!12 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !13, size: 64)
!13 = !DISubroutineType(types: !14)
!14 = !{null}
!15 = !DIDerivedType(tag: DW_TAG_volatile_type, baseType: !16)
!16 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!17 = !{i32 7, !"Dwarf Version", i32 5}
!18 = !{i32 2, !"Debug Info Version", i32 3}
!19 = !{i32 1, !"wchar_size", i32 4}
!20 = !{i32 8, !"PIC Level", i32 2}
!21 = !{i32 7, !"PIE Level", i32 2}
!22 = !{i32 7, !"uwtable", i32 2}
!23 = !{i32 7, !"debug-info-assignment-tracking", i1 true}
!24 = !{!25, !25, i64 0}
!25 = !{!"int", !26, i64 0}
!26 = !{!"omnipotent char", !27, i64 0}
!27 = !{!"Simple C/C++ TBAA"}
!28 = distinct !DISubprogram(name: "stop", scope: !3, file: !3, line: 10, type: !13, scopeLine: 10, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !2, retainedNodes: !29, keyInstructions: true)
!29 = !{!30, !31, !32, !33, !34, !35, !36, !37, !38, !39}
!30 = !DILocalVariable(name: "a", scope: !28, file: !3, line: 11, type: !16)
!31 = !DILocalVariable(name: "b", scope: !28, file: !3, line: 11, type: !16)
!32 = !DILocalVariable(name: "c", scope: !28, file: !3, line: 11, type: !16)
!33 = !DILocalVariable(name: "d", scope: !28, file: !3, line: 11, type: !16)
!34 = !DILocalVariable(name: "e", scope: !28, file: !3, line: 11, type: !16)
!35 = !DILocalVariable(name: "f", scope: !28, file: !3, line: 11, type: !16)
!36 = !DILocalVariable(name: "g", scope: !28, file: !3, line: 11, type: !16)
!37 = !DILocalVariable(name: "h", scope: !28, file: !3, line: 11, type: !16)
!38 = !DILocalVariable(name: "x", scope: !28, file: !3, line: 12, type: !8)
!39 = !DILocalVariable(name: "y", scope: !28, file: !3, line: 12, type: !8)
!40 = !DILocation(line: 11, column: 14, scope: !28, atomGroup: 1, atomRank: 2)
!41 = !{!42, !42, i64 0}
!42 = !{!"long", !26, i64 0}
!43 = !DILocation(line: 0, scope: !28)
!44 = !DILocation(line: 11, column: 24, scope: !28, atomGroup: 2, atomRank: 2)
!45 = !DILocation(line: 11, column: 34, scope: !28, atomGroup: 3, atomRank: 2)
!46 = !DILocation(line: 11, column: 44, scope: !28, atomGroup: 4, atomRank: 2)
!47 = !DILocation(line: 11, column: 54, scope: !28, atomGroup: 5, atomRank: 2)
!48 = !DILocation(line: 11, column: 64, scope: !28, atomGroup: 6, atomRank: 2)
!49 = !DILocation(line: 11, column: 74, scope: !28, atomGroup: 7, atomRank: 2)
!50 = !DILocation(line: 11, column: 84, scope: !28, atomGroup: 8, atomRank: 2)
!51 = !DILocation(line: 12, column: 16, scope: !28, atomGroup: 9, atomRank: 2)
!52 = !{!53, !53, i64 0}
!53 = !{!"double", !26, i64 0}
!54 = !DILocation(line: 12, column: 31, scope: !28, atomGroup: 10, atomRank: 2)
!55 = !DILocation(line: 13, column: 10, scope: !28, atomGroup: 11, atomRank: 1)
!56 = !DILocation(line: 13, column: 20, scope: !28, atomGroup: 12, atomRank: 1)
!57 = !DILocation(line: 13, column: 30, scope: !28, atomGroup: 13, atomRank: 1)
!58 = !DILocation(line: 13, column: 40, scope: !28, atomGroup: 14, atomRank: 1)
!59 = !DILocation(line: 13, column: 50, scope: !28, atomGroup: 15, atomRank: 1)
!60 = !DILocation(line: 13, column: 60, scope: !28, atomGroup: 16, atomRank: 1)
!61 = !DILocation(line: 13, column: 70, scope: !28, atomGroup: 17, atomRank: 1)
!62 = !DILocation(line: 13, column: 80, scope: !28, atomGroup: 18, atomRank: 1)
!63 = !DILocation(line: 14, column: 15, scope: !28, atomGroup: 19, atomRank: 1)
!64 = !DILocation(line: 14, column: 30, scope: !28, atomGroup: 20, atomRank: 1)
!65 = !DILocation(line: 15, column: 1, scope: !28, atomGroup: 21, atomRank: 1)
!66 = distinct !DISubprogram(name: "forgets", scope: !3, file: !3, line: 17, type: !67, scopeLine: 17, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !2, retainedNodes: !69, keyInstructions: true)
!67 = !DISubroutineType(types: !68)
!68 = !{null, !16, !8}
!69 = !{!70, !71}
!70 = !DILocalVariable(name: "count", arg: 1, scope: !66, file: !3, line: 17, type: !16)
!71 = !DILocalVariable(name: "ratio", arg: 2, scope: !66, file: !3, line: 17, type: !8)
!72 = !DILocation(line: 0, scope: !66)
!73 = !DILocation(line: 18, column: 10, scope: !66, atomGroup: 1, atomRank: 1)
!74 = !DILocation(line: 19, column: 15, scope: !66, atomGroup: 2, atomRank: 1)
!75 = !DILocation(line: 20, column: 5, scope: !66)
!76 = !{!77, !77, i64 0}
!77 = !{!"any pointer", !26, i64 0}
!78 = !DILocation(line: 21, column: 10, scope: !66, atomGroup: 3, atomRank: 1)
!79 = !DILocation(line: 22, column: 1, scope: !66, atomGroup: 4, atomRank: 1)
!80 = distinct !DISubprogram(name: "jumps", scope: !3, file: !3, line: 24, type: !81, scopeLine: 24, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !2, retainedNodes: !83, keyInstructions: true)
!81 = !DISubroutineType(types: !82)
!82 = !{null, !16}
!83 = !{!84}
!84 = !DILocalVariable(name: "count", arg: 1, scope: !80, file: !3, line: 24, type: !16)
!85 = !DILocation(line: 0, scope: !80)
!86 = !DILocation(line: 25, column: 10, scope: !80, atomGroup: 1, atomRank: 1)
!87 = !DILocation(line: 26, column: 19, scope: !80)
!88 = !DILocation(line: 26, column: 5, scope: !80)
!89 = !DILocation(line: 27, column: 1, scope: !80, atomGroup: 2, atomRank: 1)
!90 = distinct !DISubprogram(name: "inlines", scope: !3, file: !3, line: 35, type: !91, scopeLine: 35, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !2, retainedNodes: !93, keyInstructions: true)
!91 = !DISubroutineType(types: !92)
!92 = !{!16, !16}
!93 = !{!94}
!94 = !DILocalVariable(name: "factor", arg: 1, scope: !90, file: !3, line: 35, type: !16)
!95 = !DILocation(line: 0, scope: !90)
!96 = !DILocation(line: 36, column: 10, scope: !90, atomGroup: 1, atomRank: 1)
!97 = !DILocalVariable(name: "factor", arg: 1, scope: !98, file: !3, line: 29, type: !16)
!98 = distinct !DISubprogram(name: "scale", scope: !3, file: !3, line: 29, type: !91, scopeLine: 29, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagLocalToUnit | DISPFlagDefinition | DISPFlagOptimized, unit: !2, retainedNodes: !99, keyInstructions: true)
!99 = !{!97, !100}
!100 = !DILocalVariable(name: "product", scope: !98, file: !3, line: 30, type: !16)
!101 = !DILocation(line: 0, scope: !98, inlinedAt: !102)
!102 = distinct !DILocation(line: 37, column: 12, scope: !90)
!103 = !DILocation(line: 30, column: 29, scope: !98, inlinedAt: !102)
!104 = !DILocation(line: 31, column: 5, scope: !98, inlinedAt: !102)
!105 = !DILocation(line: 32, column: 20, scope: !98, inlinedAt: !102, atomGroup: 3, atomRank: 2)
!106 = !DILocation(line: 37, column: 26, scope: !90, atomGroup: 2, atomRank: 2)
!107 = !DILocation(line: 37, column: 5, scope: !90, atomGroup: 2, atomRank: 1)
!108 = distinct !DISubprogram(name: "overwrites", scope: !3, file: !3, line: 40, type: !109, scopeLine: 40, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !2, retainedNodes: !112, keyInstructions: true)
!109 = !DISubroutineType(types: !110)
!110 = !{null, !111, !16}
!111 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !16, size: 64)
!112 = !{!113, !114}
!113 = !DILocalVariable(name: "place", arg: 1, scope: !108, file: !3, line: 40, type: !111)
!114 = !DILocalVariable(name: "old", arg: 2, scope: !108, file: !3, line: 40, type: !16)
!115 = !DILocation(line: 0, scope: !108)
!116 = !DILocation(line: 41, column: 10, scope: !108, atomGroup: 1, atomRank: 1)
!117 = !DILocation(line: 42, column: 12, scope: !108, atomGroup: 2, atomRank: 1)
!118 = !DILocation(line: 43, column: 5, scope: !108)
!119 = !DILocation(line: 44, column: 10, scope: !108, atomGroup: 3, atomRank: 1)
!120 = !DILocation(line: 45, column: 1, scope: !108, atomGroup: 4, atomRank: 1)
!121 = distinct !DISubprogram(name: "escapes", scope: !3, file: !3, line: 47, type: !13, scopeLine: 47, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !2, retainedNodes: !122, keyInstructions: true)
!122 = !{!123}
!123 = !DILocalVariable(name: "local", scope: !121, file: !3, line: 48, type: !16)
!124 = distinct !DIAssignID()
!125 = !DILocation(line: 0, scope: !121)
!126 = !DILocation(line: 48, column: 5, scope: !121)
!127 = !DILocation(line: 48, column: 18, scope: !121, atomGroup: 1, atomRank: 2)
!128 = distinct !DIAssignID()
!129 = !DILocation(line: 49, column: 5, scope: !121)
!130 = !DILocation(line: 50, column: 12, scope: !121, atomGroup: 2, atomRank: 2)
!131 = !DILocation(line: 50, column: 10, scope: !121, atomGroup: 2, atomRank: 1)
!132 = !DILocation(line: 51, column: 1, scope: !121)
!133 = !DILocation(line: 51, column: 1, scope: !121, atomGroup: 3, atomRank: 1)
!134 = distinct !DISubprogram(name: "main", scope: !3, file: !3, line: 53, type: !135, scopeLine: 53, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !2, keyInstructions: true)
!135 = !DISubroutineType(types: !136)
!136 = !{!137}
!137 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!138 = !DILocation(line: 54, column: 18, scope: !134, atomGroup: 1, atomRank: 1)
!139 = !DILocation(line: 55, column: 5, scope: !134)
!140 = !DILocation(line: 56, column: 5, scope: !134)
!141 = !DILocation(line: 57, column: 12, scope: !134, atomGroup: 2, atomRank: 2)
!142 = !DILocation(line: 57, column: 10, scope: !134, atomGroup: 2, atomRank: 1)
!143 = !DILocation(line: 58, column: 10, scope: !134, atomGroup: 3, atomRank: 1)
!144 = !DILocation(line: 59, column: 5, scope: !134)
!145 = !DILocation(line: 60, column: 5, scope: !134, atomGroup: 4, atomRank: 1)
