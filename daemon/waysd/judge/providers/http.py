"""One POST with the retry rules of the providers' SDKs, inside one deadline.

httpx's own timeouts are for each read, so a server that drips bytes could outlast them. The call
therefore runs on an event loop, where it can be cancelled whole.
"""

import asyncio
import contextlib
import email.utils
import logging
import random
import threading
import time
from collections.abc import Mapping
from concurrent.futures import CancelledError

import httpx
import orjson

from hookclient import __version__
from waysd.base.redaction import MASK, redact
from waysd.judge.question import JudgeError, dig

_RETRIES = 2
_FIRST_DELAY = 0.5
_RETRIED = (408, 409, 429)  # and 500 and above
_MAX_REPLY_BYTES = 1 << 20
_KEEP_ALIVE_SECONDS = 120  # prompts are far apart, and a TLS handshake is felt


class Http:
    def __init__(self) -> None:
        logging.getLogger("httpx").setLevel(logging.WARNING)
        # No proxy or .netrc from the environment and no redirect: text goes where the user said.
        self._client = httpx.AsyncClient(
            trust_env=False,
            timeout=None,
            limits=httpx.Limits(keepalive_expiry=_KEEP_ALIVE_SECONDS),
            headers={"User-Agent": f"waysd/{__version__}", "Accept": "application/json"},
        )
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="judge", daemon=True)
        self._thread.start()

    def post(
        self, url: str, key: str, headers: Mapping[str, str], body: object, seconds: float
    ) -> object:
        """The reply's JSON. Raises JudgeError."""
        signed = {**headers, "Authorization": f"Bearer {key}"} if key else headers
        try:
            request = self._client.build_request("POST", url, headers=signed, json=body)
        except (httpx.InvalidURL, UnicodeError):
            raise JudgeError("config: `base_url` is not an address", is_free=True) from None
        call = self._with_retries(request, key, time.monotonic() + seconds)
        future = asyncio.run_coroutine_threadsafe(call, self._loop)
        try:
            return future.result(seconds)
        except TimeoutError:
            future.cancel()
            raise JudgeError("deadline") from None
        except CancelledError:
            raise JudgeError("agent_stopping") from None

    def close(self) -> None:
        async def finish() -> None:
            calls = asyncio.all_tasks() - {asyncio.current_task()}
            for call in calls:
                call.cancel()
            await asyncio.gather(*calls, return_exceptions=True)
            await self._client.aclose()
            await self._loop.shutdown_asyncgens()

        asyncio.run_coroutine_threadsafe(finish(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _with_retries(self, request: httpx.Request, key: str, deadline: float) -> object:
        attempt, is_free = 0, True
        while True:
            try:
                response, content = await self._send(request)
            except httpx.HTTPError as error:
                unsent = isinstance(error, httpx.ConnectError)
                reason = f"{'connect' if unsent else 'transport'}: {type(error).__name__}"
                failure, again = JudgeError(reason, said=_scrubbed(str(error), key)), True
                is_free = is_free and unsent
            else:
                if response.is_success:
                    if content is None:
                        raise JudgeError("decode: the reply is not JSON")
                    return content
                again = _should_retry(response)
                failure = JudgeError(
                    f"provider_{response.status_code}",
                    said=error_message(content, key),
                    retry_after=_retry_after(response.headers) if again else 0,
                )
            delay = failure.retry_after or _FIRST_DELAY * 2**attempt * random.uniform(0.75, 1)
            # Unlike the SDKs, give up at once on a wait that would end too late.
            if not again or attempt == _RETRIES or time.monotonic() + delay >= deadline:
                failure.is_free = is_free
                raise failure
            await asyncio.sleep(delay)
            attempt += 1

    async def _send(self, request: httpx.Request) -> tuple[httpx.Response, object]:
        content = bytearray()
        async with contextlib.aclosing(await self._client.send(request, stream=True)) as response:
            async for chunk in response.aiter_bytes():
                content += chunk
                if len(content) > _MAX_REPLY_BYTES:
                    raise JudgeError("decode: the reply is too large")
        try:
            return response, orjson.loads(content)
        except orjson.JSONDecodeError:
            return response, None


def error_message(content: object, key: str) -> str:
    return _scrubbed(str(dig(content, "error", "message") or dig(content, "error") or ""), key)


def _scrubbed(text: str, key: str) -> str:
    return redact(text.replace(key, MASK) if key else text)[:300]


def _should_retry(response: httpx.Response) -> bool:
    if (order := response.headers.get("x-should-retry")) in ("true", "false"):
        return bool(order == "true")
    return response.status_code in _RETRIED or response.status_code >= 500


def _retry_after(headers: httpx.Headers) -> float:
    """In seconds; 0 if the server gave no usable figure."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with contextlib.suppress(KeyError, ValueError):
            return max(0.0, unit * float(headers[name]))
    with contextlib.suppress(KeyError, ValueError, OverflowError):
        date = email.utils.parsedate_to_datetime(headers["retry-after"])
        return max(0.0, date.timestamp() - time.time())
    return 0.0
