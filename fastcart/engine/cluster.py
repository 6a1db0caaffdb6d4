"""The engine on a Dask cluster: each worker owns some columns, and all keep the row order."""

import logging
import pickle
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from .._kernels.records import SPLIT
from .._kernels.search.search import keep_best
from .._types import Bools, Ints
from ..data.foreign import Foreign
from ..data.partitions import POLL_SECONDS, PartitionedTable, live_workers, wait_for
from ..data.table import Table
from ..runtime.threads import Threads
from ..tree.nodes import Tree
from ..tree.routing import Router
from .interface import Frontier, Job, Nodes, SearchRules
from .splits import Splits, side_by_side
from .tasks import even_spans
from .worker import ShardActor, cut_piece, side_bytes

#: A shard that is lost this often is probably what kills its workers.
MAX_LOSSES = 4

logger = logging.getLogger("fastcart")


@dataclass
class _Shard:
    """The client's hold on the columns that one worker owns."""

    columns: range
    worker: str = ""
    task: Foreign = None
    actor: Foreign = None
    losses: int = 0


class ClusterDataset:
    """A `Dataset` on Dask workers, which is also the `Engine` for its present tree.

    The calls that change a shard are kept, so that a lost shard can be rebuilt by replay.
    """

    is_small = False

    def __init__(
        self, table: PartitionedTable, job: Job, n_jobs: int | None, report: Callable[[str], None]
    ) -> None:
        self._table, self._client, self._report = table, table.client, report
        workers, n_features = live_workers(self._client), len(table.schema)
        n_threads = min(workers.values())
        if n_jobs and n_jobs > 0:
            n_threads = min(n_threads, n_jobs)
        self._journal: list[bytes] = []
        owned = even_spans(n_features, min(len(workers), n_features))
        self._shards = [_Shard(range(n_features)[span]) for span in owned]
        try:
            for shard in self._shards:
                self._place(shard)
            for shard in self._shards:
                self._connect(shard)
            self._change("load", table.schema, job, n_threads)
            seconds = time.perf_counter() - table.started
            logger.info("Loaded the columns in %.2f s.", seconds, extra={"load_seconds": seconds})
            self._change("prepare")
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        for shard in self._shards:
            shard.task = shard.actor = None

    def route(self, router: Router, rows: Ints) -> Iterator[tuple[None, Ints]]:
        tree = router.tree
        parts = self._table.map_batches(partial(_leaves, tree), tree.used_features, rows)
        return ((None, leaves) for leaves in parts)

    def engine(self, rules: SearchRules, rows: Bools, threads: Threads) -> "ClusterDataset":
        del self._journal[2:]  # all but loading and preparing
        self._root: Nodes = self._change("start", rules, np.packbits(rows))[0]
        self._nodes = self._root
        return self

    def root(self) -> Nodes:
        return self._root

    def rows(self) -> Ints:
        return self._ask([(self._shards[0], _message("rows"))])[0]

    def best_splits(self, frontier: Frontier) -> Splits:
        by_shard = side_by_side(self._ask_all(_message("best_splits", frontier)))
        best = np.empty((len(frontier.nodes), 1), SPLIT)
        keep_best(self._nodes.records, frontier.nodes, by_shard.records, best)
        return Splits(best, by_shard.categories)

    def best_split_per_column(self, frontier: Frontier) -> Splits:
        return side_by_side(self._ask_all(_message("best_split_per_column", frontier)))

    def with_surrogates(self, nodes: Ints, splits: Splits) -> Splits:
        raise ValueError("Surrogates need all columns in one place.")

    def copies(self, node: int, count: int) -> "ClusterDataset":
        raise ValueError("A cluster holds one tree at a time.")

    def apply(self, nodes: Ints, splits: Splits) -> Nodes:
        """The owner of each split's column finds the rows' sides, and all shards are told."""
        sides = np.zeros(-(-int(self._root.records["size"][0]) // 8), np.uint8)
        features = splits.records["feature"][:, 0]
        owned = [(s, np.flatnonzero(np.isin(features, s.columns))) for s in self._shards]
        owned = [(shard, own) for shard, own in owned if len(own)]
        calls = [(s, _message("find_sides", nodes[own], splits.take(own))) for s, own in owned]
        for (_, own), packed in zip(owned, self._ask(calls), strict=True):
            sides[side_bytes(self._nodes.records[nodes[own]])] |= packed
        self._nodes = self._change("divide", nodes, sides)[0]
        return self._nodes

    def _ask_all(self, message: bytes) -> list[Foreign]:
        return self._ask([(shard, message) for shard in self._shards])

    def _change(self, name: str, *arguments: object) -> list[Foreign]:
        """Make a call that changes every shard."""
        message = _message(name, *arguments)
        answers = self._ask_all(message)
        self._journal.append(message)
        return answers

    def _ask(self, calls: list[tuple[_Shard, bytes]]) -> list[Foreign]:
        """Make the calls side by side. One that fails with its worker is made again."""
        pending = [_send(shard, message) for shard, message in calls]
        answers = []
        for (shard, message), call in zip(calls, pending, strict=True):
            while (answer := self._receive(shard, call)) is None:
                self._rebuild(shard)
                call = _send(shard, message)
            answers.append(answer[0])
        return answers

    def _receive(self, shard: _Shard, call: Foreign) -> tuple[Foreign] | None:
        """Return the answer to a call, boxed, or None if the shard is lost."""
        reply = None
        with suppress(OSError):
            while call is not None and reply is None:
                try:
                    reply = call.result(POLL_SECONDS)
                except TimeoutError:
                    self._check(shard)
        if reply is None:
            return None
        answer = pickle.loads(reply)
        if isinstance(answer, Exception):
            raise answer
        return (answer,)

    def _check(self, shard: _Shard) -> None:
        self._report("waiting for the workers")
        if shard.worker not in self._client.nthreads() or shard.task.status == "lost":
            raise ConnectionError

    def _rebuild(self, shard: _Shard) -> None:
        """Load a lost shard again, and replay the present tree's splits on it."""
        while True:
            shard.losses += 1
            if shard.losses > MAX_LOSSES:
                raise RuntimeError(
                    f"The worker for columns {shard.columns[0]} to {shard.columns[-1]} died "
                    f"{shard.losses} times. It may lack memory: add workers, or give each more."
                )
            logger.warning("Lost the worker %s; rebuilding its columns.", shard.worker)
            self._place(shard)
            self._connect(shard)
            if all(self._receive(shard, _send(shard, message)) for message in self._journal):
                return

    def _connect(self, shard: _Shard) -> None:
        """Wait for a placed shard. If its worker dies first, the next call finds no actor."""
        with suppress(ConnectionError):
            wait_for(shard.task, lambda: self._check(shard))
            shard.actor = shard.task.result()

    def _place(self, shard: _Shard) -> None:
        """Start to build a shard on the worker that has the fewest."""
        held = Counter(other.worker for other in self._shards if other is not shard)
        held[shard.worker] += len(self._shards)  # the scheduler may not know yet that it is dead
        shard.worker = min(live_workers(self._client), key=held.__getitem__)
        shard.actor = None
        pieces = self._client.map(cut_piece, self._table.parts, columns=shard.columns, pure=False)
        shard.task = self._client.submit(
            ShardActor, pieces, shard.columns, actor=True, workers=[shard.worker], pure=False
        )


def _leaves(tree: Tree, table: Table) -> Ints:
    return Router(tree).apply(table)


def _message(name: str, *arguments: object) -> bytes:
    return pickle.dumps((name, arguments), protocol=4)


def _send(shard: _Shard, message: bytes) -> Foreign:
    """Start a call, or return None if Dask already knows that the actor is gone."""
    with suppress(RuntimeError):
        return None if shard.actor is None else shard.actor.call(message)
    return None
