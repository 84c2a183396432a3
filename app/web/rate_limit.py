"""How many questions one visitor may ask in a minute."""

import ipaddress
import math
import time
from contextlib import suppress

from flask import request
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter

_HOUSEHOLD = 64  # bits of an IPv6 address; a visitor is free to change the rest


class RateLimit:
    def __init__(self, a_minute: int) -> None:
        self._limit = RateLimitItemPerMinute(a_minute)
        self._limiter = MovingWindowRateLimiter(MemoryStorage())

    def wait(self, purpose: str) -> int:
        """Count this request. Gives the seconds that its visitor must wait, or 0."""
        if self._limiter.hit(self._limit, purpose, visitor := _visitor()):
            return 0
        free_at = self._limiter.get_window_stats(self._limit, purpose, visitor).reset_time
        return max(1, math.ceil(free_at - time.time()))


def _visitor() -> str:
    """A peer on a private address may be a proxy, and is believed about the last hop alone."""
    peer = request.remote_addr or "127.0.0.1"  # a Unix socket has no address
    with suppress(ValueError):
        address = ipaddress.ip_address(peer)
        if address.is_private and (hops := request.headers.get("X-Forwarded-For")):
            address = ipaddress.ip_address(hops.rpartition(",")[2].strip())
        if isinstance(address, ipaddress.IPv6Address):
            household = ipaddress.ip_network((address, _HOUSEHOLD), strict=False)
            return str(address.ipv4_mapped or household)
        return str(address)
    return peer
