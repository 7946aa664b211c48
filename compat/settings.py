"""The settings that compat.mk passes in."""

import os
import shlex
from pathlib import Path


def _folder(name: str) -> Path:
    return Path(os.environ[name]).resolve()


REFERENCE_PREFIX = _folder("REFERENCE_PREFIX")
DEBIAN_PREFIX = _folder("DEBIAN_PREFIX")
BUILD_DIR = _folder("BUILD_DIR")

LIBRARY = _folder("LIBRARY_DIR") / "libuv.so.1"
HEADERS = _folder("INCLUDE_DIR")
REFERENCE_LIBRARY = REFERENCE_PREFIX / "lib/libuv.so.1"
REFERENCE_HEADERS = REFERENCE_PREFIX / "include"

CC = shlex.split(os.environ["CC"])
CXX = shlex.split(os.environ["CXX"])

SEEDS = int(os.environ["SEEDS"].replace(",", ""))
FIRST_SEED = int(os.environ["FIRST_SEED"].replace(",", ""))
