//! The reader of stack maps, on bytes written here and on llc's.

use clew_systems::inspect::Binary;
use clew_systems::inspect::stack_maps::{Location, StackMaps};

use crate::{Project, assert_in_order};

/// Little-endian fields, each with its size.
fn fields(fields: &[(usize, i64)]) -> Vec<u8> {
    fields.iter().flat_map(|&(bytes, value)| value.to_le_bytes().into_iter().take(bytes)).collect()
}

/// The map of one function with one record: three constants, then a location of each kind.
fn map(address: i64, frame_size: i64) -> Vec<u8> {
    let location = |(kind, register, offset)| fields(&[(2, kind), (2, 4), (2, register), (2, 0), (4, offset)]);
    let locations = [(4, 0, 8), (4, 0, 0), (4, 0, 2), (5, 0, 0), (1, 3, 0), (2, 7, 16), (3, 6, -8)];
    [
        fields(&[(4, 3), (4, 1), (4, 1), (4, 1), (8, address), (8, frame_size), (8, 1), (8, -1 << 40)]),
        fields(&[(8, 77), (4, 0x20), (2, 0), (2, 7)]),
        locations.map(location).concat(),
        fields(&[(4, 0), (2, 0), (2, 2), (2, 0), (1, 0), (1, 8), (2, 17), (1, 0), (1, 16), (4, 0)]),
    ]
    .concat()
}

#[test]
fn linked_maps_are_searched_by_return_address() {
    let maps = StackMaps::parse(&[map(0x9000, 24), vec![0; 8], map(0x1000, -1)].concat()).unwrap();
    let frame_size = |address| maps.record_at(address).map(|(function, _)| function.frame_size);
    assert_eq!([0x9020, 0x1020, 0x1021, 0x9021].map(frame_size), [Some(Some(24)), Some(None), None, None]);
    let (_, record) = maps.record_at(0x1020).unwrap();
    let statepoint = record.as_statepoint().unwrap();
    assert_eq!((record.id, statepoint.convention, statepoint.flags), (77, 8, 0));
    let in_register = Location::Register { register: 3, offset: 0, bytes: 4 };
    assert_eq!(statepoint.deopt_values, [Location::Constant { value: -1 << 40 }, in_register]);
    let in_memory = Location::Memory { register: 6, offset: -8, bytes: 4 };
    assert_eq!(statepoint.gc_values, [Location::Address { register: 7, offset: 16 }, in_memory]);
    let live_outs: Vec<_> = record.live_outs.iter().map(|it| (it.register, it.bytes)).collect();
    assert_eq!(live_outs, [(0, 8), (17, 16)]);
}

#[test]
fn a_damaged_map_is_an_error() {
    let whole = map(0x1000, 8);
    (1..whole.len()).for_each(|length| assert!(StackMaps::parse(&whole[..length]).is_err(), "{length}"));
    for (at, byte, phrase) in [
        (0, 2, "version 2"),
        (7, 0xff, "truncated"),
        (12, 2, "2 records"),
        (64, 9, "no kind"),
        (108, 1, "no constant 1"),
    ] {
        let mut damaged = whole.clone();
        damaged[at] = byte;
        assert_in_order(&StackMaps::parse(&damaged).unwrap_err().to_string(), &[phrase]);
    }
}

#[test]
#[ignore = "needs llc-22 and lld-22"]
fn llcs_maps_are_read_from_objects_and_linked_files() {
    let module = |name: &str, id: u32| {
        format!(
            "declare void @callee()
            define void @before_{name}() {{\n ret void\n }}
            define void @{name}(i32 %x) {{
              %slot = alloca i64
              call void @callee() \"statepoint-id\"=\"{id}\" [ \"deopt\"(i64 5000000000, i32 %x, ptr %slot) ]
              ret void
            }}"
        )
    };
    let project = Project::with(&[("a.ll", &module("first", 1)), ("b.ll", &module("second", 2))]);
    for (triple, stack_pointer) in [("x86_64-linux-gnu", "rsp"), ("aarch64-linux-gnu", "sp")] {
        project.succeed(&format!(
            "for m in a b; do llc-22 -mtriple={triple} -relocation-model=pic -filetype=obj $m.ll; done"
        ));
        for link in ["-r", "--unresolved-symbols=ignore-all", "-shared -z notext", "-shared -Bsymbolic -z notext"] {
            let shown = project.succeed(&format!("ld.lld-22 {link} a.o b.o -o both && clew inspect both --stack-maps"));
            let (in_memory, address) = (format!("4: [{stack_pointer} + "), format!("5: {stack_pointer} + "));
            let phrases = [
                "first: frame of",
                "record 1",
                "3: 5000000000",
                &in_memory,
                "4 bytes",
                &address,
                "second: frame",
                "record 2",
            ];
            assert_in_order(&shown, &phrases);
        }
        let maps = Binary::parse(&project.read("a.o")).unwrap().stack_maps().unwrap();
        let function = &maps.functions()[0];
        let (size, offset) = (function.frame_size.unwrap(), function.records[0].offset);
        let phrases = [format!("stack size: {size},"), format!("instruction offset: {offset}\n")];
        assert_in_order(&project.succeed("llvm-readobj-22 --stackmap a.o"), &[&phrases[0], &phrases[1]]);
        assert_in_order(
            &project.succeed("clew inspect a.o --stack-maps --format dot"),
            &["record 1\\l", "\"first\" -> "],
        );
    }
}
