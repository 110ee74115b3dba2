"""Commands that keep topics."""

import json
from typing import Annotated

from typer import Argument, Option, Typer

import likecase
from likecase.cli.collection_tables import show_topics
from likecase.cli.options import Folder, Json, Like, Unlike
from likecase.errors import UsageError
from likecase.progress import notify

app = Typer(
    help="Train, list and remove topics: saved queries learnt from examples.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.command()
def train(
    folder: Folder,
    name: Annotated[str | None, Argument(metavar="NAME")] = None,
    like: Like = None,
    unlike: Unlike = None,
    each: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Train one topic for each value, as in --each label."),
    ] = None,
    method: Annotated[
        str | None, Option(metavar="NAME", help="Use this method's features alone.")
    ] = None,
) -> None:
    """Save a topic, and say which features it chose."""
    if bool(each) == bool(name or like or unlike):
        raise UsageError("Give a NAME with cases to --like, or else --each COLUMN.")
    with likecase.Collection(folder) as collection:
        topics = collection.topics
        show_topics(
            topics.train_each(each, method=method)
            if each
            else [topics.train(name or "", like or (), unlike or (), method=method)]
        )


@app.command("list")
def list_all(folder: Folder, as_json: Json = False) -> None:
    """List the topics, grouped by the features that they chose."""
    from likecase.searching.topics.saved import groups

    with likecase.Collection(folder) as collection:
        topics = collection.topics.all()
    if as_json:
        print(json.dumps({"topics": list(map(vars, topics)), "groups": groups(topics)}))
    else:
        show_topics(topics)


@app.command()
def remove(name: Annotated[str, Argument(metavar="NAME")], folder: Folder) -> None:
    """Delete a topic. Its cases stay."""
    with likecase.Collection(folder) as collection:
        collection.topics.remove(name)
    notify(f"Removed the topic {name}.")
