//! Writes `.debug_aranges`, which tells a reader the unit of an address without its reading `.debug_info`.

use gimli::SectionId;

use super::units::Units;
use crate::image::Image;
use crate::relocated::Contents;

/// The table's own version, which is the same in DWARF 2 to 5.
const VERSION: u64 = 2;

/// `unit_offsets` are where the units start in `.debug_info`.
pub(super) fn address_ranges(image: &Image, units: &Units, unit_offsets: &[u32]) -> Contents {
    let mut contents = Contents::default();
    let address_size = units.encoding.address_size;
    for (unit, &offset) in units.all.iter().zip(unit_offsets).filter(|(unit, _)| !unit.runs.is_empty()) {
        let start = contents.bytes.len();
        contents.number(0, 4);
        contents.number(VERSION, 2);
        contents.offset(SectionId::DebugInfo, offset.into(), 4);
        // No segments. Each pair of an address and a length is aligned to its size.
        contents.bytes.extend([address_size, 0]);
        contents.bytes.resize(contents.bytes.len().next_multiple_of(2 * usize::from(address_size)), 0);
        for run in &unit.runs {
            contents.address(image.address_of(run.start), address_size);
            contents.number(run.size, address_size);
        }
        contents.number(0, address_size);
        contents.number(0, address_size);
        contents.state_length(start);
    }
    contents
}
