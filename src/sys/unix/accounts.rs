//! The databases of users and groups.

use super::check_number;
use crate::base::{Error, Packed, Result, Text};
use std::ffi::{c_char, c_int};
use std::{mem::MaybeUninit, ptr};

/// Room for the strings of all but the largest records.
const FIRST_SIZE: usize = 2048;

type Lookup<Record> =
    unsafe extern "C" fn(u32, *mut Record, *mut c_char, usize, *mut *mut Record) -> c_int;

/// A record, and the memory that its strings are in.
pub struct Found<Record> {
    record: Record,
    _strings: Packed<c_char>,
}

impl<Record> Found<Record> {
    fn look_up(lookup: Lookup<Record>, id: u32) -> Result<Self> {
        let mut size = FIRST_SIZE;
        loop {
            let strings = Packed::new(size, [])?;
            let (mut record, mut found) = (MaybeUninit::uninit(), ptr::null_mut());
            let room = strings.as_ptr();
            // SAFETY: all three places are writable, and `room` has `size` bytes.
            let errno = unsafe { lookup(id, record.as_mut_ptr(), room, size, &raw mut found) };
            match check_number(errno) {
                Ok(()) if found.is_null() => return Err(Error::ENOENT),
                Ok(()) => {
                    // SAFETY: the call has filled the record.
                    let record = unsafe { record.assume_init() };
                    return Ok(Self { record, _strings: strings });
                }
                Err(Error::ERANGE) => size *= 2,
                Err(Error::EINTR) => {}
                Err(error) => return Err(error),
            }
        }
    }
}

/// # Safety
/// `field` is a string of a record that outlives the result. Some name services leave one null.
unsafe fn text(field: *mut c_char) -> Text {
    // SAFETY: as the caller says.
    unsafe { Text::from_ptr(field) }.unwrap_or(c"".into())
}

/// The account of a user, or `ENOENT`.
pub fn user(id: libc::uid_t) -> Result<Found<libc::passwd>> {
    Found::look_up(libc::getpwuid_r, id)
}

impl Found<libc::passwd> {
    /// The user's name, home folder and shell, good for as long as `self`.
    pub fn texts(&self) -> [Text; 3] {
        let record = &self.record;
        // SAFETY: these are the record's own.
        [record.pw_name, record.pw_dir, record.pw_shell].map(|field| unsafe { text(field) })
    }

    /// The user's id and primary group.
    pub fn ids(&self) -> (libc::uid_t, libc::gid_t) {
        (self.record.pw_uid, self.record.pw_gid)
    }
}

/// A group, or `ENOENT`.
pub fn group(id: libc::gid_t) -> Result<Found<libc::group>> {
    Found::look_up(libc::getgrgid_r, id)
}

impl Found<libc::group> {
    /// The group's name, good for as long as `self`.
    pub fn name(&self) -> Text {
        // SAFETY: it is the record's own.
        unsafe { text(self.record.gr_name) }
    }

    /// The names of its members, good for as long as `self`.
    pub fn members(&self) -> impl Iterator<Item = Text> + Clone {
        // SAFETY: the list is the record's own, and ends with a null.
        unsafe { Text::list(self.record.gr_mem) }
    }
}
