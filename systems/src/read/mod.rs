//! Reads LLVM IR and MIR.
pub(crate) fn load_function(
    _: &mut clew_engine::Function,
    _: &crate::context::Context,
) -> Result<(), clew_engine::Fault> {
    Ok(())
}
pub(crate) fn read_module(_: &crate::Source, _: &crate::Options) -> Result<crate::module::Module, clew_engine::Fault> {
    Err(clew_engine::Fault::internal("no reader yet"))
}
pub(crate) fn unescape(text: &[u8]) -> std::borrow::Cow<'_, [u8]> {
    text.into()
}
