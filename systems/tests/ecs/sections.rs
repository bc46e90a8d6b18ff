//! Sections that a system writes, as the linker and the running program see them.

use clew_systems::engine::SectionAccess::{ReadOnly, Writable};
use clew_systems::engine::bevy_ecs::prelude::{Res, ResMut};
use clew_systems::engine::{Edit, Flags, Operand, Placement, Sections, Signature, Symbol, SystemEntry};
use clew_systems::{Names, RelocationModel, Stage};
use object::{Object, ObjectSection};

use crate::*;

/// Each row has a count, the function, the return address of its first call, and the second byte of `marker`.
const DRIVER: &str = r#"
#include <stdio.h>
struct row { long count; void (*function)(void); void *return_address; char *letter; };
extern struct row __start_rows[], __stop_rows[];
char marker[] = "ab";
void first(void), second(void);
void enter(struct row *row) { row->count += row->return_address == __builtin_return_address(0) ? 1 : 1000; }
int main(void) {
    first(), second(), second();
    for (struct row *row = __start_rows; row < __stop_rows; row++) {
        const char *name = row->function == first ? "first" : row->function == second ? "second" : "other";
        printf("%s:%ld%c ", name, row->count, *row->letter);
    }
}
"#;

const TWO_FUNCTIONS: &str = "define void @first() { ret void } define void @second() { ret void }";

fn call_on_entry(mut function: Edit, names: Res<Names>) {
    let enter = Operand::symbol(names.declare(&mut function, "enter"));
    let row = Operand::symbol(names.declare(&mut function, "row"));
    let last = function.last(function.entry()).unwrap();
    function.before(last).call(enter, &Signature::new(&[names.pointer_type()], &[]), &[row]);
}

fn write_row(mut function: Edit, names: Res<Names>, placement: Res<Placement>, mut sections: ResMut<Sections>) {
    let (row, marker) = (names.declare(&mut function, "row"), names.declare(&mut function, "marker"));
    let mut from_call = placement.instructions.iter().skip_while(|placed| !function.is_call(placed.entity));
    let call = from_call.next().unwrap();
    let slot = from_call.next().filter(|next| function.instruction(next.entity).flags.contains(Flags::IN_DELAY_SLOT));
    let piece = sections.add("rows", Writable, 1);
    piece
        .define(row)
        .bytes(&[0])
        .pointer(names.own_symbol(), 0)
        .code_pointer(slot.unwrap_or(call).end)
        .pointer(marker, 1);
}

fn row_writer(configure: impl FnOnce(&mut Options)) -> Compiler {
    let mut options = Options::default();
    configure(&mut options);
    let systems =
        [SystemEntry::new(Stage::Load, "enter", call_on_entry), SystemEntry::new(Stage::Collect, "row", write_row)];
    configured(options, systems)
}

fn adding(add: fn(&mut Sections, &mut Edit, &Names)) -> Compiler {
    let system = move |mut sections: ResMut<Sections>, mut function: Edit, names: Res<Names>| {
        add(&mut sections, &mut function, &names)
    };
    compiler_with([SystemEntry::new(Stage::Collect, "add", system)])
}

#[test]
fn the_program_finds_each_functions_row() {
    for (model, flag) in [(RelocationModel::Pic, "-pie"), (RelocationModel::Static, "-no-pie")] {
        let object = compile(&row_writer(|options| options.relocation_model = model), TWO_FUNCTIONS).unwrap();
        assert_eq!(run(&[&object], DRIVER, &[flag]), "first:1b second:2b ");
    }
}

#[test]
#[ignore = "needs the cross gccs and qemu-user"]
fn the_program_finds_each_functions_row_on_other_targets() {
    for (triple, qemu) in [
        ("aarch64-linux-gnu", "qemu-aarch64"),
        ("arm-linux-gnueabihf", "qemu-arm"),
        ("mipsel-linux-gnu", "qemu-mipsel"),
    ] {
        for (model, flags) in [(RelocationModel::Pic, &["-fPIE", "-pie"][..]), (RelocationModel::Static, &["-no-pie"])]
        {
            let compiler = row_writer(|options| {
                options.target = Some(triple.to_owned());
                options.relocation_model = model;
            });
            let object = compile(&compiler, TWO_FUNCTIONS).unwrap();
            // On MIPS the C library's own objects make the linker warn of an executable stack.
            let flags = [flags, &["-Wl,--no-warn-execstack"]].concat();
            let output = run_with(
                &format!("{triple}-gcc"),
                &[qemu, "-L", &format!("/usr/{triple}")],
                &[&object],
                DRIVER,
                &flags,
            );
            assert_eq!(output, "first:1b second:2b ", "{triple}");
        }
    }
}

#[test]
fn a_piece_goes_with_its_comdat() {
    let shared = "$second = comdat any define linkonce_odr void @second() comdat { ret void }";
    let compiler = row_writer(|_| {});
    let one = compile(&compiler, &format!("define void @first() {{ ret void }} {shared}")).unwrap();
    let other = compile(&compiler, shared).unwrap();
    assert_eq!(run(&[&one, &other], DRIVER, &[]), "first:1b second:2b ");
}

#[test]
fn a_piece_is_collected_with_its_function() {
    let ir = format!("define void @unused() {{ ret void }} {TWO_FUNCTIONS}");
    let object = compile(&row_writer(|options| options.function_sections = true), &ir).unwrap();
    assert_eq!(run(&[&object], DRIVER, &[]), "other:0b first:1b second:2b ");
    assert_eq!(run(&[&object], DRIVER, &["-Wl,--gc-sections,-z,start-stop-gc"]), "first:1b second:2b ");
}

#[test]
fn read_only_pointers_need_no_text_relocation() {
    let compiler = adding(|sections, _, _| _ = sections.add("starts", ReadOnly, 1).code_pointer(0));
    let driver = "#include <stdio.h>\nextern void *const __start_starts[]; void second(void);
        int main(void) { printf(\"%d\", __start_starts[1] == second); }";
    assert_eq!(run(&[&compile(&compiler, TWO_FUNCTIONS).unwrap()], driver, &["-pie", "-Wl,-z,text"]), "1");
}

#[test]
fn pieces_are_aligned_and_in_source_order_on_any_number_of_threads() {
    let compiler = adding(|sections, function, names| {
        sections.add("names", ReadOnly, 4).bytes(names.symbol(function, names.own_symbol()).as_bytes());
    });
    let ir = many_functions(100);
    let object = compile_on_threads(&compiler, &ir, 2);
    let file = object::File::parse(&*object).unwrap();
    let section = file.section_by_name("names").unwrap();
    let expected: String = (0..100).map(|n| format!("f{n:\0<3}")).collect();
    assert_eq!(section.data().unwrap(), expected.trim_end_matches('\0').as_bytes());
    assert_eq!(section.align(), 4);
    assert_eq!(object, compile_on_threads(&compiler, &ir, 1));
    let with_symbols = row_writer(|_| {});
    assert_eq!(compile_on_threads(&with_symbols, &ir, 2), compile_on_threads(&with_symbols, &ir, 1));
}

#[test]
fn a_piece_that_cannot_be_written_is_an_error() {
    let ir = format!("@local = thread_local global i32 0 @taken = global i32 1, section \"taken\" {TWO_FUNCTIONS}");
    let refused = |phrase, add| assert_refused(&adding(add), &ir, phrase);
    refused("can't be empty", |sections, _, _| _ = sections.add("", ReadOnly, 1));
    refused("zero byte", |sections, _, _| _ = sections.add("a\0b", ReadOnly, 1));
    refused("`.text`: the name is reserved", |sections, _, _| _ = sections.add(".text", ReadOnly, 1));
    refused("reserved", |sections, _, _| _ = sections.add("xray_fn_idx", ReadOnly, 1));
    refused("alignment, 0,", |sections, _, _| _ = sections.add("mine", ReadOnly, 0));
    refused("alignment, 2147483648,", |sections, _, _| _ = sections.add("mine", ReadOnly, 1 << 31));
    refused("with other flags", |sections, _, _| _ = sections.add("taken", ReadOnly, 1));
    refused("a piece from `first` disagree", |sections, _, names| {
        sections.add("mine", if names.global("first") == Some(names.own_symbol()) { Writable } else { ReadOnly }, 1);
    });
    refused("offset 4096", |sections, _, _| _ = sections.add("mine", Writable, 1).code_pointer(4096));
    refused("not a symbol of this", |sections, _, _| {
        _ = sections.add("mine", Writable, 1).pointer(Symbol::External(9), 0)
    });
    refused("thread-local", |sections, _, names| {
        _ = sections.add("mine", Writable, 1).pointer(names.global("local").unwrap(), 0)
    });
    refused("belongs to the module", |sections, _, names| {
        _ = sections.add("mine", Writable, 1).define(names.own_symbol())
    });
    refused("define `label` twice", |sections, function, _| {
        let label = function.declare_symbol("label");
        sections.add("mine", Writable, 1).define(label).define(label);
    });
}
