"""Starting a run: in this process, in workers of its own, or as one rank of a user's torchrun."""

import logging
import os
import tempfile
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import replace
from multiprocessing.queues import SimpleQueue
from pathlib import Path
from typing import Any, TypeVar

import torch
import torch.distributed as dist
import torch.multiprocessing as workers

from config.errors import UserError
from config.logs import log_to_stderr
from config.training import Recipe
from training.hardware import devices_of
from training.interrupts import on_interrupt
from training.job import Job, Outcome
from training.loop import Trainer
from training.modes import DataParallel, Single
from training.rehearsal import Forecast, Rehearsal
from training.rendezvous import process_group
from training.run_folder import RunFolder

_GRACE_SECONDS = 5  # for the other workers to end by themselves when one has died

Result = TypeVar("Result")
Work = Callable[[Job, Single], Result]


def train(
    data: Path, out: Path, recipe: Recipe, resume: bool = False, overwrite: bool = False
) -> Outcome | None:
    """Fit a GPT-2 to DATA. Under torchrun, ranks other than 0 get None."""
    return _launched(Job.checked(data, out, recipe, resume, overwrite), _trained)


def dry_run(data: Path, out: Path, recipe: Recipe, resume: bool = False) -> Forecast | None:
    """What the whole run would cost. Nothing is written to `out`."""
    job = Job.checked(data, out, recipe, resume, overwrite=not resume)
    with tempfile.TemporaryDirectory() as scratch:
        return _launched(replace(job, out=Path(scratch), resume=False), _rehearsed)


def _trained(job: Job, mode: Single) -> Outcome:
    return Trainer(job, mode).run()


def _rehearsed(job: Job, mode: Single) -> Forecast:
    return Rehearsal(job, mode).forecast()


def _launched(job: Job, work: Work[Result]) -> Result | None:
    if (
        dist.is_torchelastic_launched()
        or {"RANK", "WORLD_SIZE", "MASTER_ADDR"} <= os.environ.keys()
    ):
        return _under_torchrun(job, work)
    devices = devices_of(job.settings)
    with RunFolder(job.out).locked():
        if job.settings.mode == "ddp":
            return _in_workers(job, work, devices)
        mode = DataParallel(devices) if job.settings.mode == "dp" else Single(devices)
        return _run(job, work, mode)


def _run(job: Job, work: Work[Result], mode: Single) -> Result:
    try:
        return work(job, mode)
    except (RuntimeError, MemoryError) as error:
        if isinstance(
            error, torch.OutOfMemoryError | MemoryError
        ) or "can't allocate memory" in str(error):
            raise UserError(
                f"out of memory on {mode.device}; "
                f"lower --batch-size (now {job.settings.batch_size}), "
                "and raise --accumulation as much to keep the update the same"
            ) from None
        raise


def _under_torchrun(job: Job, work: Work[Result]) -> Result | None:
    rank, local_rank = int(os.environ["RANK"]), int(os.environ.get("LOCAL_RANK", 0))
    if job.settings.mode != "ddp":
        raise UserError("under torchrun, give --mode ddp")
    devices = devices_of(job.settings)
    if len(set(devices)) > 1 and local_rank >= len(devices):
        raise UserError(f"torchrun started more ranks than this machine's {len(devices)} GPUs")
    master = os.environ["MASTER_ADDR"]
    with (
        RunFolder(job.out).locked() if rank == 0 else nullcontext(),
        process_group(devices[local_rank % len(devices)], "env://", master) as mode,
    ):
        outcome = _run(job, work, mode)
    return outcome if rank == 0 else None


def _in_workers(job: Job, work: Work[Result], devices: list[torch.device]) -> Result:
    results = workers.get_context("spawn").SimpleQueue()
    threads = max(1, torch.get_num_threads() // len(devices))
    with tempfile.TemporaryDirectory() as meeting:
        arguments = (job, work, devices, (Path(meeting) / "store").as_uri(), threads, results)
        group = workers.start_processes(_worker, arguments, len(devices), join=False)

        def pass_on(signal: int) -> None:
            for pid in group.pids():
                with suppress(ProcessLookupError):
                    os.kill(pid, signal)

        try:
            with on_interrupt(pass_on):
                while not group.join(grace_period=_GRACE_SECONDS):
                    pass
        except (workers.ProcessExitedException, workers.ProcessRaisedException) as error:
            told = [results.get() for _ in iter(results.empty, True)]
            cause = str(error).strip().splitlines()[-1]
            died = UserError(f"a worker died ({cause}); earlier saves are whole, so --resume")
            raise next((each for each in told if isinstance(each, UserError)), died) from error
    outcome: Result = results.get()
    return outcome


def _worker(
    rank: int,
    job: Job,
    work: Work[Any],
    devices: list[torch.device],
    meeting: str,
    threads: int,
    results: "SimpleQueue[Any]",
) -> None:
    log_to_stderr(logging.INFO if rank == 0 else logging.ERROR)
    torch.set_num_threads(threads)
    url = f"{meeting}?rank={rank}&world_size={len(devices)}"
    with process_group(devices[rank], url, "127.0.0.1") as mode:
        try:
            outcome = _run(job, work, mode)
        except UserError as error:
            results.put(error)
            raise
    if rank == 0:
        results.put(outcome)
