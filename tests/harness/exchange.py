"""The relay's plumbing: an HTTP/2 connection from the provider, and each request on it."""

import asyncio
import contextlib
import json
import socket
import struct
import time
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.exceptions import H2Error

from harness.api import Api
from harness.values import Json


def status(code: int, reason: str) -> Json:
    failure = {"apiVersion": "v1", "kind": "Status", "status": "Failure"}
    return failure | {"code": code, "reason": reason, "message": f"the relay says {reason}"}


class Connection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, upstream: Api) -> None:
        self.upstream = upstream
        self.h2 = H2Connection(H2Configuration(client_side=False, header_encoding="utf-8"))
        self.window_opened = asyncio.Event()
        self._reader, self._writer = reader, writer
        self._silent = False
        self._exchanges: dict[int, Exchange] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def serve(self, handle: Callable[["Exchange"], Awaitable[None]]) -> None:
        async def run(exchange: Exchange) -> None:
            with contextlib.suppress(H2Error):
                try:
                    await handle(exchange)
                except OSError:
                    # The API server is away, and the provider is to see the same.
                    self.reset()

        self.h2.initiate_connection()
        self.flush()
        with contextlib.suppress(OSError, H2Error, asyncio.CancelledError):
            while data := await self._reader.read(1 << 16):
                for event in [] if self._silent else self.h2.receive_data(data):
                    if exchange := self._receive(event):
                        self._tasks.add(task := asyncio.create_task(run(exchange)))
                        task.add_done_callback(self._tasks.discard)
                self.flush()
        self.reset()

    def _receive(self, event: events.Event) -> "Exchange | None":
        """Returns a request once it is whole."""
        match event:
            case events.RequestReceived():
                headers = {str(name): str(value) for name, value in event.headers}
                self._exchanges[event.stream_id] = Exchange(self, event.stream_id, headers)
            case events.DataReceived():
                self._exchanges[event.stream_id].body += event.data
                self.h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
            case events.StreamEnded():
                return self._exchanges[event.stream_id]
            case events.StreamReset() if event.stream_id in self._exchanges:
                self._exchanges[event.stream_id].hang_up()
            case events.WindowUpdated() | events.RemoteSettingsChanged():
                self.window_opened.set()
        return None

    def flush(self) -> None:
        data = self.h2.data_to_send()
        if not self._silent and not self._writer.is_closing():
            self._writer.write(data)

    def silence(self) -> None:
        self._silent = True

    def reset(self) -> None:
        if not self._writer.is_closing():
            with contextlib.suppress(OSError):
                linger = struct.pack("ii", 1, 0)
                self._writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
            self._writer.transport.abort()
        for exchange in self._exchanges.values():
            exchange.hang_up()


class Exchange:
    def __init__(self, connection: Connection, stream: int, headers: dict[str, str]) -> None:
        self.connection = connection
        #: With the query.
        self.path = headers[":path"]
        self.method = "WATCH" if "watch=true" in self.path or "watch=1" in self.path else headers[":method"]
        self.accept = headers.get("accept", "")
        self.body = b""
        #: When it arrived, by `time.monotonic`.
        self.at = time.monotonic()
        #: Whether its reply has begun and not ended.
        self.streaming = False
        #: Whether the relay has done with it.
        self.over = False
        self._stream = stream
        self._headers = headers
        self._upstream: asyncio.StreamWriter | None = None
        self._sending = asyncio.Lock()

    async def forward(self, deliver: bool = True) -> None:
        """Has the API server carry it out, whether or not the provider is still there to hear the reply."""
        server = urlsplit(self.connection.upstream.server)
        reader, writer = await asyncio.open_connection(
            server.hostname, server.port, ssl=self.connection.upstream.tls, limit=1 << 24
        )
        with contextlib.closing(writer):
            # A reply to HTTP/1.0 is not chunked: it runs until the connection closes.
            headers = {"host": server.netloc, **self._headers, "content-length": str(len(self.body))}
            lines = [f"{name}: {value}" for name, value in headers.items() if not name.startswith(":")]
            request = "\r\n".join([f"{self._headers[':method']} {self.path} HTTP/1.0", *lines, "", ""])
            writer.write(request.encode() + self.body)
            code = (await reader.readline())[9:12].decode()
            if not code:
                raise ConnectionResetError
            reply = []
            while line := (await reader.readline()).decode().strip():
                name, _, value = line.partition(": ")
                reply.append((name.lower(), value))
            if deliver:
                self._upstream = writer
                self._begin(code, reply)
                # Whole events, so that `expire` never cuts one in two.
                while data := await (reader.readline() if self.method == "WATCH" else reader.read(1 << 16)):
                    await self._send(data)
                await self._send(b"", last=True)

    async def answer(self, code: int, body: Json, retry_after: int | None = None) -> None:
        """Answers in the API server's place."""
        pause = [] if retry_after is None else [("retry-after", str(retry_after))]
        self._begin(str(code), [("content-type", "application/json"), *pause])
        await self._send(json.dumps(body).encode(), last=True)

    async def expire(self) -> None:
        await self._send(json.dumps({"type": "ERROR", "object": status(410, "Expired")}).encode() + b"\n", last=True)

    def hang_up(self) -> None:
        self.streaming = False
        self.connection.window_opened.set()
        if self._upstream:
            self._upstream.close()

    def _begin(self, code: str, headers: list[tuple[str, str]]) -> None:
        self.connection.h2.send_headers(self._stream, [(":status", code), *headers])
        self.connection.flush()
        self.streaming = True

    async def _send(self, data: bytes, last: bool = False) -> None:
        h2 = self.connection.h2
        async with self._sending:
            while data and self.streaming:
                if room := min(h2.local_flow_control_window(self._stream), h2.max_outbound_frame_size):
                    h2.send_data(self._stream, data[:room])
                    self.connection.flush()
                    data = data[room:]
                else:
                    self.connection.window_opened.clear()
                    await self.connection.window_opened.wait()
            if last and self.streaming:
                h2.end_stream(self._stream)
                self.connection.flush()
                self.hang_up()
