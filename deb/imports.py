"""Imports every module of the installed wifiloc, and what it loads late, to show that trimming left them whole."""

import io
import platform
from importlib import import_module
from pathlib import Path

from matplotlib.figure import Figure

from wifiloc import agent

tree = Path(agent.__file__).parents[1]
own = [".".join(file.relative_to(tree.parent).with_suffix("").parts) for file in tree.rglob("*.py")]
late = [
    "paho.mqtt.client",
    "pypdfium2",
    "rich.progress",
    "segno",
    "sklearn.neural_network",
    "sklearn.svm",
    "systemd.journal",
]
for name in own + late:
    import_module(name.removesuffix(".__init__"))
figure = Figure()
figure.text(0, 0, "wifiloc")
for kind in ("png", "svg", "pdf"):
    figure.savefig(io.BytesIO(), format=kind)
print(f"{len(own)} modules load on Python {platform.python_version()}, {platform.machine()}")
