"""The `tcfdnet gallery` commands that correct and erase."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tcfdnet.cli.options import JsonOption, answer
from tcfdnet.errors import TcfdnetError

if TYPE_CHECKING:
    from tcfdnet.gallery import Records

app = typer.Typer()

GalleryArgument = Annotated[Path, typer.Argument(help="The gallery file.")]
NameArgument = Annotated[str, typer.Argument(help="The person's name.")]
ConfirmOption = Annotated[bool, typer.Option("--confirm", help="Go ahead, although it looks like a slip.")]


def records(path: Path) -> "Records":
    from tcfdnet.gallery import Records

    return Records(path)


@app.command()
def rename(
    gallery: GalleryArgument,
    name: NameArgument,
    new_name: str,
    confirm: ConfirmOption = False,
    as_json: JsonOption = False,
) -> None:
    """Change a person's name."""
    records(gallery).rename(name, new_name, confirm=confirm)
    answer({"name": new_name}, f"Renamed {name} to {new_name}.", as_json)


@app.command()
def move(
    gallery: GalleryArgument,
    walk: Annotated[int, typer.Argument(metavar="ID", help="The walk, as `gallery walks` lists it.")],
    name: Annotated[str, typer.Argument(help="Whose it is: a known or a new person.")],
    confirm: ConfirmOption = False,
    as_json: JsonOption = False,
) -> None:
    """File a walk under another person. Whoever is left without a walk is erased."""
    new = records(gallery).move(walk, name, confirm=confirm)
    text = f"Moved walk {walk} to {name}{', a new person' if new else ''}."
    answer({"name": name, "new_person": new}, text, as_json)


@app.command()
def merge(
    gallery: GalleryArgument,
    name: Annotated[str, typer.Argument(help="The name that goes.")],
    into: Annotated[str, typer.Argument(help="The name that stays.")],
    as_json: JsonOption = False,
) -> None:
    """Make two records one person."""
    count = records(gallery).merge(name, into)
    answer({"name": into, "moved_walks": count}, f"Merged {name} into {into}, who gained {count} walk(s).", as_json)


@app.command()
def remove(
    gallery: GalleryArgument,
    name: NameArgument,
    walk: Annotated[int | None, typer.Option(metavar="ID", help="Erase only this walk of theirs.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Erase a person's name, walks and passes, and say what else may hold them."""
    site = records(gallery)
    elsewhere, had = site.held_elsewhere(name), len(site.walks(name))
    count = site.remove(name, walk=walk)
    if count < had:
        answer({"erased_walks": count}, f"Erased walk {walk}. {name} has {had - count} left.", as_json)
    else:
        lines = [f"Erased {name} and their {count} walk(s). This does not reach:", *elsewhere]
        answer({"erased_walks": count, "held_elsewhere": elsewhere}, "\n- ".join(lines), as_json)


@app.command()
def expire(
    gallery: GalleryArgument,
    days: Annotated[float | None, typer.Option(help="Erase each walk this long after its enrolment.")] = None,
    never: Annotated[bool, typer.Option("--never", help="Keep walks until they are removed.")] = False,
    passes: Annotated[bool, typer.Option("--passes", help="Set the period of passes, not of walks.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be erased.")] = False,
    confirm: Annotated[bool, typer.Option("--confirm", help="On a terminal, do not ask before erasing.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Set the retention period. Older walks are erased now, and whenever the gallery is used."""
    if never == (days is not None):
        raise TcfdnetError("Give either --days N or --never.")
    site = records(gallery)
    period, may_ask = "until they are removed" if never else f"for {days:g} days", not confirm and sys.stdin.isatty()
    if passes:
        count = site.expire_passes(days, dry_run=True)
        if dry_run:
            answer({"dry_run": True, "erased_passes": count}, f"This would erase {count} pass(es).", as_json)
            return
        if count and may_ask:
            typer.confirm(f"Erase {count} pass(es)? This cannot be undone.", abort=True, err=True)
        count = site.expire_passes(days)
        answer({"erased_passes": count}, f"Passes are kept {period}. Erased {count}.", as_json)
        return
    due = site.overdue(days)
    counts = f"{due.walks} walk(s), and {len(due.people)} people who have no other"
    if dry_run:
        document = {"dry_run": True, "erased_walks": due.walks, "erased_people": due.people}
        answer(document, "\n  ".join([f"This would erase {counts}.", *due.people]), as_json)
        return
    asking = due.walks and may_ask
    if asking:
        typer.confirm(f"Erase {counts}? This cannot be undone.", abort=True, err=True)
    count = site.expire(days, erases=due.walks if asking else None)
    answer({"erased_walks": count}, f"Walks are kept {period}. Erased {counts if count else 'nothing'}.", as_json)
