//! Where everything is: the parts of each struct, and the sizes and offsets that C relies on.

use crate::base::inbox::Chain;
use crate::base::{Extends, Holds, Link};
use crate::event_loop::Loop;
use crate::event_loop::alarm::Alarm;
use crate::event_loop::handle::{Handle, HandleType};
use crate::event_loop::hooks::{Check, Hook, Idle, Phase, Prepare};
use crate::event_loop::io::{self, Changed, Deferred, Watcher};
use crate::event_loop::mail::Note;
use crate::event_loop::poll::Poll;
use crate::event_loop::request::{Request, RequestType};
use crate::event_loop::rest::Rest;
use crate::event_loop::timer::{self, Timer};
use crate::event_loop::{hooks, wake::Async};
use crate::fs::directory::Directory;
use crate::fs::event::tree::Tree;
use crate::fs::event::tree::node::{Node, Queued, Sibling};
use crate::fs::event::watches::{Subscription, Watches};
use crate::fs::event::{FsEvent, Session};
use crate::fs::poll::{FsPoll, Spell, Strays};
use crate::fs::request::FsRequest;
use crate::net::dns::{AddressLookup, NameLookup};
use crate::net::tcp::Tcp;
use crate::net::udp::{Udp, send, send::UdpSend};
use crate::pool::job::Job;
use crate::pool::work::{Random, Work};
use crate::process::reap::{self, Children, Process};
use crate::process::signal::{self, Signal, Signals};
use crate::stream::connect::{Connect, Shutdown};
use crate::stream::write::{self, Write};
use crate::stream::{Stream, ipc::Pipe, tty::Tty};
use crate::sys::layout as size;
use std::mem::offset_of;

/// States that an owner has a part at `field`, or at `inner` of the private state in `field`.
macro_rules! holds {
    ($($owner:ty { $($part:ty $(as $role:ty)?: $($field:ident).+ $(=> $state:ty, $inner:ident)?;)* })*) => {$($(
        // SAFETY: the closure checks that the field has that type, and `Private` keeps its state at
        // its start. Each part with a dispatch is made for its owner, in the owner's constructor.
        unsafe impl Holds<$part, $($role)?> for $owner {
            const OFFSET: usize = {
                let _: fn(&$owner) -> &$part = |owner| &owner.$($field).+$(.$inner)?;
                offset_of!($owner, $($field).+) $(+ offset_of!($state, $inner))?
            };
        }
    )*)*};
}

holds! {
    Handle { Link: handle_queue; }
    Watcher {
        Link as Deferred: state => io::State, deferred;
        Link as Changed: state => io::State, changed;
    }
    Note { Chain: chain; }
    Job { Note: note; }
    Alarm { Timer: timer; }
    Subscription { Link: link; }

    Async { Handle: handle; Note: note; }
    Check { Handle: handle; Link: state => hooks::State<hooks::CheckPhase>, link; }
    FsEvent { Handle: handle; }
    FsPoll { Handle: handle; }
    Idle { Handle: handle; Link: state => hooks::State<hooks::IdlePhase>, link; }
    Pipe { Handle: stream.handle; Stream: stream; }
    Poll { Handle: handle; Watcher: io_watcher; }
    Prepare { Handle: handle; Link: state => hooks::State<hooks::PreparePhase>, link; }
    Process { Handle: handle; Link: state => reap::State, link; }
    Signal { Handle: handle; Link: state => signal::State, link; }
    Stream { Handle: handle; Watcher: io_watcher; }
    Tcp { Handle: stream.handle; Stream: stream; }
    Timer { Handle: handle; Link: state => timer::State, link; }
    Tty { Handle: stream.handle; Stream: stream; }
    Udp { Handle: handle; Watcher: io_watcher; }

    AddressLookup { Job: request.reserved; }
    FsRequest { Job: request.reserved; }
    NameLookup { Job: request.reserved; }
    Random { Job: request.reserved; }
    UdpSend { Link: state => send::State, link; }
    Work { Job: request.reserved; }
    Write { Link: state => write::State, link; }

    Children { Signal: watcher; Alarm: alarm; }
    Rest { Alarm: alarm; }
    Signals { Note: bell; }
    Watches { Watcher: watcher; }

    Node { Subscription: subscription; Link as Sibling: sibling; Link as Queued: queued; }
    Session { Subscription: subscription; }
    Spell { Alarm: alarm; Job: request.reserved; Link: link; }
    Strays { Note: marker; }
    Tree { Alarm: alarm; Subscription: lookout; }
}

/// States which tags mark the start of each type.
macro_rules! extends {
    ($base:ty, $tags:ident: $($whole:ty = $($tag:ident)|+),*) => {$(
        // SAFETY: each type's constructor is the only one that sets its tag, and the type is
        // `repr(C)` with the base first.
        unsafe impl Extends<$base> for $whole {
            fn is_start(base: &$base) -> bool {
                $(base.r#type.is($tags::$tag))||+
            }
        }
    )*};
}

extends!(Handle, HandleType:
    Alarm = UnknownHandle, FsEvent = FsEvent, FsPoll = FsPoll,
    Async = Async, Pipe = NamedPipe, Poll = Poll, Process = Process, Signal = Signal,
    Stream = NamedPipe | Tcp | Tty, Tcp = Tcp, Timer = Timer, Tty = Tty, Udp = Udp
);
extends!(Request, RequestType:
    AddressLookup = Getaddrinfo, FsRequest = Fs, NameLookup = Getnameinfo, Random = Random,
    Work = Work, Write = Write
);

// SAFETY: as above.
unsafe impl<P: Phase> Extends<Handle> for Hook<P> {
    fn is_start(base: &Handle) -> bool {
        base.r#type.is(P::TYPE)
    }
}

/// Checks each size, and the offset of the last field that C can see before each private stretch
/// ends. The fields are in order with no gaps, so that fixes the others.
macro_rules! check_layout {
    ($($type:ty = $size:ident $(, $($field:ident).+ at $offset:literal)*;)*) => {
        const _: () = {$(
            assert!(size_of::<$type>() == size::$size);
            $(assert!(offset_of!($type, $($field).+) == $offset);)*
        )*};
    };
}

check_layout! {
    Loop = LOOP, active_handles at 8, handle_queue at 16, active_reqs at 32, stop_flag at 48;
    Handle = HANDLE, r#type at 16, close_cb at 24, handle_queue at 32, flags at 88;
    Async = ASYNC;
    Check = HOOK;
    FsEvent = FS_EVENT, path at 96;
    FsPoll = FS_POLL;
    Idle = HOOK;
    Pipe = PIPE, ipc at 248, pipe_fname at 256;
    Poll = POLL, io_watcher.fd at 152;
    Prepare = HOOK;
    Process = PROCESS, pid at 104;
    Signal = SIGNAL, signum at 104;
    Stream = STREAM, write_queue_size at 96, io_watcher.fd at 184;
    Tcp = STREAM;
    Timer = TIMER;
    Tty = TTY;
    Udp = UDP, send_queue_size at 96, send_queue_count at 104, io_watcher.fd at 176;
    Request = REQUEST, r#type at 8;
    AddressLookup = GETADDRINFO, addrinfo at 144;
    Connect = CONNECT, handle at 72;
    FsRequest = FS, fs_type at 64, result at 88, statbuf at 112, new_path at 272, bufs at 296;
    NameLookup = GETNAMEINFO, host at 252, service at 1277;
    Random = RANDOM;
    Shutdown = SHUTDOWN, handle at 64;
    UdpSend = UDP_SEND, handle at 64;
    Work = WORK;
    Write = WRITE, handle at 80;
    Directory = DIR, nentries at 8;
}

/// The size of a type of handle.
pub fn handle_size(kind: HandleType) -> Option<usize> {
    Some(match kind {
        HandleType::Async => size::ASYNC,
        HandleType::Check | HandleType::Idle | HandleType::Prepare => size::HOOK,
        HandleType::FsEvent => size::FS_EVENT,
        HandleType::FsPoll => size::FS_POLL,
        HandleType::Handle => size::HANDLE,
        HandleType::NamedPipe => size::PIPE,
        HandleType::Poll => size::POLL,
        HandleType::Process => size::PROCESS,
        HandleType::Signal => size::SIGNAL,
        HandleType::Stream | HandleType::Tcp => size::STREAM,
        HandleType::Timer => size::TIMER,
        HandleType::Tty => size::TTY,
        HandleType::Udp => size::UDP,
        HandleType::UnknownHandle | HandleType::File | HandleType::HandleTypeMax => return None,
    })
}

/// The size of a type of request.
pub fn request_size(kind: RequestType) -> Option<usize> {
    Some(match kind {
        RequestType::Req => size::REQUEST,
        RequestType::Connect => size::CONNECT,
        RequestType::Fs => size::FS,
        RequestType::Getaddrinfo => size::GETADDRINFO,
        RequestType::Getnameinfo => size::GETNAMEINFO,
        RequestType::Random => size::RANDOM,
        RequestType::Shutdown => size::SHUTDOWN,
        RequestType::UdpSend => size::UDP_SEND,
        RequestType::Work => size::WORK,
        RequestType::Write => size::WRITE,
        RequestType::UnknownReq | RequestType::ReqTypeMax => return None,
    })
}
