"""The floor-plan page: a remote control for surveying, and a live map."""
