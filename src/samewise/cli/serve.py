"""`samewise serve`."""

from pathlib import Path

import click

from samewise.cli.home import address_options, home_option, open_server, require_server


@click.command("serve", short_help="Serve the API, the pages and a worker.")
@home_option
@address_options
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
