//! Values that are made once for each key and then last for ever.

use super::{Error, Result};
use std::alloc::{GlobalAlloc, Layout, System};
use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering::*};

/// A lock-free tree that only grows. The bits of a key are its path, so it is at most 33 deep.
///
/// Its memory is the system's: the values must outlive an allocator that the program tears down.
pub struct Interned<T>(AtomicPtr<Node<T>>, PhantomData<T>);

struct Node<T> {
    key: u32,
    value: T,
    children: [Interned<T>; 2],
}

impl<T: Copy + Sync> Interned<T> {
    /// Holds nothing yet.
    pub const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()), PhantomData)
    }

    /// The value of `key`, from `make` if it has none yet.
    pub fn get(&'static self, key: u32, make: impl Fn() -> T) -> Result<&'static T> {
        let (mut tree, mut path) = (self, key);
        loop {
            // SAFETY: a node is complete before it is linked, and is never changed or freed.
            match unsafe { tree.0.load(Acquire).as_ref() } {
                Some(node) if node.key == key => return Ok(&node.value),
                Some(node) => (tree, path) = (&node.children[path as usize % 2], path / 2),
                None => {
                    tree.plant(Node { key, value: make(), children: [Self::new(), Self::new()] })?
                }
            }
        }
    }

    /// Makes `node` the root, unless another thread has put one there.
    fn plant(&self, node: Node<T>) -> Result {
        let layout = Layout::for_value(&node);
        // SAFETY: the block is made for a node, and freed only if nobody else has seen it.
        unsafe {
            let block = System.alloc(layout).cast::<Node<T>>();
            if block.is_null() {
                return Err(Error::ENOMEM);
            }
            block.write(node);
            if self.0.compare_exchange(ptr::null_mut(), block, Release, Relaxed).is_err() {
                System.dealloc(block.cast(), layout);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::thread;

    #[test]
    fn racing_threads_share_one_value_for_each_key() {
        static DOUBLES: Interned<u64> = Interned::new();
        let look_up = || -> Vec<&u64> {
            let keys = (0..200).flat_map(|key| [key, key << 24, !key]);
            keys.map(|key| {
                let value = DOUBLES.get(key, || u64::from(key) * 2).unwrap();
                assert_eq!(*value, u64::from(key) * 2);
                value
            })
            .collect()
        };
        let threads = [(); 3].map(|()| thread::spawn(look_up));
        let mine = look_up();
        for theirs in threads.map(|thread| thread.join().unwrap()) {
            assert!(mine.iter().zip(theirs).all(|(mine, theirs)| ptr::eq(*mine, theirs)));
        }
    }
}
