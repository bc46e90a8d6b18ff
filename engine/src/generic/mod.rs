//! The opcodes that every target shares.
//!
//! Each is documented as `results = inputs`. These rules hold for all:
//!
//! - [`Instruction::ty`](crate::Instruction::ty) is the type that the inputs are read as, and a result's type is
//!   that of its value. So a conversion has its source in `ty`, and a comparison what it compares.
//! - An input that stands for a value may also be an immediate, a symbol or a frame address.
//! - An integer narrower than its register leaves the bits above it undefined, unless its opcode says otherwise.
//!   Once lowered, an instruction may read the low bits of a wider value, so truncation costs nothing.
//! - An *address* is four inputs: `base, index or None, scale, offset`, meaning `base + index * scale + offset`.
//! - An *ordering* is an immediate made by [`Ordering::operand`].
//! - Only [`G_BR`] passes arguments, so a block with parameters is entered by `G_BR` alone.

mod computes;
mod operands;

pub use operands::{Address, AtomicOperation, Ordering, Unwind};

use crate::{Computes, Effects, OpcodeInfo};

macro_rules! generic_opcodes {
    ($($(#[$documentation:meta])* $name:ident $([$($effect:ident)|+])? $(= $computes:path)?,)*) => {
        crate::number_opcodes!(0; pub const: $($(#[$documentation])* $name),*);

        /// The declaration of each generic opcode, by number.
        #[doc(hidden)]
        pub static OPCODES: &[OpcodeInfo] = &[$(OpcodeInfo {
            name: stringify!($name),
            effects: Effects::empty()$($(.union(Effects::$effect))+)?,
            results: &[],
            inputs: &[],
            computes: first(&[$($computes)?]),
            features: 0,
        }),*];
    };
}

const fn first(functions: &[Computes]) -> Option<Computes> {
    functions.first().copied()
}

// Stored MIR has the numbers of the opcodes that `G_REDUCE` names, so new opcodes go after those.
generic_opcodes! {
    /// `value = source`. Either may be fixed or physical. It outlives selection.
    COPY = computes::copy,
    /// `value =`, with any bits. It outlives selection.
    IMPLICIT_DEF [REMATERIALISABLE | NO_CODE],
    /// `parameters... =`, first in its block: what the jumps to the block pass. It outlives selection.
    G_PARAMETERS [NO_CODE],
    /// `fixed values... =`, first in the entry block or in a landing pad. It outlives selection.
    LIVE_IN [SIDE_EFFECT | NO_CODE],
    /// Changes the unwind rules from here on; its inputs state the rule.
    CFI_INSTRUCTION [SIDE_EFFECT | NO_CODE],
    /// `outputs... = assembly, inputs...`: inline assembly, which is volatile if it has effects or
    /// touches memory. It outlives selection, which adds a result for each other register that it may write.
    INLINEASM [WRITES_FLAGS | MAY_TRAP],

    /// `value = constant`: an immediate, a symbol or a frame address. An integer or float wider than 64 bits
    /// takes one immediate for each 64, lowest first.
    G_CONSTANT = computes::copy,
    /// `sum = left, right`
    G_ADD [COMMUTATIVE] = computes::binary,
    /// `difference = left, right`
    G_SUB = computes::binary,
    /// `product = left, right`
    G_MUL [COMMUTATIVE] = computes::binary,
    /// `quotient = left, right`
    G_SDIV [MAY_TRAP] = computes::binary,
    /// `quotient = left, right`
    G_UDIV [MAY_TRAP],
    /// `remainder = left, right`
    G_SREM [MAY_TRAP],
    /// `remainder = left, right`
    G_UREM [MAY_TRAP] = computes::binary,
    /// `value = left, right`
    G_AND [COMMUTATIVE] = computes::binary,
    /// `value = left, right`
    G_OR [COMMUTATIVE] = computes::binary,
    /// `value = left, right`
    G_XOR [COMMUTATIVE] = computes::binary,
    /// `value = source, amount`. Any value may result from an amount that isn't below the width.
    G_SHL = computes::binary,
    /// `value = source, amount`
    G_LSHR = computes::binary,
    /// `value = source, amount`
    G_ASHR = computes::binary,
    /// `high half of the unsigned product = left, right`
    G_UMULH [COMMUTATIVE],
    /// `high half of the signed product = left, right`
    G_SMULH [COMMUTATIVE],
    /// `low, high = left low, left high, right low, right high`: a sum twice as wide as `ty`.
    G_ADD_PAIR,
    /// `low, high = left low, left high, right low, right high`: a difference twice as wide as `ty`.
    G_SUB_PAIR,
    /// `value = source, amount`, the amount modulo the width.
    G_ROTL,
    /// `value = source, amount`, the amount modulo the width.
    G_ROTR,
    /// `value = high, low, amount`, as `llvm.fshl`.
    G_FSHL,
    /// `value = high, low, amount`, as `llvm.fshr`.
    G_FSHR,
    /// `value = left, right`
    G_SMIN [COMMUTATIVE],
    /// `value = left, right`
    G_SMAX [COMMUTATIVE],
    /// `value = left, right`
    G_UMIN [COMMUTATIVE],
    /// `value = left, right`
    G_UMAX [COMMUTATIVE],
    /// `value = source`
    G_ABS,
    /// `leading zeros = source`. With [`Flags::EXACT`](crate::Flags::EXACT) the source isn't zero.
    G_CTLZ,
    /// `trailing zeros = source`. With [`Flags::EXACT`](crate::Flags::EXACT) the source isn't zero.
    G_CTTZ,
    /// `set bits = source`
    G_CTPOP,
    /// `value = source`
    G_BSWAP,
    /// `value = source`
    G_BITREVERSE,
    /// `sum, overflowed = left, right`
    G_UADDO [COMMUTATIVE],
    /// `sum, overflowed = left, right`
    G_SADDO [COMMUTATIVE],
    /// `difference, overflowed = left, right`
    G_USUBO,
    /// `difference, overflowed = left, right`
    G_SSUBO,
    /// `product, overflowed = left, right`
    G_UMULO [COMMUTATIVE],
    /// `product, overflowed = left, right`
    G_SMULO [COMMUTATIVE],
    /// `saturated sum = left, right`
    G_UADDSAT [COMMUTATIVE],
    /// `saturated sum = left, right`
    G_SADDSAT [COMMUTATIVE],
    /// `saturated difference = left, right`
    G_USUBSAT,
    /// `saturated difference = left, right`
    G_SSUBSAT,
    /// `saturated value = source, amount`
    G_USHLSAT,
    /// `saturated value = source, amount`
    G_SSHLSAT,
    /// `-1, 0 or 1 = left, right`
    G_SCMP,
    /// `-1, 0 or 1 = left, right`
    G_UCMP,

    /// `wider = source`. A scalar is extended through its whole register.
    G_ZEXT = computes::extension,
    /// `wider = source`. A scalar is extended to at least 32 bits.
    G_SEXT = computes::extension,
    /// `narrower = source`
    G_TRUNC = computes::copy,
    /// `same bits = source`
    G_BITCAST = computes::copy,
    /// `double = low, high`: the bits of two `i32` or two `f32`, on a 32-bit target.
    G_JOIN,
    /// `i32 or f32 = double, 0 or 1`: the low or the high 32 bits, on a 32-bit target.
    G_HALF,
    /// `i32 = vector`: the sign bit of each lane, then zeros.
    G_SIGN_BITS,
    /// `wider float = source`
    G_FPEXT,
    /// `narrower float = source`
    G_FPTRUNC,
    /// `integer = float`
    G_FPTOSI,
    /// `integer = float`
    G_FPTOUI,
    /// `saturated integer = float`
    G_FPTOSI_SAT,
    /// `saturated integer = float`
    G_FPTOUI_SAT,
    /// `float = integer`
    G_SITOFP,
    /// `float = integer`
    G_UITOFP,

    /// `sum = left, right`
    G_FADD [COMMUTATIVE],
    /// `difference = left, right`
    G_FSUB,
    /// `product = left, right`
    G_FMUL [COMMUTATIVE],
    /// `quotient = left, right`
    G_FDIV,
    /// `remainder = left, right`
    G_FREM,
    /// `value = source`
    G_FNEG,
    /// `value = source`
    G_FABS,
    /// `root = source`
    G_FSQRT,
    /// `value = magnitude, sign`
    G_FCOPYSIGN,
    /// `value = factor, factor, addend`, rounded once.
    G_FMA,
    /// `value = factor, factor, addend`, rounded once or twice.
    G_FMULADD,
    /// `value = left, right`, passing over a NaN.
    G_FMINNUM,
    /// `value = left, right`, passing over a NaN.
    G_FMAXNUM,
    /// `value = left, right`, passing a NaN on, with -0 below +0.
    G_FMINIMUM,
    /// `value = left, right`, passing a NaN on, with -0 below +0.
    G_FMAXIMUM,
    /// `whole number = source`
    G_FFLOOR,
    /// `whole number = source`
    G_FCEIL,
    /// `whole number = source`, towards zero.
    G_FTRUNC,
    /// `whole number = source`, ties away from zero.
    G_FROUND,
    /// `whole number = source`, ties to even.
    G_FROUNDEVEN,
    /// `whole number = source`, in the current rounding mode.
    G_FRINT,
    /// `whole number = source`, in the current rounding mode, without the inexact exception.
    G_FNEARBYINT,
    /// `answer = source, class mask`, as `llvm.is.fpclass`.
    G_IS_FPCLASS,
    /// `value = routine symbol, arguments...`: a pure library routine such as `sin`, applied to each lane.
    /// An argument's type is its value's, or `ty` for an immediate.
    G_MATH_ROUTINE,

    /// `answer = condition, left, right`. A scalar answer is 0 or 1 through its whole register. A vector answer
    /// has `i1` lanes, or once lowered, lanes as wide as the operands' that are all ones or all zeros.
    G_ICMP = computes::comparison,
    /// `answer = condition, left, right`; see [`G_ICMP`].
    G_FCMP,
    /// `value = choice, if set, if clear`. The choice is an `i1` or a vector of them; `ty` is the value's type.
    G_SELECT,
    /// `value = condition, left, right, if it holds, if not`; `ty` is the type compared.
    G_SELECT_CMP,

    /// `pointer = address`
    G_ADDRESS = computes::address,
    /// `value = address`. An integer is zero-extended through its whole register.
    G_LOAD [LOAD],
    /// `value = address`: an integer of type `ty`, sign-extended to the value's type and at least 32 bits.
    G_SEXTLOAD [LOAD],
    /// `= address, value`
    G_STORE [STORE],
    /// `value = pointer, ordering`
    G_ATOMIC_LOAD [LOAD | SIDE_EFFECT],
    /// `= pointer, value, ordering`
    G_ATOMIC_STORE [STORE | SIDE_EFFECT],
    /// `old value = pointer, operand, ordering, operation`, the last made by [`AtomicOperation::operand`].
    G_ATOMIC_RMW [LOAD | STORE | SIDE_EFFECT],
    /// `old value = pointer, expected, new, ordering`. It never fails spuriously.
    G_ATOMIC_CMPXCHG [LOAD | STORE | SIDE_EFFECT],
    /// `low, high = pointer, ordering`: an atomic load twice as wide as `ty`.
    G_ATOMIC_LOAD_PAIR [LOAD | SIDE_EFFECT],
    /// `old low, old high = pointer, expected low, expected high, new low, new high, ordering`; likewise.
    G_ATOMIC_CMPXCHG_PAIR [LOAD | STORE | SIDE_EFFECT],
    /// `= ordering`. `Relaxed` holds back the compiler alone.
    G_FENCE [SIDE_EFFECT],
    /// `= destination, source, length`, all pointer-sized.
    G_MEMCPY [LOAD | STORE],
    /// `= destination, source, length`, all pointer-sized.
    G_MEMMOVE [LOAD | STORE],
    /// `= destination, byte, length`
    G_MEMSET [STORE],
    /// `= pointer, 1 if for writing, locality from 0 to 3`
    G_PREFETCH [SIDE_EFFECT],

    /// `pointer = size`: memory on the stack, aligned as the instruction says.
    G_DYN_STACKALLOC [SIDE_EFFECT],
    /// `stack pointer =`
    G_STACKSAVE [SIDE_EFFECT],
    /// `= new stack pointer`
    G_STACKRESTORE [SIDE_EFFECT],
    /// `= pointer to a va_list`
    G_VASTART [STORE],
    /// `this function's return address =`
    G_RETURN_ADDRESS,
    /// `this function's frame pointer =`
    G_FRAME_ADDRESS,
    /// `this thread's address of the variable = symbol`. Thread-local symbols appear nowhere else.
    G_TLS_ADDRESS,
    /// Stops the program.
    ///
    /// It may have one input, an immediate byte that tells a handler why.
    G_TRAP [SIDE_EFFECT],
    /// Stops in the debugger.
    G_DEBUGTRAP [SIDE_EFFECT],

    /// `vector = lanes...`; `ty` is the vector's type.
    G_BUILD_VECTOR,
    /// `lane = vector, index`. An index that is a value is pointer-sized.
    G_EXTRACT_ELEMENT,
    /// `vector = vector, lane, index`
    G_INSERT_ELEMENT,
    /// `vector = first, second, indexes...`, with -1 for any lane; `ty` is the type of `first`.
    G_SHUFFLE,
    /// `scalar = vector, opcode number`: the lanes combined in order by a binary generic opcode. `G_FADD` and
    /// `G_FMUL` take a start value as a third input.
    G_REDUCE,

    /// `= block, arguments...`. It outlives selection; allocation turns it into the target's jump.
    G_BR [BRANCH | BARRIER],
    /// `= choice, block if set`, followed by a `G_BR` without arguments.
    G_BRCOND [BRANCH],
    /// `= condition, left, right, block if it holds`, followed by a `G_BR` without arguments.
    G_BRCMP [BRANCH],
    /// `= value, default block, (immediate, block)...`; `ty` has at most 64 bits.
    G_SWITCH [BRANCH | BARRIER | INDIRECT],
    /// `= pointer-sized index in range, jump table symbol`. Each entry is the 32-bit distance from the table's
    /// start to its block.
    G_BRJT [BRANCH | BARRIER | INDIRECT],
    /// `= pointer, blocks...`. Each block has its address taken, and this as its only predecessor.
    G_BRINDIRECT [BRANCH | BARRIER | INDIRECT],
    /// `= block`: a jump that needs no code, since only blocks without code lie between. Those blocks remain for the
    /// sake of their debug refs.
    G_FALLTHROUGH [BRANCH | BARRIER | NO_CODE],
    /// Control never gets here. It outlives selection.
    G_UNREACHABLE [BARRIER | NO_CODE],

    /// The XRay sled that starts a function. A sled's results are the registers that it overwrites once patched.
    PATCHABLE_FUNCTION_ENTER [SIDE_EFFECT],
    /// The XRay sled before a return.
    PATCHABLE_FUNCTION_EXIT [SIDE_EFFECT],
    /// An XRay sled that is itself the return, and has its inputs.
    PATCHABLE_RET [SIDE_EFFECT | RETURN | BARRIER],
    /// The XRay sled before a tail call.
    PATCHABLE_TAIL_CALL [SIDE_EFFECT],

    /// `arguments... = signature`, first in the entry block.
    G_ARGUMENTS [SIDE_EFFECT],
    /// `exception pointer, i32 selector =`, first in a block that one call names as its landing pad.
    G_LANDING_PAD [SIDE_EFFECT],
    /// `results... = signature, callee, arguments...`
    G_CALL [CALL],
    /// `= signature, values...`
    G_RETURN [RETURN | BARRIER],
    /// `fixed results... = callee, clobbers, fixed arguments...`: a call once the convention is applied.
    G_LOWERED_CALL [CALL],
    /// `= callee, fixed arguments...`. If the convention has the callee remove its stack arguments, an immediate
    /// follows the callee: how far the stack pointer must then be above where it was on entry.
    G_LOWERED_TAIL_CALL [CALL | RETURN | BARRIER],
    /// `= fixed values...`
    G_LOWERED_RETURN [RETURN | BARRIER],

    /// `= value`: keeps the value alive until here, for a debugger. It outlives selection; allocation erases it.
    FAKE_USE [SIDE_EFFECT | NO_CODE],
    /// `= frame address`: the object is in use from here. `None` stands for an unknown object. They are gone
    /// before the lower stage.
    G_LIFETIME_START [NO_CODE],
    /// `= frame address`: the object is no longer in use; likewise.
    G_LIFETIME_END [NO_CODE],
    /// `results... = intrinsic, arguments...`: one of the target's intrinsics, which is volatile if it has effects or
    /// touches memory. `ty` is the type of its vectors, and any other input has the type that the target declares.
    G_INTRINSIC [MAY_TRAP],
    /// `= routine, exception pointer, selector`: goes on unwinding, by a call of the routine unless a caller that it is
    /// inlined in has a landing pad. Only the optimise stage sees these.
    G_RESUME [SIDE_EFFECT | BARRIER],
    /// `i32 = type of exception, or 0`: its selector, which inlining may change; likewise.
    G_SELECTOR,
    /// `i1 = source`: whether the optimiser finds it to be a constant; likewise.
    G_IS_CONSTANT,
    /// `value = source`, which is no longer poison; likewise.
    G_FREEZE,
}
