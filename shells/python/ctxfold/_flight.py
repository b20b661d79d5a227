"""One request on its way: what the two clients share. The engine's `http::Exchange` documents the steps."""

import hashlib
import json
import time
import warnings
from collections.abc import Callable
from datetime import timedelta

import httpx2

from . import _engine
from ._records import Outcome, now_ms, read
from ._setup import CtxfoldWarning

OnFold = Callable[[Outcome], object]


def target_of(request: httpx2.Request) -> _engine.Target | None:
    """There is none for a request that must pass through. A streamed body is left alone: reading would use it up."""
    if not isinstance(request.stream, httpx2.ByteStream):
        return None
    scheme, space, _ = request.headers.get("authorization", "").partition(" ")
    url = request.url
    head = {
        "method": request.method,
        "address": f"{url.scheme}://{url.netloc.decode()}{url.raw_path.decode().partition('?')[0]}",
        "headerNames": list(request.headers),
        "authScheme": scheme if space else None,
        "idempotencyKey": request.headers.get("idempotency-key"),
    }
    return _engine.target_of(json.dumps(head))


def begin(
    gateway: _engine.Gateway, target: _engine.Target, request: httpx2.Request
) -> _engine.Exchange | None:
    secrets = (
        [request.headers.get(name) for name in _engine.CREDENTIAL_HEADERS],
        [request.url.params.get(name) for name in _engine.CREDENTIAL_PARAMETERS],
        request.url.userinfo,
    )
    credential_hash = hashlib.sha256(repr(secrets).encode()).hexdigest()
    return gateway.begin(target, credential_hash, request.read(), now_ms())


class Flight:
    def __init__(
        self,
        exchange: _engine.Exchange,
        request: httpx2.Request,
        on_fold: OnFold | None,
    ) -> None:
        self.exchange, self._request, self._on_fold = exchange, request, on_fold
        self._started = self._deadline = time.monotonic()
        self._step: _engine.Step = ("send", 0)

    @property
    def is_holding(self) -> bool:
        return self._step[0] == "hold"

    @property
    def chosen(self) -> int | None:
        """The place of the reply to deliver, once that is known."""
        return self._step[1] if self._step[0] == "deliver" else None

    def next_request(self) -> httpx2.Request:
        if not (changed := self.exchange.request()):
            return self._request
        (body, idempotency_key), given = changed, self._request
        headers = given.headers.copy()
        headers["content-length"] = str(len(body))
        if idempotency_key:
            headers["idempotency-key"] = idempotency_key
        return httpx2.Request(
            given.method,
            given.url,
            headers=headers,
            content=body,
            extensions=given.extensions,
        )

    def head(self, response: httpx2.Response) -> None:
        self.exchange.head(response.status_code, response.reason_phrase)
        self._step = ("hold", 0)
        self._deadline = time.monotonic() + _engine.LONGEST_HOLD

    def hold(self, chunk: bytes | None) -> None:
        """No chunk means the end of the body."""
        self._step = self.exchange.take(chunk)
        if time.monotonic() > self._deadline:
            self._step = self.exchange.release()

    def watch(self, chunk: bytes | None) -> None:
        """The same for a reply that was delivered."""
        self.exchange.take(chunk)
        self.settle()

    def settle(self) -> None:
        """Ends the exchange once its reply has nothing more to tell."""
        self.report()
        if not self.exchange.is_watching():
            self.exchange.close()

    def report(self) -> None:
        if obstacle := self.exchange.take_obstacle():
            warnings.warn(obstacle, CtxfoldWarning, stacklevel=1)
        for fold in self.exchange.take_folds():
            try:
                if self._on_fold:
                    self._on_fold(read(fold))
            except Exception as error:
                # The request must not fail with the callback.
                warnings.warn(f"on_fold raised {error!r}", CtxfoldWarning, stacklevel=1)

    def deliver(
        self,
        reply: httpx2.Response,
        body: httpx2.SyncByteStream | httpx2.AsyncByteStream,
    ) -> httpx2.Response:
        """The reply as the server gave it, unpacked, with the engine's headers."""
        headers = reply.headers.copy()
        if headers.pop("content-encoding", None):
            headers.pop("content-length", None)
        headers.update(self.exchange.headers())
        self.settle()
        response = httpx2.Response(
            reply.status_code,
            headers=headers,
            stream=body,
            request=self._request,
            extensions=reply.extensions,
            history=reply.history,
            default_encoding=reply.default_encoding,
        )
        response.next_request = reply.next_request
        response.elapsed = timedelta(seconds=time.monotonic() - self._started)
        return response
