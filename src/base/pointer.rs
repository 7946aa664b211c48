//! Pointers to objects that C owns.
//!
//! Everything here rests on libuv's contract: an object stays where it is, and is used from one
//! thread at a time, from its `init` until its last callback starts. Callbacks change and free such
//! objects while Rust frames are live, so no `&mut` to one is ever made: their fields are `Cell`s.

use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};
use std::{cmp::Ordering, ffi::c_void, mem::MaybeUninit, ops::Deref};

/// A live object. Unlike `&T` it promises nothing between uses, so a callback may free the object.
/// Pass this, not `&self`, to any function that runs one.
#[repr(transparent)]
pub struct Ref<T>(NonNull<T>);

impl<T> Copy for Ref<T> {}

impl<T> Clone for Ref<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> PartialEq for Ref<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Ref<T> {}

impl<T> PartialOrd for Ref<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> Ord for Ref<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

impl<T> Deref for Ref<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: a `Ref` is made only for a live object, under the contract above.
        unsafe { self.0.as_ref() }
    }
}

impl<T> From<&'static T> for Ref<T> {
    fn from(object: &'static T) -> Self {
        Self(object.into())
    }
}

impl<T> Ref<T> {
    /// # Safety
    /// The object is initialised and in place whenever the result is dereferenced.
    pub unsafe fn new(object: NonNull<T>) -> Self {
        Self(object)
    }

    /// The raw pointer.
    pub fn as_ptr(self) -> *mut T {
        self.0.as_ptr()
    }

    /// A part of this object.
    pub fn part<Part>(self) -> Ref<Part>
    where
        T: Holds<Part>,
    {
        self.part_as::<Part, ()>()
    }

    pub(super) fn part_as<Part, Role>(self) -> Ref<Part>
    where
        T: Holds<Part, Role>,
    {
        // SAFETY: `Holds` vouches for the offset.
        Ref(unsafe { self.0.byte_add(T::OFFSET) }.cast())
    }

    /// # Safety
    /// `self` is the part that an `Owner` holds in this role.
    pub(super) unsafe fn owner<Owner: Holds<T, Role>, Role>(self) -> Ref<Owner> {
        // SAFETY: the caller vouches for the owner, and `Holds` for the offset.
        Ref(unsafe { self.0.byte_sub(Owner::OFFSET) }.cast())
    }

    /// The object that starts with this one, if its tag says that it is a `Whole`.
    pub fn downcast<Whole: Extends<T>>(self) -> Option<Ref<Whole>> {
        Whole::is_start(&self).then(|| Ref(self.0.cast()))
    }
}

/// A [`Ref`] that the header shows as a pointer to const.
///
/// cbindgen:const
#[repr(transparent)]
pub struct ConstRef<T>(pub Ref<T>);

/// An object with a `Part` inside. `Role` tells apart several parts of one type.
///
/// # Safety
/// There is a `Part` at `OFFSET`, and any [`Dispatch`] in that part was made for `Self`.
pub unsafe trait Holds<Part, Role = ()> {
    /// Where the part is.
    const OFFSET: usize;
}

/// An object that starts with a tagged `Base`, as a timer starts with a handle.
///
/// # Safety
/// `is_start` accepts only a `Base` that is the start of a `Self`.
pub unsafe trait Extends<Base> {
    /// Whether the tag in `base` names this type.
    fn is_start(base: &Base) -> bool;
}

/// An object that acts on what one of its parts is told.
pub trait Receives<Part, Message>: Holds<Part> + Sized {
    /// Acts on the message.
    fn receive(this: Ref<Self>, message: Message);
}

/// A one-word way from a part to its owner, which lets a lower layer call a type it cannot name.
pub struct Dispatch<Part, Message>(fn(Ref<Part>, Message));

impl<Part, Message> Copy for Dispatch<Part, Message> {}

impl<Part, Message> Clone for Dispatch<Part, Message> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Part, Message> Dispatch<Part, Message> {
    /// For a part that is about to be placed in an `Owner`.
    pub fn to<Owner: Receives<Part, Message>>() -> Self {
        // SAFETY: by `Holds`, the part that keeps this dispatch is inside an `Owner`.
        Self(|part, message| Owner::receive(unsafe { part.owner() }, message))
    }

    /// Passes a message to the owner of `part`, the part that keeps this dispatch.
    pub fn send(self, part: Ref<Part>, message: Message) {
        (self.0)(part, message);
    }
}

/// An object that changes threads: its home thread leaves it alone until it is handed back.
pub struct Lent<T>(pub Ref<T>);

// SAFETY: libuv's contract gives a submitted request to the library until its callback.
unsafe impl<T> Send for Lent<T> {}

/// A place for a [`Ref`] that any thread or signal handler may read.
pub struct AtomicRef<T>(AtomicPtr<T>);

impl<T> Default for AtomicRef<T> {
    fn default() -> Self {
        Self::none()
    }
}

impl<T> AtomicRef<T> {
    /// An empty place.
    pub const fn none() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    /// What is there.
    pub fn get(&self) -> Option<Ref<T>> {
        NonNull::new(self.0.load(SeqCst)).map(Ref)
    }

    /// Replaces what is there.
    pub fn set(&self, object: Option<Ref<T>>) {
        self.0.store(object.map_or(ptr::null_mut(), Ref::as_ptr), SeqCst);
    }

    /// Puts `object` there unless something is, and returns whichever is there then.
    pub fn get_or_set(&self, object: Ref<T>) -> Ref<T> {
        let earlier =
            self.0.compare_exchange(ptr::null_mut(), object.as_ptr(), SeqCst, SeqCst).err();
        earlier.and_then(NonNull::new).map_or(object, Ref)
    }
}

/// Memory from C for a loop, handle or request. Each of those starts with the user's `data`.
#[repr(transparent)]
pub struct Uninit<T>(NonNull<T>);

impl<T> Uninit<T> {
    /// # Safety
    /// `memory` is writable, stays in place while the object lives, and `T` starts with `data`.
    pub unsafe fn new(memory: NonNull<T>) -> Self {
        Self(memory)
    }

    /// The raw pointer.
    pub fn as_ptr(&self) -> *mut T {
        self.0.as_ptr()
    }

    /// Sets the user's `data`, whether or not an object is there yet.
    pub fn set_data(self, data: *mut c_void) {
        // SAFETY: the memory is writable, and starts with `data`.
        unsafe { self.0.cast().write(data) }
    }

    /// Moves `object` in. Programs set `data` before or after, so it is kept, set or not.
    #[inline(always)]
    pub fn init(self, object: T) -> Ref<T> {
        let data = self.0.cast::<MaybeUninit<*mut c_void>>();
        // SAFETY: the memory is writable, and its first word may hold anything.
        unsafe {
            let kept = data.read();
            self.0.write(object);
            data.write(kept);
        }
        Ref(self.0)
    }
}
