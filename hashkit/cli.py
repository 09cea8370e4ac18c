"""The `hashkit` command: a thin layer over the package. Imports wait, so that `--help` is quick."""

import json
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import hashkit as hk

app = typer.Typer(
    help="Learning to hash: index and search pictures, score codes, and run experiments.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
ImageRoot = Annotated[Path | None, Option(help="Where a manifest's or list's pictures are.")]
TopK = Annotated[int | None, Option(help="Cut the ranking off here.")]
Weights = Annotated[
    Path | None, Option(help="The backbone's weights, as a local .safetensors file.")
]


def main() -> None:
    for stream in (sys.stdout, sys.stderr):  # a Chinese file name must not crash an ASCII terminal
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        app()
    except (ValueError, OSError, ImportError) as error:
        sys.exit(f"error: {error}")


@app.command()
def index(
    photos: Annotated[Path, Argument(help="A folder of pictures, a CSV manifest or a list file.")],
    out: Annotated[Path, Option(help="The index file. If it exists, it is brought up to date.")],
    method: Annotated[
        str | None, Option(help="Such as dsdh (needs labels) or lsmf (and captions).")
    ] = None,
    bits: Annotated[
        int | None,
        Option(help="Code length: 256, or 64 for a method that learns from labels or captions."),
    ] = None,
    backbone: Annotated[str | None, Option(help="By default dinov2-small.")] = None,
    size: Annotated[int | None, Option(help="The backbone's input size; by default 160.")] = None,
    precision: Annotated[str | None, Option(help="float32, or int8: faster on a CPU.")] = None,
    weights: Weights = None,
    image_root: ImageRoot = None,
    replace: Annotated[
        bool, Option("--replace", help="Allow dropping every indexed picture.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Index pictures. Run again, it encodes only what is new."""
    update = hk.index_photos(
        photos, out, method=method, bits=bits, backbone=backbone, size=size, precision=precision,
        weights=weights, image_root=image_root, replace=replace,
    )  # fmt: skip
    lines = [f"skipped {path}: {why}" for path, why in update.skipped.items()]
    lines.append(
        f"{out}: {update.index}. Encoded {update.encoded}, removed {update.removed}, "
        f"skipped {len(update.skipped)}"
    )
    _show(as_json, vars(update) | {"index": out, "pictures": len(update.index)}, lines)


@app.command()
def search(
    index: Annotated[Path, Argument(help="A file that `hashkit index` wrote.")],
    image: Annotated[list[Path] | None, Option(help="A query picture. May be repeated.")] = None,
    text: Annotated[list[str] | None, Option(help="Query words. May be repeated.")] = None,
    k: Annotated[int, Option("-k", help="Results for each query.")] = 10,
    html: Annotated[Path | None, Option(help="Also write a self-contained gallery here.")] = None,
    rerank: Annotated[bool, Option(help="Order picture results by their stored features.")] = True,
    root: Annotated[
        Path | None, Option(help="Where the pictures are now, if they have moved.")
    ] = None,
    weights: Weights = None,
    as_json: AsJson = False,
) -> None:
    """Search an index. Prints Hamming distance, cosine and path."""
    if not image and not text:
        raise ValueError('give a query: --image FILE or --text "some words"')
    photos = hk.PhotoIndex.load(index, weights)
    photos.root = root or photos.root
    if not photos.root.is_dir():
        warnings.warn(f"the pictures are no longer in {photos.root}; pass --root", stacklevel=1)
    queries: list[Any] = [*(image or []), *(text or [])]
    results = (photos.search_images(image, k, rerank) if image else []) + (
        photos.search_texts(text, k) if text else []
    )
    if html:
        hk.write_gallery(html, queries, results)
    found, lines = [], []
    for query, hits in zip(queries, results, strict=True):
        found.append({"query": query, "hits": [hit._asdict() for hit in hits]})
        lines += [f"# {query}"] if len(queries) > 1 else []
        lines += [
            f"{h.distance}\t{'-' if h.similarity is None else f'{h.similarity:.3f}'}\t{h.path}"
            for h in hits
        ]
    _show(as_json, found, lines)


@app.command()
def evaluate(
    files: Annotated[
        list[str],
        Argument(
            help="Query codes, database codes, query labels and database labels, each FILE or "
            "FILE:KEY; or one file with all four."
        ),
    ],
    top_k: TopK = None,
    ties: Annotated[str, Option(help="expected, database, best or worst.")] = "expected",
    divisor: Annotated[str, Option(help="Of AP@k: retrieved or min.")] = "retrieved",
    empty: Annotated[str, Option(help="A query with nothing relevant: skip or zero.")] = "skip",
    packed: Annotated[
        int | None, Option(metavar="BITS", help="The codes are packed bytes.")
    ] = None,
    signs: Annotated[
        bool, Option("--signs", help="The codes are real outputs; take their signs.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Score codes saved by any toolbox (.npy, .npz, .mat)."""
    from hashkit.data.readers.saved_codes import read_saved_codes

    *codes, query_labels, database_labels = read_saved_codes(files)
    if packed is not None or signs:
        codes = [
            hk.Codes.from_signs(c) if signs else hk.Codes.from_packed(c, packed) for c in codes
        ]
    scores = hk.evaluate(
        *codes, query_labels, database_labels, top_k, ties=ties, divisor=divisor, empty=empty
    )
    summary = scores.summary()
    _show(
        as_json,
        summary | {"convention": vars(scores.convention)},
        [str(scores.convention), *_figures(summary)],
    )


@app.command()
def run(
    method: Annotated[str, Argument(help="A name such as dsdh, or module:Class.")],
    dataset: Annotated[str, Option(help="A name or a path.")] = "clipart",
    bits: int = 32,
    seed: int = 0,
    backbone: Annotated[
        str | None, Option(help="By default resnet50; dinov2-small for a recipe.")
    ] = None,
    protocol: str | None = None,
    on: Annotated[str, Option(help="query, or validation for tuning.")] = "query",
    database: Annotated[str, Option(help="encoded or learned.")] = "encoded",
    tune: Annotated[str | None, Option(help="head, last_block or all.")] = None,
    top_k: TopK = None,
    setting: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="NAME=VALUE",
            help="Any other option of hk.run, or a setting of the method.",
        ),
    ] = None,
    image_root: ImageRoot = None,
    out: Annotated[Path | None, Option(help="Save the record here.")] = None,
    as_json: AsJson = False,
) -> None:
    """Fit and score one method."""
    options = {"bits": bits, "seed": seed, "backbone": backbone, "protocol": protocol, "on": on}
    options |= {"database": database, "tune": tune, "top_k": top_k}
    record = hk.run(method, hk.load(dataset, image_root), **options | _pairs(setting))
    if out:
        record.save(out)
    _show(as_json, record, [repr(record), *_figures(record["scores"])])


@app.command()
def sweep(
    file: Annotated[Path, Argument(help="A TOML sweep file.")],
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")
    ] = None,
    out: Annotated[
        Path | None, Option(help="The folder for records, in place of the file's.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run methods x bits x seeds x data sets. Run again, it resumes."""
    records = hk.sweep(file, scheduler, out)
    _show(as_json, records, list(map(repr, records)))
    if failed := sum(record["status"] == "failed" for record in records):
        raise ValueError(f"{failed} of {len(records)} runs failed; the others' records are saved")


@app.command()
def table(
    records: Annotated[list[Path], Argument(help="Record files, or folders of them.")],
    style: Annotated[str, Option("--format", help="markdown, csv or latex.")] = "markdown",
    score: Annotated[str, Option(help="Such as map, ndcg or precision_at_100.")] = "map",
    where: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="Keep only such records.")
    ] = None,
) -> None:
    """Tabulate records, with mean and spread."""
    print(hk.table(hk.read_records(*records), style, score, **_pairs(where)))


@app.command()
def lessons(folder: Path, as_json: AsJson = False) -> None:
    """Copy the notebooks to a folder, overwriting nothing."""
    from hashkit.teaching.course import copy_lessons

    done = copy_lessons(folder)
    _show(
        as_json, done, [f"{what} {folder / name}" for what, names in done.items() for name in names]
    )


@app.command()
def prefetch(
    folder: Path,
    backbone: Annotated[
        list[str] | None, Option(help="By default the three that the lessons use.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write weights and features for machines with no network."""
    from hashkit.teaching import course

    course.prefetch(folder, tuple(backbone or course.BACKBONES))
    _show(
        as_json,
        {"folder": folder},
        [f"Copy {folder} to each machine, and point HASHKIT_CACHE at it there."],
    )


@app.command()
def cache(
    clear: Annotated[
        bool, Option("--clear", help="Delete the listed files. Weights stay.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """List or clear the cached features."""
    from hashkit.features.cache import cache_entries
    from hashkit.paths import cache_folder

    sizes = {path: path.stat().st_size for path in cache_entries()}
    for path in sizes if clear else []:
        path.unlink(missing_ok=True)
    where = "cleared from" if clear else "in"
    lines = [f"{size / 1e6:10.1f} MB  {path.name}" for path, size in sizes.items() if size > 1000]
    lines.append(f"{sum(sizes.values()) / 1e6:10.1f} MB  {where} {cache_folder()}")
    _show(
        as_json,
        {
            "folder": cache_folder(),
            "bytes": {str(p): n for p, n in sizes.items()},
            "cleared": clear,
        },
        lines,
    )


def _show(as_json: bool, content: Any, lines: list[str]) -> None:
    print(json.dumps(content, indent=1, default=str) if as_json else "\n".join(lines))


def _figures(scores: dict[str, Any]) -> list[str]:
    def text(value: Any) -> str:
        if isinstance(value, list):
            return " to ".join(map(text, value))
        return f"{value:.4f}" if isinstance(value, float) else str(value)

    return [f"{name:24} {text(value)}" for name, value in scores.items()]


def _pairs(pairs: list[str] | None) -> dict[str, Any]:
    """NAME=VALUE options. A value is a number, a list, true, false or none if it reads as one."""
    values = {}
    for pair in pairs or []:
        name, equals, text = pair.partition("=")
        if not equals:
            raise ValueError(f"expected NAME=VALUE, not {pair!r}")
        try:
            values[name] = json.loads(text.lower().replace("none", "null"))
        except json.JSONDecodeError:
            values[name] = text
    return values
