"""Recordings with chosen figures and names, written through the store."""
import os
import subprocess
from urllib.parse import quote

from runtimes import BUILD

SECOND = 10**9
START = 1_767_225_600  # 2026-01-01 00:00:00 UTC
PLATFORM = {"runtime.flavor": "coreclr", "runtime.version": "10.0.1", "os": "Linux", "arch": "x64"}


class Recording:
    """Use it in a `with`; the recording is appended to the file at the end."""

    def __init__(self, path, pid=4211, key=None, start=START, metadata=None, ended_by="duration"):
        self.path, self.ended_by = path, ended_by
        self.lines, self.classes, self.stats, self.count = [], {}, {}, 0
        self.say("recording", pid, key or f"boot-{pid}", start)
        for item in {**PLATFORM, "command_line": "dotnet /app/Shop.dll", **(metadata or {})}.items():
            self.say("meta", *item)

    def say(self, *fields):
        self.lines.append("\t".join(str(f) if isinstance(f, int) else quote(os.fsencode(f)) for f in fields))

    def snapshot(self, stats, label="", generation=-1, working_set=50 << 20):
        """`stats` maps a name or (name, module, context) to (count, bytes[, freed count, bytes]).

        Snapshots are a second apart. One with a generation is of a collection.
        """
        for name in stats:
            if name not in self.classes:
                self.classes[name] = len(self.classes)
                self.say("class", *(name if isinstance(name, tuple) else (name, "Shop.dll", "Default")))
        unfreed = (0, 0) if generation >= 0 else (-1, -1)
        for name, number in self.classes.items():
            figures = (*stats.get(name, (0, 0)), *unfreed)[:4]
            if figures != self.stats.get(name):
                self.stats[name] = figures
                self.say("stat", number, *figures)
        self.count += 1
        self.say("snapshot", self.count * SECOND, label, generation, working_set)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.ended_by:
            self.say("end", self.ended_by)
        script = "\n".join(self.lines) + "\n"
        subprocess.run([BUILD / "make-recording", self.path], input=script.encode(), check=True)
