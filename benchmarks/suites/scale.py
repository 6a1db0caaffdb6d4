"""Large inputs: in memory, from disk and on a cluster."""

from functools import partial

from .. import data
from ..harness import Bench, Case


def scale(bench: Bench) -> None:
    """10M rows in memory and on Dask; 50M x 40 from Parquet (needs about 30 GB of disk)."""

    def case(millions: int, columns: int, depth: int, place: str, cap: int | None = None) -> Case:
        on_disk = partial(data.regression_on_disk, bench.scratch / "rows.parquet")
        in_memory = place == "in memory"
        make = partial(data.regression if in_memory else on_disk, bench.rows(millions * 10**6))
        return Case(
            f"{millions}M x {columns}, depth {depth}, {place}",
            partial(make, columns),
            {"max_depth": depth},
            ("fastcart" if in_memory else f"fastcart {place}",),
            memory_cap=cap,
        )

    cases = [
        case(1, 20, 12, "in memory"),
        case(10, 20, 12, "in memory"),
        case(10, 20, 10, "in memory"),
        case(10, 20, 12, "on Dask"),
        case(10, 40, 10, "in memory"),
        case(50, 40, 10, "from Parquet", cap=4 * 10**9),
    ]
    results = bench.run("Scale", cases)
    results.show_each()
    short, long, shallow, cluster, wide, disk = (results.of(one.name) for one in cases)
    growing = cluster.seconds - cluster.load_seconds
    bench.target("Time for 10M rows / time for 1M", long.seconds / short.seconds, high=10)
    memory = shallow.megabytes / (bench.rows(10**7) * 20 * 4 / 1e6)
    bench.target("10M x 20 at depth 10: peak extra memory / size of X", memory, high=0.6)
    bench.target("Two Dask workers / two threads, loading apart", growing / long.seconds, high=2)
    bench.target("Seconds that the Dask workers spent loading", cluster.load_seconds)
    bench.target("Time per cell from Parquet / in memory", disk.seconds / 5 / wide.seconds, high=3)
