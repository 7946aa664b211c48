/* A private network, for the cases that need more than loopback. Nothing sent can leave it. */
#ifndef NET_NAMESPACE_H
#define NET_NAMESPACE_H
#include "net.h"
#include <net/if.h>
#include <net/route.h>
#include <linux/ipv6.h>
#include <linux/sockios.h>
#include <sched.h>

/* Its one link is a bridge with no ports, which carries the default route. */
#define LINK "test0"
#define LINK_V4 "192.0.2.1"
#define LINK_V6 "fe80::1"

static inline void write_setting(const char* path, const char* format, int id) {
  int fd = open(path, O_WRONLY);
  if (fd < 0 || dprintf(fd, format, id, id) < 0) SKIP("cannot map ids in a user namespace");
  OK(close(fd));
}
static inline void raise_link(int control, const char* name, int flags) {
  struct ifreq request = {.ifr_flags = IFF_UP | flags};
  strcpy(request.ifr_name, name);
  if (ioctl(control, SIOCSIFFLAGS, &request)) SKIP("cannot configure a network namespace");
}
/* Call before anything that starts a thread. */
static inline void enter_private_network(void) {
  int user = geteuid(), group = getegid();
  if (unshare(CLONE_NEWUSER | CLONE_NEWNET)) SKIP("cannot make a network namespace");
  write_setting("/proc/self/setgroups", "deny", 0);
  write_setting("/proc/self/uid_map", "%d %d 1", user);
  write_setting("/proc/self/gid_map", "%d %d 1", group);

  int control = socket(AF_INET, SOCK_DGRAM, 0);
  struct ifreq request = {.ifr_name = LINK, .ifr_addr = *ip(LINK_V4, 0)};
  struct rtentry route = {.rt_dst = *ip("0.0.0.0", 0), .rt_genmask = *ip("0.0.0.0", 0),
                          .rt_flags = RTF_UP, .rt_dev = LINK};
  raise_link(control, "lo", 0);
  if (ioctl(control, SIOCBRADDBR, request.ifr_name)) SKIP("cannot make a bridge");
  raise_link(control, LINK, IFF_MULTICAST | IFF_NOARP); /* No wait for duplicate detection. */
  OK(ioctl(control, SIOCSIFADDR, &request));
  OK(ioctl(control, SIOCADDRT, &route));
  OK(close(control));
}
/* The same, with LINK_V6 ready for use. Returns that address with its scope. */
static inline struct sockaddr* enter_private_network6(void) {
  enter_private_network();
  need_ipv6();
  struct sockaddr_in6* address = (struct sockaddr_in6*) ip(LINK_V6, 0);
  static union { struct in6_ifreq six; struct ifreq as_valgrind_reads_it; } request;
  request.six = (struct in6_ifreq) {address->sin6_addr, 64, if_nametoindex(LINK)};
  int control = socket(AF_INET6, SOCK_DGRAM, 0);
  address->sin6_scope_id = request.six.ifr6_ifindex;
  OK(ioctl(control, SIOCSIFADDR, &request));
  AWAIT(bind(control, (struct sockaddr*) address, sizeof *address) == 0);
  OK(close(control));
  return (struct sockaddr*) address;
}
#endif
