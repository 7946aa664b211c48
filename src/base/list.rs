//! An intrusive ring. It never allocates, and a member can leave without knowing its list.

use super::{Holds, Ref};
use std::{cell::Cell, iter, marker::PhantomData, ptr::NonNull};

/// An object's place in at most one list.
///
/// cbindgen:field-names=[next, prev]
#[derive(Default)]
#[repr(C)]
pub struct Link {
    next: Cell<Option<Ref<Link>>>,
    previous: Cell<Option<Ref<Link>>>,
}

impl Link {
    /// Whether the object is in a list.
    pub fn is_linked(&self) -> bool {
        self.next.get().is_some()
    }

    /// Takes the object out of its list, if any.
    pub fn unlink(&self) {
        if let (Some(previous), Some(next)) = (self.previous.take(), self.next.take()) {
            join(previous, next);
        }
    }
}

fn join(first: Ref<Link>, second: Ref<Link>) {
    first.next.set(Some(second));
    second.previous.set(Some(first));
}

/// The objects whose [`Link`] for `Role` is in this ring. Once used, a list must not move; each is
/// a field of an object behind a [`Ref`].
#[repr(transparent)]
pub struct List<T, Role = ()>(Link, PhantomData<(Ref<T>, Role)>);

impl<T, Role> Default for List<T, Role> {
    fn default() -> Self {
        Self(Link::default(), PhantomData)
    }
}

impl<T: Holds<Link, Role>, Role> List<T, Role> {
    fn head(&self) -> Ref<Link> {
        // SAFETY: the list stays in place for as long as it has members.
        unsafe { Ref::new(NonNull::from(&self.0)) }
    }

    fn member(&self, link: Option<Ref<Link>>) -> Option<Ref<T>> {
        // SAFETY: every link in the ring but the head came from a `Ref<T>`.
        link.filter(|&link| link != self.head()).map(|link| unsafe { link.owner() })
    }

    fn link(item: Ref<T>) -> Ref<Link> {
        item.part_as::<Link, Role>()
    }

    fn first_link(&self) -> Ref<Link> {
        self.0.next.get().unwrap_or(self.head())
    }

    fn last_link(&self) -> Ref<Link> {
        self.0.previous.get().unwrap_or(self.head())
    }

    fn insert(item: Ref<T>, previous: Ref<Link>, next: Ref<Link>) {
        let link = Self::link(item);
        debug_assert!(!link.is_linked());
        join(previous, link);
        join(link, next);
    }

    /// Whether there is no member.
    pub fn is_empty(&self) -> bool {
        self.front().is_none()
    }

    /// The first member.
    pub fn front(&self) -> Option<Ref<T>> {
        self.member(self.0.next.get())
    }

    /// The last member.
    pub fn back(&self) -> Option<Ref<T>> {
        self.member(self.0.previous.get())
    }

    /// The member that follows `item`, which is in this list.
    pub fn after(&self, item: Ref<T>) -> Option<Ref<T>> {
        self.member(Self::link(item).next.get())
    }

    /// The members in order. The one last yielded may leave meanwhile; nothing else may change.
    pub fn iter(&self) -> impl Iterator<Item = Ref<T>> {
        iter::successors(self.front(), |&item| self.after(item))
    }

    /// The member that comes before `item`, which is in this list.
    pub fn before(&self, item: Ref<T>) -> Option<Ref<T>> {
        self.member(Self::link(item).previous.get())
    }

    /// Adds an unlinked object at the front.
    pub fn push_front(&self, item: Ref<T>) {
        Self::insert(item, self.head(), self.first_link());
    }

    /// Adds an unlinked object at the back.
    pub fn push_back(&self, item: Ref<T>) {
        Self::insert(item, self.last_link(), self.head());
    }

    /// Adds an unlinked object to a list that is sorted by `key`, searching from the back.
    pub fn insert_sorted<Key: Ord>(&self, item: Ref<T>, key: impl Fn(Ref<T>) -> Key) {
        let (mut previous, mut next) = (self.last_link(), self.head());
        while self.member(Some(previous)).is_some_and(|member| key(member) > key(item)) {
            (previous, next) = (previous.previous.get().unwrap_or(self.head()), previous);
        }
        Self::insert(item, previous, next);
    }

    /// Removes the first member.
    pub fn pop_front(&self) -> Option<Ref<T>> {
        self.front().inspect(|&item| Self::link(item).unlink())
    }

    /// Moves every member of `other` to the back of this list.
    pub fn append(&self, other: &Self) {
        if other.is_empty() {
            return;
        }
        let (first, last) = (other.first_link(), other.last_link());
        other.0.next.set(None);
        other.0.previous.set(None);
        join(self.last_link(), first);
        join(last, self.head());
    }
}
