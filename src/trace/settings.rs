//! What the environment asked for when the library was loaded.

use super::json::Json;
use crate::base::{Error, Result};
use crate::sys::descriptor::Descriptor;
use crate::sys::file::{self, Target};
use crate::sys::{environment, identity, metadata};

/// Why a trace ends when a thread is kept from finishing an entry. No call on the file gives this.
pub const INTERRUPTED: Error = Error::EALREADY;

pub struct Settings {
    /// An absolute path, unless `problem` says why not.
    folder: Json,
    problem: Result,
    /// `RUV_TRACE_LABEL`, escaped.
    pub label: Json,
    standard_error: Result<(u64, u64)>,
}

/// Tells the file that messages go to from one that is given its number later.
fn standard_error() -> Result<(u64, u64)> {
    metadata::stat(Target::Open(Descriptor::STANDARD_ERROR)).map(|file| (file.st_dev, file.st_ino))
}

/// Adds `path` to `absolute`, after the working folder if it is relative.
pub fn resolve(path: &[u8], absolute: &mut Json) -> Result {
    let mut result = Ok(());
    if !path.starts_with(b"/") {
        result = identity::with_working_folder(|folder| {
            absolute.raw(folder.to_bytes()).raw(b"/");
            Ok(())
        });
    }
    absolute.raw(path);
    result
}

impl Settings {
    /// None unless a trace is wanted.
    pub fn from_environment() -> Option<Self> {
        let path =
            environment::get_if_unprivileged(c"RUV_TRACE").filter(|path| !path.is_empty())?;
        let (mut folder, mut label) = (Json::default(), Json::default());
        let problem = resolve(path.to_bytes(), &mut folder);
        if let Some(text) = environment::get(c"RUV_TRACE_LABEL") {
            label.escaped(text.to_bytes());
        }
        Some(Self { folder, problem, label, standard_error: standard_error() })
    }

    /// The folder, which is made if it is missing, with those above it.
    pub fn make_folder(&self) -> Result<&[u8]> {
        let folder = self.problem.and(self.folder.bytes())?;
        let (mut path, mut result) = (Json::default(), Ok(()));
        for end in (1..=folder.len()).filter(|&end| matches!(folder.get(end), None | Some(b'/'))) {
            path.clear();
            let path = path.raw(&folder[..end]).raw(b"\0").path()?;
            // The first refusal is the cause of those that follow.
            result = match file::make_folder(path, 0o777) {
                Ok(()) | Err(Error::EEXIST) => Ok(()),
                Err(error) => result.and(Err(error)),
            };
        }
        result.map(|()| folder)
    }

    /// Tells the user why there is no trace, or no more of it.
    pub fn complain(&self, error: Error) {
        if self.standard_error.is_err() || self.standard_error != standard_error() {
            return;
        }
        let mut message = Json::default();
        message.raw(b"ruv: RUV_TRACE: cannot write a trace in ");
        message.raw(self.folder.bytes().unwrap_or_default()).raw(b": ");
        describe(error, &mut message).raw(b"\n");
        // There is nowhere else to say it.
        let _ = message.bytes().and_then(|bytes| Descriptor::STANDARD_ERROR.write_all(bytes));
    }
}

/// Adds a few words on `error`, which need no escaping.
pub fn describe(error: Error, text: &mut Json) -> &mut Json {
    match error.known() {
        Some(known) => text.raw(known.message.to_bytes()),
        None if error == Error::STALE => text.raw(b"the file was changed by something else"),
        None if error == Error::OVER_QUOTA => text.raw(b"disk quota exceeded"),
        None => text.raw(b"system error ").decimal(error.code().unsigned_abs()),
    }
}
