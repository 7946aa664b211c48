//! Which call made a file request.

use num_enum::{IntoPrimitive, TryFromPrimitive};

/// Which call made a file request.
///
/// cbindgen:prefix=UV_FS_
#[derive(Clone, Copy, IntoPrimitive, TryFromPrimitive)]
#[repr(i32)]
pub enum FsType {
    /// None.
    Unknown = -1,
    /// Never used.
    Custom,
    /// `uv_fs_open`.
    Open,
    /// `uv_fs_close`.
    Close,
    /// `uv_fs_read`.
    Read,
    /// `uv_fs_write`.
    Write,
    /// `uv_fs_sendfile`.
    Sendfile,
    /// `uv_fs_stat`.
    Stat,
    /// `uv_fs_lstat`.
    Lstat,
    /// `uv_fs_fstat`.
    Fstat,
    /// `uv_fs_ftruncate`.
    Ftruncate,
    /// `uv_fs_utime`.
    Utime,
    /// `uv_fs_futime`.
    Futime,
    /// `uv_fs_access`.
    Access,
    /// `uv_fs_chmod`.
    Chmod,
    /// `uv_fs_fchmod`.
    Fchmod,
    /// `uv_fs_fsync`.
    Fsync,
    /// `uv_fs_fdatasync`.
    Fdatasync,
    /// `uv_fs_unlink`.
    Unlink,
    /// `uv_fs_rmdir`.
    Rmdir,
    /// `uv_fs_mkdir`.
    Mkdir,
    /// `uv_fs_mkdtemp`.
    Mkdtemp,
    /// `uv_fs_rename`.
    Rename,
    /// `uv_fs_scandir`.
    Scandir,
    /// `uv_fs_link`.
    Link,
    /// `uv_fs_symlink`.
    Symlink,
    /// `uv_fs_readlink`.
    Readlink,
    /// `uv_fs_chown`.
    Chown,
    /// `uv_fs_fchown`.
    Fchown,
    /// `uv_fs_realpath`.
    Realpath,
    /// `uv_fs_copyfile`.
    Copyfile,
    /// `uv_fs_lchown`.
    Lchown,
    /// `uv_fs_opendir`.
    Opendir,
    /// `uv_fs_readdir`.
    Readdir,
    /// `uv_fs_closedir`.
    Closedir,
    /// `uv_fs_statfs`.
    Statfs,
    /// `uv_fs_mkstemp`.
    Mkstemp,
    /// `uv_fs_lutime`.
    Lutime,
}

impl FsType {
    /// The name that traces use.
    pub fn label(self) -> &'static str {
        const CALLS: [&str; 36] = [
            "fs_open",
            "fs_close",
            "fs_read",
            "fs_write",
            "fs_sendfile",
            "fs_stat",
            "fs_lstat",
            "fs_fstat",
            "fs_ftruncate",
            "fs_utime",
            "fs_futime",
            "fs_access",
            "fs_chmod",
            "fs_fchmod",
            "fs_fsync",
            "fs_fdatasync",
            "fs_unlink",
            "fs_rmdir",
            "fs_mkdir",
            "fs_mkdtemp",
            "fs_rename",
            "fs_scandir",
            "fs_link",
            "fs_symlink",
            "fs_readlink",
            "fs_chown",
            "fs_fchown",
            "fs_realpath",
            "fs_copyfile",
            "fs_lchown",
            "fs_opendir",
            "fs_readdir",
            "fs_closedir",
            "fs_statfs",
            "fs_mkstemp",
            "fs_lutime",
        ];
        CALLS.get((self as usize).wrapping_sub(Self::Open as usize)).unwrap_or(&"fs")
    }
}
