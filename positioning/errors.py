"""Failures that a user can act on. Anything else is a bug."""


class WifilocError(Exception):
    """Its message is one line that names the cause and, where there is one, the fix."""


class BadInput(WifilocError):
    """Data that cannot be read as a scan."""


class NoSurvey(WifilocError):
    """The site has no scans yet."""


class DamagedSurvey(WifilocError):
    """The survey's file holds what wifiloc never wrote."""


class NoModel(WifilocError):
    """The site has no model that this version can use."""
