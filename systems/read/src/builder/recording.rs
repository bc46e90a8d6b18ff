//! A built module as plain data. It is replayed into the translator, or printed.

use std::panic::Location;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use clew_engine::{Condition, Fault, Flags, TextOffset, index_type};
use clew_module::metadata::{Key, Kind};
use clew_module::{Linkage, TlsModel, Visibility};
use clew_translate::operators::{AtomicOperation, BinaryOperator, Cast, Ordering};
use clew_translate::{ClauseKind, TailCall};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::types::{Compound, Form};
use super::{Access, Constant, Signature, Type};

index_type! {
    pub(super) ValueId
}
index_type! {
    pub(super) BlockId
}
index_type! {
    pub(super) VariableId
}
index_type! {
    pub(super) NodeId
}

/// The place in the user's program that asked for something.
pub(super) type Caller = &'static Location<'static>;

/// Tells one module's handles from another's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Owner(u32);

pub(crate) struct Recording {
    pub(super) owner: Owner,
    pub(super) name: String,
    pub(super) compounds: Vec<Compound>,
    pub(super) globals: Vec<GlobalData>,
    pub(super) bodies: Vec<Body>,
    /// The index of the symbol for each block whose address is taken, by the indexes of its body and of itself.
    pub(super) block_addresses: FxHashMap<(u32, u32), u32>,
    pub(super) nodes: Vec<Node>,
    /// Lists such as `llvm.dbg.cu`.
    pub(super) named_lists: Vec<(&'static str, NodeId)>,
}

pub(super) struct GlobalData {
    pub name: Box<str>,
    pub item: Item,
    pub caller: Caller,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub is_dso_local: bool,
    pub is_addressed: bool,
    pub thread_local: Option<TlsModel>,
    pub section: Option<Box<str>>,
    pub comdat: Option<Box<str>>,
    pub alignment: Option<u64>,
    pub attributes: Vec<Attribute>,
    /// Its `!dbg`.
    pub debug: Option<NodeId>,
}

pub(super) enum Item {
    /// `body` is an index among the bodies, and `personality` among the globals.
    Function {
        signature: Signature,
        body: Option<usize>,
        personality: Option<usize>,
    },
    Variable {
        ty: Type,
        is_constant: bool,
        initial: Option<Constant>,
    },
    /// `target` is an index among the globals, as is `resolver`.
    Alias {
        target: usize,
    },
    IndirectFunction {
        signature: Signature,
        resolver: usize,
    },
}

/// An attribute of a function or a call.
#[derive(Clone)]
pub(super) struct Attribute {
    pub name: Box<str>,
    /// `None` for one of LLVM's keywords.
    pub value: Option<Box<str>>,
}

/// A node of metadata.
pub(super) struct Node {
    pub kind: Kind,
    pub fields: SmallVec<[(Key, Field); 4]>,
}

#[derive(Clone)]
pub(super) enum Field {
    Null,
    Node(NodeId),
    Integer(i64),
    Boolean(bool),
    Text(Box<str>),
}

pub(super) struct Body {
    /// An index among the globals.
    pub function: usize,
    /// [`Body::NOTHING`], and then the parameters, come first.
    pub values: Vec<ValueData>,
    pub blocks: Vec<BlockData>,
    /// The blocks in the order that they were begun, which finishing cuts down to those that matter.
    pub order: Vec<BlockId>,
    pub variables: Vec<VariableData>,
    /// The stack slots, until finishing puts them at the start of the entry block.
    pub slots: Vec<Statement>,
    /// The function has the first, and each phi and statement in order one of the rest.
    pub positions: std::ops::Range<u32>,
}

pub(super) struct ValueData {
    pub ty: Type,
    pub origin: Origin,
}

pub(super) enum Origin {
    /// It is a parameter, or the result of a phi or a statement.
    Defined,
    Constant(Constant),
    /// No operand names such a value once the body is finished.
    Same(ValueId),
}

pub(super) struct BlockData {
    pub caller: Caller,
    pub is_begun: bool,
    pub phis: Vec<Phi>,
    pub statements: Vec<Statement>,
}

pub(super) struct Phi {
    pub result: ValueId,
    pub incoming: SmallVec<[(BlockId, ValueId); 2]>,
    /// The variable whose values it joins.
    pub variable: Option<VariableId>,
    pub caller: Caller,
}

pub(super) struct VariableData {
    pub ty: Type,
    /// Its `DILocalVariable`, and the location of its declaration.
    pub debug: Option<(NodeId, NodeId)>,
}

pub(super) struct Statement {
    pub operation: Operation,
    pub operands: SmallVec<[ValueId; 4]>,
    pub result: ValueId,
    pub location: Option<NodeId>,
    pub caller: Caller,
}

/// The operands are those that text has, in that order.
pub(super) enum Operation {
    Binary(BinaryOperator, Flags),
    Negate,
    Compare(Condition),
    Cast(Cast),
    Select,
    Freeze,
    ExtractValue(u64),
    InsertValue(u64),
    ExtractElement,
    InsertElement,
    Shuffle,
    Allocate {
        ty: Type,
        alignment: Option<u64>,
    },
    ElementAddress(Type),
    Load(Access),
    Store(Access),
    ReadModifyWrite(AtomicOperation, Access),
    /// With the ordering if it fails.
    CompareExchange(Access, Ordering),
    Fence {
        ordering: Ordering,
        is_single_thread: bool,
    },
    VariadicArgument,
    Call(Box<CallData>),
    LandingPad {
        cleans_up: bool,
        clauses: Box<[ClauseKind]>,
    },
    Resume,
    Jump(BlockId),
    /// With the node of its weights.
    Branch([BlockId; 2], Option<NodeId>),
    /// The default, and then the target of each case.
    Switch(Box<[BlockId]>),
    IndirectJump(Box<[BlockId]>),
    Return,
    Unreachable,
    /// Finishing removes this and the next.
    Get(VariableId),
    Set(VariableId),
    /// `#dbg_value`, with its variable.
    DebugValue(NodeId),
    DebugDeclare(NodeId),
}

/// The operands are the callee if that is a pointer, the arguments, the deopt values, and the live pointers.
#[derive(Clone)]
pub(super) struct CallData {
    pub callee: Callee,
    pub signature: Signature,
    pub argument_count: usize,
    pub deopt_count: Option<usize>,
    pub attributes: Vec<Attribute>,
    /// The id of its stack map record.
    pub id: Option<u64>,
    pub patch_bytes: u16,
    pub tail_call: TailCall,
    pub is_leaf: bool,
    /// Where it returns to and where it unwinds to, if it is an `invoke`.
    pub targets: Option<[BlockId; 2]>,
    /// For a `gc.statepoint`, the signature of the call that it wraps.
    pub wrapped: Option<Signature>,
}

#[derive(Clone)]
pub(super) enum Callee {
    Pointer,
    Intrinsic(Box<str>),
    Assembly { template: Box<str>, constraints: Box<str>, has_effects: bool, is_intel: bool },
}

/// The operands of a call, by their roles.
pub(super) struct CallOperands<'statement> {
    pub arguments: &'statement [ValueId],
    pub deopt: Option<&'statement [ValueId]>,
    pub live: &'statement [ValueId],
}

impl Recording {
    pub(super) fn new(name: String) -> Self {
        static MODULES: AtomicU32 = AtomicU32::new(0);
        let (compounds, globals, bodies, block_addresses, nodes, named_lists) = Default::default();
        Self {
            owner: Owner(MODULES.fetch_add(1, Relaxed)),
            name,
            compounds,
            globals,
            bodies,
            block_addresses,
            nodes,
            named_lists,
        }
    }

    /// `None` unless it is a struct or an array of this module.
    pub(super) fn compound(&self, ty: Type) -> Option<&Compound> {
        match ty.0 {
            Form::Compound(owner, index) if owner == self.owner => self.compounds.get(index as usize),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn require(&self, found: Type, wanted: Type) -> Result<(), String> {
        if found == wanted {
            Ok(())
        } else {
            Err(format!("expected `{}`, but this is `{}`", self.show(wanted), self.show(found)))
        }
    }

    /// The global that a chain of aliases ends at. An alias is younger than what it names.
    pub(super) fn aliased(&self, mut index: usize) -> usize {
        while let Item::Alias { target } = self.globals[index].item {
            index = target;
        }
        index
    }

    /// Each global has a position, and those of the bodies come after them.
    pub(super) fn position_of_global(index: usize) -> TextOffset {
        TextOffset(index as u32 + 1)
    }

    /// The same fault, with its place in its message.
    pub(crate) fn restate(&self, fault: Fault) -> Fault {
        match fault.text.and_then(|position| self.place(position)) {
            Some((global, operation, caller)) => {
                Fault { message: self.describe(global, operation, caller, &fault.message), text: None, ..fault }
            }
            None => Fault { text: None, ..fault },
        }
    }

    /// As `file:line`, in the program that built the module.
    pub(crate) fn source_line(&self, position: TextOffset) -> Option<String> {
        self.place(position).map(|(_, _, caller)| format!("{}:{}", caller.file(), caller.line()))
    }

    /// The message for a problem with a global, or with an operation in it.
    pub(super) fn describe(&self, global: usize, operation: Option<&str>, caller: Caller, problem: &str) -> String {
        let GlobalData { name, item, .. } = &self.globals[global];
        let kind = if matches!(item, Item::Variable { .. }) { "variable" } else { "function" };
        match operation {
            Some(operation) => format!("in {kind} `{name}`, `{operation}` at {caller}: {problem}"),
            None => format!("in {kind} `{name}`, at {caller}: {problem}"),
        }
    }

    fn place(&self, TextOffset(position): TextOffset) -> Option<(usize, Option<&str>, Caller)> {
        let Some(body) = self.bodies.iter().find(|body| body.positions.contains(&position)) else {
            let index = (position as usize).checked_sub(1)?;
            return Some((index, None, self.globals.get(index)?.caller));
        };
        let steps = body.order.iter().map(|block| &body.blocks[block.index()]).flat_map(|block| {
            let phis = block.phis.iter().map(|phi| (Some("phi"), phi.caller));
            phis.chain(block.statements.iter().map(|statement| (Some(statement.operation.name()), statement.caller)))
        });
        let mut places = std::iter::once((None, self.globals[body.function].caller)).chain(steps);
        let (operation, caller) = places.nth((position - body.positions.start) as usize)?;
        Some((body.function, operation, caller))
    }
}

impl Body {
    /// The result of what has none, and the stand-in for a value that is a mistake.
    pub const NOTHING: ValueId = ValueId::new(0);
    pub const ENTRY: BlockId = BlockId::new(0);

    #[inline]
    pub fn new_value(&mut self, ty: Type, origin: Origin) -> ValueId {
        self.values.push(ValueData { ty, origin });
        ValueId::new(self.values.len() - 1)
    }

    /// [`Self::NOTHING`] if the type is void.
    #[inline]
    pub fn new_result(&mut self, ty: Type) -> ValueId {
        if ty == Type::VOID { Self::NOTHING } else { self.new_value(ty, Origin::Defined) }
    }

    #[inline]
    pub fn type_of(&self, value: ValueId) -> Type {
        self.values[value.index()].ty
    }

    pub fn parameter(index: usize) -> ValueId {
        ValueId::new(1 + index)
    }
}

impl BlockData {
    /// `None` until it has its terminator.
    #[inline]
    pub fn successors(&self) -> Option<&[BlockId]> {
        match &self.statements.last()?.operation {
            Operation::Jump(target) => Some(std::slice::from_ref(target)),
            Operation::Branch(targets, _) => Some(targets),
            Operation::Switch(targets) | Operation::IndirectJump(targets) => Some(targets),
            Operation::Call(call) => call.targets.as_ref().map(<[BlockId; 2]>::as_slice),
            Operation::Return | Operation::Unreachable | Operation::Resume => Some(&[]),
            _ => None,
        }
    }
}

impl CallData {
    /// A plain call.
    pub fn new(callee: Callee, signature: Signature, argument_count: usize) -> Self {
        let (deopt_count, attributes, id, patch_bytes, is_leaf, targets, wrapped) = Default::default();
        let tail_call = TailCall::Never;
        Self {
            callee,
            signature,
            argument_count,
            deopt_count,
            attributes,
            id,
            patch_bytes,
            tail_call,
            is_leaf,
            targets,
            wrapped,
        }
    }

    pub fn split<'statement>(&self, operands: &'statement [ValueId]) -> CallOperands<'statement> {
        let rest = &operands[usize::from(matches!(self.callee, Callee::Pointer))..];
        let (arguments, rest) = rest.split_at(self.argument_count);
        let (deopt, live) = rest.split_at(self.deopt_count.unwrap_or(0));
        CallOperands { arguments, deopt: self.deopt_count.map(|_| deopt), live }
    }

    /// Its own, and those that state its id and its patch area.
    pub fn all_attributes(&self) -> impl Iterator<Item = Attribute> {
        let numbered =
            |name: &str, number: u64| Attribute { name: name.into(), value: Some(number.to_string().into()) };
        let id = self.id.map(|id| numbered("statepoint-id", id));
        let area = (self.patch_bytes != 0).then(|| numbered("statepoint-num-patch-bytes", self.patch_bytes.into()));
        self.attributes.iter().cloned().chain(id).chain(area)
    }
}

impl Operation {
    /// What text calls it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Binary(operator, _) => binary_name(*operator),
            Self::Negate => "fneg",
            Self::Compare(condition) if condition.is_float() => "fcmp",
            Self::Compare(_) => "icmp",
            Self::Cast(cast) => cast_name(*cast),
            Self::Select => "select",
            Self::Freeze => "freeze",
            Self::ExtractValue(_) => "extractvalue",
            Self::InsertValue(_) => "insertvalue",
            Self::ExtractElement => "extractelement",
            Self::InsertElement => "insertelement",
            Self::Shuffle => "shufflevector",
            Self::Allocate { .. } => "alloca",
            Self::ElementAddress(_) => "getelementptr",
            Self::Load(_) => "load",
            Self::Store(_) => "store",
            Self::ReadModifyWrite(..) => "atomicrmw",
            Self::CompareExchange(..) => "cmpxchg",
            Self::Fence { .. } => "fence",
            Self::VariadicArgument => "va_arg",
            Self::Call(call) if call.targets.is_some() => "invoke",
            Self::Call(_) => "call",
            Self::LandingPad { .. } => "landingpad",
            Self::Resume => "resume",
            Self::Jump(_) | Self::Branch(..) => "br",
            Self::Switch(_) => "switch",
            Self::IndirectJump(_) => "indirectbr",
            Self::Return => "ret",
            Self::Unreachable => "unreachable",
            Self::Get(_) => "get",
            Self::Set(_) => "set",
            Self::DebugValue(_) => "#dbg_value",
            Self::DebugDeclare(_) => "#dbg_declare",
        }
    }
}

fn binary_name(operator: BinaryOperator) -> &'static str {
    use BinaryOperator::*;
    match operator {
        Add => "add",
        Subtract => "sub",
        Multiply => "mul",
        SignedDivide => "sdiv",
        UnsignedDivide => "udiv",
        SignedRemainder => "srem",
        UnsignedRemainder => "urem",
        And => "and",
        Or => "or",
        Xor => "xor",
        ShiftLeft => "shl",
        LogicalShiftRight => "lshr",
        ArithmeticShiftRight => "ashr",
        FloatAdd => "fadd",
        FloatSubtract => "fsub",
        FloatMultiply => "fmul",
        FloatDivide => "fdiv",
        FloatRemainder => "frem",
    }
}

fn cast_name(cast: Cast) -> &'static str {
    use Cast::*;
    match cast {
        Truncate => "trunc",
        ZeroExtend => "zext",
        SignExtend => "sext",
        FloatTruncate => "fptrunc",
        FloatExtend => "fpext",
        FloatToSigned => "fptosi",
        FloatToUnsigned => "fptoui",
        SignedToFloat => "sitofp",
        UnsignedToFloat => "uitofp",
        PointerToInteger => "ptrtoint",
        IntegerToPointer => "inttoptr",
        AddressSpace => "addrspacecast",
        Bits => "bitcast",
    }
}
