"""`wildread serve`: an HTTP API and a web page. It needs the `serve` extra."""

from wildread.server.app import create_app
from wildread.server.limits import Limits
from wildread.server.models import Models

__all__ = ["Limits", "Models", "create_app"]
