//! The size in bytes of each of libuv's structs on 64-bit Linux, which binaries have built in.

macro_rules! sizes {
    ($($name:ident = $size:expr,)*) => {
        $(
            #[doc = concat!("The size of the ", stringify!($name), " struct.")]
            pub const $name: usize = $size;
        )*
    };
}

sizes! {
    // 848 on x86_64, and 856 on aarch64 with glibc.
    LOOP = 808 + size_of::<libc::pthread_mutex_t>(),
    HANDLE = 96,
    ASYNC = 128,
    FS_EVENT = 136,
    FS_POLL = 104,
    HOOK = 120,
    PIPE = 264,
    POLL = 160,
    PROCESS = 136,
    SIGNAL = 152,
    STREAM = 248,
    TIMER = 152,
    TTY = 312,
    UDP = 216,
    REQUEST = 64,
    CONNECT = 96,
    FS = 440,
    GETADDRINFO = 160,
    GETNAMEINFO = 1320,
    RANDOM = 144,
    SHUTDOWN = 80,
    UDP_SEND = 320,
    WORK = 128,
    WRITE = 192,
    DIR = 56,
}
