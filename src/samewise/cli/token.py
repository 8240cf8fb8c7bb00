"""`samewise token`."""

from pathlib import Path

import click

from samewise.cli.home import home_option, open_server

_user_option = click.option("--user", required=True, metavar="NAME", help="Whose it is.")


@click.group("token", short_help="Create a token or a sign-in link for a server's user.")
def command() -> None:
    """Create credentials for a server's user. It reads the store itself, so the server need not run."""


@command.command()
@_user_option
@click.option("--name", default="command line", show_default=True, help="What the list of tokens calls it.")
@click.option("--days", type=click.IntRange(1, 3650), help="How long it lasts.  [default: 90]")
@home_option
def create(user: str, name: str, days: int | None, home: Path | None) -> None:
    """Print a new API token, and nothing else."""
    with open_server(home) as server:
        from samewise.server.services import credentials, tokens

        with credentials.as_user(server, user) as caller:
            click.echo(
                tokens.create(caller, tokens.NewToken.parse({"name": name, "expires_in_days": days})).token
            )


@command.command()
@_user_option
@home_option
def link(user: str, home: Path | None) -> None:
    """Print a one-time sign-in link, for a user who has lost their password.

    Without SAMEWISE_PUBLIC_URL it is a path, to put after the server's address.
    """
    with open_server(home) as server:
        from samewise.server.services import credentials, signing_in

        with credentials.as_user(server, user) as caller:
            made = signing_in.own_link(caller)
            click.echo(made.url or made.path)
