from msgspec.structs import replace

from wifiloc.positioning import Position
from wifiloc.positioning.dataset.survey import Survey
from wifiloc.positioning.model.channel_plan import MOST_CHANNELS, ChannelPlan
from wifiloc.positioning.model.training import fit_model
from wifiloc.scanners.simulated import Building, Spot
from wifiloc.scanners.simulated.building import BAND_2G, BAND_5G


def on_channels(building, channels):
    building.aps = [ap._replace(freq=channels[number % len(channels)]) for number, ap in enumerate(building.aps)]
    return building


def test_each_place_gets_its_own_channels():
    home, office = on_channels(Building(1, aps=3), (2417, 2442)), on_channels(Building(2, aps=60), BAND_5G)
    scans = [replace(scan, place=name) for name, one in (("home", home), ("office", office)) for scan in one.survey(6)]
    plan = ChannelPlan(fit_model(Survey.from_scans(scans)).model, None)
    plan.centre_on(Position(state="fix", place="home", x=3, y=3))
    assert plan.channels == (2417, 2442)
    plan.centre_on(Position(state="fix", place="office", x=3, y=3))
    assert len(set(plan.channels) & set(BAND_5G)) == MOST_CHANNELS


def test_a_survey_without_frequencies_learns_them_from_a_sweep(building):
    scans = [replace(one, channels=None, aps=[replace(ap, freq=None) for ap in one.aps]) for one in building.survey(6)]
    plan = ChannelPlan(fit_model(Survey.from_scans(scans)).model, BAND_2G)
    assert plan.channels is None
    plan.follow(building.scan(Spot(12, 6)))
    plan.centre_on(Position(state="unknown"))
    assert plan.channels == (2412, 2437, 2462)
