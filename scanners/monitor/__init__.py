"""Scanning in monitor mode: beacons are captured while the radio hops channels."""

from wifiloc.scanners.monitor.scanner import MonitorScanner

__all__ = ["MonitorScanner"]
