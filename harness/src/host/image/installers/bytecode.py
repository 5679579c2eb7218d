"""Compiles Python files, as an image is read-only at run time and every start would otherwise do it again.

Compiling takes longer than all the rest of an install, so the code of each file is kept for other images.
"""

from __future__ import annotations

import hashlib
import importlib.util
import marshal
import os
import struct
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path


def marshalled_code(source: Path, store: Path) -> bytes:
    text = source.read_bytes()
    kept = store / hashlib.sha256(b"\0".join([sys.version.encode(), bytes(source), text])).hexdigest()
    if kept.exists():
        return kept.read_bytes()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        code = marshal.dumps(compile(text, str(source), "exec", dont_inherit=True))
    with tempfile.NamedTemporaryFile(dir=store, delete=False) as staged:
        staged.write(code)
    os.rename(staged.name, kept)
    return code


def compile_file(source: Path, store: Path) -> None:
    try:
        code = marshalled_code(source, store)
    except (SyntaxError, ValueError, RecursionError):
        # Packages hold templates, and files for other versions of Python. pip passes over them too.
        return
    status = source.stat()
    # PEP 552: no flags, then the time and the size of the source.
    header = importlib.util.MAGIC_NUMBER + struct.pack("<III", 0, int(status.st_mtime) & 0xFFFFFFFF, status.st_size)
    target = Path(importlib.util.cache_from_source(str(source)))
    target.parent.mkdir(exist_ok=True)
    target.write_bytes(header + code)


def compile_folder(folder: Path, store: Path) -> None:
    store.mkdir(exist_ok=True)
    sources = [path for path in folder.rglob("*.py") if path.is_file()]
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(partial(compile_file, store=store), sources, chunksize=32))
