//! What the fuzz targets for text share.

use clew_systems::{Compiler, Options, Source};

/// Compiles any bytes under the verifier. They may be refused, but must never cause a fault in Clew.
pub fn compile(name: &str, text: &[u8]) {
    let mut options = Options::default();
    options.verify = true;
    options.call_graph_section = true;
    if let Err(error) = Compiler::new(options).compile(&Source::new(name, text)) {
        let message = error.render(false);
        assert!(!error.is_internal(), "{message}");
    }
}
