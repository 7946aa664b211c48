/* What the machine says of itself: names, clocks, memory, processors and interfaces. */
#include "core.h"
#include <ifaddrs.h>
#include <net/if.h>
#include <sched.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

static void host_name(void) {
  char wanted[UV_MAXHOSTNAMESIZE], untouched = '#';
  OK(gethostname(wanted, sizeof wanted));
  expect_getter(uv_os_gethostname, wanted);
  EQ(uv_os_gethostname(&untouched, &(size_t){1}), UV_ENOBUFS);
  EQ(untouched, '#');
}
static void system_name(void) {
  uv_utsname_t got;
  struct utsname wanted;
  EQ(uv_os_uname(NULL), UV_EINVAL);
  OK(uv_os_uname(&got) || uname(&wanted));
  SAME_TEXT(got.sysname, wanted.sysname);
  SAME_TEXT(got.release, wanted.release);
  SAME_TEXT(got.version, wanted.version);
  SAME_TEXT(got.machine, wanted.machine);
}

static int64_t nanoseconds(clockid_t id) {
  struct timespec t;
  OK(clock_gettime(id, &t));
  return t.tv_sec * 1000 * MILLISECOND + t.tv_nsec;
}
/* `reading`, in nanoseconds, lies between two readings of the system's clock. */
#define EXPECT_CLOCK(id, step, reading) \
  do { \
    int64_t before = nanoseconds(id), got = (reading); \
    LE(before - (step), got); \
    LE(got, nanoseconds(id)); \
  } while (0)

static void hrtime(void) {
  for (int i = 0; i < 10; i++) {
    uint64_t start = uv_hrtime();
    uv_sleep(5);
    LE(start + 5 * MILLISECOND, uv_hrtime());
    EXPECT_CLOCK(CLOCK_MONOTONIC, 0, uv_hrtime());
  }
}
static int64_t read_clock(uv_clock_id id) {
  uv_timespec64_t t;
  OK(uv_clock_gettime(id, &t));
  return t.tv_sec * 1000 * MILLISECOND + t.tv_nsec;
}
static void named_clocks(void) {
  uv_timespec64_t t;
  EQ(uv_clock_gettime(1337, &t), UV_EINVAL);
  EQ(uv_clock_gettime(1337, NULL), UV_EFAULT);
  EQ(uv_clock_gettime(UV_CLOCK_REALTIME, NULL), UV_EFAULT);
  EXPECT_CLOCK(CLOCK_MONOTONIC, 0, read_clock(UV_CLOCK_MONOTONIC));
  EXPECT_CLOCK(CLOCK_REALTIME, 0, read_clock(UV_CLOCK_REALTIME));
}
static int64_t read_time_of_day(void) {
  uv_timeval64_t t;
  OK(uv_gettimeofday(&t));
  return t.tv_sec * 1000 * MILLISECOND + t.tv_usec * 1000LL;
}
static void time_of_day(void) {
  EQ(uv_gettimeofday(NULL), UV_EINVAL);
  EXPECT_CLOCK(CLOCK_REALTIME, 1000, read_time_of_day());
}

/* The number after `key` in a file of /proc. */
static double proc_number(const char* path, const char* key) {
  char line[256];
  double number = -1;
  FILE* file = fopen(path, "r");
  if (file == NULL) SKIP("no /proc");
  while (number < 0 && fgets(line, sizeof line, file))
    if (strncmp(line, key, strlen(key)) == 0) number = atof(line + strlen(key));
  fclose(file);
  LE(0, number);
  return number;
}
static void uptime(void) {
  double seconds, before = proc_number("/proc/uptime", "");
  OK(uv_uptime(&seconds));
  CHECK(before - 1 <= seconds && seconds <= proc_number("/proc/uptime", "") + 1);
}
static int loadavg_agrees(void) {
  double got[] = {-1, -1, -1}, wanted[3];
  uv_loadavg(got);
  EQ(getloadavg(wanted, 3), 3);
  for (int i = 0; i < 3; i++)
    if (got[i] < 0 || got[i] < wanted[i] - 0.02 || got[i] > wanted[i] + 0.02) return 0;
  return 1;
}
static void get_loadavg(void) { AWAIT(loadavg_agrees()); }

static int is_near(double got, double wanted) { return got > 0.9 * wanted && got < 1.1 * wanted; }
static void get_memory(void) {
  uint64_t total = uv_get_total_memory(), limit = uv_get_constrained_memory();
  EQ(total, 1024 * proc_number("/proc/meminfo", "MemTotal:"));
  AWAIT(is_near(uv_get_free_memory(), 1024 * proc_number("/proc/meminfo", "MemAvailable:")));
  LE(uv_get_free_memory(), total - 1);
  CHECK(uv_get_available_memory() <= total);
  if (limit == 0 || limit > total) AWAIT(is_near(uv_get_available_memory(), uv_get_free_memory()));
  else CHECK(uv_get_available_memory() <= limit);
}
static void resident_memory_follows_use(void) {
  size_t before, after, size = 32 << 20;
  OK(uv_resident_set_memory(&before));
  guarded(size);
  OK(uv_resident_set_memory(&after));
  LE(before + size * 3 / 4, after);
  CHECK(is_near(after, 1024 * proc_number("/proc/self/status", "VmRSS:")));
}

static int64_t microseconds(uv_rusage_t* u) {
  return (u->ru_utime.tv_sec + u->ru_stime.tv_sec) * 1000000LL + u->ru_utime.tv_usec +
         u->ru_stime.tv_usec;
}
static void burn_40_ms(void* arg) {
  while (clock_ms(CLOCK_THREAD_CPUTIME_ID) < 40) {
  }
}
static void resource_usage_of_process_and_thread(void) {
  uv_rusage_t process, thread;
  struct rusage before, after;
  on_threads(1, burn_40_ms);
  OK(uv_getrusage_thread(&thread));
  OK(getrusage(RUSAGE_SELF, &before) || uv_getrusage(&process) || getrusage(RUSAGE_SELF, &after));
  LE(1, thread.ru_minflt);
  LE(microseconds(&thread) + 30000, microseconds(&process));
  LE(before.ru_maxrss, process.ru_maxrss);
  LE(process.ru_maxrss, after.ru_maxrss);
  LE(before.ru_minflt, process.ru_minflt);
  LE(process.ru_minflt, after.ru_minflt);
  LE(before.ru_nvcsw, process.ru_nvcsw);
  LE(process.ru_nvcsw, after.ru_nvcsw);
}

static void cpu_info(void) {
  uv_cpu_info_t* cpus;
  int count;
  double before = proc_number("/proc/stat", "cpu "), user = 0;
  OK(uv_cpu_info(&cpus, &count));
  EQ(count, get_nprocs());
  for (int i = 0; i < count; i++) {
    LE(1, strlen(cpus[i].model));
    CHECK(strchr(cpus[i].model, '\n') == NULL);
    LE(0, cpus[i].speed);
    LE(1, cpus[i].cpu_times.idle + cpus[i].cpu_times.sys);
    user += cpus[i].cpu_times.user;
  }
  double tick = 1000.0 / sysconf(_SC_CLK_TCK); /* Each processor's share is rounded down. */
  LE((before - count) * tick, user);
  LE(user, proc_number("/proc/stat", "cpu ") * tick);
  uv_free_cpu_info(cpus, count);
}
static void available_parallelism(void) {
  cpu_set_t allowed;
  OK(sched_getaffinity(0, sizeof allowed, &allowed));
  LE(1, uv_available_parallelism());
  LE(uv_available_parallelism(), CPU_COUNT(&allowed));
}

static int is_usable(const struct ifaddrs* entry) {
  if (!(entry->ifa_flags & IFF_UP) || !(entry->ifa_flags & IFF_RUNNING)) return 0;
  return entry->ifa_addr != NULL && entry->ifa_addr->sa_family != AF_PACKET;
}
static void expect_hardware_address(const uv_interface_address_t* got) {
  struct ifreq request = {0};
  int fd = socket(AF_INET, SOCK_DGRAM, 0);
  strncpy(request.ifr_name, got->name, IFNAMSIZ - 1);
  OK(ioctl(fd, SIOCGIFHWADDR, &request));
  OK(memcmp(got->phys_addr, request.ifr_hwaddr.sa_data, sizeof got->phys_addr));
  OK(close(fd));
}
static void interface_addresses(void) {
  uv_interface_address_t* addresses;
  struct ifaddrs* entries;
  int count, seen = 0;
  OK(uv_interface_addresses(&addresses, &count));
  OK(getifaddrs(&entries));
  for (struct ifaddrs* entry = entries; entry != NULL; entry = entry->ifa_next) {
    if (!is_usable(entry)) continue;
    LE(seen + 1, count);
    uv_interface_address_t* got = addresses + seen++;
    int is_ip6 = entry->ifa_addr->sa_family == AF_INET6;
    size_t size = is_ip6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in);
    SAME_TEXT(got->name, entry->ifa_name);
    EQ(got->is_internal, !!(entry->ifa_flags & IFF_LOOPBACK));
    OK(memcmp(&got->address, entry->ifa_addr, size));
    OK(memcmp(&got->netmask, entry->ifa_netmask, size));
    expect_hardware_address(got);
  }
  EQ(count, seen);
  freeifaddrs(entries);
  uv_free_interface_addresses(addresses, count);
}

static const struct test_case cases[] = {
  {"gethostname", host_name},
  {"uname", system_name},
  CASE(hrtime),
  {"clock_gettime", named_clocks},
  {"gettimeofday", time_of_day},
  CASE(uptime),
  CASE(get_loadavg),
  CASE(get_memory),
  CASE(resident_memory_follows_use),
  CASE(resource_usage_of_process_and_thread),
  CASE(cpu_info),
  CASE(available_parallelism),
  CASE(interface_addresses),
};
int main(int argc, char** argv) { return check_main(argc, argv, cases, COUNT(cases)); }
