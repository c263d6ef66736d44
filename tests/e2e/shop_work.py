"""Whether a recording of the shop that works on a timer holds enough of that work to judge it.

On a starved machine the shop or heapdb can stand still for much of a timed watch. heapdb is then
right to say less than the manual shows, so a test repeats such a watch.
"""

from itertools import pairwise

ATTEMPTS = 6
ROUND = 500  # orders
KEPT_ORDERS = """
    SELECT count(*) AS orders, time_ns / 1e9 AS seconds
    FROM snapshots JOIN objects USING (snapshot_id) JOIN retention USING (snapshot_id, object_id)
    WHERE is_full AND class = 'Shop.Order' GROUP BY snapshot_id ORDER BY snapshot_id"""


def gains(rows):
    return [after["orders"] - before["orders"] for before, after in pairwise(rows)]


def shows_a_trend(heapdb, file):
    """The last five snapshots, which are never left out as a warm-up, each have more orders.

    Ten rounds get about 22 samples. From 30 s on, `diagnose` does not call a series short.
    """
    rows = heapdb.sql(file, KEPT_ORDERS)
    last = gains(rows[-5:])
    is_steady = len(last) == 4 and min(last) >= ROUND and sum(last) >= 10 * ROUND
    return is_steady and rows[-1]["seconds"] - rows[0]["seconds"] < 30


def shows_a_rise(heapdb, file):
    return sum(gains(heapdb.sql(file, KEPT_ORDERS))) >= ROUND


def has_many_samples(heapdb, file):
    """About twenty."""
    return heapdb.value(file, "SELECT total(bytes) FROM allocations") >= 2_000_000
