//! Writing a file whole or not at all.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use tempfile::{Builder, TempPath};

/// The umask narrows this, as it does for any new file.
const MODE: u32 = 0o666;
const TEMPORARY_PREFIX: &str = ".clew";
/// Linux follows no more in a row.
const MAX_LINKS: usize = 40;

/// Writes a file so that neither an interrupt nor a full disk leaves part of it, or harms what was there before.
pub fn write_whole_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if !is_replaceable(path) {
        return fs::write(path, bytes);
    }
    let behind_links = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = behind_links.parent().unwrap_or(Path::new("."));
    let written = write_then_name(folder, bytes).or_else(|_| name_then_write(folder, bytes))?;
    if exchange(&written, &behind_links) {
        Ok(())
    } else {
        written.persist(&behind_links).map_err(|failure| failure.error)
    }
}

/// Whether a new file may take the place of what is at a path. A device or a pipe has no older content to keep, and
/// whoever names a descriptor, such as `/dev/fd/3`, will read the file that it has open.
pub fn is_replaceable(path: &Path) -> bool {
    !fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) && !leads_to_descriptor(path)
}

fn leads_to_descriptor(path: &Path) -> bool {
    let mut link = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(destination) = fs::read_link(&link) else { return false };
        let Ok(folder) = fs::canonicalize(Path::new(".").join(link.parent().unwrap_or(&link))) else { return false };
        if folder.starts_with("/proc") && folder.ends_with("fd") {
            return true;
        }
        link = folder.join(destination);
    }
    false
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
    // With `tempfile_in`, an error would name the temporary file, which means nothing to the user.
    let create = |path: &Path| fs::File::options().write(true).create_new(true).mode(MODE).open(path);
    let mut file = Builder::new().prefix(TEMPORARY_PREFIX).make_in(folder, create)?;
    file.as_file_mut().write_all(bytes)?;
    Ok(file.into_temp_path())
}
