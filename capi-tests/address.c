/* IP addresses to and from text, and the names of interfaces. */
#include "core.h"
#include <arpa/inet.h>
#include <net/if.h>

static void ip4_addr(void) {
  const char* good[] = {"127.0.0.1", "255.255.255.255", "0.0.0.0", "10.200.3.40"};
  const char* bad[] = {
      "",          "255",        "1.2.3",    "1.2.3.",    "1..2.3",          "1.2.3.4.5",
      "1.2.3.256", "2555.0.0.0", "01.2.3.4", "0x1.2.3.4", "255.255.255*000", " 1.2.3.4",
      "1.2.3.4 ",  "1.2.3.4%lo", "::1"};
  struct sockaddr_in got;
  char name[16];
  for (int i = 0; i < COUNT(good); i++) {
    struct sockaddr_in wanted = {AF_INET, htons(8080), {inet_addr(good[i])}, {0}};
    memset(&got, 0xA5, sizeof got);
    OK(uv_ip4_addr(good[i], 8080, &got));
    OK(memcmp(&got, &wanted, sizeof got));
    EQ(uv_inet_ntop(AF_INET, &got.sin_addr, name, strlen(good[i])), UV_ENOSPC);
    OK(uv_inet_ntop(AF_INET, &got.sin_addr, name, strlen(good[i]) + 1));
    SAME_TEXT(name, good[i]);
  }
  for (int i = 0; i < COUNT(bad); i++)
    if (uv_ip4_addr(bad[i], 80, &got) != UV_EINVAL) FAIL("\"%s\" was not refused", bad[i]);
  EQ(uv_inet_pton(42, "127.0.0.1", &got.sin_addr), UV_EAFNOSUPPORT);
  EQ(uv_inet_ntop(42, &got.sin_addr, name, sizeof name), UV_EAFNOSUPPORT);
  EQ(uv_inet_pton(AF_INET, NULL, &got.sin_addr), UV_EINVAL);
  EQ(uv_inet_pton(AF_INET, "127.0.0.1", NULL), UV_EINVAL);
}

/* Whatever follows a percent sign is ignored. */
static void expect_parse(const char* address, int result) {
  const char* zones[] = {"", "%eth1", "%%%%", "%eth1:1.2.3.4"};
  struct in6_addr got, wanted;
  char zoned[128];
  EQ(inet_pton(AF_INET6, address, &wanted), result == 0);
  for (int i = 0; i < COUNT(zones); i++) {
    snprintf(zoned, sizeof zoned, "%s%s", address, zones[i]);
    if (uv_inet_pton(AF_INET6, zoned, &got) != result) FAIL("wrong verdict on \"%s\"", zoned);
    if (result == 0) OK(memcmp(&got, &wanted, sizeof got));
  }
}
static void ip6_pton(void) {
  const char* good[] = {"::",
                        "::1",
                        "fe80::",
                        "fe80::1",
                        "FE80::A:b:C:d",
                        "2001:db8:0:0:1:2:3:4",
                        "2001:db8:0:0:1:2:1.2.3.4",
                        "::ffff:1.2.3.4",
                        "1:2:3:4:5:6:7::",
                        "ffff:ffff:ffff:ffff:ffff:ffff:255.255.255.255"};
  const char* bad[] = {"",
                       ":",
                       ":1",
                       "1:",
                       ":::1",
                       "1::2::3",
                       "12345::1",
                       "g::",
                       "1.2.3.4",
                       "1:2:3:4:5:6:7",
                       "1:2:3:4:5:6:7:8:9",
                       "1:2:3:4::5:6:7:8",
                       "1:2:3:4:5:6:7:1.2.3.4",
                       "1:2:3:4:5:1.2.3.4.5",
                       "::1.2.3.4:5",
                       "ffff:ffff:ffff:ffff:ffff:ffff:255.255.255.255.255"};
  for (int i = 0; i < COUNT(good); i++) expect_parse(good[i], 0);
  for (int i = 0; i < COUNT(bad); i++) expect_parse(bad[i], UV_EINVAL);
}
/* Linux has no length field, so all but the family and the port is zero. */
static void ip6_sin6_len(void) {
  struct sockaddr_in6 got, wanted = {.sin6_family = AF_INET6, .sin6_port = htons(443)};
  memset(&got, 0xA5, sizeof got);
  OK(uv_ip6_addr("::", 443, &got));
  OK(memcmp(&got, &wanted, sizeof got));
  EQ(uv_ip6_addr("1.2.3.4", 443, &got), UV_EINVAL);
}

static unsigned interface;
static int get_name(char* buffer, size_t* size) {
  return uv_if_indextoname(interface, buffer, size);
}
static int get_identifier(char* buffer, size_t* size) {
  return uv_if_indextoiid(interface, buffer, size);
}
static void ip6_addr_link_local(void) {
  struct if_nameindex* all = if_nameindex();
  struct sockaddr_in6 got;
  char zoned[64];
  CHECK(all != NULL && all[0].if_index != 0);
  for (int i = 0; (interface = all[i].if_index) != 0; i++) {
    expect_getter(get_name, all[i].if_name);
    expect_getter(get_identifier, all[i].if_name);
    snprintf(zoned, sizeof zoned, "fe80::1:2%%%s", all[i].if_name);
    OK(uv_ip6_addr(zoned, 80, &got));
    EQ(got.sin6_scope_id, interface);
    OK(uv_ip6_name(&got, zoned, sizeof zoned));
    SAME_TEXT(zoned, "fe80::1:2");
  }
  if_freenameindex(all);
  OK(uv_ip6_addr("fe80::1%no-such-name", 80, &got));
  OK(got.sin6_scope_id);
  interface = -1;
  EQ(get_name(zoned, &(size_t){sizeof zoned}), UV_ENXIO);
}

static void ip_name(void) {
  const char* shortest[] = {"::",
                            "::1",
                            "1::",
                            "fe80::1:2:3:4",
                            "1:0:3:4:5:6:7:8",
                            "1::4:0:0:7:8",
                            "1:0:0:4::8",
                            "::ffff:1.2.3.4",
                            "::1.2.3.4"};
  union {
    struct sockaddr any;
    struct sockaddr_in ip4;
    struct sockaddr_in6 ip6;
  } a;
  char name[INET6_ADDRSTRLEN], generic[INET6_ADDRSTRLEN];
  OK(uv_ip4_addr("192.0.2.1", 80, &a.ip4));
  OK(uv_ip4_name(&a.ip4, name, sizeof name) || uv_ip_name(&a.any, generic, sizeof generic));
  SAME_TEXT(name, "192.0.2.1");
  SAME_TEXT(generic, name);
  for (int i = 0; i < COUNT(shortest); i++) {
    size_t length = strlen(shortest[i]);
    OK(uv_ip6_addr(shortest[i], 80, &a.ip6));
    EQ(uv_ip6_name(&a.ip6, name, length), UV_ENOSPC);
    OK(uv_ip6_name(&a.ip6, name, length + 1) || uv_ip_name(&a.any, generic, length + 1));
    SAME_TEXT(name, shortest[i]);
    SAME_TEXT(generic, name);
  }
  a.any.sa_family = AF_UNIX;
  EQ(uv_ip_name(&a.any, name, sizeof name), UV_EAFNOSUPPORT);
}

static const struct test_case cases[] = {
  CASE(ip4_addr),
  CASE(ip6_pton),
  CASE(ip6_sin6_len),
  CASE(ip6_addr_link_local),
  CASE(ip_name),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
