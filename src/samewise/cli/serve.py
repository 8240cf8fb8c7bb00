"""`samewise serve`."""

from pathlib import Path

import click

from samewise.cli.home import home_option, open_server, require_server


@click.command("serve", short_help="Serve the API, the pages and a worker.")
@home_option
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", default=8000, show_default=True, type=click.IntRange(0, 65_535), help="0 picks a free one."
)
@click.option("--no-worker", is_flag=True, help="Leave scans and notifications to `samewise worker`.")
def command(home: Path | None, host: str, port: int, no_worker: bool) -> None:
    """Serve the API under /api, the pages, and a worker. It needs no set-up.

    The first start creates the user admin and prints a one-time link to sign in with.
    Other settings come from SAMEWISE_* variables: see docs/server.md.
    """
    require_server()
    from samewise.server.serving import listen, serve

    with listen(host, port) as listener, open_server(home) as server:
        serve(server, listener, click.echo, worker=not no_worker)
