; ModuleID = 'llvm-19.bc'
source_filename = "sample.cpp"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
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
@rate = dso_local thread_local global x86_fp80 0xK3FFBCCCCCCCCCCCCCCCD, align 16, !dbg !12
@.str = private unnamed_addr constant [4 x i8] c"one\00", align 1, !dbg !15
@.str.1 = private unnamed_addr constant [4 x i8] c"two\00", align 1, !dbg !22
@.str.2 = private unnamed_addr constant [6 x i8] c"three\00", align 1, !dbg !24
@names = dso_local local_unnamed_addr global [3 x ptr] [ptr @.str, ptr @.str.1, ptr getelementptr (i8, ptr @.str.2, i64 2)], align 16, !dbg !29
@_ZZ5totaliPDv4_iPlE5steps = internal unnamed_addr constant [2 x ptr] [ptr blockaddress(@_Z5totaliPDv4_iPl, %39), ptr blockaddress(@_Z5totaliPDv4_iPl, %35)], align 16, !dbg !35
@_ZTIi = external constant ptr
@_ZTVN6shapes6SquareIsLin3EEE = linkonce_odr dso_local unnamed_addr constant { [3 x ptr] } { [3 x ptr] [ptr null, ptr @_ZTIN6shapes6SquareIsLin3EEE, ptr @_ZNK6shapes6SquareIsLin3EE4areaEv] }, comdat, align 8
@_ZTVN10__cxxabiv120__si_class_type_infoE = external global [0 x ptr]
@_ZTSN6shapes6SquareIsLin3EEE = linkonce_odr dso_local constant [25 x i8] c"N6shapes6SquareIsLin3EEE\00", comdat, align 1
@_ZTVN10__cxxabiv117__class_type_infoE = external global [0 x ptr]
@_ZTSN6shapes5ShapeE = linkonce_odr dso_local constant [16 x i8] c"N6shapes5ShapeE\00", comdat, align 1
@_ZTIN6shapes5ShapeE = linkonce_odr dso_local constant { ptr, ptr } { ptr getelementptr inbounds (ptr, ptr @_ZTVN10__cxxabiv117__class_type_infoE, i64 2), ptr @_ZTSN6shapes5ShapeE }, comdat, align 8
@_ZTIN6shapes6SquareIsLin3EEE = linkonce_odr dso_local constant { ptr, ptr, ptr } { ptr getelementptr inbounds (ptr, ptr @_ZTVN10__cxxabiv120__si_class_type_infoE, i64 2), ptr @_ZTSN6shapes6SquareIsLin3EEE, ptr @_ZTIN6shapes5ShapeE }, comdat, align 8

; Function Attrs: mustprogress uwtable
define dso_local noundef i64 @_Z5totaliPDv4_iPl(i32 noundef %0, ptr nocapture noundef %1, ptr nocapture noundef %2) #0 personality ptr @__gxx_personality_v0 !dbg !37 {
  %4 = alloca %"struct.shapes::Square", align 8, !DIAssignID !97
    #dbg_assign(i1 undef, !50, !DIExpression(), !97, ptr %4, !DIExpression(), !98)
    #dbg_value(i32 %0, !47, !DIExpression(), !98)
    #dbg_value(ptr %1, !48, !DIExpression(), !98)
    #dbg_value(ptr %2, !49, !DIExpression(), !98)
    #dbg_value(ptr %4, !99, !DIExpression(), !107)
  store ptr getelementptr inbounds inrange(-16, 8) (i8, ptr @_ZTVN6shapes6SquareIsLin3EEE, i64 16), ptr %4, align 8, !dbg !109, !tbaa !110, !DIAssignID !113
    #dbg_assign(ptr getelementptr inbounds inrange(-16, 8) (i8, ptr @_ZTVN6shapes6SquareIsLin3EEE, i64 16), !50, !DIExpression(DW_OP_LLVM_fragment, 0, 64), !113, ptr %4, !DIExpression(), !98)
    #dbg_value(i64 0, !77, !DIExpression(), !98)
  %5 = getelementptr inbounds i8, ptr %4, i64 10, !dbg !114
    #dbg_assign(i16 0, !50, !DIExpression(DW_OP_LLVM_fragment, 80, 16), !115, ptr %5, !DIExpression(), !98)
  store i16 0, ptr %5, align 2, !dbg !116, !tbaa !117, !DIAssignID !115
  %6 = icmp sgt i32 %0, 0, !dbg !123
  br i1 %6, label %7, label %53, !dbg !124

7:                                                ; preds = %3
  %8 = tail call align 16 ptr @llvm.threadlocal.address.p0(ptr align 16 @rate)
  %9 = urem i32 %0, 3
  %10 = zext nneg i32 %9 to i64
  %11 = getelementptr inbounds [3 x ptr], ptr @names, i64 0, i64 %10
  %12 = and i32 %0, 3
  %13 = zext nneg i32 %12 to i64
  %14 = getelementptr inbounds <4 x i32>, ptr %1, i64 0, i64 %13
  br label %15, !dbg !124

15:                                               ; preds = %7, %47
  %16 = phi i64 [ 0, %7 ], [ %48, %47 ]
    #dbg_value(i64 %16, !77, !DIExpression(), !98)
  %17 = load x86_fp80, ptr %8, align 16, !dbg !125, !tbaa !127
  %18 = load ptr, ptr %11, align 8, !dbg !129, !tbaa !130
  invoke void (ptr, ...) @_Z6recordRKN6shapes5ShapeEz(ptr noundef nonnull align 8 dereferenceable(9) %4, x86_fp80 noundef %17, ptr noundef %18)
          to label %30 unwind label %19, !dbg !132

19:                                               ; preds = %15
  %20 = landingpad { ptr, i32 }
          catch ptr @_ZTIi, !dbg !133
  %21 = extractvalue { ptr, i32 } %20, 1, !dbg !133
  %22 = call i32 @llvm.eh.typeid.for.p0(ptr nonnull @_ZTIi) #6, !dbg !134
  %23 = icmp eq i32 %21, %22, !dbg !134
  br i1 %23, label %24, label %55, !dbg !134

24:                                               ; preds = %19
  %25 = extractvalue { ptr, i32 } %20, 0, !dbg !133
  %26 = call ptr @__cxa_begin_catch(ptr %25) #6, !dbg !134
  %27 = load i32, ptr %26, align 4, !dbg !134, !tbaa !135
    #dbg_value(i32 %27, !78, !DIExpression(), !136)
  %28 = sext i32 %27 to i64, !dbg !137
  %29 = sub nsw i64 %16, %28, !dbg !139
    #dbg_value(i64 %29, !77, !DIExpression(), !98)
  call void @__cxa_end_catch() #6, !dbg !140
  br label %30, !dbg !140

30:                                               ; preds = %15, %24
  %31 = phi i64 [ %16, %15 ], [ %29, %24 ], !dbg !98
    #dbg_value(i64 %31, !77, !DIExpression(), !98)
  %32 = and i64 %31, 1, !dbg !141
  %33 = getelementptr inbounds [2 x ptr], ptr @_ZZ5totaliPDv4_iPlE5steps, i64 0, i64 %32, !dbg !142
  %34 = load ptr, ptr %33, align 8, !dbg !142, !tbaa !130
  indirectbr ptr %34, [label %39, label %35]

35:                                               ; preds = %30
    #dbg_label(!82, !143)
  %36 = load <4 x i32>, ptr %1, align 16, !dbg !144, !tbaa !145
  %37 = add <4 x i32> %36, <i32 poison, i32 1, i32 poison, i32 1>, !dbg !146
  %38 = shufflevector <4 x i32> %36, <4 x i32> %37, <4 x i32> <i32 7, i32 0, i32 5, i32 2>, !dbg !147
  store <4 x i32> %38, ptr %1, align 16, !dbg !148, !tbaa !145
  br label %39, !dbg !149

39:                                               ; preds = %35, %30
    #dbg_label(!83, !150)
  %40 = atomicrmw add ptr %2, i64 %31 acquire, align 8, !dbg !151
  switch i64 %40, label %47 [
    i64 1, label %41
    i64 9, label %45
  ], !dbg !152

41:                                               ; preds = %39
  %42 = load i32, ptr %14, align 4, !dbg !153
  %43 = sext i32 %42 to i64, !dbg !153
  %44 = add nsw i64 %31, %43, !dbg !155
    #dbg_value(i64 %44, !77, !DIExpression(), !98)
  br label %47, !dbg !156

45:                                               ; preds = %39
  %46 = call i64 asm "neg $0", "=r,0,~{dirflag},~{fpsr},~{flags}"(i64 %31) #3, !dbg !157, !srcloc !158
    #dbg_value(i64 %46, !77, !DIExpression(), !98)
  br label %47, !dbg !159

47:                                               ; preds = %41, %45, %39
  %48 = phi i64 [ %31, %39 ], [ %46, %45 ], [ %44, %41 ], !dbg !98
    #dbg_value(i64 %48, !77, !DIExpression(), !98)
  %49 = load i16, ptr %5, align 2, !dbg !160, !tbaa !117
  %50 = add i16 %49, 1, !dbg !160
    #dbg_assign(i16 %50, !50, !DIExpression(DW_OP_LLVM_fragment, 80, 16), !115, ptr %5, !DIExpression(), !98)
  store i16 %50, ptr %5, align 2, !dbg !116, !tbaa !117, !DIAssignID !115
  %51 = sext i16 %50 to i32, !dbg !161
  %52 = icmp slt i32 %51, %0, !dbg !123
  br i1 %52, label %15, label %53, !dbg !124, !llvm.loop !162

53:                                               ; preds = %47, %3
  %54 = phi i64 [ 0, %3 ], [ %48, %47 ], !dbg !166
  ret i64 %54, !dbg !167

55:                                               ; preds = %19
  resume { ptr, i32 } %20, !dbg !134
}

declare !dbg !168 void @_Z6recordRKN6shapes5ShapeEz(ptr noundef nonnull align 8 dereferenceable(9), ...) local_unnamed_addr #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare nonnull ptr @llvm.threadlocal.address.p0(ptr nonnull) #2

declare i32 @__gxx_personality_v0(...)

; Function Attrs: nounwind memory(none)
declare i32 @llvm.eh.typeid.for.p0(ptr) #3

declare ptr @__cxa_begin_catch(ptr) local_unnamed_addr

declare void @__cxa_end_catch() local_unnamed_addr

; Function Attrs: mustprogress nounwind uwtable
define linkonce_odr dso_local noundef i64 @_ZNK6shapes6SquareIsLin3EE4areaEv(ptr noundef nonnull align 8 dereferenceable(12) %0) unnamed_addr #4 comdat align 2 !dbg !172 {
    #dbg_value(ptr %0, !174, !DIExpression(), !176)
  %2 = getelementptr inbounds i8, ptr %0, i64 10, !dbg !177
  %3 = load i16, ptr %2, align 2, !dbg !177, !tbaa !117
  %4 = sext i16 %3 to i32, !dbg !177
  %5 = mul nsw i32 %4, -3, !dbg !178
  %6 = mul i32 %5, %4, !dbg !179
  %7 = sext i32 %6 to i64, !dbg !177
  ret i64 %7, !dbg !180
}

; Function Attrs: uwtable
define weak_odr hidden noundef ptr @_ZTW4rate() local_unnamed_addr #5 comdat {
  %1 = tail call align 16 ptr @llvm.threadlocal.address.p0(ptr align 16 @rate)
  ret ptr %1
}

attributes #0 = { mustprogress uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #2 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #3 = { nounwind memory(none) }
attributes #4 = { mustprogress nounwind uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #5 = { uwtable "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #6 = { nounwind }

!llvm.dbg.cu = !{!2}
!llvm.module.flags = !{!89, !90, !91, !92, !93, !94, !95}
!llvm.ident = !{!96}

!0 = !DIGlobalVariableExpression(var: !1, expr: !DIExpression())
!1 = distinct !DIGlobalVariable(name: "size", scope: !2, file: !3, line: 18, type: !5, isLocal: false, isDefinition: true)
!2 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus_14, file: !3, producer: "Debian clang version 19.1.7 (3~deb12u1)", isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, enums: !4, globals: !11, splitDebugInlining: false, nameTableKind: None)
!3 = !DIFile(filename: "sample.cpp", directory: ".", checksumkind: CSK_MD5, checksum: "4dcde759780b51d223b6499e3ec5a92d")
!4 = !{!5}
!5 = !DICompositeType(tag: DW_TAG_enumeration_type, name: "Size", scope: !6, file: !3, line: 6, baseType: !7, size: 128, flags: DIFlagEnumClass, elements: !8, identifier: "_ZTSN6shapes4SizeE")
!6 = !DINamespace(name: "shapes", scope: null)
!7 = !DIBasicType(name: "unsigned __int128", size: 128, encoding: DW_ATE_unsigned)
!8 = !{!9, !10}
!9 = !DIEnumerator(name: "small", value: 1, isUnsigned: true)
!10 = !DIEnumerator(name: "vast", value: 1267650600228229401496703205376, isUnsigned: true)
!11 = !{!0, !12, !15, !22, !24, !29, !35}
!12 = !DIGlobalVariableExpression(var: !13, expr: !DIExpression())
!13 = distinct !DIGlobalVariable(name: "rate", scope: !2, file: !3, line: 19, type: !14, isLocal: false, isDefinition: true)
!14 = !DIBasicType(name: "long double", size: 128, encoding: DW_ATE_float)
!15 = !DIGlobalVariableExpression(var: !16, expr: !DIExpression())
!16 = distinct !DIGlobalVariable(scope: null, file: !3, line: 20, type: !17, isLocal: true, isDefinition: true)
!17 = !DICompositeType(tag: DW_TAG_array_type, baseType: !18, size: 32, elements: !20)
!18 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !19)
!19 = !DIBasicType(name: "char", size: 8, encoding: DW_ATE_signed_char)
!20 = !{!21}
!21 = !DISubrange(count: 4)
!22 = !DIGlobalVariableExpression(var: !23, expr: !DIExpression())
!23 = distinct !DIGlobalVariable(scope: null, file: !3, line: 20, type: !17, isLocal: true, isDefinition: true)
!24 = !DIGlobalVariableExpression(var: !25, expr: !DIExpression())
!25 = distinct !DIGlobalVariable(scope: null, file: !3, line: 20, type: !26, isLocal: true, isDefinition: true)
!26 = !DICompositeType(tag: DW_TAG_array_type, baseType: !18, size: 48, elements: !27)
!27 = !{!28}
!28 = !DISubrange(count: 6)
!29 = !DIGlobalVariableExpression(var: !30, expr: !DIExpression())
!30 = distinct !DIGlobalVariable(name: "names", scope: !2, file: !3, line: 20, type: !31, isLocal: false, isDefinition: true)
!31 = !DICompositeType(tag: DW_TAG_array_type, baseType: !32, size: 192, elements: !33)
!32 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !18, size: 64)
!33 = !{!34}
!34 = !DISubrange(count: 3)
!35 = !DIGlobalVariableExpression(var: !36, expr: !DIExpression())
!36 = distinct !DIGlobalVariable(name: "steps", scope: !37, file: !3, line: 24, type: !84, isLocal: true, isDefinition: true)
!37 = distinct !DISubprogram(name: "total", linkageName: "_Z5totaliPDv4_iPl", scope: !3, file: !3, line: 23, type: !38, scopeLine: 23, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !2, retainedNodes: !46)
!38 = !DISubroutineType(types: !39)
!39 = !{!40, !41, !42, !45}
!40 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!41 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!42 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !43, size: 64)
!43 = !DIDerivedType(tag: DW_TAG_typedef, name: "Lanes", file: !3, line: 17, baseType: !44)
!44 = !DICompositeType(tag: DW_TAG_array_type, baseType: !41, size: 128, flags: DIFlagVector, elements: !20)
!45 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !40, size: 64)
!46 = !{!47, !48, !49, !50, !77, !78, !82, !83}
!47 = !DILocalVariable(name: "count", arg: 1, scope: !37, file: !3, line: 23, type: !41)
!48 = !DILocalVariable(name: "lanes", arg: 2, scope: !37, file: !3, line: 23, type: !42)
!49 = !DILocalVariable(name: "shared", arg: 3, scope: !37, file: !3, line: 23, type: !45)
!50 = !DILocalVariable(name: "square", scope: !37, file: !3, line: 25, type: !51)
!51 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "Square<short, -3>", scope: !6, file: !3, line: 11, size: 128, flags: DIFlagTypePassByReference | DIFlagNonTrivial, elements: !52, vtableHolder: !54, templateParams: !74, identifier: "_ZTSN6shapes6SquareIsLin3EEE")
!52 = !{!53, !67, !69}
!53 = !DIDerivedType(tag: DW_TAG_inheritance, scope: !51, baseType: !54, extraData: i32 0)
!54 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "Shape", scope: !6, file: !3, line: 7, size: 128, flags: DIFlagTypePassByReference | DIFlagNonTrivial, elements: !55, vtableHolder: !54, identifier: "_ZTSN6shapes5ShapeE")
!55 = !{!56, !61, !62}
!56 = !DIDerivedType(tag: DW_TAG_member, name: "_vptr$Shape", scope: !3, file: !3, baseType: !57, size: 64, flags: DIFlagArtificial)
!57 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !58, size: 64)
!58 = !DIDerivedType(tag: DW_TAG_pointer_type, name: "__vtbl_ptr_type", baseType: !59, size: 64)
!59 = !DISubroutineType(types: !60)
!60 = !{!41}
!61 = !DIDerivedType(tag: DW_TAG_member, name: "sides", scope: !54, file: !3, line: 9, baseType: !41, size: 5, offset: 64, flags: DIFlagBitField, extraData: i64 64)
!62 = !DISubprogram(name: "area", linkageName: "_ZNK6shapes5Shape4areaEv", scope: !54, file: !3, line: 8, type: !63, scopeLine: 8, containingType: !54, virtualIndex: 0, flags: DIFlagPrototyped, spFlags: DISPFlagPureVirtual | DISPFlagOptimized)
!63 = !DISubroutineType(types: !64)
!64 = !{!40, !65}
!65 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !66, size: 64, flags: DIFlagArtificial | DIFlagObjectPointer)
!66 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !54)
!67 = !DIDerivedType(tag: DW_TAG_member, name: "side", scope: !51, file: !3, line: 12, baseType: !68, size: 16, offset: 80)
!68 = !DIBasicType(name: "short", size: 16, encoding: DW_ATE_signed)
!69 = !DISubprogram(name: "area", linkageName: "_ZNK6shapes6SquareIsLin3EE4areaEv", scope: !51, file: !3, line: 13, type: !70, scopeLine: 13, containingType: !51, virtualIndex: 0, flags: DIFlagPrototyped, spFlags: DISPFlagVirtual | DISPFlagOptimized)
!70 = !DISubroutineType(types: !71)
!71 = !{!40, !72}
!72 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !73, size: 64, flags: DIFlagArtificial | DIFlagObjectPointer)
!73 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !51)
!74 = !{!75, !76}
!75 = !DITemplateTypeParameter(name: "Unit", type: !68)
!76 = !DITemplateValueParameter(name: "scale", type: !41, value: i32 -3)
!77 = !DILocalVariable(name: "sum", scope: !37, file: !3, line: 26, type: !40)
!78 = !DILocalVariable(name: "code", scope: !79, file: !3, line: 30, type: !41)
!79 = distinct !DILexicalBlock(scope: !80, file: !3, line: 27, column: 61)
!80 = distinct !DILexicalBlock(scope: !81, file: !3, line: 27, column: 3)
!81 = distinct !DILexicalBlock(scope: !37, file: !3, line: 27, column: 3)
!82 = !DILabel(scope: !79, name: "odd", file: !3, line: 34)
!83 = !DILabel(scope: !79, name: "even", file: !3, line: 36)
!84 = !DICompositeType(tag: DW_TAG_array_type, baseType: !85, size: 128, elements: !87)
!85 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !86)
!86 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: null, size: 64)
!87 = !{!88}
!88 = !DISubrange(count: 2)
!89 = !{i32 7, !"Dwarf Version", i32 5}
!90 = !{i32 2, !"Debug Info Version", i32 3}
!91 = !{i32 1, !"wchar_size", i32 4}
!92 = !{i32 8, !"PIC Level", i32 2}
!93 = !{i32 7, !"PIE Level", i32 2}
!94 = !{i32 7, !"uwtable", i32 2}
!95 = !{i32 7, !"debug-info-assignment-tracking", i1 true}
!96 = !{!"Debian clang version 19.1.7 (3~deb12u1)"}
!97 = distinct !DIAssignID()
!98 = !DILocation(line: 0, scope: !37)
!99 = !DILocalVariable(name: "this", arg: 1, scope: !100, type: !106, flags: DIFlagArtificial | DIFlagObjectPointer)
!100 = distinct !DISubprogram(name: "Square", linkageName: "_ZN6shapes6SquareIsLin3EEC2Ev", scope: !51, file: !3, line: 11, type: !101, scopeLine: 11, flags: DIFlagArtificial | DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !2, declaration: !104, retainedNodes: !105)
!101 = !DISubroutineType(types: !102)
!102 = !{null, !103}
!103 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !51, size: 64, flags: DIFlagArtificial | DIFlagObjectPointer)
!104 = !DISubprogram(name: "Square", scope: !51, type: !101, flags: DIFlagArtificial | DIFlagPrototyped, spFlags: DISPFlagOptimized)
!105 = !{!99}
!106 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !51, size: 64)
!107 = !DILocation(line: 0, scope: !100, inlinedAt: !108)
!108 = distinct !DILocation(line: 25, column: 29, scope: !37)
!109 = !DILocation(line: 11, column: 41, scope: !100, inlinedAt: !108)
!110 = !{!111, !111, i64 0}
!111 = !{!"vtable pointer", !112, i64 0}
!112 = !{!"Simple C++ TBAA"}
!113 = distinct !DIAssignID()
!114 = !DILocation(line: 27, column: 15, scope: !81)
!115 = distinct !DIAssignID()
!116 = !DILocation(line: 27, scope: !81)
!117 = !{!118, !122, i64 10}
!118 = !{!"_ZTSN6shapes6SquareIsLin3EEE", !119, i64 0, !122, i64 10}
!119 = !{!"_ZTSN6shapes5ShapeE", !120, i64 8}
!120 = !{!"int", !121, i64 0}
!121 = !{!"omnipotent char", !112, i64 0}
!122 = !{!"short", !121, i64 0}
!123 = !DILocation(line: 27, column: 37, scope: !80)
!124 = !DILocation(line: 27, column: 3, scope: !81)
!125 = !DILocation(line: 29, column: 22, scope: !126)
!126 = distinct !DILexicalBlock(scope: !79, file: !3, line: 28, column: 9)
!127 = !{!128, !128, i64 0}
!128 = !{!"long double", !121, i64 0}
!129 = !DILocation(line: 29, column: 28, scope: !126)
!130 = !{!131, !131, i64 0}
!131 = !{!"any pointer", !121, i64 0}
!132 = !DILocation(line: 29, column: 7, scope: !126)
!133 = !DILocation(line: 43, column: 1, scope: !126)
!134 = !DILocation(line: 30, column: 5, scope: !126)
!135 = !{!120, !120, i64 0}
!136 = !DILocation(line: 0, scope: !79)
!137 = !DILocation(line: 31, column: 14, scope: !138)
!138 = distinct !DILexicalBlock(scope: !79, file: !3, line: 30, column: 24)
!139 = !DILocation(line: 31, column: 11, scope: !138)
!140 = !DILocation(line: 32, column: 5, scope: !138)
!141 = !DILocation(line: 33, column: 21, scope: !79)
!142 = !DILocation(line: 33, column: 11, scope: !79)
!143 = !DILocation(line: 34, column: 3, scope: !79)
!144 = !DILocation(line: 35, column: 38, scope: !79)
!145 = !{!121, !121, i64 0}
!146 = !DILocation(line: 35, column: 53, scope: !79)
!147 = !DILocation(line: 35, column: 14, scope: !79)
!148 = !DILocation(line: 35, column: 12, scope: !79)
!149 = !DILocation(line: 35, column: 5, scope: !79)
!150 = !DILocation(line: 36, column: 3, scope: !79)
!151 = !DILocation(line: 37, column: 13, scope: !79)
!152 = !DILocation(line: 37, column: 5, scope: !79)
!153 = !DILocation(line: 38, column: 20, scope: !154)
!154 = distinct !DILexicalBlock(scope: !79, file: !3, line: 37, column: 64)
!155 = !DILocation(line: 38, column: 17, scope: !154)
!156 = !DILocation(line: 38, column: 41, scope: !154)
!157 = !DILocation(line: 39, column: 13, scope: !154)
!158 = !{i64 1424}
!159 = !DILocation(line: 39, column: 40, scope: !154)
!160 = !DILocation(line: 27, column: 57, scope: !80)
!161 = !DILocation(line: 27, column: 25, scope: !80)
!162 = distinct !{!162, !124, !163, !164, !165}
!163 = !DILocation(line: 41, column: 3, scope: !81)
!164 = !{!"llvm.loop.mustprogress"}
!165 = !{!"llvm.loop.unroll.disable"}
!166 = !DILocation(line: 26, column: 8, scope: !37)
!167 = !DILocation(line: 42, column: 3, scope: !37)
!168 = !DISubprogram(name: "record", linkageName: "_Z6recordRKN6shapes5ShapeEz", scope: !3, file: !3, line: 21, type: !169, flags: DIFlagPrototyped, spFlags: DISPFlagOptimized)
!169 = !DISubroutineType(types: !170)
!170 = !{null, !171, null}
!171 = !DIDerivedType(tag: DW_TAG_reference_type, baseType: !66, size: 64)
!172 = distinct !DISubprogram(name: "area", linkageName: "_ZNK6shapes6SquareIsLin3EE4areaEv", scope: !51, file: !3, line: 13, type: !70, scopeLine: 13, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !2, declaration: !69, retainedNodes: !173)
!173 = !{!174}
!174 = !DILocalVariable(name: "this", arg: 1, scope: !172, type: !175, flags: DIFlagArtificial | DIFlagObjectPointer)
!175 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !73, size: 64)
!176 = !DILocation(line: 0, scope: !172)
!177 = !DILocation(line: 13, column: 39, scope: !172)
!178 = !DILocation(line: 13, column: 44, scope: !172)
!179 = !DILocation(line: 13, column: 51, scope: !172)
!180 = !DILocation(line: 13, column: 32, scope: !172)
