"""Anthropic's Messages API."""

import json
from collections.abc import Callable, Iterator

from anthropic.types import ModelInfo, RawMessageStreamEvent
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from provider import KEY, MODEL, WINDOW, Json, Provider, Refusal, Request, Turn, pieces, refuse_unless
from sdk_types import check

MAX_TOKENS = 64_000
MOST_CACHE_MARKS = 4


class Messages(Provider):
    name = "Anthropic Messages"
    llm = f"anthropic:{MODEL}"

    def variables(self, url: str) -> dict[str, str]:
        return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY}

    def look_up(self, request: Request) -> Json | None:
        about: Json = {"type": "model", "id": MODEL, "display_name": MODEL, "lifecycle": "active"}
        about |= {"created_at": "2026-01-01T00:00:00Z", "max_input_tokens": WINDOW, "max_tokens": MAX_TOKENS}
        check(about, ModelInfo)
        return about if request.path == f"/v1/models/{MODEL}" else None

    def read(self, request: Request, turns: list[Turn]) -> list[str]:
        body = request.body
        refuse_unless(request.headers.get("x-api-key") == KEY, "invalid x-api-key", 401)
        refuse_unless("anthropic-version" in request.headers, "anthropic-version: header is required")
        refuse_unless(request.path == "/v1/messages", "Not found", 404)
        check(body, MessageCreateParamsStreaming)
        refuse_unless(body["max_tokens"] <= MAX_TOKENS, "max_tokens: above the maximum number of output tokens")
        refuse_unless(json.dumps(body).count('"cache_control"') <= MOST_CACHE_MARKS, "too many cache_control blocks")
        texts = [block.get("text", "-") for message in body["messages"] for block in message["content"]]
        refuse_unless(all(text.strip() for text in texts), "text content blocks must be non-empty")

        replies, answers, results = body["messages"][1::2], body["messages"][2::2], []
        refuse_unless(len(replies) == len(answers), "`tool_use` ids were found without `tool_result` blocks")
        for turn, reply, answer in zip(turns, replies, answers, strict=False):
            is_same = reply == {"role": "assistant", "content": blocks(turn)}
            refuse_unless(is_same, f"messages.{2 * turn.number + 1}: `thinking` blocks cannot be modified")
            ids = [block.get("tool_use_id") for block in answer["content"]]
            refuse_unless(ids == [call.id for call in turn.calls], "`tool_use` ids were found without `tool_result`")
            results += [block["content"] for block in answer["content"]]
        return results

    def events(self, turn: Turn) -> Iterator[Json]:
        for event in events(turn):
            check(event, RawMessageStreamEvent)
            yield event
            if event["type"] == "message_start":
                # The SDK skips these before it parses.
                yield {"type": "ping"}

    def error(self, refusal: Refusal) -> Json:
        kind = {401: "authentication_error", 429: "rate_limit_error"}.get(refusal.status, "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": str(refusal)}}

    def mistakes(self) -> dict[str, Callable[[Request], object]]:
        return {
            "x-api-key": lambda request: request.headers.pop("x-api-key"),
            "needs {'max_tokens'}": lambda request: request.body.pop("max_tokens"),
            "output tokens": lambda request: request.body.update(max_tokens=MAX_TOKENS + 1),
            "non-empty": lambda request: request.body["messages"][0]["content"][0].update(text=" "),
            "cannot be modified": lambda request: request.body["messages"][1]["content"].reverse(),
            "without `tool_result`": lambda request: request.body["messages"].pop(),
        }


def blocks(turn: Turn) -> list[Json]:
    """There is thinking before each call, so that its order matters."""
    found: list[Json] = [
        {"type": "thinking", "thinking": turn.thought, "signature": turn.signature()},
        {"type": "text", "text": turn.text},
    ]
    for index, call in enumerate(turn.calls, 1):
        found.append({"type": "redacted_thinking", "data": turn.signature(index)})
        found.append({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments})
    return found


def events(turn: Turn) -> Iterator[Json]:
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": MODEL, "content": []}
    yield {"type": "message_start", "message": message | {"usage": {"input_tokens": 100, "output_tokens": 1}}}
    for index, block in enumerate(blocks(turn)):
        empty = {name: type(block[name])() for name in block.keys() & {"thinking", "signature", "text", "input"}}
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in pieces(block.get("thinking", ""))]
        deltas += [{"type": "text_delta", "text": piece} for piece in pieces(block.get("text", ""))]
        if "signature" in block:
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        if "input" in block:
            written = ["", *pieces(json.dumps(block["input"]))]
            deltas += [{"type": "input_json_delta", "partial_json": piece} for piece in written]
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    reason = "tool_use" if turn.calls else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 10}}
    yield {"type": "message_stop"}
