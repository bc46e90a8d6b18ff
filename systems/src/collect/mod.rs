//! The collect stage.
pub(crate) fn collect_unwind_rows(
    _: &mut clew_engine::Function,
    _: &crate::context::Context,
) -> Result<(), clew_engine::Fault> {
    Ok(())
}
pub(crate) fn collect_lines(
    _: &mut clew_engine::Function,
    _: &crate::context::Context,
) -> Result<(), clew_engine::Fault> {
    Ok(())
}
pub(crate) fn collect_scopes(
    _: &mut clew_engine::Function,
    _: &crate::context::Context,
) -> Result<(), clew_engine::Fault> {
    Ok(())
}
