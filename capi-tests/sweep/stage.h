/* What a scenario is written with, and what is checked after it.
 * A scenario returns at its first error. Without a fault it must meet none. */

enum { SIZE = 24000, PIECES = 6 };

static uv_loop_t loop;
static char pattern[SIZE];

static struct stage {
  int errors;
  int is_damaged;
  /* Whatever is owed exactly one callback. */
  void* owed[128];
  int owed_count;
  int descriptors[8];
  int descriptor_count;
} stage;

/* Notes an error, which is allowed only after a fault that the library cannot hide. */
#define FAILED(result) failed(result, __FILE__, __LINE__)
static int failed(long result, const char* file, int line) {
  if (result >= 0) return 0;
  int is_excused = fault->is_armed && fault->injected > 0;
  if (!is_excused || fault->error == EINTR || fault->error == SHORT)
    FAIL("error %ld at %s:%d", result, file, line);
  return ++stage.errors;
}
#define TRY(call) do { if (FAILED(call)) return; } while (0)

static void owe(void* request) {
  LE(stage.owed_count, COUNT(stage.owed) - 1);
  stage.owed[stage.owed_count++] = request;
}
static void settle(void* request) {
  int index = 0;
  while (index < stage.owed_count && stage.owed[index] != request) index++;
  if (index == stage.owed_count) FAIL("a callback came twice, or after an error");
  stage.owed[index] = stage.owed[--stage.owed_count];
}
#define SUBMIT(request, call) do { TRY(call); owe(request); } while (0)
#define UNTIL(condition) do { \
  while (!stage.errors && !(condition)) \
    if (!uv_run(&loop, UV_RUN_ONCE) && !stage.errors && !(condition)) \
      FAIL("the loop ended before: %s", #condition); \
  if (stage.errors) return; } while (0)
#define SETTLED (stage.owed_count == 0)

static void finish(void* request, long status) {
  settle(request);
  FAILED(status);
}
static void on_write(uv_write_t* request, int status) { finish(request, status); }
static void on_connect(uv_connect_t* request, int status) { finish(request, status); }
static void on_shutdown(uv_shutdown_t* request, int status) { finish(request, status); }
static void on_close(uv_handle_t* handle) { settle(handle); }

/* A descriptor that no handle has taken, to be closed after the scenario. */
static int own(int fd) { return stage.descriptors[stage.descriptor_count++] = fd; }
static void disown(int fd) {
  for (int index = 0; index < stage.descriptor_count; index++)
    if (stage.descriptors[index] == fd) stage.descriptors[index] = -1;
}

/* More buffers than a request has room for in itself. */
static uv_buf_t* in_pieces(char* bytes, size_t size) {
  static uv_buf_t pieces[PIECES];
  for (size_t index = 0; index < PIECES; index++) {
    size_t start = size * index / PIECES;
    pieces[index] = uv_buf_init(bytes + start, size * (index + 1) / PIECES - start);
  }
  return pieces;
}

static void lend(uv_handle_t* handle, size_t suggested, uv_buf_t* buffer) {
  static char room[4 << 16];
  *buffer = uv_buf_init(room, handle->type == UV_UDP ? sizeof room : SIZE * 2 / 3);
}

/* Reads a stream that should carry `wanted` bytes of the pattern. */
struct reader {
  size_t wanted;
  size_t received;
  int has_ended;
};
static void on_read(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer) {
  struct reader* reader = stream->data;
  if (count == UV_EOF) {
    CHECK(!reader->has_ended++);
    stage.is_damaged |= reader->received != reader->wanted;
  } else if (!FAILED(count)) {
    LE(reader->received + count, reader->wanted);
    stage.is_damaged |= memcmp(buffer->base, pattern + reader->received, count) != 0;
    reader->received += count;
  }
}
static int start_reader(void* stream, struct reader* reader, size_t wanted) {
  *reader = (struct reader) {.wanted = wanted};
  STREAM(stream)->data = reader;
  return uv_read_start(stream, lend, on_read);
}

static uint64_t open_descriptors(void) {
  uint64_t open = 0;
  for (int fd = 0; fd < 64; fd++) open |= (uint64_t) (fcntl(fd, F_GETFD) >= 0) << fd;
  return open;
}

/* A child ends once its pipes are closed, and its exit callback closes its handle. */
static void close_unless_running(uv_handle_t* handle, void* unused) {
  if (uv_is_closing(handle) || (handle->type == UV_PROCESS && uv_is_active(handle))) return;
  owe(handle);
  uv_close(handle, on_close);
}

static void play(void (*scenario)(void)) {
  uint64_t descriptors = open_descriptors();
  char folder[] = "XXXXXX";
  stage = (struct stage) {0};
  CHECK(mkdtemp(folder) != NULL);
  OK(chdir(folder));
  if (!FAILED(uv_loop_init(&loop))) {
    scenario();
    uv_walk(&loop, close_unless_running, NULL);
    OK(uv_run(&loop, UV_RUN_DEFAULT));
    OK(uv_loop_close(&loop));
  }
  fault->is_armed = 0;
  for (int index = 0; index < stage.descriptor_count; index++) close(stage.descriptors[index]);
  OK(chdir(".."));
  nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
  if (!SETTLED) FAIL("%d callbacks never came", stage.owed_count);
  if (stage.is_damaged && !stage.errors) FAIL("bytes were lost or changed with no error");
  if (open_descriptors() != descriptors) FAIL("a descriptor leaked");
  if (blocks[ALLOCATOR] != 0) FAIL("%ld blocks of the allocator's leaked", blocks[ALLOCATOR]);
  if (waitpid(-1, NULL, WNOHANG) != -1) FAIL("a child was left behind");
}
