; ModuleID = 'primes.c'
source_filename = "primes.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

@.str = private unnamed_addr constant [12 x i8] c"%ld primes\0A\00", align 1, !dbg !0

; Function Attrs: nofree noinline nounwind uwtable
define dso_local range(i32 0, 2) i32 @count_primes(i64 noundef %0, i64 noundef %1) local_unnamed_addr #0 !dbg !21 {
    #dbg_value(i64 %0, !27, !DIExpression(), !33)
    #dbg_value(i64 %1, !28, !DIExpression(), !33)
  %3 = add nsw i64 %1, %0, !dbg !34
    #dbg_value(i64 %3, !29, !DIExpression(), !33)
    #dbg_value(i64 0, !30, !DIExpression(), !33)
    #dbg_value(i64 %0, !31, !DIExpression(), !35)
  %4 = icmp sgt i64 %1, 0, !dbg !36
  br i1 %4, label %9, label %5, !dbg !38

5:                                                ; preds = %9, %2
  %6 = phi i64 [ 0, %2 ], [ %14, %9 ], !dbg !33
  tail call fastcc void @report(i64 noundef %6), !dbg !39
  %7 = icmp eq i64 %6, 0, !dbg !40
  %8 = zext i1 %7 to i32, !dbg !41
  ret i32 %8, !dbg !42

9:                                                ; preds = %2, %9
  %10 = phi i64 [ %15, %9 ], [ %0, %2 ]
  %11 = phi i64 [ %14, %9 ], [ 0, %2 ]
    #dbg_value(i64 %10, !31, !DIExpression(), !35)
    #dbg_value(i64 %11, !30, !DIExpression(), !33)
  %12 = tail call fastcc i32 @is_prime(i64 noundef %10), !dbg !43
  %13 = zext nneg i32 %12 to i64, !dbg !43
  %14 = add nuw nsw i64 %11, %13, !dbg !44
    #dbg_value(i64 %14, !30, !DIExpression(), !33)
  %15 = add nsw i64 %10, 1, !dbg !45
    #dbg_value(i64 %15, !31, !DIExpression(), !35)
  %16 = icmp slt i64 %15, %3, !dbg !46
  br i1 %16, label %9, label %5, !dbg !47, !llvm.loop !48
}

; Function Attrs: nofree noinline norecurse nosync nounwind memory(none) uwtable
define internal fastcc range(i32 0, 2) i32 @is_prime(i64 noundef %0) unnamed_addr #1 !dbg !52 {
    #dbg_value(i64 %0, !56, !DIExpression(), !59)
    #dbg_value(i64 2, !57, !DIExpression(), !60)
  %2 = icmp slt i64 %0, 4, !dbg !61
  br i1 %2, label %11, label %7, !dbg !63

3:                                                ; preds = %7
  %4 = add nuw nsw i64 %8, 1, !dbg !64
    #dbg_value(i64 %4, !57, !DIExpression(), !60)
  %5 = mul nuw nsw i64 %4, %4, !dbg !65
  %6 = icmp sgt i64 %5, %0, !dbg !66
  br i1 %6, label %11, label %7, !dbg !67, !llvm.loop !68

7:                                                ; preds = %1, %3
  %8 = phi i64 [ %4, %3 ], [ 2, %1 ]
    #dbg_value(i64 %8, !57, !DIExpression(), !60)
  %9 = urem i64 %0, %8, !dbg !71
  %10 = icmp eq i64 %9, 0, !dbg !73
    #dbg_value(i64 %8, !57, !DIExpression(DW_OP_plus_uconst, 1, DW_OP_stack_value), !60)
  br i1 %10, label %11, label %3, !dbg !74

11:                                               ; preds = %7, %3, %1
  %12 = phi i32 [ 1, %1 ], [ 1, %3 ], [ 0, %7 ]
  ret i32 %12, !dbg !75
}

; Function Attrs: nofree noinline nounwind uwtable
define internal fastcc void @report(i64 noundef %0) unnamed_addr #0 !dbg !76 {
    #dbg_value(i64 %0, !80, !DIExpression(), !81)
  %2 = tail call i32 (ptr, ...) @printf(ptr noundef nonnull dereferenceable(1) @.str, i64 noundef %0), !dbg !82
  ret void, !dbg !83
}

; Function Attrs: nofree nounwind uwtable
define dso_local range(i32 0, 2) i32 @main(i32 noundef %0, ptr noundef readnone captures(none) %1) local_unnamed_addr #2 !dbg !84 {
    #dbg_value(i32 %0, !90, !DIExpression(), !92)
    #dbg_value(ptr %1, !91, !DIExpression(), !92)
  %3 = mul nsw i32 %0, 1000, !dbg !93
  %4 = sext i32 %3 to i64, !dbg !94
  %5 = tail call i32 @count_primes(i64 noundef 2, i64 noundef %4), !dbg !95
  ret i32 %5, !dbg !96
}

; Function Attrs: nofree nounwind
declare !dbg !97 noundef i32 @printf(ptr noundef readonly captures(none), ...) local_unnamed_addr #3

attributes #0 = { nofree noinline nounwind uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { nofree noinline norecurse nosync nounwind memory(none) uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #2 = { nofree nounwind uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #3 = { nofree nounwind "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }

!llvm.dbg.cu = !{!7}
!llvm.module.flags = !{!9, !10, !11, !12, !13, !14, !15}
!llvm.ident = !{!16}
!llvm.errno.tbaa = !{!17}

!0 = !DIGlobalVariableExpression(var: !1, expr: !DIExpression())
!1 = distinct !DIGlobalVariable(scope: null, file: !2, line: 5, type: !3, isLocal: true, isDefinition: true)
!2 = !DIFile(filename: "primes.c", directory: "examples", checksumkind: CSK_MD5, checksum: "c42dd5399c569d2069dbf1a77448e017")
!3 = !DICompositeType(tag: DW_TAG_array_type, baseType: !4, size: 96, elements: !5)
!4 = !DIBasicType(name: "char", size: 8, encoding: DW_ATE_signed_char)
!5 = !{!6}
!6 = !DISubrange(count: 12)
!7 = distinct !DICompileUnit(language: DW_LANG_C11, file: !2, producer: "Debian clang version 22.1.8 (1~deb12u1)", isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, globals: !8, splitDebugInlining: false, nameTableKind: None)
!8 = !{!0}
!9 = !{i32 7, !"Dwarf Version", i32 5}
!10 = !{i32 2, !"Debug Info Version", i32 3}
!11 = !{i32 1, !"wchar_size", i32 4}
!12 = !{i32 8, !"PIC Level", i32 2}
!13 = !{i32 7, !"PIE Level", i32 2}
!14 = !{i32 7, !"uwtable", i32 2}
!15 = !{i32 7, !"debug-info-assignment-tracking", i1 true}
!16 = !{!"Debian clang version 22.1.8 (1~deb12u1)"}
!17 = !{!18, !18, i64 0}
!18 = !{!"int", !19, i64 0}
!19 = !{!"omnipotent char", !20, i64 0}
!20 = !{!"Simple C/C++ TBAA"}
!21 = distinct !DISubprogram(name: "count_primes", scope: !2, file: !2, line: 13, type: !22, scopeLine: 13, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !7, retainedNodes: !26, keyInstructions: true)
!22 = !DISubroutineType(types: !23)
!23 = !{!24, !25, !25}
!24 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!25 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!26 = !{!27, !28, !29, !30, !31}
!27 = !DILocalVariable(name: "first", arg: 1, scope: !21, file: !2, line: 13, type: !25)
!28 = !DILocalVariable(name: "length", arg: 2, scope: !21, file: !2, line: 13, type: !25)
!29 = !DILocalVariable(name: "end", scope: !21, file: !2, line: 14, type: !25)
!30 = !DILocalVariable(name: "count", scope: !21, file: !2, line: 14, type: !25)
!31 = !DILocalVariable(name: "candidate", scope: !32, file: !2, line: 15, type: !25)
!32 = distinct !DILexicalBlock(scope: !21, file: !2, line: 15, column: 3)
!33 = !DILocation(line: 0, scope: !21)
!34 = !DILocation(line: 14, column: 20, scope: !21, atomGroup: 1, atomRank: 2)
!35 = !DILocation(line: 0, scope: !32)
!36 = !DILocation(line: 15, column: 42, scope: !37, atomGroup: 13, atomRank: 1)
!37 = distinct !DILexicalBlock(scope: !32, file: !2, line: 15, column: 3)
!38 = !DILocation(line: 15, column: 3, scope: !32, atomGroup: 14, atomRank: 1)
!39 = !DILocation(line: 16, column: 3, scope: !21)
!40 = !DILocation(line: 17, column: 16, scope: !21, atomGroup: 10, atomRank: 3)
!41 = !DILocation(line: 17, column: 16, scope: !21, atomGroup: 10, atomRank: 2)
!42 = !DILocation(line: 17, column: 3, scope: !21, atomGroup: 10, atomRank: 1)
!43 = !DILocation(line: 15, column: 71, scope: !37)
!44 = !DILocation(line: 15, column: 68, scope: !37, atomGroup: 6, atomRank: 2)
!45 = !DILocation(line: 15, column: 58, scope: !37, atomGroup: 7, atomRank: 2)
!46 = !DILocation(line: 15, column: 42, scope: !37, atomGroup: 4, atomRank: 1)
!47 = !DILocation(line: 15, column: 3, scope: !32, atomGroup: 5, atomRank: 1)
!48 = distinct !{!48, !49, !50, !51}
!49 = !DILocation(line: 15, column: 3, scope: !32)
!50 = !DILocation(line: 15, column: 89, scope: !32)
!51 = !{!"llvm.loop.mustprogress"}
!52 = distinct !DISubprogram(name: "is_prime", scope: !2, file: !2, line: 7, type: !53, scopeLine: 7, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagLocalToUnit | DISPFlagDefinition | DISPFlagOptimized, unit: !7, retainedNodes: !55, keyInstructions: true)
!53 = !DISubroutineType(types: !54)
!54 = !{!24, !25}
!55 = !{!56, !57}
!56 = !DILocalVariable(name: "candidate", arg: 1, scope: !52, file: !2, line: 7, type: !25)
!57 = !DILocalVariable(name: "divisor", scope: !58, file: !2, line: 8, type: !25)
!58 = distinct !DILexicalBlock(scope: !52, file: !2, line: 8, column: 3)
!59 = !DILocation(line: 0, scope: !52)
!60 = !DILocation(line: 0, scope: !58)
!61 = !DILocation(line: 8, column: 44, scope: !62, atomGroup: 11, atomRank: 1)
!62 = distinct !DILexicalBlock(scope: !58, file: !2, line: 8, column: 3)
!63 = !DILocation(line: 8, column: 3, scope: !58, atomGroup: 12, atomRank: 1)
!64 = !DILocation(line: 8, column: 65, scope: !62, atomGroup: 6, atomRank: 2)
!65 = !DILocation(line: 8, column: 34, scope: !62)
!66 = !DILocation(line: 8, column: 44, scope: !62, atomGroup: 2, atomRank: 1)
!67 = !DILocation(line: 8, column: 3, scope: !58, atomGroup: 3, atomRank: 1)
!68 = distinct !{!68, !69, !70, !51}
!69 = !DILocation(line: 8, column: 3, scope: !58)
!70 = !DILocation(line: 9, column: 42, scope: !58)
!71 = !DILocation(line: 9, column: 19, scope: !72)
!72 = distinct !DILexicalBlock(scope: !62, file: !2, line: 9, column: 9)
!73 = !DILocation(line: 9, column: 29, scope: !72, atomGroup: 4, atomRank: 2)
!74 = !DILocation(line: 9, column: 29, scope: !72, atomGroup: 4, atomRank: 1)
!75 = !DILocation(line: 11, column: 1, scope: !52, atomGroup: 9, atomRank: 1)
!76 = distinct !DISubprogram(name: "report", scope: !2, file: !2, line: 5, type: !77, scopeLine: 5, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagLocalToUnit | DISPFlagDefinition | DISPFlagOptimized, unit: !7, retainedNodes: !79, keyInstructions: true)
!77 = !DISubroutineType(types: !78)
!78 = !{null, !25}
!79 = !{!80}
!80 = !DILocalVariable(name: "count", arg: 1, scope: !76, file: !2, line: 5, type: !25)
!81 = !DILocation(line: 0, scope: !76)
!82 = !DILocation(line: 5, column: 60, scope: !76)
!83 = !DILocation(line: 5, column: 91, scope: !76, atomGroup: 1, atomRank: 1)
!84 = distinct !DISubprogram(name: "main", scope: !2, file: !2, line: 20, type: !85, scopeLine: 20, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !7, retainedNodes: !89, keyInstructions: true)
!85 = !DISubroutineType(types: !86)
!86 = !{!24, !24, !87}
!87 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !88, size: 64)
!88 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !4, size: 64)
!89 = !{!90, !91}
!90 = !DILocalVariable(name: "argument_count", arg: 1, scope: !84, file: !2, line: 20, type: !24)
!91 = !DILocalVariable(name: "arguments", arg: 2, scope: !84, file: !2, line: 20, type: !87)
!92 = !DILocation(line: 0, scope: !84)
!93 = !DILocation(line: 20, column: 78, scope: !84)
!94 = !DILocation(line: 20, column: 73, scope: !84)
!95 = !DILocation(line: 20, column: 57, scope: !84, atomGroup: 1, atomRank: 2)
!96 = !DILocation(line: 20, column: 50, scope: !84, atomGroup: 1, atomRank: 1)
!97 = !DISubprogram(name: "printf", scope: !2, file: !2, line: 3, type: !98, flags: DIFlagPrototyped, spFlags: DISPFlagOptimized)
!98 = !DISubroutineType(types: !99)
!99 = !{!24, !100, null}
!100 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !101, size: 64)
!101 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !4)
