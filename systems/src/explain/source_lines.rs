//! Which code each line of the source has.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use clew_engine::MetadataId;
use clew_machine::compiled::DebugRecords;
use clew_module::metadata::{Key, Metadata, Node};

use super::SourceLine;

/// By offset: the scope of the innermost inlined call that has that byte, or 0.
pub(super) fn frames_by_offset(records: &DebugRecords, size: u32) -> Vec<usize> {
    let mut frames = vec![0; size as usize];
    for (index, scope) in records.scopes.iter().enumerate().filter(|(_, scope)| scope.call.is_some()) {
        for code in &scope.ranges {
            frames[code.start.min(size) as usize..code.end.min(size) as usize].fill(index);
        }
    }
    frames
}

/// The scope of the function or the inlined call that a scope is in.
pub(super) fn frame_of(records: &DebugRecords, scope: Option<usize>) -> usize {
    let mut outwards = std::iter::successors(scope, |&inner| records.scopes[inner].parent);
    outwards.find(|&index| records.scopes[index].call.is_some()).unwrap_or(0)
}

pub(super) fn source_lines(records: &DebugRecords, frames: &[usize], metadata: &Metadata) -> Vec<SourceLine> {
    let mut lines = BTreeMap::<(usize, Option<MetadataId>, u32), Vec<Range<u32>>>::new();
    let ends = records.rows.iter().skip(1).map(|row| row.offset).chain([u32::MAX]);
    for (row, end) in records.rows.iter().zip(ends) {
        let mut start = row.offset;
        let owners = frames.get(start as usize..frames.len().min(end as usize)).unwrap_or_default();
        for run in owners.chunk_by(usize::eq) {
            lines.entry((run[0], row.file, row.line)).or_default().push(start..start + run.len() as u32);
            start += run.len() as u32;
        }
    }
    for scope in &records.scopes {
        let Some(call) = scope.call else { continue };
        let file = metadata.node(call.scope).node(Key::File).map(|file| file.id);
        lines.entry((frame_of(records, scope.parent), file, call.line)).or_default().extend(scope.ranges.clone());
    }
    let line = |((frame, file, line), mut code): (_, Vec<Range<u32>>)| {
        code.sort_by_key(|code| code.start);
        code.dedup_by(|next, last| (next.start <= last.end).then(|| last.end = last.end.max(next.end)).is_some());
        let file: Option<MetadataId> = file;
        Some(SourceLine { file: path_of(metadata.node(file?)), line, frame, code })
    };
    lines.into_iter().filter_map(line).filter(|line| line.line != 0 && !line.code.is_empty()).collect()
}

/// Of a `DIFile`.
pub(super) fn path_of(file: Node) -> PathBuf {
    let text = |key| String::from_utf8_lossy(&file.text(key).unwrap_or_default()).into_owned();
    [text(Key::Directory), text(Key::FileName)].iter().collect()
}
