"""What Prometheus is told. No label holds anything that a visitor typed."""

import time
from collections.abc import Callable, Generator
from contextlib import closing

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from app.engine.engine import Engine
from app.reply import Reply


class Metrics(Collector):
    def __init__(self, engine: Callable[[], Engine | None]) -> None:
        self._engine = engine
        registry = self.registry = CollectorRegistry()
        self.requests = Counter(
            "xiaoyi_requests", "HTTP requests.", ["route", "status"], registry=registry
        )
        self.in_progress = Gauge(
            "xiaoyi_replies_in_progress", "Running or waiting.", registry=registry
        )
        self._replies = Counter("xiaoyi_replies", "Replies by kind.", ["kind"], registry=registry)
        self._first = Histogram(
            "xiaoyi_first_text_seconds", "To a reply's first text.", registry=registry
        )
        self._whole = Histogram("xiaoyi_reply_seconds", "To a reply's end.", registry=registry)
        ProcessCollector(registry=registry)
        registry.register(self)

    def collect(self) -> list[Metric]:
        engine = self._engine()
        return [
            CounterMetricFamily(
                "xiaoyi_tokens",
                "Tokens drawn, drafts included.",
                engine.tokens_drawn if engine else 0,
            ),
            GaugeMetricFamily(
                "xiaoyi_sequences", "Being decoded.", engine.running if engine else 0
            ),
        ]

    def measured(
        self, pieces: Generator[str | Reply, None, None], start: float
    ) -> Generator[str | Reply, None, None]:
        with closing(pieces):
            for number, piece in enumerate(pieces):
                if number == 0:
                    self._first.observe(time.monotonic() - start)
                if isinstance(piece, Reply):
                    self._replies.labels(piece.kind).inc()
                    self._whole.observe(time.monotonic() - start)
                yield piece
