//! Changes to files and folders, from inotify.

use crate::base::{Error, Result, Writer};
use crate::sys::descriptor::{Descriptor, OwnedDescriptor};
use crate::sys::retry;
use std::ffi::{CStr, c_int};

const HEADER_SIZE: usize = size_of::<libc::inotify_event>();
/// Where in a record its name is.
pub const NAME_OFFSET: usize = HEADER_SIZE;
/// A read that leaves this much room has emptied the queue. Some file systems have names well
/// beyond 255 bytes, but none beyond a path's length.
pub const LARGEST_RECORD: usize = HEADER_SIZE + crate::sys::file::PATH_SIZE;

const CONTENT: u32 = libc::IN_ATTRIB | libc::IN_MODIFY;
const ENTRIES: u32 = libc::IN_CREATE | libc::IN_DELETE | libc::IN_MOVE;
const ITSELF: u32 = libc::IN_DELETE_SELF | libc::IN_MOVE_SELF;
const EVERYTHING: u32 = CONTENT | ENTRIES | ITSELF;

/// Names a watched file within one queue. Every path to the file gives the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WatchId(c_int);

/// What happened to an entry of a watched folder or, with no name, to the watched file itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    /// It was written, or its metadata changed.
    Changed,
    /// It was made.
    Created,
    /// It was deleted.
    Deleted,
    /// It was moved away, in the move with this number.
    Left(u32),
    /// It was moved here, in the move with this number.
    Arrived(u32),
    /// The watched file was moved.
    Moved,
    /// The watch is over: its file is gone or unmounted, or it was removed.
    Ended,
    /// The queue was full, and changes to any watch were lost.
    Overflowed,
}

/// One change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Record<'a> {
    /// The watch that saw it.
    pub watch: WatchId,
    /// What happened.
    pub action: Action,
    /// Whether it happened to a folder.
    pub is_folder: bool,
    /// The entry; empty for the watched file itself.
    pub name: &'a [u8],
    /// How many bytes the record takes.
    pub size: usize,
}

/// The record at the start of what a [`Queue`] gave, if a whole one is there.
pub fn parse(bytes: &[u8]) -> Option<Record<'_>> {
    let (header, rest) = bytes.split_first_chunk::<HEADER_SIZE>()?;
    let &[watch, mask, cookie, length] = header.as_chunks().0 else { return None };
    let [mask, cookie, length] = [mask, cookie, length].map(u32::from_ne_bytes);
    let padded = rest.get(..length as usize)?;
    let has = |bits: u32| mask & bits != 0;
    let action = match () {
        () if has(libc::IN_Q_OVERFLOW) => Action::Overflowed,
        () if has(CONTENT) => Action::Changed,
        () if has(libc::IN_CREATE) => Action::Created,
        () if has(libc::IN_DELETE | libc::IN_DELETE_SELF) => Action::Deleted,
        () if has(libc::IN_MOVED_FROM) => Action::Left(cookie),
        () if has(libc::IN_MOVED_TO) => Action::Arrived(cookie),
        () if has(libc::IN_MOVE_SELF) => Action::Moved,
        () => Action::Ended,
    };
    Some(Record {
        watch: WatchId(c_int::from_ne_bytes(watch)),
        action,
        is_folder: has(libc::IN_ISDIR),
        name: CStr::from_bytes_until_nul(padded).map_or(padded, CStr::to_bytes),
        size: HEADER_SIZE + padded.len(),
    })
}

/// The kernel's queue of changes. It is readable while it holds any.
#[derive(Clone, Copy)]
pub struct Queue(pub Descriptor);

impl Queue {
    /// Makes a queue whose reads never block.
    pub fn open() -> Result<OwnedDescriptor> {
        // SAFETY: no memory is involved.
        OwnedDescriptor::from_call(|| unsafe {
            libc::inotify_init1(libc::IN_NONBLOCK | libc::IN_CLOEXEC)
        })
    }

    /// Watches what `path` leads to. Gives `ENOSPC` at the user's limit of watches.
    pub fn add(self, path: &CStr) -> Result<WatchId> {
        self.add_for(path, EVERYTHING)
    }

    /// Watches the very folder that is open, wherever it is by now.
    pub fn add_open(self, folder: Descriptor) -> Result<WatchId> {
        self.add_through(folder, b"", EVERYTHING)
    }

    /// Watches the parent of an open folder, at least for entries that are deleted or replaced.
    pub fn add_parent_of(self, folder: Descriptor) -> Result<WatchId> {
        self.add_through(folder, b"/..", libc::IN_DELETE | libc::IN_MOVED_TO)
    }

    /// inotify takes only paths, so without /proc this gives `ENOSYS`.
    fn add_through(self, folder: Descriptor, rest: &[u8], mask: u32) -> Result<WatchId> {
        let mut room = [0; 48];
        let mut path = Writer::new(&mut room);
        path.push(b"/proc/thread-self/fd/");
        path.display(folder.0);
        path.push(rest);
        let result = self.add_for(path.finish().ok_or(Error::ENAMETOOLONG)?, mask);
        result.map_err(|error| if error == Error::ENOENT { Error::ENOSYS } else { error })
    }

    fn add_for(self, path: &CStr, mask: u32) -> Result<WatchId> {
        // Replacing the mask of a watch that exists could narrow it, if only for a moment.
        let mask = mask | libc::IN_MASK_ADD;
        // SAFETY: the path is NUL-terminated.
        retry(|| unsafe { libc::inotify_add_watch(self.0.0, path.as_ptr(), mask) }).map(WatchId)
    }

    /// Ends a watch, unless it is over already. That queues one last record.
    pub fn remove(self, watch: WatchId) {
        // SAFETY: no memory is involved.
        unsafe { libc::inotify_rm_watch(self.0.0, watch.0) };
    }

    /// Takes whole records off the queue. Gives `EAGAIN` if there are none.
    pub fn read(self, room: &mut [u8]) -> Result<usize> {
        self.0.read_bytes(room)
    }

    /// How many bytes of records are on the queue.
    pub fn length(self) -> Result<u64> {
        self.0.unread()
    }
}

/// Whether an open folder has been deleted. Its count of links would not tell on overlayfs, and
/// `readdir` hides the error that does. This moves the descriptor's position.
pub fn is_deleted(folder: Descriptor) -> bool {
    let mut room = [0_u64; 4];
    // SAFETY: the room is writable, and as large as is said.
    let read = || unsafe {
        libc::syscall(libc::SYS_getdents64, folder.0, room.as_mut_ptr(), size_of_val(&room))
    };
    retry(read) == Err(Error::ENOENT)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::iter::repeat_with;

    fn encode(watch: c_int, mask: u32, cookie: u32, name: &[u8]) -> Vec<u8> {
        let length = if name.is_empty() { 0 } else { (name.len() + 1).next_multiple_of(16) };
        let mut bytes = [watch as u32, mask, cookie, length as u32].map(u32::to_ne_bytes).concat();
        bytes.extend(name);
        bytes.resize(HEADER_SIZE + length, 0);
        bytes
    }

    #[test]
    fn a_record_is_read_whole_or_not_at_all() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let (watch, cookie, is_folder) = (random.i32(..), random.u32(..), random.bool());
            let actions = [
                (libc::IN_ATTRIB, Action::Changed),
                (libc::IN_MODIFY, Action::Changed),
                (libc::IN_CREATE, Action::Created),
                (libc::IN_DELETE, Action::Deleted),
                (libc::IN_DELETE_SELF, Action::Deleted),
                (libc::IN_MOVED_FROM, Action::Left(cookie)),
                (libc::IN_MOVED_TO, Action::Arrived(cookie)),
                (libc::IN_MOVE_SELF, Action::Moved),
                (libc::IN_IGNORED, Action::Ended),
                (libc::IN_UNMOUNT, Action::Ended),
                (libc::IN_Q_OVERFLOW, Action::Overflowed),
            ];
            let (mask, action) = random.choice(actions).unwrap();
            let length = random.usize(..300);
            let name: Vec<u8> = repeat_with(|| random.u8(1..)).take(length).collect();
            let mask = mask | if is_folder { libc::IN_ISDIR } else { 0 };
            let mut bytes = encode(watch, mask, cookie, &name);
            let size = bytes.len();
            assert_eq!(parse(&bytes[..random.usize(..size)]), None);
            bytes.extend(encode(1, libc::IN_CREATE, 0, b"next"));
            let wanted = Record { watch: WatchId(watch), action, is_folder, name: &name, size };
            assert_eq!(parse(&bytes), Some(wanted));
        }
    }

    #[test]
    fn any_bytes_give_records_that_lie_within_them() {
        let (mut random, mut records) = (fastrand::Rng::with_seed(2), 0);
        for _ in 0..20_000 {
            let length = random.usize(..200);
            let byte = || if random.u8(..4) == 0 { random.u8(..) } else { 0 };
            let bytes: Vec<u8> = repeat_with(byte).take(length).collect();
            let mut rest = &bytes[..];
            while let Some(record) = parse(rest) {
                assert!((HEADER_SIZE + record.name.len()..=rest.len()).contains(&record.size));
                assert!(!record.name.contains(&0));
                rest = &rest[record.size..];
                records += 1;
            }
        }
        assert!(records > 5000);
    }
}
