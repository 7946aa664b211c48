//! libuv's error codes, with their names and messages.

use std::ffi::{CStr, c_int};
use std::{fmt, io, num::NonZeroI32};

/// What went wrong, as the negative code that C sees.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Error(NonZeroI32);

/// A value, or one of libuv's errors.
pub type Result<T = ()> = std::result::Result<T, Error>;

/// An error that has a name in the header.
pub struct Known {
    /// The error itself.
    pub error: Error,
    /// Its name without the `UV_`.
    pub name: &'static CStr,
    /// What `uv_strerror` says.
    pub message: &'static CStr,
}

impl Error {
    /// A file on a network share has gone. The header has no name for it.
    pub const STALE: Self = Self::from_code(-libc::ESTALE).unwrap();
    /// The user has no more room on the disk. The header has no name for it.
    pub const OVER_QUOTA: Self = Self::from_code(-libc::EDQUOT).unwrap();
    /// There is no such child. The header has no name for it.
    pub const NO_CHILD: Self = Self::from_code(-libc::ECHILD).unwrap();

    /// The error with this code; none for 0.
    pub const fn from_code(code: c_int) -> Option<Self> {
        match NonZeroI32::new(code) {
            Some(code) => Some(Self(code)),
            None => None,
        }
    }

    /// Whether memory, descriptors or watches ran out, so that the same call may work later.
    pub fn is_shortage(self) -> bool {
        matches!(self, Self::ENOMEM | Self::ENOBUFS | Self::ENOSPC | Self::EMFILE | Self::ENFILE)
    }

    /// Whether this is how a kernel or a seccomp filter says that it does not know a call.
    pub fn may_be_filtered(self) -> bool {
        matches!(self, Self::ENOSYS | Self::EPERM | Self::EACCES)
    }

    /// The error for a value of `errno`.
    pub fn from_errno(errno: c_int) -> Self {
        Self::from_code(errno.wrapping_neg()).unwrap_or(Self::UNKNOWN)
    }

    /// The error that the last failed system call on this thread gave.
    pub fn last() -> Self {
        io::Error::last_os_error().into()
    }

    /// The code that C sees.
    pub const fn code(self) -> c_int {
        self.0.get()
    }

    /// Where a named error is in [`Self::KNOWN`].
    const fn position(self) -> usize {
        let mut index = 0;
        while Self::KNOWN[index].error.code() != self.code() {
            index += 1;
        }
        index
    }
}

/// A result as C sees it: 0, or the error's code.
pub fn status(result: Result) -> c_int {
    result.map_or_else(Error::code, |()| 0)
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        error.raw_os_error().map_or(Self::UNKNOWN, Self::from_errno)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.known() {
            Some(known) => known.name.fmt(formatter),
            None => self.0.fmt(formatter),
        }
    }
}

const fn c_text(text: &'static str) -> &'static CStr {
    match CStr::from_bytes_with_nul(text.as_bytes()) {
        Ok(text) => text,
        Err(_) => panic!("a table entry has a NUL inside"),
    }
}

macro_rules! errors {
    ($($name:ident = $code:expr, $message:literal;)*) => {
        impl Error {
            $(
                #[doc = $message]
                pub const $name: Self = Self::from_code($code).unwrap();
            )*

            /// Every named error, in the header's order.
            pub const KNOWN: &[Known] = &[$(Known {
                error: Self::$name,
                name: c_text(concat!(stringify!($name), "\0")),
                message: c_text(concat!($message, "\0")),
            }),*];

            /// The name and message, if the header lists this error.
            pub fn known(self) -> Option<&'static Known> {
                Self::KNOWN.get(match self {
                    $(Self::$name => const { Self::$name.position() },)*
                    _ => return None,
                })
            }
        }
    };
}

errors! {
    E2BIG = -libc::E2BIG, "argument list too long";
    EACCES = -libc::EACCES, "permission denied";
    EADDRINUSE = -libc::EADDRINUSE, "address already in use";
    EADDRNOTAVAIL = -libc::EADDRNOTAVAIL, "address not available";
    EAFNOSUPPORT = -libc::EAFNOSUPPORT, "address family not supported";
    EAGAIN = -libc::EAGAIN, "resource temporarily unavailable";
    EAI_ADDRFAMILY = -3000, "address family not supported";
    EAI_AGAIN = -3001, "temporary failure";
    EAI_BADFLAGS = -3002, "bad ai_flags value";
    EAI_BADHINTS = -3013, "invalid value for hints";
    EAI_CANCELED = -3003, "request canceled";
    EAI_FAIL = -3004, "permanent failure";
    EAI_FAMILY = -3005, "ai_family not supported";
    EAI_MEMORY = -3006, "out of memory";
    EAI_NODATA = -3007, "no address";
    EAI_NONAME = -3008, "unknown node or service";
    EAI_OVERFLOW = -3009, "argument buffer overflow";
    EAI_PROTOCOL = -3014, "resolved protocol is unknown";
    EAI_SERVICE = -3010, "service not available for socket type";
    EAI_SOCKTYPE = -3011, "socket type not supported";
    EALREADY = -libc::EALREADY, "connection already in progress";
    EBADF = -libc::EBADF, "bad file descriptor";
    EBUSY = -libc::EBUSY, "resource busy or locked";
    ECANCELED = -libc::ECANCELED, "operation canceled";
    ECHARSET = -4080, "invalid Unicode character";
    ECONNABORTED = -libc::ECONNABORTED, "software caused connection abort";
    ECONNREFUSED = -libc::ECONNREFUSED, "connection refused";
    ECONNRESET = -libc::ECONNRESET, "connection reset by peer";
    EDESTADDRREQ = -libc::EDESTADDRREQ, "destination address required";
    EEXIST = -libc::EEXIST, "file already exists";
    EFAULT = -libc::EFAULT, "bad address in system call argument";
    EFBIG = -libc::EFBIG, "file too large";
    EHOSTUNREACH = -libc::EHOSTUNREACH, "host is unreachable";
    EINTR = -libc::EINTR, "interrupted system call";
    EINVAL = -libc::EINVAL, "invalid argument";
    EIO = -libc::EIO, "i/o error";
    EISCONN = -libc::EISCONN, "socket is already connected";
    EISDIR = -libc::EISDIR, "illegal operation on a directory";
    ELOOP = -libc::ELOOP, "too many symbolic links encountered";
    EMFILE = -libc::EMFILE, "too many open files";
    EMSGSIZE = -libc::EMSGSIZE, "message too long";
    ENAMETOOLONG = -libc::ENAMETOOLONG, "name too long";
    ENETDOWN = -libc::ENETDOWN, "network is down";
    ENETUNREACH = -libc::ENETUNREACH, "network is unreachable";
    ENFILE = -libc::ENFILE, "file table overflow";
    ENOBUFS = -libc::ENOBUFS, "no buffer space available";
    ENODEV = -libc::ENODEV, "no such device";
    ENOENT = -libc::ENOENT, "no such file or directory";
    ENOMEM = -libc::ENOMEM, "not enough memory";
    ENONET = -libc::ENONET, "machine is not on the network";
    ENOPROTOOPT = -libc::ENOPROTOOPT, "protocol not available";
    ENOSPC = -libc::ENOSPC, "no space left on device";
    ENOSYS = -libc::ENOSYS, "function not implemented";
    ENOTCONN = -libc::ENOTCONN, "socket is not connected";
    ENOTDIR = -libc::ENOTDIR, "not a directory";
    ENOTEMPTY = -libc::ENOTEMPTY, "directory not empty";
    ENOTSOCK = -libc::ENOTSOCK, "socket operation on non-socket";
    ENOTSUP = -libc::ENOTSUP, "operation not supported on socket";
    EOVERFLOW = -libc::EOVERFLOW, "value too large for defined data type";
    EPERM = -libc::EPERM, "operation not permitted";
    EPIPE = -libc::EPIPE, "broken pipe";
    EPROTO = -libc::EPROTO, "protocol error";
    EPROTONOSUPPORT = -libc::EPROTONOSUPPORT, "protocol not supported";
    EPROTOTYPE = -libc::EPROTOTYPE, "protocol wrong type for socket";
    ERANGE = -libc::ERANGE, "result too large";
    EROFS = -libc::EROFS, "read-only file system";
    ESHUTDOWN = -libc::ESHUTDOWN, "cannot send after transport endpoint shutdown";
    ESPIPE = -libc::ESPIPE, "invalid seek";
    ESRCH = -libc::ESRCH, "no such process";
    ETIMEDOUT = -libc::ETIMEDOUT, "connection timed out";
    ETXTBSY = -libc::ETXTBSY, "text file is busy";
    EXDEV = -libc::EXDEV, "cross-device link not permitted";
    UNKNOWN = -4094, "unknown error";
    EOF = -4095, "end of file";
    ENXIO = -libc::ENXIO, "no such device or address";
    EMLINK = -libc::EMLINK, "too many links";
    EHOSTDOWN = -libc::EHOSTDOWN, "host is down";
    EREMOTEIO = -libc::EREMOTEIO, "remote I/O error";
    ENOTTY = -libc::ENOTTY, "inappropriate ioctl for device";
    EFTYPE = -4028, "inappropriate file type or format";
    EILSEQ = -libc::EILSEQ, "illegal byte sequence";
    ESOCKTNOSUPPORT = -libc::ESOCKTNOSUPPORT, "socket type not supported";
    ENODATA = -libc::ENODATA, "no data available";
    EUNATCH = -libc::EUNATCH, "protocol driver not attached";
    ENOEXEC = -libc::ENOEXEC, "exec format error";
}
