//! Finds the globals whose address is taken.

use clew_engine::GlobalId;
use clew_module::Module;
use rustc_hash::FxHashSet;

use crate::Result;
use crate::text::cursor::Cursor;

/// The globals that code or data names without arguments. Debug information doesn't count.
pub(super) fn addressed_globals(module: &Module) -> FxHashSet<GlobalId> {
    let text = module.source.text();
    let (mut cursor, mut addressed) = (Cursor::new(text, 0..text.len()), FxHashSet::default());
    // Malformed text is reported where it is read, and then nothing is compiled.
    while !cursor.is_at_end() && note_address(&mut cursor, module, &mut addressed).is_ok() {}
    addressed
}

/// Reads one token, or one piece of metadata.
fn note_address(cursor: &mut Cursor, module: &Module, addressed: &mut FxHashSet<GlobalId>) -> Result<()> {
    match cursor.peek() {
        b'@' => {
            let name = cursor.name(b'@')?;
            if cursor.peek() != b'(' {
                addressed.extend(module.global_named(&name));
            }
        }
        b'!' | b'#' => {
            cursor.skip_token()?;
            if cursor.peek() == b'(' {
                cursor.skip_token()?;
            }
        }
        b'"' | b'%' => cursor.skip_token()?,
        _ if cursor.peek_word().is_empty() => cursor.advance(1),
        _ => match (cursor.word(), cursor.peek()) {
            // A label may have any name.
            (_, b':') => {}
            (b"metadata", _) => cursor.skip_item()?,
            (b"blockaddress", _) => cursor.skip_token()?,
            _ => {}
        },
    }
    Ok(())
}
