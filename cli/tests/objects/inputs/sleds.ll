; One function for each way of asking for sleds. sleds.c prints the tables.

define i32 @always(i32 %n) "function-instrument"="xray-always" {
  ret i32 %n
}

define i32 @never(i32 %n) "function-instrument"="xray-never" "xray-instruction-threshold"="1" {
  ret i32 %n
}

define i32 @small(i32 %n) "xray-instruction-threshold"="200" {
  ret i32 %n
}

define i32 @jumps(i32 %n) "xray-instruction-threshold"="1" {
  %result = tail call i32 @always(i32 %n)
  ret i32 %result
}

define void @loops(ptr %flag) "xray-instruction-threshold"="200" "xray-skip-exit" {
  br label %again
again:
  %is_set = load volatile i1, ptr %flag
  br i1 %is_set, label %again, label %done
done:
  ret void
}

define void @ignores(ptr %flag) "xray-instruction-threshold"="200" "xray-ignore-loops" {
  br label %again
again:
  %is_set = load volatile i1, ptr %flag
  br i1 %is_set, label %again, label %done
done:
  ret void
}

define i32 @leaves(i32 %n) "xray-instruction-threshold"="1" "xray-skip-entry" {
  ret i32 %n
}
