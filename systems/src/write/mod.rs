//! Writes ELF objects, MIR and reports.
pub(crate) fn write_object(
    _: &crate::module::Module,
    _: &crate::Options,
    _: Vec<(clew_engine::GlobalId, crate::compiled::CompiledFunction)>,
    _: &mut crate::Timings,
) -> Result<Vec<u8>, clew_engine::Fault> {
    Err(clew_engine::Fault::internal("no writer yet"))
}
