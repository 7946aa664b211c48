//! What callbacks are called. The loader is slow to ask, so each address is looked up once.

use super::json::Json;
use super::settings::resolve;
use crate::base::Result;
use crate::base::memory::{System, Vector};
use crate::sys::symbols;
use std::ops::Range;

/// Past either of these, a new callback goes by its address.
const MOST_NAMES: usize = 16 << 10;
const MOST_BYTES: usize = 4 << 20;

/// What the loader knows of an address.
#[derive(Default)]
pub struct Found {
    /// A symbol, or `module+0xoffset`, escaped. It is empty for code that is in no module.
    pub name: Json,
    /// The module's absolute path, if it has no dynamic symbol there.
    pub module: Json,
}

impl Found {
    pub fn look_up(address: usize) -> Self {
        let mut found = Self::default();
        symbols::locate(address, &mut |place| {
            if let Some(symbol) = place.symbol {
                found.name.escaped(symbol);
            } else {
                found.name.escaped(file_name(place.module)).raw(b"+").hexadecimal(place.offset);
                // A relative path is better than none.
                let _ = resolve(place.module, &mut found.module);
            }
        });
        found
    }
}

pub fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or(path)
}

#[derive(Default)]
pub struct Names {
    /// Where each name is in `text`, in order of address.
    index: Vector<(usize, Range<usize>), System>,
    text: Vector<u8, System>,
}

impl Names {
    fn search(&self, address: usize) -> std::result::Result<usize, usize> {
        self.index.binary_search_by_key(&address, |entry| entry.0)
    }

    /// Whether `address` has yet to be looked up, and there is room for its name.
    pub fn wants(&self, address: usize) -> bool {
        self.index.len() < MOST_NAMES
            && self.text.len() < MOST_BYTES
            && self.search(address).is_err()
    }

    pub fn insert(&mut self, address: usize, name: &[u8]) -> Result {
        let Err(position) = self.search(address) else { return Ok(()) };
        let start = self.text.len();
        self.text.extend(name)?;
        self.index.push((address, start..self.text.len()))?;
        for later in (position + 1..self.index.len()).rev() {
            self.index.swap(later - 1, later);
        }
        Ok(())
    }

    pub fn write(&self, address: usize, json: &mut Json) {
        let entry = self.search(address).ok().and_then(|position| self.index.get(position));
        match entry.and_then(|(_, range)| self.text.get(range.clone())) {
            Some(name @ [_, ..]) => json.raw(name),
            _ => json.hexadecimal(address),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name_of(names: &Names, address: usize) -> String {
        let mut json = Json::default();
        names.write(address, &mut json);
        String::from_utf8(json.bytes().unwrap().to_vec()).unwrap()
    }

    #[test]
    fn names_are_found_in_whatever_order_they_came() {
        let mut addresses: Vec<usize> = (0..300).collect();
        fastrand::Rng::with_seed(1).shuffle(&mut addresses);
        let mut names = Names::default();
        for &address in &addresses {
            assert!(names.wants(address));
            names.insert(address, format!("f{address}").as_bytes()).unwrap();
        }
        for address in addresses {
            assert!(!names.wants(address));
            assert_eq!(name_of(&names, address), format!("f{address}"));
        }
    }

    #[test]
    fn the_table_stops_growing() {
        for (length, most) in [(1, MOST_NAMES), (1 << 20, MOST_BYTES >> 20)] {
            let (mut names, mut address) = (Names::default(), 0);
            while names.wants(address) {
                names.insert(address, &vec![b'f'; length]).unwrap();
                address += 1;
            }
            assert_eq!(address, most);
            assert_eq!(name_of(&names, address), format!("{address:#x}"));
        }
    }
}
