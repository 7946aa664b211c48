//! The surroundings of the process: its variables, its folders and its user.

use super::convert::{Code, SizedText, attempt, hand_over, required, store};
use crate::base::{Error, Text, memory};
use crate::os::account::{self, Group, Passwd};
use crate::os::environment::{self, EnvItem};
use crate::sys::identity;
use std::ffi::{c_char, c_int};
use std::mem::{self, MaybeUninit};
use std::ptr;

/// Stores a copy of every environment variable, and their number. Free the copy with
/// `uv_os_free_environ`. No other thread may change the environment meanwhile.
///
/// # Safety
/// `envitems` and `count` are writable and unused, and stay in place until done with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_os_environ(
    envitems: &mut MaybeUninit<*mut EnvItem>,
    count: &mut MaybeUninit<c_int>,
) -> c_int {
    hand_over(environment::snapshot().map(Some), envitems, count)
}

/// Frees what `uv_os_environ` gave.
///
/// # Safety
/// `envitems` came from `uv_os_environ`, and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_os_free_environ(envitems: *mut EnvItem, count: c_int) {
    let _ = count;
    // SAFETY: the items and their strings are one block.
    unsafe { memory::free(envitems) }
}

/// Stores the value of an environment variable, and its length in `size`. Returns `UV_ENOENT` if it
/// is not set, or `UV_ENOBUFS` with the size that is needed, NUL included.
///
/// # Safety
/// `name` is NUL-terminated, and `buffer` has `*size` writable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_os_getenv(
    name: Option<Text>,
    buffer: *mut c_char,
    size: Option<&mut usize>,
) -> c_int {
    attempt(|| {
        // SAFETY: as the caller says.
        let out = unsafe { SizedText::new(buffer, size) }?;
        out.put(environment::get(&required(name)?).ok_or(Error::ENOENT)?.to_bytes())
    })
}

/// Adds or replaces an environment variable.
///
/// # Safety
/// Both are NUL-terminated, and no other thread is using the environment.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_os_setenv(name: Option<Text>, value: Option<Text>) -> c_int {
    attempt(|| environment::set(&required(name)?, &required(value)?))
}

/// Removes an environment variable. One that is not set is no error.
///
/// # Safety
/// `name` is NUL-terminated, and no other thread is using the environment.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_os_unsetenv(name: Option<Text>) -> c_int {
    attempt(|| environment::remove(&required(name)?))
}

/// Stores the home folder: `HOME` if that is set, or else the one in the effective user's account.
/// `size` works as in `uv_os_getenv`.
///
/// # Safety
/// `buffer` has `*size` writable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_os_homedir(
    buffer: *mut c_char,
    size: Option<&mut usize>,
) -> c_int {
    // SAFETY: as the caller says.
    let out = unsafe { SizedText::new(buffer, size) };
    out.and_then(|out| account::with_home_folder(|home| out.put(home.to_bytes()))).code()
}

/// Stores the folder for temporary files: the first of `TMPDIR`, `TMP`, `TEMP` and `TEMPDIR` that
/// is set, less a final slash, or else "/tmp". `size` works as in `uv_os_getenv`.
///
/// # Safety
/// `buffer` has `*size` writable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_os_tmpdir(
    buffer: *mut c_char,
    size: Option<&mut usize>,
) -> c_int {
    // SAFETY: as the caller says.
    let out = unsafe { SizedText::new(buffer, size) };
    let folder = environment::temporary_folder();
    // libuv asks for room for the slash that it then drops.
    attempt(|| {
        out?.with_room_for(folder.count_bytes() + 1)?.put(environment::without_final_slash(&folder))
    })
}

/// Stores the path of the working folder. `size` works as in `uv_os_getenv`.
///
/// # Safety
/// `buffer` has `*size` writable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_cwd(buffer: *mut c_char, size: Option<&mut usize>) -> c_int {
    // SAFETY: as the caller says.
    let out = unsafe { SizedText::new(buffer, size) };
    out.and_then(|out| identity::with_working_folder(|path| out.put(path.to_bytes()))).code()
}

/// Changes the working folder of the process.
///
/// # Safety
/// `dir` is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_chdir(dir: Option<Text>) -> c_int {
    attempt(|| identity::set_working_folder(&dir.ok_or(Error::EFAULT)?))
}

/// Stores the account of the effective user. Free it with `uv_os_free_passwd`.
///
/// # Safety
/// `pwd` is writable and unused, and stays in place until done with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_os_get_passwd(pwd: Option<&mut MaybeUninit<Passwd>>) -> c_int {
    store(pwd, || Passwd::of(identity::effective_user()))
}

/// Stores the account of the user `uid`, or returns `UV_ENOENT`. Free it with `uv_os_free_passwd`.
///
/// # Safety
/// `pwd` is writable and unused, and stays in place until done with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_os_get_passwd2(
    pwd: Option<&mut MaybeUninit<Passwd>>,
    uid: libc::uid_t,
) -> c_int {
    store(pwd, || Passwd::of(uid))
}

/// Frees the strings of an account, and sets them to NULL.
///
/// # Safety
/// `pwd` is NULL, or was filled by `uv_os_get_passwd` or `uv_os_get_passwd2`.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_os_free_passwd(pwd: Option<&mut Passwd>) {
    let Some(account) = pwd else { return };
    (account.shell, account.homedir) = (ptr::null_mut(), ptr::null_mut());
    // SAFETY: the strings are one block, which starts with this one.
    unsafe { memory::free(mem::take(&mut account.username)) }
}

/// Stores the group `gid`, or returns `UV_ENOENT`. Free it with `uv_os_free_group`.
///
/// # Safety
/// `grp` is writable and unused, and stays in place until done with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_os_get_group(
    grp: Option<&mut MaybeUninit<Group>>,
    gid: libc::uid_t,
) -> c_int {
    store(grp, || Group::of(gid))
}

/// Frees the name and the members of a group, and sets them to NULL.
///
/// # Safety
/// `grp` is NULL, or was filled by `uv_os_get_group`.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_os_free_group(grp: Option<&mut Group>) {
    let Some(group) = grp else { return };
    group.groupname = ptr::null_mut();
    // SAFETY: the list and the strings are one block, which starts with the list.
    unsafe { memory::free(mem::take(&mut group.members)) }
}
