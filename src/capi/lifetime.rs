//! What happens when the library is loaded, when the process forks, and when it exits.

use crate::base::memory;
use crate::os::title;
use crate::sys::{child, descriptor::Descriptor};
use crate::{pool, process, trace};
use std::io::Write;

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

#[used]
#[unsafe(link_section = ".fini_array")]
static ON_EXIT: extern "C" fn() = shut_down;

extern "C" fn on_load() {
    // Unwinding is for C++ exceptions and thread exits. A panic is a fault of ours, and must not
    // travel through C frames that know nothing of it.
    if cfg!(not(test)) {
        std::panic::set_hook(Box::new(|panic| {
            let mut message = std::io::Cursor::new([0; 512]);
            let _ = writeln!(message, "ruv: {panic}");
            let _ = Descriptor::STANDARD_ERROR
                .write_all(&message.get_ref()[..message.position() as usize]);
            std::process::abort();
        }));
    }
    // It fails only if memory is gone before `main` starts.
    let _ = child::on_fork(in_forked_child);
    trace::read_settings();
}

extern "C" fn in_forked_child() {
    pool::forget();
    process::after_fork();
    trace::after_fork();
}

extern "C" fn shut_down() {
    pool::exit::shut_down();
    trace::finish();
    title::release();
}

/// Finishes queued user work and changes to files, ends the pool's threads and frees what the
/// library holds. The functions of `uv_replace_allocator` are never called afterwards. The library
/// must not be used again. It happens by itself at exit.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_library_shutdown() {
    shut_down();
    memory::retire();
}
