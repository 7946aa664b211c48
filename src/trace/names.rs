//! What callbacks are called. The loader is slow to ask, so each address is looked up once.

use super::json::Json;
use super::settings::resolve;
use crate::base::memory::{self, System, Vector};
use crate::base::{Error, Result};
use crate::sys::symbols;
use std::{cmp::Ordering::Equal, ptr};

/// Past either of these, a new callback goes by its address.
const MOST_NAMES: usize = 16 << 10;
const MOST_BYTES: usize = 4 << 20;

/// An event's name, escaped. The second `&` makes it one word in the log.
pub type Name = &'static &'static str;

/// What the loader knows of an address.
#[derive(Default)]
pub struct Found {
    /// A symbol, or `module+0xoffset`, escaped, or else the address. It is empty for 0.
    pub name: Json,
    /// The module's absolute path, if it has no dynamic symbol there.
    pub module: Json,
}

impl Found {
    pub fn look_up(address: usize) -> Self {
        let mut found = Self::default();
        if address == 0 {
            return found;
        }
        symbols::locate(address, &mut |place| {
            if let Some(symbol) = place.symbol {
                found.name.escaped(symbol);
            } else {
                found.name.escaped(file_name(place.module)).raw(b"+").hexadecimal(place.offset);
                // A relative path is better than none.
                let _ = resolve(place.module, &mut found.module);
            }
        });
        if found.name.len() == 0 {
            found.name.hexadecimal(address);
        }
        found
    }
}

pub fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or(path)
}

/// The name for each kind and address. With the address 0, it is the kind alone.
#[derive(Default)]
pub struct Names {
    /// In order of address and kind.
    index: Vector<((usize, &'static str), Name), System>,
    bytes: usize,
}

impl Names {
    #[inline(always)]
    fn search(&self, kind: &str, address: usize) -> std::result::Result<usize, usize> {
        self.index.binary_search_by(|&((its_address, its_kind), _)| {
            let by_kind = || if ptr::eq(its_kind, kind) { Equal } else { its_kind.cmp(kind) };
            its_address.cmp(&address).then_with(by_kind)
        })
    }

    /// Gives a name, and the address to show after it or 0. An error is the address to insert.
    #[inline]
    pub fn find(&self, kind: &str, address: usize) -> std::result::Result<(Name, usize), usize> {
        match self.search(kind, address) {
            Ok(position) => Ok((self.index[position].1, 0)),
            Err(_)
                if address != 0 && (self.index.len() >= MOST_NAMES || self.bytes >= MOST_BYTES) =>
            {
                self.find(kind, 0).map(|(name, _)| (name, address))
            }
            Err(_) => Err(address),
        }
    }

    pub fn insert(&mut self, kind: &'static str, address: usize, symbol: &Json) -> Result {
        let Err(position) = self.search(kind, address) else { return Ok(()) };
        let mut text = Json::default();
        text.raw(kind.as_bytes());
        if address != 0 {
            text.raw(b" ").raw(symbol.bytes()?);
        }
        let text = str::from_utf8(memory::leak(text)?.bytes()?).map_err(|_| Error::EINVAL)?;
        self.index.push(((address, kind), memory::leak(text)?))?;
        self.bytes += text.len();
        for later in (position + 1..self.index.len()).rev() {
            self.index.swap(later - 1, later);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn insert(names: &mut Names, kind: &'static str, address: usize, symbol: &str) {
        names.insert(kind, address, Json::default().raw(symbol.as_bytes())).unwrap();
    }

    #[test]
    fn names_are_found_in_whatever_order_they_came() {
        let mut keys = Vec::from_iter((1..300).flat_map(|at| [("tcp", at), ("pipe", at)]));
        fastrand::Rng::with_seed(1).shuffle(&mut keys);
        let mut names = Names::default();
        for &(kind, address) in &keys {
            assert_eq!(names.find(kind, address), Err(address));
            insert(&mut names, kind, address, &format!("f{address}"));
        }
        for (kind, address) in keys {
            assert_eq!(names.find(kind, address), Ok((&&*format!("{kind} f{address}"), 0)));
        }
    }

    #[test]
    fn the_table_stops_growing() {
        for (length, most) in [(1, MOST_NAMES), (1 << 20, MOST_BYTES >> 20)] {
            let (mut names, mut address) = (Names::default(), 1);
            while names.find("tcp", address) == Err(address) {
                insert(&mut names, "tcp", address, &"f".repeat(length));
                address += 1;
            }
            assert_eq!((address, names.find("tcp", address)), (most + 1, Err(0)));
            insert(&mut names, "tcp", 0, "");
            assert_eq!(names.find("tcp", address), Ok((&"tcp", address)));
        }
    }
}
