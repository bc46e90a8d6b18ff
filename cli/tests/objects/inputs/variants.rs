//! Enumerations with and without a field for their discriminant.
#![no_std]

pub enum Shape {
    Point,
    Line(u8),
    Box { width: i32, height: i32 },
}

#[unsafe(no_mangle)]
pub static SHAPE: Shape = Shape::Box { width: 3, height: -4 };
#[unsafe(no_mangle)]
pub static PRESENT: Option<char> = Some('x');
#[unsafe(no_mangle)]
pub static ABSENT: Option<char> = None;
