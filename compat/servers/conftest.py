"""Lets Debian's programs run from the folder that they were unpacked into."""

from pathlib import Path

import pytest
from preload import Host
from settings import DEBIAN_PREFIX


@pytest.fixture
def host(tmp_path: Path) -> Host:
    libraries = [*DEBIAN_PREFIX.glob("**/lib/*-linux-gnu"), DEBIAN_PREFIX / "usr/lib/moar"]
    variables = {
        "LD_LIBRARY_PATH": ":".join(map(str, libraries)),
        "NQP_HOME": str(DEBIAN_PREFIX / "usr/share/nqp"),
        "RAKUDO_HOME": str(DEBIAN_PREFIX / "usr/lib/perl6"),
    }
    return Host(tmp_path, variables)
