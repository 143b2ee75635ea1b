"""labelsure keys"""

from datetime import UTC, datetime
from typing import Annotated, Literal

import typer

from labelsure.cli.startup import DataDir, open_database

app = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="Who or what the key is for.")],
    scope: Annotated[
        Literal["full", "score", "monitor"],
        typer.Option(help="`score` may only score instances, and `monitor` only read metrics."),
    ] = "full",
    data_dir: DataDir = None,
) -> None:
    """Print a new key. Only its hash is stored, so it cannot be shown again."""
    from labelsure.store import api_keys

    with open_database(data_dir).database.writing() as session:
        row, secret = api_keys.add(session, name, api_keys.Scope(scope))
    typer.echo(f"Created the key {row.id}:", err=True)
    typer.echo(secret)


@app.command("list")
def list_keys(data_dir: DataDir = None) -> None:
    """Print each key's id, date, scope, state and name."""
    from labelsure.store import api_keys

    for row in api_keys.listed(open_database(data_dir).database):
        day = datetime.fromtimestamp(row.created_at, UTC).date()
        state = "revoked" if row.revoked_at else "active"
        typer.echo(f"{row.id}  {day}  {row.scope:7}  {state:7}  {row.name}")


@app.command()
def revoke(key_id: Annotated[str, typer.Argument(metavar="ID")], data_dir: DataDir = None) -> None:
    """Refuse a key from now on."""
    from labelsure.store import api_keys

    api_keys.revoke(open_database(data_dir).database, key_id)
    typer.echo(f"Revoked the key {key_id}.")
