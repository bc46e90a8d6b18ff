//! The `va_arg` instruction, on lists that C starts, long enough to run out of each kind of register.

use crate::support::{LEVELS, Target, Workshop, on_each_target};

on_each_target!(each_type_is_read_where_c_put_it);

/// C's names and the IR's. The last two need a 64-bit target.
const TYPES: [(&str, &str); 6] = [
    ("int", "i32"),
    ("double", "double"),
    ("long long", "i64"),
    ("char *", "ptr"),
    ("__int128", "i128"),
    ("floats", "<4 x float>"),
];
const ARGUMENTS: usize = 40;

fn each_type_is_read_where_c_put_it(target: &Target) {
    let types = &TYPES[..if target.architecture.ends_with("64") { 6 } else { 4 }];
    let chosen = || (0..ARGUMENTS).map(|row| (row, types[(row + row / 7) % types.len()]));
    let mut ir = "define void @next(ptr %list, ptr %rows) {\n".to_owned();
    ir.extend(chosen().map(|(row, (_, ty))| {
        format!(
            "%v{row} = va_arg ptr %list, {ty}\n%p{row} = getelementptr [16 x i8], ptr %rows, i32 {row}\n\
             store {ty} %v{row}, ptr %p{row}\n"
        )
    }));
    ir += "ret void\n}\n";
    let arguments: String = chosen().map(|(row, (ty, _))| format!(", *({ty} *)given[{row}]")).collect();
    let checks: String =
        chosen().map(|(row, (ty, _))| format!("same += !memcmp(given[{row}], seen[{row}], sizeof({ty}));")).collect();
    let c = format!(
        r#"#include <stdarg.h>
        #include <stdio.h>
        #include <string.h>
        typedef float floats __attribute__((vector_size(16)));
        _Alignas(16) char given[{ARGUMENTS}][16], seen[{ARGUMENTS}][16];
        void next(va_list *, void *);
        void start(int first, ...) {{ va_list list; va_start(list, first); next(&list, seen); va_end(list); }}
        int main(void) {{
            int same = 0;
            for (int at = 0; at < sizeof given; at++) given[at / 16][at % 16] = at % 101;
            start(0{arguments});
            {checks}
            printf("%d", same);
        }}"#
    );
    let workshop = Workshop::new(target);
    let (module, driver) = (workshop.write("module.ll", ir), workshop.write("driver.c", c));
    for level in LEVELS {
        let program = workshop.link(&[&workshop.compile(&module, &[level]), &driver]);
        assert_eq!(String::from_utf8_lossy(&workshop.run(&program, &[])), ARGUMENTS.to_string(), "at {level}");
    }
}
