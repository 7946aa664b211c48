//! Which module and symbol an address belongs to.

use super::system;
use crate::base::Text;
use crate::base::buffer::Buffer;
use crate::sys::file::PATH_SIZE;
use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr;

/// Asks `dladdr1` for the module's [`LinkMap`].
const RTLD_DL_LINKMAP: c_int = 2;

/// The start of `struct link_map`.
#[repr(C)]
struct LinkMap {
    /// What was added to the addresses in the file.
    bias: usize,
    /// The path, which is empty for the program itself.
    name: Option<Text>,
}

/// Where some code is.
pub struct Place<'a> {
    /// The path that its module was loaded by.
    pub module: &'a [u8],
    /// Its address as that file's symbol table would give it.
    pub offset: usize,
    /// The dynamic symbol that starts there.
    pub symbol: Option<&'a [u8]>,
}

/// Shows the program's path to `read`. It is empty where `/proc` is missing.
#[inline(never)]
pub fn with_program(read: &mut dyn FnMut(&[u8])) {
    let mut room = [0u8; PATH_SIZE];
    // SAFETY: `room` outlives the call.
    let length = system::program_path(unsafe { Buffer::new(room.as_mut_ptr().cast(), PATH_SIZE) });
    read(length.ok().and_then(|length| room.get(..length)).unwrap_or_default());
}

/// Shows `read` where the code at `address` is, unless it is in no module. The caller is about to
/// run that code, so its module stays loaded.
pub fn locate(address: usize, read: &mut dyn FnMut(Place)) {
    let mut information = MaybeUninit::<libc::Dl_info>::zeroed();
    let mut map = ptr::null_mut::<c_void>();
    let code = ptr::without_provenance(address);
    // SAFETY: both results are writable and valid as zeros. What they point to is the loader's, and
    // lasts as long as the module.
    let (information, map, symbol) = unsafe {
        libc::dladdr1(code, information.as_mut_ptr(), &raw mut map, RTLD_DL_LINKMAP);
        let information = information.assume_init();
        (information, map.cast::<LinkMap>().as_ref(), Text::from_ptr(information.dli_sname))
    };
    let Some(map) = map else { return };
    let symbol = symbol.as_deref().filter(|_| information.dli_saddr.addr() == address);
    let symbol = symbol.map(|name| name.to_bytes());
    let offset = address.wrapping_sub(map.bias);
    match map.name.as_deref().filter(|name| !name.is_empty()) {
        Some(name) => read(Place { module: name.to_bytes(), offset, symbol }),
        None => with_program(&mut |module| read(Place { module, offset, symbol })),
    }
}
