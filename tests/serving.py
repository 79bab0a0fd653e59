"""A real server on loopback, in a thread of the test's own process."""

import threading
from contextlib import contextmanager

from wildread.server import Limits, create_app
from wildread.server.listen import listen, server_for, url_of


@contextmanager
def serving(models, hosts=(), **limits):
    """Yields its URL."""
    server = server_for(create_app(models, Limits(**limits), hosts))
    with listen("127.0.0.1", 0) as listener:
        url, thread = url_of(listener), threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join(60)
