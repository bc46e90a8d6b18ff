//! The report of `-fstack-usage`.

use clew_engine::GlobalId;
use clew_machine::TargetModule;
use clew_machine::compiled::CompiledFunction;
use clew_module::metadata::Key;

/// A line for each function, in GCC's format: its place and name, the bytes of its frame, and whether that grows.
pub fn stack_usage(module: &TargetModule, functions: &[(GlobalId, CompiledFunction)]) -> String {
    let line = |(id, compiled): &(GlobalId, CompiledFunction)| {
        let global = module.global(*id);
        let subprogram = global.as_function().and_then(|item| item.subprogram).map(|id| module.metadata.node(id));
        let place = subprogram.and_then(|node| {
            let file = node.follow(node.get(Key::File))?.text(Key::FileName)?;
            Some(format!("{}:{}", String::from_utf8_lossy(&file), node.integer(Key::Line).unwrap_or(0)))
        });
        let place = place.unwrap_or_else(|| String::from_utf8_lossy(&module.file_name).into_owned());
        let kind = if compiled.has_dynamic_frame { "dynamic" } else { "static" };
        format!("{place}:{}\t{}\t{kind}\n", global.display_name(), compiled.frame_bytes)
    };
    functions.iter().map(line).collect()
}
