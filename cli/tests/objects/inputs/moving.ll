; Written as `opt -passes=rewrite-statepoints-for-gc` writes: each call may move every object.
define i64 @sum(ptr addrspace(1) %first, ptr addrspace(1) %second) gc "statepoint-example" personality ptr @__gcc_personality_v0 {
entry:
  %inner = getelementptr i64, ptr addrspace(1) %second, i64 1
  %call = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 1, i32 0, ptr elementtype(i64 (i64)) @collect, i32 1, i32 0, i64 0, i32 0, i32 0) [ "deopt"(ptr addrspace(1) %first), "gc-live"(ptr addrspace(1) %inner, ptr addrspace(1) %first, ptr addrspace(1) %second) ]
  %moves = call i64 @llvm.experimental.gc.result.i64(token %call)
  %inner.1 = call coldcc ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %call, i32 2, i32 0)
  %first.1 = call coldcc ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %call, i32 1, i32 1)
  %second.1 = call coldcc ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %call, i32 2, i32 2)
  %a = load i64, ptr addrspace(1) %inner.1
  br label %again
returned:
  %more = call i64 @llvm.experimental.gc.result.i64(token %invoke)
  %first.2 = call coldcc ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %invoke, i32 0, i32 0)
  %b = load i64, ptr addrspace(1) %first.2
  %both = add i64 %a, %b
  %total = add i64 %both, %more
  ret i64 %total
again:
  %invoke = invoke token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 2, i32 0, ptr elementtype(i64 (i64)) @collect, i32 1, i32 0, i64 %moves, i32 0, i32 0) [ "deopt"(ptr addrspace(1) %first.1), "gc-live"(ptr addrspace(1) %first.1, ptr addrspace(1) %second.1) ]
          to label %returned unwind label %unwound
unwound:
  %pad = landingpad token cleanup
  %second.2 = call coldcc ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %pad, i32 1, i32 1)
  %c = load i64, ptr addrspace(1) %second.2
  ret i64 %c
}

declare i64 @collect(i64)
declare i32 @__gcc_personality_v0(...)
declare token @llvm.experimental.gc.statepoint.p0(i64 immarg, i32 immarg, ptr, i32 immarg, i32 immarg, ...)
declare i64 @llvm.experimental.gc.result.i64(token)
declare ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token, i32 immarg, i32 immarg)
