"""Debian's Rakudo, whose MoarVM was built against libuv 1.44, does real work."""

import re
from pathlib import Path

import pytest
from settings import DEBIAN_PREFIX

SCRIPT = Path(__file__).parent / "rakudo_cases.raku"


@pytest.mark.parametrize("case", re.findall(r"^sub case-(\S+)", SCRIPT.read_text(), re.MULTILINE))
def test_case(host, case):
    assert host.run(DEBIAN_PREFIX / "usr/bin/rakudo", SCRIPT, case) == "ok\n"
