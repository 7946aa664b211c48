//! Random bytes that are fit for keys.

use crate::base::buffer::{Buffer, MAX_TRANSFER};
use crate::base::{Error, Result};
use crate::sys::entropy;

/// Fills all of `buffer`.
pub fn fill(buffer: Buffer) -> Result {
    match fill_with(buffer, entropy::read) {
        Err(error) if error.may_be_filtered() => {
            let device = entropy::open_device()?;
            fill_with(buffer, |rest| device.read(rest))
        }
        result => result,
    }
}

fn fill_with(buffer: Buffer, read: impl Fn(Buffer) -> Result<usize>) -> Result {
    let mut filled = 0;
    while filled < buffer.len() {
        match read(buffer.slice(filled, MAX_TRANSFER))? {
            0 => return Err(Error::EIO),
            count => filled += count,
        }
    }
    Ok(())
}
