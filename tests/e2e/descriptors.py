"""Falsifying the contract descriptors in a running process, whose JSON only tools read."""

import json
import re
import struct

from coreclr import proc
from runtimes import SOURCE

HEADER = struct.Struct("<8sIIQ")  # a mark, flags, the JSON's size and its address
# Types that heapdb does not read, and whose room a longer number can take.
SPARE_TYPES = ("OomHistory", "StressLog")


def keys_in_use(part=r"\w+"):
    """Each key of the parts that match, and whether the descriptor may give its value."""
    table = (SOURCE / "src/clr/layout_table.h").read_text()
    rows = re.findall(rf'^ITEM\(\w+,\s*{part},\s*(\w+),\s*"([^"]+)"', table, re.MULTILINE)
    return {key: trust == "CHECKED" for trust, keys in rows for key in keys.split("|")}


def shifted(value, change):
    """A number stands alone or first in a list; in a list's list it is a pointer's index."""
    if isinstance(value, str):
        return "c9" if value.startswith("c") else hex(max(int(value, 0) + change, 0))
    if isinstance(value, int):
        return max(value + change, 0)
    if isinstance(value[0], list):
        return [[max(value[0][0] + (1 if change > 0 else -1), 0)], *value[1:]]
    return [shifted(value[0], change), *value[1:]]


def find_entry(descriptor, key):
    """The object that would have the key, and the name in it."""
    if key[0] in "$@":
        return descriptor["globals" if key[0] == "$" else "contracts"], key[1:]
    owner, _, member = key.partition(".")
    return descriptor["types"].get(owner, {}), member


class Descriptors:
    """The runtime's own, and those of its GCs."""

    def __init__(self, process):
        self.memory = proc(process, "mem")
        self.originals = {}  # by address
        for line in proc(process, "maps").read_text().splitlines():
            if line.endswith("/libcoreclr.so") and line.split()[1] in ("r--p", "rw-p"):
                start, end = (int(bound, 16) for bound in line.split()[0].split("-"))
                data = self.read(start, end - start)
                for mark in re.finditer(b"DNCCDAC\0", data):
                    _, _, size, address = HEADER.unpack_from(data, mark.start())
                    self.originals[address] = self.read(address, size).rstrip(b"\0")

    def read(self, address, size):
        with self.memory.open("rb", buffering=0) as memory:
            memory.seek(address)
            return memory.read(size)

    def falsify(self, key, change):
        """Leaves all else true. Returns whether any descriptor has the key."""
        is_found = False
        for address, original in self.originals.items():
            descriptor = json.loads(original)
            entries, name = find_entry(descriptor, key)
            if name in entries:
                entries[name] = shifted(entries[name], change)
                is_found = True
            for spare in SPARE_TYPES:
                descriptor["types"].pop(spare, None)
            text = json.dumps(descriptor, separators=(",", ":")).encode()
            assert len(text) <= len(original)
            with self.memory.open("r+b", buffering=0) as memory:
                memory.seek(address)
                memory.write(text.ljust(len(original)))
        return is_found
