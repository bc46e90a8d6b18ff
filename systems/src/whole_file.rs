//! Writing a file whole or not at all.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::{Builder, TempPath};

/// The umask narrows this, as it does for any new file.
const MODE: u32 = 0o666;
const TEMPORARY_PREFIX: &str = ".clew";

/// Writes a file so that neither an interrupt nor a full disk leaves part of it, or harms what was there before.
pub fn write_whole_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // A device or a pipe can't be replaced, and has no older content to keep.
    if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return fs::write(path, bytes);
    }
    let behind_links = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = behind_links.parent().unwrap_or(Path::new("."));
    let written = write_then_name(folder, bytes).or_else(|_| name_then_write(folder, bytes))?;
    if exchange(&written, &behind_links) { Ok(()) } else { written.persist(&behind_links).map_err(|it| it.error) }
}

/// Swaps two files, if both exist. When one is renamed over the other, ext4 first waits to allocate its blocks.
#[cfg(target_os = "linux")]
fn exchange(first: &Path, second: &Path) -> bool {
    use rustix::fs::{CWD, RenameFlags, renameat_with};

    renameat_with(CWD, first, CWD, second, RenameFlags::EXCHANGE).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn exchange(_: &Path, _: &Path) -> bool {
    false
}

/// The file has no name until it is complete, so a process that is killed leaves nothing. Not every file system can.
#[cfg(target_os = "linux")]
fn write_then_name(folder: &Path, bytes: &[u8]) -> io::Result<TempPath> {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};

    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    let mut file = fs::File::from(open(folder, flags, Mode::from_raw_mode(MODE))?);
    file.write_all(bytes)?;
    let handle = format!("/proc/self/fd/{}", file.as_raw_fd());
    let name = |path: &Path| Ok(linkat(CWD, &handle, CWD, path, AtFlags::SYMLINK_FOLLOW)?);
    Ok(Builder::new().prefix(TEMPORARY_PREFIX).make_in(folder, name)?.into_temp_path())
}

#[cfg(not(target_os = "linux"))]
fn write_then_name(_: &Path, _: &[u8]) -> io::Result<TempPath> {
    Err(io::ErrorKind::Unsupported.into())
}

fn name_then_write(folder: &Path, bytes: &[u8]) -> io::Result<TempPath> {
    let created = Builder::new().prefix(TEMPORARY_PREFIX).permissions(Permissions::from_mode(MODE)).tempfile_in(folder);
    // The error would name the temporary file, which means nothing to the user.
    let mut file = created.map_err(|error| io::Error::from(error.kind()))?;
    file.as_file_mut().write_all(bytes)?;
    Ok(file.into_temp_path())
}
