"""`samewise worker`."""

from pathlib import Path

import click

from samewise.cli.home import home_option, open_server


@click.command("worker", short_help="Add a worker to a server.")
@home_option
def command(home: Path | None) -> None:
    """Run syncs, scans, schedules and notifications for a server.

    Give it the server's settings: the same home folder, or the same SAMEWISE_DATABASE_URL and
    SAMEWISE_SECRET_KEY. Stopping it hands its unfinished work to the others.
    """
    with open_server(home) as server:
        from samewise.server.serving import work

        work(server, click.echo)
