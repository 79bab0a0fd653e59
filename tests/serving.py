"""A real server on loopback, in a thread of the test's own process."""

import threading
from contextlib import contextmanager

from wildread.server import Limits, create_app
from wildread.server.listen import listen, server_for, url_of


@contextmanager
def serving(models, hosts=(), stop=None, **limits):
    """Yields its URL. Setting the event `stop` does what SIGTERM would."""
    server = server_for(create_app(models, Limits(**limits), hosts))
    if stop:
        threading.Thread(target=lambda: stop.wait() and setattr(server, "should_exit", True), daemon=True).start()
    with listen("127.0.0.1", 0) as listener:
        url, thread = url_of(listener), threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join(60)
