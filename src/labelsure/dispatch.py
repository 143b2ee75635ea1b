"""Tells workers about jobs, through Celery."""

import logging
import sqlite3
from contextlib import closing

from celery import Celery
from kombu.exceptions import OperationalError
from kombu.transport.sqlalchemy import Transport

from labelsure.settings import Settings
from labelsure.store.database import create_private
from labelsure.store.tables import JobRow
from labelsure.store.workers import QUEUES

TASK = "labelsure.run_job"

log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.celery = Celery("labelsure", set_as_current=False)
        self.celery.conf.update(
            # Unlike broker_url, these two are not overridden by a stray CELERY_BROKER_URL.
            broker_read_url=settings.broker,
            broker_write_url=settings.broker,
            broker_connection_max_retries=None,
            task_ignore_result=True,
            task_acks_late=True,
            # Losing the broker must not stop a job: its lease is in the database.
            worker_cancel_long_running_tasks_on_connection_loss=False,
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
        )
        if not settings.broker_url:
            # As a transport option this would be passed on to create_engine, which refuses it.
            Transport.polling_interval = 0.05
            self.celery.conf.broker_transport_options = {"connect_args": {"timeout": 30}}
        else:
            self.celery.conf.broker_transport_options = {
                "socket_connect_timeout": 2,
                "socket_timeout": 10,
                "socket_keepalive": True,
                "max_retries": 0,
                # The Redis database may be shared with other Celery programs.
                "global_keyprefix": "labelsure:",
            }

    def prepare(self) -> None:
        """Create SQLite's queues once, because two processes that both try would collide."""
        if self._settings.broker_url:
            return
        create_private(self._settings.broker_file)
        with self.celery.connection_for_write() as connection:
            for name in QUEUES:
                self.celery.amqp.queues[name](connection.default_channel).declare()

    def check(self) -> None:
        """Raise unless the broker answers."""
        with self.celery.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)

    def send(self, job: JobRow) -> None:
        try:
            self.celery.send_task(TASK, args=[job.id], queue=job.queue)
        except OperationalError:
            log.warning("The broker is away, so the sweeper will send it", extra={"job_id": job.id})

    def prune(self) -> None:
        """Delete consumed messages, which kombu's SQLite transport would keep for ever."""
        if not self._settings.broker_url:
            path = self._settings.broker_file
            with closing(sqlite3.connect(path, timeout=30)) as broker, broker:
                broker.execute("DELETE FROM kombu_message WHERE NOT visible")
