; Says whether the Collatz sequence from 27 takes an odd or an even number of steps.

@odd = private constant [4 x i8] c"odd\00"
@even = private constant [5 x i8] c"even\00"
@two = global i128 2
@reports = global i32 0

define i128 @halve(i128 %n) {
  %divisor = load i128, ptr @two
  %half = udiv i128 %n, %divisor
  ret i128 %half
}

define i128 @triple(i128 %n) {
  %tripled = mul i128 %n, 3
  %next = add i128 %tripled, 1
  ret i128 %next
}

define void @report(i32 %steps) {
  %is_odd = trunc i32 %steps to i1
  br i1 %is_odd, label %odd, label %even
odd:
  call i32 @puts(ptr @odd)
  store volatile i32 1, ptr @reports
  ret void
even:
  call i32 @puts(ptr @even)
  store volatile i32 1, ptr @reports
  ret void
}

define i32 @main() {
entry:
  br label %step
step:
  %n = phi i128 [ 27, %entry ], [ %next, %join ]
  %steps = phi i32 [ 0, %entry ], [ %more_steps, %join ]
  %is_odd = trunc i128 %n to i1
  br i1 %is_odd, label %up, label %down
down:
  %half = call i128 @halve(i128 %n)
  br label %join
up:
  %larger = call i128 @triple(i128 %n)
  br label %join
join:
  %next = phi i128 [ %half, %down ], [ %larger, %up ]
  %more_steps = add i32 %steps, 1
  %is_one = icmp eq i128 %next, 1
  br i1 %is_one, label %done, label %step
done:
  call void @report(i32 %more_steps)
  ret i32 0
}

declare i32 @puts(ptr)
