; Each way to call a function, and each way to let its address out.
@table = global ptr @in_data
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @constructor, ptr null }]
@other_name = alias i32 (i32), ptr @aliased
$shared = comdat any

define i32 @dispatch(ptr %handler, ptr %to, i64 %size) nounwind {
  %a = call i32 @only_called(i32 1)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %handler, i64 %size, i1 false)
  %b = call i32 %handler(i32 %a), !callee_type !2
  call void %to(), !callee_type !3
  call void %handler(i64 1)
  %c = call i32 @only_called(i32 %b)
  store ptr @in_code, ptr %to
  %d = call i32 @in_code(i32 %c)
  %e = tail call i32 @shared(i32 %d)
  ret i32 %e
}

define i32 @main() nounwind {
  %result = call i32 @shared(i32 0)
  ret i32 %result
}

define internal i32 @only_called(i32 %x) nounwind !type !0 {
  ret i32 %x
}

define internal i32 @in_data(i32 %x) nounwind !type !0 {
  ret i32 %x
}

define internal i32 @in_code(i32 %x) nounwind !type !0 {
  ret i32 %x
}

define internal i32 @aliased(i32 %x) nounwind {
  ret i32 %x
}

define internal void @constructor() nounwind {
  ret void
}

define linkonce_odr i32 @shared(i32 %x) nounwind comdat !type !0 {
  ret i32 %x
}

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

!0 = !{i64 0, !"_ZTSFiiE.generalized"}
!1 = !{i64 0, !"_ZTSFvvE.generalized"}
!2 = !{!0}
!3 = !{!1}
