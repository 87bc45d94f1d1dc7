"""Taking a survey, with no terminal: the command line and the page both drive it."""
