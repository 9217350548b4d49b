"""`tcfdnet dictionary`: build, show and check the text dictionary."""

from pathlib import Path
from typing import Annotated

import typer

from tcfdnet.cli.options import JsonOption, answer, print_json
from tcfdnet.errors import TcfdnetError

app = typer.Typer(help="Build, show and check the text that describes each sensor.", no_args_is_help=True)

FileArgument = Annotated[Path | None, typer.Argument(help="A dictionary file. Default: the shipped one.")]


@app.command()
def build(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The JSON file to write.")],
    url: Annotated[str, typer.Option(help="An OpenAI-compatible server, such as http://127.0.0.1:8000/v1.")],
    model: Annotated[str, typer.Option(metavar="NAME", help="The language model's name on that server.")],
    rounds: Annotated[int, typer.Option(help="Descriptions for each sensor and view.")] = 16,
    attempts: Annotated[int, typer.Option(help="Replies to try for each description.")] = 8,
    key_env: Annotated[
        str | None, typer.Option(metavar="NAME", help="The environment variable with the key. Default: OPENAI_API_KEY.")
    ] = None,
    temperature: Annotated[float, typer.Option(help="Lower suits small models.")] = 1.0,
    max_tokens: Annotated[int, typer.Option(min=1, help="The longest reply, reasoning included.")] = 2048,
    timeout: Annotated[float, typer.Option(help="Seconds to wait for a reply.")] = 120,
    retries: Annotated[
        int, typer.Option(min=0, help="Repeats of a request after a rate limit, time-out or server error.")
    ] = 5,
    as_json: JsonOption = False,
) -> None:
    """Have a language model write a dictionary. If it stops, the same command goes on from there.

    Example: tcfdnet dictionary build --out mine.json --url http://127.0.0.1:8000/v1 --model NAME
    """
    from tcfdnet.text.builder import build_dictionary
    from tcfdnet.text.chat import Endpoint

    server = Endpoint(url, model, key_env, temperature, max_tokens, timeout, retries)
    count = len(build_dictionary(out, server, rounds=rounds, attempts=attempts).entries)
    answer({"path": str(out), "entries": count}, f"Wrote {count} entries to {out}.", as_json)


@app.command()
def show(file: FileArgument = None, as_json: JsonOption = False) -> None:
    """List the entries. With --json, the output is itself a dictionary file to edit."""
    import msgspec

    from tcfdnet.text import load_dictionary

    dictionary = load_dictionary(file)
    if as_json:
        print_json(msgspec.to_builtins(dictionary))
        return
    for entry in dictionary.entries:
        typer.echo(f"{entry.modality:<6}  {entry.view}  {entry.text}")
    author = f", by {dictionary.provenance.model!r}" if dictionary.provenance else ""
    typer.echo(f"{len(dictionary.entries)} entries; origin {dictionary.origin!r}{author}.")


@app.command()
def check(file: FileArgument = None, as_json: JsonOption = False) -> None:
    """Find duplicates, overlong or misplaced text, and missing views. Exits with 2 if there are any."""
    from tcfdnet.text import load_dictionary
    from tcfdnet.text.checks import find_problems

    dictionary = load_dictionary(file)
    problems = find_problems(dictionary)
    answer(
        {"entries": len(dictionary.entries), "problems": problems},
        "\n".join(problems) or f"{len(dictionary.entries)} entries, no problems.",
        as_json,
    )
    if problems:
        raise TcfdnetError(f"Problems in {file}: {len(problems)}.")
