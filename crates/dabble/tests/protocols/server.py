"""Serves one provider's protocol on loopback, and plays a model through it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from provider import Json, Provider, Refusal, Request, Turn, refuse_unless, turns_told
from sdk_types import Mismatch

# The first attempt at each of these turns fails.
BUSY_TURN = 2
BROKEN_TURN = 5
# The answer starts with these words, which arrive in one piece.
ANSWER_OPENING = "The count is"
PATIENCE_SECONDS = 60


class Server(ThreadingHTTPServer):
    def __init__(self, provider: Provider, turns: list[Turn]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.provider = provider
        self.turns = turns
        self.accepted: list[Request] = []
        self.refusals: list[str] = []
        self.faults_left = {BUSY_TURN, BROKEN_TURN}
        # The answer's stream waits until its opening is on the screen.
        self.opening_was_shown = threading.Event()
        self.was_streamed = False

    def next_turn(self, request: Request) -> Turn:
        """The answer repeats the last result, so it is right only if results reach the model."""
        try:
            results = self.provider.read(request, self.turns)
        except Mismatch as mismatch:
            raise Refusal(str(mismatch)) from mismatch
        number = len(turns_told(self.turns, len(results)))
        refuse_unless(not any(result.startswith("error:") for result in results), f"A tool failed: {results[-1:]}")
        if number < len(self.turns):
            return self.turns[number]
        return Turn(number, f"{ANSWER_OPENING} {results[-1].splitlines()[2]}.\nReading: rows of the largest table.")

    def has_fault(self, turn: Turn, at: int) -> bool:
        has_fault = turn.number == at and at in self.faults_left
        self.faults_left -= {at} if has_fault else set()
        return has_fault


class Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        provider = self.server.provider
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        request = Request(self.command, self.path, {name.lower(): text for name, text in self.headers.items()}, body)
        if (answer := provider.look_up(request)) is not None:
            return self.send_json(200, answer)
        if request.method == "GET":
            return self.send_json(404, provider.error(Refusal("Not found.", 404)))
        try:
            turn = self.server.next_turn(request)
        except Refusal as refusal:
            self.server.refusals.append(str(refusal))
            return self.send_json(refusal.status, provider.error(refusal))
        if self.server.has_fault(turn, BUSY_TURN):
            return self.send_json(429, provider.error(Refusal("Slow down.", 429)))
        self.server.accepted.append(request)
        self.stream(turn)

    do_GET = do_POST

    def stream(self, turn: Turn) -> None:
        provider = self.server.provider
        frames = [provider.frame(event) for event in provider.events(turn)]
        if self.server.has_fault(turn, BROKEN_TURN):
            frames = frames[: len(frames) * 2 // 3]
        else:
            frames.append(provider.ending())
        self.send_response(200)
        self.send_header("content-type", "application/x-ndjson" if frames[0][0] == "{" else "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for frame in filter(None, frames):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(frame.encode()), frame.encode()))
            if f'"{ANSWER_OPENING}"' in frame:
                self.server.was_streamed = self.server.opening_was_shown.wait(PATIENCE_SECONDS)
        self.wfile.write(b"0\r\n\r\n")

    def send_json(self, status: int, body: Json) -> None:
        text = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:
            # A client may hang up as soon as it has the whole reply.
            pass

    def log_message(self, format: str, *args: object) -> None:
        pass
