//! Memory from the functions given to `uv_replace_allocator`. Running out is always an error, never
//! an abort, so these containers have no infallible way to grow.

use super::{Error, Ref, Result};
use allocator_api2::alloc::{AllocError, Allocator, Layout};
pub use std::alloc::System;
use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::mem::{self, ManuallyDrop, MaybeUninit};
use std::ops::{Deref, DerefMut, RangeBounds};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

/// Works as `malloc` does.
pub type Malloc = Option<unsafe extern "C" fn(size: usize) -> *mut c_void>;
/// Works as `realloc` does.
pub type Realloc = Option<unsafe extern "C" fn(ptr: *mut c_void, size: usize) -> *mut c_void>;
/// Works as `calloc` does.
pub type Calloc = Option<unsafe extern "C" fn(count: usize, size: usize) -> *mut c_void>;
/// Works as `free` does.
pub type Free = Option<unsafe extern "C" fn(ptr: *mut c_void)>;

type MallocFunction = unsafe extern "C" fn(usize) -> *mut c_void;
type FreeFunction = unsafe extern "C" fn(*mut c_void);

static MALLOC: AtomicPtr<()> = AtomicPtr::new(libc::malloc as *mut ());
static FREE: AtomicPtr<()> = AtomicPtr::new(libc::free as *mut ());

/// The alignment that even a `malloc` with a one-word header gives.
const WORD: usize = size_of::<usize>();

/// # Safety
/// The functions work as `malloc` and `free` do, and `free` accepts every block that is still out.
pub unsafe fn replace(malloc: MallocFunction, free: FreeFunction) {
    MALLOC.store(malloc as *mut (), Relaxed);
    FREE.store(free as *mut (), Relaxed);
}

/// Stops calling the program's functions, whose arena may be torn down next. A request that is
/// still blocked on a pool thread then gets system memory, and nothing is freed any more.
pub fn retire() {
    extern "C" fn keep(_: *mut c_void) {}
    if FREE.load(Relaxed) != libc::free as *mut () {
        // SAFETY: `keep` accepts any block.
        unsafe { replace(libc::malloc, keep) }
    }
}

/// A block that [`free`], or the program's own `free`, releases.
pub fn allocate(size: usize) -> Result<NonNull<u8>> {
    // SAFETY: `MALLOC` only ever holds such a function.
    let block =
        unsafe { mem::transmute::<*mut (), MallocFunction>(MALLOC.load(Relaxed))(size.max(1)) };
    NonNull::new(block.cast()).ok_or(Error::ENOMEM)
}

/// # Safety
/// `block` is null, or came from [`allocate`] and is not used again.
pub unsafe fn free<T>(block: *mut T) {
    if !block.is_null() {
        // SAFETY: `FREE` only ever holds such a function.
        unsafe { mem::transmute::<*mut (), FreeFunction>(FREE.load(Relaxed))(block.cast()) }
    }
}

/// [`allocate`] and [`free`] for containers. Up to a word's alignment, its blocks are theirs.
#[derive(Clone, Copy, Default)]
pub struct Heap;

// SAFETY: blocks are as large and aligned as asked, and stay valid until they are given back.
unsafe impl Allocator for Heap {
    fn allocate(&self, layout: Layout) -> std::result::Result<NonNull<[u8]>, AllocError> {
        let slack = if layout.align() > WORD { layout.align() } else { 0 };
        let mut block = allocate(layout.size() + slack).map_err(|_| AllocError)?;
        if slack > 0 {
            // SAFETY: the shift is from one word to `slack`, which leaves room to note it.
            unsafe {
                let shift = slack - block.addr().get() % slack;
                block = block.add(shift);
                block.cast::<usize>().sub(1).write(shift);
            }
        }
        Ok(NonNull::slice_from_raw_parts(block, layout.size()))
    }

    unsafe fn deallocate(&self, block: NonNull<u8>, layout: Layout) {
        // SAFETY: `allocate` noted the shift of an over-aligned block just before it.
        unsafe {
            let shift = if layout.align() > WORD { block.cast::<usize>().sub(1).read() } else { 0 };
            free(block.sub(shift).as_ptr());
        }
    }
}

/// Keeps `object` for the rest of the process. That outlasts any arena of the program's, so it is
/// system memory.
pub fn leak<T>(object: T) -> Result<&'static T> {
    let object =
        allocator_api2::boxed::Box::try_new_in(object, System).map_err(|_| Error::ENOMEM)?;
    Ok(allocator_api2::boxed::Box::leak(object))
}

/// One object on the heap, which stays in place and is shared through [`Ref`]s.
#[repr(transparent)]
pub struct Owned<T>(NonNull<T>);

impl<T> Owned<T> {
    /// Moves `object` to the heap.
    #[inline]
    pub fn new(object: T) -> Result<Self> {
        const { assert!(align_of::<T>() <= WORD) };
        let block = allocate(size_of::<T>())?.cast::<T>();
        // SAFETY: the block is new, and large and aligned enough.
        unsafe { block.write(object) };
        Ok(Self(block))
    }

    /// Takes the memory before `make` runs, so that what it does never has to be undone.
    pub fn make(make: impl FnOnce() -> Result<T>) -> Result<Self> {
        let mut room = Owned::new(MaybeUninit::uninit())?;
        room.write(make()?);
        Ok(Self(ManuallyDrop::new(room).0.cast()))
    }

    /// A pointer that is good until this is dropped.
    pub fn get(&self) -> Ref<T> {
        // SAFETY: owners unlink an object from everything before they drop it.
        unsafe { Ref::new(self.0) }
    }
}

impl<T> Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the object lives as long as `self`.
        unsafe { self.0.as_ref() }
    }
}

impl<T> DerefMut for Owned<T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as above. An object that is changed this way has not been shared yet.
        unsafe { self.0.as_mut() }
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: `new` made the object, and this is its only owner.
        unsafe {
            self.0.drop_in_place();
            free(self.0.as_ptr());
        }
    }
}

/// An [`Owned`] object of a type that is known only at run time.
pub struct Erased {
    object: NonNull<()>,
    type_id: TypeId,
    drop: unsafe fn(NonNull<()>),
}

impl Erased {
    /// Forgets the type.
    pub fn new<T: 'static>(object: Owned<T>) -> Self {
        Self {
            object: ManuallyDrop::new(object).0.cast(),
            type_id: TypeId::of::<T>(),
            drop: |object| drop(Owned::<T>(object.cast())),
        }
    }

    /// The object, if it is a `T`.
    pub fn get<T: 'static>(&self) -> Option<Ref<T>> {
        // SAFETY: the type was checked; otherwise as `Owned::get`.
        (self.type_id == TypeId::of::<T>()).then(|| unsafe { Ref::new(self.object.cast()) })
    }
}

impl Drop for Erased {
    fn drop(&mut self) {
        // SAFETY: `drop` was made for this object, and runs once.
        unsafe { (self.drop)(self.object) }
    }
}

/// A growable array.
pub struct Vector<T, A: Allocator = Heap>(allocator_api2::vec::Vec<T, A>);

impl<T, A: Allocator + Default> Default for Vector<T, A> {
    fn default() -> Self {
        Self(allocator_api2::vec::Vec::new_in(A::default()))
    }
}

impl<T> Vector<T> {
    /// An empty array, which has not allocated.
    pub const fn new() -> Self {
        Self(allocator_api2::vec::Vec::new_in(Heap))
    }
}

impl<T, A: Allocator> Vector<T, A> {
    /// Makes sure that `more` items can be added without failing.
    pub fn reserve(&mut self, more: usize) -> Result {
        self.0.try_reserve(more).map_err(|_| Error::ENOMEM)
    }

    /// Adds an item at the end.
    pub fn push(&mut self, item: T) -> Result {
        self.reserve(1)?;
        self.0.push(item);
        Ok(())
    }

    /// Adds copies of `items` at the end.
    pub fn extend(&mut self, items: &[T]) -> Result
    where
        T: Copy,
    {
        self.reserve(items.len())?;
        // SAFETY: there is room for `items`, which cannot overlap the spare capacity.
        unsafe {
            let end = self.0.as_mut_ptr().add(self.0.len());
            ptr::copy_nonoverlapping(items.as_ptr(), end, items.len());
            self.0.set_len(self.0.len() + items.len());
        }
        Ok(())
    }

    /// Adds default items until there are at least `length`.
    pub fn grow_to(&mut self, length: usize) -> Result
    where
        T: Default,
    {
        if length > self.len() {
            self.reserve(length - self.len())?;
            self.0.resize_with(length, T::default);
        }
        Ok(())
    }

    /// Removes the last item.
    pub fn pop(&mut self) -> Option<T> {
        self.0.pop()
    }

    /// Removes the items in `range`, and closes the gap.
    pub fn remove(&mut self, range: impl RangeBounds<usize>) {
        self.0.drain(range);
    }
}

impl<T, A: Allocator> Deref for Vector<T, A> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T, A: Allocator> DerefMut for Vector<T, A> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

/// A short first-in, first-out list that takes one word, for state that few handles ever need.
pub struct Backlog<T>(Cell<Option<Owned<RefCell<Vector<T>>>>>);

impl<T> Default for Backlog<T> {
    fn default() -> Self {
        Self(Cell::new(None))
    }
}

impl<T> Backlog<T> {
    /// How many items there are.
    pub fn len(&self) -> usize {
        let items = self.0.take();
        let length = items.as_ref().map_or(0, |items| items.borrow().len());
        self.0.set(items);
        length
    }

    /// Adds an item at the back.
    pub fn push(&self, item: T) -> Result {
        let items = self.0.take().map_or_else(|| Owned::new(RefCell::default()), Ok)?;
        let result = items.borrow_mut().push(item);
        self.0.set(Some(items));
        result
    }

    /// Removes the item at the front.
    pub fn pop(&self) -> Option<T> {
        let items = self.0.take().filter(|items| !items.borrow().is_empty())?;
        let item = items.borrow_mut().0.remove(0);
        self.0.set(Some(items));
        Some(item)
    }

    /// Drops every item.
    pub fn clear(&self) {
        self.0.take();
    }
}
