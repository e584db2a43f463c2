"""OpenAI's Responses API, at an address that dabble cannot know to have it, and at Azure."""

import json
from collections.abc import Callable, Iterator

from openai.types.responses import ResponseStreamEvent
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from provider import KEY, MODEL, Json, Provider, Refusal, Request, Turn, pieces, refuse_unless, turns_told
from sdk_types import check


class Responses(Provider):
    name = "OpenAI Responses"
    llm = f"openai:{MODEL}"
    path = "/v1/responses"
    key = ("authorization", f"Bearer {KEY}")

    def variables(self, url: str) -> dict[str, str]:
        return {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": KEY}

    def read(self, request: Request, turns: list[Turn]) -> list[str]:
        body = request.body
        refuse_unless(request.headers.get(self.key[0]) == self.key[1], "Incorrect API key provided.", 401)
        if request.path == "/v1/chat/completions" and body.get("tools"):
            unsupported = f"Function tools with reasoning_effort are not supported for {MODEL} in {request.path}."
            raise Refusal(f"{unsupported} To use function tools, use /v1/responses.")
        refuse_unless(request.path == self.path, "Not found.", 404)
        check(body, ResponseCreateParamsStreaming)
        refuse_unless(body.get("store") is False, "This organization keeps no data: store must be false.")
        refuse_unless("reasoning.encrypted_content" in body.get("include", []), "Reasoning would be lost.")
        for tool in body["tools"]:
            is_all_required = set(tool["parameters"].get("required", [])) == set(tool["parameters"]["properties"])
            refuse_unless(tool["strict"] is False or is_all_required, "Invalid schema: 'required' must list every key.")

        items = body["input"][1:]
        results = [item for item in items if item.get("type") == "function_call_output"]
        for turn in turns_told(turns, len(results)):
            for sent in output(turn):
                refuse_unless(items and items.pop(0) == sent, f"Item '{sent['id']}' is missing or was changed.")
            for call in turn.calls:
                refuse_unless(items and items.pop(0).get("call_id") == call.id, f"No tool output found for {call.id}.")
        refuse_unless(not items, "No tool output found for the last function call.")
        return [result["output"] for result in results]

    def events(self, turn: Turn) -> Iterator[Json]:
        for number, event in enumerate(events(turn)):
            event["sequence_number"] = number
            check(event, ResponseStreamEvent)
            yield event

    def mistakes(self) -> dict[str, Callable[[Request], object]]:
        return {
            "API key": lambda request: request.headers.pop(self.key[0]),
            "has no {'max_tokens'}": lambda request: request.body.update(max_tokens=1),
            "store must be false": lambda request: request.body.pop("store"),
            "Invalid schema": lambda request: request.body["tools"][0].update(strict=True),
            "'rs_0' is missing": lambda request: request.body["input"][1].pop("encrypted_content"),
            "'msg_0' is missing": lambda request: request.body["input"][2].pop("phase"),
            "No tool output": lambda request: request.body["input"].pop(),
        }


class Azure(Responses):
    name = "Azure OpenAI"
    path = "/openai/v1/responses"
    key = ("api-key", KEY)

    def variables(self, url: str) -> dict[str, str]:
        return {"AZURE_OPENAI_ENDPOINT": url, "AZURE_OPENAI_API_KEY": KEY}


def output(turn: Turn) -> list[Json]:
    done = {"status": "completed"}
    reasoning = {"type": "reasoning", "id": f"rs_{turn.number}", "summary": [], "encrypted_content": turn.signature()}
    content = [{"type": "output_text", "text": turn.text, "annotations": [], "logprobs": []}]
    phase = "commentary" if turn.calls else "final_answer"
    message = {"type": "message", "id": f"msg_{turn.number}", "role": "assistant", "phase": phase, "content": content}
    calls = [
        {"type": "function_call", "id": f"fc_{call.id}", "call_id": call.id, "name": call.name}
        | {"arguments": json.dumps(call.arguments)}
        for call in turn.calls
    ]
    return [reasoning, message | done, *(call | done for call in calls)]


def events(turn: Turn) -> Iterator[Json]:
    response = {"id": "resp_1", "object": "response", "created_at": 1.0, "model": MODEL, "error": None}
    response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    yield {"type": "response.created", "response": response | {"status": "in_progress", "output": []}}
    for index, item in enumerate(output(turn)):
        place = {"item_id": item["id"], "output_index": index}
        empty = {name: type(item[name])() for name in item.keys() & {"content", "arguments", "encrypted_content"}}
        yield {"type": "response.output_item.added", "output_index": index, "item": item | empty}
        for piece in pieces(turn.text if item["type"] == "message" else ""):
            yield {"type": "response.output_text.delta", **place, "content_index": 0, "delta": piece, "logprobs": []}
        for piece in pieces(item.get("arguments", "")):
            yield {"type": "response.function_call_arguments.delta", **place, "delta": piece}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    usage = {
        "input_tokens": 100,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": 10,
        "output_tokens_details": {"reasoning_tokens": 4},
        "total_tokens": 110,
    }
    whole = {"status": "completed", "output": output(turn), "usage": usage}
    yield {"type": "response.completed", "response": response | whole}
