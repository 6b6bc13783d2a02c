"""Refuse a job that cannot fit in memory before any of it is allocated."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

# A variable, unlike a setting in Python, reaches the workers of joblib and of a local Dask cluster.
LIMIT_VARIABLE = "TWINLIB_MEMORY_GB"
# Below this many bytes a job is cheaper than asking the system.
_ALWAYS_FITS = 2**26

_OWN_CGROUPS, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller ("" is version 2): the files of the limit and the usage, and the entries of
# memory.stat that are caches, which the kernel reclaims before it refuses memory.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ["active_file", "inactive_file", "slab_reclaimable"]),
    "memory": (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ["total_active_file", "total_inactive_file"],
    ),
}


def require_memory(n_floats: float, job: str, way_out: str) -> None:
    """Raise a ``MemoryError`` with the size needed and the way out, unless the job fits."""
    needed = 8.0 * n_floats
    if needed > _ALWAYS_FITS and needed > (available := available_bytes()):
        raise MemoryError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, and {available / 1e9:,.1f} GB "
            f"is available. {way_out} ({LIMIT_VARIABLE} sets the limit.)"
        )


def available_bytes() -> float:
    """Return the user's limit, or else the least that the host and the process's caps leave."""
    if setting := os.environ.get(LIMIT_VARIABLE):
        with suppress(ValueError):
            if float(setting) > 0:
                return float(setting) * 1e9
        raise ValueError(f"{LIMIT_VARIABLE} must be a number above 0, not {setting!r}.")
    return max(0, min([_left_on_host(), *_left_under_rlimits(), *_left_in_cgroups()]))


def _left_on_host() -> float:
    memory = psutil.virtual_memory()
    # macOS keeps little memory free, and compresses idle pages when asked for more.
    return max(memory.available, memory.total / 2) if sys.platform == "darwin" else memory.available


def _left_under_rlimits() -> Iterator[float]:
    """Yield what is left of the address space and of the data segment, where they are limited."""
    if not hasattr(psutil, "RLIMIT_AS"):
        return
    process = psutil.Process()
    used = process.memory_info()
    for resource, size in [(psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)]:
        if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
            yield limit - size


def _left_in_cgroups() -> Iterator[float]:
    """Yield what is left in the process's control group, and in each group above it."""
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller not in _CGROUP_FILES:
            continue
        limit, usage, caches = _CGROUP_FILES[controller]
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents):
            folder = _CGROUP_ROOT / controller / group
            with suppress(OSError, ValueError):  # the group is hidden, or its limit is "max"
                left = int((folder / limit).read_text()) - int((folder / usage).read_text())
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield left + sum(int(counts.get(cache, 0)) for cache in caches)
