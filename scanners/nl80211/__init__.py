"""Scanning through the kernel's nl80211, beside whatever manages the connection."""

from wifiloc.scanners.nl80211.scanner import Nl80211Scanner

__all__ = ["Nl80211Scanner"]
