"""An open-loop load on Storefront: requests fall due at a fixed rate, whatever the answers do."""

import itertools
import math
import random
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import measure  # noqa: F401 (it adds tests/e2e to the path)

# isort: split
from storefront import PRODUCTS, Storefront, fetch

CONNECTIONS = 32
CUSTOMERS = 10_000
REQUESTS_PER_ORDER = 4


def request_of(number: int) -> tuple[str, str]:
    """Its path and method."""
    product = random.randint(1, PRODUCTS)
    if number % REQUESTS_PER_ORDER:
        return f"/products/{product}", "GET"
    return f"/orders?customer=c{random.randrange(CUSTOMERS)}&product={product}", "POST"


def under_load(
    service: Storefront, rate: int, least_seconds: float, action: Callable[[], None] = lambda: None
) -> list[float]:
    """Loads the service while the action runs, and for `least_seconds` in any case.

    Returns each request's seconds from its due time to its answer, so the wait for a free
    connection counts too.
    """
    start, end = time.perf_counter(), math.inf
    numbers = itertools.count()

    def send() -> list[float]:
        latencies = []
        with service.connect() as connection:
            while (due := start + (number := next(numbers)) / rate) < end:
                time.sleep(max(0, due - time.perf_counter()))
                fetch(connection, *request_of(number))
                latencies.append(time.perf_counter() - due)
        return latencies

    with ThreadPoolExecutor(CONNECTIONS) as pool:
        senders = [pool.submit(send) for _ in range(CONNECTIONS)]
        try:
            action()
        finally:
            end = max(start + least_seconds, time.perf_counter())
    return [latency for sender in senders for latency in sender.result()]
