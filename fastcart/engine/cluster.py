"""The engine on a Dask cluster: each worker owns some columns, and all keep the row order."""

import logging
import pickle
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from .._kernels.search import keep_better
from .._types import Bools, Floats, Ints, Records
from ..criteria.target import Target
from ..data.partitions import POLL_SECONDS, PartitionedTable, live_workers, wait_for
from ..data.table import Table
from ..fitting.settings import Settings
from ..growth.rules import Rules
from ..runtime.threads import Threads
from ..tree.nodes import Tree
from ..tree.routing import Router
from . import Division, Frontier, Outcome
from .worker import ShareActor, cut_piece, side_bytes

#: A share that is lost this often is probably what kills its workers.
MAX_LOSSES = 4

logger = logging.getLogger("fastcart")


@dataclass
class _Remote:
    """The client's hold on one share."""

    columns: range
    worker: str = ""
    task: Any = None
    actor: Any = None
    losses: int = 0


class ClusterDataset:
    """A `Dataset` on Dask workers, which is also the `Engine` for its present tree.

    The calls that change a share are kept, so that a lost share can be rebuilt by replay.
    """

    is_small = False

    def __init__(
        self, table: PartitionedTable, target: Target, settings: Settings, copies: bool
    ) -> None:
        if settings.missing == "surrogate":
            raise ValueError(
                "missing='surrogate' needs all columns in one place, so it does not work on Dask "
                "input. Use missing='learn'."
            )
        self.schema, self._table, self._client = table.schema, table, table.client
        workers = live_workers(self._client)
        n_jobs = min(workers.values())
        if settings.n_jobs and settings.n_jobs > 0:
            n_jobs = min(n_jobs, settings.n_jobs)
        sent = replace(settings, n_jobs=n_jobs, cv=None, random_state=None, class_weight=None)
        self._setup = target, sent, copies
        self._journal: list[bytes] = []
        n_shares = min(len(workers), len(self.schema))
        edges = [len(self.schema) * k // n_shares for k in range(n_shares + 1)]
        self._shares = [_Remote(range(*pair)) for pair in pairwise(edges)]

    def sort(self, threads: Threads, report: Callable[[str], None]) -> None:
        self._report = report
        for share in self._shares:
            self._place(share)
        for share in self._shares:
            self._connect(share)
        self._change("load", self.schema, *self._setup)
        seconds = time.perf_counter() - self._table.started
        logger.info("Loaded the columns in %.2f s.", seconds, extra={"load_seconds": seconds})
        self._change("sort")

    def close(self) -> None:
        for share in self._shares:
            share.task = share.actor = None

    def cells(self, rows: Ints, features: Ints, threads: Threads) -> Floats:
        return self._table.cells(rows, features)

    def route(self, router: Router, rows: Ints) -> Iterator[tuple[None, Ints]]:
        tree = router.tree
        parts = self._table.map_batches(partial(_leaves, tree), tree.used_features, rows)
        return ((None, leaves) for leaves in parts)

    def engine(self, rules: Rules, rows: Bools | None, threads: Threads) -> "ClusterDataset":
        del self._journal[2:]  # all but the loading and sorting
        packed = None if rows is None else np.packbits(rows)
        roots = self._change("start", rules, packed, self._table.n_rows)
        self._root: tuple[Records, Floats] = roots[0]
        return self

    def root(self) -> tuple[Records, Floats]:
        return self._root

    def search(
        self, frontier: Frontier, division: Division | None, n_drawn: int, seed: int
    ) -> Records:
        splits, *others = self._change("search", frontier, division, n_drawn, seed)
        for later in others:
            keep_better(splits, later)
        return splits

    def split(self, nodes: Records, splits: Records) -> Outcome:
        """The owner of each split's column finds the rows' sides, and all shares are told."""
        questions, listed = splits[:, None], []
        all_sides = np.zeros(-(-int(self._root[0]["size"][0]) // 8), np.uint8)
        owned = [
            np.flatnonzero(np.isin(splits["feature"], share.columns)) for share in self._shares
        ]
        calls = [
            (share, _message("mark", nodes[own], splits[own]))
            for share, own in zip(self._shares, owned, strict=True)
            if len(own)
        ]
        for own, (asked, levels, sides) in zip(filter(len, owned), self._ask(calls), strict=True):
            questions[own] = asked
            all_sides[side_bytes(nodes[own])] |= sides
            for part in levels:
                part["node"] = own[part["node"]]
            listed += levels
        return Outcome(questions, listed, *self._change("divide", nodes, all_sides)[0])

    def _change(self, name: str, *arguments: Any) -> list[Any]:
        """Make a call that changes every share."""
        message = _message(name, *arguments)
        answers = self._ask([(share, message) for share in self._shares])
        self._journal.append(message)
        return answers

    def _ask(self, calls: list[tuple[_Remote, bytes]]) -> list[Any]:
        """Make the calls side by side. One that fails with its worker is made again."""
        pending = [_send(share, message) for share, message in calls]
        answers = []
        for (share, message), call in zip(calls, pending, strict=True):
            while (answer := self._receive(share, call)) is None:
                self._rebuild(share)
                call = _send(share, message)
            answers.append(answer[0])
        return answers

    def _receive(self, share: _Remote, call: Any) -> tuple[Any] | None:
        """Return the answer to a call, boxed, or None if the share is lost."""
        reply = None
        with suppress(OSError):
            while call is not None and reply is None:
                try:
                    reply = call.result(POLL_SECONDS)
                except TimeoutError:
                    self._check(share)
        if reply is None:
            return None
        answer = pickle.loads(reply)
        if isinstance(answer, Exception):
            raise answer
        return (answer,)

    def _check(self, share: _Remote) -> None:
        self._report("waiting for the workers")
        if share.worker not in self._client.nthreads() or share.task.status == "lost":
            raise ConnectionError

    def _rebuild(self, share: _Remote) -> None:
        """Load a lost share again, and replay the present tree's splits on it."""
        while True:
            share.losses += 1
            if share.losses > MAX_LOSSES:
                raise RuntimeError(
                    f"The worker for columns {share.columns[0]} to {share.columns[-1]} died "
                    f"{share.losses} times. It may lack memory: add workers, or give each more."
                )
            logger.warning("Lost the worker %s; rebuilding its columns.", share.worker)
            self._place(share)
            self._connect(share)
            if all(self._receive(share, _send(share, message)) for message in self._journal):
                return

    def _connect(self, share: _Remote) -> None:
        """Wait for a placed share. If its worker dies first, the next call finds no actor."""
        with suppress(ConnectionError):
            wait_for(share.task, lambda: self._check(share))
            share.actor = share.task.result()

    def _place(self, share: _Remote) -> None:
        """Start to build a share on the worker that has the fewest."""
        held = Counter(other.worker for other in self._shares if other is not share)
        held[share.worker] += len(self._shares)  # the scheduler may not know yet that it is dead
        share.worker = min(live_workers(self._client), key=held.__getitem__)
        share.actor = None
        pieces = self._client.map(cut_piece, self._table.parts, columns=share.columns, pure=False)
        share.task = self._client.submit(
            ShareActor, pieces, share.columns, actor=True, workers=[share.worker], pure=False
        )


def _leaves(tree: Tree, table: Table) -> Ints:
    return Router(tree).apply(table)


def _message(name: str, *arguments: Any) -> bytes:
    return pickle.dumps((name, arguments), protocol=4)


def _send(share: _Remote, message: bytes) -> Any:
    """Start a call, or return None if Dask already knows that the actor is gone."""
    with suppress(RuntimeError):
        return None if share.actor is None else share.actor.call(message)
    return None
