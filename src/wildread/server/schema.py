"""Describe the upload routes to OpenAPI. They parse their own forms, so FastAPI can't."""

from typing import Any

from wildread.server.parameters import Parameters
from wildread.server.replies import Problem

_REFUSALS = {
    400: "The form is malformed.",
    403: "The request comes from another site's page, or names an unknown host.",
    408: "The upload stalled, or took too long.",
    413: "The upload has too many bytes or pixels.",
    415: "The upload is not an image, or not in a multipart form.",
    422: "The image is damaged, or a parameter is invalid.",
    503: "The server is full, or is shutting down. Try again after `Retry-After` seconds.",
}


def upload_route(kind: type[Parameters], reply: Any) -> dict[str, Any]:
    """Arguments for the route's decorator."""
    parameters = [
        {"name": name, "in": "query", "description": schema.pop("description"), "schema": _when_given(name, schema)}
        for name, schema in kind.model_json_schema()["properties"].items()
    ]
    binary = {"type": "string", "format": "binary"}
    parts = {"file": binary | {"description": "A JPEG, PNG, WebP, TIFF, GIF, BMP, AVIF or HEIC image, or a PDF."}}
    if "lexicon" in kind.model_fields:
        parts["lexicon"] = binary | {"description": "A text file with one entry a line."}
    form = {"multipart/form-data": {"schema": {"type": "object", "required": ["file"], "properties": parts}}}
    return {
        "responses": {200: {"model": reply, "description": "The result."}}
        | {status: {"model": Problem, "description": text} for status, text in _REFUSALS.items()},
        "openapi_extra": {"parameters": parameters, "requestBody": {"required": True, "content": form}},
    }


def _when_given(name: str, schema: dict[str, Any]) -> dict[str, Any]:
    """A query has no null, and no bytes."""
    return {"type": "array", "items": {"type": "string"}} if name == "lexicon" else schema.get("anyOf", [schema])[0]
