"""Reach a scheduler, or say in one line why not."""

import asyncio
import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from distributed import Client, KilledWorker, Security, rpc
from distributed.comm import CommClosedError

_PATIENCE = 5.0  # seconds


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """A client of the scheduler at HOST:PORT, which may follow tcp:// or tls://.

    Failing to reach the scheduler, or losing it within the block, is a ValueError.
    """
    _check_form(address)
    with _without_logs():
        try:
            # On a thread of its own, since the caller's may be running an event loop.
            with ThreadPoolExecutor(1) as pool:
                kind = pool.submit(lambda: asyncio.run(_kind_of_server(address))).result()
            if kind != "Scheduler":
                raise ConnectionError(f"a {kind} answered")
            client = Client(address, timeout=_PATIENCE, set_as_default=False)
        except Exception as error:  # a server of another kind can cause any error in Dask's parser
            raise ValueError(
                f"Could not reach a Dask scheduler at {address} ({_reason(error)}). "
                "Check the address, and that `dask scheduler` is running there."
            ) from None
        try:
            yield client
        except KilledWorker as error:
            raise ValueError(
                f"The workers of {address} kept dying. They may need more memory: see their logs."
            ) from error
        except Exception as error:
            # Which error a lost scheduler causes depends on what the client was doing.
            is_cut_off = isinstance(error, CancelledError | CommClosedError)
            if client.status == "running" and not is_cut_off:
                raise
            raise ValueError(f"Lost the Dask scheduler at {address}.") from error
        finally:
            client.close()


def _check_form(address: str) -> None:
    """Refuse a malformed address. Given none, Dask would start a cluster of its own."""
    try:
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        is_sound = parts.scheme in ("tcp", "tls") and parts.hostname and parts.port
    except ValueError:
        is_sound = False
    if not is_sound or parts.path or any(map(str.isspace, address)):
        raise ValueError(
            f"{address!r} is not a scheduler's address, which looks like tcp://HOST:8786."
        )


async def _kind_of_server(address: str) -> str:
    """Ask the server what it is, with a timeout. A Client would wait for ever on a silent one."""
    arguments = Security().get_connection_args("client")
    async with rpc(address, timeout=_PATIENCE - 1, connection_args=arguments) as server:
        return str((await asyncio.wait_for(server.identity(), _PATIENCE))["type"])


def _reason(error: BaseException) -> str:
    while error.__cause__ and not isinstance(error, TimeoutError):
        error = error.__cause__
    if isinstance(error, TimeoutError):
        return "no answer"
    return (getattr(error, "strerror", None) or str(error) or "no answer").splitlines()[0]


@contextmanager
def _without_logs() -> Iterator[None]:
    logger = logging.getLogger("distributed")
    # Dask gives some of its loggers a level of their own.
    loggers = [logger, logger.getChild("client")]
    levels = [each.level for each in loggers]
    for each in loggers:
        each.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for each, level in zip(loggers, levels, strict=True):
            each.setLevel(level)
