"""A seeded, simulated building, for the demo and for tests."""

from wifiloc.scanners.simulated.building import AccessPoint, Building, Device, Spot
from wifiloc.scanners.simulated.scanner import SimulatedScanner

__all__ = ["AccessPoint", "Building", "Device", "SimulatedScanner", "Spot"]
