"""The figures that several lessons draw, in one palette."""

import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from PIL import Image, ImageOps

from hashkit.data.collection import Collection
from hashkit.labels import label_similarity

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
    "#777777",
)
PALETTE = [BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY]


def use_style() -> None:
    settings = {
        "figure.figsize": (6, 3.4),
        "figure.dpi": 90,
        "figure.constrained_layout.use": True,
        "legend.frameon": False,
    }
    sns.set_theme("notebook", "ticks", PALETTE, "DejaVu Sans", font_scale=0.9, rc=settings)
    plt.rcParams.update(
        {"axes.spines.top": False, "axes.spines.right": False, "image.cmap": "cividis"}
    )


def chance_line(ax: Axes, chance: float) -> None:
    ax.axhline(chance, color=GREY, linestyle=":", label="chance")


def bars(values: Any, label: str, chance: float | None = None, ax: Axes | None = None) -> None:
    """Labelled horizontal bars, from a mapping of names to values."""
    values = dict(values)
    ax = ax or plt.subplots(figsize=(6.5, 0.9 + 0.35 * len(values)))[1]
    ax.bar_label(ax.barh(list(values), list(values.values()), color=BLUE), fmt="%.2f", padding=3)
    ax.invert_yaxis()
    ax.margins(x=0.12)
    ax.set_xlabel(label if chance is None else f"{label} (dotted: chance)")
    if chance is not None:
        ax.axvline(chance, color=ORANGE, linestyle=":", linewidth=2)


def map_against_bits(ax: Axes, runs: Any, methods: Sequence[str], title: str) -> None:
    """A line for each method in a table of runs, with bars of one standard deviation."""
    some, order = runs[runs.method.isin(methods)], {"hue_order": methods, "style_order": methods}
    style = {"markers": True, "markersize": 7, "errorbar": "sd", "err_style": "bars"}
    sns.lineplot(some, x="bits", y="map", hue="method", style="method", ax=ax, **order, **style)
    ax.set(title=title, ylabel="mAP", xticks=some.bits.unique())


def picture_grid(rows: int, columns: int) -> np.ndarray:
    """Bare axes, one for each picture."""
    _, axes = plt.subplots(rows, columns, figsize=(1.05 * columns, 1.15 * rows), squeeze=False)
    for ax in axes.flat:
        ax.set_axis_off()
    return axes


def draw_picture(ax: Axes, image: Image.Image, title: str = "", frame: str = "#DDDDDD") -> None:
    ax.imshow(ImageOps.expand(ImageOps.pad(image, (96, 96), color="white"), 3, frame))
    ax.set_title(title, fontsize=9, pad=2)


def draw_heat(
    ax: Axes, image: Image.Image, heat: Any, title: str, limits: tuple[float, float] | None
) -> None:
    """A coarse grid of values over a grey copy of the picture, squeezed as the backbone saw it."""
    low, high = limits or (None, None)
    ax.imshow(image.convert("L").resize((96, 96)), cmap="gray", extent=(0, 1, 0, 1))
    ax.imshow(heat, alpha=0.7, vmin=low, vmax=high, extent=(0, 1, 0, 1))
    ax.set_title(title, fontsize=9, pad=2)


def draw_results(
    data: Collection,
    queries: Sequence[Any],
    ids: np.ndarray,
    distances: np.ndarray | None = None,
    names: Sequence[str] = (),
) -> None:
    """A row for each query, which is a row number or a text, with its nearest pictures `ids`.

    Where there are labels, a tick and a blue frame mark a relevant picture, and a cross the others.
    """
    axes = picture_grid(len(queries), ids.shape[1] + 1)
    for i, (query, row) in enumerate(zip(queries, axes, strict=True)):
        marks = [("", "#DDDDDD")] * ids.shape[1]
        if isinstance(query, str):
            words = textwrap.fill(query, 13, max_lines=4, placeholder="...")
            row[0].text(0.5, 0.5, words, ha="center", va="center", parse_math=False)
        else:
            draw_picture(row[0], data.images[query], names[i] if names else "query", "black")
            if data.labels is not None:
                shares = label_similarity(data.labels[[query]], data.labels[ids[i]])[0]
                marks = [("\N{CHECK MARK} ", BLUE) if s else ("\N{BALLOT X} ", RED) for s in shares]
        for j, (mark, colour) in enumerate(marks):
            apart = "" if distances is None else f"{distances[i, j]} apart"
            draw_picture(row[j + 1], data.images[ids[i, j]], mark + apart, colour)


def show_search(
    data: Collection, queries: Sequence[Any], database: np.ndarray, found: tuple[Any, np.ndarray]
) -> None:
    """Show what `HammingIndex.search` found among the rows `database`."""
    if data.images is None:
        print("There are no pictures to show.")
        return
    draw_results(data, queries, database[found[1]], found[0])
    plt.show()
