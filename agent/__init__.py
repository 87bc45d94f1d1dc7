"""The daemon, its clients and the command line."""
