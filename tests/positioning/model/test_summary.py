"""A model's identity."""

import re
import shutil
from pathlib import Path

from wifiloc.positioning.model.summary import read_summary
from wifiloc.positioning.model.training import train

FORMAT_1 = Path(__file__).parents[2] / "fixtures/site-1/model.npz"


def test_each_training_gives_a_new_id_and_a_copy_keeps_it(surveyed, tmp_path):
    first = read_summary(surveyed.model_path).id
    second = train(surveyed).model.summary.id
    assert re.fullmatch(r"20\d{6}-[0-9a-f]{8}", first)
    assert first != second == read_summary(shutil.copy(surveyed.model_path, tmp_path)).id


def test_a_format_1_model_has_the_same_id_in_every_version_and_no_site():
    summary = read_summary(FORMAT_1)
    assert (summary.id, summary.site) == ("20270104-3c4334ab", None)
