//! Finding the program, as `execvp` does but by the child's own `PATH`. Nothing here allocates once
//! it is set up, since it may run in a forked child.

use crate::base::memory::Vector;
use crate::base::{Error, Result, Text};
use crate::os::environment;
use crate::sys::child::Program;
use crate::sys::file::PATH_SIZE;
use crate::sys::folder::NAME_SIZE;
use arrayvec::ArrayVec;
use std::ffi::CStr;

const SHELL: &CStr = c"/bin/sh";
const DEFAULT_PATH: &[u8] = b"/bin:/usr/bin";

/// Room for a path.
pub type PathBuffer = ArrayVec<u8, PATH_SIZE>;

/// `name` inside `folder`, where an empty one is the working folder.
pub fn join<'a>(room: &'a mut PathBuffer, folder: &[u8], name: &CStr) -> Result<&'a CStr> {
    room.clear();
    let separator: &[u8] = if folder.is_empty() { b"" } else { b"/" };
    for piece in [folder, separator, name.to_bytes_with_nul()] {
        room.try_extend_from_slice(piece).map_err(|_| Error::ENAMETOOLONG)?;
    }
    CStr::from_bytes_with_nul(room).map_err(|_| Error::EINVAL)
}

/// A program that has yet to be found.
pub struct Command<'a> {
    file: &'a CStr,
    /// The shell, and then the arguments, so that a script needs no second list.
    arguments: Vector<Option<Text>>,
    environment: Option<&'a [Option<Text>]>,
}

impl<'a> Command<'a> {
    /// Both lists end with `None`.
    pub fn new(
        file: &'a CStr,
        arguments: &[Option<Text>],
        environment: Option<&'a [Option<Text>]>,
    ) -> Result<Self> {
        let mut list = Vector::new();
        list.reserve(arguments.len() + 2)?;
        list.push(Some(SHELL.into()))?;
        list.extend(arguments)?;
        list.push(None)?;
        Ok(Self { file, arguments: list, environment })
    }

    /// Calls `start` with each candidate until one runs, or fails in a way that ends the search.
    pub fn search<T>(&mut self, start: impl Fn(&Program) -> Result<T>) -> Result<T> {
        let name = self.file.to_bytes();
        match name.len() {
            0 => return Err(Error::ENOENT),
            _ if name.contains(&b'/') => return self.attempt(self.file, &start),
            NAME_SIZE.. => return Err(Error::ENAMETOOLONG),
            _ => {}
        }
        let ours = environment::get(c"PATH");
        let folders = match self.environment {
            Some(list) => {
                list.iter().flatten().find_map(|entry| entry.to_bytes().strip_prefix(b"PATH="))
            }
            None => ours.as_deref().map(CStr::to_bytes),
        };
        let (mut room, mut failure) = (PathBuffer::new(), Error::ENOENT);
        for folder in folders.unwrap_or(DEFAULT_PATH).split(|&byte| byte == b':') {
            let Ok(path) = join(&mut room, folder, self.file) else { continue };
            match self.attempt(path, &start) {
                Err(error) if is_miss(error) => {
                    failure = if failure == Error::EACCES { failure } else { error }
                }
                result => return result,
            }
        }
        Err(failure)
    }

    /// An executable file that the kernel does not recognise is a shell script.
    fn attempt<T>(&mut self, path: &CStr, start: impl Fn(&Program) -> Result<T>) -> Result<T> {
        let environment = self.environment;
        match start(&Program { path, arguments: &self.arguments[1..], environment }) {
            Err(Error::ENOEXEC) => Text::lend(path, |script| {
                let name = self.arguments[1].replace(script);
                let result =
                    start(&Program { path: SHELL, arguments: &self.arguments, environment });
                self.arguments[1] = name;
                result
            }),
            result => result,
        }
    }
}

/// Whether a failure means only that the program is not in that folder.
pub fn is_miss(error: Error) -> bool {
    matches!(
        error,
        Error::ENOENT
            | Error::ENOTDIR
            | Error::EACCES
            | Error::ENODEV
            | Error::ETIMEDOUT
            | Error::STALE
    )
}
