//! Small wrappers for values that cross the C boundary.

use bitflags::Flags;
use num_enum::TryFromPrimitive;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::Deref;

/// Our own state inside a struct whose size libuv fixed. The header shows `WORDS` opaque words.
/// The state is never dropped: closing the object empties it.
#[repr(C)]
pub union Private<T, const WORDS: usize> {
    state: ManuallyDrop<T>,
    words: [usize; WORDS],
}

impl<T, const WORDS: usize> Private<T, WORDS> {
    /// Wraps the state, which must fit.
    pub fn new(state: T) -> Self {
        const { assert!(size_of::<Self>() == WORDS * size_of::<usize>()) };
        Self { state: ManuallyDrop::new(state) }
    }
}

impl<T: Default, const WORDS: usize> Default for Private<T, WORDS> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T, const WORDS: usize> Deref for Private<T, WORDS> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: `state` is the only field ever written.
        unsafe { &self.state }
    }
}

/// A C enum as it arrives: any integer at all.
#[repr(transparent)]
pub struct Raw<Enum>(c_int, PhantomData<Enum>);

impl<Enum> Copy for Raw<Enum> {}

impl<Enum> Clone for Raw<Enum> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Enum> Raw<Enum> {
    /// The integer itself.
    pub fn bits(self) -> c_int {
        self.0
    }
}

impl<Enum: Into<c_int>> Raw<Enum> {
    /// The integer for a variant.
    pub fn new(variant: Enum) -> Self {
        Self(variant.into(), PhantomData)
    }

    /// Whether the integer is this variant.
    pub fn is(self, variant: Enum) -> bool {
        self.0 == variant.into()
    }
}

impl<Enum: TryFromPrimitive<Primitive = c_int>> Raw<Enum> {
    /// The variant, if the integer is one.
    pub fn get(self) -> Option<Enum> {
        Enum::try_from_primitive(self.0).ok()
    }
}

/// The user's `data` pointer. Programs often never set it, so it is only ever copied.
#[repr(transparent)]
pub struct UserData(pub Cell<MaybeUninit<*mut c_void>>);

impl Default for UserData {
    fn default() -> Self {
        Self(Cell::new(MaybeUninit::uninit()))
    }
}

/// A set of flags that changes behind a shared reference.
#[derive(Default)]
#[repr(transparent)]
pub struct FlagCell<F: Copy>(Cell<F>);

impl<F: Flags + Copy> FlagCell<F> {
    /// Starts with these flags.
    pub fn new(flags: F) -> Self {
        Self(Cell::new(flags))
    }

    /// The whole set.
    pub fn get(&self) -> F {
        self.0.get()
    }

    /// Whether any of `flags` is set.
    pub fn any(&self, flags: F) -> bool {
        self.0.get().intersects(flags)
    }

    /// Sets or clears `flags`.
    pub fn set(&self, flags: F, on: bool) {
        self.0.update(|all| if on { all.union(flags) } else { all.difference(flags) });
    }

    /// Sets `flags`.
    pub fn insert(&self, flags: F) {
        self.set(flags, true);
    }

    /// Clears `flags`.
    pub fn remove(&self, flags: F) {
        self.set(flags, false);
    }
}
