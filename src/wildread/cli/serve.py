"""`wildread serve`"""

from contextlib import suppress
from typing import Annotated

from typer import Option

from wildread.cli import options
from wildread.cli.terminal import tell
from wildread.errors import needing_extra
from wildread.imaging.load import MAX_PIXELS


def serve(
    host: Annotated[str, Option(help="0.0.0.0 lets in anyone who can reach this machine.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    allow_host: Annotated[
        list[str] | None, Option(help="A public name that clients call this server by; may be repeated.")
    ] = None,
    queue: Annotated[int, Option(min=1, help="Requests to hold before answering 503.")] = 64,
    max_megapixels: Annotated[int, Option(min=1, max=MAX_PIXELS // 10**6, help="A larger image gets 413.")] = 120,
    model: Annotated[
        list[str] | None,
        Option(
            help="A model to offer beside the shipped ones; may be repeated. The first is the default.",
            show_default="vst",
            rich_help_panel="Model",
        ),
    ] = None,
    detector: options.Detector = None,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    prior: options.Prior = True,
    rotate: options.Rotate = True,
    languages: options.Languages = None,
) -> None:
    """Serve a web page and an HTTP API."""
    with needing_extra("serve", "serving"):
        import python_multipart  # noqa: F401 (Starlette would miss it only at the first upload)

        from wildread.server import Limits, Models, create_app
        from wildread.server.listen import listen, server_for, url_of

    models = Models(
        model or ["vst"],
        detector=detector,
        threads=threads,
        device=device,
        prior=prior,
        rotate=rotate,
        languages=languages,
    )
    app = create_app(models, Limits(queue=queue, megapixels=max_megapixels), [host, *(allow_host or ())])
    with listen(host, port) as listener, suppress(KeyboardInterrupt):
        tell(f"serving {', '.join(models.names)} at {url_of(listener)} (API at /docs; Ctrl-C stops)")
        server_for(app).run([listener])
