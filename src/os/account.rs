//! Users and groups, copied out for C.

use crate::base::{Packed, Result};
use crate::sys::{accounts, environment, identity};
use std::ffi::{CStr, c_char, c_ulong};
use std::ptr;

/// A user's account.
#[repr(C)]
pub struct Passwd {
    /// The name that the user logs in with.
    pub username: *mut c_char,
    /// The user's id.
    pub uid: c_ulong,
    /// The id of the user's primary group.
    pub gid: c_ulong,
    /// The path of the user's shell.
    pub shell: *mut c_char,
    /// The path of the user's home folder.
    pub homedir: *mut c_char,
}

impl Passwd {
    /// Looks up a user. The strings are one block, which starts at `username`.
    pub fn of(id: libc::uid_t) -> Result<Self> {
        let user = accounts::user(id)?;
        let texts @ [name, home, shell] = user.texts();
        let mut block = Packed::<c_char>::new(0, texts.map(|text| text.count_bytes()))?;
        block.text(name.to_bytes())?;
        let (homedir, shell) = (block.text(home.to_bytes())?, block.text(shell.to_bytes())?);
        let (uid, gid) = user.ids();
        Ok(Self { username: block.into_raw(), uid: uid.into(), gid: gid.into(), shell, homedir })
    }
}

/// A group of users.
#[repr(C)]
pub struct Group {
    /// The group's name.
    pub groupname: *mut c_char,
    /// The group's id.
    pub gid: c_ulong,
    /// The names of its members, followed by NULL.
    pub members: *mut *mut c_char,
}

impl Group {
    /// Looks up a group. The list and the strings are one block, which starts at `members`.
    pub fn of(id: libc::gid_t) -> Result<Self> {
        let group = accounts::group(id)?;
        let lengths = group.members().chain([group.name()]).map(|name| name.count_bytes());
        let mut block = Packed::new(group.members().count() + 1, lengths)?;
        for member in group.members() {
            let name = block.text(member.to_bytes())?;
            block.push(name)?;
        }
        block.push(ptr::null_mut())?;
        let groupname = block.text(group.name().to_bytes())?;
        Ok(Self { groupname, gid: id.into(), members: block.into_raw() })
    }
}

/// Shows the home folder to `read`: `HOME` if that is set, or else the effective user's.
pub fn with_home_folder(read: impl FnOnce(&CStr) -> Result) -> Result {
    if let Some(home) = environment::get(c"HOME") {
        return read(&home);
    }
    let user = accounts::user(identity::effective_user())?;
    let [_, home, _] = user.texts();
    read(&home)
}
