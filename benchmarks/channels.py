"""What scanning only the planned channels costs in error, on the walks of `mall`: channels.py DATA_FOLDER."""

import math
import sys
from pathlib import Path
from statistics import fmean

from msgspec.structs import replace

from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.model.channel_plan import ChannelPlan
from wifiloc.positioning.model.training import fit_model
from wifiloc.scanners.formats import ScanFile


def walk(model, scans, plan=None):
    """The mean error, and the most channels in a scan. No sweep helps the plan, not even as a walk begins."""
    track, errors, most = model.track(), [], 0
    for scan in scans:
        if plan:
            scan = replace(scan, channels=plan.channels, aps=[ap for ap in scan.aps if ap.freq in plan.channels])
            most = max(most, len(plan.channels))
        position = track.update(scan)
        if answer := position if position.state == "fix" else position.guess:
            x, y = answer.x, answer.y
        else:
            x, y = fmean(cell.x for cell in model.cells), fmean(cell.y for cell in model.cells)
        errors.append(math.hypot(x - scan.x, y - scan.y))
        if plan:
            plan.centre_on(position)
    return fmean(errors), most


if __name__ == "__main__":
    survey, test = (list(ScanFile(Path(sys.argv[1], f"mall.{part}.jsonl.xz"))) for part in ("survey", "test"))
    model = fit_model(Survey.from_scans(survey)).model
    (full, _), (planned, most) = walk(model, test), walk(model, test, ChannelPlan(model, None))
    print(f"all {len(set(model.aps.freqs))} channels: {full:.2f} m")
    print(f"at most {most} planned ones: {planned:.2f} m ({planned / full - 1:+.1%})")
