//! The lower stage.
pub(crate) fn legalise(_: &mut clew_engine::Function, _: &crate::context::Context) -> Result<(), clew_engine::Fault> {
    Ok(())
}
pub(crate) fn lower_switches(
    _: &mut clew_engine::Function,
    _: &crate::context::Context,
) -> Result<(), clew_engine::Fault> {
    Ok(())
}
