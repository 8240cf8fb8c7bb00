"""Throw-away PostgreSQL and MariaDB servers on loopback, for tests and benchmarks.

with PostgreSQL(wal_level="logical") as server:
    shop = server.create_database()
    shop.execute("CREATE TABLE orders (id int)")
    samewise.diff(f"{shop.url}#orders", ...)
"""

import itertools
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@dataclass(frozen=True)
class Database:
    """One database of a server, as its administrator."""

    server: "Server"
    name: str

    @property
    def url(self):
        return self.url_as(self.server.user, self.server.password)

    def url_as(self, user, password, port=None):
        login = f"{quote(user, safe='')}:{quote(password, safe='')}"
        return f"{self.server.scheme}://{login}@127.0.0.1:{port or self.server.port}/{self.name}"

    def connect(self):
        """A DB-API connection that commits each statement. The caller closes it."""
        return self.server.connect(self.name)

    def execute(self, script, parameters=None):
        """Run one or more statements. Returns the rows of the last."""
        with closing(self.connect()) as connection, connection.cursor() as cursor:
            cursor.execute(script, parameters)
            while True:
                rows = list(cursor.fetchall()) if cursor.description else []
                if not cursor.nextset():
                    return rows


class Server(ABC):
    """A server with its own folder and port. As a context manager, it is started and then destroyed."""

    scheme: str
    user: str
    first_database: str
    stop_signal: signal.Signals
    kill_signal: signal.Signals
    """Stops it without saving anything."""

    def __init__(self, **settings):
        self.settings = settings
        self.password = secrets.token_hex(8)
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix=f"samewise-{self.scheme}-"))
        self.log = self.folder / "log"
        self._numbers = itertools.count(1)
        self._process = None
        self._account = {}
        if os.geteuid() == 0:  # Neither server will run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    @classmethod
    @abstractmethod
    def program(cls, name=None):
        """The path of the server, or of one of its tools. None if it is not installed."""

    @abstractmethod
    def connect(self, database): ...

    @abstractmethod
    def _install(self): ...

    @abstractmethod
    def _command(self): ...

    def database(self, name=None):
        return Database(self, name or self.first_database)

    def create_database(self, name=None, options=""):
        name = name or f"db{next(self._numbers)}"
        self.database().execute(f"CREATE DATABASE {name} {options}")
        return self.database(name)

    def keep(self, file):
        """A copy of a file, such as a TLS key, that only the server can read."""
        copy = Path(shutil.copy(file, self.folder))
        copy.chmod(0o600)
        os.chown(copy, self.folder.stat().st_uid, self.folder.stat().st_gid)
        return copy

    def start(self):
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                self._command(),
                stdout=log,
                stderr=log,
                cwd=self.folder,
                start_new_session=True,
                **self._account,
            )
        deadline = time.monotonic() + 120
        while True:
            try:
                self.connect(self.first_database).close()
                return
            except Exception as error:
                if self._process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"The server did not start:\n{self.log.read_text()}") from error
                time.sleep(0.05)

    def stop(self, how=None):
        """Shut down, dropping all connections. `start` brings it back on the same port with the same data."""
        if self._process and self._process.poll() is None:
            self._process.send_signal(how or self.stop_signal)
            self._process.wait()

    def _run(self, *command, **environment):
        done = subprocess.run(
            command,
            capture_output=True,
            text=True,
            cwd=self.folder,
            env=os.environ | environment,
            **self._account,
        )
        if done.returncode:
            raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")

    def __enter__(self):
        try:
            self._install()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self.stop(self.kill_signal)
        shutil.rmtree(self.folder, ignore_errors=True)


class PostgreSQL(Server):
    """Keyword arguments are server settings. With `standby_of`, it is a read-only streaming replica."""

    scheme, user, first_database = "postgresql", "postgres", "postgres"
    stop_signal, kill_signal = signal.SIGINT, signal.SIGQUIT

    def __init__(self, standby_of=None, **settings):
        super().__init__(
            **{"fsync": "off", "full_page_writes": "off", "synchronous_commit": "off"} | settings
        )
        self._primary = standby_of
        if standby_of:
            self.password = standby_of.password

    @classmethod
    def program(cls, name="postgres"):
        installed = sorted(
            Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: -float(path.parent.name)
        )
        return shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), *map(str, installed)]))

    def connect(self, database):
        import psycopg

        return psycopg.connect(self.database(database).url, autocommit=True)

    def _install(self):
        if self._primary:
            source = self._primary.database().url
            self._run(self.program("pg_basebackup"), "-d", source, "-D", "data", "-R", "-N", "-c", "fast")
            return
        (self.folder / "password").write_text(self.password)
        (self.folder / "password").chmod(0o644)  # The folder is private.
        login = ["-U", self.user, "-A", "scram-sha-256", "--pwfile=password"]
        self._run(self.program("initdb"), "-D", "data", "-N", "-E", "UTF8", "--locale=C", *login)

    def _command(self):
        place = {"port": self.port, "listen_addresses": "127.0.0.1", "unix_socket_directories": ""}
        return [
            self.program(),
            "-D",
            "data",
            *(f"--{name}={value}" for name, value in (place | self.settings).items()),
        ]


class MariaDB(Server):
    """Keyword arguments are server settings."""

    scheme, user, first_database = "mysql", "admin", "mysql"
    stop_signal, kill_signal = signal.SIGTERM, signal.SIGKILL

    def __init__(self, **settings):
        quick = {"innodb_flush_log_at_trx_commit": 0, "innodb_doublewrite": 0, "innodb_log_file_size": "16M"}
        super().__init__(**quick | {"character_set_server": "utf8mb4"} | settings)

    @classmethod
    def program(cls, name="mariadbd"):
        return shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))

    def connect(self, database):
        import pymysql
        from pymysql.constants.CLIENT import MULTI_STATEMENTS

        login = {"host": "127.0.0.1", "port": self.port, "user": self.user, "password": self.password}
        return pymysql.connect(
            **login, database=database, autocommit=True, client_flag=MULTI_STATEMENTS, ssl_disabled=True
        )

    def _options(self):
        settings = {
            "datadir": self.folder / "data",
            "tmpdir": self.folder,
            "debug_no_sync": 1,
        } | self.settings
        return ["--no-defaults", *(f"--{name}={value}" for name, value in settings.items())]

    def _initialise(self):
        self._run(self.program("mariadb-install-db"), *self._options(), "--skip-test-db", "--force")

    def _install(self):
        self._initialise()
        script = self.folder / "init.sql"
        script.write_text(
            f"CREATE USER IF NOT EXISTS {self.user}@'%' IDENTIFIED BY '{self.password}';\n"
            f"GRANT ALL ON *.* TO {self.user}@'%' WITH GRANT OPTION;\n"
        )
        script.chmod(0o644)  # The folder is private.

    def _command(self):
        place = [f"--port={self.port}", "--bind-address=127.0.0.1", f"--socket={self.folder / 'socket'}"]
        return [
            self.program(),
            *self._options(),
            *place,
            "--skip-name-resolve",
            f"--init-file={self.folder / 'init.sql'}",
        ]


class MySQL(MariaDB):
    """Oracle's server, which Debian does not package. SAMEWISE_MYSQLD names its `mysqld`."""

    @classmethod
    def program(cls, name=None):
        return os.environ.get("SAMEWISE_MYSQLD")

    def _options(self):
        return [
            *(
                option
                for option in super()._options()
                if "debug_no_sync" not in option and "log_file_size" not in option
            ),
            "--skip-log-bin",
        ]

    def _initialise(self):
        self._run(self.program(), *self._options(), "--initialize-insecure")

    def _command(self):
        return [*super()._command(), "--mysqlx=OFF"]
