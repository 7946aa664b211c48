//! Listing folders, whole or a few names at a time.

use super::request::{FsRequest, Product};
use crate::base::memory::{Owned, Vector};
use crate::base::{Error, Private, Ref, Result};
use crate::sys::folder::{Folder, NAME_SIZE};
use crate::sys::metadata::FileType;
use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::{mem::MaybeUninit, ptr};

/// One name in a folder.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Dirent {
    /// The name, good until the request is cleaned up.
    name: *const c_char,
    /// What it is a name of.
    r#type: FileType,
}

/// The user's array for `uv_fs_readdir` to fill, which outlasts the request.
pub type Entries = &'static [Cell<MaybeUninit<Dirent>>];

/// An open folder.
#[repr(C)]
pub struct Directory {
    /// The user's array for `uv_fs_readdir` to fill.
    pub dirents: Cell<*mut Dirent>,
    /// How many entries that has room for.
    pub nentries: Cell<usize>,
    reserved: Private<State, 4>,
    unused: Private<(), 1>,
}

#[derive(Default)]
struct State {
    folder: Cell<Option<Folder>>,
    /// Nothing else owns it between `uv_fs_opendir` and `uv_fs_closedir`.
    memory: Cell<Option<Owned<Directory>>>,
}

impl Directory {
    pub(super) fn open(path: &CStr) -> Result<Ref<Self>> {
        let folder = Folder::open(path)?;
        let memory = Owned::new(Self {
            dirents: ptr::null_mut::<Dirent>().into(),
            nentries: 0.into(),
            reserved: Private::default(),
            unused: Private::default(),
        })?;
        let directory = memory.get();
        directory.reserved.folder.set(Some(folder));
        directory.reserved.memory.set(Some(memory));
        Ok(directory)
    }

    /// Fills `entries` with the next names, which the listing owns.
    pub(super) fn read(&self, entries: Entries) -> Result<Owned<Listing>> {
        // All memory is taken before the names that it is for, which cannot be put back.
        let mut listing = Owned::new(Listing::default())?;
        let mut folder = self.reserved.folder.take().ok_or(Error::EINVAL)?;
        let result = listing.read(&mut folder, entries.len());
        self.reserved.folder.set(Some(folder));
        if listing.len() == 0 {
            result?;
        }
        listing.lent = &entries[..listing.len()];
        for (slot, name) in entries.iter().zip(listing.names.iter()) {
            slot.set(MaybeUninit::new(listing.entry(name)));
        }
        Ok(listing)
    }
}

impl Ref<Directory> {
    pub(super) fn close(self) {
        self.reserved.folder.take();
        let memory = self.reserved.memory.take();
        drop(memory);
    }
}

struct Name {
    /// The first eight bytes, which settle most comparisons without a look at the text.
    prefix: u64,
    start: usize,
    file_type: FileType,
}

/// Names, all in one block.
#[derive(Default)]
pub struct Listing {
    /// Each with its NUL.
    text: Vector<u8>,
    names: Vector<Name>,
    next: Cell<usize>,
    /// The user's entries that point into `text`.
    lent: Entries,
}

impl Listing {
    /// Every name in a folder, in the order of their bytes.
    pub(super) fn scan(path: &CStr) -> Result<Owned<Self>> {
        let mut listing = Owned::new(Self::default())?;
        listing.read(&mut Folder::open(path)?, usize::MAX)?;
        let Self { text, names, .. } = &mut *listing;
        // Two names differ at or before the first NUL, so what follows it is never compared.
        names.sort_unstable_by(|one, other| {
            one.prefix.cmp(&other.prefix).then_with(|| text[one.start..].cmp(&text[other.start..]))
        });
        Ok(listing)
    }

    fn read(&mut self, folder: &mut Folder, most: usize) -> Result {
        while self.names.len() < most {
            self.text.reserve(NAME_SIZE)?;
            self.names.reserve(1)?;
            let Some((name, file_type)) = folder.next()? else { break };
            let (start, mut prefix) = (self.text.len(), [0; 8]);
            prefix.iter_mut().zip(name.to_bytes()).for_each(|(slot, byte)| *slot = *byte);
            self.text.extend(name.to_bytes_with_nul())?;
            self.names.push(Name { prefix: u64::from_be_bytes(prefix), start, file_type })?;
        }
        Ok(())
    }

    pub(super) fn len(&self) -> usize {
        self.names.len()
    }

    fn entry(&self, name: &Name) -> Dirent {
        Dirent { name: self.text[name.start..].as_ptr().cast(), r#type: name.file_type }
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        for (slot, name) in self.lent.iter().zip(self.names.iter()) {
            slot.set(MaybeUninit::new(Dirent { name: ptr::null(), r#type: name.file_type }));
        }
    }
}

impl FsRequest {
    /// The next name that `uv_fs_scandir` found. After the last, frees them all and gives `EOF`.
    pub fn next_entry(&self) -> Result<Dirent> {
        if let Some(error) = Error::from_code(self.result.get().min(0) as i32) {
            return Err(error);
        }
        let product = self.state.product.take();
        let Product::Listing(listing) = &product else {
            self.state.product.set(product);
            return Err(Error::EOF);
        };
        let Some(name) = listing.names.get(listing.next.replace(listing.next.get() + 1)) else {
            self.ptr.set(ptr::null_mut());
            return Err(Error::EOF);
        };
        let entry = listing.entry(name);
        self.state.product.set(product);
        Ok(entry)
    }
}
