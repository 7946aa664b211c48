//! The `uv_fs_` calls.
//!
//! With a callback each returns 0 and works on the pool. Without one it works at once, needs no
//! loop, and returns its result. Either way `uv_fs_req_cleanup` frees what the request holds.

use super::convert::{self, Code};
use crate::base::buffer::{self, Buffer, MAX_TRANSFER};
use crate::base::{Error, Ref, Result, Text, Uninit};
use crate::event_loop::Loop;
use crate::fs::call_type::FsType;
use crate::fs::copy::CopyFlags;
use crate::fs::directory::Directory;
use crate::fs::operation::{Offset, Operation, Subject};
use crate::fs::request::{Call, FsCallback, FsRequest};
use crate::sys::descriptor::Descriptor;
use libc::{gid_t, uid_t};
use std::ffi::{c_int, c_uint};
use std::{cell::Cell, slice};

type MaybeLoop = Option<Ref<Loop>>;
type Memory = Option<Uninit<FsRequest>>;
type Path = Option<Text>;

/// The arguments that every call has: the loop, the request and the callback.
struct Common(MaybeLoop, Memory, FsCallback);

impl Common {
    fn run(self, fs_type: FsType, operation: Operation, paths: &[Path]) -> c_int {
        self.start(fs_type, Ok(Call { operation, paths, buffers: &[] }))
    }

    /// The request is set up even if the call's own arguments are refused.
    #[inline(never)]
    fn start(self, fs_type: FsType, call: Result<Call>) -> c_int {
        let Self(event_loop, Some(memory), callback) = self else { return Error::EINVAL.code() };
        // SAFETY: the memory is readable, and this field may hold anything.
        let statbuf = unsafe { (&raw const (*memory.as_ptr()).statbuf).read() }.into_inner();
        FsRequest::init(memory, event_loop, fs_type, callback, statbuf).start(call).code()
    }
}

fn transfer(operation: Operation, buffers: &[Buffer]) -> Result<Call<'_>> {
    if buffers.is_empty() {
        Err(Error::EINVAL)
    } else {
        Ok(Call { operation, paths: &[], buffers })
    }
}

/// Opens a file, close-on-exec. The result is its descriptor.
///
/// # Safety
/// `req` stays in place until it is over, and each path is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_open(
    r#loop: MaybeLoop,
    req: Memory,
    path: Path,
    flags: c_int,
    mode: c_int,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(FsType::Open, Operation::Open { flags, mode: mode as u32 }, &[path])
}

/// Closes a descriptor.
///
/// # Safety
/// `req` stays in place until it is over.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_close(
    r#loop: MaybeLoop,
    req: Memory,
    file: Descriptor,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(FsType::Close, Operation::Close(file), &[])
}

/// Reads once, at `offset` or at the file's position if that is negative. The result is the number
/// of bytes, 0 at the end.
///
/// # Safety
/// `req` stays in place until it is over, and `bufs` lists `nbufs` valid buffers.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_read(
    r#loop: MaybeLoop,
    req: Memory,
    file: Descriptor,
    bufs: *const Buffer,
    nbufs: c_uint,
    offset: i64,
    cb: FsCallback,
) -> c_int {
    // SAFETY: as the caller says.
    let buffers = unsafe { convert::buffers(bufs, nbufs) };
    let operation = Operation::Read { fd: file, offset: Offset(offset), done: 0 };
    Common(r#loop, req, cb).start(FsType::Read, transfer(operation, buffers))
}

/// Writes all of `bufs`, at `offset` or at the file's position if that is negative. The result is
/// the number of bytes, which is short only if an error cut in.
///
/// # Safety
/// `req` stays in place until it is over, and `bufs` lists `nbufs` valid buffers.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_write(
    r#loop: MaybeLoop,
    req: Memory,
    file: Descriptor,
    bufs: *const Buffer,
    nbufs: c_uint,
    offset: i64,
    cb: FsCallback,
) -> c_int {
    // SAFETY: as the caller says.
    let buffers = unsafe { convert::buffers(bufs, nbufs) };
    let operation = Operation::Write { fd: file, offset: Offset(offset) };
    let call = buffer::checked_total(buffers).and_then(|_| transfer(operation, buffers));
    Common(r#loop, req, cb).start(FsType::Write, call)
}

/// Copies up to `length` bytes from `in_offset` on. The result is the number copied.
///
/// # Safety
/// `req` stays in place until it is over.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_sendfile(
    r#loop: MaybeLoop,
    req: Memory,
    out_fd: Descriptor,
    in_fd: Descriptor,
    in_offset: i64,
    length: usize,
    cb: FsCallback,
) -> c_int {
    let operation = Operation::SendFile { to: out_fd, from: in_fd, offset: in_offset, length };
    let call = (length <= MAX_TRANSFER).then_some(Call { operation, paths: &[], buffers: &[] });
    Common(r#loop, req, cb).start(FsType::Sendfile, call.ok_or(Error::EINVAL))
}

/// Copies a file with its permissions. A copy that fails half way is removed.
///
/// # Safety
/// `req` stays in place until it is over, and each path is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_copyfile(
    r#loop: MaybeLoop,
    req: Memory,
    path: Path,
    new_path: Path,
    flags: c_int,
    cb: FsCallback,
) -> c_int {
    let (operation, paths) = (CopyFlags::from_bits(flags).map(Operation::Copy), &[path, new_path]);
    let call = operation.map(|operation| Call { operation, paths, buffers: &[] });
    Common(r#loop, req, cb).start(FsType::Copyfile, call.ok_or(Error::EINVAL))
}

/// Puts the metadata of the file that `path` leads to in `statbuf`.
///
/// # Safety
/// `req` stays in place until it is over, and each path is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_stat(
    r#loop: MaybeLoop,
    req: Memory,
    path: Path,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(FsType::Stat, Operation::Stat(Subject::Path), &[path])
}

/// As `uv_fs_stat`, for a symbolic link itself.
///
/// # Safety
/// `req` stays in place until it is over, and each path is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_lstat(
    r#loop: MaybeLoop,
    req: Memory,
    path: Path,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(FsType::Lstat, Operation::Stat(Subject::Link), &[path])
}

/// As `uv_fs_stat`, for an open file.
///
/// # Safety
/// `req` stays in place until it is over.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_fstat(
    r#loop: MaybeLoop,
    req: Memory,
    file: Descriptor,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(FsType::Fstat, Operation::Stat(Subject::Open(file)), &[])
}

/// Points `ptr` at a `uv_statfs_t` for the file system that holds `path`.
///
/// # Safety
/// `req` stays in place until it is over, and each path is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_statfs(
    r#loop: MaybeLoop,
    req: Memory,
    path: Path,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(FsType::Statfs, Operation::StatFileSystem, &[path])
}

/// Checks the real user's access to a file.
///
/// # Safety
/// `req` stays in place until it is over, and each path is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_access(
    r#loop: MaybeLoop,
    req: Memory,
    path: Path,
    mode: c_int,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(FsType::Access, Operation::Access(mode), &[path])
}

/// Sets a file's permissions.
///
/// # Safety
/// `req` stays in place until it is over, and each path is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_chmod(
    r#loop: MaybeLoop,
    req: Memory,
    path: Path,
    mode: c_int,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(
        FsType::Chmod,
        Operation::SetMode(Subject::Path, mode as u32),
        &[path],
    )
}

/// Sets an open file's permissions.
///
/// # Safety
/// `req` stays in place until it is over.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_fchmod(
    r#loop: MaybeLoop,
    req: Memory,
    file: Descriptor,
    mode: c_int,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(
        FsType::Fchmod,
        Operation::SetMode(Subject::Open(file), mode as u32),
        &[],
    )
}

/// Sets a file's owner and group. -1 leaves either as it is.
///
/// # Safety
/// `req` stays in place until it is over, and each path is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_chown(
    r#loop: MaybeLoop,
    req: Memory,
    path: Path,
    uid: uid_t,
    gid: gid_t,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(
        FsType::Chown,
        Operation::SetOwner(Subject::Path, uid, gid),
        &[path],
    )
}

/// As `uv_fs_chown`, for a symbolic link itself.
///
/// # Safety
/// `req` stays in place until it is over, and each path is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_lchown(
    r#loop: MaybeLoop,
    req: Memory,
    path: Path,
    uid: uid_t,
    gid: gid_t,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(
        FsType::Lchown,
        Operation::SetOwner(Subject::Link, uid, gid),
        &[path],
    )
}

/// As `uv_fs_chown`, for an open file.
///
/// # Safety
/// `req` stays in place until it is over.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_fchown(
    r#loop: MaybeLoop,
    req: Memory,
    file: Descriptor,
    uid: uid_t,
    gid: gid_t,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(
        FsType::Fchown,
        Operation::SetOwner(Subject::Open(file), uid, gid),
        &[],
    )
}

/// Sets when a file was last read and written, in seconds since 1970. Either may be
/// `UV_FS_UTIME_NOW` or `UV_FS_UTIME_OMIT`.
///
/// # Safety
/// `req` stays in place until it is over, and each path is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_utime(
    r#loop: MaybeLoop,
    req: Memory,
    path: Path,
    atime: f64,
    mtime: f64,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(
        FsType::Utime,
        Operation::SetTimes(Subject::Path, [atime, mtime]),
        &[path],
    )
}

/// As `uv_fs_utime`, for a symbolic link itself.
///
/// # Safety
/// `req` stays in place until it is over, and each path is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_lutime(
    r#loop: MaybeLoop,
    req: Memory,
    path: Path,
    atime: f64,
    mtime: f64,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(
        FsType::Lutime,
        Operation::SetTimes(Subject::Link, [atime, mtime]),
        &[path],
    )
}

/// As `uv_fs_utime`, for an open file.
///
/// # Safety
/// `req` stays in place until it is over.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_futime(
    r#loop: MaybeLoop,
    req: Memory,
    file: Descriptor,
    atime: f64,
    mtime: f64,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(
        FsType::Futime,
        Operation::SetTimes(Subject::Open(file), [atime, mtime]),
        &[],
    )
}

/// Sets an open file's size.
///
/// # Safety
/// `req` stays in place until it is over.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_ftruncate(
    r#loop: MaybeLoop,
    req: Memory,
    file: Descriptor,
    offset: i64,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(FsType::Ftruncate, Operation::Truncate(file, offset), &[])
}

/// Writes a file and its metadata to its device.
///
/// # Safety
/// `req` stays in place until it is over.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_fsync(
    r#loop: MaybeLoop,
    req: Memory,
    file: Descriptor,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(FsType::Fsync, Operation::Sync(file), &[])
}

/// Writes a file's contents to its device.
///
/// # Safety
/// `req` stays in place until it is over.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_fdatasync(
    r#loop: MaybeLoop,
    req: Memory,
    file: Descriptor,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(FsType::Fdatasync, Operation::SyncData(file), &[])
}

/// Removes a name.
///
/// # Safety
/// `req` stays in place until it is over, and each path is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_unlink(
    r#loop: MaybeLoop,
    req: Memory,
    path: Path,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(FsType::Unlink, Operation::Unlink, &[path])
}

/// Moves a name, over any file that has the new one.
///
/// # Safety
/// `req` stays in place until it is over, and each path is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_rename(
    r#loop: MaybeLoop,
    req: Memory,
    path: Path,
    new_path: Path,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(FsType::Rename, Operation::Rename, &[path, new_path])
}

/// Gives a file another name.
///
/// # Safety
/// `req` stays in place until it is over, and each path is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_link(
    r#loop: MaybeLoop,
    req: Memory,
    path: Path,
    new_path: Path,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(FsType::Link, Operation::Link, &[path, new_path])
}

/// Makes `new_path` a symbolic link that holds `path`. The flags matter only on Windows.
///
/// # Safety
/// `req` stays in place until it is over, and each path is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_symlink(
    r#loop: MaybeLoop,
    req: Memory,
    path: Path,
    new_path: Path,
    _flags: c_int,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(FsType::Symlink, Operation::Symlink, &[path, new_path])
}

/// Points `ptr` at what a symbolic link holds.
///
/// # Safety
/// `req` stays in place until it is over, and each path is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_readlink(
    r#loop: MaybeLoop,
    req: Memory,
    path: Path,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(FsType::Readlink, Operation::ReadLink, &[path])
}

/// Points `ptr` at the absolute path with no symbolic link, `.` or `..`.
///
/// # Safety
/// `req` stays in place until it is over, and each path is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_realpath(
    r#loop: MaybeLoop,
    req: Memory,
    path: Path,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(FsType::Realpath, Operation::RealPath, &[path])
}

/// Makes a folder.
///
/// # Safety
/// `req` stays in place until it is over, and each path is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_mkdir(
    r#loop: MaybeLoop,
    req: Memory,
    path: Path,
    mode: c_int,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(FsType::Mkdir, Operation::MakeFolder(mode as u32), &[path])
}

/// Makes a folder with a new name, from a template that ends in `XXXXXX`. The name is in `path`.
///
/// # Safety
/// `req` stays in place until it is over, and each path is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_mkdtemp(
    r#loop: MaybeLoop,
    req: Memory,
    tpl: Path,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(FsType::Mkdtemp, Operation::MakeTemporaryFolder, &[tpl])
}

/// As `uv_fs_mkdtemp`, for a file. The result is its descriptor.
///
/// # Safety
/// `req` stays in place until it is over, and each path is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_mkstemp(
    r#loop: MaybeLoop,
    req: Memory,
    tpl: Path,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(FsType::Mkstemp, Operation::MakeTemporaryFile, &[tpl])
}

/// Removes an empty folder.
///
/// # Safety
/// `req` stays in place until it is over, and each path is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_rmdir(
    r#loop: MaybeLoop,
    req: Memory,
    path: Path,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(FsType::Rmdir, Operation::RemoveFolder, &[path])
}

/// Lists a folder in order, without `.` and `..`, for `uv_fs_scandir_next`. The result is the
/// number of names. The flags are unused.
///
/// # Safety
/// `req` stays in place until it is over, and each path is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_scandir(
    r#loop: MaybeLoop,
    req: Memory,
    path: Path,
    _flags: c_int,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(FsType::Scandir, Operation::ScanFolder, &[path])
}

/// Opens a folder, and points `ptr` at a `uv_dir_t` that only `uv_fs_closedir` frees.
///
/// # Safety
/// `req` stays in place until it is over, and each path is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_opendir(
    r#loop: MaybeLoop,
    req: Memory,
    path: Path,
    cb: FsCallback,
) -> c_int {
    Common(r#loop, req, cb).run(FsType::Opendir, Operation::OpenFolder, &[path])
}

/// Fills the `dirents` of `dir` with the next names. The result is their number, 0 at the end.
///
/// # Safety
/// `req` stays in place until it is over, and `dir` is open.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_readdir(
    r#loop: MaybeLoop,
    req: Memory,
    dir: Option<Ref<Directory>>,
    cb: FsCallback,
) -> c_int {
    let call = dir.filter(|dir| !dir.dirents.get().is_null()).map(|dir| {
        // SAFETY: the caller keeps that many entries there until the request is cleaned up.
        let entries = unsafe {
            slice::from_raw_parts(dir.dirents.get().cast::<Cell<_>>(), dir.nentries.get())
        };
        Call { operation: Operation::ReadFolder(dir, entries), paths: &[], buffers: &[] }
    });
    Common(r#loop, req, cb).start(FsType::Readdir, call.ok_or(Error::EINVAL))
}

/// Closes a folder and frees `dir`.
///
/// # Safety
/// `req` stays in place until it is over, and `dir` is open.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_closedir(
    r#loop: MaybeLoop,
    req: Memory,
    dir: Option<Ref<Directory>>,
    cb: FsCallback,
) -> c_int {
    let call =
        dir.map(|dir| Call { operation: Operation::CloseFolder(dir), paths: &[], buffers: &[] });
    Common(r#loop, req, cb).start(FsType::Closedir, call.ok_or(Error::EINVAL))
}
