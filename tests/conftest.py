import glob
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings
lazy import psycopg
lazy import pymysql
lazy from playwright.sync_api import sync_playwright
lazy from pyspark.sql import SparkSession
lazy from zetasql.core import ZetaSqlLocalService, wasm_client

from minrisk._cli.main import run
from tests.databases import database  # noqa: F401 (a fixture)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# pytest's filterwarnings does not reach subprocesses, such as commands and the manual's examples.
os.environ["PYTHONWARNINGS"] = "error::DeprecationWarning,error::FutureWarning"

SERVER_FIXTURES = {"bigquery", "browser", "mysql", "postgres", "spark"}


def pytest_collection_modifyitems(items):
    """Derive the `server` marker from each test's fixtures, and `slow` from `sampled`."""
    case_counts = Counter()
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        # `database` and `lazy` request the fixture that their parameter names.
        if SERVER_FIXTURES & {*item.fixturenames, parameters.get("database"), parameters.get("lazy")}:
            item.add_marker("server")
        elif sampled := item.get_closest_marker("sampled"):
            if case_counts[item.function] % sampled.kwargs["stride"]:
                item.add_marker("slow")
            case_counts[item.function] += 1


def lacking(reason):
    """Skip a test that needs what this machine lacks; but where everything must run, fail."""
    (pytest.fail if os.environ.get("MINRISK_NO_SKIPS") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets."""
    if not (folder := os.environ.get("MINRISK_DATA")):
        lacking("MINRISK_DATA does not name the folder of real data sets")
    return Path(folder).resolve()


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder. Text is split at spaces, and a path or a list's items are not."""
    monkeypatch.chdir(tmp_path)

    def command(*parts):
        words = (
            part.split() if isinstance(part, str) else part if isinstance(part, list) else [part]
            for part in parts
        )
        return Ran(run([str(word) for each in words for word in each]), *capsys.readouterr())

    return command


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    if not shutil.which("java"):
        lacking("Spark needs Java 17")
    if not find_spec("pyspark"):
        lacking("PySpark is not installed: run make test EXTRAS=dev,spark")
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    options = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    builder, master = SparkSession.builder.config(map=options), os.environ.get("MINRISK_SPARK", "local[2]")
    if master == "connect":
        session = (
            builder.config("spark.connect.grpc.binding.address", "127.0.0.1").remote("local[2]").getOrCreate()
        )
    else:
        session = builder.master(master).getOrCreate()
        session.sparkContext.setLogLevel("OFF")
    yield session
    session.stop()


@pytest.fixture(scope="session")
def postgres():
    """A connection to a PostgreSQL server of our own, on loopback."""
    found = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    if not found:
        lacking("PostgreSQL's server is not installed")
    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        if user:
            shutil.chown(folder, user)
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()

        def call(program, *words):
            command = [Path(found).resolve().with_name(program), "-D", f"{folder}/data", *words]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        call("initdb", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-sync")
        call("pg_ctl", "-l", f"{folder}/log", "-o", f"-h 127.0.0.1 -p {port} -k {folder}", "-w", "start")
        try:
            with psycopg.connect(
                host="127.0.0.1", port=port, user="tester", dbname="postgres", autocommit=True
            ) as db:
                yield db
        finally:
            call("pg_ctl", "-m", "immediate", "stop")


def mysql_server():
    """Return the server program, and its name and version: the one chosen, else MySQL, else MariaDB."""
    own = Path(__file__).parents[1] / ".venv-mysql/bin/mysqld"
    chosen = os.environ.get("MINRISK_MYSQLD")
    names = [chosen] if chosen else [own, "mysqld", "mariadbd", "/usr/sbin/mysqld", "/usr/sbin/mariadbd"]
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        return None, f"MINRISK_MYSQLD names no program: {chosen}" if chosen else "no server is installed"
    version = subprocess.check_output([program, "--no-defaults", "--version"], text=True).split(" Ver ")[1]
    name = "MariaDB" if "MariaDB" in version else "MySQL"
    return Path(program).resolve(), f"{name} {version.split()[0].split('-')[0]}"


def pytest_report_header():
    return f"mysql dialect: {mysql_server()[1]}"


@pytest.fixture(scope="session")
def mysql():
    """A connection to a MySQL or MariaDB server of our own, on a Unix socket, with its default SQL mode."""
    program, name = mysql_server()
    if not program:
        lacking(f"MySQL or MariaDB is needed, but {name}")
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/log", "w") as log:
        os.mkdir(f"{folder}/data")
        command = [program, "--no-defaults", f"--datadir={folder}/data", f"--socket={folder}/socket"]
        command += ["--skip-networking", "--skip-log-bin", "--innodb-flush-log-at-trx-commit=0"]
        command += ["--default-storage-engine=MyISAM"]  # InnoDB holds no more than 1,017 columns
        command += ["--user=root"] * (os.geteuid() == 0)
        if name.startswith("MariaDB"):  # which starts on an empty folder, if it is to check no accounts
            command += ["--skip-grant-tables"]
        else:
            command += ["--loose-mysqlx=OFF"]
            subprocess.run([*command, "--initialize-insecure"], stdout=log, stderr=log)
        server = subprocess.Popen(command, stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + 120
            while "ready for connections" not in (said := Path(log.name).read_text()):
                if server.poll() is not None or time.monotonic() > deadline:
                    pytest.fail(f"{name} did not start:\n{said}")
                time.sleep(0.05)
            with pymysql.connect(unix_socket=f"{folder}/socket", user="root", autocommit=True) as db:
                db.query("CREATE DATABASE tests CHARACTER SET utf8mb4")  # whose collation ignores accents
                db.select_db("tests")
                yield db
        finally:
            server.kill()
            server.wait()


@pytest.fixture(scope="session")
def bigquery():
    """ZetaSQL, which is BigQuery's front end with a reference evaluator, compiled to WebAssembly."""
    if not find_spec("zetasql"):
        lacking("zetasql is not installed: run make test")
    config = wasm_client.Config()
    config.cache = True  # compiling it takes far longer than the tests that use it
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(wasm_client, "Config", lambda: config)
        return ZetaSqlLocalService.get_instance().wasm_client


@pytest.fixture(scope="session")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        lacking("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--no-sandbox"])
