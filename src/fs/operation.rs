//! What each file request does.

use super::copy::{self, CopyFlags};
use super::directory::{Directory, Entries, Listing};
use super::request::{FsRequest, Product};
use crate::base::buffer::Buffers;
use crate::base::memory::Owned;
use crate::base::{Error, OwnedText, Ref, Result};
use crate::pool::Kind;
use crate::sys::descriptor::{Descriptor, OwnedDescriptor};
use crate::sys::file::{self, Target, Time, flags};
use crate::sys::metadata;
use std::ffi::{CStr, c_int};
use std::mem::MaybeUninit;

/// Which file an operation is about.
#[derive(Clone, Copy)]
pub enum Subject {
    /// The one that the request's path leads to.
    Path,
    /// The one with that name, even if it is a symbolic link.
    Link,
    /// An open one.
    Open(Descriptor),
}

/// Where in a file to read or write; negative for its current position.
#[derive(Clone, Copy)]
pub struct Offset(pub i64);

impl Offset {
    /// The place so many bytes further on, or none for the current position.
    pub(super) fn after(self, bytes: usize) -> Option<i64> {
        (self.0 >= 0).then(|| self.0.saturating_add(bytes as i64))
    }
}

/// One call, with its arguments other than paths and buffers.
#[derive(Clone, Copy)]
pub enum Operation {
    Nothing,
    Access(c_int),
    Close(Descriptor),
    CloseFolder(Ref<Directory>),
    Copy(CopyFlags),
    Link,
    MakeFolder(u32),
    MakeTemporaryFile,
    MakeTemporaryFolder,
    Open {
        flags: c_int,
        mode: u32,
    },
    OpenFolder,
    /// `done` bytes were at hand, and have been read on the loop's thread.
    Read {
        fd: Descriptor,
        offset: Offset,
        done: usize,
    },
    ReadFolder(Ref<Directory>, Entries),
    ReadLink,
    RealPath,
    RemoveFolder,
    Rename,
    ScanFolder,
    SendFile {
        to: Descriptor,
        from: Descriptor,
        offset: i64,
        length: usize,
    },
    SetMode(Subject, u32),
    SetOwner(Subject, u32, u32),
    SetTimes(Subject, [f64; 2]),
    Stat(Subject),
    StatFileSystem,
    Symlink,
    Sync(Descriptor),
    SyncData(Descriptor),
    Truncate(Descriptor, i64),
    Unlink,
    Write {
        fd: Descriptor,
        offset: Offset,
    },
}

impl Operation {
    pub(super) fn kind(self) -> Kind {
        match self {
            Self::Open { flags, .. } if flags & (flags::CREATE | flags::TRUNCATE) != 0 => {
                Kind::Create
            }
            Self::Nothing
            | Self::Access(_)
            | Self::CloseFolder(_)
            | Self::Open { .. }
            | Self::OpenFolder
            | Self::Read { .. }
            | Self::ReadFolder(..)
            | Self::ReadLink
            | Self::RealPath
            | Self::ScanFolder
            | Self::Stat(_)
            | Self::StatFileSystem => Kind::Inspect,
            _ => Kind::Change,
        }
    }

    pub(super) fn rewrites_path(self) -> bool {
        matches!(self, Self::MakeTemporaryFile | Self::MakeTemporaryFolder)
    }

    pub(super) fn bytes_done(self) -> usize {
        if let Self::Read { done, .. } = self { done } else { 0 }
    }

    /// The descriptor whose contents, position or life the operation bears on.
    pub(super) fn descriptor(self) -> Option<Descriptor> {
        match self {
            Self::Close(fd)
            | Self::Read { fd, .. }
            | Self::SendFile { to: fd, .. }
            | Self::Truncate(fd, _)
            | Self::Write { fd, .. } => Some(fd),
            _ => None,
        }
    }
}

/// Infinity stands for the present, and NaN for no change.
fn time(seconds: f64) -> Time {
    if seconds.is_infinite() {
        return Time::Now;
    }
    if seconds.is_nan() {
        return Time::Unchanged;
    }
    let whole = seconds as i64;
    match ((seconds - whole as f64) * 1e9) as i64 {
        nanoseconds @ ..0 => {
            Time::At(whole.saturating_sub(1), nanoseconds.saturating_add(1_000_000_000))
        }
        nanoseconds => Time::At(whole, nanoseconds),
    }
}

/// Writes until all is written or something stops it. An error counts only if nothing was.
fn write_all(fd: Descriptor, buffers: &mut Buffers, offset: Offset) -> Result<usize> {
    let mut written = 0;
    if buffers.remaining().iter().any(|buffer| buffer.len() > 0) {
        buffers.advance(0);
    }
    while !buffers.remaining().is_empty() {
        match fd.write(buffers.remaining(), offset.after(written)) {
            Err(error) if written == 0 => return Err(error),
            Err(_) | Ok(0) => break,
            Ok(count) => {
                written += count;
                buffers.advance(count);
            }
        }
    }
    Ok(written)
}

impl FsRequest {
    /// Does the operation, on whichever thread.
    pub(super) fn perform(&self) -> Result<usize> {
        let paths = [self.path.get(), self.new_path.get()];
        let [path, new_path] = paths.each_ref().map(|path| path.as_deref().unwrap_or_default());
        let target = |subject| match subject {
            Subject::Path => Target::Path(path),
            Subject::Link => Target::Link(path),
            Subject::Open(fd) => Target::Open(fd),
        };
        let opened = |fd: OwnedDescriptor| fd.release().0 as usize;
        let buffers = || self.state.buffers.borrow_mut();
        match self.state.operation.get() {
            Operation::Open { flags, mode } => {
                return OwnedDescriptor::open(path, flags, mode).map(opened);
            }
            Operation::MakeTemporaryFile => {
                return self.with_template(file::make_temporary_file).map(opened);
            }
            Operation::Read { fd, offset, done } => {
                return match fd.read_once(buffers().remaining(), offset.after(done)) {
                    Err(_) if done > 0 => Ok(done),
                    result => result.map(|count| done + count),
                };
            }
            Operation::Write { fd, offset } => return write_all(fd, &mut buffers(), offset),
            Operation::SendFile { to, from, offset, length } => {
                return copy::send_file(from, offset, to, length);
            }
            Operation::ScanFolder => return self.scan(path),
            Operation::ReadFolder(directory, entries) => {
                self.ptr.set(directory.as_ptr().cast());
                return directory.read(entries).map(|listing| self.keep_listing(listing));
            }

            Operation::Nothing => Ok(()),
            Operation::Access(mode) => file::access(path, mode),
            Operation::Close(fd) => fd.close(),
            Operation::CloseFolder(directory) => {
                directory.close();
                Ok(())
            }
            Operation::Copy(flags) => copy::copy_file(path, new_path, flags),
            Operation::Link => file::link(path, new_path),
            Operation::MakeFolder(mode) => file::make_folder(path, mode),
            Operation::MakeTemporaryFolder => self.with_template(file::make_temporary_folder),
            Operation::OpenFolder => {
                Directory::open(path).map(|directory| self.ptr.set(directory.as_ptr().cast()))
            }
            Operation::ReadLink => file::read_link(path).map(|text| self.keep_text(text)),
            Operation::RealPath => file::real_path(path).map(|text| self.keep_text(text)),
            Operation::RemoveFolder => file::remove_folder(path),
            Operation::Rename => file::rename(path, new_path),
            Operation::SetMode(subject, mode) => file::set_mode(target(subject), mode),
            Operation::SetOwner(subject, user, group) => {
                file::set_owner(target(subject), user, group)
            }
            Operation::SetTimes(subject, times) => {
                file::set_times(target(subject), times.map(time))
            }
            Operation::Stat(subject) => metadata::stat(target(subject)).map(|stat| {
                self.statbuf.set(MaybeUninit::new(stat));
                self.ptr.set(self.statbuf.as_ptr().cast());
            }),
            Operation::StatFileSystem => {
                Owned::new(metadata::stat_file_system(path)?).map(|system| {
                    self.ptr.set(system.get().as_ptr().cast());
                    self.state.product.set(Product::FileSystem(system));
                })
            }
            Operation::Symlink => file::symlink(path, new_path),
            Operation::Sync(fd) => file::sync(fd),
            Operation::SyncData(fd) => file::sync_data(fd),
            Operation::Truncate(fd, size) => file::truncate(fd, size),
            Operation::Unlink => file::unlink(path),
        }
        .map(|()| 0)
    }

    fn with_template<T>(&self, make: impl FnOnce(&mut OwnedText) -> Result<T>) -> Result<T> {
        let mut template = self.copies[0].take().ok_or(Error::EINVAL)?;
        let result = make(&mut template);
        self.copies[0].set(Some(template));
        result
    }

    fn keep_text(&self, text: OwnedText) {
        self.ptr.set(text.text().as_ptr().cast_mut().cast());
        self.state.product.set(Product::Text(text));
    }

    fn keep_listing(&self, listing: Owned<Listing>) -> usize {
        let count = listing.len();
        self.state.product.set(Product::Listing(listing));
        count
    }

    fn scan(&self, path: &CStr) -> Result<usize> {
        let listing = Listing::scan(path)?;
        if listing.len() == 0 {
            return Ok(0);
        }
        self.ptr.set(listing.get().as_ptr().cast());
        Ok(self.keep_listing(listing))
    }
}
