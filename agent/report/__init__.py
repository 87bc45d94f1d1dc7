"""One self-contained HTML file on a site: its coverage, errors, signals and confused cells."""
