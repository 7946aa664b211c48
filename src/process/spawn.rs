//! Starting a child.

use super::reap::{Children, ExitCallback, Process};
use super::search::{self, Command, PathBuffer};
use super::stdio::{Plan, Stdio};
use crate::base::{Error, Ref, Result, Text, Uninit};
use crate::event_loop::Loop;
use crate::event_loop::handle::Handle;
use crate::sys::child::{self, Program, Setup, Spawner};
use crate::sys::file;
use std::ffi::{CStr, c_int};

/// How the paths start that lead elsewhere in a child, as those of its descriptors do.
const PER_PROCESS: [&[u8]; 4] = [b"/proc/self/", b"/proc/thread-self/", b"/dev/fd/", b"/dev/std"];

/// What to run, and how. Both lists end with `None`.
pub struct Options<'a> {
    /// A path, or a name to look for in `PATH`.
    pub file: &'a CStr,
    /// The child's `argv`.
    pub arguments: &'a [Option<Text>],
    /// Its environment, if not ours.
    pub environment: Option<&'a [Option<Text>]>,
    /// The rest, but for its descriptors.
    pub setup: Setup<'a>,
}

/// Starts a child. Whether or not that works, the handle can be closed afterwards; it must be if
/// the failure came after the options were accepted. A shortage of memory or descriptors leaves the
/// handle and the streams as they were, so that the same call can be made again.
pub fn spawn(
    memory: Uninit<Process>,
    event_loop: Ref<Loop>,
    callback: ExitCallback,
    options: Result<Options>,
    stdio: impl Iterator<Item = Result<Stdio>>,
) -> Result {
    let process = memory.init(Process::new(event_loop, callback));
    let (options, mut plan) = (options?, Plan::new(event_loop, stdio)?);
    let result = Children::adopt(process, || {
        plan.arrange()?;
        let command = Command::new(options.file, options.arguments, options.environment)?;
        start(command, &Setup { descriptors: &plan.sources, ..options.setup })
    });
    if !result.is_err_and(Error::is_shortage) {
        process.part::<Handle>().enrol();
        plan.open_streams();
    }
    result
}

fn start(mut command: Command, setup: &Setup) -> Result<c_int> {
    let changes_identity = setup.user.is_some() || setup.group.is_some();
    if changes_identity || child::needs_fork_handlers() || !Spawner::reports_failures() {
        return setup.fork(|| command.search(|program| program.execute()));
    }
    let spawner = Spawner::new(setup)?;
    if let Some(folder) = setup.folder {
        check_reachable(folder.to_bytes(), c".")?;
    }
    command.search(|program: &Program| {
        let is_relative = !program.path.to_bytes().starts_with(b"/");
        check_reachable(
            setup.folder.filter(|_| is_relative).unwrap_or_default().to_bytes(),
            program.path,
        )?;
        spawner.spawn(program)
    })
}

/// Each failed `posix_spawn` costs a whole process, so what is plainly missing is not tried.
fn check_reachable(folder: &[u8], name: &CStr) -> Result {
    let check = |path: &CStr| {
        let is_childs = PER_PROCESS.iter().any(|start| path.to_bytes().starts_with(start));
        if is_childs { Ok(()) } else { file::check_executable(path) }
    };
    match search::join(&mut PathBuffer::new(), folder, name).and_then(check) {
        Err(error) if search::is_miss(error) => Err(error),
        _ => Ok(()),
    }
}
