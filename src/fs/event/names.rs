//! Names that stay good for a whole callback, whatever it stops, and however it ends.

use crate::base::memory::Vector;
use crate::base::{OwnedText, Result, Text};
use std::cell::RefCell;
use std::ffi::CStr;

/// Room on the stack, for nearly every name.
const SHORT: usize = 256;

/// The longer names that callbacks are using, the innermost last. That of a callback which never
/// returned stays until an outer one does, or the loop closes.
#[derive(Default)]
pub struct Names(RefCell<Vector<OwnedText>>);

impl Names {
    /// Runs `body` on the `length` bytes that `fill` writes, or on the lack of memory for them.
    #[inline]
    pub fn lend(
        &self,
        length: usize,
        fill: impl FnOnce(&mut [u8]),
        body: impl FnOnce(Result<Text>),
    ) {
        let (mut room, depth) = ([0; SHORT], self.0.borrow().len());
        if length < SHORT {
            fill(&mut room[..length]);
            let name = CStr::from_bytes_until_nul(&room).unwrap_or_default();
            Text::lend(name, |name| body(Ok(name)));
        } else {
            body(self.keep(length, fill));
        }
        while self.0.borrow().len() > depth {
            self.0.borrow_mut().pop();
        }
    }

    #[cold]
    fn keep(&self, length: usize, fill: impl FnOnce(&mut [u8])) -> Result<Text> {
        let mut bytes = Vector::new();
        bytes.grow_to(length)?;
        fill(&mut bytes);
        let name = OwnedText::new(&bytes)?;
        let text = name.text();
        self.0.borrow_mut().push(name).map(|()| text)
    }
}
