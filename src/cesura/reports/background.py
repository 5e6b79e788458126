"""The three systems' word accuracy against CPU time."""

from typing import Any

from matplotlib.figure import Figure

from cesura.reports.charts import image
from cesura.reports.page import write_page
from cesura.runtime.files import PathLike

_SYSTEMS = {
    "silence": ("Silence units, learned without labels", "#777777", "s"),
    "loop": ("Event units in a loop between words", "#b9500a", "^"),
    "model": ("Event units placed by the n-gram", "#0b6fb8", "o"),
}
_SHOWN_POINTS = 30  # of accuracy below the best; a beam that loses more is of no use


def write_background(result: dict[str, Any], path: PathLike) -> None:
    figure = Figure((8, 4.2), layout="constrained")
    panel = figure.subplots()
    for name, (label, colour, marker) in _SYSTEMS.items():
        points = result["systems"][name]["sweep"]
        costs, accuracies = [point["cpu"] for point in points], [point["accuracy"] for point in points]
        panel.plot(costs, accuracies, color=colour, marker=marker, markersize=4, label=label)
    finals = [system["accuracy"] for system in result["systems"].values()]
    panel.set_ylim(max(panel.get_ylim()[0], min(finals) - _SHOWN_POINTS), max(finals) + 2)
    panel.set(xlabel="CPU seconds for each second of speech", ylabel="word accuracy, %")
    panel.spines[["top", "right"]].set_visible(False)
    panel.legend(frameon=False, loc="lower right")
    labels = {name: label for name, (label, *_) in _SYSTEMS.items()}
    write_page("background.html", path, chart=image(figure), labels=labels, **result)
