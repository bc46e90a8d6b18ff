//! How MIR, reports and explanations spell symbols and unwind rules.

use clew_engine::Symbol;
use clew_engine::generic::Unwind;
use clew_module::Module;

/// A symbol as an operand has it.
pub fn symbol_text(symbol: Symbol, module: &Module, externals: &[std::borrow::Cow<str>]) -> String {
    match symbol {
        Symbol::Global(id) => format!("@{}", quoted_name(&module.global(id).name)),
        Symbol::External(index) => format!("&{}", quoted_name(externals[index as usize].as_bytes())),
        Symbol::Pool(index) => format!("%const.{index}"),
        Symbol::JumpTable(index) => format!("%jump-table.{index}"),
        Symbol::BlockAddress(index) => format!("%block-address.{index}"),
        Symbol::Fragment(index) => format!("%fragment.{index}"),
    }
}

/// A name as IR writes it, in double quotes if it needs them.
pub fn quoted_name(name: &[u8]) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.$".contains(byte);
    if !name.is_empty() && name.iter().all(is_plain) {
        return String::from_utf8_lossy(name).into_owned();
    }
    let mut text = String::from('"');
    for byte in name {
        if is_plain(byte) { text.push(char::from(*byte)) } else { text.push_str(&format!("\\{byte:02X}")) }
    }
    text + "\""
}

/// A change of the unwind rules, as `CFI_INSTRUCTION` states it.
pub fn unwind_text(rule: Unwind, name: impl Fn(clew_engine::Register) -> String) -> String {
    match rule {
        Unwind::Cfa(register, offset) => format!("def_cfa {}, {offset}", name(register)),
        Unwind::CfaRegister(register) => format!("def_cfa_register {}", name(register)),
        Unwind::CfaOffset(offset) => format!("def_cfa_offset {offset}"),
        Unwind::Saved(register, offset) => format!("offset {}, {offset}", name(register)),
        Unwind::SignatureToggled => "negate_ra_sign_state".to_owned(),
        Unwind::Restored(register) => format!("restore {}", name(register)),
    }
}
