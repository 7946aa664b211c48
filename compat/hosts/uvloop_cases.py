"""With no argument, lists the cases. With a name, runs that case in the current folder."""

import asyncio
import os
import signal
import socket
import sys
import threading
from asyncio.subprocess import PIPE
from collections.abc import Callable, Coroutine
from pathlib import Path

import uvloop

HOST = "127.0.0.1"
PAYLOAD = os.urandom(3 << 20)

Case = Callable[[], Coroutine[None, None, None]]
CASES: dict[str, Case] = {}


def case(function: Case) -> Case:
    CASES[function.__name__] = function
    return function


async def echo(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while chunk := await reader.read(65536):
        writer.write(chunk)
        await writer.drain()
    writer.close()


async def expect_echo(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    # uvloop writes to the descriptor itself whenever libuv says that its queue is empty.
    for start in range(0, len(PAYLOAD), 100_000):
        writer.write(PAYLOAD[start : start + 100_000])
        await asyncio.sleep(0)
    writer.write_eof()
    assert await reader.read() == PAYLOAD
    writer.close()


@case
async def tcp() -> None:
    async with await asyncio.start_server(echo, HOST, 0) as server:
        address = server.sockets[0].getsockname()
        clients = [await asyncio.open_connection(*address) for _ in range(8)]
        await asyncio.gather(*(expect_echo(*client) for client in clients))


@case
async def unix_socket() -> None:
    async with await asyncio.start_unix_server(echo, "socket"):
        await expect_echo(*await asyncio.open_unix_connection("socket"))


@case
async def refused_connection() -> None:
    with socket.socket() as deaf:
        deaf.bind((HOST, 0))
        attempt = asyncio.open_connection(*deaf.getsockname())
        (result,) = await asyncio.gather(attempt, return_exceptions=True)
    assert isinstance(result, ConnectionRefusedError)


@case
async def udp() -> None:
    loop = asyncio.get_running_loop()
    received: asyncio.Queue[bytes] = asyncio.Queue()

    class Receiver(asyncio.DatagramProtocol):
        def datagram_received(self, data: bytes, address: object) -> None:
            received.put_nowait(data)

    server, _ = await loop.create_datagram_endpoint(Receiver, local_addr=(HOST, 0))
    client, _ = await loop.create_datagram_endpoint(
        asyncio.DatagramProtocol, remote_addr=server.get_extra_info("sockname")
    )
    datagrams = [PAYLOAD[start : start + 1200] for start in range(30)]
    for datagram in datagrams:
        client.sendto(datagram)
    assert [await received.get() for _ in datagrams] == datagrams
    client.close()
    server.close()


@case
async def plain_sockets() -> None:
    loop = asyncio.get_running_loop()
    # Each round reuses the descriptor numbers of the one before.
    for _ in range(3):
        left, right = socket.socketpair()
        with left, right:
            left.setblocking(False)
            right.setblocking(False)
            sending = asyncio.ensure_future(loop.sock_sendall(left, PAYLOAD))
            received = bytearray()
            while len(received) < len(PAYLOAD):
                received += await loop.sock_recv(right, 65536)
            await sending
            assert received == PAYLOAD


@case
async def write_pipe_notices_its_reader_leaving() -> None:
    # For this uvloop sets the readable flag of a write-only pipe from outside.
    loop = asyncio.get_running_loop()
    lost = asyncio.Event()

    class Writer(asyncio.Protocol):
        def connection_lost(self, error: Exception | None) -> None:
            lost.set()

    read_end, write_end = os.pipe()
    transport, _ = await loop.connect_write_pipe(Writer, os.fdopen(write_end, "wb"))
    transport.write(b"through")
    assert await asyncio.to_thread(os.read, read_end, 100) == b"through"
    os.close(read_end)
    await lost.wait()


@case
async def child_processes() -> None:
    child = await asyncio.create_subprocess_shell("cat; exit 3", stdin=PIPE, stdout=PIPE)
    output, _ = await child.communicate(PAYLOAD)
    assert output == PAYLOAD
    assert child.returncode == 3
    sleeper = await asyncio.create_subprocess_exec("sleep", "60")
    sleeper.terminate()
    assert await sleeper.wait() == -signal.SIGTERM
    attempt = asyncio.create_subprocess_exec("missing")
    (result,) = await asyncio.gather(attempt, return_exceptions=True)
    assert isinstance(result, FileNotFoundError)


@case
async def preexec_fn() -> None:
    child = await asyncio.create_subprocess_shell(
        "umask", stdout=PIPE, preexec_fn=lambda: os.umask(0o153)
    )
    output, _ = await child.communicate()
    assert output == b"0153\n"

    attempt = asyncio.create_subprocess_exec("true", preexec_fn=lambda: Path("missing").stat())
    (result,) = await asyncio.gather(attempt, return_exceptions=True)
    assert isinstance(result, Exception)
    assert isinstance(result.__cause__, FileNotFoundError)


@case
async def signals() -> None:
    caught = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, caught.set)
    killer = await asyncio.create_subprocess_shell(f"kill -USR1 {os.getpid()}")
    await caught.wait()
    assert await killer.wait() == 0


@case
async def threads_with_loops_of_their_own() -> None:
    async def own_thread() -> int:
        await tcp()
        return threading.get_ident()

    threads = await asyncio.gather(*(asyncio.to_thread(uvloop.run, own_thread()) for _ in range(3)))
    assert threading.get_ident() not in threads


@case
async def timers() -> None:
    loop = asyncio.get_running_loop()
    fired: asyncio.Queue[int] = asyncio.Queue()
    start = loop.time()
    handles = [loop.call_later(0.02, fired.put_nowait, index) for index in range(100)]
    for handle in handles[::2]:
        handle.cancel()
    assert [await fired.get() for _ in range(50)] == list(range(1, 100, 2))
    assert loop.time() - start >= 0.019


@case
async def names() -> None:
    loop = asyncio.get_running_loop()
    expected = socket.getaddrinfo("localhost", 80, socket.AF_INET)
    assert await loop.getaddrinfo("localhost", 80, family=socket.AF_INET) == expected
    assert await loop.getnameinfo((HOST, 80)) == socket.getnameinfo((HOST, 80), 0)


if len(sys.argv) == 1:
    print("\n".join(CASES))
else:
    uvloop.run(CASES[sys.argv[1]]())
    print("ok")
