//! The arguments that TCP and UDP calls have in common.

use super::convert::{attempt, required};
use crate::base::{Error, Result};
use crate::sys::address::{Address, Family, sockaddr};
use std::ffi::{c_int, c_uint};

/// Copies an address that may be NULL.
///
/// # Safety
/// `address` is NULL, or as long as its family's addresses are.
pub unsafe fn optional_address(address: *const sockaddr) -> Result<Option<Address>> {
    // SAFETY: as the caller says.
    (!address.is_null()).then(|| unsafe { Address::read(address) }).transpose()
}

/// Copies an address that must not be NULL.
///
/// # Safety
/// As for [`optional_address`].
pub unsafe fn address(address: *const sockaddr) -> Result<Address> {
    // SAFETY: as the caller says.
    required(unsafe { optional_address(address) }?)
}

/// Stores as much of an address as fits, and its whole length, as `getsockname` does.
///
/// # Safety
/// `name` is NULL or has `length` writable bytes.
pub unsafe fn store_address(
    address: Result<Address>,
    name: *mut sockaddr,
    length: Option<&mut c_int>,
) -> c_int {
    attempt(|| {
        let (address, length) = (address?, required(length)?);
        let count = usize::try_from(*length).map_err(|_| Error::EINVAL)?.min(address.bytes().len());
        if count > 0 && name.is_null() {
            return Err(Error::EFAULT);
        }
        // SAFETY: that many fit.
        unsafe { name.cast::<u8>().copy_from(address.bytes().as_ptr(), count) };
        *length = address.bytes().len() as c_int;
        Ok(())
    })
}

/// The family in the low byte of an `init_ex` call's flags. No bit but `others` may be set besides.
pub fn family(flags: c_uint, others: c_uint) -> Result<Option<Family>> {
    match Family::try_from((flags & !others).cast_signed()) {
        Ok(Family::Unspecified) => Ok(None),
        Ok(family @ (Family::V4 | Family::V6)) => Ok(Some(family)),
        _ => Err(Error::EINVAL),
    }
}
