//! The machine's processors.

use super::cgroup::ControlGroup;
use super::text::{PAGE, first_number, lines, number, read_at, read_until, split_once, words};
use crate::base::memory::Vector;
use crate::base::{Error, Result, Writer};
use crate::sys::scheduling;
use crate::sys::thread::Thread;

/// `/proc/stat` counts in hundredths of a second, however fast the kernel ticks.
const MILLISECONDS_PER_TICK: u64 = 10;
const UNKNOWN_MODEL: &[u8] = b"unknown";

/// One processor that is online.
#[derive(Debug, PartialEq)]
pub struct Processor<'a> {
    number: u64,
    /// What its maker calls it.
    pub model: &'a [u8],
    /// Its clock at this moment; 0 if that is unknown.
    pub megahertz: u64,
    /// Milliseconds spent in programs, in nice programs, in the kernel, idle, and in interrupts.
    pub times: [u64; 5],
}

/// Shows every processor to `read`.
pub fn processors<T>(read: impl FnOnce(&[Processor]) -> Result<T>) -> Result<T> {
    // The processors come first, and the interrupt counts after them can be very long.
    let past_processors = |text: &[u8]| {
        let last = text.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        last.starts_with(b"intr")
    };
    let times = read_until(c"/proc/stat", past_processors)?;
    let descriptions = match read_until(c"/proc/cpuinfo", |_| false) {
        Err(Error::ENOMEM) => return Err(Error::ENOMEM),
        result => result.unwrap_or_default(),
    };
    let mut all = parse(&times, &descriptions)?;
    for processor in all.iter_mut() {
        processor.megahertz = kilohertz(processor.number).unwrap_or(0) / 1000;
    }
    read(&all)
}

fn parse<'a>(times: &[u8], descriptions: &'a [u8]) -> Result<Vector<Processor<'a>>> {
    let mut all = Vector::new();
    let wanted = lines(times).take_while(|line| line.starts_with(b"cpu"));
    wanted.filter_map(parse_times).try_for_each(|processor| all.push(processor))?;

    let mut described = None;
    for (key, value) in lines(descriptions).filter_map(|line| split_once(line, b':')) {
        let model = match key.trim_ascii_end() {
            b"processor" => {
                let find = |wanted| all.binary_search_by_key(&wanted, |each| each.number).ok();
                described = first_number(value).and_then(find);
                continue;
            }
            // PowerPC uses the second.
            b"model name" | b"cpu" => value.strip_prefix(b" ").unwrap_or(value),
            b"CPU part" => arm_core(value.trim_ascii()).as_bytes(),
            _ => continue,
        };
        if let Some(processor) = described.and_then(|index| all.get_mut(index))
            && !model.is_empty()
        {
            processor.model = model;
        }
    }
    Ok(all)
}

/// `cpuN user nice system idle waiting interrupts ...`. The line of totals has no `N`.
fn parse_times(line: &[u8]) -> Option<Processor<'static>> {
    let mut words = words(line);
    let index = number(words.next()?.strip_prefix(b"cpu")?)?;
    let mut times = [0; 6];
    for time in &mut times {
        *time = number(words.next()?)?.saturating_mul(MILLISECONDS_PER_TICK);
    }
    let [user, nice, system, idle, _waiting, interrupts] = times;
    let times = [user, nice, system, idle, interrupts];
    Some(Processor { number: index, model: UNKNOWN_MODEL, megahertz: 0, times })
}

/// On 64-bit Arm the kernel gives a part number in place of a name. Empty if it is not known.
fn arm_core(part: &[u8]) -> &'static str {
    let part = part.strip_prefix(b"0x").and_then(|digits| str::from_utf8(digits).ok());
    match part.and_then(|digits| u16::from_str_radix(digits, 16).ok()).unwrap_or(0) {
        0xd02 => "Cortex-A34",
        0xd03 => "Cortex-A53",
        0xd04 => "Cortex-A35",
        0xd05 => "Cortex-A55",
        0xd06 => "Cortex-A65",
        0xd07 => "Cortex-A57",
        0xd08 => "Cortex-A72",
        0xd09 => "Cortex-A73",
        0xd0a => "Cortex-A75",
        0xd0b => "Cortex-A76",
        0xd0c => "Neoverse-N1",
        0xd0d => "Cortex-A77",
        0xd0e => "Cortex-A76AE",
        0xd40 => "Neoverse-V1",
        0xd41 => "Cortex-A78",
        0xd42 => "Cortex-A78AE",
        0xd44 => "Cortex-X1",
        0xd46 => "Cortex-A510",
        0xd47 => "Cortex-A710",
        0xd48 => "Cortex-X2",
        0xd49 => "Neoverse-N2",
        0xd4a => "Neoverse-E1",
        0xd4b => "Cortex-A78C",
        0xd4d => "Cortex-A715",
        0xd4e => "Cortex-X3",
        0xd4f => "Neoverse-V2",
        0xd84 => "Neoverse-V3",
        0xd8e => "Neoverse-N3",
        _ => "",
    }
}

fn kilohertz(processor: u64) -> Option<u64> {
    let write_path = |path: &mut Writer| {
        path.push(b"/sys/devices/system/cpu/cpu");
        path.display(processor);
        path.push(b"/cpufreq/scaling_cur_freq");
    };
    first_number(read_at(write_path, &mut [0; 32])?)
}

/// How many processors the calling thread can keep busy; at least 1.
pub fn parallelism() -> u32 {
    let allowed = Thread::current().affinity();
    let allowed = allowed.map_or_else(|_| scheduling::online_processors(), |set| set.count());
    if allowed <= 1 {
        return 1;
    }
    let quota = ControlGroup::own(b"cpu", &mut [0; PAGE]).and_then(ControlGroup::processor_quota);
    quota.map_or(allowed, |quota| quota.clamp(1, allowed.into()) as u32)
}

#[cfg(test)]
mod tests {
    use super::super::text::fuzz;
    use super::*;

    const TIMES: &[u8] = b"cpu  9 9 9 9 9 9 9\ncpu0 1 2 3 4 5 6 7\ncpu2 8 0 0 0 0 0 0\n\
        cpu10 9 0 0 0 0 0 0\nintr 1 2 3\n";
    const X86: &[u8] = b"processor\t: 0\ncpu family\t: 6\nmodel name\t: Big: one\n\n\
        processor\t: 1\nmodel name\t: Offline\n\nprocessor\t: 2\nmodel name\t: Little\n\n";
    const ARM: &[u8] =
        b"processor\t: 0\nCPU part\t: 0xd0c\n\nprocessor\t: 2\nCPU part\t: 0x123\n\n\
        processor\t: 10\nCPU part\t: 0xd05\n\n";

    fn models(descriptions: &[u8]) -> Vec<&str> {
        let all = parse(TIMES, descriptions).unwrap();
        all.iter().map(|each| str::from_utf8(each.model).unwrap()).collect()
    }

    #[test]
    fn times_are_in_milliseconds() {
        let all = parse(TIMES, b"").unwrap();
        assert!(all.iter().map(|each| each.number).eq([0, 2, 10]));
        assert_eq!(all[0].times, [10, 20, 30, 40, 60]);
    }

    #[test]
    fn each_processor_has_its_own_model() {
        assert_eq!(models(X86), ["Big: one", "Little", "unknown"]);
        assert_eq!(models(ARM), ["Neoverse-N1", "unknown", "Cortex-A55"]);
    }

    #[test]
    fn damaged_text_leaves_every_processor_a_model() {
        let check = |times: &[u8], descriptions: &[u8]| {
            let all = parse(times, descriptions).unwrap();
            assert!(all.len() <= 4);
            assert!(all.iter().all(|each| !each.model.is_empty() && !each.model.contains(&b'\n')));
        };
        fuzz(TIMES, |times| check(times, X86));
        fuzz(X86, |descriptions| check(TIMES, descriptions));
        fuzz(ARM, |descriptions| check(TIMES, descriptions));
    }
}
