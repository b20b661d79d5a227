"""The drop-in HTTP clients: they send what the engine says, and show it what came back."""

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AsyncExitStack, ExitStack
from typing import Any, Unpack

import httpx2
from anyio.to_thread import run_sync

from . import _engine
from ._flight import Flight, OnFold, begin, target_of
from ._setup import Options, demand_count, setup_for

# What OpenAI's and Anthropic's SDKs give a client of their own. The library's would time out after five seconds.
_DEFAULTS: Mapping[str, Any] = {
    "timeout": httpx2.Timeout(600, connect=5),
    "limits": httpx2.Limits(max_connections=1000, max_keepalive_connections=100),
    "follow_redirects": True,
}


def http_client(
    *,
    on_fold: OnFold | None = None,
    max_bytes: int | None = None,
    client_args: Mapping[str, Any] | None = None,
    **options: Unpack[Options],
) -> httpx2.Client:
    """Makes a client for a model SDK, which any number of threads may share.

    When a request is too large for the model, it folds old history and sends the request again. Anything else passes
    through. `on_fold` hears of each fold, `max_bytes` bounds the memory of remembered conversations, and
    `client_args` go to `httpx2.Client`.
    """
    return _Client(_gateway(setup_for(options), max_bytes), on_fold, client_args)


def async_http_client(
    *,
    on_fold: OnFold | None = None,
    max_bytes: int | None = None,
    client_args: Mapping[str, Any] | None = None,
    **options: Unpack[Options],
) -> httpx2.AsyncClient:
    """The async twin of `http_client`. It folds on a worker thread."""
    return _AsyncClient(_gateway(setup_for(options), max_bytes), on_fold, client_args)


def _gateway(setup: _engine.Setup, max_bytes: int | None) -> _engine.Gateway:
    if max_bytes is not None:
        demand_count("max_bytes", max_bytes)
    return _engine.Gateway(setup, max_bytes)


class _Reply(httpx2.SyncByteStream):
    """A body, of which a part may have been held back."""

    def __init__(self, response: httpx2.Response, flight: Flight) -> None:
        self.response, self._flight = response, flight
        self._held: list[bytes] = []
        self._rest = response.iter_bytes()

    def hold(self) -> None:
        self._flight.head(self.response)
        while self._flight.is_holding:
            chunk = next(self._rest, None)
            self._held.append(chunk or b"")
            self._flight.hold(chunk)

    def __iter__(self) -> Iterator[bytes]:
        yield from self._held
        for chunk in self._rest:
            self._flight.watch(chunk)
            yield chunk
        self._flight.watch(None)

    def close(self) -> None:
        self._flight.exchange.close()
        self.response.close()


class _Client(httpx2.Client):
    def __init__(
        self,
        gateway: _engine.Gateway,
        on_fold: OnFold | None,
        args: Mapping[str, Any] | None,
    ) -> None:
        super().__init__(**{**_DEFAULTS, **(args or {})})
        self._gateway, self._on_fold = gateway, on_fold

    def send(
        self, request: httpx2.Request, *, stream: bool = False, **how: Any
    ) -> httpx2.Response:
        target = target_of(request)
        if not (exchange := target and begin(self._gateway, target, request)):
            return super().send(request, stream=stream, **how)
        flight = Flight(exchange, request, self._on_fold)
        replies: list[_Reply] = []
        with ExitStack() as on_failure:
            on_failure.callback(exchange.close)
            while (chosen := flight.chosen) is None:
                sent = super().send(flight.next_request(), stream=True, **how)
                on_failure.callback(sent.close)
                replies.append(_Reply(sent, flight))
                replies[-1].hold()
                flight.report()
            reply = replies.pop(chosen)
            for other in replies:
                other.response.close()
            response = flight.deliver(reply.response, reply)
            if not stream:
                response.read()
            on_failure.pop_all()
        return response


class _AsyncReply(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, flight: Flight) -> None:
        self.response, self._flight = response, flight
        self._held: list[bytes] = []
        self._rest = response.aiter_bytes()

    async def hold(self) -> None:
        self._flight.head(self.response)
        while self._flight.is_holding:
            chunk = await anext(self._rest, None)
            self._held.append(chunk or b"")
            await run_sync(self._flight.hold, chunk)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for chunk in self._held:
            yield chunk
        async for chunk in self._rest:
            self._flight.watch(chunk)
            yield chunk
        self._flight.watch(None)

    async def aclose(self) -> None:
        self._flight.exchange.close()
        await self.response.aclose()


class _AsyncClient(httpx2.AsyncClient):
    def __init__(
        self,
        gateway: _engine.Gateway,
        on_fold: OnFold | None,
        args: Mapping[str, Any] | None,
    ) -> None:
        super().__init__(**{**_DEFAULTS, **(args or {})})
        self._gateway, self._on_fold = gateway, on_fold

    async def send(
        self, request: httpx2.Request, *, stream: bool = False, **how: Any
    ) -> httpx2.Response:
        target = target_of(request)
        exchange = None
        if target:
            exchange = await run_sync(begin, self._gateway, target, request)
        if not exchange:
            return await super().send(request, stream=stream, **how)
        flight = Flight(exchange, request, self._on_fold)
        replies: list[_AsyncReply] = []
        async with AsyncExitStack() as on_failure:
            on_failure.callback(exchange.close)
            while (chosen := flight.chosen) is None:
                outgoing = await run_sync(flight.next_request)
                sent = await super().send(outgoing, stream=True, **how)
                on_failure.push_async_callback(sent.aclose)
                replies.append(_AsyncReply(sent, flight))
                await replies[-1].hold()
                flight.report()
            reply = replies.pop(chosen)
            for other in replies:
                await other.response.aclose()
            response = flight.deliver(reply.response, reply)
            if not stream:
                await response.aread()
            on_failure.pop_all()
        return response
