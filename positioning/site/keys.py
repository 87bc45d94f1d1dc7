"""The keys of the survey's settings that a merge copies but other folders read."""

RECIPE_SETTING = "recipe"
CHECKS_SETTING = "checks"
THRESHOLD_SETTING = "check_threshold"
