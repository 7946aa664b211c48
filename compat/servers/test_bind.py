"""Debian's BIND 9, built against libuv 1.44, serves a zone on loopback."""

import signal
import socket
import time
from contextlib import contextmanager

import pytest
from preload import PATIENCE_SECONDS
from settings import DEBIAN_PREFIX

LOOPBACK = "127.0.0.1"
RECORDS = {f"host{index}.test.": f"192.0.2.{index % 256}" for index in range(5000)}
LONG_TEXTS = [f'"{index:0200}"' for index in range(40)]

# Everything by which named would reach another machine, or a system folder, is off.
CONFIGURATION = """
options {{
    directory "{folder}";
    listen-on port {port} {{ 127.0.0.1; }};
    listen-on-v6 {{ none; }};
    query-source address 127.0.0.1;
    transfer-source 127.0.0.1;
    allow-transfer {{ 127.0.0.1; }};
    reuseport {reuseport};
    recursion no;
    dnssec-validation no;
    trust-anchor-telemetry no;
    notify no;
    automatic-interface-scan no;
    pid-file none;
    session-keyfile none;
}};
controls {{ }};
zone "test" {{ {zone} }};
"""


def write_zone(folder, serial=1):
    lines = [
        "$TTL 60",
        f"@ SOA ns hostmaster {serial} 3600 600 86400 60",
        "@ NS ns",
        f"ns A {LOOPBACK}",
        *(f"{name} A {address}" for name, address in RECORDS.items()),
        *(f"long TXT {text}" for text in LONG_TEXTS),
    ]
    (folder / "test.zone").write_text("\n".join(lines) + "\n")


def free_port():
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


class Server:
    def __init__(self, host, process, port, log):
        self.host = host
        self.process = process
        self.port = port
        self.log = log

    def dig(self, *arguments):
        command = [DEBIAN_PREFIX / "usr/bin/dig", "-r", "-4", f"@{LOOPBACK}", "-p", str(self.port)]
        return self.host.run(*command, "+norecurse", "+time=30", *arguments)

    def wait_for_log(self, text):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (self.log.exists() and text in self.log.read_text()):
            assert self.process.poll() is None, self.process.stderr.read() + self.log.read_text()
            assert time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.02)

    def transferred_addresses(self):
        rows = [line.split() for line in self.dig("+noall", "+answer", "test", "AXFR").splitlines()]
        return {row[0]: row[4] for row in rows if row[0].startswith("host")}


@contextmanager
def named(host, reuseport, zone):
    port = free_port()
    configuration, log = host.folder / f"{port}.conf", host.folder / f"{port}.log"
    configuration.write_text(
        CONFIGURATION.format(folder=host.folder, port=port, reuseport=reuseport, zone=zone)
    )
    command = [DEBIAN_PREFIX / "usr/sbin/named", "-f", "-4", "-n3", "-c", configuration, "-L", log]
    with host.start(command) as process:
        server = Server(host, process, port, log)
        server.wait_for_log(" running\n")
        yield server
        # On the way out named checks that all its handles closed and all its memory came back.
        process.terminate()
        assert process.wait(PATIENCE_SECONDS) == 0, log.read_text()


@pytest.fixture(params=["yes", "no"], ids=["reuseport", "one_socket"])
def reuseport(request):
    return request.param


@pytest.fixture
def primary(host, reuseport):
    write_zone(host.folder)
    with named(host, reuseport, 'type primary; file "test.zone";') as server:
        yield server


@pytest.mark.parametrize("transport", ["+notcp", "+tcp", "+tcp +keepopen"])
def test_queries(host, primary, transport):
    names = list(RECORDS)[:200]
    (host.folder / "names").write_text("\n".join(names) + "\n")
    answers = primary.dig(*transport.split(), "+short", "-f", "names")
    assert answers.split() == [RECORDS[name] for name in names]


def test_burst_of_datagrams(primary):
    question = b"\x05host7\x04test\x00\x00\x01\x00\x01"
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        client.settimeout(PATIENCE_SECONDS)
        client.connect((LOOPBACK, primary.port))
        for _ in range(20):
            for identifier in range(50):
                client.send(bytes([0, identifier, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0]) + question)
            replies = [client.recv(512) for _ in range(50)]
            assert sorted(reply[1] for reply in replies) == list(range(50))
            assert all(bytes([192, 0, 2, 7]) in reply for reply in replies)


def test_long_answer_moves_to_tcp(primary):
    output = primary.dig("long.test", "TXT")
    assert "Truncated, retrying in TCP mode" in output
    assert all(text in output for text in LONG_TEXTS)


def test_zone_transfer_to_a_secondary(host, reuseport, primary):
    assert primary.transferred_addresses() == RECORDS
    zone = f"type secondary; primaries {{ {LOOPBACK} port {primary.port}; }};"
    with named(host, reuseport, zone) as secondary:
        secondary.wait_for_log("Transfer status: success")
        assert secondary.transferred_addresses() == RECORDS


def test_reload_on_hangup(host, primary):
    write_zone(host.folder, serial=2)
    primary.process.send_signal(signal.SIGHUP)
    primary.wait_for_log("loaded serial 2")
    assert primary.dig("+short", "test", "SOA").split()[2] == "2"
