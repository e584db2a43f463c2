"""Chat Completions, with the fields that its imitators need back, and Lexsi's gateway, which has no tool calls."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from openai.types.chat import ChatCompletionChunk
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from provider import KEY, MODEL, WINDOW, Json, Provider, Request, Turn, pieces, refuse_unless, turns_told
from sdk_types import check

# DeepSeek needs the first back, and Gemini's imitation the second.
EXTENSIONS = frozenset({"reasoning_content", "extra_content"})


class Chat(Provider):
    name = "Chat Completions"
    llm = f"openai:{MODEL}"

    def variables(self, url: str) -> dict[str, str]:
        return {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": KEY}

    def look_up(self, request: Request) -> Json | None:
        model = {"id": MODEL, "object": "model", "created": 1, "owned_by": "test", "context_length": WINDOW}
        return {"object": "list", "data": [model]} if request.path == "/v1/models" else None

    def read(self, request: Request, turns: list[Turn]) -> list[str]:
        refuse_unless(request.headers.get("authorization") == f"Bearer {KEY}", "Incorrect API key provided.", 401)
        refuse_unless(request.path == "/v1/chat/completions", "Not found.", 404)
        check(request.body, CompletionCreateParamsStreaming, EXTENSIONS)
        messages = request.body["messages"][2:]
        results = [message for message in messages if message["role"] == "tool"]
        for turn in turns_told(turns, len(results)):
            refuse_unless(messages.pop(0) == self.message(turn), "A message lacks its reasoning or its signature.")
            for call in turn.calls:
                is_answered = messages and messages.pop(0).get("tool_call_id") == call.id
                refuse_unless(is_answered, "A message with 'tool_calls' must be followed by tool messages.")
        refuse_unless(not messages, "A message with 'tool_calls' must be followed by tool messages.")
        return [result["content"] for result in results]

    def message(self, turn: Turn) -> Json:
        calls = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
            }
            | {"extra_content": {"google": {"thought_signature": turn.signature(index)}}}
            for index, call in enumerate(turn.calls)
        ]
        return {"role": "assistant", "reasoning_content": turn.thought, "content": turn.text, "tool_calls": calls}

    def events(self, turn: Turn) -> Iterator[Json]:
        message = self.message(turn)
        deltas: list[Json] = [{"role": "assistant"}]
        for field in ("reasoning_content", "content"):
            deltas += [{field: piece} for piece in pieces(message.get(field, ""))]
        for index, call in enumerate(message.get("tool_calls", [])):
            deltas.append({"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": ""}}]})
            more = pieces(call["function"]["arguments"])
            deltas += [{"tool_calls": [{"index": index, "function": {"arguments": piece}}]} for piece in more]
        reason = "tool_calls" if message.get("tool_calls") else "stop"
        chunks: list[Json] = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
        chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})
        chunks.append({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}})
        for chunk in chunks:
            chunk |= {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": MODEL}
            check(chunk, ChatCompletionChunk, EXTENSIONS)
            yield chunk

    def ending(self) -> str:
        return "data: [DONE]\n\n"

    def mistakes(self) -> dict[str, Callable[[Request], object]]:
        def first_call(request: Request) -> Any:
            return request.body["messages"][2]["tool_calls"][0]

        return {
            "API key": lambda request: request.headers.pop("authorization"),
            "has no {'input'}": lambda request: request.body.update(input=[]),
            "arguments: not a str": lambda request: first_call(request)["function"].update(arguments={}),
            "its signature": lambda request: first_call(request).pop("extra_content"),
            "its reasoning": lambda request: request.body["messages"][2].pop("reasoning_content"),
            "followed by tool messages": lambda request: request.body["messages"].pop(),
        }


class Lexsi(Chat):
    """Its SDK declares no types, so only the part that it shares with Chat Completions is checked."""

    name = "Lexsi"
    llm = f"lexsi:{MODEL}"

    def variables(self, url: str) -> dict[str, str]:
        names = {"LEXSI_WORKSPACE_NAME": "Sales", "LEXSI_TEXT_PROJECT_NAME": "Chat"}
        return {"LEXSI_API_URL": url, "SDK_ACCESS_TOKEN": KEY, **names}

    def look_up(self, request: Request) -> Json | None:
        project = {"user_project_name": "Chat", "project_name": "P1", "metadata": {"modality": "text"}}
        answers: dict[str, Json] = {
            "/v2/access-token/authorize": {"access_token": "a-login"},
            "/v2/users/workspaces": {"details": [{"user_workspace_name": "Sales", "workspace_name": "W1"}]},
            "/v2/project/details/workspace?workspace_name=W1": {"data": {"projects": [project]}},
        }
        return answers.get(request.path)

    def read(self, request: Request, turns: list[Turn]) -> list[str]:
        refuse_unless(request.headers.get("authorization") == "Bearer a-login", "Not logged in.", 401)
        refuse_unless(request.path == "/gateway/v1/chat/completions", "Not found.", 404)
        own_fields = frozenset({"provider", "project_name", "api_key", "session_id"})
        check(request.body, CompletionCreateParamsStreaming, own_fields)
        refuse_unless("tools" not in request.body, "Unknown field: tools.")
        said = "".join(message["content"] for message in request.body["messages"][2:] if message["role"] == "user")
        return re.findall(r"<tool_result[^>]*>\n(.*?)\n</tool_result>", said, re.DOTALL)

    def message(self, turn: Turn) -> Json:
        calls = (json.dumps({"name": call.name, "arguments": call.arguments}) for call in turn.calls)
        return {"content": turn.text + "".join(f"\n<tool_call>{call}</tool_call>" for call in calls)}

    def mistakes(self) -> dict[str, Callable[[Request], object]]:
        return {"Unknown field": lambda request: request.body.update(tools=[])}
