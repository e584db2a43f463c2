"""Ollama's own /api/chat."""

import json
from collections.abc import Callable, Iterator

from ollama import ChatResponse, Message, Options, ShowResponse, Tool
from ollama._types import ChatRequest
from provider import MODEL, WINDOW, Json, Provider, Refusal, Request, Turn, pieces, refuse_unless, turns_told
from sdk_types import check

# The server has these in its api/types.go, and the SDK has not caught up.
SERVER_FIELDS = frozenset({"truncate", "id", "index", "tool_call_id"})


class Ollama(Provider):
    name = "Ollama"
    llm = f"ollama:{MODEL}"

    def variables(self, url: str) -> dict[str, str]:
        return {"OLLAMA_HOST": url}

    def look_up(self, request: Request) -> Json | None:
        about = {"model_info": {"general.architecture": "llama", "llama.context_length": WINDOW}}
        check(about, ShowResponse)
        return about if request.path == "/api/show" else None

    def read(self, request: Request, turns: list[Turn]) -> list[str]:
        body = request.body
        refuse_unless(request.path == "/api/chat", "404 page not found", 404)
        # The server reads of a tool's schema what it knows, and ignores the rest. So does the SDK's parser.
        check(
            body | {"tools": [Tool(**tool).model_dump(by_alias=True) for tool in body["tools"]]},
            ChatRequest,
            SERVER_FIELDS,
        )
        check(body["messages"], list[Message], SERVER_FIELDS)
        check(body["options"], Options)
        refuse_unless(body["model"] == MODEL, f"model '{body['model']}' not found", 404)

        messages = body["messages"][2:]
        results = [message for message in messages if message["role"] == "tool"]
        for turn in turns_told(turns, len(results)):
            refuse_unless(messages.pop(0) == message(turn), "a message is not as it was sent")
            for call in turn.calls:
                refuse_unless(messages.pop(0)["tool_name"] == call.name, "a result does not follow its call")
        return [result["content"] for result in results]

    def events(self, turn: Turn) -> Iterator[Json]:
        parts: list[Json] = [{"thinking": piece} for piece in pieces(turn.thought)]
        parts += [{"content": piece} for piece in pieces(turn.text)]
        parts += [{"tool_calls": [call]} for call in message(turn)["tool_calls"]]
        empty = {"role": "assistant", "content": ""}
        lines: list[Json] = [{"message": empty | part, "done": False} for part in parts]
        lines.append(
            {"message": empty, "done": True, "done_reason": "stop", "prompt_eval_count": 100, "eval_count": 10}
        )
        for line in lines:
            line |= {"model": MODEL, "created_at": "2026-01-01T00:00:00Z"}
            check(line, ChatResponse, SERVER_FIELDS)
            yield line

    def frame(self, event: Json) -> str:
        return json.dumps(event) + "\n"

    def error(self, refusal: Refusal) -> Json:
        return {"error": str(refusal)}

    def mistakes(self) -> dict[str, Callable[[Request], object]]:
        return {
            "not found": lambda request: request.body.update(model="another"),
            "has no {'max_tokens'}": lambda request: request.body["options"].update(max_tokens=1),
            "arguments: not an object": lambda request: request.body["messages"][2]["tool_calls"][0]["function"].update(
                arguments="{}"
            ),
        }


def message(turn: Turn) -> Json:
    calls = [
        {"id": call.id, "function": {"index": index, "name": call.name, "arguments": call.arguments}}
        for index, call in enumerate(turn.calls)
    ]
    return {"role": "assistant", "content": turn.text, "thinking": turn.thought, "tool_calls": calls}
