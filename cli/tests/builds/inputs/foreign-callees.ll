@total = global double 0.0
@elsewhere = internal constant i32 7

define swiftcc { i64, i64, i64, i64 } @spread(i64 %number, ptr swiftself %self, ptr swifterror %error) {
  %offset = load i64, ptr %self
  %sum = add i64 %number, %offset
  %fails = icmp eq i64 %number, 0
  br i1 %fails, label %throw, label %done
throw:
  store ptr inttoptr (i64 99 to ptr), ptr %error
  br label %done
done:
  %first = insertvalue { i64, i64, i64, i64 } zeroinitializer, i64 %number, 0
  %both = insertvalue { i64, i64, i64, i64 } %first, i64 %sum, 3
  ret { i64, i64, i64, i64 } %both
}

define ghccc void @continue(i64 %base, i64 %stack, i64 %heap, float %single, double %double) nounwind {
  %product = mul i64 %stack, %heap
  %sum = add i64 %base, %product
  %whole = sitofp i64 %sum to double
  %wide = fpext float %single to double
  %part = fmul double %wide, %double
  %result = fadd double %whole, %part
  store double %result, ptr @total
  ret void
}

; As GHC lays a table next to the code.
define internal void @tabled() align 8 prefix <{ i32, i32 }> <{ i32 42, i32 trunc (i64 sub (i64 ptrtoint (ptr @elsewhere to i64), i64 ptrtoint (ptr @tabled to i64)) to i32) }> {
  ret void
}
@table = global ptr @tabled

define i64 @nested(ptr nest %chain, i64 %number) {
  %outer = load i64, ptr %chain
  %sum = add i64 %outer, %number
  ret i64 %sum
}
