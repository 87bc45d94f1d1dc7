"""The rules of surveying, which the command line and the page share."""
