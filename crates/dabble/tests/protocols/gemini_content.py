"""Gemini's streamGenerateContent."""

from collections.abc import Callable, Iterator
from typing import Required, TypedDict

from google.genai import types
from provider import KEY, MODEL, WINDOW, Json, Provider, Refusal, Request, Turn, pieces, refuse_unless
from sdk_types import check


class Body(TypedDict, total=False):
    """The SDK puts the body together from these, and has no type for all of it."""

    contents: Required[list[types.Content]]
    systemInstruction: types.Content
    tools: list[types.Tool]
    generationConfig: types.GenerationConfig


class Gemini(Provider):
    name = "Gemini"
    llm = f"gemini:{MODEL}"

    def variables(self, url: str) -> dict[str, str]:
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY}

    def look_up(self, request: Request) -> Json | None:
        about = {"name": f"models/{MODEL}", "inputTokenLimit": WINDOW, "outputTokenLimit": 65_536}
        check(about, types.Model)
        return about if request.path == f"/v1beta/models/{MODEL}" else None

    def read(self, request: Request, turns: list[Turn]) -> list[str]:
        refuse_unless(request.headers.get("x-goog-api-key") == KEY, "API key not valid. Please pass a valid API key.")
        refuse_unless(request.path == f"/v1beta/models/{MODEL}:streamGenerateContent?alt=sse", "Not found.", 404)
        check(request.body, Body)
        contents = request.body["contents"]
        refuse_unless(all(part != {"text": ""} for turn in contents for part in turn["parts"]), "Empty text parameter.")

        replies, answers, results = contents[1::2], contents[2::2], []
        refuse_unless(len(replies) == len(answers), "A function call turn must be followed by a response turn.")
        for turn, reply, answer in zip(turns, replies, answers, strict=False):
            refuse_unless(reply == {"role": "model", "parts": parts(turn)}, "Missing or corrupted thought_signature.")
            responses = [part["functionResponse"] for part in answer["parts"]]
            is_paired = [response["name"] for response in responses] == [call.name for call in turn.calls]
            refuse_unless(is_paired, "The number of function response parts must equal that of function call parts.")
            results += [response["response"]["output"] for response in responses]
        return results

    def events(self, turn: Turn) -> Iterator[Json]:
        chunks: list[Json] = [{"candidates": [{"content": {"role": "model", "parts": [part]}}]} for part in parts(turn)]
        last = {"content": {"role": "model", "parts": [{"text": ""}]}, "finishReason": "STOP"}
        usage = {"promptTokenCount": 100, "candidatesTokenCount": 6, "thoughtsTokenCount": 4}
        for chunk in [*chunks, {"candidates": [last], "usageMetadata": usage}]:
            check(chunk, types.GenerateContentResponse)
            yield chunk

    def error(self, refusal: Refusal) -> Json:
        status = {404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}.get(refusal.status, "INVALID_ARGUMENT")
        return {"error": {"code": refusal.status, "message": str(refusal), "status": status}}

    def mistakes(self) -> dict[str, Callable[[Request], object]]:
        return {
            "API key": lambda request: request.headers.pop("x-goog-api-key"),
            "has no {'model'}": lambda request: request.body.update(model=MODEL),
            "Empty text": lambda request: request.body["contents"][0]["parts"].append({"text": ""}),
            "thought_signature": lambda request: request.body["contents"][1]["parts"][-1].pop("thoughtSignature"),
            "number of function response": lambda request: request.body["contents"][2]["parts"].pop(),
        }


def parts(turn: Turn) -> list[Json]:
    """Only the first call of a turn is signed."""
    calls: list[Json] = [{"functionCall": {"name": call.name, "args": call.arguments}} for call in turn.calls]
    if calls:
        calls[0]["thoughtSignature"] = turn.signature()
    return [{"text": turn.thought, "thought": True}, *({"text": piece} for piece in pieces(turn.text)), *calls]
