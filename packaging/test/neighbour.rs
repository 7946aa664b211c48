//! Another Rust static library, with a standard library of its own that must go on working.

#[unsafe(no_mangle)]
pub extern "C" fn neighbour_catches_a_panic() -> std::ffi::c_int {
    std::panic::catch_unwind(|| std::panic::resume_unwind(Box::new(()))).is_err().into()
}
