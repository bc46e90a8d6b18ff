//! The operations that allocate, address and access memory.

use clew_translate::operators::{AtomicOperation, Ordering};

use super::recording::Operation;
use super::{FunctionBuilder, Type, Value};

/// How memory is accessed. The default is a plain access with its type's alignment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Access {
    pub(super) alignment: Option<u64>,
    pub(super) is_volatile: bool,
    pub(super) ordering: Option<Ordering>,
}

impl Access {
    /// Says what the address is known to be aligned to, in bytes.
    pub fn aligned(self, bytes: u64) -> Self {
        Self { alignment: Some(bytes), ..self }
    }

    /// Makes it one that is never removed, merged or repeated.
    pub fn volatile(self) -> Self {
        Self { is_volatile: true, ..self }
    }

    /// Makes it atomic.
    pub fn atomic(self, ordering: Ordering) -> Self {
        Self { ordering: Some(ordering), ..self }
    }

    /// What is atomic anyway has the strongest ordering unless it states one.
    pub(super) fn atomic_ordering(self) -> Ordering {
        self.ordering.unwrap_or(Ordering::SequentiallyConsistent)
    }
}

impl FunctionBuilder<'_> {
    /// The address of room in the frame, which is the same wherever and however often this is reached.
    #[track_caller]
    pub fn stack_slot(&mut self, ty: Type) -> Value {
        self.slot(ty, None)
    }

    /// Likewise, aligned to that many bytes.
    #[track_caller]
    pub fn aligned_stack_slot(&mut self, ty: Type, bytes: u64) -> Value {
        self.slot(ty, Some(bytes))
    }

    /// New room on the stack for `count` of a type, until the function returns.
    #[track_caller]
    pub fn allocate(&mut self, ty: Type, count: Value) -> Value {
        self.check("alloca", self.module.require_sized(ty));
        self.push(Operation::Allocate { ty, alignment: None }, &[count], Type::POINTER)
    }

    /// `getelementptr`: the first index counts whole values of `ty` from `base`, and each further one picks a member.
    ///
    /// The result from a [managed](Type::MANAGED) pointer moves with its object, but can't go in a variable.
    #[track_caller]
    pub fn element_address(&mut self, ty: Type, base: Value, indexes: &[Value]) -> Value {
        self.check("getelementptr", self.module.require_sized(ty));
        let result = indexes.iter().fold(self.type_of(base), |so_far, &index| so_far.shaped_like(self.type_of(index)));
        let operands: smallvec::SmallVec<[Value; 4]> = std::iter::once(base).chain(indexes.iter().copied()).collect();
        self.push(Operation::ElementAddress(ty), &operands, result)
    }

    /// The address that many bytes after `base`.
    #[track_caller]
    pub fn offset(&mut self, base: Value, bytes: i64) -> Value {
        let bytes = self.integer(Type::I64, bytes);
        self.element_address(Type::I8, base, &[bytes])
    }

    /// Reads memory that has the alignment of the type.
    #[track_caller]
    pub fn load(&mut self, ty: Type, address: Value) -> Value {
        self.load_with(Access::default(), ty, address)
    }

    /// Reads memory.
    #[track_caller]
    pub fn load_with(&mut self, access: Access, ty: Type, address: Value) -> Value {
        self.check("load", self.module.require_sized(ty));
        self.push(Operation::Load(access), &[address], ty)
    }

    /// Writes memory that has the alignment of the value's type.
    #[track_caller]
    pub fn store(&mut self, value: Value, address: Value) {
        self.store_with(Access::default(), value, address);
    }

    /// Writes memory.
    #[track_caller]
    pub fn store_with(&mut self, access: Access, value: Value, address: Value) {
        self.push(Operation::Store(access), &[value, address], Type::VOID);
    }

    /// Changes memory atomically, and gives what it held. It is sequentially consistent unless `access` says otherwise.
    #[track_caller]
    pub fn read_modify_write(
        &mut self,
        access: Access,
        operation: AtomicOperation,
        address: Value,
        operand: Value,
    ) -> Value {
        self.push(Operation::ReadModifyWrite(operation, access), &[address, operand], self.type_of(operand))
    }

    /// Writes `new` atomically if memory holds `expected`. Gives what it held, and whether it was written.
    #[track_caller]
    pub fn compare_exchange(
        &mut self,
        access: Access,
        on_failure: Ordering,
        address: Value,
        [expected, new]: [Value; 2],
    ) -> (Value, Value) {
        let ty = self.type_of(expected);
        self.check("cmpxchg", self.module.require_sized(ty));
        let pair_type = self.module.struct_type(&[ty, Type::I1]);
        let pair = self.push(Operation::CompareExchange(access, on_failure), &[address, expected, new], pair_type);
        self.expect("cmpxchg", new, ty);
        (self.extract_value(pair, 0), self.extract_value(pair, 1))
    }

    /// Orders accesses for other threads.
    #[track_caller]
    pub fn fence(&mut self, ordering: Ordering) {
        self.push(Operation::Fence { ordering, is_single_thread: false }, &[], Type::VOID);
    }

    /// Orders accesses only for this thread's signal handlers.
    #[track_caller]
    pub fn signal_fence(&mut self, ordering: Ordering) {
        self.push(Operation::Fence { ordering, is_single_thread: true }, &[], Type::VOID);
    }

    /// Takes the next argument from a list that the intrinsic `llvm.va_start` has set up.
    #[track_caller]
    pub fn variadic_argument(&mut self, ty: Type, list: Value) -> Value {
        self.check("va_arg", self.module.require_sized(ty));
        self.push(Operation::VariadicArgument, &[list], ty)
    }

    #[track_caller]
    fn slot(&mut self, ty: Type, alignment: Option<u64>) -> Value {
        self.check("alloca", self.module.require_sized(ty));
        let statement = self.statement(Operation::Allocate { ty, alignment }, &[], Type::POINTER);
        let result = statement.result;
        self.body_mut().slots.push(statement);
        self.value(result)
    }
}
