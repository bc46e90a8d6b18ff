; What a VM might compile the bytecode in runtime.c to, having seen only products that fit 32 bits.
; The deopt state is the interpreter's: the next instruction, then its two variables.
define i64 @factorial(i32 %n) {
entry:
  br label %test
test:
  %left = phi i32 [ %n, %entry ], [ %fewer, %fits ]
  %product = phi i32 [ 1, %entry ], [ %next, %fits ]
  %is_done = icmp eq i32 %left, 0
  br i1 %is_done, label %done, label %multiply
multiply:
  %checked = call { i32, i1 } @llvm.umul.with.overflow.i32(i32 %product, i32 %left)
  %overflows = extractvalue { i32, i1 } %checked, 1
  br i1 %overflows, label %give_up, label %fits
fits:
  %next = extractvalue { i32, i1 } %checked, 0
  %fewer = sub i32 %left, 1
  br label %test
give_up:
  %interpreted = call i64 (...) @llvm.experimental.deoptimize.i64() [ "deopt"(i32 1, i32 %left, i32 %product) ]
  ret i64 %interpreted
done:
  %result = zext i32 %product to i64
  ret i64 %result
}

declare i64 @llvm.experimental.deoptimize.i64(...)
declare { i32, i1 } @llvm.umul.with.overflow.i32(i32, i32)
