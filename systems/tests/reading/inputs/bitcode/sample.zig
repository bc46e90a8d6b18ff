// zig build-obj -O ReleaseSmall -fno-strip -target x86_64-linux-gnu -fno-emit-bin -femit-llvm-bc=zig-0.14.bc sample.zig
export fn twice(value: i32) i32 {
    return value *% 2;
}
