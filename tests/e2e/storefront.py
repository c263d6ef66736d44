"""Building tests/programs/Storefront, putting it under load, and recording it."""

import contextlib
import fcntl
import functools
import hashlib
import http.client
import json
import random
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from harness import PATIENCE
from runtimes import CACHE, SOURCE, program

PROJECT = SOURCE / "tests/programs/Storefront"
SHOPPERS = 8
ORDERS_PER_SHOPPER = 50  # in each round
PRODUCTS = 100


@functools.cache
def build():
    """Restores and builds the service, once for its content. Returns its assembly."""
    digest = hashlib.sha256()
    for file in sorted(PROJECT.rglob("*.cs*")):
        digest.update(bytes(file.relative_to(PROJECT)) + file.read_bytes())
    folder = CACHE / "storefront" / digest.hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "done").exists():
            shutil.copytree(PROJECT, folder / "source", dirs_exist_ok=True)
            options = ["--disable-build-servers", "-c", "Release", "-o", folder / "app"]
            subprocess.run([program("dotnet"), "build", folder / "source", *options], check=True)
            (folder / "done").touch()
    return folder / "app/Storefront.dll"


def fetch(connection, path, method="GET"):
    connection.request(method, path)
    response = connection.getresponse()
    body = response.read()
    assert response.status == 200, f"{method} {path}: {response.status}: {body}"
    return body


class Storefront:
    """The running service, with the named leaks switched on. `spawn` is the fixture.

    The service keeps a table of the last half second's customers. It grows with the rate of orders,
    unless `customers` is small.
    """

    def __init__(self, spawn, leaks=(), env=None, customers=2**32):
        self.customers = customers
        self.process = spawn([program("dotnet"), build(), *leaks], env)
        self.address = urlsplit(self.process.read_line()).netloc
        self.random = random.Random(0)

    def connect(self):
        return contextlib.closing(http.client.HTTPConnection(self.address, timeout=PATIENCE))

    def tally(self):
        """How many objects each leak has left behind so far, as the program counts them."""
        with self.connect() as connection:
            return json.loads(fetch(connection, "/tally"))

    def run_round(self):
        """Several shoppers order at once. Only an order leaks."""
        seeds = [self.random.random() for _ in range(SHOPPERS)]
        with ThreadPoolExecutor(SHOPPERS) as pool:
            list(pool.map(self._shop, map(random.Random, seeds)))

    def _shop(self, choices):
        with self.connect() as connection:
            for _ in range(ORDERS_PER_SHOPPER):
                customer, product = choices.randrange(self.customers), choices.randint(1, PRODUCTS)
                fetch(connection, f"/orders?customer=c{customer}&product={product}", "POST")
            for path in f"/products/{product}", "/sales", "/health", "/metrics":
                fetch(connection, path)

    @contextlib.contextmanager
    def requests_in_flight(self):
        """A varying number of long polls wait, and a visitor browses. The tally stands still."""
        is_over = threading.Event()
        with contextlib.ExitStack() as stack:
            for _ in range(self.random.randint(1, 8)):
                connection = stack.enter_context(self.connect())
                connection.request("GET", "/sales/next")
                assert stack.enter_context(connection.getresponse()).status == 200
            visitor = stack.enter_context(ThreadPoolExecutor(1)).submit(self._browse, is_over)
            try:
                yield
            finally:
                is_over.set()
            visitor.result()

    def _browse(self, is_over):
        with self.connect() as connection:
            while not is_over.wait(0.005):
                fetch(connection, f"/products/{random.randint(1, PRODUCTS)}")

    def record(self, heapdb, file, snapshots, gc="--gc"):
        """Warms up, then takes a full snapshot after each round.

        Returns how many more objects each leak holds in the last snapshot than in the first.
        """
        self.run_round()
        with self.requests_in_flight():
            pass
        tallies = []
        for _ in range(snapshots):
            self.run_round()
            with self.requests_in_flight():
                heapdb("collect", "-p", self.process.pid, "-o", file, "--full", gc)
            tallies.append(self.tally())
        return {leak: count - tallies[0][leak] for leak, count in tallies[-1].items()}
