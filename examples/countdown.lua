-- A repeating timer through LuaJIT's FFI. The library gives the sizes, so no struct is declared.

local ffi = require("ffi")

ffi.cdef([[
  const char* uv_version_string(void);
  const char* uv_strerror(int error);
  size_t uv_loop_size(void);
  size_t uv_handle_size(int type);
  int uv_loop_init(void* loop);
  int uv_loop_close(void* loop);
  int uv_run(void* loop, int mode);
  int uv_timer_init(void* loop, void* timer);
  int uv_timer_start(void* timer, void (*callback)(void*), uint64_t timeout, uint64_t period);
  void uv_close(void* handle, void (*callback)(void*));
]])

local UV_TIMER, UV_RUN_DEFAULT = 13, 0
local uv = ffi.load("libuv.so.1")

local function must(result)
  if result < 0 then
    error(ffi.string(uv.uv_strerror(result)), 2)
  end
end

-- The buffers and the callback must outlive the library's use of them.
local loop = ffi.new("char[?]", uv.uv_loop_size())
local timer = ffi.new("char[?]", uv.uv_handle_size(UV_TIMER))
local count = 3

local on_timer = ffi.cast("void (*)(void*)", function(handle)
  print(count)
  count = count - 1
  if count == 0 then
    uv.uv_close(handle, nil)
  end
end)

-- A C function that calls back into Lua may not be called from compiled code.
local function run()
  uv.uv_run(loop, UV_RUN_DEFAULT)
end
jit.off(run)

print("libuv " .. ffi.string(uv.uv_version_string()))
must(uv.uv_loop_init(loop))
must(uv.uv_timer_init(loop, timer))
must(uv.uv_timer_start(timer, on_timer, 5, 5))
run()
must(uv.uv_loop_close(loop))
on_timer:free()
print("lift-off")
