//! `UV_THREADPOOL_SIZE`.

use crate::os::environment;
use crate::sys::descriptor::Descriptor;

const DEFAULT: u32 = 4;
const MOST: u32 = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Size {
    pub threads: u32,
    /// Whether the user chose it, which rules out relief threads.
    pub is_set: bool,
    is_clean: bool,
}

impl Size {
    pub fn from_environment() -> Self {
        let unset = Self { threads: DEFAULT, is_set: false, is_clean: true };
        environment::get(c"UV_THREADPOOL_SIZE").map_or(unset, |text| Self::parse(text.to_bytes()))
    }

    /// Reads it as libuv does, by its leading digits, except that quotes are allowed.
    fn parse(text: &[u8]) -> Self {
        let text = match text.trim_ascii() {
            [b'"', inner @ .., b'"'] | [b'\'', inner @ .., b'\''] => inner.trim_ascii(),
            text => text,
        };
        let (is_negative, text) = match text {
            [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
            _ => (false, text),
        };
        let digits = text.iter().take_while(|byte| byte.is_ascii_digit());
        let is_clean = !is_negative && !text.is_empty() && digits.clone().count() == text.len();
        let number =
            digits.fold(0, |number, digit| MOST.min(number * 10 + u32::from(digit - b'0')));
        let threads = if is_negative && number > 0 { MOST } else { number.max(1) };
        Self { threads, is_set: true, is_clean }
    }

    /// Tells the user if the setting is not a number.
    pub fn complain_if_unclean(self) -> Self {
        if !self.is_clean {
            let mut message = arrayvec::ArrayString::<96>::new();
            let _ = std::fmt::write(
                &mut message,
                format_args!(
                    "ruv: UV_THREADPOOL_SIZE is not a whole number; using {}\n",
                    self.threads
                ),
            );
            let _ = Descriptor::STANDARD_ERROR.write_all(message.as_bytes());
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::Size;

    #[test]
    fn reads_a_size_as_people_type_it() {
        for text in ["8", " 8", "8\r\n", "+8", "008", "\"8\"", "' 8 '"] {
            assert_eq!(
                Size::parse(text.as_bytes()),
                Size { threads: 8, is_set: true, is_clean: true }
            );
        }
    }

    #[test]
    fn keeps_a_size_within_bounds() {
        assert_eq!(Size::parse(b"0").threads, 1);
        assert_eq!(Size::parse(b"99999999999999999999999").threads, 1024);
    }

    #[test]
    fn complains_of_anything_else_and_follows_libuv() {
        for (text, threads) in [("", 1), ("many", 1), ("8x", 8), ("2.5", 2), ("-3", 1024)] {
            assert_eq!(
                Size::parse(text.as_bytes()),
                Size { threads, is_set: true, is_clean: false }
            );
        }
    }
}
