/* Name lookups. None reaches a server: hosts are numeric or local, and only files are consulted. */
#include "net.h"
#include <net/if.h>
#include <nss.h>

static const struct addrinfo numeric = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
static struct addrinfo* answer;

static void note_addresses(uv_getaddrinfo_t* request, int status, struct addrinfo* list) {
  CHECK(request->loop == L && request->addrinfo == list);
  EQ(list != NULL, status == 0);
  uv_freeaddrinfo(answer);
  answer = list;
  end_request(request, UV_GETADDRINFO, NULL);
  note_status("addresses", status);
}
static int look_up(const char* host, const char* service, const struct addrinfo* hints) {
  uv_getaddrinfo_t* request = new_request(UV_GETADDRINFO, NULL);
  return DEFERRED(uv_getaddrinfo(L, request, note_addresses, host, service, hints));
}
static int look_up_now(const char* host, const char* service, const struct addrinfo* hints) {
  uv_getaddrinfo_t request = {0};
  int status = uv_getaddrinfo(NULL, &request, NULL, host, service, hints);
  EQ(request.addrinfo != NULL, status == 0);
  uv_freeaddrinfo(answer);
  answer = request.addrinfo;
  return status;
}
static void expect_only(const struct sockaddr* address) {
  CHECK(same_address(address, answer->ai_addr) && answer->ai_next == NULL);
}
static void expect_what_libc_says_of_localhost(void) {
  struct addrinfo *list, *ours = answer;
  OK(getaddrinfo("localhost", NULL, NULL, &list));
  for (struct addrinfo* theirs = list; theirs != NULL; theirs = theirs->ai_next) {
    CHECK(ours != NULL && same_address(theirs->ai_addr, ours->ai_addr));
    EQ(ours->ai_socktype, theirs->ai_socktype);
    ours = ours->ai_next;
  }
  CHECK(ours == NULL);
  freeaddrinfo(list);
}
static void need_localhost(void) {
  struct addrinfo* list;
  if (getaddrinfo("localhost", NULL, NULL, &list)) SKIP("localhost is not in the hosts file");
  freeaddrinfo(list);
}

static void getaddrinfo_basic(void) {
  need_localhost();
  OK(look_up("localhost", NULL, NULL));
  expect_events("addresses");
  expect_what_libc_says_of_localhost();
  end_case();
}
static void getaddrinfo_basic_sync(void) {
  need_localhost();
  OK(look_up_now("localhost", NULL, NULL));
  expect_what_libc_says_of_localhost();
}

static void getaddrinfo_fail(void) {
  EQ(look_up(NULL, NULL, NULL), UV_EINVAL);
  OK(look_up("nowhere.invalid.", NULL, &numeric));
  expect_events("addresses:EAI_NONAME");
  uv_freeaddrinfo(NULL);
  end_case();
}
static void getaddrinfo_fail_sync(void) {
  EQ(look_up_now("nowhere.invalid.", NULL, &numeric), UV_EAI_NONAME);
}

static uv_getaddrinfo_t lookups[40];
static void check_own_answer(uv_getaddrinfo_t* request, int status, struct addrinfo* list) {
  OK(status);
  CHECK(request->data == request);
  request->data = NULL;
  EQ(port_of(list->ai_addr), request - lookups + 1);
  uv_freeaddrinfo(list);
  note_event("addresses");
}
static void getaddrinfo_concurrent(void) {
  need_localhost();
  for (int i = 0; i < COUNT(lookups); i++) {
    char service[16];
    sprintf(service, "%d", i + 1);
    lookups[i].data = &lookups[i];
    OK(uv_getaddrinfo(L, &lookups[i], check_own_answer, "localhost", service, NULL));
  }
  expect_events("addresses*40");
  end_case();
}

static void arguments_are_copied(void) {
  struct { struct addrinfo hints; char host[16], service[8]; }* given = guarded(sizeof *given);
  given->hints = numeric;
  OK(look_up(strcpy(given->host, "127.1.2.3"), strcpy(given->service, "4567"), &given->hints));
  retire(given, sizeof *given);
  expect_events("addresses");
  expect_only(ip("127.1.2.3", 4567));
  end_case();
}

static void hints_are_followed_and_errors_translated(void) {
  struct addrinfo hints = {.ai_family = AF_INET, .ai_socktype = SOCK_DGRAM};
  OK(look_up_now(NULL, "53", &hints));
  expect_only(ip(V4, 53));
  hints.ai_flags = AI_PASSIVE | AI_NUMERICHOST;
  OK(look_up_now(NULL, "53", &hints));
  expect_only(ip("0.0.0.0", 53));
  EQ(look_up_now(V6, NULL, &hints), UV_EAI_ADDRFAMILY);
  EQ(look_up_now(V4, "no-such-service", &numeric), UV_EAI_SERVICE);
  EQ(look_up_now(V4, NULL, &(struct addrinfo) {.ai_flags = -1}), UV_EAI_BADFLAGS);
  EQ(look_up_now(V4, NULL, &(struct addrinfo) {.ai_family = AF_UNIX}), UV_EAI_FAMILY);
  EQ(look_up_now(V4, "1", &(struct addrinfo) {.ai_socktype = 99}), UV_EAI_SOCKTYPE);
  EQ(uv_getaddrinfo(L, NULL, note_addresses, V4, NULL, NULL), UV_EINVAL);
  EQ(uv_getaddrinfo(NULL, lookups, note_addresses, V4, NULL, NULL), UV_EINVAL);
  end_case();
}

/* The ideographic full stop and its two relatives separate labels. */
static void hosts_go_through_idna(void) {
  OK(look_up_now("127\u30020\uff0e0\uff619", "1", &numeric));
  expect_only(ip("127.0.0.9", 1));
  EQ(look_up("", "1", &numeric), UV_EINVAL);
  EQ(look_up("\xc0\x80", "1", &numeric), UV_EINVAL);
  end_case();
}

/* Leading zeros make a numeric host of any length, and a cut one would still be valid. */
static void overlong_host_is_refused(void) {
  char host[1100];
  sprintf(host, "%0249d.0.0.1", 177);
  OK(look_up_now(host, "1", &numeric));
  expect_only(ip(V4, 1));
  for (int digits = 250; digits < 1000; digits += 107) {
    sprintf(host, "%0*d.0.0.1", digits, 177);
    EQ(look_up(host, "1", &numeric), UV_EINVAL);
  }
  end_case();
}

static void note_names(uv_getnameinfo_t* request, int status, const char* host,
                       const char* service) {
  CHECK(request->loop == L);
  CHECK(host == (status == 0 ? request->host : NULL));
  CHECK(service == (status == 0 ? request->service : NULL));
  if (status == 0) note_event("%s/%s", host, service);
  else note_status("names", status);
  end_request(request, UV_GETNAMEINFO, NULL);
}
static int name(struct sockaddr* address, int flags) {
  uv_getnameinfo_t* request = new_request(UV_GETNAMEINFO, NULL);
  int status = DEFERRED(uv_getnameinfo(L, request, note_names, address, flags));
  if (address != NULL) memset(address, 0, sizeof(struct sockaddr_in6));
  return status;
}
static const char* libc_names(const struct sockaddr* address) {
  static char both[2 * NI_MAXHOST];
  char host[NI_MAXHOST], service[NI_MAXSERV];
  OK(getnameinfo(address, size_of(address), host, sizeof host, service, sizeof service, 0));
  sprintf(both, "%s/%s", host, service);
  return both;
}

static void getnameinfo_basic_ip4(void) {
  OK(name(ip(V4, 80), 0));
  expect_events(libc_names(ip(V4, 80)));
  OK(name(ip(V4, 80), NI_NUMERICHOST | NI_NUMERICSERV));
  expect_events("127.0.0.1/80");
  end_case();
}
static void getnameinfo_basic_ip6(void) {
  OK(name(ip(V6, 80), NI_NUMERICHOST | NI_NUMERICSERV));
  expect_events("::1/80");
  end_case();
}
static void getnameinfo_basic_ip4_sync(void) {
  uv_getnameinfo_t request;
  OK(uv_getnameinfo(L, &request, NULL, ip(V4, 80), 0));
  note_event("%s/%s", request.host, request.service);
  expect_events(libc_names(ip(V4, 80)));
  OK(uv_loop_alive(L));
  end_case();
}

static void getnameinfo_errors(void) {
  uv_getnameinfo_t request;
  EQ(name(NULL, 0), UV_EINVAL);
  EQ(name(unix_address("socket"), 0), UV_EINVAL);
  EQ(uv_getnameinfo(L, NULL, note_names, ip(V4, 80), 0), UV_EINVAL);
  EQ(uv_getnameinfo(L, &request, NULL, ip(V4, 80), -1), UV_EAI_BADFLAGS);
  OK(name(ip(V4, 80), NI_NUMERICHOST | NI_NAMEREQD));
  expect_events("names:EAI_NONAME");
  end_case();
}

static void interface_names(void) {
  int (*getters[])(unsigned, char*, size_t*) = {uv_if_indextoname, uv_if_indextoiid};
  unsigned loopback = if_nametoindex("lo");
  for (int i = 0; i < COUNT(getters); i++) {
    char buffer[UV_IF_NAMESIZE] = "####";
    size_t size = 2;
    EQ(getters[i](loopback, buffer, &size), UV_ENOBUFS);
    EQ(size, 3);
    OK(getters[i](loopback, buffer, &size));
    EQ(size, 2);
    OK(memcmp(buffer, "lo\0#", 4));
    EQ(getters[i](INT_MAX, buffer, &(size_t) {sizeof buffer}), UV_ENXIO);
    EQ(getters[i](loopback, NULL, &size), UV_EINVAL);
    EQ(getters[i](loopback, buffer, NULL), UV_EINVAL);
    EQ(getters[i](loopback, buffer, &(size_t) {0}), UV_EINVAL);
  }
}

static const struct test_case cases[] = {
  CASE(getaddrinfo_basic),
  CASE(getaddrinfo_basic_sync),
  CASE(getaddrinfo_fail),
  CASE(getaddrinfo_fail_sync),
  CASE(getaddrinfo_concurrent),
  CASE(arguments_are_copied),
  CASE(hints_are_followed_and_errors_translated),
  CASE(hosts_go_through_idna),
  CASE(overlong_host_is_refused),
  CASE(getnameinfo_basic_ip4),
  CASE(getnameinfo_basic_ip6),
  CASE(getnameinfo_basic_ip4_sync),
  CASE(getnameinfo_errors),
  CASE(interface_names),
};
int main(int argc, char** argv) {
  OK(__nss_configure_lookup("hosts", "files"));
  return check_main(argc, argv, cases, COUNT(cases));
}
