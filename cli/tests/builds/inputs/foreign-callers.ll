@format = constant [32 x i8] c"%ld %ld %ld %ld %g %d %d %ld\0A\00\00\00"
@total = external global double
@table = external global ptr

declare swiftcc { i64, i64, i64, i64 } @spread(i64, ptr swiftself, ptr swifterror)
declare ghccc void @continue(i64, i64, i64, float, double)
declare i64 @nested(ptr nest, i64)
declare i32 @printf(ptr, ...)

define void @run() nounwind noinline {
  call ghccc void @continue(i64 4, i64 4, i64 5, float 1.5, double 2.0)
  ret void
}

define i32 @main() {
  %self = alloca i64
  %error = alloca swifterror ptr
  %trampoline = alloca [36 x i8], align 8
  store i64 4, ptr %self
  store ptr null, ptr %error
  %results = call swiftcc { i64, i64, i64, i64 } @spread(i64 10, ptr swiftself %self, ptr swifterror %error)
  %first = extractvalue { i64, i64, i64, i64 } %results, 0
  %last = extractvalue { i64, i64, i64, i64 } %results, 3
  %none = load ptr, ptr %error
  call swiftcc { i64, i64, i64, i64 } @spread(i64 0, ptr swiftself %self, ptr swifterror %error)
  %thrown = load ptr, ptr %error
  call void @run()
  %total = load double, ptr @total
  %code = load ptr, ptr @table
  %tag.address = getelementptr i8, ptr %code, i64 -8
  %tag = load i32, ptr %tag.address
  %distance.address = getelementptr i8, ptr %code, i64 -4
  %distance = load i32, ptr %distance.address
  %far.address = getelementptr i8, ptr %code, i32 %distance
  %far = load i32, ptr %far.address
  call void @llvm.init.trampoline(ptr %trampoline, ptr @nested, ptr %self)
  %closure = call ptr @llvm.adjust.trampoline(ptr %trampoline)
  %sum = call i64 %closure(i64 11)
  call i32 (ptr, ...) @printf(ptr @format, i64 %first, i64 %last, ptr %none, ptr %thrown, double %total, i32 %tag, i32 %far, i64 %sum)
  ret i32 0
}

declare void @llvm.init.trampoline(ptr, ptr, ptr)
declare ptr @llvm.adjust.trampoline(ptr)
