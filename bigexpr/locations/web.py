"""The HTTP session that fsspec reads the web through."""

import asyncio
from typing import Any

import aiohttp

_SECONDS_OF_SILENCE = 120
_SECONDS_BEFORE_RETRIES = (0.25, 1, 3, 8)
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_PASSING_FAULTS = (aiohttp.ClientConnectionError, aiohttp.ClientPayloadError)


async def session(**arguments: Any) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        trust_env=True,  # http_proxy, https_proxy and no_proxy
        # A download may take any time, as long as bytes keep coming.
        timeout=aiohttp.ClientTimeout(None, sock_connect=30, sock_read=_SECONDS_OF_SILENCE),
        # Otherwise a range may be one of the compressed bytes, which cannot be unpacked alone.
        headers={"Accept-Encoding": "identity"},
        middlewares=[_retrying],
        **arguments,
    )


async def _retrying(request: aiohttp.ClientRequest, send: Any) -> aiohttp.ClientResponse:
    for seconds in _SECONDS_BEFORE_RETRIES:
        try:
            response = await send(request)
            if response.status == 206:
                await response.read()  # Here, so that a range that breaks off is asked for again.
            if response.status not in _PASSING_STATUSES:
                return response
            asked = response.headers.get("Retry-After", "")
            seconds = max(seconds, min(int(asked), 60)) if asked.isdecimal() else seconds
            response.release()
        except aiohttp.ClientConnectorError:  # A wrong address or certificate will stay wrong.
            raise
        except _PASSING_FAULTS:
            pass
        await asyncio.sleep(seconds)
    return await send(request)
