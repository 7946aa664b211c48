/* Multicast and broadcast, each case in a private network. */
#include "net_namespace.h"

#define GROUP_V4 "239.1.2.3"
#define GROUP_V6 "ff02::1:2:3"
static uv_udp_t member, sender;

static struct sockaddr* start_member(const char* any, const char* group, const char* link) {
  int port = port_of(bind_udp(&member, any, 0));
  OK(uv_udp_set_membership(&member, group, link, UV_JOIN_GROUP));
  OK(receive_noted(&member));
  bind_udp(&sender, any, 0);
  return ip(group, port);
}
static void expect_heard(const struct sockaddr* group) {
  OK(send_word(&sender, "all", group));
  expect_events("send recv:all");
}
static void expect_unheard(const struct sockaddr* group) {
  OK(send_word(&sender, "none", group));
  expect_events("send");
  expect_silence();
}

static void join_and_leave(const char* any, const char* group, const char* link,
                           const char* source, const char* stranger) {
  struct sockaddr* address = start_member(any, group, link);
  EQ(uv_udp_set_membership(&member, group, link, UV_JOIN_GROUP), UV_EADDRINUSE);
  expect_heard(address);
  char heard_from[INET6_ADDRSTRLEN];
  OK(uv_ip_name((struct sockaddr*) &last_sender, heard_from, sizeof heard_from));
  if (source != NULL) OK(strcmp(heard_from, source));
  OK(uv_udp_set_membership(&member, group, link, UV_LEAVE_GROUP));
  expect_unheard(address);

  OK(uv_udp_set_source_membership(&member, group, link, stranger, UV_JOIN_GROUP));
  expect_unheard(address);
  OK(uv_udp_set_source_membership(&member, group, link, heard_from, UV_JOIN_GROUP));
  expect_heard(address);
  OK(uv_udp_set_source_membership(&member, group, link, heard_from, UV_LEAVE_GROUP));
  expect_unheard(address);
  close_noted(&member);
  close_noted(&sender);
  expect_events("close close");
}
static void udp_multicast_join(void) {
  enter_private_network();
  join_and_leave("0.0.0.0", GROUP_V4, NULL, LINK_V4, "192.0.2.99");
  join_and_leave("0.0.0.0", GROUP_V4, LINK_V4, LINK_V4, "192.0.2.99");
  end_case();
}
static void udp_multicast_join6(void) {
  enter_private_network6();
  join_and_leave("::", GROUP_V6, NULL, NULL, "fe80::99");
  join_and_leave("::", GROUP_V6, "::%" LINK, NULL, "fe80::99");
  end_case();
}

static void udp_multicast_interface(void) {
  enter_private_network();
  struct sockaddr* group = start_member("0.0.0.0", GROUP_V4, LINK_V4);
  OK(uv_udp_set_multicast_interface(&sender, V4));
  expect_unheard(group);
  const char* choices[] = {"0.0.0.0", LINK_V4, NULL};
  for (int i = 0; i < COUNT(choices); i++) {
    OK(uv_udp_set_multicast_interface(&sender, choices[i]));
    expect_heard(group);
  }
  OK(sender.send_queue_size);
  end_case();
}
static void udp_multicast_interface6(void) {
  enter_private_network6();
  struct sockaddr* group = start_member("::", GROUP_V6, NULL);
  OK(uv_udp_set_multicast_interface(&sender, "::%" LINK));
  EQ(option_of(fd_of(&sender), IPPROTO_IPV6, IPV6_MULTICAST_IF), if_nametoindex(LINK));
  expect_heard(group);
  OK(uv_udp_set_multicast_interface(&sender, NULL));
  OK(option_of(fd_of(&sender), IPPROTO_IPV6, IPV6_MULTICAST_IF));
  expect_heard(group);
  end_case();
}

static void udp_multicast_ttl(void) {
  enter_private_network();
  struct sockaddr* group = start_member("0.0.0.0", GROUP_V4, NULL);
  union { struct cmsghdr header; char space[CMSG_SPACE(sizeof(int))]; } control;
  struct msghdr message = {.msg_control = &control, .msg_controllen = sizeof control};
  int ttl;
  OK(uv_udp_recv_stop(&member));
  set_option(fd_of(&member), IPPROTO_IP, IP_RECVTTL, 1);
  OK(uv_udp_set_multicast_ttl(&sender, 32) || send_word(&sender, "far", group));
  expect_events("send");
  AWAIT(recvmsg(fd_of(&member), &message, 0) == 0);
  memcpy(&ttl, CMSG_DATA(&control.header), sizeof ttl);
  EQ(ttl, 32);
  end_case();
}

static void loop_decides_whether_this_host_hears(void) {
  enter_private_network();
  struct sockaddr* group = start_member("0.0.0.0", GROUP_V4, NULL);
  OK(uv_udp_set_multicast_loop(&sender, 0));
  expect_unheard(group);
  OK(uv_udp_set_multicast_loop(&sender, 1));
  expect_heard(group);
  end_case();
}

static void broadcast_must_be_asked_for(void) {
  enter_private_network();
  struct sockaddr* everyone = ip("192.0.2.255", port_of(bind_udp(&member, "0.0.0.0", 0)));
  OK(receive_noted(&member) || uv_udp_init(L, &sender));
  EQ(try_send_word(&sender, "all", everyone), UV_EACCES);
  OK(uv_udp_set_broadcast(&sender, 1));
  expect_heard(everyone);
  end_case();
}

static void joining_binds_a_fresh_handle(void) {
  enter_private_network();
  OK(uv_udp_init(L, &member) || uv_udp_init(L, &sender));
  OK(uv_udp_set_membership(&member, GROUP_V4, NULL, UV_JOIN_GROUP));
  OK(uv_udp_set_source_membership(&sender, GROUP_V4, NULL, LINK_V4, UV_JOIN_GROUP));
  CHECK(port_of(name_of(fd_of(&member))) && option_of(fd_of(&member), SOL_SOCKET, SO_REUSEADDR));
  CHECK(port_of(name_of(fd_of(&sender))) && option_of(fd_of(&sender), SOL_SOCKET, SO_REUSEADDR));
  end_case();
}

static void bad_addresses_are_refused(void) {
  enter_private_network();
  bind_udp(&member, V4, 0);
  EQ(uv_udp_set_membership(&member, "group", NULL, UV_JOIN_GROUP), UV_EINVAL);
  EQ(uv_udp_set_membership(&member, GROUP_V4, "link", UV_JOIN_GROUP), UV_EINVAL);
  EQ(uv_udp_set_membership(&member, GROUP_V4, NULL, (uv_membership) 7), UV_EINVAL);
  EQ(uv_udp_set_source_membership(&member, "group", NULL, V4, UV_JOIN_GROUP), UV_EINVAL);
  EQ(uv_udp_set_source_membership(&member, GROUP_V4, "link", V4, UV_JOIN_GROUP), UV_EINVAL);
  EQ(uv_udp_set_source_membership(&member, GROUP_V4, NULL, V6, UV_JOIN_GROUP), UV_EINVAL);
  EQ(uv_udp_set_source_membership(&member, GROUP_V4, NULL, V4, (uv_membership) 7), UV_EINVAL);
  EQ(uv_udp_set_multicast_interface(&member, "link"), UV_EINVAL);
  end_case();
}

/* The first 39 characters of each would make a good address. */
static void overlong_addresses_are_not_cut(void) {
  const char* group = "ff02:0000:0000:0000:0000:0001:0002:0003:more%" LINK;
  const char* link = "fe80:0000:0000:0000:0000:0000:0000:0001:more%" LINK;
  enter_private_network6();
  bind_udp(&member, "::", 0);
  EQ(uv_udp_set_multicast_interface(&member, link), UV_EINVAL);
  EQ(uv_udp_set_membership(&member, group, NULL, UV_JOIN_GROUP), UV_EINVAL);
  EQ(uv_udp_set_membership(&member, GROUP_V6, link, UV_JOIN_GROUP), UV_EINVAL);
  EQ(uv_udp_set_source_membership(&member, GROUP_V6, NULL, link, UV_JOIN_GROUP), UV_EINVAL);
  end_case();
}

static const struct test_case cases[] = {
  CASE(udp_multicast_join),
  CASE(udp_multicast_join6),
  CASE(udp_multicast_interface),
  CASE(udp_multicast_interface6),
  CASE(udp_multicast_ttl),
  CASE(loop_decides_whether_this_host_hears),
  CASE(broadcast_must_be_asked_for),
  CASE(joining_binds_a_fresh_handle),
  CASE(bad_addresses_are_refused),
  CASE(overlong_addresses_are_not_cut),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
