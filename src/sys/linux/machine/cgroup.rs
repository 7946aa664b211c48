//! The limits that control groups, of version 1 or 2, put on this process.

use super::text::{PAGE, first_number, lines, number, read_at, read_start, split_once, words};
use std::iter;

const MOUNT: &[u8] = b"/sys/fs/cgroup";
/// Version 1 writes "no limit" as the last multiple of the page size below 2 to the 63rd.
const UNLIMITED_FROM: u64 = (1 << 63) - (1 << 20);

/// Our group in the hierarchy that has some controller.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ControlGroup<'a> {
    /// The folder that the hierarchy is mounted at.
    mount: &'a [u8],
    /// Version 1 has a hierarchy for each controller; version 2 has one for all.
    controller: Option<&'a [u8]>,
    /// Empty for the root, and otherwise starts with a slash.
    path: &'a [u8],
}

impl<'a> ControlGroup<'a> {
    /// Looks up our group for `controller`, keeping its path in `room`.
    pub fn own(controller: &'a [u8], room: &'a mut [u8; PAGE]) -> Option<Self> {
        Self::find(read_start(c"/proc/self/cgroup", room).ok()?, controller)
    }

    /// Each line of `memberships` is `number:controllers:path`. Version 2's names no controllers.
    fn find(memberships: &'a [u8], controller: &'a [u8]) -> Option<Self> {
        let mut unified = None;
        let fields = |line| split_once(split_once(line, b':')?.1, b':');
        for (controllers, path) in lines(memberships).filter_map(fields) {
            let path = path.strip_suffix(b"/").unwrap_or(path);
            let group = Self { mount: MOUNT, controller: None, path };
            if controllers.is_empty() {
                unified = Some(group);
            } else if controllers.split(|&byte| byte == b',').any(|name| name == controller) {
                return Some(Self { controller: Some(controller), ..group });
            }
        }
        unified
    }

    fn parent(&self) -> Option<Self> {
        let end = self.path.iter().rposition(|&byte| byte == b'/')?;
        Some(Self { path: &self.path[..end], ..*self })
    }

    fn read<T>(self, file: &[u8], parse: fn(&[u8]) -> Option<T>) -> Option<T> {
        let controller = self.controller.unwrap_or_default();
        let pieces = [self.mount, b"/", controller, self.path, b"/", file];
        read_at(|path| pieces.iter().for_each(|piece| path.push(piece)), &mut [0; 64])
            .and_then(parse)
    }

    /// A container with version 1 sees its full path, but has its own group mounted as the root.
    fn read_bytes(self, version_1: &[u8], version_2: &[u8]) -> Option<u64> {
        if self.controller.is_none() {
            return self.read(version_2, byte_count);
        }
        let root = Self { path: b"", ..self };
        self.read(version_1, byte_count).or_else(|| root.read(version_1, byte_count))
    }

    /// The lower of the hard and the soft memory limit; `u64::MAX` if neither is set.
    pub fn memory_limit(self) -> Option<u64> {
        let hard = self.read_bytes(b"memory.limit_in_bytes", b"memory.max")?;
        let soft = self.read_bytes(b"memory.soft_limit_in_bytes", b"memory.high")?;
        Some(hard.min(soft)).filter(|&limit| limit > 0)
    }

    /// The memory that is charged to the group.
    pub fn memory_in_use(self) -> Option<u64> {
        self.read_bytes(b"memory.usage_in_bytes", b"memory.current")
    }

    /// How many whole processors the tightest quota of this group and those above it allows.
    pub fn processor_quota(self) -> Option<u64> {
        iter::successors(Some(self), Self::parent).filter_map(Self::own_quota).min()
    }

    fn own_quota(self) -> Option<u64> {
        if self.controller.is_none() {
            return self.read(b"cpu.max", share);
        }
        let time = self.read(b"cpu.cfs_quota_us", first_number)?;
        time.checked_div(self.read(b"cpu.cfs_period_us", first_number)?)
    }
}

fn byte_count(text: &[u8]) -> Option<u64> {
    match words(text).next()? {
        b"max" => Some(u64::MAX),
        word => number(word).map(|bytes| if bytes < UNLIMITED_FROM { bytes } else { u64::MAX }),
    }
}

/// `time period`, where the time may be `max`.
fn share(text: &[u8]) -> Option<u64> {
    let mut numbers = words(text).map(number);
    numbers.next()??.checked_div(numbers.next()??)
}

#[cfg(test)]
mod tests {
    use super::super::text::fuzz;
    use super::*;
    use std::fs;
    use std::os::unix::ffi::OsStrExt;

    const MIXED: &[u8] = b"5:cpuset:/no\n4:memory:/box/a:b\n3:cpu,cpuacct:/box\n0::/unified\n";

    /// Asks about the group that `memberships` names, in a hierarchy of `files`.
    fn ask(
        (memberships, controller): (&[u8], &[u8]),
        files: &[(&str, &str)],
        question: fn(ControlGroup) -> Option<u64>,
    ) -> Option<u64> {
        let mount = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = mount.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{text}\n")).unwrap();
        }
        let group = ControlGroup::find(memberships, controller).unwrap();
        question(ControlGroup { mount: mount.path().as_os_str().as_bytes(), ..group })
    }

    #[test]
    fn a_controller_is_in_version_2_unless_version_1_has_it() {
        let find =
            |name| ControlGroup::find(MIXED, name).map(|group| (group.controller, group.path));
        assert_eq!(find(b"memory"), Some((Some(&b"memory"[..]), &b"/box/a:b"[..])));
        assert_eq!(find(b"cpu"), Some((Some(&b"cpu"[..]), &b"/box"[..])));
        assert_eq!(find(b"pids"), Some((None, &b"/unified"[..])));
        assert_eq!(ControlGroup::find(b"4:memory:/cut/sho", b"memory"), None);
    }

    #[test]
    fn memory_in_version_2() {
        let limit = |max, high| {
            let files = [("a/memory.max", max), ("a/memory.high", high)];
            ask((b"0::/a\n", b"memory"), &files, |group| group.memory_limit())
        };
        assert_eq!(limit("4096", "max"), Some(4096));
        assert_eq!(limit("8192", "4096"), Some(4096));
        assert_eq!(limit("max", "max"), Some(u64::MAX));
        let files = [("memory.current", "77")];
        assert_eq!(ask((b"0::/\n", b"memory"), &files, |group| group.memory_limit()), None);
        assert_eq!(ask((b"0::/\n", b"memory"), &files, |group| group.memory_in_use()), Some(77));
    }

    #[test]
    fn memory_in_version_1_falls_back_on_the_root() {
        let limit = |files| ask((MIXED, b"memory"), files, |group| group.memory_limit());
        let files = [
            ("memory/memory.soft_limit_in_bytes", "9223372036854771712"),
            ("memory/memory.limit_in_bytes", "9223372036854710272"),
            ("memory/box/a:b/memory.limit_in_bytes", "4096"),
        ];
        assert_eq!(limit(&files[..2]), Some(u64::MAX));
        assert_eq!(limit(&files), Some(4096));
    }

    #[test]
    fn the_tightest_processor_quota_wins() {
        let quota = |own, files| ask((own, b"cpu"), files, |group| group.processor_quota());
        let files =
            [("a/b/c/cpu.max", "max 100"), ("cpu.max", "800 100"), ("a/b/cpu.max", "250 100")];
        assert_eq!(quota(b"0::/a/b/c\n", &files[..1]), None);
        assert_eq!(quota(b"0::/a/b/c\n", &files[..2]), Some(8));
        assert_eq!(quota(b"0::/a/b/c\n", &files), Some(2));
        let files = [
            ("cpu/box/cpu.cfs_quota_us", "-1"),
            ("cpu/cpu.cfs_quota_us", "300000"),
            ("cpu/cpu.cfs_period_us", "100000"),
        ];
        assert_eq!(quota(MIXED, &files), Some(3));
    }

    #[test]
    fn damaged_text_gives_no_wild_answer() {
        fuzz(MIXED, |text| {
            let groups = iter::successors(ControlGroup::find(text, b"cpu"), ControlGroup::parent);
            assert!(groups.enumerate().all(|(depth, group)| depth + group.path.len() < text.len()));
        });
        fuzz(b"250000 100000\n", |text| assert!(share(text) <= byte_count(text)));
    }
}
