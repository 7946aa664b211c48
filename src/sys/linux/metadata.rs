//! What is known of files and file systems.

use crate::base::{Error, Result};
use crate::sys::descriptor::Descriptor;
use crate::sys::file::Target;
use crate::sys::retry;
use std::ffi::{CStr, c_long};
use std::mem::MaybeUninit;

/// A time, as seconds and nanoseconds since 1970.
///
/// cbindgen:untagged
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct Timespec {
    /// Seconds.
    pub tv_sec: c_long,
    /// Nanoseconds.
    pub tv_nsec: c_long,
}

/// What `stat` says of a file, the same on every platform.
///
/// cbindgen:untagged
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct Stat {
    /// The device that holds the file.
    pub st_dev: u64,
    /// Its type and permissions.
    pub st_mode: u64,
    /// How many names it has.
    pub st_nlink: u64,
    /// Its owner.
    pub st_uid: u64,
    /// Its group.
    pub st_gid: u64,
    /// The device that it stands for, if it is one.
    pub st_rdev: u64,
    /// Its number on its device.
    pub st_ino: u64,
    /// Its size in bytes.
    pub st_size: u64,
    /// The best size for reads and writes.
    pub st_blksize: u64,
    /// How many blocks of 512 bytes it takes.
    pub st_blocks: u64,
    /// Zero on Linux.
    pub st_flags: u64,
    /// Zero on Linux.
    pub st_gen: u64,
    /// When it was last read.
    pub st_atim: Timespec,
    /// When it was last written.
    pub st_mtim: Timespec,
    /// When it or its metadata last changed.
    pub st_ctim: Timespec,
    /// When it was made, where that is recorded.
    pub st_birthtim: Timespec,
}

/// The types of directory entry, and of file.
///
/// cbindgen:prefix=UV_DIRENT_
#[derive(Clone, Copy, PartialEq)]
#[repr(i32)]
pub enum FileType {
    /// The file system does not say.
    Unknown,
    /// A regular file.
    File,
    /// A directory.
    Dir,
    /// A symbolic link.
    Link,
    /// A named pipe.
    Fifo,
    /// A socket.
    Socket,
    /// A character device.
    Char,
    /// A block device.
    Block,
}

impl FileType {
    /// From a `d_type`, which is also the top bits of a mode.
    pub(in crate::sys) fn from_entry(kind: u8) -> Self {
        match kind {
            libc::DT_REG => Self::File,
            libc::DT_DIR => Self::Dir,
            libc::DT_LNK => Self::Link,
            libc::DT_FIFO => Self::Fifo,
            libc::DT_SOCK => Self::Socket,
            libc::DT_CHR => Self::Char,
            libc::DT_BLK => Self::Block,
            _ => Self::Unknown,
        }
    }
}

impl Stat {
    /// The file's type.
    pub fn file_type(&self) -> FileType {
        FileType::from_entry((self.st_mode >> 12) as u8 & 0xf)
    }
}

/// Reads a file's metadata.
#[inline(always)]
pub fn stat(target: Target) -> Result<Stat> {
    let (start, path, flags) = match target {
        Target::Path(path) => (libc::AT_FDCWD, path, 0),
        Target::Link(path) => (libc::AT_FDCWD, path, libc::AT_SYMLINK_NOFOLLOW),
        // A negative number could be taken for `AT_FDCWD`.
        Target::Open(fd) => (fd.0.max(-1), c"", libc::AT_EMPTY_PATH),
    };
    let (mut raw, wanted) = (MaybeUninit::zeroed(), libc::STATX_BASIC_STATS | libc::STATX_BTIME);
    // SAFETY: the path is NUL-terminated, and `raw` is writable.
    match retry(|| unsafe { libc::statx(start, path.as_ptr(), flags, wanted, raw.as_mut_ptr()) }) {
        // SAFETY: it is only integers.
        Ok(0) => Ok(from_statx(unsafe { raw.assume_init_ref() })),
        // Some seccomp filters and file systems refuse `statx`.
        Ok(_) | Err(Error::EPERM | Error::ENOSYS | Error::EINVAL | Error::ENOTSUP) => {
            let mut raw = MaybeUninit::zeroed();
            // SAFETY: as above.
            retry(|| unsafe { libc::fstatat(start, path.as_ptr(), raw.as_mut_ptr(), flags) })?;
            // SAFETY: as above.
            Ok(from_stat(unsafe { raw.assume_init_ref() }))
        }
        Err(error) => Err(error),
    }
}

fn from_statx(raw: &libc::statx) -> Stat {
    let time = |time: libc::statx_timestamp| Timespec {
        tv_sec: time.tv_sec,
        tv_nsec: time.tv_nsec.into(),
    };
    Stat {
        st_dev: libc::makedev(raw.stx_dev_major, raw.stx_dev_minor),
        st_mode: raw.stx_mode.into(),
        st_nlink: raw.stx_nlink.into(),
        st_uid: raw.stx_uid.into(),
        st_gid: raw.stx_gid.into(),
        st_rdev: libc::makedev(raw.stx_rdev_major, raw.stx_rdev_minor),
        st_ino: raw.stx_ino,
        st_size: raw.stx_size,
        st_blksize: raw.stx_blksize.into(),
        st_blocks: raw.stx_blocks,
        st_atim: time(raw.stx_atime),
        st_mtim: time(raw.stx_mtime),
        st_ctim: time(raw.stx_ctime),
        st_birthtim: time(raw.stx_btime),
        ..Stat::default()
    }
}

#[cold]
#[allow(clippy::unnecessary_cast, reason = "the widths differ between processors")]
fn from_stat(raw: &libc::stat) -> Stat {
    let changed = Timespec { tv_sec: raw.st_ctime, tv_nsec: raw.st_ctime_nsec };
    Stat {
        st_dev: raw.st_dev,
        st_mode: raw.st_mode.into(),
        st_nlink: raw.st_nlink as u64,
        st_uid: raw.st_uid.into(),
        st_gid: raw.st_gid.into(),
        st_rdev: raw.st_rdev,
        st_ino: raw.st_ino,
        st_size: raw.st_size as u64,
        st_blksize: raw.st_blksize as u64,
        st_blocks: raw.st_blocks as u64,
        st_atim: Timespec { tv_sec: raw.st_atime, tv_nsec: raw.st_atime_nsec },
        st_mtim: Timespec { tv_sec: raw.st_mtime, tv_nsec: raw.st_mtime_nsec },
        st_ctim: changed,
        st_birthtim: changed,
        ..Stat::default()
    }
}

/// What `statfs` says of a file system.
#[repr(C)]
pub struct StatFs {
    /// Its magic number.
    f_type: u64,
    /// The best size for reads and writes.
    f_bsize: u64,
    /// Its blocks.
    f_blocks: u64,
    /// Its free blocks.
    f_bfree: u64,
    /// Those that any user may have.
    f_bavail: u64,
    /// How many files it has room for.
    f_files: u64,
    /// How many more.
    f_ffree: u64,
    /// The size of a block.
    f_frsize: u64,
    /// Zero.
    f_spare: [u64; 3],
}

fn read_statfs(call: impl Fn(*mut libc::statfs) -> i32) -> Result<StatFs> {
    let mut raw = MaybeUninit::zeroed();
    retry(|| call(raw.as_mut_ptr()))?;
    // SAFETY: it is only integers.
    let raw = unsafe { raw.assume_init() };
    Ok(StatFs {
        f_type: raw.f_type as u64,
        f_bsize: raw.f_bsize as u64,
        f_blocks: raw.f_blocks,
        f_bfree: raw.f_bfree,
        f_bavail: raw.f_bavail,
        f_files: raw.f_files,
        f_ffree: raw.f_ffree,
        f_frsize: raw.f_frsize as u64,
        f_spare: [0; 3],
    })
}

/// Reads the metadata of the file system that holds `path`.
pub fn stat_file_system(path: &CStr) -> Result<StatFs> {
    // SAFETY: the path is NUL-terminated, and `raw` is writable.
    read_statfs(|raw| unsafe { libc::statfs(path.as_ptr(), raw) })
}

/// Whether the file is on a Windows share, where permissions often cannot be changed.
pub fn is_on_windows_share(fd: Descriptor) -> bool {
    const SMB: [u32; 3] = [0x517b, 0xfe53_4d42, 0xff53_4d42];
    // SAFETY: `raw` is writable.
    read_statfs(|raw| unsafe { libc::fstatfs(fd.0, raw) })
        .is_ok_and(|system| SMB.contains(&(system.f_type as u32)))
}
