"""A repeating timer through ctypes. The library gives the sizes, so no struct is declared."""

import ctypes

UV_TIMER = 13
UV_RUN_DEFAULT = 0

uv = ctypes.CDLL("libuv.so.1")
uv.uv_version_string.restype = ctypes.c_char_p
uv.uv_strerror.restype = ctypes.c_char_p
uv.uv_loop_size.restype = ctypes.c_size_t
uv.uv_handle_size.restype = ctypes.c_size_t
uv.uv_close.restype = None


def must(result: int) -> None:
    if result < 0:
        raise OSError(-result, uv.uv_strerror(result).decode())


# The buffers and the callback must outlive the library's use of them.
loop = ctypes.create_string_buffer(uv.uv_loop_size())
timer = ctypes.create_string_buffer(uv.uv_handle_size(UV_TIMER))
counts = [1, 2, 3]


def count_down(handle: int) -> None:
    print(counts.pop())
    if not counts:
        uv.uv_close(ctypes.c_void_p(handle), None)


on_timer = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(count_down)

print("libuv", uv.uv_version_string().decode())
must(uv.uv_loop_init(loop))
must(uv.uv_timer_init(loop, timer))
must(uv.uv_timer_start(timer, on_timer, ctypes.c_uint64(5), ctypes.c_uint64(5)))
uv.uv_run(loop, UV_RUN_DEFAULT)
must(uv.uv_loop_close(loop))
print("lift-off")
