/* The names of local sockets: binding, asking for them, and their limits. */
#include "net.h"

enum { NAME_LIMIT = sizeof(((struct sockaddr_un*) 0)->sun_path) };
static uv_pipe_t server, client;

static void init_both(void) { OK(uv_pipe_init(L, &server, 0) || uv_pipe_init(L, &client, 0)); }
static int exists(const char* path) { return access(path, F_OK) == 0; }
static int connect_name(const char* name, size_t size, unsigned flags) {
  uv_connect_t* request = new_request(UV_CONNECT, &client);
  return DEFERRED(uv_pipe_connect2(request, &client, name, size, flags, note_connect));
}

typedef int (*name_getter)(const uv_pipe_t*, char*, size_t*);
static int name_status(name_getter get, uv_pipe_t* pipe) {
  char name[256];
  return get(pipe, name, &(size_t) {sizeof name});
}
/* Tries each size around the exact fit. Only a path gets a terminator. */
static void expect_name(name_getter get, uv_pipe_t* pipe, const char* wanted, size_t length) {
  size_t needed = length + (wanted[0] != '\0');
  for (size_t room = needed > 1 ? needed - 1 : 1; room <= needed + 1; room++) {
    char name[256];
    size_t size = room;
    memset(name, '#', sizeof name);
    EQ(get(pipe, name, &size), room < needed ? UV_ENOBUFS : 0);
    EQ(size, room < needed ? needed : length);
    EQ(name[room], '#');
    if (room >= needed) OK(memcmp(name, wanted, needed));
  }
}

static void pipe_bind_error_addrinuse(void) {
  init_both();
  OK(uv_pipe_bind(&server, "socket"));
  EQ(uv_pipe_bind(&client, "socket"), UV_EADDRINUSE);
  OK(uv_listen(STREAM(&server), 128, NULL));
  EQ(uv_listen(STREAM(&client), 128, NULL), UV_EINVAL);
  close_noted(&client);
  expect_events("close");
  CHECK(exists("socket")); /* The loser must not remove the winner's file. */
  end_case();
}
static void pipe_bind_error_addrnotavail(void) {
  init_both();
  EQ(uv_pipe_bind(&server, "missing/socket"), UV_EACCES);
  CHECK(server.pipe_fname == NULL);
  OK(uv_pipe_bind(&server, "socket"));
  end_case();
}
static void pipe_bind_error_inval(void) {
  init_both();
  OK(uv_pipe_bind(&server, "first"));
  EQ(uv_pipe_bind(&server, "second"), UV_EINVAL);
  CHECK(!exists("second"));
  end_case();
  CHECK(!exists("first"));
}
static void pipe_listen_without_bind(void) {
  init_both();
  EQ(uv_listen(STREAM(&server), 128, NULL), UV_EINVAL);
  OK(uv_loop_alive(L));
  end_case();
}
static void pipe_bind_or_listen_error_after_close(void) {
  init_both();
  close_noted(&server);
  EQ(uv_pipe_bind(&server, "socket"), UV_EINVAL);
  EQ(uv_listen(STREAM(&server), 128, NULL), UV_EINVAL);
  expect_events("close");
  CHECK(!exists("socket"));
  end_case();
}

static const char* long_name(size_t length) {
  static char letters[513];
  memset(letters, 'n', sizeof letters - 1);
  return letters + sizeof letters - 1 - length;
}
static void pipe_overlong_path(void) {
  init_both();
  size_t lengths[] = {NAME_LIMIT + 1, 512};
  for (int i = 0; i < COUNT(lengths); i++) {
    EQ(uv_pipe_bind2(&server, long_name(lengths[i]), lengths[i], UV_PIPE_NO_TRUNCATE), UV_EINVAL);
    EQ(connect_name(long_name(lengths[i]), lengths[i], UV_PIPE_NO_TRUNCATE), UV_EINVAL);
  }
  OK(uv_loop_alive(L));
  CHECK(!exists(long_name(NAME_LIMIT)));
  connect_pipe(&client, "");
  expect_events("connect:EINVAL");
  end_case();
}
static void bind_and_connect_at_the_limit(size_t length, unsigned flags) {
  const char* kept = long_name(NAME_LIMIT);
  init_both();
  OK(uv_pipe_bind2(&server, long_name(length), length, flags));
  OK(strcmp(server.pipe_fname, kept));
  expect_name(uv_pipe_getsockname, &server, kept, NAME_LIMIT);
  OK(listen(fd_of(&server), 1));
  OK(connect_name(long_name(length), length, flags));
  expect_events("connect");
  expect_name(uv_pipe_getpeername, &client, kept, NAME_LIMIT);
  end_case();
  CHECK(!exists(kept));
}
static void longest_path_fits(void) {
  bind_and_connect_at_the_limit(NAME_LIMIT, UV_PIPE_NO_TRUNCATE);
}
/* libuv documents this one. */
static void longer_path_is_cut_by_default(void) { bind_and_connect_at_the_limit(300, 0); }

static void bad_names_and_flags_are_refused(void) {
  init_both();
  EQ(uv_pipe_bind2(&server, NULL, 4, 0), UV_EINVAL);
  EQ(uv_pipe_bind2(&server, "name", 4, 2), UV_EINVAL);
  EQ(connect_name(NULL, 4, 0), UV_EINVAL);
  EQ(connect_name("name", 4, 2), UV_EINVAL);
  EQ(connect_name("name", 0, 0), UV_EINVAL);
  EQ(connect_name("na\0me", 5, 0), UV_EINVAL);
  OK(uv_loop_alive(L));
  end_case();
}

static void pipe_getsockname(void) {
  char name[16];
  init_both();
  EQ(uv_pipe_bind2(&server, "na\0me", 5, 0), UV_EINVAL);
  EQ(name_status(uv_pipe_getsockname, &server), UV_EBADF);
  EQ(name_status(uv_pipe_getpeername, &server), UV_EBADF);

  OK(uv_pipe_bind2(&server, "socket, and no more", 6, 0));
  OK(strcmp(server.pipe_fname, "socket"));
  EQ(uv_pipe_getsockname(&server, NULL, &(size_t) {sizeof name}), UV_EINVAL);
  EQ(uv_pipe_getsockname(&server, name, NULL), UV_EINVAL);
  EQ(uv_pipe_getsockname(&server, NULL, NULL), UV_EINVAL);
  EQ(uv_pipe_getsockname(&server, name, &(size_t) {0}), UV_EINVAL);
  expect_name(uv_pipe_getsockname, &server, "socket", 6);
  EQ(name_status(uv_pipe_getpeername, &server), UV_ENOTCONN);

  OK(listen(fd_of(&server), 0));
  OK(connect_name("socket, and no more", 6, 0));
  for (int connected = 0; connected < 2; connected++) {
    if (connected) expect_events("connect");
    expect_name(uv_pipe_getsockname, &client, "", 0);
    expect_name(uv_pipe_getpeername, &client, "socket", 6);
  }
  end_case();
}

static void ignore_connection(uv_stream_t* stream, int status) { OK(status); }
static void connect_to_abstract(const char* name, size_t length) {
  CHECK(server.pipe_fname == NULL);
  expect_name(uv_pipe_getsockname, &server, name, length);
  OK(uv_listen(STREAM(&server), 0, ignore_connection));
  OK(connect_name(name, length, 0));
  expect_events("connect");
  expect_name(uv_pipe_getpeername, &client, name, length);
  expect_name(uv_pipe_getsockname, &client, "", 0);
  end_case();
}
/* Zero bytes count in such a name, at the end too. */
static void pipe_getsockname_abstract(void) {
  char name[64] = "";
  size_t length = 2 + sprintf(name + 1, "case-%d-%llx", getpid(), (long long) uv_hrtime());
  init_both();
  OK(uv_pipe_bind2(&server, name, length, 0));
  connect_to_abstract(name, length);
}
static void pipe_getsockname_autobind(void) {
  char name[64] = "";
  size_t length = sizeof name;
  init_both();
  OK(uv_pipe_bind2(&server, "", 0, 0));
  OK(uv_pipe_getsockname(&server, name, &length));
  EQ(length, 6);
  OK(name[0]);
  EQ(strspn(name + 1, "0123456789abcdef"), 5);
  connect_to_abstract(name, length);
}

/* Asking for a name must not disturb a read that is waiting. */
static void pipe_getsockname_blocking(void) {
  int listener = unix_listener("socket"), peer = dial_to(unix_address("socket"));
  init_both();
  OK(uv_pipe_open(&server, take_from(listener)));
  OK(read_noted(&server));
  expect_silence();
  expect_name(uv_pipe_getsockname, &server, "socket", 6);
  put(peer, "still");
  expect_events("read:still");
  end_case();
  CHECK(exists("socket")); /* Only the handle that bound a name removes it. */
}

static void pipe_set_chmod(void) {
  struct { int access, mode; } steps[] = {
    {UV_READABLE, 0444}, {UV_WRITABLE, 0222}, {UV_READABLE | UV_WRITABLE, 0666}};
  struct stat status;
  init_both();
  EQ(uv_pipe_chmod(&server, UV_READABLE), UV_EBADF);
  umask(077);
  OK(uv_pipe_bind(&server, "socket"));
  for (int i = 0; i < COUNT(steps); i++) {
    OK(uv_pipe_chmod(&server, steps[i].access));
    OK(stat("socket", &status));
    EQ(status.st_mode & 0777, steps[i].mode);
  }
  EQ(uv_pipe_chmod(NULL, UV_READABLE), UV_EBADF);
  EQ(uv_pipe_chmod(&server, 0), UV_EINVAL);
  EQ(uv_pipe_chmod(&server, UV_READABLE | 64), UV_EINVAL);
  uv_close(HANDLE(&server), NULL);
  EQ(uv_pipe_chmod(&server, UV_READABLE), UV_EBADF);
  end_case();
}

static void bound_name_is_copied_and_goes_with_the_close(void) {
  char name[] = "\xff\xfe socket";
  init_both();
  CHECK(server.pipe_fname == NULL);
  OK(uv_pipe_bind(&server, name));
  name[0] = '?';
  OK(strcmp(server.pipe_fname, "\xff\xfe socket"));
  CHECK(exists(server.pipe_fname));
  uv_close(HANDLE(&server), NULL);
  CHECK(server.pipe_fname == NULL);
  OK(uv_pipe_bind(&client, "\xff\xfe socket")); /* Free at once, and not removed again later. */
  run_for(1);
  CHECK(exists(client.pipe_fname));
  end_case();
}

static const struct test_case cases[] = {
  CASE(pipe_bind_error_addrinuse),
  CASE(pipe_bind_error_addrnotavail),
  CASE(pipe_bind_error_inval),
  CASE(pipe_listen_without_bind),
  CASE(pipe_bind_or_listen_error_after_close),
  CASE(pipe_overlong_path),
  CASE(longest_path_fits),
  CASE(longer_path_is_cut_by_default),
  CASE(bad_names_and_flags_are_refused),
  CASE(pipe_getsockname),
  CASE(pipe_getsockname_abstract),
  CASE(pipe_getsockname_autobind),
  CASE(pipe_getsockname_blocking),
  CASE(pipe_set_chmod),
  CASE(bound_name_is_copied_and_goes_with_the_close),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
