"""Connections to SQLite or PostgreSQL, durable transactions, and schema migration."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from explainers.core.errors import needs_extra
from explainers.core.writing import create_private
from explainers.study.errors import StorageError

VERSION_TABLE = "sidelight_version"

_TIMEOUT_SECONDS = 15
_MIGRATION_LOCK = 0x51DE
# Alembic keeps its context in module globals.
_ONE_MIGRATION = threading.Lock()


def database_url(text: str, folder: Path) -> sa.URL:
    """Parse a database URL as hosting providers write it. SQLite paths start at `folder`."""
    try:
        url = sa.make_url(text)
    except (ArgumentError, ValueError):
        url = sa.URL.create("unknown")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.drivername == "sqlite" and url.database and url.database != ":memory:":
        return sqlite_url(folder / url.database)
    raise StorageError(
        "The database must be a URL such as postgresql://user:password@host/name or "
        "sqlite:///answers.sqlite."
    )


def sqlite_url(path: Path) -> sa.URL:
    return sa.URL.create("sqlite", database=str(path))


class Database:
    """A study's database. SQLite avoids WAL mode, so one file holds every committed answer."""

    def __init__(self, url: sa.URL, *, is_durable: bool = True) -> None:
        """With `is_durable` false, SQLite does not wait for writes to reach the disk."""
        self.is_file = url.drivername == "sqlite"
        self.name = url.database if self.is_file else f"{url.database} on {url.host or 'this host'}"
        self.engine = _sqlite(url, is_durable) if self.is_file else _postgresql(url)
        # SQLite polls for its lock, which starves writers under load, so threads queue here first.
        self._transaction_lock: AbstractContextManager[Any] = (
            threading.Lock() if self.is_file else nullcontext()
        )
        try:
            self._migrate()
        except StorageError:
            self.close()
            raise

    def close(self) -> None:
        self.engine.dispose()

    def reading(self) -> AbstractContextManager[sa.Connection]:
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[sa.Connection]:
        """Committed when the block ends without an error."""
        return self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        try:
            with self._transaction_lock, self.engine.begin() as connection:
                if self.is_file:
                    connection.exec_driver_sql(begin)
                yield connection
        except SQLAlchemyError as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0].rstrip(".")
            raise StorageError(f"The database {self.name} failed: {cause}.") from error

    def _migrate(self) -> None:
        from alembic import command
        from alembic.config import Config
        from alembic.runtime.migration import MigrationContext
        from alembic.script import ScriptDirectory

        config = Config()
        folder = str(Path(__file__).with_name("migrations"))
        config.set_main_option("script_location", folder.replace("%", "%%"))
        known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
        with self.reading() as connection:
            context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
            current = context.get_current_revision()
        if current == known[0]:
            return
        if current and current not in known:
            raise StorageError(f"{self.name} is from a newer Sidelight. Upgrade to open it.")
        with _ONE_MIGRATION, self.writing() as connection:
            if not self.is_file:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            config.attributes.update(connection=connection, version_table=VERSION_TABLE)
            command.upgrade(config, "head")


def _sqlite(url: sa.URL, is_durable: bool) -> sa.Engine:
    engine = sa.create_engine(url, connect_args={"timeout": _TIMEOUT_SECONDS})

    @sa.event.listens_for(engine, "do_connect")
    def create(*_: object) -> None:
        # Where no file can be created, SQLite fails too, and that is reported.
        with suppress(OSError):
            create_private(Path(str(url.database)))

    @sa.event.listens_for(engine, "connect")
    def prepare(connection: Any, _: object) -> None:
        connection.isolation_level = None
        connection.execute(f"PRAGMA synchronous = {'EXTRA' if is_durable else 'OFF'}")
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")

    return engine


def _postgresql(url: sa.URL) -> sa.Engine:
    try:
        return sa.create_engine(
            url,
            # Enrolment counts the arms after taking its lock, and must see all earlier commits.
            isolation_level="READ COMMITTED",
            pool_pre_ping=True,
            pool_size=8,
            max_overflow=0,
            pool_timeout=_TIMEOUT_SECONDS,
            # A pooler such as PgBouncer may run each transaction on another connection, where a
            # prepared statement would be missing.
            connect_args={"connect_timeout": _TIMEOUT_SECONDS, "prepare_threshold": None},
        )
    except ImportError as error:
        raise StorageError(needs_extra("PostgreSQL", "postgres")) from error
