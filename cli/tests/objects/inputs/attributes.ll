; Globals whose bytes mean nothing without an attribute of their type, and some whose types can't be described.
@numbers = global [4 x i16] [i16 5, i16 6, i16 7, i16 8]
@letters = global [5 x i8] c"hello"
; A descriptor: the address of the elements, the rank, then for each dimension its lower bound, extent and stride.
@matrix = global { ptr, i64, [6 x i64] } { ptr @numbers, i64 2, [6 x i64] [i64 1, i64 2, i64 2, i64 1, i64 2, i64 4] }, !dbg !10
@unallocated = global { ptr, i64 } zeroinitializer, !dbg !20
@unassociated = global { ptr, i64 } zeroinitializer, !dbg !25
@deferred = global { ptr, i64 } { ptr @letters, i64 4 }, !dbg !30
@fixed = global [3 x i8] c"xyz", !dbg !35
@network = global i16 13330, !dbg !40
@block = global [2 x i32] [i32 11, i32 12], !dbg !45, !dbg !48
@binary = global i16 40, !dbg !50
@decimal = global i16 25, !dbg !53
@ratio = global i16 6, !dbg !56
@biased = global i8 3, !dbg !60
@packed = global i8 33, !dbg !63
@narrow = global i16 -4091, !dbg !67
@novel_field = global i32 1, !dbg !70
@novel_flag = global i32 1, !dbg !73
@novel_operation = global i32 1, !dbg !76
@holder = global i32 1, !dbg !80
@pointer = global ptr @holder, !dbg !84

define i32 @main() !dbg !5 {
  %local = alloca i32
    #dbg_declare(ptr %local, !7, !DIExpression(), !8)
  store volatile i32 1, ptr %local, !dbg !8
  ret i32 0, !dbg !8
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3}
!0 = distinct !DICompileUnit(language: DW_LANG_Fortran95, file: !1, emissionKind: FullDebug, globals: !{!10, !20, !25, !30, !35, !40, !45, !48, !50, !53, !56, !60, !63, !67, !70, !73, !76, !80, !84})
!1 = !DIFile(filename: "attributes.f90", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !{i32 7, !"Dwarf Version", i32 5}
!4 = !DIBasicType(name: "short", size: 16, encoding: DW_ATE_signed)
!5 = distinct !DISubprogram(name: "main", file: !1, line: 1, type: !DISubroutineType(types: !{null}), spFlags: DISPFlagDefinition, unit: !0)
!6 = !DIBasicType(name: "integer", size: 32, encoding: DW_ATE_signed)
!7 = !DILocalVariable(name: "local", scope: !5, type: !82)
!8 = !DILocation(line: 2, scope: !5)
!9 = !DIExpression(DW_OP_push_object_address, DW_OP_deref)

!10 = !DIGlobalVariableExpression(var: !11, expr: !DIExpression())
!11 = distinct !DIGlobalVariable(name: "matrix", scope: !0, type: !12, isDefinition: true)
!12 = !DICompositeType(tag: DW_TAG_array_type, baseType: !4, elements: !{!13}, dataLocation: !9, rank: !DIExpression(DW_OP_push_object_address, DW_OP_plus_uconst, 8, DW_OP_deref))
!13 = !DIGenericSubrange(lowerBound: !14, upperBound: !15, stride: !16)
!14 = !DIExpression(DW_OP_constu, 24, DW_OP_mul, DW_OP_push_object_address, DW_OP_plus, DW_OP_plus_uconst, 16, DW_OP_deref)
!15 = !DIExpression(DW_OP_constu, 24, DW_OP_mul, DW_OP_push_object_address, DW_OP_plus, DW_OP_plus_uconst, 24, DW_OP_deref)
!16 = !DIExpression(DW_OP_constu, 24, DW_OP_mul, DW_OP_push_object_address, DW_OP_plus, DW_OP_plus_uconst, 32, DW_OP_deref)

!20 = !DIGlobalVariableExpression(var: !21, expr: !DIExpression())
!21 = distinct !DIGlobalVariable(name: "unallocated", scope: !0, type: !22, isDefinition: true)
!22 = !DICompositeType(tag: DW_TAG_array_type, baseType: !4, elements: !{!DISubrange(count: 2)}, dataLocation: !9, allocated: !9)
!25 = !DIGlobalVariableExpression(var: !26, expr: !DIExpression())
!26 = distinct !DIGlobalVariable(name: "unassociated", scope: !0, type: !27, isDefinition: true)
!27 = !DICompositeType(tag: DW_TAG_array_type, baseType: !4, elements: !{!DISubrange(count: 2)}, dataLocation: !9, associated: !9)

!30 = !DIGlobalVariableExpression(var: !31, expr: !DIExpression())
!31 = distinct !DIGlobalVariable(name: "deferred", scope: !0, type: !32, isDefinition: true)
!32 = !DIStringType(name: "character(:)", stringLengthExpression: !DIExpression(DW_OP_push_object_address, DW_OP_plus_uconst, 8), stringLocationExpression: !9)
!35 = !DIGlobalVariableExpression(var: !36, expr: !DIExpression())
!36 = distinct !DIGlobalVariable(name: "fixed", scope: !0, type: !DIStringType(name: "character(3)", size: 24), isDefinition: true)

!40 = !DIGlobalVariableExpression(var: !41, expr: !DIExpression())
!41 = distinct !DIGlobalVariable(name: "network", scope: !0, type: !42, isDefinition: true)
!42 = !DIBasicType(name: "be16", size: 16, encoding: DW_ATE_signed, flags: DIFlagBigEndian)

!44 = !DICommonBlock(scope: !5, declaration: null, name: "shared")
!45 = !DIGlobalVariableExpression(var: !46, expr: !DIExpression())
!46 = distinct !DIGlobalVariable(name: "first", scope: !44, type: !6, isDefinition: true)
!48 = !DIGlobalVariableExpression(var: !49, expr: !DIExpression(DW_OP_plus_uconst, 4))
!49 = distinct !DIGlobalVariable(name: "second", scope: !44, type: !6, isDefinition: true)

!50 = !DIGlobalVariableExpression(var: !51, expr: !DIExpression())
!51 = distinct !DIGlobalVariable(name: "binary", scope: !0, type: !52, isDefinition: true)
!52 = !DIFixedPointType(name: "sixteenths", size: 16, encoding: DW_ATE_signed_fixed, kind: Binary, factor: -4)
!53 = !DIGlobalVariableExpression(var: !54, expr: !DIExpression())
!54 = distinct !DIGlobalVariable(name: "decimal", scope: !0, type: !55, isDefinition: true)
!55 = !DIFixedPointType(name: "cents", size: 16, encoding: DW_ATE_signed_fixed, kind: Decimal, factor: -2)
!56 = !DIGlobalVariableExpression(var: !57, expr: !DIExpression())
!57 = distinct !DIGlobalVariable(name: "ratio", scope: !0, type: !58, isDefinition: true)
!58 = !DIFixedPointType(name: "quarters", size: 16, encoding: DW_ATE_signed_fixed, kind: Rational, numerator: 3, denominator: 4)

!60 = !DIGlobalVariableExpression(var: !61, expr: !DIExpression())
!61 = distinct !DIGlobalVariable(name: "biased", scope: !0, type: !62, isDefinition: true)
!62 = !DISubrangeType(name: "year", size: 8, baseType: !4, lowerBound: i64 1900, upperBound: i64 2100, bias: i64 1900)
!63 = !DIGlobalVariableExpression(var: !64, expr: !DIExpression())
!64 = distinct !DIGlobalVariable(name: "packed", scope: !0, type: !65, isDefinition: true)
!65 = !DICompositeType(tag: DW_TAG_array_type, baseType: !4, size: 8, elements: !{!DISubrange(count: 2)}, bitStride: i32 4)
!67 = !DIGlobalVariableExpression(var: !68, expr: !DIExpression())
!68 = distinct !DIGlobalVariable(name: "narrow", scope: !0, type: !69, isDefinition: true)
!69 = !DIBasicType(name: "twelve", size: 16, dataSize: 12, encoding: DW_ATE_signed)

!70 = !DIGlobalVariableExpression(var: !71, expr: !DIExpression())
!71 = distinct !DIGlobalVariable(name: "novel_field", scope: !0, type: !72, isDefinition: true)
!72 = !DIBasicType(name: "scrambled", size: 32, encoding: DW_ATE_signed, scrambledBy: 7)
!73 = !DIGlobalVariableExpression(var: !74, expr: !DIExpression())
!74 = distinct !DIGlobalVariable(name: "novel_flag", scope: !0, type: !75, isDefinition: true)
!75 = !DIBasicType(name: "gray", size: 32, encoding: DW_ATE_signed, flags: DIFlagPublic | DIFlagGrayCode)
!76 = !DIGlobalVariableExpression(var: !77, expr: !DIExpression())
!77 = distinct !DIGlobalVariable(name: "novel_operation", scope: !0, type: !78, isDefinition: true)
!78 = !DICompositeType(tag: DW_TAG_array_type, baseType: !4, elements: !{!DISubrange(lowerBound: !DIExpression(DW_OP_LLVM_arg, 0), count: 2)})
!80 = !DIGlobalVariableExpression(var: !81, expr: !DIExpression())
!81 = distinct !DIGlobalVariable(name: "holder", scope: !0, type: !82, isDefinition: true)
!82 = !DICompositeType(tag: DW_TAG_structure_type, name: "wrapper", size: 32, elements: !{!83})
!83 = !DIDerivedType(tag: DW_TAG_member, name: "inner", baseType: !DIDerivedType(tag: DW_TAG_typedef, name: "alias", baseType: !72), size: 32)
!84 = !DIGlobalVariableExpression(var: !85, expr: !DIExpression())
!85 = distinct !DIGlobalVariable(name: "pointer", scope: !0, type: !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !82, size: 64), isDefinition: true)
