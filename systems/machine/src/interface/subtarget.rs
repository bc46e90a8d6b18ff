//! The machine as one function may use it.

use std::sync::Arc;

use bevy_ecs::resource::Resource;
use clew_engine::{CallingConvention, GlobalId, Symbol, Type};
use clew_module::{FramePointer, Global, Protections, TlsModel};

use super::{Description, Target, TargetModule};
use crate::features::Features;
use crate::options::{Level, Options, RelocationModel};
use crate::platforms::Canary;

const DEFAULT_GUARD_BYTES: u64 = 4096;
/// Every target's probing instruction can hold a power of two up to this.
const MAX_PROBE_STEP_BYTES: u64 = 1 << 20;

/// All that decides which code a function may have, resolved from the triple, the options and its attributes.
#[derive(Resource, Clone)]
pub struct Subtarget {
    pub target: &'static dyn Target,
    /// `target.description()`, which systems read too often to ask for.
    pub machine: &'static Description,
    /// Those of its processor, as its `"target-features"` and the options change them.
    pub features: Features,
    /// The size of its widest vector registers, or 0. A vector is legal if it fits one, its lanes number a power of two
    /// above 1, and they are `i8`, `i16`, `i32`, `i64`, `f32` or `f64`. A short one is in the low bytes.
    pub vector_bytes: u32,
    pub protections: Protections,
    pub frame_pointer: FramePointer,
    /// How far below the stack pointer it may keep data, if it makes no call.
    pub red_zone_bytes: u32,
    /// How far apart its stack probes must be, if it asks for them.
    pub probe_step: Option<u32>,
    /// What it must align the stack to on entry, whatever its objects need.
    pub forced_stack_alignment: Option<u32>,
    /// Whether the processor enters it, rather than a call.
    pub handles_interrupts: bool,
    /// Whether to spend effort on it.
    pub optimises: bool,
    /// Whether it goes through the optimise stage, if only for the calls that must be inlined.
    pub meets_optimiser: bool,
    /// Whether each assignment must reach the frame, and code must stay in the order of the source.
    pub keeps_variables: bool,
    pub prefers_size: bool,
    /// Whether its code may hold absolute addresses.
    pub is_static: bool,
    /// Whether the JIT loads its code.
    pub is_for_jit: bool,
    /// Whether it starts with room for the JIT to write a jump.
    pub can_be_redefined: bool,
    /// Says where symbols end up.
    module: Arc<TargetModule>,
}

impl Subtarget {
    /// That of a function with code.
    pub fn of(module: &Arc<TargetModule>, function: GlobalId, options: &Options) -> Self {
        let item = module.global(function).as_function().expect("only functions are compiled");
        let attributes = &item.attributes;
        // How the processor leaves the stack aligned depends on the interrupt.
        let handles_interrupts = item.prototype.convention == CallingConvention::X86_INTERRUPT;
        let forced_stack_alignment = attributes.forced_stack_alignment.or(handles_interrupts.then_some(0));
        let machine = module.target.description();
        let features = module.features[&function];
        // A step smaller than the guard is as safe.
        let guard = attributes.guard_bytes.unwrap_or(DEFAULT_GUARD_BYTES);
        let step = 1 << guard.clamp(machine.stack_alignment.into(), MAX_PROBE_STEP_BYTES).ilog2();
        Self {
            target: module.target,
            machine,
            features,
            vector_bytes: (machine.vector_bytes)(features),
            protections: attributes.protections | module.flags.protections,
            frame_pointer: attributes.frame_pointer.max(options.frame_pointer),
            red_zone_bytes: if attributes.no_red_zone || handles_interrupts { 0 } else { machine.red_zone_bytes },
            probe_step: attributes.probes_stack.then_some(step),
            forced_stack_alignment: forced_stack_alignment.map(|bytes| bytes.max(machine.stack_alignment)),
            handles_interrupts,
            optimises: options.level == Level::O2 && !attributes.no_optimisation,
            meets_optimiser: options.optimise,
            keeps_variables: options.optimise && options.keep_variables,
            prefers_size: attributes.prefers_size,
            is_static: options.relocation_model == RelocationModel::Static,
            is_for_jit: options.is_for_jit,
            can_be_redefined: options.is_for_jit && !module.global(function).is_local(),
            module: module.clone(),
        }
    }

    /// This with the features of another function of the module, which decide how that one takes its arguments.
    pub fn with_features_of(&self, function: GlobalId) -> Self {
        let features = self.module.features[&function];
        Self { features, vector_bytes: (self.machine.vector_bytes)(features), ..self.clone() }
    }

    /// Whether an indirect call must land on a mark unless it says otherwise.
    pub fn tracks_indirect_calls(&self) -> bool {
        self.machine.has_untracked_calls && self.protections.contains(Protections::MARKED_TARGETS)
    }

    /// The integer type of a pointer.
    #[inline]
    pub fn pointer(&self) -> Type {
        self.machine.pointer
    }

    /// Whether a register holds the type.
    #[inline]
    pub fn fits(&self, ty: Type) -> bool {
        if ty.is_integer() {
            ty.bits() <= self.pointer().bits()
        } else if ty.is_float() {
            self.target.register_class(ty).is_some()
        } else {
            self.piece_lanes(ty) == ty.lanes() && ty.lanes() > 1
        }
    }

    /// How many lanes of a vector go in one register.
    pub fn piece_lanes(&self, ty: Type) -> u32 {
        let lane = ty.lane();
        let is_usual = matches!(lane, Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::F32 | Type::F64);
        let room = if is_usual && self.fits(lane) { self.vector_bytes / lane.bytes() } else { 1 };
        room.clamp(1, 1 << ty.lanes().trailing_zeros())
    }

    pub fn metadata(&self) -> &clew_module::metadata::Metadata {
        &self.module.metadata
    }

    /// A global that the code names.
    #[inline]
    pub fn referent(&self, id: GlobalId) -> &Global {
        self.module.global(id)
    }

    /// See [`Global::is_near`].
    pub fn is_near(&self, symbol: Symbol) -> bool {
        match symbol {
            Symbol::Global(id) => self.referent(id).is_near(self.is_static),
            Symbol::External(_) => false,
            _ => true,
        }
    }

    /// The cheaper of the model that a thread-local variable asks for and the one that the kind of output allows.
    pub fn thread_local_model(&self, symbol: Symbol) -> TlsModel {
        let allowed = match (self.module.flags.is_executable || self.is_static, self.is_near(symbol)) {
            (true, true) => TlsModel::LocalExec,
            (true, false) => TlsModel::InitialExec,
            (false, true) => TlsModel::LocalDynamic,
            (false, false) => TlsModel::GeneralDynamic,
        };
        let declared = if let Symbol::Global(id) = symbol { self.referent(id).thread_local } else { None };
        declared.map_or(allowed, |declared| declared.max(allowed))
    }

    /// Whether run-time library routines are called through the GOT rather than the PLT.
    pub fn library_calls_use_got(&self) -> bool {
        self.module.flags.library_calls_use_got
    }

    /// Where the C library keeps the stack canary.
    pub fn canary(&self) -> Canary {
        self.module.platform.canary
    }
}
