; ModuleID = 'llvm-15.bc'
source_filename = "sample.cpp"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

%"struct.shapes::Square" = type { %"struct.shapes::Shape.base", i16, [4 x i8] }
%"struct.shapes::Shape.base" = type <{ ptr, i8 }>

$_ZNK6shapes6SquareIsLin3EE4areaEv = comdat any

$_ZTW4rate = comdat any

$_ZTVN6shapes6SquareIsLin3EEE = comdat any

$_ZTSN6shapes6SquareIsLin3EEE = comdat any

$_ZTSN6shapes5ShapeE = comdat any

$_ZTIN6shapes5ShapeE = comdat any

$_ZTIN6shapes6SquareIsLin3EEE = comdat any

@size = dso_local local_unnamed_addr global i128 1267650600228229401496703205376, align 16, !dbg !0
@rate = dso_local thread_local global x86_fp80 0xK3FFBCCCCCCCCCCCCCCCD, align 16, !dbg !41
@.str = private unnamed_addr constant [4 x i8] c"one\00", align 1, !dbg !44
@.str.1 = private unnamed_addr constant [4 x i8] c"two\00", align 1, !dbg !51
@.str.2 = private unnamed_addr constant [6 x i8] c"three\00", align 1, !dbg !53
@names = dso_local local_unnamed_addr global [3 x ptr] [ptr @.str, ptr @.str.1, ptr getelementptr (i8, ptr @.str.2, i64 2)], align 16, !dbg !58
@_ZZ5totaliPDv4_iPlE5steps = internal unnamed_addr constant [2 x ptr] [ptr blockaddress(@_Z5totaliPDv4_iPl, %38), ptr blockaddress(@_Z5totaliPDv4_iPl, %34)], align 16, !dbg !64
@_ZTIi = external constant ptr
@_ZTVN6shapes6SquareIsLin3EEE = linkonce_odr dso_local unnamed_addr constant { [3 x ptr] } { [3 x ptr] [ptr null, ptr @_ZTIN6shapes6SquareIsLin3EEE, ptr @_ZNK6shapes6SquareIsLin3EE4areaEv] }, comdat, align 8
@_ZTVN10__cxxabiv120__si_class_type_infoE = external global ptr
@_ZTSN6shapes6SquareIsLin3EEE = linkonce_odr dso_local constant [25 x i8] c"N6shapes6SquareIsLin3EEE\00", comdat, align 1
@_ZTVN10__cxxabiv117__class_type_infoE = external global ptr
@_ZTSN6shapes5ShapeE = linkonce_odr dso_local constant [16 x i8] c"N6shapes5ShapeE\00", comdat, align 1
@_ZTIN6shapes5ShapeE = linkonce_odr dso_local constant { ptr, ptr } { ptr getelementptr inbounds (ptr, ptr @_ZTVN10__cxxabiv117__class_type_infoE, i64 2), ptr @_ZTSN6shapes5ShapeE }, comdat, align 8
@_ZTIN6shapes6SquareIsLin3EEE = linkonce_odr dso_local constant { ptr, ptr, ptr } { ptr getelementptr inbounds (ptr, ptr @_ZTVN10__cxxabiv120__si_class_type_infoE, i64 2), ptr @_ZTSN6shapes6SquareIsLin3EEE, ptr @_ZTIN6shapes5ShapeE }, comdat, align 8

; Function Attrs: uwtable
define dso_local noundef i64 @_Z5totaliPDv4_iPl(i32 noundef %0, ptr nocapture noundef %1, ptr nocapture noundef %2) #0 personality ptr @__gxx_personality_v0 !dbg !66 {
  %4 = alloca %"struct.shapes::Square", align 8
  call void @llvm.dbg.value(metadata i32 %0, metadata !74, metadata !DIExpression()), !dbg !97
  call void @llvm.dbg.value(metadata ptr %1, metadata !75, metadata !DIExpression()), !dbg !97
  call void @llvm.dbg.value(metadata ptr %2, metadata !76, metadata !DIExpression()), !dbg !97
  call void @llvm.dbg.declare(metadata ptr %4, metadata !77, metadata !DIExpression()), !dbg !98
  call void @llvm.dbg.value(metadata ptr %4, metadata !99, metadata !DIExpression()), !dbg !107
  store ptr getelementptr inbounds ({ [3 x ptr] }, ptr @_ZTVN6shapes6SquareIsLin3EEE, i64 0, inrange i32 0, i64 2), ptr %4, align 8, !dbg !109, !tbaa !110
  call void @llvm.dbg.value(metadata i64 0, metadata !78, metadata !DIExpression()), !dbg !97
  %5 = getelementptr inbounds %"struct.shapes::Square", ptr %4, i64 0, i32 1, !dbg !113
  store i16 0, ptr %5, align 2, !dbg !114, !tbaa !115
  call void @llvm.dbg.value(metadata i64 0, metadata !78, metadata !DIExpression()), !dbg !97
  %6 = icmp sgt i32 %0, 0, !dbg !121
  br i1 %6, label %7, label %52, !dbg !122

7:                                                ; preds = %3
  %8 = srem i32 %0, 3
  %9 = sext i32 %8 to i64
  %10 = getelementptr inbounds [3 x ptr], ptr @names, i64 0, i64 %9
  %11 = and i32 %0, 3
  %12 = zext i32 %11 to i64
  %13 = getelementptr inbounds <4 x i32>, ptr %1, i64 0, i64 %12
  br label %14, !dbg !122

14:                                               ; preds = %7, %46
  %15 = phi i64 [ 0, %7 ], [ %47, %46 ]
  call void @llvm.dbg.value(metadata i64 %15, metadata !78, metadata !DIExpression()), !dbg !97
  %16 = load x86_fp80, ptr @rate, align 16, !dbg !123, !tbaa !125
  %17 = load ptr, ptr %10, align 8, !dbg !127, !tbaa !128
  invoke void (ptr, ...) @_Z6recordRKN6shapes5ShapeEz(ptr noundef nonnull align 8 dereferenceable(9) %4, x86_fp80 noundef %16, ptr noundef %17)
          to label %29 unwind label %18, !dbg !130

18:                                               ; preds = %14
  %19 = landingpad { ptr, i32 }
          catch ptr @_ZTIi, !dbg !131
  %20 = extractvalue { ptr, i32 } %19, 1, !dbg !131
  %21 = call i32 @llvm.eh.typeid.for(ptr nonnull @_ZTIi) #6, !dbg !132
  %22 = icmp eq i32 %20, %21, !dbg !132
  br i1 %22, label %23, label %54, !dbg !132

23:                                               ; preds = %18
  %24 = extractvalue { ptr, i32 } %19, 0, !dbg !131
  %25 = call ptr @__cxa_begin_catch(ptr %24) #6, !dbg !132
  %26 = load i32, ptr %25, align 4, !dbg !132, !tbaa !133
  call void @llvm.dbg.value(metadata i32 %26, metadata !79, metadata !DIExpression()), !dbg !134
  %27 = sext i32 %26 to i64, !dbg !135
  %28 = sub nsw i64 %15, %27, !dbg !137
  call void @llvm.dbg.value(metadata i64 %28, metadata !78, metadata !DIExpression()), !dbg !97
  call void @__cxa_end_catch() #6, !dbg !138
  br label %29, !dbg !138

29:                                               ; preds = %14, %23
  %30 = phi i64 [ %15, %14 ], [ %28, %23 ], !dbg !97
  call void @llvm.dbg.value(metadata i64 %30, metadata !78, metadata !DIExpression()), !dbg !97
  %31 = and i64 %30, 1, !dbg !139
  %32 = getelementptr inbounds [2 x ptr], ptr @_ZZ5totaliPDv4_iPlE5steps, i64 0, i64 %31, !dbg !140
  %33 = load ptr, ptr %32, align 8, !dbg !140, !tbaa !128
  indirectbr ptr %33, [label %38, label %34]

34:                                               ; preds = %29
  call void @llvm.dbg.label(metadata !83), !dbg !141
  %35 = load <4 x i32>, ptr %1, align 16, !dbg !142, !tbaa !143
  %36 = add <4 x i32> %35, <i32 poison, i32 1, i32 poison, i32 1>, !dbg !144
  %37 = shufflevector <4 x i32> %35, <4 x i32> %36, <4 x i32> <i32 7, i32 0, i32 5, i32 2>, !dbg !145
  store <4 x i32> %37, ptr %1, align 16, !dbg !146, !tbaa !143
  br label %38, !dbg !147

38:                                               ; preds = %34, %29
  call void @llvm.dbg.label(metadata !84), !dbg !148
  %39 = atomicrmw add ptr %2, i64 %30 acquire, align 8, !dbg !149
  switch i64 %39, label %46 [
    i64 1, label %40
    i64 9, label %44
  ], !dbg !150

40:                                               ; preds = %38
  %41 = load i32, ptr %13, align 4, !dbg !151
  %42 = sext i32 %41 to i64, !dbg !151
  %43 = add nsw i64 %30, %42, !dbg !153
  call void @llvm.dbg.value(metadata i64 %43, metadata !78, metadata !DIExpression()), !dbg !97
  br label %46, !dbg !154

44:                                               ; preds = %38
  %45 = call i64 asm "neg $0", "=r,0,~{dirflag},~{fpsr},~{flags}"(i64 %30) #3, !dbg !155, !srcloc !156
  call void @llvm.dbg.value(metadata i64 %45, metadata !78, metadata !DIExpression()), !dbg !97
  br label %46, !dbg !157

46:                                               ; preds = %40, %44, %38
  %47 = phi i64 [ %30, %38 ], [ %45, %44 ], [ %43, %40 ], !dbg !97
  call void @llvm.dbg.value(metadata i64 %47, metadata !78, metadata !DIExpression()), !dbg !97
  %48 = load i16, ptr %5, align 2, !dbg !158, !tbaa !115
  %49 = add i16 %48, 1, !dbg !158
  store i16 %49, ptr %5, align 2, !dbg !114, !tbaa !115
  %50 = sext i16 %49 to i32, !dbg !159
  %51 = icmp slt i32 %50, %0, !dbg !121
  br i1 %51, label %14, label %52, !dbg !122, !llvm.loop !160

52:                                               ; preds = %46, %3
  %53 = phi i64 [ 0, %3 ], [ %47, %46 ], !dbg !164
  ret i64 %53, !dbg !165

54:                                               ; preds = %18
  resume { ptr, i32 } %19, !dbg !132
}

; Function Attrs: nocallback nofree nosync nounwind readnone speculatable willreturn
declare void @llvm.dbg.declare(metadata, metadata, metadata) #1

declare !dbg !166 void @_Z6recordRKN6shapes5ShapeEz(ptr noundef nonnull align 8 dereferenceable(9), ...) local_unnamed_addr #2

declare i32 @__gxx_personality_v0(...)

; Function Attrs: nounwind readnone
declare i32 @llvm.eh.typeid.for(ptr) #3

declare ptr @__cxa_begin_catch(ptr) local_unnamed_addr

declare void @__cxa_end_catch() local_unnamed_addr

; Function Attrs: nocallback nofree nosync nounwind readnone speculatable willreturn
declare void @llvm.dbg.label(metadata) #1

; Function Attrs: mustprogress nounwind uwtable
define linkonce_odr dso_local noundef i64 @_ZNK6shapes6SquareIsLin3EE4areaEv(ptr noundef nonnull align 8 dereferenceable(12) %0) unnamed_addr #4 comdat align 2 !dbg !171 {
  call void @llvm.dbg.value(metadata ptr %0, metadata !173, metadata !DIExpression()), !dbg !175
  %2 = getelementptr inbounds %"struct.shapes::Square", ptr %0, i64 0, i32 1, !dbg !176
  %3 = load i16, ptr %2, align 2, !dbg !176, !tbaa !115
  %4 = sext i16 %3 to i32, !dbg !176
  %5 = mul nsw i32 %4, -3, !dbg !177
  %6 = mul i32 %5, %4, !dbg !178
  %7 = sext i32 %6 to i64, !dbg !176
  ret i64 %7, !dbg !179
}

; Function Attrs: uwtable
define weak_odr hidden noundef ptr @_ZTW4rate() local_unnamed_addr #5 comdat {
  ret ptr @rate
}

; Function Attrs: nocallback nofree nosync nounwind readnone speculatable willreturn
declare void @llvm.dbg.value(metadata, metadata, metadata) #1

attributes #0 = { uwtable "frame-pointer"="none" "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { nocallback nofree nosync nounwind readnone speculatable willreturn }
attributes #2 = { "frame-pointer"="none" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #3 = { nounwind readnone }
attributes #4 = { mustprogress nounwind uwtable "frame-pointer"="none" "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #5 = { uwtable "frame-pointer"="none" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #6 = { nounwind }

!llvm.dbg.cu = !{!2}
!llvm.module.flags = !{!90, !91, !92, !93, !94, !95}
!llvm.ident = !{!96}

!0 = !DIGlobalVariableExpression(var: !1, expr: !DIExpression())
!1 = distinct !DIGlobalVariable(name: "size", scope: !2, file: !3, line: 18, type: !5, isLocal: false, isDefinition: true)
!2 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus_14, file: !3, producer: "Debian clang version 15.0.6", isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, enums: !4, retainedTypes: !11, globals: !40, splitDebugInlining: false, nameTableKind: None)
!3 = !DIFile(filename: "sample.cpp", directory: ".", checksumkind: CSK_MD5, checksum: "4dcde759780b51d223b6499e3ec5a92d")
!4 = !{!5}
!5 = !DICompositeType(tag: DW_TAG_enumeration_type, name: "Size", scope: !6, file: !3, line: 6, baseType: !7, size: 128, flags: DIFlagEnumClass, elements: !8, identifier: "_ZTSN6shapes4SizeE")
!6 = !DINamespace(name: "shapes", scope: null)
!7 = !DIBasicType(name: "unsigned __int128", size: 128, encoding: DW_ATE_unsigned)
!8 = !{!9, !10}
!9 = !DIEnumerator(name: "small", value: 1, isUnsigned: true)
!10 = !DIEnumerator(name: "vast", value: 1267650600228229401496703205376, isUnsigned: true)
!11 = !{!12, !15}
!12 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "Square<short, -3>", scope: !6, file: !3, line: 11, size: 128, flags: DIFlagTypePassByReference | DIFlagNonTrivial, elements: !13, vtableHolder: !15, templateParams: !37, identifier: "_ZTSN6shapes6SquareIsLin3EEE")
!13 = !{!14, !30, !32}
!14 = !DIDerivedType(tag: DW_TAG_inheritance, scope: !12, baseType: !15, extraData: i32 0)
!15 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "Shape", scope: !6, file: !3, line: 7, size: 128, flags: DIFlagTypePassByReference | DIFlagNonTrivial, elements: !16, vtableHolder: !15, identifier: "_ZTSN6shapes5ShapeE")
!16 = !{!17, !23, !24}
!17 = !DIDerivedType(tag: DW_TAG_member, name: "_vptr$Shape", scope: !3, file: !3, baseType: !18, size: 64, flags: DIFlagArtificial)
!18 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !19, size: 64)
!19 = !DIDerivedType(tag: DW_TAG_pointer_type, name: "__vtbl_ptr_type", baseType: !20, size: 64)
!20 = !DISubroutineType(types: !21)
!21 = !{!22}
!22 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!23 = !DIDerivedType(tag: DW_TAG_member, name: "sides", scope: !15, file: !3, line: 9, baseType: !22, size: 5, offset: 64, flags: DIFlagBitField, extraData: i64 64)
!24 = !DISubprogram(name: "area", linkageName: "_ZNK6shapes5Shape4areaEv", scope: !15, file: !3, line: 8, type: !25, scopeLine: 8, containingType: !15, virtualIndex: 0, flags: DIFlagPrototyped, spFlags: DISPFlagPureVirtual | DISPFlagOptimized)
!25 = !DISubroutineType(types: !26)
!26 = !{!27, !28}
!27 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!28 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !29, size: 64, flags: DIFlagArtificial | DIFlagObjectPointer)
!29 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !15)
!30 = !DIDerivedType(tag: DW_TAG_member, name: "side", scope: !12, file: !3, line: 12, baseType: !31, size: 16, offset: 80)
!31 = !DIBasicType(name: "short", size: 16, encoding: DW_ATE_signed)
!32 = !DISubprogram(name: "area", linkageName: "_ZNK6shapes6SquareIsLin3EE4areaEv", scope: !12, file: !3, line: 13, type: !33, scopeLine: 13, containingType: !12, virtualIndex: 0, flags: DIFlagPrototyped, spFlags: DISPFlagVirtual | DISPFlagOptimized)
!33 = !DISubroutineType(types: !34)
!34 = !{!27, !35}
!35 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !36, size: 64, flags: DIFlagArtificial | DIFlagObjectPointer)
!36 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !12)
!37 = !{!38, !39}
!38 = !DITemplateTypeParameter(name: "Unit", type: !31)
!39 = !DITemplateValueParameter(name: "scale", type: !22, value: i32 -3)
!40 = !{!0, !41, !44, !51, !53, !58, !64}
!41 = !DIGlobalVariableExpression(var: !42, expr: !DIExpression())
!42 = distinct !DIGlobalVariable(name: "rate", scope: !2, file: !3, line: 19, type: !43, isLocal: false, isDefinition: true)
!43 = !DIBasicType(name: "long double", size: 128, encoding: DW_ATE_float)
!44 = !DIGlobalVariableExpression(var: !45, expr: !DIExpression())
!45 = distinct !DIGlobalVariable(scope: null, file: !3, line: 20, type: !46, isLocal: true, isDefinition: true)
!46 = !DICompositeType(tag: DW_TAG_array_type, baseType: !47, size: 32, elements: !49)
!47 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !48)
!48 = !DIBasicType(name: "char", size: 8, encoding: DW_ATE_signed_char)
!49 = !{!50}
!50 = !DISubrange(count: 4)
!51 = !DIGlobalVariableExpression(var: !52, expr: !DIExpression())
!52 = distinct !DIGlobalVariable(scope: null, file: !3, line: 20, type: !46, isLocal: true, isDefinition: true)
!53 = !DIGlobalVariableExpression(var: !54, expr: !DIExpression())
!54 = distinct !DIGlobalVariable(scope: null, file: !3, line: 20, type: !55, isLocal: true, isDefinition: true)
!55 = !DICompositeType(tag: DW_TAG_array_type, baseType: !47, size: 48, elements: !56)
!56 = !{!57}
!57 = !DISubrange(count: 6)
!58 = !DIGlobalVariableExpression(var: !59, expr: !DIExpression())
!59 = distinct !DIGlobalVariable(name: "names", scope: !2, file: !3, line: 20, type: !60, isLocal: false, isDefinition: true)
!60 = !DICompositeType(tag: DW_TAG_array_type, baseType: !61, size: 192, elements: !62)
!61 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !47, size: 64)
!62 = !{!63}
!63 = !DISubrange(count: 3)
!64 = !DIGlobalVariableExpression(var: !65, expr: !DIExpression())
!65 = distinct !DIGlobalVariable(name: "steps", scope: !66, file: !3, line: 24, type: !85, isLocal: true, isDefinition: true)
!66 = distinct !DISubprogram(name: "total", linkageName: "_Z5totaliPDv4_iPl", scope: !3, file: !3, line: 23, type: !67, scopeLine: 23, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !2, retainedNodes: !73)
!67 = !DISubroutineType(types: !68)
!68 = !{!27, !22, !69, !72}
!69 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !70, size: 64)
!70 = !DIDerivedType(tag: DW_TAG_typedef, name: "Lanes", file: !3, line: 17, baseType: !71)
!71 = !DICompositeType(tag: DW_TAG_array_type, baseType: !22, size: 128, flags: DIFlagVector, elements: !49)
!72 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !27, size: 64)
!73 = !{!74, !75, !76, !77, !78, !79, !83, !84}
!74 = !DILocalVariable(name: "count", arg: 1, scope: !66, file: !3, line: 23, type: !22)
!75 = !DILocalVariable(name: "lanes", arg: 2, scope: !66, file: !3, line: 23, type: !69)
!76 = !DILocalVariable(name: "shared", arg: 3, scope: !66, file: !3, line: 23, type: !72)
!77 = !DILocalVariable(name: "square", scope: !66, file: !3, line: 25, type: !12)
!78 = !DILocalVariable(name: "sum", scope: !66, file: !3, line: 26, type: !27)
!79 = !DILocalVariable(name: "code", scope: !80, file: !3, line: 30, type: !22)
!80 = distinct !DILexicalBlock(scope: !81, file: !3, line: 27, column: 61)
!81 = distinct !DILexicalBlock(scope: !82, file: !3, line: 27, column: 3)
!82 = distinct !DILexicalBlock(scope: !66, file: !3, line: 27, column: 3)
!83 = !DILabel(scope: !80, name: "odd", file: !3, line: 34)
!84 = !DILabel(scope: !80, name: "even", file: !3, line: 36)
!85 = !DICompositeType(tag: DW_TAG_array_type, baseType: !86, size: 128, elements: !88)
!86 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !87)
!87 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: null, size: 64)
!88 = !{!89}
!89 = !DISubrange(count: 2)
!90 = !{i32 7, !"Dwarf Version", i32 5}
!91 = !{i32 2, !"Debug Info Version", i32 3}
!92 = !{i32 1, !"wchar_size", i32 4}
!93 = !{i32 7, !"PIC Level", i32 2}
!94 = !{i32 7, !"PIE Level", i32 2}
!95 = !{i32 7, !"uwtable", i32 2}
!96 = !{!"Debian clang version 15.0.6"}
!97 = !DILocation(line: 0, scope: !66)
!98 = !DILocation(line: 25, column: 29, scope: !66)
!99 = !DILocalVariable(name: "this", arg: 1, scope: !100, type: !106, flags: DIFlagArtificial | DIFlagObjectPointer)
!100 = distinct !DISubprogram(name: "Square", linkageName: "_ZN6shapes6SquareIsLin3EEC2Ev", scope: !12, file: !3, line: 11, type: !101, scopeLine: 11, flags: DIFlagArtificial | DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !2, declaration: !104, retainedNodes: !105)
!101 = !DISubroutineType(types: !102)
!102 = !{null, !103}
!103 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !12, size: 64, flags: DIFlagArtificial | DIFlagObjectPointer)
!104 = !DISubprogram(name: "Square", scope: !12, type: !101, flags: DIFlagArtificial | DIFlagPrototyped, spFlags: DISPFlagOptimized)
!105 = !{!99}
!106 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !12, size: 64)
!107 = !DILocation(line: 0, scope: !100, inlinedAt: !108)
!108 = distinct !DILocation(line: 25, column: 29, scope: !66)
!109 = !DILocation(line: 11, column: 41, scope: !100, inlinedAt: !108)
!110 = !{!111, !111, i64 0}
!111 = !{!"vtable pointer", !112, i64 0}
!112 = !{!"Simple C++ TBAA"}
!113 = !DILocation(line: 27, column: 15, scope: !82)
!114 = !DILocation(line: 0, scope: !82)
!115 = !{!116, !120, i64 10}
!116 = !{!"_ZTSN6shapes6SquareIsLin3EEE", !117, i64 0, !120, i64 10}
!117 = !{!"_ZTSN6shapes5ShapeE", !118, i64 8}
!118 = !{!"int", !119, i64 0}
!119 = !{!"omnipotent char", !112, i64 0}
!120 = !{!"short", !119, i64 0}
!121 = !DILocation(line: 27, column: 37, scope: !81)
!122 = !DILocation(line: 27, column: 3, scope: !82)
!123 = !DILocation(line: 29, column: 22, scope: !124)
!124 = distinct !DILexicalBlock(scope: !80, file: !3, line: 28, column: 9)
!125 = !{!126, !126, i64 0}
!126 = !{!"long double", !119, i64 0}
!127 = !DILocation(line: 29, column: 28, scope: !124)
!128 = !{!129, !129, i64 0}
!129 = !{!"any pointer", !119, i64 0}
!130 = !DILocation(line: 29, column: 7, scope: !124)
!131 = !DILocation(line: 43, column: 1, scope: !124)
!132 = !DILocation(line: 30, column: 5, scope: !124)
!133 = !{!118, !118, i64 0}
!134 = !DILocation(line: 0, scope: !80)
!135 = !DILocation(line: 31, column: 14, scope: !136)
!136 = distinct !DILexicalBlock(scope: !80, file: !3, line: 30, column: 24)
!137 = !DILocation(line: 31, column: 11, scope: !136)
!138 = !DILocation(line: 32, column: 5, scope: !136)
!139 = !DILocation(line: 33, column: 21, scope: !80)
!140 = !DILocation(line: 33, column: 11, scope: !80)
!141 = !DILocation(line: 34, column: 3, scope: !80)
!142 = !DILocation(line: 35, column: 38, scope: !80)
!143 = !{!119, !119, i64 0}
!144 = !DILocation(line: 35, column: 53, scope: !80)
!145 = !DILocation(line: 35, column: 14, scope: !80)
!146 = !DILocation(line: 35, column: 12, scope: !80)
!147 = !DILocation(line: 35, column: 5, scope: !80)
!148 = !DILocation(line: 36, column: 3, scope: !80)
!149 = !DILocation(line: 37, column: 13, scope: !80)
!150 = !DILocation(line: 37, column: 5, scope: !80)
!151 = !DILocation(line: 38, column: 20, scope: !152)
!152 = distinct !DILexicalBlock(scope: !80, file: !3, line: 37, column: 64)
!153 = !DILocation(line: 38, column: 17, scope: !152)
!154 = !DILocation(line: 38, column: 41, scope: !152)
!155 = !DILocation(line: 39, column: 13, scope: !152)
!156 = !{i64 1424}
!157 = !DILocation(line: 39, column: 40, scope: !152)
!158 = !DILocation(line: 27, column: 57, scope: !81)
!159 = !DILocation(line: 27, column: 25, scope: !81)
!160 = distinct !{!160, !122, !161, !162, !163}
!161 = !DILocation(line: 41, column: 3, scope: !82)
!162 = !{!"llvm.loop.mustprogress"}
!163 = !{!"llvm.loop.unroll.disable"}
!164 = !DILocation(line: 26, column: 8, scope: !66)
!165 = !DILocation(line: 42, column: 3, scope: !66)
!166 = !DISubprogram(name: "record", linkageName: "_Z6recordRKN6shapes5ShapeEz", scope: !3, file: !3, line: 21, type: !167, flags: DIFlagPrototyped, spFlags: DISPFlagOptimized, retainedNodes: !170)
!167 = !DISubroutineType(types: !168)
!168 = !{null, !169, null}
!169 = !DIDerivedType(tag: DW_TAG_reference_type, baseType: !29, size: 64)
!170 = !{}
!171 = distinct !DISubprogram(name: "area", linkageName: "_ZNK6shapes6SquareIsLin3EE4areaEv", scope: !12, file: !3, line: 13, type: !33, scopeLine: 13, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !2, declaration: !32, retainedNodes: !172)
!172 = !{!173}
!173 = !DILocalVariable(name: "this", arg: 1, scope: !171, type: !174, flags: DIFlagArtificial | DIFlagObjectPointer)
!174 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !36, size: 64)
!175 = !DILocation(line: 0, scope: !171)
!176 = !DILocation(line: 13, column: 39, scope: !171)
!177 = !DILocation(line: 13, column: 44, scope: !171)
!178 = !DILocation(line: 13, column: 51, scope: !171)
!179 = !DILocation(line: 13, column: 32, scope: !171)
