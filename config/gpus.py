"""Which GPUs this torch can use, and whether a fast path may be trusted on one.

Training and serving share this, and hand in `torch`, which settings never import.
"""

import logging
import re
import shutil
from collections.abc import Callable
from typing import Any

from config.errors import UserError

log = logging.getLogger("xiaoyi")


def usable_gpus(torch: Any, device: str) -> list[int]:
    """Those that `--device` may mean. `auto` passes over the others, with a line that says why."""
    if device == "cpu":
        return []
    count, named = torch.cuda.device_count(), device.partition(":")[2]
    if device != "auto" and int(named or 0) >= count:
        raise UserError(f"--device {device}: torch sees {count} GPUs here; try --device cpu")
    if not count and not torch.version.cuda and shutil.which("nvidia-smi"):
        log.warning("this torch has no CUDA, so the GPU is unused; install a CUDA build of torch")
    faults = {index: _fault(torch, index) for index in ([int(named)] if named else range(count))}
    usable = [index for index, fault in faults.items() if not fault]
    for fault in dict.fromkeys(filter(None, faults.values())):
        if device != "auto" and not usable:
            raise UserError(f"--device {device}: {fault}")
        log.warning("passing over a GPU: %s", fault)
    return usable


def _fault(torch: Any, index: int) -> str | None:
    """Asked without running anything, which would take memory on every GPU."""
    try:
        major, minor = torch.cuda.get_device_capability(index)
    except (RuntimeError, AssertionError) as error:
        return (
            f"CUDA doesn't start ({_first_line(error)}); install a driver for CUDA "
            f"{torch.version.cuda}, or a build of torch for the CUDA that nvidia-smi names"
        )
    built = re.findall(r"(sm|compute)_(\d{1,2})(\d)", " ".join(torch.cuda.get_arch_list()))
    # Machine code runs on its own generation, and PTX on every later one too.
    if not built or any(
        (int(their_major), int(their_minor)) <= (major, minor)
        and (kind == "compute" or int(their_major) == major)
        for kind, their_major, their_minor in built
    ):
        return None
    build = "CUDA 12.6" if major < int(built[0][1]) + 1 else "a newer CUDA"
    return (
        f"this torch has no code for the {torch.cuda.get_device_name(index)} "
        f"(sm_{major}{minor}); install the build of torch for {build}"
    )


def trusted(
    path: str,
    difference: Callable[[], float],
    tolerance: float,
    gathered: Callable[[str], list[str]] = lambda own: [own],
) -> bool:
    """`difference` runs a small step through the fast path, and measures it against the plain.

    `gathered` gives every rank's finding, so that all decide alike and any can say why.
    """
    try:
        found = difference()
        differs = f"it differs from the plain path by {found:.2g}, and {tolerance:g} is allowed"
        own = "" if found <= tolerance else differs
    except Exception as error:  # a compiler or a kernel may raise anything
        own = f"it failed with {_first_line(error)}"
    if cause := next(filter(None, gathered(own)), None):
        log.warning("%s is turned off: %s", path, cause)
    return not cause


def _first_line(error: Exception) -> str:
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    return f"{type(error).__name__}: {' '.join(lines[:2]):.200}"
