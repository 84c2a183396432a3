"""Bringing up the process group: on which network, and with which backend."""

import ipaddress
import json
import os
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import psutil
import torch
import torch.distributed as dist

from training.modes import Distributed


@contextmanager
def process_group(device: torch.device, url: str, master: str) -> Iterator[Distributed]:
    """`url` is where the ranks meet, as `init_process_group` takes it, on the host `master`."""
    if device.type == "cuda":
        torch.cuda.set_device(device)
    store, rank, ranks = next(dist.rendezvous(url))
    gpu = str(torch.cuda.get_device_properties(device).uuid) if device.type == "cuda" else None
    store.set(f"xiaoyi/{rank}", json.dumps([own := _address_towards(master), gpu]))
    told = (json.loads(store.get(f"xiaoyi/{each}")) for each in range(ranks))
    addresses, gpus = zip(*told, strict=True)
    if "GLOO_SOCKET_IFNAME" not in os.environ and (name := _interface(own, addresses)):
        os.environ["GLOO_SOCKET_IFNAME"] = name
    shared = dist.PrefixStore("group", store)
    dist.init_process_group(backend_for(gpus), store=shared, rank=rank, world_size=ranks)
    yield Distributed([device])
    dist.destroy_process_group()  # not after a fault, when it could wait for a dead rank


def backend_for(gpus: Sequence[str | None]) -> str:
    """By each rank's GPU. NCCL refuses two ranks on one."""
    return "nccl" if all(gpus) and len(set(gpus)) == len(gpus) else "gloo"


def _interface(own: str, everyones: Sequence[str]) -> str | None:
    """The one that reaches the other ranks. gloo would take the hostname's, often 127.0.1.1."""
    remote = [each for each in everyones if not ipaddress.ip_address(each).is_loopback]
    if remote and own not in remote:  # the master knows itself by a loopback address
        own = _address_towards(remote[0])
    interfaces = psutil.net_if_addrs().items()
    return next((name for name, has in interfaces if own in [e.address for e in has]), None)


def _address_towards(host: str) -> str:
    """Connecting a datagram socket chooses a route, and sends nothing."""
    family, kind, _, _, address = min(socket.getaddrinfo(host, 9, type=socket.SOCK_DGRAM))
    with socket.socket(family, kind) as probe:
        probe.connect(address)
        return str(probe.getsockname()[0])
