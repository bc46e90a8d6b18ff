; Written by hand in the syntax of LLVM 9.
target datalayout = "e-m:e-i64:64-f80:128-n8:16:32:64-S128"

%struct.node = type { %struct.node*, void ([1 x %struct.node*])*, i32 }

@head = common global %struct.node zeroinitializer, align 8
@field = global i32* getelementptr inbounds (%struct.node, %struct.node* @head, i64 0, i32 2), align 8
@size = constant i64 ptrtoint (%struct.node* getelementptr (%struct.node, %struct.node* null, i32 1) to i64)
@maybe = extern_weak global i8

declare i32 @unprototyped(...) #7
declare void @llvm.dbg.value(metadata, metadata, metadata)
declare void @llvm.dbg.declare(metadata, metadata, metadata)
declare void @llvm.memset.p0i8.i64(i8* nocapture writeonly, i8, i64, i1 immarg)

define i32 @walk(%struct.node*, i16 signext) #0 personality i8 0 !dbg !4 {
  %3 = alloca %struct.node, align 8
  %4 = bitcast %struct.node* %3 to i8*
  call void @llvm.dbg.declare(metadata %struct.node* %3, metadata !7, metadata !9), !dbg !10
  call void @llvm.dbg.value(metadata i16 %1, metadata !8, metadata !DIExpression(DW_OP_plus_uconst, 1, DW_OP_stack_value)), !dbg !10
  call void @llvm.memset.p0i8.i64(i8* align 8 %4, i8 0, i64 24, i1 false)
  br i1 icmp ne (i8* @maybe, i8* null), label %5, label %7

; <label>:5:
  %6 = call i32 (i8*, ...) bitcast (i32 (...)* @unprototyped to i32 (i8*, ...)*)(i8* %4) nounwind, !dbg !10
  call void @llvm.dbg.value(metadata !{}, metadata !8, metadata !9), !dbg !10
  br label %7

; <label>:7:
  %8 = phi i32 [ %6, %5 ], [ and (i32 ptrtoint (%struct.node* @head to i32), i32 7), %2 ]
  %9 = sub i32 %8, select (i1 icmp eq (i8* @maybe, i8* null), i32 1, i32 zext (i8 -1 to i32))
  ret i32 %9, !dbg !10
}

attributes #0 = { nounwind "no-frame-pointer-elim"="true" "use-soft-float"="false" }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3}

!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug)
!1 = !DIFile(filename: "old.c", directory: "/src")
!2 = !{i32 2, !"Dwarf Version", i32 4}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = distinct !DISubprogram(name: "walk", scope: !1, file: !1, line: 1, type: !5, isLocal: false, isDefinition: true, isOptimized: true, unit: !0)
!5 = !DISubroutineType(types: !{!6})
!6 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!7 = !DILocalVariable(name: "copy", scope: !4, file: !1, line: 2, type: !6)
!8 = !DILocalVariable(name: "next", scope: !4, file: !1, line: 3, type: !6)
!9 = !DIExpression()
!10 = !DILocation(line: 4, column: 3, scope: !4)
