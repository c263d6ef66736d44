"""A ClickHouse server of a test's own, on loopback."""

import contextlib
import json
import os
import socket
import subprocess

from harness import PATIENCE, read_if_there, wait_until
from runtimes import program

PASSWORD = "open sesame"
SERVER = """<yandex>
  <logger><level>information</level><log>{folder}/log</log></logger>
  <listen_host>127.0.0.1</listen_host><tcp_port>{port}</tcp_port>
  <listen_reuse_port>1</listen_reuse_port>
  <path>{folder}/data/</path><mark_cache_size>100000000</mark_cache_size>
  <users_config>server.xml</users_config>
  <profiles><default/></profiles><quotas><default/></quotas>
  <users><default>
    <password>{password}</password><networks><ip>127.0.0.1</ip></networks>
    <profile>default</profile><quota>default</quota>
  </default></users>
</yandex>"""


@contextlib.contextmanager
def reserved_port():
    """Nobody listens on it, and nobody else is given it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def client_options(folder, port, password=PASSWORD):
    config = folder / "client.xml"
    config.write_text(f"<config><password>{password}</password></config>")
    return ["--host=127.0.0.1", f"--port={port}", f"--config-file={config}"]


@contextlib.contextmanager
def running_server(folder):
    """Gives its port."""
    with reserved_port() as port:
        config = folder / "server.xml"
        config.write_text(SERVER.format(folder=folder, port=port, password=PASSWORD))
        command = [program("clickhouse-server"), f"--config-file={config}"]
        server = subprocess.Popen(command, cwd=folder, env={**os.environ, "TZ": "UTC"})

        def is_ready():
            assert server.poll() is None, read_if_there(folder / "log")
            return "Ready for connections" in read_if_there(folder / "log")

        try:
            wait_until(is_ready, "ClickHouse")
            yield port
        finally:
            server.kill()
            server.wait()


def query(options, text):
    command = [program("clickhouse-client"), *options, "--format=JSONEachRow"]
    command.append("--output_format_json_quote_64bit_integers=0")
    result = subprocess.run(command, input=text.encode(), capture_output=True, timeout=PATIENCE)
    assert result.returncode == 0, result.stderr.decode()
    return [json.loads(line) for line in result.stdout.splitlines()]
