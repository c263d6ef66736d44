"""What the tests of the Mono agent share."""
import pytest

from harness import HEAPDB
from profiling import FILE
from recorded import wait_for_rows

PUBLIC = {"HEAPDB_MONO_ROUTE": "public"}

# Both known builds on their own route, and the route of every other build.
each_route = pytest.mark.parametrize(
    "runtime, env",
    [("mono", {}), ("mono612", {}), ("mono", PUBLIC)],
    ids=["mono", "mono612", "public"],
)


def collect(heapdb, process, *options, file=FILE):
    """Returns the snapshot's row."""
    heapdb("collect", "-p", process.pid, "-o", file, *options)
    return heapdb.sql(file, "SELECT * FROM snapshots ORDER BY snapshot_id DESC LIMIT 1")[0]


def census(heapdb, snapshot, file=FILE):
    """The count and bytes of each class name."""
    rows = heapdb.sql(
        file,
        "SELECT class, sum(live_count) AS count, sum(live_bytes) AS bytes FROM class_stats"
        f" WHERE snapshot_id = {snapshot['snapshot_id']} GROUP BY class",
    )
    return {row["class"]: (row["count"], row["bytes"]) for row in rows}


def tuples(heapdb, query, file=FILE):
    return [tuple(row.values()) for row in heapdb.sql(file, query)]


def attach(heapdb, spawn, process, *options):
    """Returns a recorder that has taken its first snapshot, and so follows what it was asked to."""
    recorder = spawn([HEAPDB, "record", "-p", process.pid, "-o", FILE, "--interval", "1h", *options])
    wait_for_rows(heapdb.folder / FILE, "SELECT 1 FROM snapshots")
    return recorder
