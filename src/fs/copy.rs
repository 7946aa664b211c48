//! Copying between files.

use crate::base::{Error, Result};
use crate::sys::descriptor::{Descriptor, OwnedDescriptor};
use crate::sys::file::{self, Target, Time, flags};
use crate::sys::metadata::{self, FileType, Stat};
use crate::sys::transfer;
use std::ffi::{CStr, c_int};

bitflags::bitflags! {
    /// Options of `uv_fs_copyfile`.
    ///
    /// cbindgen:prefix=UV_FS_COPYFILE_
    #[derive(Clone, Copy)]
    #[repr(transparent)]
    pub struct CopyFlags: c_int {
        /// Fails with `UV_EEXIST` if the target exists.
        const EXCL = 1;
        /// Shares the source's blocks where the file system can.
        const FICLONE = 2;
        /// Shares the source's blocks, or fails.
        const FICLONE_FORCE = 4;
    }
}

/// Copies up to `length` bytes by the quickest means that the two descriptors allow, and says how
/// many. An error counts only if nothing was copied.
pub fn send_file(from: Descriptor, offset: i64, to: Descriptor, length: usize) -> Result<usize> {
    match transfer::copy_range(from, offset, to, length) {
        // These two are not files on one file system.
        Err(Error::EINVAL | Error::EXDEV | Error::ENOTSUP | Error::EIO | Error::ESPIPE) => {}
        Err(error) if error.may_be_filtered() => {}
        // Linux 5.3 to 5.18 says this at the start of a file in /sys, too.
        Ok(0) => {}
        result => return result,
    }
    let (mut sent, mut is_by_hand) = (0, false);
    while sent < length {
        let (offset, left) = (offset.saturating_add(sent as i64), length - sent);
        let copy = if is_by_hand { copy_by_hand } else { transfer::send_file };
        match copy(from, offset, to, left) {
            Ok(0) => break,
            Ok(count) => sent += count,
            Err(Error::EAGAIN) if !is_by_hand && to.wait_until_writable().is_ok() => {}
            Err(Error::EINVAL | Error::ESPIPE | Error::ENOSYS | Error::EPERM | Error::EIO)
                if !is_by_hand =>
            {
                is_by_hand = true
            }
            Err(error) if sent == 0 => return Err(error),
            Err(_) => break,
        }
    }
    Ok(sent)
}

#[cold]
fn copy_by_hand(from: Descriptor, offset: i64, to: Descriptor, length: usize) -> Result<usize> {
    let mut room = [0; 8 << 10];
    let length = length.min(room.len());
    let count = match from.read_bytes_at(&mut room[..length], Some(offset)) {
        Err(Error::ESPIPE) => from.read_bytes(&mut room[..length]),
        result => result,
    }?;
    to.write_all(&room[..count]).map(|()| count)
}

/// Exit waits for a copy, so that must not wait for the other end of a FIFO.
fn open_at_once(path: &CStr, flags: c_int, mode: u32) -> Result<OwnedDescriptor> {
    match OwnedDescriptor::open(path, flags | flags::NONBLOCKING, mode) {
        // Someone holds a lease on the file, and has a bounded time to give it up.
        Err(Error::EAGAIN) => OwnedDescriptor::open(path, flags, mode),
        result => result,
    }
}

/// Makes `to` a copy of `from`, with its permissions. A copy that fails half way is removed.
pub fn copy_file(from: &CStr, to: &CStr, options: CopyFlags) -> Result {
    let source = open_at_once(from, flags::READ, 0)?;
    let original = metadata::stat(Target::Open(*source))?;
    if original.file_type() == FileType::Dir {
        return Err(Error::EISDIR);
    }
    let exclusive = if options.contains(CopyFlags::EXCL) { flags::EXCLUSIVE } else { 0 };
    let target =
        open_at_once(to, flags::WRITE | flags::CREATE | exclusive, original.st_mode as u32)?;
    let before = metadata::stat(Target::Open(*target))?;
    if (before.st_dev, before.st_ino) == (original.st_dev, original.st_ino) {
        return Ok(());
    }
    // This also refuses a device or a FIFO, before anything could remove it.
    if before.st_size > 0 || before.file_type() != FileType::File {
        file::truncate(*target, 0)?;
    }
    let filled = fill(*source, &original, *target, options);
    filled.and(target.release().close()).inspect_err(|_| {
        // The first error is the one to report.
        let _ = file::unlink(to);
    })
}

fn fill(source: Descriptor, original: &Stat, target: Descriptor, options: CopyFlags) -> Result {
    let times =
        [original.st_atim, original.st_mtim].map(|time| Time::At(time.tv_sec, time.tv_nsec));
    // Only the owner may set times, and only root the owner; the copy is good without either.
    let _ = file::set_times(Target::Open(target), times);
    let _ = file::set_owner(Target::Open(target), original.st_uid as u32, original.st_gid as u32);
    match file::set_mode(Target::Open(target), original.st_mode as u32) {
        Err(Error::EPERM) if metadata::is_on_windows_share(target) => {}
        result => result?,
    }
    if options.intersects(CopyFlags::FICLONE | CopyFlags::FICLONE_FORCE) {
        let cloned = transfer::clone_file(source, target);
        if cloned.is_ok() || options.contains(CopyFlags::FICLONE_FORCE) {
            return cloned;
        }
    }
    let (mut copied, size) = (0, original.st_size as usize);
    while copied < size {
        match send_file(source, copied as i64, target, size - copied)? {
            // The source has shrunk.
            0 => break,
            count => copied += count,
        }
    }
    Ok(())
}
