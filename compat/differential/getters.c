/* Error names, and every getter that fills a buffer, at each size around the exact fit. */
#include <net/if.h>
#include <sys/mman.h>

#include "pure.h"
#include "scenario.h"

#define AMPLE 8192

void* tight_buffer(size_t size) {
  static char* end;
  if (end == NULL) {
    size_t half = 1 << 16;
    char* start = mmap(NULL, 2 * half, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(start != MAP_FAILED && mprotect(start, half, PROT_READ | PROT_WRITE) == 0);
    end = start + half;
  }
  return memset(end - size, '#', size);
}

static void try_error(int code) {
  const char* name = uv_err_name(code);
  const char* message = uv_strerror(code);
  trace("%d is %s, %s; translated %d", code, name, message, uv_translate_sys_error(-code));
  FOR_SIZES_AROUND(size, strlen(name)) {
    char* text = tight_buffer(size);
    MUST(uv_err_name_r(code, text, size) == text);
    trace_bytes("name", text, size);
  }
  FOR_SIZES_AROUND(size, strlen(message)) {
    char* text = tight_buffer(size);
    MUST(uv_strerror_r(code, text, size) == text);
    trace_bytes("message", text, size);
  }
}

void try_errors(void) {
#define CODE(name, message) UV_##name,
  static const int codes[] = {UV_ERRNO_MAP(CODE)};
  for (int round = 0; round < 10; round++) {
    try_error(codes[below(COUNT(codes))]);
    /* libuv cuts the last digit off a code that has ten. */
    try_error(ONE_OF(int, 0, 2, -1, -100, -3000, -4000, -999999000) - (int) below(100));
  }
  for (int type = -1; type <= UV_HANDLE_TYPE_MAX; type++) {
    const char* handle = uv_handle_type_name(type);
    const char* request = uv_req_type_name(type);
    trace("type %d: %s of %zd bytes, %s of %zd bytes", type, handle ? handle : "no handle",
          uv_handle_size(type), request ? request : "no request", uv_req_size(type));
  }
}

static union uv_any_handle handle;
static unsigned interface;

static const char* random_word(unsigned longest) {
  static char word[AMPLE];
  unsigned length = below(one_in(2) ? 4 : longest + 1);
  for (unsigned index = 0; index < length; index++) word[index] = ONE_OF(char, 'a', 'Z', '\xe9');
  word[length] = '\0';
  return word;
}

static void sweep(const char* name, int (*get)(char* buffer, size_t* size)) {
  size_t fit = AMPLE;
  char* buffer = tight_buffer(fit);
  int result = get(buffer, &fit);
  trace("%s: %d, size %zu", name, result, fit);
  if (result != 0) fit = 0;
  else if (fit == AMPLE) fit = strlen(buffer);

  FOR_SIZES_AROUND(size, fit) {
    size_t reported = size;
    buffer = tight_buffer(size);
    result = get(buffer, &reported);
    trace("%s into %zu: %d, size %zu", name, size, result, reported);
    /* What lies past the terminator, or in the buffer after an error, is unspecified. */
    if (result == 0) trace_bytes("holds", buffer, MIN(size, fit + 1));
  }
}

#define GETTER(name, call)                      \
  static int name(char* buffer, size_t* size) { \
    return call;                                \
  }

GETTER(get_variable, uv_os_getenv("SAMPLE", buffer, size))
GETTER(get_title, uv_get_process_title(buffer, *size))
GETTER(get_thread_name, uv_thread_getname(&(uv_thread_t){uv_thread_self()}, buffer, *size))
GETTER(get_interface_name, uv_if_indextoname(interface, buffer, size))
GETTER(get_interface_id, uv_if_indextoiid(interface, buffer, size))
GETTER(get_pipe_name, uv_pipe_getsockname(&handle.pipe, buffer, size))
GETTER(get_pipe_peer, uv_pipe_getpeername(&handle.pipe, buffer, size))
GETTER(get_watched_path, uv_fs_event_getpath(&handle.fs_event, buffer, size))
GETTER(get_polled_path, uv_fs_poll_getpath(&handle.fs_poll, buffer, size))

static void set_or_unset(const char* variable) {
  char value[AMPLE + 16];
  const char* start = ONE_OF(const char*, "", "/", "/");
  const char* end = ONE_OF(const char*, "", "", "/", "//");
  sprintf(value, "%s%s%s", start, random_word(300), end);
  if (one_in(4)) unsetenv(variable);
  else setenv(variable, value, true);
}

static void try_environment(void) {
  const char* variables[] = {"SAMPLE", "HOME", "TMPDIR", "TMP", "TEMP", "TEMPDIR"};
  for (size_t index = 0; index < COUNT(variables); index++) set_or_unset(variables[index]);
  sweep("uv_os_getenv", get_variable);
  sweep("uv_os_homedir", uv_os_homedir);
  sweep("uv_os_tmpdir", uv_os_tmpdir);
}

static void try_process(void) {
  static char arguments[] = "program\0an argument that leaves room for a title";
  uv_setup_args(2, (char*[]){arguments, arguments + sizeof "program", NULL});
  if (!one_in(4)) trace("set title: %d", uv_set_process_title(random_word(60)));
  sweep("uv_get_process_title", get_title);
  trace("set thread name: %d", uv_thread_setname(random_word(20)));
  sweep("uv_thread_getname", get_thread_name);
  sweep("uv_exepath", uv_exepath);
  sweep("uv_os_gethostname", uv_os_gethostname);
  interface = ONE_OF(unsigned, if_nametoindex("lo"), 0, 1 << 30);
  sweep("uv_if_indextoname", get_interface_name);
  sweep("uv_if_indextoiid", get_interface_id);
}

static void try_folder(void) {
  enter_scratch_folder();
  for (int depth = below(4); depth > 0; depth--) {
    const char* name = random_word(255);
    if (mkdir(name, 0700) == 0) MUST(chdir(name) == 0);
  }
  if (one_in(10)) MUST(chdir("/") == 0);
  sweep("uv_cwd", uv_cwd);
}

static void try_pipe(void) {
  char name[AMPLE];
  enter_scratch_folder();
  /* Abstract names are shared by the whole machine, so this one is borrowed from the folder. */
  bool abstract = one_in(2);
  int length = abstract ? sprintf(name, "%c%s", 0, strrchr(getcwd(NULL, 0), '/')) : 0;
  length += sprintf(name + length, "n%s", random_word(105 - length));

  uv_pipe_t server;
  MUST(uv_pipe_init(uv_default_loop(), &server, false) == 0);
  MUST(uv_pipe_init(uv_default_loop(), &handle.pipe, false) == 0);
  if (one_in(2)) {
    trace("bind: %d", uv_pipe_bind2(&handle.pipe, name, length, 0));
  } else if (!one_in(5)) {
    MUST(uv_pipe_bind2(&server, name, length, 0) == 0);
    MUST(uv_listen((uv_stream_t*) &server, 1, (uv_connection_cb) abort) == 0);
    MUST(uv_pipe_connect2(new_request(sizeof(uv_connect_t)), &handle.pipe, name, length, 0,
                          (uv_connect_cb) abort) == 0);
  }
  sweep("uv_pipe_getsockname", get_pipe_name);
  sweep("uv_pipe_getpeername", get_pipe_peer);
}

static void try_watcher(void) {
  char path[AMPLE];
  enter_scratch_folder();
  sprintf(path, "./%s", random_word(200));
  mkdir(path, 0700);
  /* The kernel takes many milliseconds to let go of a watch. */
  if (one_in(4)) {
    MUST(uv_fs_event_init(uv_default_loop(), &handle.fs_event) == 0);
    if (!one_in(5)) MUST(uv_fs_event_start(&handle.fs_event, (uv_fs_event_cb) abort, path, 0) == 0);
    sweep("uv_fs_event_getpath", get_watched_path);
  } else {
    MUST(uv_fs_poll_init(uv_default_loop(), &handle.fs_poll) == 0);
    if (!one_in(5)) MUST(uv_fs_poll_start(&handle.fs_poll, (uv_fs_poll_cb) abort, path, 1) == 0);
    sweep("uv_fs_poll_getpath", get_polled_path);
  }
}

/* Ports differ from run to run, so each answer is compared with the kernel's. */
static void try_socket(void) {
  bool tcp = one_in(2);
  bool peer = one_in(2);
  int own = bound_socket(tcp ? SOCK_STREAM : SOCK_DGRAM);
  int other = bound_socket(tcp ? SOCK_STREAM : SOCK_DGRAM);
  if (tcp) MUST(listen(other, 1) == 0);
  MUST(fcntl(own, F_SETFL, 0) == 0);
  if (!one_in(4)) MUST(connect(own, address_of(other), sizeof(struct sockaddr_in)) == 0);
  if (tcp) MUST(uv_tcp_init(uv_default_loop(), &handle.tcp) == 0);
  else MUST(uv_udp_init(uv_default_loop(), &handle.udp) == 0);
  if (!one_in(5)) MUST((tcp ? uv_tcp_open(&handle.tcp, own) : uv_udp_open(&handle.udp, own)) == 0);

  FOR_SIZES_AROUND(size, sizeof(struct sockaddr_in)) {
    struct sockaddr* name = tight_buffer(size);
    int length = size;
    int result;
    if (tcp) result = (peer ? uv_tcp_getpeername : uv_tcp_getsockname)(&handle.tcp, name, &length);
    else result = (peer ? uv_udp_getpeername : uv_udp_getsockname)(&handle.udp, name, &length);
    bool right = memcmp(name, address_of(peer ? other : own), MIN(size, (size_t) length)) == 0;
    trace("tcp %d, peer %d, into %zu: %d, size %d, right %d", tcp, peer, size, result, length,
          right);
  }
}

void try_getters(void) {
  void (*const families[])(void) = {
    try_environment, try_process, try_folder, try_pipe, try_watcher, try_socket,
  };
  families[below(COUNT(families))]();
}
